//! Where statements run. The rest of Beeline knows no more of that than this.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::{Client, Listing, Result, Script, Session};

#[derive(Clone, Copy)]
pub enum Listed {
    TablesAndViews,
    Tables,
    Columns,
}

pub trait Connection {
    /// Runs statements, until `client` returns an error.
    fn run(&mut self, script: &Script, client: &mut dyn Client) -> Result<()>;

    /// Of the tables, in any database, whose names fit one of JDBC's patterns.
    fn list(&self, what: Listed, pattern: &str) -> Result<Listing>;

    fn database(&self) -> &str;

    /// Setting it stops the statement that is running.
    fn cancel_flag(&self) -> Arc<AtomicBool>;

    /// The session, if it is in this process: it knows which names there are, and which secrets.
    fn session(&self) -> Option<&Session>;

    /// The process is about to end, so only what would outlast it is cleaned up.
    fn close_before_exit(self: Box<Self>);
}
