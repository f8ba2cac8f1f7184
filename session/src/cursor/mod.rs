//! One running statement, from its client's side.

pub(crate) mod mailbox;
pub(crate) mod origin;
pub(crate) mod output;

use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use skep_dag::Progress;
use skep_types::{Error, ErrorKind, QueryContext, Result};

use self::mailbox::{Letter, Lines, Mailbox, Next};
use self::origin::Origin;
use crate::client::{Event, Report};
use crate::engine::Alarm;
use crate::job::RowsWritten;
use crate::panics::catch_panics;

/// A statement that [`crate::Session::execute`] has begun. It yields the statement's [`Event`]s, of
/// which the last is [`Event::Finished`].
///
/// A query runs only a little ahead of what has been fetched, and meanwhile holds no thread and no
/// lock. The session may run other statements. Dropping the cursor cancels its statement.
pub struct Cursor {
    pub(crate) origin: Origin,
    pub(crate) context: QueryContext,
    pub(crate) progress: Arc<Progress>,
    pub(crate) rows_written: RowsWritten,
    pub(crate) alarm: Option<Alarm>,
    /// Once it has finished well.
    pub(crate) next: Option<Next>,
    mailbox: Arc<Mailbox>,
    phase: Phase,
    /// Why some rows or lines have not reached the client.
    loss: Option<Error>,
}

enum Phase {
    Fetching,
    Reading(Lines),
    Finished,
}

/// Cancels a cursor's statement from any thread.
#[derive(Clone)]
pub struct Canceller(Arc<Mailbox>);

impl Canceller {
    /// The cursor still tells how the statement ended: a write may have been committed already.
    pub fn cancel(&self) {
        self.0.stop(Error::cancelled());
    }
}

impl Cursor {
    pub(crate) fn new(origin: Origin, context: QueryContext, mailbox: Arc<Mailbox>) -> Self {
        let (progress, rows_written, alarm, next, loss) = Default::default();
        let phase = Phase::Fetching;
        Self { origin, context, progress, rows_written, alarm, next, mailbox, phase, loss }
    }

    /// The statement's settings and time zone, by which its values are printed.
    pub fn context(&self) -> &QueryContext {
        &self.context
    }

    /// It changes while the statement runs.
    pub fn progress(&self) -> &Arc<Progress> {
        &self.progress
    }

    /// The statement as it was written, without its secrets, for a log.
    pub fn scrubbed(&self) -> String {
        self.origin.secrets().scrub_script(self.origin.text())
    }

    pub fn canceller(&self) -> Canceller {
        Canceller(self.mailbox.clone())
    }

    /// As [`Iterator::next`], but it gives up after `patience`. The lines of `!` and `dfs -cat` are
    /// read by this call, and are waited for.
    pub fn poll(&mut self, patience: Duration) -> Poll<Option<Event>> {
        self.fetch(Instant::now().checked_add(patience))
    }

    /// The client cannot take the output, so the statement fails.
    pub(crate) fn fail(&mut self, error: Error) {
        self.mailbox.stop(error.clone());
        self.loss.get_or_insert(error);
    }

    fn fetch(&mut self, deadline: Option<Instant>) -> Poll<Option<Event>> {
        loop {
            match &mut self.phase {
                Phase::Finished => return Poll::Ready(None),
                Phase::Fetching => {}
                Phase::Reading(lines) => {
                    let cancelled = || self.context.check_cancelled();
                    let line = cancelled().and_then(|()| catch_panics(|| lines.next().transpose()));
                    match cancelled().and(line) {
                        Ok(Some(line)) => return Poll::Ready(Some(Event::Line(line))),
                        ended => self.mailbox.post(Letter::End(ended.map(|_| Next::Continue))),
                    }
                    self.phase = Phase::Fetching;
                }
            }
            let Some(letter) = self.mailbox.fetch(deadline) else { return Poll::Pending };
            if let Some(event) = self.open(letter) {
                return Poll::Ready(Some(event));
            }
        }
    }

    fn open(&mut self, letter: Letter) -> Option<Event> {
        let is_output =
            matches!(letter, Letter::Spilled(..) | Letter::Event(Event::Rows(_) | Event::Line(_)));
        if is_output && self.loss.is_none() {
            self.loss = self.context.check_cancelled().err();
        }
        match letter {
            _ if is_output && self.loss.is_some() => None,
            Letter::Event(Event::Notice(notice)) => {
                Some(Event::Notice(self.origin.secrets().scrub(&notice)))
            }
            Letter::Event(event) => Some(event),
            Letter::Spilled(file, range) => {
                file.read(range).map(Event::Rows).map_err(|error| self.fail(error)).ok()
            }
            Letter::Lines(lines) => {
                self.phase = Phase::Reading(lines);
                None
            }
            Letter::End(outcome) => Some(Event::Finished(self.finish(outcome))),
        }
    }

    fn finish(&mut self, outcome: Result<Next>) -> Report {
        (self.phase, self.alarm) = (Phase::Finished, None);
        let was_cancelled = self.context.check_cancelled().is_err();
        let reason = self.mailbox.take_reason();
        let error = match self.loss.take().map_or(outcome, Err) {
            Ok(next) => {
                self.next = Some(next);
                None
            }
            // A decoder that was waiting for a remote file reports a failure to read it.
            Err(error) if was_cancelled && error.kind == ErrorKind::Execution => {
                reason.or(Some(Error { kind: ErrorKind::Cancelled, code: None, ..error }))
            }
            Err(error) => reason.or(Some(error)),
        };
        let QueryContext { warnings, unset_variables, .. } = &self.context;
        for reference in unset_variables.iter().filter(|_| error.is_none()) {
            warnings.add(format!("the variable {reference} is not set, and stays as typed"));
        }
        let rows_written = self.rows_written.lock().filter(|_| error.is_none());
        Report { rows_written, ..self.origin.report(error, warnings.take()) }
    }
}

impl Iterator for Cursor {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        match self.fetch(None) {
            Poll::Ready(event) => event,
            Poll::Pending => None,
        }
    }
}

impl Drop for Cursor {
    fn drop(&mut self) {
        self.mailbox.stop(Error::cancelled());
    }
}
