//! Runs a DAG on all cores, within a memory budget.
//!
//! `schedule` starts each vertex. Its threads push batches from a source (`scan`, or an edge)
//! through `operators` and joins into the sink of an edge (`join`, `aggregate`, `sort`, `window`,
//! `write`, `edges`), as `pipeline` lays down. Sinks put rows in `storage`, which spills them.

mod aggregate;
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
mod per_thread;
mod pipeline;
mod placement;
mod pool;
mod position;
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

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow::array::ArrayRef;
use skep_dag::{Column, Dag, Evaluator, Expr, Input, Progress};
use skep_types::function::Functions;
use skep_types::shortcuts::Shortcuts;
use skep_types::{Batch, QueryContext, Result};

use exchange::Feed;
use expr::Compiler;
use join::KeptTables;
use pool::Pool;
use runtime::Runtime;
use schedule::Run;

pub use outcome::{Outcome, RowConsumer};
pub use pool::STACK_BYTES;
pub use settings::{
    BYTES_PER_REDUCER, MAX_PARTITIONS, MOST_REDUCERS, REDUCERS, SETTINGS, SPILL_DIRECTORY,
};

/// Lives as long as a session, and keeps its threads and small join tables between statements.
pub struct Executor {
    functions: Arc<dyn Functions>,
    pool: Pool,
    kept: KeptTables,
}

/// What runs a session's DAGs: its own [`Executor`], or a cluster.
pub trait Runner: Send + Sync {
    /// Offers a chore that would fill a cache for the statement being planned. A thread that has
    /// nothing to do yet may take it.
    fn prepare(&self, _context: &QueryContext, _chore: Box<dyn FnOnce() + Send>) {}

    fn run(
        &self,
        dag: &Dag,
        context: &QueryContext,
        progress: &Progress,
        rows: RowConsumer,
    ) -> Result<Outcome>;
}

impl Runner for Executor {
    fn prepare(&self, context: &QueryContext, chore: Box<dyn FnOnce() + Send>) {
        if let threads @ 2.. = skep_dag::settings::threads(&context.settings)
            && let Ok(pool) = self.pool.started(threads)
        {
            pool.spawn(|| _ = catch_unwind(AssertUnwindSafe(chore)));
        }
    }

    fn run(
        &self,
        dag: &Dag,
        context: &QueryContext,
        progress: &Progress,
        rows: RowConsumer,
    ) -> Result<Outcome> {
        self.run_fed(dag, context, progress, None, rows)
    }
}

impl Executor {
    pub fn new(functions: Arc<dyn Functions>) -> Self {
        Self { functions, pool: Pool::default(), kept: KeptTables::default() }
    }

    /// Runs a whole DAG or, with a `feed`, a task's part of one.
    pub fn run_fed(
        &self,
        dag: &Dag,
        context: &QueryContext,
        progress: &Progress,
        feed: Option<&mut dyn Feed>,
        rows: RowConsumer,
    ) -> Result<Outcome> {
        let _shortcuts = Shortcuts::of(&context.settings)?.enter();
        let is_trivial =
            matches!(&dag.vertices[..], [only] if matches!(only.input, Input::Values { .. }));
        let threads = if is_trivial { 1 } else { skep_dag::settings::threads(&context.settings) };
        let runtime = Arc::new(Runtime::new(context, self.functions.clone(), threads));
        runtime.memory.try_add_resident(self.kept.trim(runtime.memory.limit()));
        let run = Run::new(dag, runtime, progress, rows, &self.kept, feed)?;
        if threads == 1 {
            run.execute()
        } else {
            self.pool.started(threads)?.install(|| run.execute())
        }
    }
}

/// Evaluates expressions outside a DAG, for the planner.
pub struct ExprEvaluator<'a> {
    pub functions: &'a dyn Functions,
    pub context: &'a QueryContext,
}

impl Evaluator for ExprEvaluator<'_> {
    fn evaluate(&self, expr: &Expr, columns: &[Column], batch: &Batch) -> Result<ArrayRef> {
        let compiler =
            Compiler { functions: self.functions, context: &Arc::new(self.context.clone()) };
        compiler.compile(expr, columns)?.array(batch)
    }
}
