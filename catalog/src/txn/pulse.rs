//! A thread that keeps a transaction alive, and cancels its statement once it has been aborted.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use skep_types::{Error, QueryContext, Result};

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Beating,
    Aborted,
    Ended,
}

pub struct Pulse {
    phase: Arc<Mutex<Phase>>,
    cancelled: Arc<AtomicBool>,
    /// Dropping it wakes the thread.
    _beating: Sender<()>,
}

impl Pulse {
    /// `beat` says whether the transaction is still open.
    pub fn start(
        id: i64,
        period: Duration,
        context: &QueryContext,
        beat: impl Fn() -> bool + Send + 'static,
    ) -> Result<Self> {
        let (phase, (_beating, stopped)) = (Arc::new(Mutex::new(Phase::Beating)), mpsc::channel());
        let (shared, own) = (phase.clone(), context.clone());
        let run = move || {
            while stopped.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                if !beat()
                    && let Ok(mut phase) = shared.lock()
                    && *phase == Phase::Beating
                {
                    *phase = Phase::Aborted;
                    own.warnings.add(format!("transaction {id} was aborted"));
                    return own.cancelled.store(true, Ordering::Relaxed);
                }
            }
        };
        let started = thread::Builder::new().spawn(run);
        started.map_err(|e| Error::execution(format!("cannot start a thread: {e}")))?;
        Ok(Self { phase, cancelled: context.cancelled.clone(), _beating })
    }

    pub fn is_aborted(&self) -> bool {
        self.phase.lock().is_ok_and(|phase| *phase == Phase::Aborted)
    }
}

impl Drop for Pulse {
    /// The session's next statement may have the same flag.
    fn drop(&mut self) {
        if let Ok(mut phase) = self.phase.lock()
            && std::mem::replace(&mut *phase, Phase::Ended) == Phase::Aborted
        {
            self.cancelled.store(false, Ordering::Relaxed);
        }
    }
}
