//! Stages the files of an INSERT.
//!
//! A *target* is a partition's bucket. Rows are stored by target, and at the end one thread writes
//! each target's file, in order. So thousands of partitions need no more than the budget, and one
//! open file a thread. Where order does not matter, a target that gets many rows has them streamed
//! to a file of the thread's own instead.

mod staged_file;
mod targets;
mod worker;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use skep_dag::{Column, WrittenFile};
use skep_types::Result;

use crate::expr::Widening;
use crate::pipeline::{Position, Sink, SinkWriter, Yield};
use crate::sort::{Order, key_ranges};
use crate::step::Step;
use crate::storage::Piece;
use staged_file::Staging;
use targets::Target;

pub use targets::buckets_of;

pub struct WriteSink<'a> {
    spec: &'a skep_dag::Sink,
    step: Arc<Step>,
    staging: Staging<'a>,
    widening: Widening,
    order: Order,
    stored: Mutex<BTreeMap<Target, Vec<Piece>>>,
    /// Each with the position of its first rows.
    written: Mutex<Vec<(Position, WrittenFile)>>,
}

impl<'a> WriteSink<'a> {
    pub fn new(spec: &'a skep_dag::Sink, columns: &[Column], step: Arc<Step>) -> Result<Self> {
        let staging = Staging::new(spec, &step.runtime.context)?;
        let mut widening = Widening::new(columns);
        let order = Order::new(&spec.sort_by, &mut widening, &step)?;
        Ok(Self {
            spec,
            step,
            staging,
            widening,
            order,
            stored: Mutex::default(),
            written: Mutex::default(),
        })
    }

    fn may_stream(&self) -> bool {
        !self.spec.ordered && self.spec.buckets.is_none() && self.spec.sort_by.is_empty()
    }

    fn write_target(&self, target: Target, mut pieces: Vec<Piece>) -> Result<()> {
        pieces.sort_by_key(|piece| piece.position);
        let position = pieces[0].position;
        let mut file = self.staging.create(target)?;
        let mut reservation = self.step.reserve(0);
        for range in key_ranges(&self.step, pieces, &self.order)? {
            self.order.take_all(&self.step, range, self.spec.schema.len(), &mut |batch| {
                file.write(&batch)?;
                reservation.resize(file.buffered_bytes());
                if file.buffered_bytes() > self.step.working_share() {
                    file.flush()
                } else {
                    Ok(())
                }
            })?;
        }
        let file = self.staging.finish(file)?;
        self.written.lock().push((position, file));
        Ok(())
    }
}

impl<'a> Sink<'a> for WriteSink<'a> {
    fn writer(&self) -> Box<dyn SinkWriter + '_> {
        Box::new(worker::Worker::new(self))
    }

    fn finish(self: Box<Self>) -> Result<Yield<'a>> {
        let stored = std::mem::take(&mut *self.stored.lock()).into_iter().collect();
        self.step
            .runtime
            .parallel(stored, &|(target, pieces)| self.write_target(target, pieces))?;
        self.staging.wait()?;
        let mut written = self.written.into_inner();
        written.sort_by(|(a_position, a), (b_position, b)| {
            (&a.partition, a.bucket, a_position).cmp(&(&b.partition, b.bucket, b_position))
        });
        Ok(Yield::Files(written.into_iter().map(|(_, file)| file).collect()))
    }
}
