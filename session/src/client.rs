//! What a session tells the program that runs a script.

use std::sync::Arc;
use std::time::Duration;

use arrow::datatypes::{Field as ArrowField, Schema, SchemaRef};
use arrow::record_batch::RecordBatch;
use skep_dag::Progress;
use skep_types::settings::Settings;
use skep_types::{Batch, Field, QueryContext, Result};

use crate::rows::result_type;
use crate::{Failure, RowSink};

/// Hears of each statement in turn: that it started, its rows or lines, and how it ended.
pub trait Client: RowSink {
    fn started(&mut self, _statement: &Started) {}

    /// Something to show at once, such as whom the statement waits for.
    fn notice(&mut self, _notice: &str) {}

    /// A line that is no row of a result, such as what `SET key` or `dfs -cat` prints.
    fn line(&mut self, _line: &[u8]) -> Result<()> {
        Ok(())
    }

    /// An error ends the script.
    fn finished(&mut self, _report: &Report) -> Result<()> {
        Ok(())
    }
}

/// What a [`crate::Cursor`] yields.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// The statement has been parsed.
    Started(StatementClass),
    /// Something to show at once, such as whom the statement waits for.
    Notice(String),
    /// It has a result. This comes once, before any rows.
    Columns(Vec<Field>),
    Rows(Batch),
    /// A line that is no row of a result, such as what `SET key` or `dfs -cat` prints.
    Line(Vec<u8>),
    Finished(Report),
}

pub struct Started<'a> {
    /// As the script has it, before variables are substituted.
    pub text: &'a str,
    /// Gives `text` without its secrets, for a log.
    pub scrubbed: &'a dyn Fn() -> String,
    pub class: StatementClass,
    pub settings: &'a Settings,
    /// Changes while the statement runs.
    pub progress: &'a Arc<Progress>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatementClass {
    Query,
    /// Any other SQL.
    Statement,
    /// `SET`, `ADD FILE`, `dfs` and the like.
    Command,
}

#[derive(Debug)]
pub struct Report {
    pub warnings: Vec<String>,
    /// If there are warnings: the script's name, and the line on which the statement starts.
    pub place: Option<(String, usize)>,
    pub failure: Option<Failure>,
    /// If the statement wrote the rows of a query.
    pub rows_written: Option<u64>,
    pub elapsed: Duration,
}

/// Keeps the last result.
#[derive(Default)]
pub(crate) struct LastResult {
    schema: Option<SchemaRef>,
    batches: Vec<RecordBatch>,
    pub failure: Option<Failure>,
    pub warnings: Vec<String>,
}

impl LastResult {
    /// A result without rows is one empty batch, which carries its schema.
    pub fn into_batches(self) -> Vec<RecordBatch> {
        match self.schema {
            Some(schema) if self.batches.is_empty() => vec![RecordBatch::new_empty(schema)],
            _ => self.batches,
        }
    }
}

impl RowSink for LastResult {
    fn start(&mut self, columns: &[Field], _: &QueryContext) -> Result<()> {
        let fields = columns.iter().map(|c| ArrowField::new(&c.name, result_type(c), true));
        self.schema = Some(Arc::new(Schema::new(fields.collect::<Vec<_>>())));
        self.batches.clear();
        Ok(())
    }

    fn rows(&mut self, batch: Batch) -> Result<()> {
        if let Some(schema) = self.schema.clone().filter(|_| batch.rows > 0) {
            self.batches.push(RecordBatch::try_new(schema, batch.columns)?);
        }
        Ok(())
    }
}

impl Client for LastResult {
    fn finished(&mut self, report: &Report) -> Result<()> {
        self.warnings.extend_from_slice(&report.warnings);
        self.failure.clone_from(&report.failure);
        Ok(())
    }
}
