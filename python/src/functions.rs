//! The provider of a connection's Python functions.
//!
//! Each of a statement's threads calls Python on a second thread of its own. Its tasks run on stacks
//! that the interpreter does not know, and this way it can be cancelled while a function is stuck.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Weak};

use arrow::array::{ArrayRef, new_null_array};
use arrow::compute::concat;
use arrow::ffi_stream::{ArrowArrayStreamReader, FFI_ArrowArrayStream};
use pyo3::prelude::*;
use skep_functions::BuiltIns;
use skep_session::catch_panics;
use skep_types::function::{BoundScalar, Call, Definition, FunctionKind, Functions, ScalarKernel};
use skep_types::{Batch, Datum, Error, Field, HiveType, QueryContext, Result, cast, codes, coerce};

use crate::arrays::incoming::{hive_type, imported};
use crate::arrays::outgoing::Texts;
use crate::batches::Collector;
use crate::errors::attached;
use crate::frame::stream_of;
use crate::link::Link;
use crate::process::SERVES_STATEMENT;
use crate::watch::TICK;

/// What Linux gives Python's own threads.
const STACK_BYTES: usize = 8 << 20;

pub struct Function {
    name: String,
    /// It takes a stream of one batch: the arguments, and then NULLs of the result's type. It gives
    /// a stream of one column.
    call: Py<PyAny>,
    /// `None` takes any arguments as they are.
    parameters: Option<Vec<HiveType>>,
    returns: HiveType,
    volatile: bool,
    link: Weak<Link>,
}

/// By their names in lower case. Each also stands for the Java class of its name.
#[derive(Clone, Default)]
pub struct PythonFunctions(BTreeMap<String, Arc<Function>>);

impl PythonFunctions {
    pub fn add(&mut self, function: Function) {
        self.0.insert(function.name.to_lowercase(), Arc::new(function));
    }
}

impl Functions for PythonFunctions {
    fn find(&self, name: &str) -> Option<Definition> {
        self.0.contains_key(name).then_some(Definition::Code(FunctionKind::Scalar))
    }

    fn names(&self) -> Vec<String> {
        self.0.keys().filter(|name| !name.contains('.')).cloned().collect()
    }

    fn for_class(&self, class: &str) -> Option<String> {
        Some(class.to_lowercase()).filter(|name| self.0.contains_key(name))
    }

    fn may_change(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    fn scalar(&self, call: &Call) -> Result<BoundScalar> {
        let function = self.0.get(call.name).ok_or_else(|| call.is_not("a Python"))?.clone();
        let parameters = function.parameters_for(call)?;
        let (returns, volatile) = (function.returns.clone(), function.volatile);
        let types = parameters.iter().chain([&returns]).enumerate();
        let fields = types.map(|(place, ty)| Field::new(format!("_c{place}"), ty.clone()));
        let bound =
            Arc::new(Caller { function, fields: fields.collect(), context: call.context.clone() });
        let open = Arc::new(move || bound.clone().open());
        Ok(BoundScalar { parameters, returns, strict: false, volatile, open })
    }
}

impl Function {
    pub fn new(
        name: &str,
        call: Py<PyAny>,
        (parameters, returns): (Option<Vec<String>>, String),
        volatile: bool,
        link: &Arc<Link>,
    ) -> Result<Self> {
        // The planner makes calls of built-ins itself.
        if BuiltIns.find(&name.to_lowercase()).is_some() {
            return Err(Error::semantic(format!("{name} is built in; choose another name")));
        }
        let parse = |names: Vec<String>| names.iter().map(|ty| ty.parse()).collect::<Result<_>>();
        let (parameters, returns) = (parameters.map(parse).transpose()?, returns.parse()?);
        Ok(Self {
            name: name.into(),
            call,
            parameters,
            returns,
            volatile,
            link: Arc::downgrade(link),
        })
    }

    fn parameters_for(&self, call: &Call) -> Result<Vec<HiveType>> {
        let given = Vec::from_iter(call.args.iter().map(|arg| arg.ty.clone()));
        let Some(wanted) = &self.parameters else { return Ok(given) };
        let code = if wanted.len() != given.len() {
            codes::INVALID_ARGUMENT_LENGTH
        } else if given.iter().zip(wanted).all(|(from, to)| coerce::is_implicit(from, to)) {
            return Ok(wanted.clone());
        } else {
            codes::INVALID_ARGUMENT_TYPE
        };
        let list =
            |types: &[HiveType]| Vec::from_iter(types.iter().map(HiveType::to_string)).join(", ");
        let message = format!("{} takes ({}), not ({})", self.name, list(wanted), list(&given));
        Err(Error::semantic(message).with_code(code))
    }
}

/// A function as one statement has bound it.
struct Caller {
    function: Arc<Function>,
    /// The parameters, and then the result.
    fields: Vec<Field>,
    context: QueryContext,
}

impl Caller {
    fn open(self: Arc<Self>) -> Result<ScalarKernel> {
        let ((ask, asked), (answer, answered)) = (mpsc::channel(), mpsc::channel());
        let (server, thread) = (self.clone(), std::thread::Builder::new().stack_size(STACK_BYTES));
        let started = thread.spawn(move || server.serve(&asked, &answer));
        started.map_err(|cause| Error::execution(format!("cannot start a thread: {cause}")))?;
        Ok(Box::new(move |args: &[Datum], rows: usize| {
            let nulls = new_null_array(&self.function.returns.carrier_type(), rows);
            if rows == 0 {
                return Ok(nulls);
            }
            let arrays = args.iter().map(|arg| arg.to_array(rows)).chain([Ok(nulls)]);
            _ = ask.send(Batch::new(arrays.collect::<Result<_>>()?, rows));
            loop {
                match answered.recv_timeout(TICK) {
                    Ok(result) => return result,
                    Err(RecvTimeoutError::Timeout) => self.context.check_cancelled()?,
                    Err(_) => return Err(Error::internal("a function's thread has ended")),
                }
            }
        }))
    }

    fn serve(&self, asked: &Receiver<Batch>, answer: &Sender<Result<ArrayRef>>) {
        SERVES_STATEMENT.set(true);
        let name = &self.function.name;
        let named =
            |error| Error { message: format!("the function {name} failed: {error}"), ..error };
        for batch in asked {
            let result = catch_panics(|| self.result(self.call(&batch)?, batch.rows));
            _ = answer.send(result.map_err(named));
        }
    }

    fn call(&self, batch: &Batch) -> Result<FFI_ArrowArrayStream> {
        let mut collector = Collector::new(&self.fields, Texts::Narrow);
        let arguments = collector.push(batch).and_then(|()| collector.finish());
        let arguments = arguments.map_err(|misfit| Error::execution(misfit.to_string()))?;
        let called = attached(|py| {
            let stream =
                self.function.call.bind(py).call1((arguments,)).and_then(|r| stream_of(&r));
            Ok(stream.map_err(|exception| {
                let error = Error::execution(exception.to_string());
                if let Some(link) = self.function.link.upgrade() {
                    link.note_raised(&self.context.cancelled, exception);
                }
                error
            }))
        });
        called.unwrap_or_else(|_| Err(Error::cancelled()))
    }

    fn result(&self, stream: FFI_ArrowArrayStream, rows: usize) -> Result<ArrayRef> {
        let batches = ArrowArrayStreamReader::try_new(stream)?.collect::<Result<Vec<_>, _>>()?;
        let parts = Vec::from_iter(batches.iter().map(|batch| batch.column(0).as_ref()));
        let count: usize = parts.iter().map(|part| part.len()).sum();
        if count != rows {
            return Err(Error::execution(format!("it gave {count} values for {rows} rows")));
        }
        let values = concat(&parts)?;
        let ty = hive_type(values.data_type())?;
        cast::cast(&imported(&values, &ty)?, &ty, &self.function.returns, &self.context)
    }
}
