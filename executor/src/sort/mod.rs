//! ORDER BY. Rows are stored, cut into ranges of keys, and sorted a range at a time, so all
//! threads work and no range need exceed memory.

mod cutoff;
mod order;
mod ranges;
mod top;

use std::sync::Arc;

use skep_dag::{Column, Limit, SortKey};
use skep_types::Result;
use skep_types::shortcuts::Shortcut;

use crate::expr::Widening;
use crate::pipeline::{Sink, SinkWriter, Units, Yield};
use crate::step::Step;
use crate::storage::total_rows;
use crate::storing::Storing;
use top::TopRows;

pub use cutoff::Cutoffs;
pub use order::{KeyRange, Order};
pub use ranges::key_ranges;
pub use top::only;

/// A limit up to this is worth dropping rows for as they arrive.
const MOST_TOP_ROWS: u64 = 1 << 18;

pub struct SortSink {
    order: Order,
    /// The rows to keep, by their place in the order.
    wanted: std::ops::Range<u64>,
    width: usize,
    storing: Storing,
}

impl SortSink {
    pub fn new(
        keys: &[SortKey],
        limit: Limit,
        columns: &[Column],
        step: Arc<Step>,
    ) -> Result<Self> {
        let mut widening = Widening::new(columns);
        let order = Order::new(keys, &mut widening, &step)?;
        let wanted = limit.offset..limit.offset.saturating_add(limit.count.unwrap_or(u64::MAX));
        Ok(Self { order, wanted, width: columns.len(), storing: Storing::new(widening, step) })
    }
}

impl<'a> Sink<'a> for SortSink {
    fn writer(&self) -> Box<dyn SinkWriter + '_> {
        let is_top = self.wanted.end <= MOST_TOP_ROWS && !self.order.positions.is_empty();
        if is_top && Shortcut::TopRows.is_on() {
            Box::new(TopRows::new(&self.order, self.wanted.end.max(1) as usize, &self.storing))
        } else {
            Box::new(&self.storing)
        }
    }

    fn finish(self: Box<Self>) -> Result<Yield<'a>> {
        let Self { order, wanted, width, storing: Storing { step, pile, .. } } = *self;
        let mut units = Vec::new();
        let mut start = 0;
        for range in key_ranges(&step, pile.into_ordered(), &order)? {
            let end = start + total_rows(&range.pieces) as u64;
            let (from, to) = (wanted.start.max(start), wanted.end.min(end));
            if from < to {
                units.push((range, (from - start) as usize..(to - start) as usize));
            }
            start = end;
        }
        Ok(Yield::Rows(Units::of(units, move |(range, wanted), emit| {
            order.emit(&step, range, wanted, width, &mut |batch| emit(batch.into()))
        })))
    }
}
