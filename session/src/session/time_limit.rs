//! Cancels a statement that outlasts `hive.query.timeout.seconds`.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

use skep_types::{Error, QueryContext, Result};

use crate::settings::TIME_LIMIT;

pub(super) fn within<T>(context: &QueryContext, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let limit = context.settings.duration(&TIME_LIMIT)?;
    if limit.is_zero() {
        return work();
    }
    thread::scope(|scope| {
        let (running, ended) = mpsc::channel::<()>();
        let timer = scope.spawn(move || {
            let is_late = ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout);
            is_late && !context.cancelled.swap(true, Ordering::Relaxed)
        });
        let outcome = work();
        drop(running);
        if !timer.join().unwrap_or_default() {
            return outcome;
        }
        context.cancelled.store(false, Ordering::Relaxed);
        let (key, limit) = (TIME_LIMIT.key, context.settings.text(&TIME_LIMIT));
        outcome.map_err(|_| Error::execution(format!("the statement outlasted {key}={limit}")))
    })
}
