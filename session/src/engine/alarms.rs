//! The time limits of all statements, kept by one thread that lives while there are any.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Condvar, Mutex, MutexGuard};
use skep_types::{Error, Result};

/// When it is due, and its number.
type Key = (Instant, u64);

#[derive(Clone, Default)]
pub(crate) struct Alarms(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    pending: BTreeMap<Key, Box<dyn FnOnce() + Send>>,
    count: u64,
    has_thread: bool,
}

/// Dropping it calls it off.
pub(crate) struct Alarm(Arc<Shared>, Key);

impl Alarms {
    pub fn set(&self, due: Instant, ring: impl FnOnce() + Send + 'static) -> Result<Alarm> {
        let mut state = self.0.state.lock();
        if !state.has_thread {
            let shared = self.0.clone();
            let started = std::thread::Builder::new().spawn(move || shared.keep());
            started.map_err(|e| Error::execution(format!("cannot start a thread: {e}")))?;
        }
        (state.has_thread, state.count) = (true, state.count + 1);
        let key = (due, state.count);
        state.pending.insert(key, Box::new(ring));
        self.0.changed.notify_one();
        Ok(Alarm(self.0.clone(), key))
    }
}

impl Shared {
    fn keep(&self) {
        let mut state = self.state.lock();
        while let Some(first) = state.pending.first_entry() {
            let (due, _) = *first.key();
            if due <= Instant::now() {
                let ring = first.remove();
                MutexGuard::unlocked(&mut state, ring);
            } else {
                self.changed.wait_until(&mut state, due);
            }
        }
        state.has_thread = false;
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        self.0.state.lock().pending.remove(&self.1);
        self.0.changed.notify_one();
    }
}
