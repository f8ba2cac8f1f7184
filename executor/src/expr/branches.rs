//! AND, OR, CASE and COALESCE, which evaluate a part only for the rows that still need it.

use arrow::array::{AsArray, BooleanBufferBuilder};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use skep_types::Result;
use skep_types::encoded::Encoded;

use super::merger::{Merger, Part};
use super::rows::Rows;
use super::tree::Expression;
use crate::kernels::{and_valid, set_rows};

impl Expression {
    /// The rows for which any of the terms is `wanted`, or else all of them.
    pub(super) fn combine(
        terms: &[Self],
        wanted: bool,
        any: bool,
        batch: &dyn Rows,
    ) -> Result<BooleanBuffer> {
        let mut open = BooleanBuffer::new_set(batch.rows());
        for term in terms {
            let hits = term.among(wanted, &open, batch)?;
            open = if any { &open ^ &hits } else { hits };
            if !open.has_true() {
                break;
            }
        }
        Ok(if any { !&open } else { open })
    }

    /// The value of AND or OR, where NULL has to be told from false.
    pub(super) fn connective(
        terms: &[Self],
        deciding: bool,
        batch: &dyn Rows,
    ) -> Result<(BooleanBuffer, Option<NullBuffer>)> {
        let mut open = BooleanBuffer::new_set(batch.rows());
        let mut no_null = open.clone();
        for term in terms {
            let part = term.for_rows(&open, batch)?;
            let (values, nulls) = part.value.to_array()?.as_boolean().clone().into_parts();
            let decided = and_valid(if deciding { values } else { !&values }, nulls.as_ref());
            open = &open & &!&in_place(decided, &part, batch);
            if let Some(nulls) = nulls {
                no_null = &no_null & &!&in_place(!nulls.inner(), &part, batch);
            }
            if !open.has_true() {
                break;
            }
        }
        let valid = Some(NullBuffer::new(&!&open | &no_null));
        Ok((if deciding { !&open } else { open }, valid.filter(|valid| valid.null_count() > 0)))
    }

    pub(super) fn case(
        branches: &[(Self, Self)],
        otherwise: &Self,
        batch: &dyn Rows,
    ) -> Result<Encoded> {
        let mut merger = Merger::new(batch.rows());
        let mut open = BooleanBuffer::new_set(batch.rows());
        for (condition, result) in branches {
            let hits = condition.among(true, &open, batch)?;
            if hits.has_true() {
                merger.add(result.for_rows(&hits, batch)?, &hits);
                open = &open ^ &hits;
                if !open.has_true() {
                    return merger.finish();
                }
            }
        }
        merger.add(otherwise.for_rows(&open, batch)?, &open);
        merger.finish()
    }

    pub(super) fn coalesce(choices: &[Self], batch: &dyn Rows) -> Result<Encoded> {
        let mut merger = Merger::new(batch.rows());
        let mut open = BooleanBuffer::new_set(batch.rows());
        for choice in choices {
            let part = choice.for_rows(&open, batch)?;
            let missing = &open & &in_place(!&part.value.validity(), &part, batch);
            merger.add(part, &open);
            open = missing;
            if !open.has_true() {
                break;
            }
        }
        merger.finish()
    }

    /// The `open` rows for which the condition is `wanted`.
    fn among(&self, wanted: bool, open: &BooleanBuffer, batch: &dyn Rows) -> Result<BooleanBuffer> {
        if self.suits_all_rows(open) {
            return Ok(open & &self.rows_equal_to(wanted, batch)?);
        }
        let rows = set_rows(open);
        let hits = self.rows_equal_to(wanted, &self.inputs_at(batch, &rows)?)?;
        Ok(spread(&hits, &rows, batch.rows()))
    }

    fn for_rows(&self, needed: &BooleanBuffer, batch: &dyn Rows) -> Result<Part> {
        if self.suits_all_rows(needed) {
            return Ok(Part { value: self.evaluate(batch)?, only: None });
        }
        let rows = set_rows(needed);
        Ok(Part { value: self.evaluate(&self.inputs_at(batch, &rows)?)?, only: Some(rows) })
    }

    fn suits_all_rows(&self, needed: &BooleanBuffer) -> bool {
        let count = needed.count_set_bits();
        count == needed.len() || self.cheap && (count > needed.len() / 8 || self.is_leaf())
    }
}

/// Bits for the rows of `part`, as bits for all rows.
fn in_place(bits: BooleanBuffer, part: &Part, batch: &dyn Rows) -> BooleanBuffer {
    part.only.as_ref().map(|rows| spread(&bits, rows, batch.rows())).unwrap_or(bits)
}

/// Moves each bit to its place among `length` rows.
fn spread(bits: &BooleanBuffer, rows: &[u32], length: usize) -> BooleanBuffer {
    let mut spread = BooleanBufferBuilder::new(length);
    spread.append_n(length, false);
    bits.set_indices().for_each(|index| spread.set_bit(rows[index] as usize, true));
    spread.finish()
}
