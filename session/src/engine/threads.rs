//! The threads that plan statements and commit them.
//!
//! That work waits for locks, the catalog and remote stores, so it is kept off the pool. A query
//! gives its thread back as soon as it is planned and admitted.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use skep_types::{Error, Result};

/// Planning recurses over trees as high as the parser allows. Only the pages that it touches cost memory.
const STACK_BYTES: usize = 256 << 20;

/// How long a thread waits for another statement before it ends.
const KEPT_IDLE: Duration = Duration::from_secs(5);

type Work = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub(crate) struct StatementThreads(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    arrived: Condvar,
}

#[derive(Default)]
struct State {
    /// No more than there are idle threads.
    waiting: VecDeque<Work>,
    idle: usize,
    busy: usize,
    is_closed: bool,
}

impl StatementThreads {
    /// Begins `work` at once. It must not panic.
    pub fn run(&self, work: Work) -> Result<()> {
        let mut state = self.0.state.lock();
        if state.idle > state.waiting.len() {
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
        self.0.state.lock().busy
    }
}

impl Shared {
    fn serve(&self, first: Work) {
        let (mut state, mut next) = (self.state.lock(), Some(first));
        while let Some(work) = next {
            state.busy += 1;
            MutexGuard::unlocked(&mut state, work);
            (state.busy, state.idle) = (state.busy - 1, state.idle + 1);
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
