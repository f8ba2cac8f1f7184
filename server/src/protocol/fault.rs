//! An error as a client gets it.

use std::fmt;

use skep_session::Failure;
use skep_types::{Error, ErrorKind};
use skep_wire::{Record, record};

use super::fields::status;

/// It displays as Beeline prints it.
#[derive(Clone, Debug)]
pub struct Fault {
    pub message: String,
    pub sql_state: String,
    pub code: i32,
}

impl Fault {
    pub(crate) fn new(message: impl Into<String>, sql_state: &str) -> Self {
        Self { message: message.into(), sql_state: sql_state.into(), code: 0 }
    }

    pub(crate) fn unsupported(feature: impl fmt::Display) -> Self {
        Self::new(Error::unsupported(feature).message, "0A000")
    }

    /// A stated limit has been reached, or the server is stopping.
    pub(crate) fn rejected(reason: impl Into<String>) -> Self {
        Self::new(reason, "08004")
    }

    pub(crate) fn cancelled(message: impl Into<String>) -> Self {
        Self::new(message, "HY008")
    }

    pub(crate) fn to_status(&self) -> Record {
        record! {
            status::CODE => status::ERROR,
            status::SQL_STATE => &self.sql_state,
            status::ERROR_CODE => self.code,
            status::MESSAGE => &self.message,
        }
    }

    pub(crate) fn check_status(status: &Record) -> Result<(), Self> {
        if status.integer(status::CODE).is_some_and(|code| code < status::ERROR.into()) {
            return Ok(());
        }
        let code = status.integer(status::ERROR_CODE).unwrap_or_default() as i32;
        let (message, sql_state) = (status.text(status::MESSAGE), status.text(status::SQL_STATE));
        Err(Self { message, sql_state, code })
    }
}

pub fn success() -> Record {
    record! { status::CODE => status::SUCCESS }
}

impl From<&Failure> for Fault {
    fn from(failure: &Failure) -> Self {
        let doing = match failure.error.kind {
            ErrorKind::Parse | ErrorKind::Semantic | ErrorKind::Unsupported => "compiling",
            _ => "processing",
        };
        let message = format!("Error while {doing} statement: {failure}");
        Self { code: failure.code() as i32, ..Self::new(message, failure.sql_state()) }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { code: error.code.unwrap_or_default() as i32, ..Self::new(error.message, "08S01") }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (state={},code={})", self.message, self.sql_state, self.code)
    }
}
