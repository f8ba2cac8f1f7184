//! Turns a panic into an internal error, so that one statement's fault does not end the session.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;

use skep_types::{Error, Result};

static FIRST_PLACE: Mutex<Option<String>> = Mutex::new(None);

/// Stops panics from printing, unless `RUST_BACKTRACE` is set. Their errors then name the source line.
pub fn silence_panics() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if let (Ok(mut first), Some(place)) = (FIRST_PLACE.lock(), panic.location()) {
            first.get_or_insert_with(|| format!(" ({}:{})", place.file(), place.line()));
        }
        if std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0") {
            print(panic);
        }
    }));
}

pub fn catch_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        let place = FIRST_PLACE.lock().ok().and_then(|mut first| first.take());
        Err(Error::internal(format_args!("{message}{}", place.unwrap_or_default())))
    })
}
