//! What the planner asks of the crates that it does not depend on.

use arrow::array::ArrayRef;
use skep_types::{Batch, Field, Result, Storage, Value};

use crate::{Column, DataFile, Expr, Scan};

/// Evaluates expressions while planning: constants, and filters on partition keys.
pub trait Evaluator {
    /// The values of `expr` for `batch`, whose columns are `columns`.
    fn evaluate(&self, expr: &Expr, columns: &[Column], batch: &Batch) -> Result<ArrayRef>;

    /// The value of an expression that reads no column.
    fn constant(&self, expr: &Expr) -> Result<Value> {
        Ok(Value::from_array(&self.evaluate(expr, &[], &Batch::new(Vec::new(), 1))?, 0, &expr.ty))
    }
}

pub trait FileInspector {
    /// What a file says of itself cheaply, as in a footer, about the `columns` of `schema`.
    fn summary(
        &self,
        file: &DataFile,
        storage: &Storage,
        schema: &[Field],
        columns: &[usize],
    ) -> Result<FileSummary>;

    /// How many rows a scan gives, if that is less than `most`. It is exact.
    fn count_rows(&self, scan: Scan, most: u64) -> Result<u64>;
}

/// For estimates only: no answer may come from it.
#[derive(Clone, Debug, Default)]
pub struct FileSummary {
    pub rows: u64,
    /// One for each column that was asked for.
    pub columns: Vec<ColumnSummary>,
}

#[derive(Clone, Debug, Default)]
pub struct ColumnSummary {
    /// The column's share of the file.
    pub stored_bytes: u64,
    pub nulls: Option<u64>,
    pub distinct: Option<u64>,
    pub range: Option<(Value, Value)>,
}
