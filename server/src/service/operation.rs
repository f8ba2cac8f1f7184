//! One statement or catalog call, from its handle's making to its closing.
//!
//! No thread belongs to it. Whoever calls about it moves its cursor on, a tick at a time, so that
//! other calls get their turn. Its state is `FINISHED` as soon as the first rows can be fetched, while
//! the rest are still being made; a later failure then fails a fetch.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use skep_dag::Progress;
use skep_session::{Canceller, Cursor, Listing, Report};
use skep_types::{ErrorKind, Field};

use super::answer::{Answer, News};
use super::caller::Caller;
use super::handle::Handle;
use super::operation_log::OperationLog;
use crate::journal::{Journal, Outcome};
use crate::protocol::fault::Fault;
use crate::protocol::row_set::RowSet;

const TICK: Duration = Duration::from_millis(50);

/// A result of fewer rows is whole, with its warnings, before its client is told to fetch it.
const FIRST_ROWS: usize = 1000;

/// How much of a statement is logged and listed.
const SHOWN_BYTES: usize = 1000;

pub struct Operation {
    pub handle: Handle,
    pub user: String,
    pub address: IpAddr,
    /// Without its secrets.
    pub text: String,
    pub began: Timestamp,
    pub progress: Arc<Progress>,
    pub log: OperationLog,
    pub asked_about: Mutex<Instant>,
    deadline: Option<Instant>,
    canceller: Option<Canceller>,
    answer: Mutex<Answer>,
    columns: OnceLock<Vec<Field>>,
    is_ready: OnceLock<()>,
    /// Why it was told to stop.
    stopped: OnceLock<(Outcome, Fault)>,
    end: OnceLock<End>,
    journal: Arc<Journal>,
}

pub struct End {
    pub outcome: Outcome,
    pub fault: Option<Fault>,
    pub time: Timestamp,
    pub rows_written: Option<u64>,
}

impl Operation {
    pub fn of_statement(
        cursor: Cursor,
        statement: &str,
        time_limit: Option<Duration>,
        caller: &Caller,
        journal: &Arc<Journal>,
    ) -> Self {
        let mut text = cursor.scrubbed();
        text.truncate(text.floor_char_boundary(SHOWN_BYTES));
        text.shrink_to_fit();
        let (canceller, progress) = (Some(cursor.canceller()), cursor.progress().clone());
        let deadline = time_limit.and_then(|limit| Instant::now().checked_add(limit));
        let new = Self::new(Answer::of_statement(cursor, statement), caller, journal);
        new.log.info(format_args!("Executing command(queryId={}): {text}", new.handle.public()));
        Self { text, canceller, progress, deadline, ..new }
    }

    /// One that has ended already. Without a `listing`, it has no result.
    pub fn of_listing(listing: Option<Listing>, caller: &Caller, journal: &Arc<Journal>) -> Self {
        let columns = listing.iter().map(|listing| listing.columns.clone().into()).next();
        let new = Self::new(Answer::of_listing(listing.unwrap_or_default()), caller, journal);
        let end =
            End { outcome: Outcome::Succeeded, fault: None, time: new.began, rows_written: None };
        Self { columns: columns.unwrap_or_default(), end: end.into(), ..new }
    }

    fn new(answer: Answer, caller: &Caller, journal: &Arc<Journal>) -> Self {
        let (text, progress, log, columns, is_ready, stopped, end) = Default::default();
        Self {
            handle: Handle::new_random(),
            user: caller.user.name.clone(),
            address: caller.address,
            text,
            began: Timestamp::now(),
            progress,
            log,
            asked_about: Instant::now().into(),
            deadline: None,
            canceller: None,
            answer: answer.into(),
            columns,
            is_ready,
            stopped,
            end,
            journal: journal.clone(),
        }
    }

    pub fn end(&self) -> Option<&End> {
        self.end.get()
    }

    pub fn check(&self) -> Result<(), Fault> {
        self.end().and_then(|end| end.fault.clone()).map_or(Ok(()), Err)
    }

    pub fn columns(&self) -> Option<&[Field]> {
        self.columns.get().map(Vec::as_slice)
    }

    /// Whether its first rows are there, and it has not been stopped since.
    pub fn is_ready(&self) -> bool {
        self.is_ready.get().is_some() && self.stopped.get().is_none()
    }

    /// Whether it has ended, and few of its rows are still to be fetched.
    pub fn has_little_left(&self) -> bool {
        self.end().is_some() && self.answer.try_lock().is_some_and(|answer| answer.is_small())
    }

    pub fn elapsed(&self) -> Duration {
        Timestamp::now().duration_since(self.began).unsigned_abs()
    }

    /// Until it is known to be sound: it has columns, or has ended, runs or waits for a lock.
    pub fn wait_until_compiled(&self, caller: &Caller) {
        let is_running = || self.progress.0.lock().is_ok_and(|vertices| !vertices.is_empty());
        drop(self.wait(Some(caller), None, |answer| {
            answer.columns.is_some() || is_running() || self.log.has_warnings()
        }));
    }

    pub fn wait_until_ready(&self, caller: Option<&Caller>, patience: Option<Duration>) {
        drop(self.wait(caller, patience, |_| self.is_ready()));
    }

    /// Notes its end or its time running out, though its client does not ask.
    pub fn catch_up(&self) {
        if !self.answer.is_locked() {
            drop(self.wait(None, Some(Duration::ZERO), |answer| answer.has(FIRST_ROWS)));
        }
    }

    /// No rows only at the end, since clients take that for it.
    pub fn fetch(&self, most: usize, from_start: bool, caller: &Caller) -> Result<RowSet, Fault> {
        let mut answer = self.wait(Some(caller), None, |answer| answer.has(most));
        self.check()?;
        match from_start && answer.fetched > 0 {
            true => Err(Fault::unsupported("fetching a result from its start again")),
            false => Ok(answer.take(most)),
        }
    }

    /// A write that has been committed still succeeds.
    pub fn stop(&self, outcome: Outcome, reason: &str) {
        if self.end().is_none() && self.stopped.set((outcome, Fault::cancelled(reason))).is_ok() {
            self.canceller.iter().for_each(Canceller::cancel);
        }
    }

    /// After [`Self::stop`].
    pub fn wait_until_ended(&self, patience: Duration) {
        drop(self.wait(None, Some(patience), |_| false));
    }

    /// Until `is_enough`, or it has ended, or `patience` has.
    fn wait(
        &self,
        caller: Option<&Caller>,
        patience: Option<Duration>,
        is_enough: impl Fn(&Answer) -> bool,
    ) -> MutexGuard<'_, Answer> {
        let (mut answer, began) = (self.answer.lock(), Instant::now());
        while self.end().is_none() {
            if caller.is_some_and(Caller::is_gone) {
                self.stop(Outcome::Cancelled, "The statement's client has gone");
            } else if !self.is_ready() && self.deadline.is_some_and(|due| due <= Instant::now()) {
                self.stop(Outcome::TimedOut, "The statement outlasted its client's time limit");
            }
            if self.stopped.get().is_none() && is_enough(&answer) {
                break;
            }
            let left = patience.map(|patience| patience.saturating_sub(began.elapsed()));
            match answer.listen(left.map_or(TICK, |left| left.min(TICK))) {
                News::None if left.is_some_and(|left| left <= TICK) => break,
                News::None => MutexGuard::bump(&mut answer),
                News::Output => {}
                News::Notice(notice) => self.log.warn(&notice),
                News::End(report) => self.finish(&report, answer.count()),
            }
            if let Some(columns) = &answer.columns {
                self.columns.get_or_init(|| columns.clone());
            }
            if answer.has(FIRST_ROWS) {
                _ = self.is_ready.set(());
            }
        }
        answer
    }

    fn finish(&self, report: &Report, rows: u64) {
        let (outcome, fault) = match (&report.failure, self.stopped.get()) {
            (None, _) => (Outcome::Succeeded, None),
            (Some(failure), Some((outcome, fault)))
                if failure.error.kind == ErrorKind::Cancelled =>
            {
                (*outcome, Some(fault.clone()))
            }
            (Some(failure), _) => (Outcome::Failed, Some(failure.into())),
        };
        let (id, seconds) = (self.handle.public(), report.elapsed.as_secs_f64());
        report.warnings.iter().for_each(|warning| self.log.warn(warning));
        self.log.info(format_args!(
            "Completed executing command(queryId={id}); Time taken: {seconds:.3} seconds"
        ));
        let (Self { user, address, text, .. }, rows_written) = (self, report.rows_written);
        let error = fault.as_ref().map(|fault| format!(" error={:?}", fault.message));
        let (rows, error) = (rows_written.unwrap_or(rows), error.unwrap_or_default());
        let details = format_args!(
            "rows={rows} id={id} user={user:?} from={address} statement={text:?}{error}"
        );
        self.journal.statement(outcome, report.elapsed, details);
        _ = self.end.set(End { outcome, fault, time: Timestamp::now(), rows_written });
    }
}
