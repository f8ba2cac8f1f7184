//! Which rows of a window of a transactional table's file count, and what their keys are.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int32Array, Int64Array};
use arrow::datatypes::Int64Type;
use skep_types::Result;
use skep_types::encoded::Encoded;

use super::column::Column;
use super::deleted::Deleted;
use super::keys::{BUCKET, FileKeys, MAKER, NUMBER, PARTS, Spans, Values};
use super::past::for_runs;
use super::stripe::StripeScan;
use crate::selection::Selection;

/// Some rows of a stripe, with the decoders of their keys' parts.
pub struct KeyWindow<'a> {
    pub stripe: &'a StripeScan,
    pub keys: &'a FileKeys,
    pub rows: Range<usize>,
    pub columns: &'a mut [Column; PARTS],
}

fn key_spans([writes, buckets, numbers, _]: Spans) -> [RangeInclusive<i64>; 3] {
    [writes, buckets, numbers]
}

impl KeyWindow<'_> {
    /// Those of the selected rows that are seen, and not deleted.
    pub fn live(&mut self, selection: Selection) -> Result<Selection> {
        let (stripe, past) = (self.stripe, &self.keys.past);
        let (all, mut dead) = (Selection::all(self.rows.len()), Vec::new());
        let (own, words) = (&self.keys.stripes[stripe.index], self.rows.len().div_ceil(64));
        if !past.history.visible.has_all(own.spans[MAKER].clone()) {
            dead.resize(words, 0);
            let makers = self.part(MAKER, &all)?.to_array()?;
            for (at, maker) in makers.as_primitive::<Int64Type>().values().iter().enumerate() {
                dead[at / 64] |= u64::from(!past.history.visible.has(*maker)) << (at % 64);
            }
        }
        let deleted = past.deleted(&stripe.scan().format)?;
        if !deleted.is_empty() {
            dead.resize(words, 0);
            match own.parts {
                [Values::Same(write), Values::Same(bucket), Values::Running(first), _] => {
                    deleted
                        .mark_running([write, bucket, first + self.rows.start as i64], &mut dead);
                }
                _ if self.may_be_among(deleted)? => {
                    for_runs(&self.key(&all)?, |start, write, bucket, rows| {
                        deleted.mark(write, bucket, rows, start, &mut dead);
                    })?;
                }
                _ => {}
            }
        }
        Ok(if dead.is_empty() { selection } else { selection.without(&dead) })
    }

    /// The three parts of the selected rows' keys.
    pub fn key(&mut self, selection: &Selection) -> Result<Vec<Encoded>> {
        (0..=NUMBER).map(|part| self.part(part, selection)).collect()
    }

    fn may_be_among(&self, deleted: &Deleted) -> Result<bool> {
        let stripe = self.stripe;
        if !deleted.may_have(key_spans(self.keys.stripes[stripe.index].spans.clone())) {
            return Ok(false);
        }
        let Some(stride) = stripe.stride() else { return Ok(true) };
        for group in self.rows.start / stride..self.rows.end.div_ceil(stride) {
            let rows = stride.min(stripe.rows() - group * stride) as u64;
            let statistics = |id| Ok(stripe.group(id, group)?.and_then(|g| g.statistics.as_ref()));
            let spans = self.keys.spans(rows, statistics);
            if deleted.may_have(key_spans(spans.map_err(|e| stripe.file.file.blame(e))?)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn part(&mut self, part: usize, selection: &Selection) -> Result<Encoded> {
        let (stripe, reads) = (self.stripe, self.keys.past.history.reads);
        Ok(match self.keys.stripes[stripe.index].values(part, reads) {
            Values::Same(value) => {
                let value: ArrayRef = match part {
                    BUCKET => Arc::new(Int32Array::from_value(value as i32, 1)),
                    _ => Arc::new(Int64Array::from_value(value, 1)),
                };
                Encoded::Constant(value, selection.count())
            }
            Values::Running(first) => {
                let first = first + self.rows.start as i64;
                let numbers = selection.positions().iter().map(|&row| first + i64::from(row));
                Encoded::Plain(Arc::new(Int64Array::from_iter_values(numbers)))
            }
            Values::Stored => {
                let (column, source) = (&mut self.columns[part], &self.keys.sources[part]);
                let decoded = column.load(stripe, source, self.rows.clone())?;
                decoded.take(selection, stripe.rows(), &mut Vec::new())?
            }
        })
    }
}
