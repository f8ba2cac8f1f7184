//! Stages the files of an INSERT.
//!
//! A *target* is a partition's bucket. Rows are stored by target, and at the end each target's
//! file is written in one go, in order. So thousands of partitions need no more than the budget, and one
//! open file a thread. Where order does not matter, a target that gets many rows has them streamed
//! to a file of the thread's own instead.

mod sink;
mod staged_file;
mod stored;
mod targets;
mod worker;

use skep_types::Result;

use crate::pipeline::{Sink, SinkWriter, Yield};
use crate::storage::total_bytes;

pub use sink::WriteSink;
pub use targets::buckets_of;

impl<'a> Sink<'a> for WriteSink<'a> {
    fn writer(&self) -> Box<dyn SinkWriter + '_> {
        Box::new(worker::Worker::new(self))
    }

    fn finish(self: Box<Self>) -> Result<Yield<'a>> {
        let stored = Vec::from_iter(std::mem::take(&mut *self.stored.lock()));
        let bytes = stored.iter().map(|(_, pieces)| total_bytes(pieces)).sum();
        let write = |(target, pieces)| self.write_target(target, pieces, bytes);
        self.step.runtime.parallel(stored, &write)?;
        self.staging.wait()?;
        let mut written = self.written.into_inner();
        written.sort_by(|(a_position, a), (b_position, b)| {
            (&a.partition, a.bucket, a_position).cmp(&(&b.partition, b.bucket, b_position))
        });
        Ok(Yield::Files(written.into_iter().map(|(_, file)| file).collect()))
    }
}
