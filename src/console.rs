//! Prints what a session reports: rows on standard output, and all else on standard error.

use std::io::{self, IsTerminal, Write};

use crate::arguments::Arguments;
use crate::output::{self, Layout};
use crate::progress::LiveTable;
use crate::screen::{counted, has_colour, note, warn, write_error};
use crate::settings::{OUTPUT_FORMAT, SHOW_PROGRESS, SILENT};
use crate::stdout::Stdout;
use crate::{
    Batch, Client, Error, ErrorKind, Field, QueryContext, Report, Result, RowSink, Started,
    StatementClass, terminal,
};

const FLUSH_BYTES: usize = 64 << 10;

/// How many rows are laid out between looks at the buffer and at the cancel flag.
const SLICE_ROWS: usize = 1024;

pub struct Console {
    /// Standard output that is not yet written.
    buffer: Vec<u8>,
    stdout: Stdout,
    closed: bool,
    /// Standard output is a terminal, so what could drive it is escaped.
    escapes: bool,
    verbose: bool,
    checking: bool,
    /// A person is at the prompt, and sees standard output.
    attended: bool,
    /// Init files are running, which they do silently.
    in_prelude: bool,
    /// How many statements failed, and the last one's exit status.
    failures: (usize, u8),
    statement: Statement,
}

/// What is known of the statement that is running.
#[derive(Default)]
struct Statement {
    /// It ends with a line that gives its time.
    timed: bool,
    is_query: bool,
    /// Its layout has colours, and escapes the values itself.
    is_styled: bool,
    result: Option<(Box<dyn Layout>, QueryContext)>,
    rows: usize,
    live_table: Option<LiveTable>,
}

impl Console {
    pub fn new(arguments: &Arguments, interactive: bool, stdout: Stdout) -> Self {
        Self {
            buffer: Vec::new(),
            stdout,
            closed: false,
            escapes: io::stdout().is_terminal(),
            verbose: arguments.verbose,
            checking: arguments.check,
            attended: interactive && io::stdout().is_terminal(),
            in_prelude: true,
            failures: (0, 0),
            statement: Statement::default(),
        }
    }

    pub fn end_prelude(&mut self) {
        self.in_prelude = false;
    }

    /// Whoever read standard output has gone.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// Sums up a `--check`, and returns its exit status.
    pub fn conclude_check(&self) -> u8 {
        let (count, status) = self.failures;
        if count > 0 {
            note(format_args!("{} found", counted(count, "error")));
        }
        status
    }

    /// Hands the buffer on, without waiting until it is written.
    fn write(&mut self) -> Result<()> {
        // Rows would scroll the live table away from where it redraws itself.
        self.statement.live_table = None;
        if self.escapes && !self.statement.is_styled {
            terminal::escape_all(&mut self.buffer);
        }
        self.stdout.write(&mut self.buffer).map_err(|cause| self.failed(cause))
    }

    fn flush(&mut self) -> Result<()> {
        self.write()?;
        self.stdout.flush().map_err(|cause| self.failed(cause))
    }

    fn failed(&mut self, cause: io::Error) -> Error {
        self.closed |= cause.kind() == io::ErrorKind::BrokenPipe;
        match cause.kind() {
            io::ErrorKind::Interrupted => Error::cancelled(),
            _ => Error::file("write to", "standard output", cause),
        }
    }

    fn write_if_full(&mut self) -> Result<()> {
        if self.buffer.len() >= FLUSH_BYTES { self.write() } else { Ok(()) }
    }

    fn report_time(&self, report: &Report) {
        let (seconds, rows) = (report.elapsed.as_secs_f64(), self.statement.rows);
        match (self.attended, self.statement.is_query) {
            (true, true) => note(format_args!("{} in {seconds:.3} s", counted(rows, "row"))),
            (true, false) => note(format_args!("OK in {seconds:.3} s")),
            (false, _) => {
                let ok = if self.statement.result.is_none() { "OK\n" } else { "" };
                let fetched =
                    if rows > 0 { format!(", Fetched: {rows} row(s)") } else { String::new() };
                note(format_args!("{ok}Time taken: {seconds:.3} seconds{fetched}"));
            }
        }
    }
}

impl RowSink for Console {
    fn start(&mut self, columns: &[Field], context: &QueryContext) -> Result<()> {
        if self.checking {
            return Ok(());
        } else if self.statement.timed && !self.attended {
            note("OK");
        }
        let format = match context.settings.text(&OUTPUT_FORMAT) {
            // DESCRIBE and EXPLAIN lay out their own lines.
            "auto" | "box" if !self.statement.is_query => "hive",
            "auto" if self.attended => "box",
            format => format,
        };
        self.statement.is_styled = format == "box";
        let layout = output::layout(format, columns, context, self.escapes, &mut self.buffer);
        self.statement.result = Some((layout, context.clone()));
        Ok(())
    }

    fn rows(&mut self, batch: Batch) -> Result<()> {
        for start in (0..batch.rows).step_by(SLICE_ROWS) {
            let Some((layout, context)) = &mut self.statement.result else { break };
            context.check_cancelled()?;
            layout.rows(&batch.slice(start, SLICE_ROWS.min(batch.rows - start)), &mut self.buffer);
            self.write_if_full()?;
        }
        self.statement.rows += batch.rows;
        Ok(())
    }
}

impl Client for Console {
    fn started(&mut self, started: &Started) {
        if self.verbose && !self.in_prelude {
            _ = writeln!(self.buffer, "{}", (started.scrubbed)());
            // A fault shows again when the statement ends.
            _ = self.flush();
        }
        let silent = self.in_prelude || self.checking || started.settings.boolean(&SILENT);
        let timed = !silent && started.class != StatementClass::Command;
        let watched = || io::stdout().is_terminal() && io::stderr().is_terminal();
        let live = timed && started.settings.boolean(&SHOW_PROGRESS) && watched();
        self.statement = Statement {
            timed,
            is_query: started.class == StatementClass::Query,
            live_table: live.then(|| LiveTable::start(started.progress.clone())).flatten(),
            ..Statement::default()
        };
    }

    fn line(&mut self, line: &[u8]) -> Result<()> {
        if !self.checking {
            self.buffer.extend_from_slice(line);
            self.buffer.push(b'\n');
        }
        self.write_if_full()
    }

    fn finished(&mut self, report: &Report) -> Result<()> {
        if let (Some((layout, _)), None) = (&mut self.statement.result, &report.failure) {
            layout.finish(&mut self.buffer);
        }
        // Both streams may be one file, in which rows must come before what follows them.
        let was_cancelled =
            report.failure.as_ref().is_some_and(|f| f.error.kind == ErrorKind::Cancelled);
        if was_cancelled {
            self.buffer.clear()
        } else {
            self.flush()?
        }
        if self.closed {
            return Err(Error::cancelled());
        }
        report.warnings.iter().for_each(|warning| warn(warning));
        if let Some(failure) = &report.failure {
            self.failures = (self.failures.0 + 1, failure.status());
            note(failure);
            if failure.error.span.is_some() {
                write_error(format!("{}\n", failure.snippet(has_colour(&io::stderr()))).as_bytes());
            }
        } else if self.statement.timed {
            self.report_time(report);
        }
        self.statement = Statement::default();
        Ok(())
    }
}
