//! `skep._native`, on which the package in `python/skep` builds.
//!
//! One rule keeps it from deadlock: nothing waits, for a lock or for the engine, while it holds the
//! GIL. The engine's threads need that to call a Python function, and to free a data frame's memory.

mod arrays;
mod batches;
mod connection;
mod errors;
mod frame;
mod functions;
mod link;
mod parameters;
mod process;
mod rows;
mod script;
mod statement;
mod watch;

use pyo3::prelude::*;

/// On macOS it would compete with pyarrow's copy for the same slots of thread-local storage.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    skep_process::silence_panics();
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<batches::Batches>()?;
    module.add_class::<connection::Connection>()?;
    module.add_class::<rows::Rows>()?;
    module.add_function(wrap_pyfunction!(process::settle, module)?)
}
