//! Where statements run. The rest of Beeline knows no more of that than this.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::console::Console;
use crate::{Question, Result, Script, Session};

/// The version of Hive whose Beeline and whose answers these are.
pub const VERSION: &str = "3.1.3";

pub trait Connection {
    /// Runs statements, until one fails.
    fn run(&mut self, script: &Script, console: &mut Console) -> Result<()>;

    /// Prints the answer.
    fn list(&mut self, question: &Question, console: &mut Console) -> Result<()>;

    /// What it is connected to, and with what driver.
    fn product(&self) -> String;

    fn database(&self) -> &str;

    /// Setting it stops the statement that is running.
    fn cancel_flag(&self) -> Arc<AtomicBool>;

    /// The session, if it is in this process: it knows which names there are, and which secrets.
    fn session(&self) -> Option<&Session>;

    /// The process is about to end, so only what would outlast it is cleaned up.
    fn close_before_exit(self: Box<Self>);
}
