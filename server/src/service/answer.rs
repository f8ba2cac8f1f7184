//! What a statement has given and its client has not fetched.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use arrow::array::StringViewArray;
use jiff::tz::TimeZone;
use skep_executor::estimated_bytes;
use skep_parser::{CommandKind, parse_command};
use skep_session::{Cursor, Event, Listing, Report};
use skep_types::{Batch, Field, HiveType};

use crate::protocol::row_set::RowSet;

/// A fetch is cut short at about so many bytes, and no more are read ahead.
const FETCH_BYTES: usize = 4 << 20;
/// So many are encoded in about the time that it takes to wake a thread.
const SMALL_BYTES: usize = 16 << 10;

/// The one column of the result as which a server gives a command's lines.
pub fn column_of_lines(command: Option<CommandKind>) -> Field {
    let name = match command {
        Some(CommandKind::Dfs) => "DFS Output",
        Some(CommandKind::List(_)) => "resource",
        _ => "set",
    };
    Field::new(name, HiveType::String)
}

pub fn batch_of_lines(lines: &[String]) -> Batch {
    Batch::new(vec![Arc::new(StringViewArray::from_iter_values(lines))], lines.len())
}

pub enum News {
    None,
    Output,
    Notice(String),
    End(Box<Report>),
}

pub struct Answer {
    /// Until the statement has ended.
    cursor: Option<Cursor>,
    command: Option<CommandKind>,
    zone: TimeZone,
    pub columns: Option<Vec<Field>>,
    /// Each with its size.
    batches: VecDeque<(Batch, usize)>,
    /// They come after the batches.
    lines: Vec<String>,
    rows: usize,
    bytes: usize,
    pub fetched: u64,
}

impl Answer {
    pub fn of_statement(cursor: Cursor, statement: &str) -> Self {
        let command = parse_command(statement).map(|command| command.kind);
        let always_lists = matches!(command, Some(CommandKind::Dfs | CommandKind::List(_)));
        let (zone, columns) = (
            cursor.context().time_zone.clone(),
            always_lists.then(|| vec![column_of_lines(command)]),
        );
        Self { cursor: Some(cursor), command, zone, ..Self::new(columns) }
    }

    pub fn of_listing(listing: Listing) -> Self {
        let mut answer = Self::new(Some(listing.columns));
        answer.add(listing.rows);
        answer
    }

    fn new(columns: Option<Vec<Field>>) -> Self {
        let (cursor, command, batches, lines, rows, bytes, fetched) = Default::default();
        Self { cursor, command, zone: TimeZone::UTC, columns, batches, lines, rows, bytes, fetched }
    }

    /// Whether a fetch of so many rows need not wait.
    pub fn has(&self, rows: usize) -> bool {
        self.rows >= rows || self.bytes >= FETCH_BYTES
    }

    pub fn is_small(&self) -> bool {
        self.bytes <= SMALL_BYTES
    }

    /// The rows that have been given so far.
    pub fn count(&self) -> u64 {
        self.fetched + self.rows as u64
    }

    pub fn listen(&mut self, patience: Duration) -> News {
        let polled = self.cursor.as_mut().map(|cursor| cursor.poll(patience));
        let Some(Poll::Ready(Some(event))) = polled else { return News::None };
        match event {
            Event::Notice(notice) => return News::Notice(notice),
            Event::Columns(columns) => self.columns = Some(columns),
            Event::Rows(batch) => self.add(batch),
            Event::Line(line) => {
                self.columns.get_or_insert_with(|| vec![column_of_lines(self.command)]);
                (self.rows, self.bytes) = (self.rows + 1, self.bytes + line.len());
                self.lines.push(String::from_utf8_lossy(&line).into());
            }
            Event::Finished(report) => {
                self.cursor = None;
                return News::End(Box::new(report));
            }
            _ => {}
        }
        News::Output
    }

    pub fn take(&mut self, most: usize) -> RowSet {
        if !self.lines.is_empty() {
            let lines = std::mem::take(&mut self.lines);
            self.batches.push_back((batch_of_lines(&lines), lines.iter().map(String::len).sum()));
        }
        let (mut batches, mut rows, mut bytes) = (Vec::new(), 0, 0);
        while rows < most
            && bytes < FETCH_BYTES
            && let Some((batch, size)) = self.batches.pop_front()
        {
            let count = batch.rows.min(most - rows);
            let part = size * count / batch.rows;
            if count < batch.rows {
                self.batches.push_front((batch.slice(count, batch.rows - count), size - part));
            }
            batches.push(batch.slice(0, count));
            (rows, bytes) = (rows + count, bytes + part);
        }
        (self.rows, self.bytes) = (self.rows - rows, self.bytes - bytes);
        let types = self.columns.iter().flatten().map(|column| column.ty.clone()).collect();
        let offset = self.fetched;
        self.fetched += rows as u64;
        RowSet { offset, types, batches, zone: self.zone.clone() }
    }

    fn add(&mut self, batch: Batch) {
        if batch.rows > 0 {
            let bytes = batch.columns.iter().map(|column| estimated_bytes(column)).sum();
            (self.rows, self.bytes) = (self.rows + batch.rows, self.bytes + bytes);
            self.batches.push_back((batch, bytes));
        }
    }
}
