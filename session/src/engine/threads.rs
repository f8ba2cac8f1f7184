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
pub(crate) struct StatementThreads(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// No more than there are threads that are idle, or about to be.
    waiting: VecDeque<Work>,
    /// What wakes each idle thread. The last is woken first, since its memory is still in the cache.
    idle: Vec<Arc<Condvar>>,
    /// How many have been woken, and have yet to look for work.
    coming: usize,
    /// Each busy thread's [`Work::has_ended`].
    busy: Vec<Arc<AtomicBool>>,
    is_closed: bool,
}

impl StatementThreads {
    /// Begins `work` at once.
    pub fn run(&self, work: Work) -> Result<()> {
        let mut state = self.0.lock();
        let ending = state.busy.iter().filter(|has_ended| has_ended.load(Ordering::Relaxed));
        if state.idle.len() + state.coming + ending.count() > state.waiting.len() {
            state.waiting.push_back(work);
            let bell = state.idle.pop().inspect(|_| state.coming += 1);
            drop(state);
            bell.inspect(|bell| _ = bell.notify_one());
            return Ok(());
        }
        drop(state);
        let shared = self.0.clone();
        let started =
            thread::Builder::new().stack_size(STACK_BYTES).spawn(move || serve(&shared, work));
        started.map(drop).map_err(|e| Error::execution(format!("cannot start a thread: {e}")))
    }

    pub fn busy(&self) -> usize {
        self.0.lock().busy.len()
    }
}

fn serve(shared: &Mutex<State>, first: Work) {
    let (mut state, mut next, bell) = (shared.lock(), Some(first), Arc::new(Condvar::new()));
    while let Some(Work { run, has_ended }) = next {
        state.busy.push(has_ended.clone());
        MutexGuard::unlocked(&mut state, run);
        state.busy.retain(|other| !Arc::ptr_eq(other, &has_ended));
        while state.waiting.is_empty() && !state.is_closed {
            state.idle.push(bell.clone());
            bell.wait_for(&mut state, KEPT_IDLE);
            if let Some(place) = state.idle.iter().position(|other| Arc::ptr_eq(other, &bell)) {
                state.idle.remove(place);
                break;
            }
            state.coming -= 1;
        }
        next = state.waiting.pop_front();
    }
}

impl Drop for StatementThreads {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.is_closed = true;
        state.idle.iter().for_each(|bell| _ = bell.notify_one());
    }
}
