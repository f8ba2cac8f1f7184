//! Writes the rows that were stored for a target, in order. A target with much of the rows would
//! keep one thread busy while the others wait, so all threads encode its parts.

use parking_lot::Mutex;
use skep_types::Result;
use skep_types::shortcuts::Shortcut;

use super::output::{Output, PART_BYTES};
use super::sink::WriteSink;
use crate::sort::{KeyRange, key_ranges};
use crate::storage::{Piece, runs, total_bytes};

/// How many parts each thread may encode before all must have been appended.
const PARTS_AHEAD: usize = 4;

impl WriteSink<'_> {
    /// Ends a file, from the stretch of number `first` on. `all_bytes` is the size of the stored
    /// rows of all targets.
    pub(super) fn write_stored(
        &self,
        (output, first): (Output, usize),
        pieces: Vec<Piece>,
        all_bytes: usize,
    ) -> Result<()> {
        let (bytes, threads) = (total_bytes(&pieces), self.step.runtime.threads);
        let ranges = key_ranges(&self.step, pieces, &self.order)?;
        let part_bytes =
            (bytes / threads).clamp(PART_BYTES.0, PART_BYTES.1).min(self.buffer_bytes());
        let is_shared = threads > 1 && bytes > part_bytes.max(all_bytes / threads / 2);
        if !is_shared || !self.is_narrow() || !Shortcut::FileParts.is_on() {
            return output.write_rows(self, first, ranges).and_then(|()| output.close(self));
        }
        let stretches = stretches(ranges, part_bytes);
        let (mut left, numbered) = (stretches.len(), Mutex::new((first..).zip(stretches)));
        while left > 0 {
            let count = left.min(PARTS_AHEAD * threads);
            self.step.runtime.for_each(count, &|_| {
                let next = numbered.lock().next();
                next.map_or(Ok(()), |(number, ranges)| output.write_part(self, number, ranges))
            })?;
            left -= count;
        }
        output.close(self)
    }
}

/// Gathers ranges into stretches of about `bytes`. One that needs no sorting may be cut anywhere.
fn stretches(ranges: Vec<KeyRange>, bytes: usize) -> Vec<Vec<KeyRange>> {
    let cut = |range: KeyRange| match range.all_tie {
        true => Vec::from_iter(
            runs(range.pieces, bytes / 8)
                .into_iter()
                .map(|pieces| KeyRange { pieces, all_tie: true }),
        ),
        false => vec![range],
    };
    let (mut stretches, mut filled) = (Vec::new(), bytes);
    for range in ranges.into_iter().flat_map(cut) {
        if filled >= bytes {
            stretches.push(Vec::new());
            filled = 0;
        }
        filled += total_bytes(&range.pieces);
        stretches.last_mut().expect("one has begun").push(range);
    }
    stretches
}
