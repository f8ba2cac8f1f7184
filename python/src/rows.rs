//! A statement's result, which is read once: as tuples, as Arrow batches, or as an Arrow stream.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList};
use skep_types::{Batch, Field};

use crate::arrays::objects::append_tuples;
use crate::arrays::outgoing::{Form, Misfit, Texts, Unit};
use crate::batches::{self, Batches, Collector};
use crate::errors;
use crate::link::{Link, Stop};
use crate::process::{self, detached};
use crate::statement::{Statement, Step};
use crate::watch::{TICK, Watch};

/// What a statement has given by the time that its result is made.
#[derive(Default)]
pub struct Beginning {
    pub columns: Option<Vec<Field>>,
    pub batches: Vec<Batch>,
    pub rows_written: Option<u64>,
}

#[pyclass(frozen, module = "skep._native")]
pub struct Rows {
    #[pyo3(get)]
    rows_written: Option<u64>,
    shared: Arc<Shared>,
}

struct Shared {
    columns: Option<Vec<Field>>,
    source: Mutex<Source>,
    /// It needs no lock, which another thread may hold as it waits for rows.
    stop: Option<Weak<Stop>>,
    link: Arc<Link>,
}

struct Source {
    /// None is empty.
    ready: VecDeque<Batch>,
    state: State,
    has_given: bool,
}

enum State {
    Running(Box<Statement>),
    Ended,
    /// Some rows will never be read, so the rest must not look like all.
    Broken,
}

impl Rows {
    pub fn new(beginning: Beginning, rest: Option<Statement>, link: &Arc<Link>) -> Self {
        let Beginning { columns, batches, rows_written } = beginning;
        let stop = rest.as_ref().map(|statement| Arc::downgrade(&statement.stop));
        let state = rest.map_or(State::Ended, |statement| State::Running(Box::new(statement)));
        let source = Mutex::new(Source { ready: batches.into(), state, has_given: false });
        Self {
            rows_written,
            shared: Arc::new(Shared { columns, source, stop, link: link.clone() }),
        }
    }
}

#[pymethods]
impl Rows {
    /// The name and type of each, or `None` for a statement without a result.
    #[getter]
    fn columns(&self) -> Option<Vec<(String, String)>> {
        let named = |column: &Field| (column.name.clone(), column.ty.to_string());
        self.shared.columns.as_ref().map(|columns| columns.iter().map(named).collect())
    }

    /// Takes the next rows, which are fewer than `most` only at the end.
    fn fetch<'py>(&self, py: Python<'py>, most: Option<usize>) -> PyResult<Bound<'py, PyList>> {
        let (shared, list) = (&*self.shared, PyList::empty(py));
        let (columns, mut watch) = (shared.columns()?, shared.link.watch());
        while let wanted @ 1.. = most.unwrap_or(usize::MAX) - list.len() {
            let at_hand = shared.source.try_lock().and_then(|mut source| source.take(wanted));
            let batch = match at_hand {
                Some(batch) => Some(batch),
                None => detached(py, || shared.next(wanted, &mut watch))?,
            };
            let Some(batch) = batch else { break };
            let appended = append_tuples(&list, &batch, columns).and_then(|()| py.check_signals());
            appended.inspect_err(|_| py.detach(|| shared.abandon()))?;
        }
        Ok(list)
    }

    /// As `fetch`, but the rows stay. Also tells whether any have been taken.
    fn peek<'py>(&self, py: Python<'py>, most: usize) -> PyResult<(Bound<'py, PyList>, bool)> {
        let (shared, list) = (&*self.shared, PyList::empty(py));
        let columns = shared.columns()?;
        let (batches, has_given) = detached(py, || {
            let mut watch = shared.link.watch();
            let mut source = shared.lock(&mut watch)?;
            let count = |source: &Source| source.ready.iter().map(|b| b.rows).sum::<usize>();
            while count(&source) < most && source.advance(&mut watch)? {}
            Ok((Vec::from_iter(source.ready.iter().take(most).cloned()), source.has_given))
        })?;
        for batch in batches {
            append_tuples(&list, &batch.slice(0, batch.rows.min(most - list.len())), columns)?;
        }
        Ok((list, has_given))
    }

    /// Takes all the rest. `texts` is `views`, `narrow` or `wide`.
    fn collect(&self, py: Python<'_>, texts: &str) -> PyResult<Batches> {
        let texts = match texts {
            "views" => Texts::Views,
            "wide" => Texts::Wide,
            _ => Texts::Narrow,
        };
        let shared = &*self.shared;
        let mut collector = Collector::new(shared.columns()?, texts);
        detached(py, || {
            let mut watch = shared.link.watch();
            shared.check_unread(&mut watch)?;
            while let Some(batch) = shared.next(usize::MAX, &mut watch)? {
                collector.push(&batch).map_err(|misfit| shared.refuse(misfit))?;
            }
            collector.finish().map_err(|misfit| shared.refuse(misfit))
        })
    }

    /// It takes rows only as its reader asks for them, and keeps `owner` alive until it is closed.
    fn stream<'py>(
        &self,
        py: Python<'py>,
        nanoseconds: bool,
        owner: Py<PyAny>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        let shared = self.shared.clone();
        let unit = if nanoseconds { Unit::Nanoseconds } else { Unit::Microseconds };
        let forms = vec![Form { texts: Texts::Views, unit }; shared.columns()?.len()];
        let schema = batches::schema(shared.columns()?, &forms).map_err(|m| shared.refuse(m))?;
        detached(py, || shared.check_unread(&mut Watch::new(None)))?;
        let (own_schema, mut watch) = (schema.clone(), Watch::new(None));
        let mut next = move || {
            let columns = shared.columns()?;
            let Some(batch) = shared.next(usize::MAX, &mut watch)? else { return Ok(None) };
            let batch = batches::record_batch(&own_schema, &batch, columns, &forms);
            batch.map(Some).map_err(|misfit| shared.refuse(misfit))
        };
        // The reader may hold the GIL or not, and can only be given the text of an exception.
        let pull = move || {
            let _kept = &owner;
            let pulled = Python::try_attach(|py| {
                detached(py, &mut next).map_err(|error| {
                    if error.is_instance_of::<PyKeyboardInterrupt>(py) {
                        _ = py.import("_thread").and_then(|m| m.call_method0("interrupt_main"));
                        return "the statement was interrupted".into();
                    }
                    error.to_string()
                })
            });
            pulled.unwrap_or_else(|| Err("the interpreter is ending".into())).transpose()
        };
        batches::capsule(py, schema, std::iter::from_fn(pull))
    }

    fn close(&self, py: Python<'_>) {
        if !process::is_forked() {
            py.detach(|| self.shared.abandon());
        }
    }
}

impl Shared {
    fn columns(&self) -> PyResult<&[Field]> {
        self.link.check_open()?;
        let none = || errors::named("ProgrammingError", "the statement has no result");
        self.columns.as_deref().ok_or_else(none)
    }

    fn lock(&self, watch: &mut Watch) -> PyResult<MutexGuard<'_, Source>> {
        loop {
            match self.source.try_lock_for(TICK) {
                Some(source) => return Ok(source),
                None => watch.tick(None)?,
            }
        }
    }

    fn next(&self, most: usize, watch: &mut Watch) -> PyResult<Option<Batch>> {
        let mut source = self.lock(watch)?;
        while source.ready.is_empty() && source.advance(watch)? {}
        Ok(source.take(most))
    }

    /// A second reading of a whole result would give no rows, and look right.
    fn check_unread(&self, watch: &mut Watch) -> PyResult<()> {
        let mut source = self.lock(watch)?;
        while source.ready.is_empty() && source.advance(watch)? {}
        let message = "the result has been read; keep what that gave, or run the query again";
        match source.has_given && source.ready.is_empty() {
            true => Err(errors::named("ProgrammingError", message)),
            false => Ok(()),
        }
    }

    fn abandon(&self) {
        self.stop.iter().filter_map(Weak::upgrade).for_each(|stop| stop());
        let mut source = self.source.lock();
        (source.ready, source.state) = (VecDeque::new(), State::Broken);
    }

    fn refuse(&self, misfit: Misfit) -> PyErr {
        self.abandon();
        errors::named("DataError", &misfit.to_string())
    }
}

impl Source {
    /// Waits for the statement's next step. False once there are no more.
    fn advance(&mut self, watch: &mut Watch) -> PyResult<bool> {
        let step = match &mut self.state {
            State::Running(statement) => statement.next(watch),
            State::Ended => return Ok(false),
            State::Broken => {
                return Err(errors::named(
                    "ProgrammingError",
                    "the result has failed or is closed",
                ));
            }
        };
        match step.inspect_err(|_| self.state = State::Broken)? {
            Step::Rows(batch) => self.ready.push_back(batch),
            Step::Ended { .. } => self.state = State::Ended,
            Step::Columns(_) => {}
        }
        Ok(true)
    }

    fn take(&mut self, most: usize) -> Option<Batch> {
        let batch = self.ready.pop_front()?;
        self.has_given = true;
        if batch.rows <= most {
            return Some(batch);
        }
        self.ready.push_front(batch.slice(most, batch.rows - most));
        Some(batch.slice(0, most))
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        if process::is_forked() {
            std::mem::forget(std::mem::replace(&mut self.state, State::Broken));
        }
    }
}
