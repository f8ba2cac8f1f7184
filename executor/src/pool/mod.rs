//! The threads that all of an engine's statements share.
//!
//! A statement is a *group* of *tasks*. It begins as one, which offers work to others as it goes
//! ([`share`], [`for_each`]). Each task has a stack of its own, so it can be set aside in the middle
//! of a pipeline while its thread does something else. That happens when it waits on a [`Signal`],
//! as for a client that does not fetch, and between two batches if another statement has had less
//! of the threads ([`give_way`]). So a point query that arrives while a large one fills all the
//! threads starts within a batch, and a stalled one holds none.
//!
//! A task stays on the thread where it began, so nothing on its stack need be `Send`. But it must
//! hold no lock while it may be set aside: the thread's next task could wait for that for ever.

pub mod cost;
mod fork;
mod placement;
mod queue;
mod task;
mod worker;

use std::sync::Arc;

use parking_lot::Mutex;
use skep_types::shortcuts::Shortcuts;
use skep_types::{Error, Result};

use self::fork::Joint;
pub use self::fork::{for_each, share};
use self::queue::{Shared, Work};
pub use self::task::{Signal, give_way};
pub use self::worker::STACK_BYTES;

/// Its threads start when there is work for them, and end when it is dropped.
#[derive(Default)]
pub struct Pool(Arc<Shared>);

impl Pool {
    /// Begins a group that may use so many threads, and takes the calling thread's shortcuts.
    /// `first` is given an error if it could get no thread or stack. It must not panic.
    pub fn spawn(&self, threads: usize, first: impl FnOnce(Result<()>) + Send + 'static) {
        let first = Mutex::new(Some(first));
        let once = move |started| {
            let first = first.lock().take();
            first.into_iter().zip([started]).for_each(|(first, started)| first(started));
        };
        self.begin(threads, Arc::new(once));
    }

    /// As [`Self::spawn`], but waits for the result.
    pub fn run<R: Send>(
        &self,
        threads: usize,
        first: impl FnOnce() -> Result<R> + Send,
    ) -> Result<R> {
        let first = Mutex::new(Some(first));
        let result = Mutex::new(Err(Error::internal("a task did not run")));
        let once = |started: Result<()>| {
            let Some(first) = first.lock().take() else { return };
            let outcome = started.and_then(|()| first());
            *result.lock() = outcome;
        };
        let joint = Arc::new(Joint::default());
        // SAFETY: the work is called once, and that is waited for.
        self.begin(threads, unsafe { joint.lend(&once) });
        joint.wait_for(1);
        result.into_inner()
    }

    /// How many threads have been started.
    pub fn threads(&self) -> usize {
        self.0.queue.lock().threads()
    }

    fn begin(&self, threads: usize, work: Work) {
        let mut queue = self.0.queue.lock();
        if let Err(error) = worker::start_first(&self.0, &mut queue) {
            drop(queue);
            return work(Err(error));
        }
        let group = queue.add_group(threads, Shortcuts::in_force());
        queue.offer(group, 1, work);
        worker::rouse(&self.0, queue);
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.0.queue.lock().close();
    }
}
