//! Puts the results of window functions beside their rows.

use skep_types::encoded::{Encoded, EncodedBatch};
use skep_types::function::{WindowResults, WindowValues};
use skep_types::{BATCH_ROWS, Batch, Error, Result};

use crate::kernels::{Picked, share_in_parts};
use crate::pipeline::{Emit, Flow};
use crate::step::Step;

/// How far one function's results have been emitted.
struct Cursor {
    part: WindowValues,
    /// Those of `part`.
    values: Encoded,
    used: usize,
    rest: WindowResults,
}

impl Cursor {
    fn new(mut results: WindowResults) -> Result<Self> {
        let part = next_part(&mut results)?;
        Ok(Self { values: Encoded::Plain(part.values.clone()), part, used: 0, rest: results })
    }

    /// How many rows have a result at hand, which is at least one.
    fn fill(&mut self) -> Result<usize> {
        while self.used == self.part.rows() {
            (self.part, self.used) = (next_part(&mut self.rest)?, 0);
            self.values = Encoded::Plain(self.part.values.clone());
        }
        Ok(self.part.rows() - self.used)
    }

    fn column(&self) -> Picked<'_, Encoded> {
        match &self.part.positions {
            Some(positions) => Picked::AtOrNull(&self.values, &positions[self.used..]),
            None => Picked::From(&self.values, self.used),
        }
    }
}

fn next_part(results: &mut WindowResults) -> Result<WindowValues> {
    results.next().unwrap_or_else(|| Err(Error::internal("a window function gave too few results")))
}

/// Emits `rows`, in `order` unless they are sorted already, with a further column for each of
/// `results`.
pub fn emit_beside(
    rows: &Batch,
    order: Option<&[u32]>,
    results: Vec<WindowResults>,
    step: &Step,
    emit: Emit,
) -> Flow {
    let mut cursors = results.into_iter().map(Cursor::new).collect::<Result<Vec<_>>>()?;
    let (rows, mut start) = (EncodedBatch::from(rows.clone()), 0);
    while start < rows.rows {
        let mut count = BATCH_ROWS.min(rows.rows - start);
        for cursor in &mut cursors {
            count = count.min(cursor.fill()?);
        }
        let own = rows.columns.iter().map(|column| match order {
            Some(order) => Picked::At(column, &order[start..]),
            None => Picked::From(column, start),
        });
        let columns: Vec<_> = own.chain(cursors.iter().map(Cursor::column)).collect();
        share_in_parts(&columns, 0..count, step.batch_bytes(), emit)?;
        cursors.iter_mut().for_each(|cursor| cursor.used += count);
        start += count;
    }
    Ok(())
}
