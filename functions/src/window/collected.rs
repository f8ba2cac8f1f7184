//! `collect_list` and `collect_set` over frames.
//!
//! The arrays of all frames together can be far larger than the rows, so they are made a few at a
//! time. A long stretch of rows is not even copied: its array is a slice of the values.

use arrow::array::{Array, ArrayRef};
use skep_types::Result;
use skep_types::function::{WindowResults, WindowValues};

use super::distinct::SlidingFirsts;
use super::frames::Frames;
use super::rows::only_rows;
use crate::kernel::list_array;

/// About how many members are copied for one part of the results.
const PART_MEMBERS: usize = 1 << 16;
/// A frame of this many rows is sooner passed on alone than copied.
const SLICED_ROWS: usize = 1 << 10;

struct Collected {
    values: ArrayRef,
    frames: Frames,
    /// If the values can repeat, and must not.
    firsts: Option<SlidingFirsts>,
    next_frame: usize,
    next_row: usize,
}

pub fn collect(mut values: ArrayRef, mut frames: Frames, distinct: bool) -> Result<WindowResults> {
    if let Some(nulls) = values.nulls().filter(|nulls| nulls.null_count() > 0) {
        let kept: Vec<u32> = nulls.valid_indices().map(|row| row as u32).collect();
        frames = frames.among(&kept);
        values = only_rows(&[values], kept)?.remove(0);
    }
    let firsts = distinct.then(|| SlidingFirsts::new(std::slice::from_ref(&values), None));
    let firsts = firsts.transpose()?;
    let mut all = Collected { values, frames, firsts, next_frame: 0, next_row: 0 };
    Ok(Box::new(std::iter::from_fn(move || {
        (all.next_row < all.frames.of_row.len()).then(|| all.next_part())
    })))
}

impl Collected {
    fn next_part(&mut self) -> Result<WindowValues> {
        let first = self.next_frame as u32;
        let values = self.next_arrays()?;
        self.next_frame += values.len();
        let rest = self.frames.of_row[self.next_row..].iter();
        let own = rest.take_while(|frame| (**frame as usize) < self.next_frame);
        let positions: Vec<u32> = own.map(|frame| frame - first).collect();
        self.next_row += positions.len();
        Ok(WindowValues {
            positions: (positions.len() > values.len()).then_some(positions),
            values,
        })
    }

    /// Those of one frame or more.
    fn next_arrays(&mut self) -> Result<ArrayRef> {
        let (mut members, mut lengths) = (Vec::new(), Vec::new());
        for frame in &self.frames.distinct[self.next_frame..] {
            let before = members.len();
            match &mut self.firsts {
                _ if before >= PART_MEMBERS => break,
                Some(firsts) => members.extend(firsts.of(frame)),
                None if frame.len() < SLICED_ROWS => members.extend(frame.clone()),
                None if lengths.is_empty() => {
                    let members = self.values.slice(frame.start as usize, frame.len());
                    return Ok(list_array(members, [frame.len()], None));
                }
                None => break,
            }
            lengths.push(members.len() - before);
        }
        let members = only_rows(std::slice::from_ref(&self.values), members)?.remove(0);
        Ok(list_array(members, lengths, None))
    }
}
