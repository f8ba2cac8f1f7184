//! Runs a DAG on all cores, within a memory budget.
//!
//! `schedule` starts each vertex. Its threads push batches from a source (`scan`, or an edge)
//! through `operators` and joins into the sink of an edge (`join`, `aggregate`, `sort`, `window`,
//! `write`, `edges`), as `pipeline` lays down. Sinks put rows in `storage`, which spills them.
//! All statements share one `pool` of threads and one `budget`.

mod aggregate;
mod budget;
mod code_map;
mod edges;
pub mod exchange;
mod expr;
mod groups;
mod join;
mod kernels;
mod keys;
mod lone_rows;
mod memory;
mod operators;
mod outcome;
mod parking;
mod per_thread;
mod pipeline;
mod pool;
mod position;
mod runner;
mod runtime;
mod scan;
mod schedule;
mod settings;
mod sort;
mod step;
mod storage;
mod storing;
mod stripes;
mod window;
mod write;

use std::sync::Arc;

use arrow::array::ArrayRef;
use skep_dag::{Column, Evaluator, Expr};
use skep_types::function::Functions;
use skep_types::{Batch, QueryContext, Result};

use expr::Compiler;

pub use budget::Load;
pub use kernels::estimated_bytes;
pub use outcome::{Outcome, Outlet, RowConsumer};
pub use pool::{STACK_BYTES, Signal};
pub use runner::{Executor, Limits, Runner, Streamed};
pub use settings::{
    BYTES_PER_REDUCER, MAX_PARTITIONS, MOST_REDUCERS, REDUCERS, SETTINGS, SPILL_DIRECTORY,
};
pub use storage::SpillFile;

/// Evaluates expressions outside a DAG, for the planner.
pub struct ExprEvaluator<'a> {
    pub functions: &'a dyn Functions,
    pub context: &'a QueryContext,
}

impl Evaluator for ExprEvaluator<'_> {
    fn evaluate(&self, expr: &Expr, columns: &[Column], batch: &Batch) -> Result<ArrayRef> {
        let compiler = Compiler {
            functions: self.functions,
            context: &Arc::new(self.context.clone()),
            memos: None,
        };
        compiler.compile(expr, columns)?.array(batch)
    }
}
