//! The process's one engine, and what a fork and the interpreter's end mean for it.

use std::cell::Cell;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use skep_process::open_files;
use skep_session::{Engine, catch_panics};

use crate::errors;

/// With the id of the process that made it.
static ENGINE: OnceLock<(u32, Engine)> = OnceLock::new();

thread_local! {
    /// Whether this thread runs a Python function for a statement.
    pub static SERVES_STATEMENT: Cell<bool> = const { Cell::new(false) };
}

pub fn engine() -> &'static Engine {
    let start = || {
        open_files::allow(open_files::USUAL);
        (std::process::id(), Engine::default())
    };
    &ENGINE.get_or_init(start).1
}

/// A child has none of the engine's threads, but has the locks that they held, and the parent's
/// open catalogs. It may touch none of that, even to drop it.
pub fn is_forked() -> bool {
    ENGINE.get().is_some_and(|(maker, _)| *maker != std::process::id())
}

pub fn check_not_forked() -> PyResult<()> {
    let message = "this process was forked after skep.connect, and cannot use skep; start it with \
                   multiprocessing's 'spawn' or 'forkserver', or connect only after the fork";
    if is_forked() { Err(errors::named("InterfaceError", message)) } else { Ok(()) }
}

/// Does the engine's work without the GIL. A panic becomes an `InternalError`.
pub fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    check_not_forked()?;
    if SERVES_STATEMENT.get() {
        let message =
            "a function that a statement calls cannot use skep: each would wait for the other";
        return Err(errors::named("ProgrammingError", message));
    }
    py.detach(|| catch_panics(|| Ok(work()))).map_err(errors::of)?
}

/// Gives cancelled statements a moment to end, while their threads can still take the GIL.
#[pyfunction]
pub fn settle(py: Python<'_>) {
    const PATIENCE: Duration = Duration::from_secs(2);
    let Some((_, engine)) = ENGINE.get().filter(|_| !is_forked()) else { return };
    let began = Instant::now();
    py.detach(|| {
        while engine.load().running > 0 && began.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_micros(200));
        }
    });
}
