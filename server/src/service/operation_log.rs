//! The lines about a statement that its client may fetch beside its rows.

use std::fmt::Display;

use jiff::tz::TimeZone;
use parking_lot::Mutex;
use skep_types::HiveType;

use super::answer::batch_of_lines;
use crate::protocol::row_set::RowSet;

const WARNING: &str = "WARN  : ";

#[derive(Default)]
pub struct OperationLog(Mutex<Lines>);

#[derive(Default)]
struct Lines {
    all: Vec<String>,
    fetched: usize,
}

impl OperationLog {
    pub fn info(&self, line: impl Display) {
        self.0.lock().all.push(format!("INFO  : {line}"));
    }

    pub fn warn(&self, line: &str) {
        self.0.lock().all.push(format!("{WARNING}{line}"));
    }

    pub fn has_warnings(&self) -> bool {
        self.0.lock().all.iter().any(|line| line.starts_with(WARNING))
    }

    pub fn fetch(&self, most: usize, from_start: bool) -> RowSet {
        let mut lines = self.0.lock();
        let first = if from_start { 0 } else { lines.fetched };
        lines.fetched = lines.all.len().min(first + most);
        let batches = vec![batch_of_lines(&lines.all[first..lines.fetched])];
        RowSet { offset: 0, types: vec![HiveType::String], batches, zone: TimeZone::UTC }
    }
}
