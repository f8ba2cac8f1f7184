//! What all the threads of one statement share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use skep_types::function::Functions;
use skep_types::shortcuts::Shortcut;
use skep_types::{Error, ErrorKind, QueryContext, Result};

use crate::expr::{Allowance, Compiler};
use crate::memory::Memory;
use crate::pool;

pub struct Runtime {
    pub context: Arc<QueryContext>,
    pub functions: Arc<dyn Functions>,
    pub memory: Arc<Memory>,
    pub threads: usize,
    /// No other statement of the process has it.
    pub number: u64,
    memos: Arc<Allowance>,
    failed: AtomicBool,
}

impl Runtime {
    pub fn new(
        context: &QueryContext,
        functions: Arc<dyn Functions>,
        memory: Arc<Memory>,
    ) -> Arc<Self> {
        let (context, threads) = (Arc::new(context.clone()), memory.threads());
        static NEXT_NUMBER: AtomicU64 = AtomicU64::new(1);
        let number = NEXT_NUMBER.fetch_add(1, Ordering::Relaxed);
        let memos = Arc::new(Allowance::new(memory.limit()));
        Arc::new(Self { context, functions, memory, threads, number, memos, failed: false.into() })
    }

    /// For work on the calling thread that takes no part in a shared budget.
    pub fn alone(context: &QueryContext, functions: Arc<dyn Functions>) -> Arc<Self> {
        let limit = skep_dag::settings::memory_limit(&context.settings) as usize;
        Self::new(context, functions, Arc::new(Memory::alone(limit, 1)))
    }

    pub fn compiler(&self) -> Compiler<'_> {
        let memos = Shortcut::Encodings.is_on().then_some(&self.memos);
        Compiler { functions: &*self.functions, context: &self.context, memos }
    }

    /// Makes every other thread's next [`Self::check`] fail.
    pub fn abort(&self) {
        self.failed.store(true, Ordering::Relaxed);
    }

    /// Fails if the statement was cancelled, or has failed on another thread.
    pub fn check(&self) -> Result<()> {
        if self.failed.load(Ordering::Relaxed) {
            return Err(Error::cancelled());
        }
        self.context.check_cancelled()
    }

    /// [`Self::check`], for a loop that may pass no rows on for long, and so would keep other
    /// statements from the thread. No lock may be held.
    pub fn pause(&self) -> Result<()> {
        pool::give_way();
        self.check()
    }

    /// Maps `items` on all threads, and keeps their order.
    pub fn parallel<T: Send, R: Send>(
        &self,
        items: Vec<T>,
        task: &(dyn Fn(T) -> Result<R> + Sync),
    ) -> Result<Vec<R>> {
        let cells: Vec<_> = items.into_iter().map(|item| Cell::new((Some(item), None))).collect();
        self.for_each(cells.len(), &|index| {
            let mut cell = cells[index].lock();
            cell.1 = cell.0.take().map(task).transpose()?;
            Ok(())
        })?;
        Ok(cells.into_iter().filter_map(|cell| cell.into_inner().1).collect())
    }

    /// Runs `task` for each number below `count`, on all threads.
    pub fn for_each(
        &self,
        count: usize,
        task: &(dyn Fn(usize) -> Result<()> + Sync),
    ) -> Result<()> {
        let checked = |index| self.check().and_then(|()| task(index));
        if count <= 1 {
            return (0..count).try_for_each(checked);
        }
        let failure = FirstError::default();
        pool::for_each(count, &|index| failure.catch(self, || checked(index)));
        failure.into_result()
    }

    /// Runs `task`, which goes on until nothing is left to do, on up to so many threads.
    pub fn share(&self, threads: usize, task: &(dyn Fn() -> Result<()> + Sync)) -> Result<()> {
        let failure = FirstError::default();
        pool::share(threads, &|| failure.catch(self, task));
        failure.into_result()
    }
}

type Cell<T> = parking_lot::Mutex<T>;

/// The error that made the other threads stop, rather than their reports of having stopped.
#[derive(Default)]
struct FirstError(Cell<Option<Error>>);

impl FirstError {
    /// Runs `task`, and stops the statement if it fails or panics.
    fn catch(&self, runtime: &Runtime, task: impl FnOnce() -> Result<()>) {
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(task));
        let error = match outcome {
            Ok(Ok(())) => return,
            Ok(Err(error)) => error,
            Err(panic) => {
                runtime.abort();
                std::panic::resume_unwind(panic)
            }
        };
        let mut first = self.0.lock();
        if first.as_ref().is_none_or(|first| first.kind == ErrorKind::Cancelled) {
            *first = Some(error);
        }
        runtime.abort();
    }

    fn into_result(self) -> Result<()> {
        self.0.into_inner().map_or(Ok(()), Err)
    }
}
