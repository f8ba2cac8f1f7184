//! Runs a script: a cursor for each statement in turn, whose events go to a client.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use arrow::record_batch::RecordBatch;
use skep_types::{Error, ErrorKind, Result};

use super::handle::Session;
use super::perform::Depth;
use crate::client::{Client, Event, LastResult, Report, Started};
use crate::cursor::Cursor;
use crate::cursor::mailbox::Next;
use crate::panics::catch_panics;
use crate::script::{Failure, Script};
use crate::settings::IGNORE_ERRORS;

/// How a script ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Every statement ran. The exit status is the last one's, or in a check the last failure's.
    Finished(u8),
    /// A failure, with this exit status, stopped it.
    Stopped(u8),
    /// `quit` or `exit` stopped it, with this exit status.
    Quit(u8),
}

impl Ending {
    pub fn status(self) -> u8 {
        let (Self::Finished(status) | Self::Stopped(status) | Self::Quit(status)) = self;
        status
    }
}

impl Session {
    /// Runs a script. Failed statements are reported to `client`; an error here is the client's own.
    pub fn run(&mut self, script: &Script, client: &mut dyn Client) -> Result<Ending> {
        catch_panics(|| self.run_script(script.clone(), client, 0))
    }

    /// Runs a script, and returns the rows of the last statement that has a result.
    pub fn query(&mut self, script: &str) -> Result<Vec<RecordBatch>> {
        let mut result = LastResult::default();
        self.run(&Script::new("<query>", script), &mut result)?;
        result.warnings.drain(..).for_each(|warning| self.warnings.add(warning));
        match result.failure.take() {
            Some(failure) => Err(failure.error),
            None => Ok(result.into_batches()),
        }
    }

    fn run_script(
        &mut self,
        script: Script,
        client: &mut dyn Client,
        depth: usize,
    ) -> Result<Ending> {
        let (script, checking, mut status) = (Arc::new(script), self.core().checking, 0);
        for statement in skep_parser::split_script(&script.text) {
            let mut cursor = self.begin(
                &script,
                &statement,
                &Default::default(),
                self.cancel_flag(),
                Depth::Sourced(depth),
            );
            let report = relay(&mut cursor, client)?;
            client.finished(&report)?;
            let ending = match (cursor.next.take(), &report.failure) {
                (_, Some(failure)) => self.after(failure),
                (Some(Next::Source(script)), _) => self.run_script(script, client, depth + 1)?,
                (Some(Next::Quit), _) => Ending::Quit(0),
                _ => Ending::Finished(0),
            };
            status = if checking && ending.status() == 0 { status } else { ending.status() };
            match ending {
                Ending::Finished(_) => {}
                Ending::Stopped(_) => return Ok(ending),
                Ending::Quit(_) => return Ok(Ending::Quit(status)),
            }
        }
        Ok(Ending::Finished(status))
    }

    fn after(&self, failure: &Failure) -> Ending {
        if failure.error.kind == ErrorKind::Cancelled {
            self.cancelled.store(false, Ordering::Relaxed);
        } else if self.core().checking || self.settings().boolean(&IGNORE_ERRORS) {
            return Ending::Finished(failure.status());
        }
        Ending::Stopped(failure.status())
    }
}

/// What the client cannot take fails the statement, whose end is still waited for.
fn relay(cursor: &mut Cursor, client: &mut dyn Client) -> Result<Report> {
    loop {
        let event = match cursor.next() {
            Some(Event::Finished(report)) => return Ok(report),
            event => event.ok_or_else(|| Error::internal("a statement ended without a report"))?,
        };
        catch_panics(|| tell(client, event, cursor)).unwrap_or_else(|error| cursor.fail(error));
    }
}

fn tell(client: &mut dyn Client, event: Event, cursor: &Cursor) -> Result<()> {
    match event {
        Event::Started(class) => client.started(&Started {
            text: cursor.origin.text(),
            scrubbed: &|| cursor.scrubbed(),
            class,
            settings: &cursor.context.settings,
            progress: cursor.progress(),
        }),
        Event::Notice(notice) => client.notice(&notice),
        Event::Columns(columns) => client.start(&columns, cursor.context())?,
        Event::Rows(batch) => client.rows(batch)?,
        Event::Line(line) => client.line(&line)?,
        Event::Finished(_) => {}
    }
    Ok(())
}
