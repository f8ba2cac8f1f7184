//! Calls to whichever of a Metastore's addresses answers, and how they fail.

use std::cell::{Cell, RefCell};
use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use skep_types::Error;
use skep_wire::Record;

use super::connection::{Connection, Reply};
use super::fields::exception;
use super::options::{MetastoreOptions, TIMEOUT};
use crate::connections::{Connections, Target};

/// The code of Thrift's exception for a method that the server lacks.
const UNKNOWN_METHOD: i64 = 1;

pub(super) type Called<T> = Result<T, Fault>;

#[derive(Debug)]
pub(super) struct Fault {
    pub cause: Cause,
    pub error: Error,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cause {
    /// The exception that the method declares under this number.
    Thrown(i16),
    UnknownMethod,
    /// Any other failure after which nothing has changed.
    Refused,
    /// No call was sent.
    Unreachable,
    /// The connection broke before the reply, so the call may have taken effect.
    Dropped,
    /// The call may yet take effect.
    Unanswered,
}

impl Fault {
    /// Whether the Metastore is there, and said no.
    pub fn is_refusal(&self) -> bool {
        matches!(self.cause, Cause::Thrown(_) | Cause::UnknownMethod | Cause::Refused)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        fault.error
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { cause: Cause::Refused, error }
    }
}

/// `None` in place of one way of failing.
pub(super) fn unless<T>(cause: Cause, called: Called<T>) -> Called<Option<T>> {
    match called {
        Err(fault) if fault.cause == cause => Ok(None),
        called => called.map(Some),
    }
}

/// It connects at its first call.
pub(super) struct Client {
    options: MetastoreOptions,
    pub user: String,
    cancelled: Arc<AtomicBool>,
    connection: RefCell<Option<Connection>>,
    /// Which address to try first.
    preferred: Cell<usize>,
}

impl Client {
    pub fn new(options: MetastoreOptions, user: String, cancelled: Arc<AtomicBool>) -> Self {
        Self { options, user, cancelled, connection: RefCell::default(), preferred: Cell::new(0) }
    }

    /// A client of the same Metastore, for another thread.
    pub fn sibling(&self) -> Self {
        let client = Self::new(self.options.clone(), self.user.clone(), Arc::default());
        Self { preferred: self.preferred.clone(), ..client }
    }

    pub fn attach(&mut self, idle: &Connections, cancelled: Arc<AtomicBool>) {
        self.cancelled = cancelled;
        self.connection = self.connection.take().or_else(|| idle.take(&self.target())).into();
    }

    pub fn detach(&mut self, idle: &Connections) {
        self.cancelled = Arc::default();
        self.connection.take().into_iter().for_each(|own| idle.put(self.target(), own));
    }

    fn target(&self) -> Target {
        Target::Metastore { options: self.options.clone(), user: self.user.clone() }
    }

    pub fn disconnect(&self) {
        self.connection.take();
    }

    /// A call that does no harm if it is repeated or given up. Its result is in `reply::RESULT`.
    pub fn ask(&self, method: &str, arguments: Record) -> Called<Record> {
        let call = || self.call(method, &arguments, Some(&self.cancelled));
        match call() {
            Err(fault) if fault.cause == Cause::Dropped => call(),
            called => called,
        }
    }

    /// A call that changes something. It is sent once, and waited for.
    pub fn tell(&self, method: &str, arguments: Record) -> Called<Record> {
        self.call(method, &arguments, None)
    }

    fn call(
        &self,
        method: &str,
        arguments: &Record,
        cancelled: Option<&AtomicBool>,
    ) -> Called<Record> {
        let kept = self.connection.take().filter(Connection::is_fresh);
        let mut connection = kept.map_or_else(|| self.connect(), Ok)?;
        let reply = connection.call(method, arguments, self.options.timeout, cancelled);
        let address = connection.address.clone();
        let fault = |cause, text: String| {
            let message = format!("the Metastore at thrift://{address} {text}");
            Fault { cause, error: Error::execution(message) }
        };
        let reply = reply.map_err(|error| {
            self.preferred.set(self.preferred.get() + 1);
            match error.kind() {
                ErrorKind::Interrupted => {
                    Fault { cause: Cause::Unanswered, error: Error::cancelled() }
                }
                ErrorKind::TimedOut | ErrorKind::WouldBlock => fault(
                    Cause::Unanswered,
                    format!("failed in {method}: {error} ({})", TIMEOUT.key),
                ),
                _ => fault(Cause::Dropped, format!("failed in {method}: {error}")),
            }
        })?;
        let refused = |cause, exception: &Record| {
            // A stack trace may follow.
            let message = exception.text(exception::MESSAGE);
            let message = message.split("\n\tat ").next().unwrap_or_default().trim();
            Err(fault(cause, format!("refused {method}: {message}")))
        };
        match reply {
            Reply::Returned(result) => {
                self.connection.replace(Some(connection));
                match result.first() {
                    Some((id @ 1.., _)) => refused(Cause::Thrown(id), result.record(id)),
                    _ => Ok(result),
                }
            }
            Reply::Failed(failure) if failure.integer(exception::TYPE) == Some(UNKNOWN_METHOD) => {
                self.connection.replace(Some(connection));
                refused(Cause::UnknownMethod, &failure)
            }
            Reply::Failed(failure) => refused(Cause::Refused, &failure),
        }
    }

    fn connect(&self) -> Called<Connection> {
        let (addresses, mut failures) = (&self.options.addresses, Vec::new());
        for turn in (self.preferred.get()..).take(addresses.len()) {
            let address = &addresses[turn % addresses.len()];
            match Connection::open(address, &self.options, &self.user) {
                Ok(connection) => {
                    self.preferred.set(turn);
                    return Ok(connection);
                }
                Err(_) if self.cancelled.load(Ordering::Relaxed) => {
                    return Err(Fault { cause: Cause::Unreachable, error: Error::cancelled() });
                }
                Err(error) => failures.push(format!("thrift://{address}: {error}")),
            }
        }
        let message = format!("cannot reach the Metastore at {}", failures.join("; nor at "));
        Err(Fault { cause: Cause::Unreachable, error: Error::execution(message) })
    }
}
