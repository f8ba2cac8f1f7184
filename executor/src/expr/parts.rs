//! Evaluates expressions that make large values on fewer rows at a time.
//!
//! `repeat('x', n)` turns a batch of 16 KB into one of any size. So each part of an expression that
//! makes texts or collections notes how many bytes it made for a row, and the next rows are cut to
//! suit. Before the first batch, a few of its rows are tried.

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::BooleanBuffer;
use skep_types::{Error, Result};

use super::rows::Rows;
use super::tree::{Expression, Node};
use crate::kernels::{estimated_bytes, rows_that_fit, spread};

const TRIED_ROWS: usize = 8;

impl Expression {
    /// Gives `take` the rows of `batch`, in parts of which `expressions` make about `most` bytes.
    pub fn in_parts<B: Rows, E: From<Error>>(
        expressions: &[Self],
        batch: B,
        most: usize,
        take: &mut dyn FnMut(B) -> Result<(), E>,
    ) -> Result<(), E> {
        let all = batch.rows();
        for expression in expressions.iter().filter(|_| all > 2 * TRIED_ROWS) {
            if expression.growth.is_untried() {
                let rows = Vec::from_iter(spread(all, TRIED_ROWS));
                expression.try_on(&expression.inputs_at(&batch, &rows)?);
                expression.growth.set_tried();
            }
        }
        let mut start = 0;
        while start < all {
            let bytes = (all - start) * expressions.iter().map(Self::row_bytes).sum::<usize>();
            let rows = rows_that_fit(all - start, bytes, expressions.len(), most);
            if rows == all {
                return take(batch);
            }
            take(batch.part(start, rows))?;
            start += rows;
        }
        Ok(())
    }

    /// [`Self::select`], on so few rows at a time that it makes about `most` bytes.
    pub fn select_in_parts(&self, batch: impl Rows, most: usize) -> Result<BooleanBuffer> {
        let mut parts = Vec::new();
        Self::in_parts(std::slice::from_ref(self), batch, most, &mut |part| {
            self.select(&part).map(|passed| parts.push(passed))
        })?;
        if parts.len() == 1 {
            return Ok(parts.remove(0));
        }
        let mut all = BooleanBufferBuilder::new(0);
        parts.iter().for_each(|part| all.append_buffer(part));
        Ok(all.finish())
    }

    /// A failure is left for the real evaluation to report. What is volatile is not tried, since
    /// `rand(1)` would skip some of its numbers.
    fn try_on(&self, rows: &dyn Rows) {
        match &self.node {
            _ if !self.volatile => drop(self.evaluate(rows)),
            Node::Apply(_, args) => args.iter().for_each(|arg| arg.try_on(rows)),
            _ => {}
        }
    }

    fn row_bytes(&self) -> usize {
        match &self.node {
            Node::Column(_) => 0,
            Node::Constant(value) => estimated_bytes(value),
            _ => self.growth.row_bytes(),
        }
    }
}
