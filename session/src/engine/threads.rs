//! The threads that plan statements and commit them.
//!
//! That work waits for locks, the catalog and remote stores, so it is kept off the pool. A query
//! gives its thread back as soon as it is planned and admitted.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use skep_types::{Error, Result};

/// Planning recurses over trees as high as the parser allows. Only the pages that it touches cost memory.
const STACK_BYTES: usize = 256 << 20;

/// How long a thread waits for another statement before it ends.
const KEPT_IDLE: Duration = Duration::from_secs(5);

pub(crate) struct Work {
    /// It must not panic.
    pub run: Box<dyn FnOnce() + Send>,
    /// Once this is set it has nothing more to wait for, so the next statement can wait for it.
    pub has_ended: Arc<AtomicBool>,
}

#[derive(Default)]
pub(crate) struct StatementThreads(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    arrived: Condvar,
}

#[derive(Default)]
struct State {
    /// No more than there are threads that are idle, or about to be.
    waiting: VecDeque<Work>,
    idle: usize,
    /// Each busy thread's [`Work::has_ended`].
    busy: Vec<Arc<AtomicBool>>,
    is_closed: bool,
}

impl StatementThreads {
    /// Begins `work` at once.
    pub fn run(&self, work: Work) -> Result<()> {
        let mut state = self.0.state.lock();
        let ending = state.busy.iter().filter(|has_ended| has_ended.load(Ordering::Relaxed));
        if state.idle + ending.count() > state.waiting.len() {
            state.waiting.push_back(work);
            drop(state);
            self.0.arrived.notify_one();
            return Ok(());
        }
        drop(state);
        let shared = self.0.clone();
        let started =
            thread::Builder::new().stack_size(STACK_BYTES).spawn(move || shared.serve(work));
        started.map(drop).map_err(|e| Error::execution(format!("cannot start a thread: {e}")))
    }

    pub fn busy(&self) -> usize {
        self.0.state.lock().busy.len()
    }
}

impl Shared {
    fn serve(&self, first: Work) {
        let (mut state, mut next) = (self.state.lock(), Some(first));
        while let Some(Work { run, has_ended }) = next {
            state.busy.push(has_ended.clone());
            MutexGuard::unlocked(&mut state, run);
            state.busy.retain(|other| !Arc::ptr_eq(other, &has_ended));
            state.idle += 1;
            let has_nothing = |state: &mut State| state.waiting.is_empty() && !state.is_closed;
            self.arrived.wait_while_for(&mut state, has_nothing, KEPT_IDLE);
            state.idle -= 1;
            next = state.waiting.pop_front();
        }
    }
}

impl Drop for StatementThreads {
    fn drop(&mut self) {
        self.0.state.lock().is_closed = true;
        self.0.arrived.notify_all();
    }
}
