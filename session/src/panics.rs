//! Turns a panic into an internal error, so that one statement's fault does not end the session.

use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::Mutex;

use skep_types::{Error, Result};

static FIRST_PLACE: Mutex<Option<String>> = Mutex::new(None);

/// For the process's panic hook. The error that the panic becomes then names its source line.
pub fn note_panic(panic: &PanicHookInfo) {
    if let (Ok(mut first), Some(place)) = (FIRST_PLACE.lock(), panic.location()) {
        first.get_or_insert_with(|| format!(" ({}:{})", place.file(), place.line()));
    }
}

pub fn catch_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        let place = FIRST_PLACE.lock().ok().and_then(|mut first| first.take());
        Err(Error::internal(format_args!("{message}{}", place.unwrap_or_default())))
    })
}
