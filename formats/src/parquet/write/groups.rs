//! Encodes rows as row groups, in memory.

use std::fmt::Display;
use std::sync::Arc;

use bytes::Bytes;
use parquet::column::writer::ColumnCloseResult;
use parquet::schema::types::SchemaDescPtr;
use skep_types::{BATCH_ROWS, Batch, Error, Field, Location, Result};

use super::column::{self, ColumnWriter, Options};
use super::levels;
use crate::write::FilePart;

/// What all the row groups of a file are written by.
pub struct Plan {
    pub path: Location,
    pub schema: Vec<Field>,
    pub leaves: SchemaDescPtr,
    pub options: Options,
    pub group_bytes: usize,
    pub group_rows: usize,
}

impl Plan {
    pub fn failure(&self, cause: impl Display) -> Error {
        Error::file("write", &self.path, cause.to_string().trim_start_matches("External: "))
    }
}

pub struct Groups {
    plan: Arc<Plan>,
    /// One for each leaf, while a row group is open.
    columns: Vec<Box<dyn ColumnWriter>>,
    rows: usize,
    /// The chunks of each row group that has ended.
    pub ended: Vec<Vec<(Bytes, ColumnCloseResult)>>,
}

impl Groups {
    pub fn new(plan: &Arc<Plan>) -> Self {
        Self { plan: plan.clone(), columns: Vec::new(), rows: 0, ended: Vec::new() }
    }

    fn add(&mut self, batch: &Batch) -> Result<()> {
        let (plan, mut leaves) = (&*self.plan, Vec::new());
        for (array, field) in batch.columns.iter().zip(&plan.schema) {
            levels::shred(array, field, &mut leaves)?;
        }
        if self.columns.is_empty() {
            let descriptors = plan.leaves.columns().iter().zip(&leaves);
            self.columns =
                descriptors.map(|(d, leaf)| column::writer(d, leaf.ty, plan.options)).collect();
        }
        self.rows += batch.rows;
        let written = self.columns.iter_mut().zip(&leaves).try_for_each(|(c, leaf)| c.write(leaf));
        written.map_err(|error| plan.failure(error))
    }
}

impl FilePart for Groups {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        // Small row groups need their size checked often.
        let step = (self.plan.group_bytes / 256).clamp(100, 2 * BATCH_ROWS);
        for start in (0..batch.rows).step_by(step) {
            self.add(&batch.slice(start, step.min(batch.rows - start)))?;
            let bytes: usize = self.columns.iter().map(|column| column.encoded_bytes()).sum();
            if bytes >= self.plan.group_bytes || self.rows >= self.plan.group_rows {
                self.seal()?;
            }
        }
        Ok(())
    }

    fn seal(&mut self) -> Result<()> {
        if std::mem::take(&mut self.rows) > 0 {
            let chunks: Result<_, _> = self.columns.drain(..).map(ColumnWriter::finish).collect();
            self.ended.push(chunks.map_err(|error| self.plan.failure(error))?);
        }
        Ok(())
    }

    fn buffered_bytes(&self) -> usize {
        let ended = self.ended.iter().flatten().map(|(bytes, _)| bytes.len());
        self.columns.iter().map(|column| column.memory()).chain(ended).sum()
    }
}
