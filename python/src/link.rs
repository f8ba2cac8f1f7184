//! What a connection shares with its statements, their results, and its Python functions.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use pyo3::prelude::*;
use skep_session::{Failure, Report};

use crate::watch::Watch;
use crate::{errors, process};

/// Cancels a statement or a script.
pub type Stop = dyn Fn() + Send + Sync;

/// A statement is known by its cancel flag.
pub type Flag = Arc<AtomicBool>;

#[derive(Default)]
pub struct Link {
    bar: Option<Py<PyAny>>,
    is_closed: AtomicBool,
    running: Mutex<Vec<Weak<Stop>>>,
    /// What a Python function last raised in each statement.
    raised: Mutex<Vec<(Weak<AtomicBool>, PyErr)>>,
}

impl Link {
    pub fn new(bar: Option<Py<PyAny>>) -> Self {
        Self { bar, ..Self::default() }
    }

    pub fn watch(&self) -> Watch<'_> {
        Watch::new(self.bar.as_ref())
    }

    pub fn check_open(&self) -> PyResult<()> {
        process::check_not_forked()?;
        match self.is_closed.load(Ordering::Relaxed) {
            true => Err(errors::named("InterfaceError", "the connection is closed")),
            false => Ok(()),
        }
    }

    /// [`Self::interrupt`] calls `stop` for as long as what this returns lives.
    pub fn enlist(&self, stop: impl Fn() + Send + Sync + 'static) -> Arc<Stop> {
        let (stop, mut running): (Arc<Stop>, _) = (Arc::new(stop), self.running.lock());
        running.retain(|other| other.strong_count() > 0);
        running.push(Arc::downgrade(&stop));
        if self.is_closed.load(Ordering::Relaxed) {
            stop();
        }
        stop
    }

    pub fn interrupt(&self) {
        let running = Vec::from_iter(self.running.lock().iter().filter_map(Weak::upgrade));
        running.iter().for_each(|stop| stop());
    }

    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
        self.interrupt();
    }

    /// The engine's errors are plain data, so the exception waits here to become its failure's cause.
    pub fn note_raised(&self, statement: &Flag, exception: PyErr) {
        let _earlier = self.take_raised(statement);
        self.raised.lock().push((Arc::downgrade(statement), exception));
    }

    /// Those of statements that are gone are dropped, outside the lock, as that may run any code.
    pub fn take_raised(&self, statement: &Flag) -> Option<PyErr> {
        let is_own = |other: &Weak<AtomicBool>| other.as_ptr() == Arc::as_ptr(statement);
        let is_over = |(other, _): &mut (Weak<_>, _)| is_own(other) || other.strong_count() == 0;
        let taken = Vec::from_iter(self.raised.lock().extract_if(.., is_over));
        taken.into_iter().find(|(other, _)| is_own(other)).map(|(_, exception)| exception)
    }
}

pub fn exception(failure: &Failure, cause: Option<PyErr>) -> PyErr {
    let exception = errors::of_failure(failure);
    if cause.is_some() {
        Python::try_attach(|py| exception.set_cause(py, cause));
    }
    exception
}

/// With the script and line, unless the statement was given as a string.
pub fn warnings(report: &Report) -> impl Iterator<Item = String> {
    let place = report.place.as_ref().filter(|(script, _)| !script.starts_with('<'));
    let place = place.map(|(script, line)| format!("{script}:{line}: ")).unwrap_or_default();
    report.warnings.iter().map(move |warning| format!("{place}{warning}"))
}
