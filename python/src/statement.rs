//! One running statement, waited for without the GIL.

use std::sync::Arc;
use std::task::Poll;

use pyo3::prelude::*;
use skep_session::{Cursor, Event, StatementClass};
use skep_types::{Batch, Error, Field};

use crate::errors;
use crate::link::{self, Link, Stop};
use crate::watch::{TICK, Watch};

pub struct Statement {
    cursor: Cursor,
    link: Arc<Link>,
    pub is_query: bool,
    pub stop: Arc<Stop>,
}

pub enum Step {
    Columns(Vec<Field>),
    /// At least one.
    Rows(Batch),
    Ended {
        rows_written: Option<u64>,
    },
}

impl Statement {
    pub fn new(cursor: Cursor, link: &Arc<Link>) -> Self {
        let canceller = cursor.canceller();
        let stop = link.enlist(move || canceller.cancel());
        Self { cursor, link: link.clone(), is_query: false, stop }
    }

    /// After an error the statement has ended.
    pub fn next(&mut self, watch: &mut Watch) -> PyResult<Step> {
        self.wait(watch).inspect_err(|_| self.abandon())
    }

    fn wait(&mut self, watch: &mut Watch) -> PyResult<Step> {
        loop {
            watch.tick(Some(self.cursor.progress()))?;
            let Poll::Ready(event) = self.cursor.poll(TICK) else { continue };
            match event.ok_or_else(|| errors::of(Error::internal("a statement has no report")))? {
                Event::Started(class) => self.is_query = class == StatementClass::Query,
                Event::Notice(notice) => errors::warn(&notice)?,
                Event::Columns(columns) => return Ok(Step::Columns(columns)),
                Event::Rows(batch) if batch.rows > 0 => return Ok(Step::Rows(batch)),
                Event::Finished(report) => {
                    let cause = self.link.take_raised(&self.cursor.context().cancelled);
                    let warned = link::warnings(&report).try_for_each(|text| errors::warn(&text));
                    return match &report.failure {
                        Some(failure) => Err(link::exception(failure, cause)),
                        None => warned.map(|()| Step::Ended { rows_written: report.rows_written }),
                    };
                }
                _ => {}
            }
        }
    }

    /// Cancels it, and waits until it has cleaned up, or for a second Ctrl-C.
    fn abandon(&mut self) {
        (self.stop)();
        let mut watch = Watch::new(None);
        while watch.tick(None).is_ok() {
            match self.cursor.poll(TICK) {
                Poll::Ready(None) => return,
                Poll::Ready(Some(Event::Finished(end))) if end.rows_written.is_some() => {
                    _ = errors::warn("the write was committed before it could be cancelled");
                }
                _ => {}
            }
        }
    }
}
