//! The one error type. Its message is written for the user.

use std::fmt;
use std::ops::Range;

use crate::Place;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    Parse,
    /// The statement is well formed but wrong: a name, a type, a rule of the language.
    Semantic,
    /// Hive would run it, skep cannot.
    Unsupported,
    /// It failed while running: a file, the disk, a value.
    Execution,
    /// Another statement or program got in its way. It changed nothing, and may be run again.
    Conflict,
    Cancelled,
    /// A fault in skep.
    Internal,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// Hive's error number, from [`crate::codes`]. It sets the exit status.
    pub code: Option<u32>,
    /// The bytes of the statement that are at fault.
    pub span: Option<Range<usize>>,
    /// Whether the message names the view, macro or constraint in whose text the fault lies.
    pub is_in_stored_text: bool,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), code: None, span: None, is_in_stored_text: false }
    }

    pub fn semantic(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Semantic, message)
    }

    pub fn unsupported(feature: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unsupported, format!("not supported: {feature}"))
    }

    /// The session's [`crate::Policy`] refuses it.
    pub fn denied(what: impl fmt::Display) -> Self {
        Self::semantic(format!("permission denied: {what}"))
    }

    pub fn execution(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Execution, message)
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Conflict, message)
    }

    pub fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "the statement was cancelled")
    }

    pub fn internal(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Internal, format!("internal error: {message}"))
    }

    /// A failure to `action` ("read", "create", ...) the file at `path`.
    pub fn file(action: &str, path: &(impl Place + ?Sized), cause: impl fmt::Display) -> Self {
        Self::execution(format!("cannot {action} {}: {cause}", path.shown()))
    }

    /// Names the file in an error that arose while trying to `action` it.
    pub fn of(self, action: &str, path: &(impl Place + ?Sized)) -> Self {
        match self.kind {
            ErrorKind::Cancelled => self,
            kind => Self { kind, ..Self::file(action, path, self) },
        }
    }

    pub fn with_code(mut self, code: u32) -> Self {
        self.code = Some(code);
        self
    }

    /// Places the error, unless something nearer to its cause already has.
    pub fn at(mut self, span: Range<usize>) -> Self {
        self.span.get_or_insert(span);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<arrow::error::ArrowError> for Error {
    fn from(error: arrow::error::ArrowError) -> Self {
        Self::execution(error.to_string())
    }
}
