//! What stands behind a prompt.

use std::ops::ControlFlow;

use crate::{Result, Session};

pub trait Interpreter {
    fn prompt(&self) -> String;

    /// For the names that Tab completes.
    fn session(&self) -> Option<&Session>;

    /// Whether Enter runs the text, and does not start a new line.
    fn is_whole(&self, text: &str) -> bool;

    /// Then it is not kept in the history.
    fn holds_secret(&self, text: &str) -> bool;

    fn enter(&mut self, text: &str) -> Result<ControlFlow<()>>;
}
