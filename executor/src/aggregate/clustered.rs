//! Grouping by a key that the input is sorted by, such as an order's number.
//!
//! A group is then complete soon after it begins. So tables are stored while they are small, and
//! each stored state overlaps only its neighbours: they merge by ranges, without being dealt out.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::ArrayRef;
use skep_types::encoded::Encoded;
use skep_types::shortcuts::Shortcut;
use skep_types::simd::test_each;
use skep_types::{Batch, Result};

use crate::kernels::filter;
use crate::keys::{Direction, Key, ordinals};
use crate::storage::Piece;

const STATES_PER_RANGE: usize = 2;
/// With states wider than this many ranges, a range could get more rows than fit in memory.
const WIDEST_STATE: usize = 4;

/// The least and greatest value, of integers without a NULL. Without one, nothing here applies.
pub fn span(values: &ArrayRef) -> Result<Option<(i64, i64)>> {
    if !Shortcut::ClusteredGroups.is_on() {
        return Ok(None);
    }
    let is_integer = matches!(values.data_type().primitive_width(), Some(4 | 8));
    Ok(if is_integer && values.null_count() == 0 { Key::new(values)?.range() } else { None })
}

/// Whether each of a thread's batches has begun where the one before it ended.
#[derive(Clone, Copy)]
pub enum Ascent {
    Unknown,
    /// With the first batch's least value, and the latest batch's greatest.
    Holding(i64, i64),
    Broken,
}

impl Ascent {
    /// A key that has had few values may be constant, with the groups made by the other keys.
    pub fn holds(self) -> bool {
        matches!(self, Self::Holding(first, latest) if latest.abs_diff(first) > 1000)
    }

    pub fn observe(&mut self, first_key: &Encoded) -> Result<()> {
        let span = if let Self::Broken = self { None } else { span(&first_key.to_array()?)? };
        *self = match (*self, span) {
            (Self::Unknown, Some((low, high))) => Self::Holding(low, high),
            (Self::Holding(first, latest), Some((low, high))) if low >= latest => {
                Self::Holding(first, high)
            }
            _ => Self::Broken,
        };
        Ok(())
    }
}

/// A stored state, and the span of its first key.
pub type State = (Piece, Option<(i64, i64)>);

/// The states that have groups whose first key is in a range.
pub struct StateRange {
    keys: RangeInclusive<i64>,
    states: Vec<Arc<Piece>>,
}

impl StateRange {
    pub fn batches(&self) -> impl Iterator<Item = Result<Batch>> {
        self.states.iter().map(|state| {
            let batch = state.load()?;
            let keys = ordinals(&Key::new(&batch.columns[0])?, Direction::default());
            filter(batch, &test_each(&keys, |key| self.keys.contains(&key)))
        })
    }
}

/// The ranges in order, or else the states as they are, if they overlap too much.
pub fn ranges(states: Vec<State>) -> Result<Vec<StateRange>, Vec<Piece>> {
    let spans: Option<Vec<(i64, i64)>> = states.iter().map(|state| state.1).collect();
    let pieces: Vec<Piece> = states.into_iter().map(|state| state.0).collect();
    let Some(spans) = spans else { return Err(pieces) };
    let mut starts: Vec<i64> = spans.iter().map(|span| span.0).collect();
    starts.sort_unstable();
    let starts: Vec<i64> = starts.into_iter().step_by(STATES_PER_RANGE).collect();
    let range_of = |key: i64| starts.partition_point(|start| *start <= key) - 1;
    let is_narrow = |&(low, high): &(i64, i64)| range_of(high) - range_of(low) < WIDEST_STATE;
    if !starts.is_sorted_by(|a, b| a < b) || !spans.iter().all(is_narrow) {
        return Err(pieces);
    }
    let ends = starts.iter().skip(1).map(|next| next - 1).chain([i64::MAX]);
    let range = |(&start, end)| StateRange { keys: start..=end, states: Vec::new() };
    let mut ranges: Vec<StateRange> = starts.iter().zip(ends).map(range).collect();
    for (piece, (low, high)) in pieces.into_iter().map(Arc::new).zip(spans) {
        for range in &mut ranges[range_of(low)..=range_of(high)] {
            range.states.push(piece.clone());
        }
    }
    Ok(ranges)
}
