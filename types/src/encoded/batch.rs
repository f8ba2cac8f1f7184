//! A batch whose columns may be encoded.

use super::column::Encoded;
use crate::{Batch, Result};

/// Columns of equal length. There may be none.
#[derive(Clone, Debug, Default)]
pub struct EncodedBatch {
    pub columns: Vec<Encoded>,
    pub rows: usize,
}

impl From<Batch> for EncodedBatch {
    fn from(batch: Batch) -> Self {
        Self { columns: batch.columns.into_iter().map(Encoded::Plain).collect(), rows: batch.rows }
    }
}

impl EncodedBatch {
    pub fn new(columns: Vec<Encoded>, rows: usize) -> Self {
        debug_assert!(columns.iter().all(|column| column.rows() == rows));
        Self { columns, rows }
    }

    /// The members of an array that several rows share are copied for each.
    pub fn to_plain(&self) -> Result<Batch> {
        Ok(Batch::new(
            self.columns.iter().map(Encoded::to_array).collect::<Result<_>>()?,
            self.rows,
        ))
    }

    pub fn slice(&self, start: usize, rows: usize) -> Self {
        Self::new(self.columns.iter().map(|column| column.slice(start, rows)).collect(), rows)
    }

    pub fn pick_rows(&self, rows: &[u32]) -> Result<Self> {
        let columns = self.columns.iter().map(|column| column.pick(rows));
        Ok(Self::new(columns.collect::<Result<_>>()?, rows.len()))
    }

    pub fn pick_columns(&self, positions: &[usize]) -> Self {
        Self::new(positions.iter().map(|&at| self.columns[at].clone()).collect(), self.rows)
    }

    /// The rows of all the `parts`, if there are any.
    pub fn concat(mut parts: Vec<Self>) -> Result<Option<Self>> {
        if parts.len() < 2 {
            return Ok(parts.pop());
        }
        let columns = (0..parts[0].columns.len())
            .map(|at| Encoded::concat(&Vec::from_iter(parts.iter().map(|part| &part.columns[at]))));
        let rows = parts.iter().map(|part| part.rows).sum();
        Ok(Some(Self::new(columns.collect::<Result<_>>()?, rows)))
    }
}
