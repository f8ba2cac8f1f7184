//! Window functions. Rows are stored and partitioned by the hash of their PARTITION BY keys. Each
//! partition is then sorted, and the functions see it whole, or piece by piece if it is too large.

mod call;
mod frames;
mod output;
mod oversized;
mod rank_limit;
mod sorted;

use std::sync::Arc;

use skep_dag::{Column, Window};
use skep_types::Result;
use skep_types::function::WindowInput;
use skep_types::shortcuts::Shortcut;

use crate::expr::Widening;
use crate::kernels::{gather, pick};
use crate::pipeline::{Emit, Flow, Sink, SinkWriter, Units, Yield};
use crate::step::Step;
use crate::storage::{Piece, total_bytes, total_rows};
use crate::storing::Storing;
use call::Call;
use output::emit_beside;
use oversized::SortedPieces;
use rank_limit::FirstRanks;

pub use sorted::{PartitionOrder, SortedRows, WindowOrder};

/// Beyond this, one sort would miss the cache and could not be interrupted for long.
const MOST_WHOLE_BYTES: usize = 64 << 20;
/// More rows than this are worth sorting on all threads.
const MOST_WHOLE_ROWS: usize = 1 << 18;

pub struct WindowSink<'a> {
    window: &'a Window,
    order: WindowOrder,
    calls: Vec<Call>,
    /// The positions of the columns that it passes on.
    passed: Vec<usize>,
    storing: Storing,
}

enum Unit {
    Whole(Vec<Piece>),
    Piece(Arc<SortedPieces>, usize),
}

impl<'a> WindowSink<'a> {
    pub fn new(window: &'a Window, columns: &[Column], step: Arc<Step>) -> Result<Self> {
        let mut widening = Widening::new(columns);
        let mut order =
            WindowOrder::new(&window.partition_by, &window.order_by, &mut widening, &step)?;
        let calls = window.calls.iter().map(|call| Call::new(call, &mut widening, &step));
        let calls: Vec<Call> = calls.collect::<Result<_>>()?;
        if !calls.iter().any(Call::sees_ties) {
            order.compared_keys = order.partition_keys;
        }
        let is_passed = |position: &usize| !window.layout.consumed.contains(&columns[*position].id);
        let passed = (0..columns.len()).filter(is_passed).collect();
        Ok(Self { window, order, calls, passed, storing: Storing::new(widening, step) })
    }
}

impl<'a> Sink<'a> for WindowSink<'a> {
    fn writer(&self) -> Box<dyn SinkWriter + '_> {
        match self.window.rank_limit.filter(|_| !self.window.order_by.is_empty()) {
            Some(limit) => Box::new(FirstRanks::new(&self.order, limit, &self.storing)),
            None => Box::new(&self.storing),
        }
    }

    fn finish(self: Box<Self>) -> Result<Yield<'a>> {
        let Self { window, order, calls, passed, storing: Storing { step, pile, .. } } = *self;
        let by_pieces = calls.iter().all(Call::works_by_pieces);
        let sets = match window.layout.is_grouped {
            true => order.cut_grouped(&step, pile.into_ordered())?,
            false => order.partition(&step, pile.into_ordered())?,
        };
        // A small result comes in the order of its keys, as it does from Hive's one reducer.
        let is_numbered = sets.len() > 1 && Shortcut::NumberedPartitions.is_on();
        let partitions = if is_numbered { PartitionOrder::Any } else { PartitionOrder::ByKeys };
        let mut units = Vec::new();
        for pieces in sets {
            let is_large = total_bytes(&pieces) > MOST_WHOLE_BYTES.min(step.working_share() / 2)
                || total_rows(&pieces) > MOST_WHOLE_ROWS && !window.order_by.is_empty();
            if by_pieces && is_large {
                step.note("a large partition was evaluated in pieces");
                let sorted = Arc::new(SortedPieces::new(&step, pieces, &order, &calls, &passed)?);
                units.extend((0..sorted.len()).map(|index| Unit::Piece(sorted.clone(), index)));
            } else {
                units.push(Unit::Whole(pieces));
            }
        }
        Ok(Yield::Rows(Units::of(units, move |unit, emit| match unit {
            Unit::Whole(pieces) => {
                let sorted = order.sort(&step, pieces, partitions)?;
                evaluate(window, &calls, sorted, &passed, &step, emit)
            }
            Unit::Piece(sorted, index) => {
                let (rows, results) = sorted.evaluate(index, &calls)?;
                emit_beside(&pick(&rows, &passed), None, results, &step, emit)
            }
        })))
    }
}

fn evaluate(
    window: &Window,
    calls: &[Call],
    sorted: SortedRows,
    passed: &[usize],
    step: &Step,
    emit: Emit,
) -> Flow {
    let runs = sorted.runs();
    let key = window.order_by.first().zip(sorted.first_key.as_ref());
    let mut results = Vec::new();
    for call in calls {
        step.runtime.pause()?;
        let args = call.args.iter().map(|&arg| gather(&sorted.rows.columns[arg], &sorted.order));
        let key = key.filter(|_| call.has_range_offset());
        let key =
            key.map(|(key, values)| gather(values, &sorted.order).map(|values| (key, values)));
        results.push(call.evaluate(&WindowInput {
            args: &args.collect::<Result<Vec<_>>>()?,
            runs: runs.clone(),
            frames: &call.frames(&runs, key.transpose()?)?,
            left_out: None,
        })?);
    }
    emit_beside(&pick(&sorted.rows, passed), Some(&sorted.order), results, step, emit)
}
