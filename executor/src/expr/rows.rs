//! What an expression needs of a batch, plain or encoded.

use skep_types::Batch;
use skep_types::encoded::{Encoded, EncodedBatch};

pub trait Rows {
    fn rows(&self) -> usize;
    fn column(&self, position: usize) -> Encoded;
    /// Whether the column is a constant, or codes.
    fn repeats(&self, position: usize) -> bool;
    fn part(&self, start: usize, rows: usize) -> Self
    where
        Self: Sized;
}

impl Rows for Batch {
    fn rows(&self) -> usize {
        self.rows
    }

    fn column(&self, position: usize) -> Encoded {
        Encoded::Plain(self.columns[position].clone())
    }

    fn repeats(&self, _: usize) -> bool {
        false
    }

    fn part(&self, start: usize, rows: usize) -> Self {
        self.slice(start, rows)
    }
}

impl Rows for EncodedBatch {
    fn rows(&self) -> usize {
        self.rows
    }

    fn column(&self, position: usize) -> Encoded {
        self.columns[position].clone()
    }

    fn repeats(&self, position: usize) -> bool {
        self.columns[position].shared_values().is_some()
    }

    fn part(&self, start: usize, rows: usize) -> Self {
        self.slice(start, rows)
    }
}

/// Some rows of only the columns that an expression reads.
pub struct Subset<'a> {
    /// In order.
    pub positions: &'a [usize],
    /// A column for each position.
    pub batch: EncodedBatch,
}

impl Subset<'_> {
    fn place(&self, position: usize) -> usize {
        self.positions.partition_point(|&other| other < position)
    }
}

impl Rows for Subset<'_> {
    fn rows(&self) -> usize {
        self.batch.rows
    }

    fn column(&self, position: usize) -> Encoded {
        self.batch.column(self.place(position))
    }

    fn repeats(&self, position: usize) -> bool {
        self.batch.repeats(self.place(position))
    }

    fn part(&self, start: usize, rows: usize) -> Self {
        Self { positions: self.positions, batch: self.batch.slice(start, rows) }
    }
}
