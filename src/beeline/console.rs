//! Reports statements as Beeline does: rows on standard output, and all else on standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::time::Duration;

use arrow::array::StringViewArray;
use jiff::tz::TimeZone;
use skep_parser::{CommandKind, parse_command};
use skep_server::{Fault, column_of_lines};

use super::preferences::{OUTPUT_FORMAT, Preferences, SHOW_TIME, SILENT, VERBOSE};
use crate::output::Format;
use crate::printing::Printing;
use crate::progress::LiveTable;
use crate::screen::{counted, note, show_place, warn};
use crate::settings::{OUTPUT_FORMATS, Settings};
use crate::{Batch, Client, Error, ErrorKind, Failure, Field, Listing, QueryContext};
use crate::{Report, Result, RowSink, Started, StatementClass};

/// So many lines of a command make a batch.
const HELD_LINES: usize = 1000;

pub struct Console {
    pub printing: Printing,
    pub preferences: Preferences,
    /// With `--check`, only mistakes are printed.
    checking: bool,
    /// The kind of the error that ended the last statement, once that has been printed.
    pub reported: Option<ErrorKind>,
    /// The command that is running, whose lines a server gives as a result of one column.
    command: Option<CommandKind>,
    lines: Vec<String>,
    /// Whether the statement is SQL that runs in this process.
    pub is_sql: bool,
}

impl Console {
    pub fn new(preferences: Preferences, checking: bool) -> Self {
        let (printing, lines) = (Printing::new(Arc::default()), Vec::new());
        Self {
            printing,
            preferences,
            checking,
            reported: None,
            command: None,
            lines,
            is_sql: false,
        }
    }

    pub fn is_silent(&self) -> bool {
        self.checking || self.preferences.boolean(&SILENT)
    }

    pub fn info(&mut self, message: impl Display) {
        if !self.is_silent() {
            self.error(message);
        }
    }

    pub fn error(&mut self, message: impl Display) {
        _ = self.printing.copy.as_mut().map(|copy| writeln!(copy, "{message}"));
        note(message);
    }

    /// A line on standard output.
    pub fn output(&mut self, line: impl Display) -> Result<()> {
        self.printing.line(line.to_string().as_bytes())?;
        self.printing.flush()
    }

    pub fn list(&mut self, listing: &Listing) -> Result<()> {
        self.start_result(&listing.columns, &TimeZone::UTC, &Settings::default());
        let printed = self.printing.rows(&listing.rows);
        self.printing.finish(printed.as_ref().err()).and(printed)
    }

    pub fn start_result(&mut self, columns: &[Field], zone: &TimeZone, settings: &Settings) {
        if self.checking {
            return;
        }
        let name = self.preferences.text(&OUTPUT_FORMAT).to_owned();
        let format = Format::named(&name.to_lowercase()).unwrap_or_else(|| {
            let known = OUTPUT_FORMATS[1..].join(", ");
            self.error(format_args!(
                "Unknown output format \"{name}\". Possible values: [{known}]"
            ));
            Format::Table
        });
        self.printing.start(&self.preferences.style(format), columns, zone, settings);
    }

    fn print_lines(&mut self) -> Result<()> {
        if !self.printing.has_result() {
            let column = [column_of_lines(self.command)];
            self.start_result(&column, &TimeZone::UTC, &Settings::default());
        }
        let rows = self.lines.len();
        let lines = StringViewArray::from_iter_values(self.lines.drain(..));
        self.printing.rows(&Batch::new(vec![Arc::new(lines)], rows))
    }

    fn report_failure(&mut self, failure: &Failure) {
        self.error(format_args!("Error: {}", Fault::from(failure)));
        if self.preferences.boolean(&VERBOSE) || io::stderr().is_terminal() {
            show_place(failure);
        }
    }

    pub fn report_rows(&mut self, rows: Option<usize>, elapsed: Duration) {
        let count = match rows {
            None => "No rows affected".into(),
            Some(0) => "No rows selected".into(),
            Some(rows) => format!("{} selected", counted(rows, "row")),
        };
        let seconds = elapsed.as_millis() as f64 / 1000.0;
        let time = self.preferences.boolean(&SHOW_TIME).then(|| format!("({seconds} seconds)"));
        if self.is_sql && !self.is_silent() {
            // The embedded server's word, which wrappers look for.
            note("OK");
        }
        self.info(format_args!("{count} {}", time.unwrap_or_default()));
    }
}

impl RowSink for Console {
    fn start(&mut self, columns: &[Field], context: &QueryContext) -> Result<()> {
        self.start_result(columns, &context.time_zone, &context.settings);
        Ok(())
    }

    fn rows(&mut self, batch: Batch) -> Result<()> {
        self.printing.rows(&batch)
    }
}

impl Client for Console {
    fn started(&mut self, started: &Started) {
        self.is_sql = started.class != StatementClass::Command;
        self.command = parse_command(started.text).map(|command| command.kind);
        let is_watched = self.is_sql && !self.is_silent();
        self.printing.live_table = is_watched.then(|| LiveTable::of(started)).flatten();
    }

    fn notice(&mut self, notice: &str) {
        note(crate::terminal::escape(notice));
    }

    fn line(&mut self, line: &[u8]) -> Result<()> {
        self.lines.push(String::from_utf8_lossy(line).into());
        if self.lines.len() >= HELD_LINES { self.print_lines() } else { Ok(()) }
    }

    /// A failure ends the script, whatever the session's settings say.
    fn finished(&mut self, report: &Report) -> Result<()> {
        let error: Option<&Error> = report.failure.as_ref().map(|failure| &failure.error);
        let has_result = matches!(self.command, Some(CommandKind::Dfs | CommandKind::List(_)));
        let has_lines = !self.lines.is_empty() || (has_result && error.is_none());
        let lines = if has_lines { self.print_lines() } else { Ok(()) };
        self.command = None;
        let printed = self.printing.finish(error.or(lines.as_ref().err()))?;
        report.warnings.iter().for_each(|warning| warn(warning));
        let Some(failure) = &report.failure else {
            return lines.map(|()| self.report_rows(printed.rows, report.elapsed));
        };
        self.report_failure(failure);
        self.reported = Some(failure.error.kind);
        Err(failure.error.clone())
    }
}
