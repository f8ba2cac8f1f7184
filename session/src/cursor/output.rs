//! The statement's end of a cursor.

use std::panic::resume_unwind;
use std::sync::Arc;

use skep_executor::Outlet;
use skep_types::{Batch, Field, QueryContext, Result};

use super::mailbox::{Letter, Lines, Mailbox, Next};
use crate::client::Event;
use crate::panics::catch_panics;
use crate::rows::{RowSink, for_client};

/// Takes what a command prints, and never waits: a command has made all of that in memory anyway.
pub(crate) struct Output {
    mailbox: Arc<Mailbox>,
    rest: Option<Lines>,
}

impl Output {
    pub fn new(mailbox: Arc<Mailbox>) -> Self {
        Self { mailbox, rest: None }
    }

    pub fn send(&self, event: Event) {
        self.mailbox.post(Letter::Event(event));
    }

    pub fn line(&mut self, line: &[u8]) -> Result<()> {
        self.send(Event::Line(line.into()));
        Ok(())
    }

    /// For output of any length. It comes last, and is read as the client fetches it.
    pub fn lines(&mut self, lines: impl Iterator<Item = Result<Vec<u8>>> + Send + 'static) {
        self.rest = Some(Box::new(lines));
    }

    pub fn end(self, outcome: Result<Next>) {
        self.mailbox.post(match (self.rest, outcome) {
            (Some(lines), Ok(_)) => Letter::Lines(lines),
            (_, outcome) => Letter::End(outcome),
        });
    }

    /// For a query's rows. The outlet ends the statement.
    pub fn outlet(&self, columns: Vec<Field>, context: &QueryContext) -> Arc<dyn Outlet> {
        Arc::new(QueryRows { mailbox: self.mailbox.clone(), columns, context: context.clone() })
    }
}

impl RowSink for Output {
    fn start(&mut self, columns: &[Field], _: &QueryContext) -> Result<()> {
        self.send(Event::Columns(columns.into()));
        Ok(())
    }

    fn rows(&mut self, batch: Batch) -> Result<()> {
        self.send(Event::Rows(batch));
        Ok(())
    }
}

struct QueryRows {
    mailbox: Arc<Mailbox>,
    columns: Vec<Field>,
    context: QueryContext,
}

impl Outlet for QueryRows {
    fn push(&self, batch: Batch) -> Result<()> {
        self.mailbox.post_rows(for_client(batch, &self.columns)?, &self.context)
    }

    fn finish(&self, outcome: std::thread::Result<Result<()>>) {
        let outcome = catch_panics(|| outcome.unwrap_or_else(|panic| resume_unwind(panic)));
        self.mailbox.post(Letter::End(outcome.map(|()| Next::Continue)));
    }

    fn stalled_bytes(&self) -> Option<usize> {
        self.mailbox.stalled_bytes()
    }

    fn drain(&self) {
        self.mailbox.drain();
    }
}
