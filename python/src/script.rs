//! Runs a script on a thread of its own, so that the caller's is free to hear of Ctrl-C.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;

use arrow::array::StringViewArray;
use pyo3::prelude::*;
use skep_dag::Progress;
use skep_session::{Client, Ending, Failure, Report, RowSink, Script, Session, Started};
use skep_types::{Batch, Error, Field, HiveType, QueryContext, Result};

use crate::errors;
use crate::link::{self, Link};
use crate::rows::Beginning;
use crate::watch::TICK;

enum News {
    Began(Arc<Progress>),
    Warning(String),
}

struct Listener {
    news: Sender<News>,
    /// The last result, and what the last statement wrote.
    outcome: Beginning,
    lines: Vec<String>,
    failure: Option<Failure>,
}

/// Gives the last result. The lines that a command prints are a result of one column.
pub fn run(
    session: &mut Session,
    script: &Script,
    variables: &[(String, String)],
    link: &Link,
) -> PyResult<Beginning> {
    let (flag, own_flag) = (session.cancel_flag(), session.cancel_flag());
    let stop = link.enlist(move || own_flag.store(true, Ordering::Relaxed));
    let (news, heard) = mpsc::channel();
    let work = move || {
        let (outcome, lines, failure) = Default::default();
        let mut listener = Listener { news, outcome, lines, failure };
        let ending = session.run_with(script, variables, &mut listener)?;
        if !matches!(ending, Ending::Stopped(_)) {
            listener.excuse_failure();
        }
        Ok::<_, Error>((listener.outcome, listener.failure))
    };
    let (outcome, failure) = thread::scope(|scope| {
        let thread = thread::Builder::new().spawn_scoped(scope, work)?;
        let followed = follow(&heard, link).inspect_err(|_| stop());
        let ended = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        followed.and_then(|()| ended.map_err(errors::of))
    })?;
    let cause = link.take_raised(&flag);
    failure.map_or(Ok(outcome), |failure| Err(link::exception(&failure, cause)))
}

/// Until the script has ended.
fn follow(heard: &Receiver<News>, link: &Link) -> PyResult<()> {
    let (mut watch, mut progress) = (link.watch(), None);
    loop {
        match heard.recv_timeout(TICK) {
            Ok(News::Began(statement)) => progress = Some(statement),
            Ok(News::Warning(warning)) => errors::warn(&warning)?,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
        watch.tick(progress.as_deref())?;
    }
}

impl Listener {
    /// With `hive.cli.errors.ignore`, a script goes on after one.
    fn excuse_failure(&mut self) {
        if let Some(failure) = self.failure.take() {
            self.notice(&failure.to_string());
        }
    }
}

impl RowSink for Listener {
    fn start(&mut self, columns: &[Field], _: &QueryContext) -> Result<()> {
        self.outcome = Beginning { columns: Some(columns.into()), ..Beginning::default() };
        Ok(())
    }

    fn rows(&mut self, batch: Batch) -> Result<()> {
        self.outcome.batches.extend(Some(batch).filter(|batch| batch.rows > 0));
        Ok(())
    }
}

impl Client for Listener {
    fn started(&mut self, statement: &Started) {
        _ = self.news.send(News::Began(statement.progress.clone()));
    }

    fn notice(&mut self, notice: &str) {
        _ = self.news.send(News::Warning(notice.into()));
    }

    fn line(&mut self, line: &[u8]) -> Result<()> {
        self.lines.push(String::from_utf8_lossy(line).into());
        Ok(())
    }

    fn finished(&mut self, report: &Report) -> Result<()> {
        self.excuse_failure();
        link::warnings(report).for_each(|warning| self.notice(&warning));
        if let rows @ 1.. = self.lines.len() {
            let lines = StringViewArray::from_iter_values(self.lines.drain(..));
            self.outcome.columns = Some(vec![Field::new("line", HiveType::String)]);
            self.outcome.batches = vec![Batch::new(vec![Arc::new(lines)], rows)];
        }
        if report.failure.is_some() {
            self.outcome = Beginning::default();
        }
        (self.outcome.rows_written, self.failure) = (report.rows_written, report.failure.clone());
        Ok(())
    }
}
