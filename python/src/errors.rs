//! The engine's errors and warnings, as those of `skep.errors`.

use pyo3::prelude::*;
use skep_session::Failure;
use skep_types::Error;

const MODULE: &str = "skep.errors";

/// Takes the GIL. Once the interpreter is ending it cannot be had, and the work is given up.
pub fn attached<T>(work: impl FnOnce(Python<'_>) -> PyResult<T>) -> PyResult<T> {
    let ending = || Err(pyo3::exceptions::PyRuntimeError::new_err("the interpreter is ending"));
    Python::try_attach(work).unwrap_or_else(ending)
}

fn made(make: impl for<'py> FnOnce(Bound<'py, PyModule>) -> PyResult<Bound<'py, PyAny>>) -> PyErr {
    attached(|py| make(py.import(MODULE)?).map(PyErr::from_value)).unwrap_or_else(|other| other)
}

/// One of DB-API's, by its name.
pub fn named(class: &str, message: &str) -> PyErr {
    made(|module| module.call_method1(class, (message,)))
}

pub fn of(error: Error) -> PyErr {
    made(|module| module.call_method1("_of_kind", (format!("{:?}", error.kind), error.message)))
}

pub fn of_failure(failure: &Failure) -> PyErr {
    let (kind, text) = (format!("{:?}", failure.error.kind), failure.to_string());
    let place = (&failure.script, failure.line, failure.column, failure.snippet(false));
    let details = (&failure.error.message, failure.code(), failure.sql_state());
    made(|module| module.call_method1("_of_failure", (kind, text, details, place)))
}

/// It fails if the program has made warnings errors.
pub fn warn(message: &str) -> PyResult<()> {
    attached(|py| py.import(MODULE)?.call_method1("_warn", (message,)).map(drop))
}
