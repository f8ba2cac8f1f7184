//! Reports statements as the Hive CLI does: rows on standard output, and all else on standard error.

use std::io::{self, IsTerminal};

use crate::output::{Format, Style};
use crate::pager::Pager;
use crate::printing::Printing;
use crate::progress::LiveTable;
use crate::screen::{counted, note, show_failure, warn};
use crate::settings::{OUTPUT_FORMAT, OUTPUT_ROWS, PAGER, SILENT};
use crate::{Batch, Client, Field, QueryContext, Report, Result, RowSink, Started, StatementClass};

/// How many rows a box shows in a pager, unless a setting says.
const PAGED_ROWS: usize = 10_000;

pub struct Console {
    pub printing: Printing,
    verbose: bool,
    /// A person is at the prompt, and sees standard output.
    attended: bool,
    /// Init files are running, which they do silently.
    in_prelude: bool,
    statement: Statement,
}

/// What is known of the statement that is running.
#[derive(Default)]
struct Statement {
    /// It ends with a line that gives its time.
    timed: bool,
    is_query: bool,
}

impl Console {
    pub fn new(printing: Printing, verbose: bool, interactive: bool) -> Self {
        let attended = interactive && io::stdout().is_terminal();
        Self { printing, verbose, attended, in_prelude: true, statement: Statement::default() }
    }

    pub fn end_prelude(&mut self) {
        self.in_prelude = false;
    }

    fn report_time(&self, report: &Report, rows: Option<usize>) {
        let seconds = report.elapsed.as_secs_f64();
        if self.attended {
            let outcome = match (self.statement.is_query, report.rows_written) {
                (true, _) => counted(rows.unwrap_or(0), "row"),
                (false, Some(written)) => format!("{} written", counted(written as usize, "row")),
                (false, None) => "OK".into(),
            };
            return note(format_args!("{outcome} in {seconds:.3} s"));
        }
        let ok = if rows.is_none() { "OK\n" } else { "" };
        let fetched = rows.filter(|rows| *rows > 0).map(|rows| format!(", Fetched: {rows} row(s)"));
        note(format_args!("{ok}Time taken: {seconds:.3} seconds{}", fetched.unwrap_or_default()));
    }
}

impl RowSink for Console {
    fn start(&mut self, columns: &[Field], context: &QueryContext) -> Result<()> {
        if self.statement.timed && !self.attended {
            note("OK");
        }
        let settings = &context.settings;
        let usual = if self.attended { Format::Box } else { Format::Hive };
        let format = match Format::named(settings.text(&OUTPUT_FORMAT)).unwrap_or(usual) {
            // DESCRIBE and EXPLAIN lay out their own lines.
            Format::Box if !self.statement.is_query => Format::Hive,
            format => format,
        };
        let mut style = Style::of(format, settings);
        if self.printing.pager.is_some() && settings.get(OUTPUT_ROWS.key).is_none() {
            style.box_rows = PAGED_ROWS;
        }
        self.printing.start(&style, columns, &context.time_zone, settings);
        Ok(())
    }

    fn rows(&mut self, batch: Batch) -> Result<()> {
        self.printing.rows(&batch)
    }
}

impl Client for Console {
    fn started(&mut self, started: &Started) {
        if self.verbose && !self.in_prelude {
            // A fault shows again when the statement ends.
            _ = self.printing.line((started.scrubbed)().as_bytes());
            _ = self.printing.flush();
        }
        let silent = self.in_prelude || started.settings.boolean(&SILENT);
        let timed = !silent && started.class != StatementClass::Command;
        let pages = self.attended && !self.in_prelude && started.settings.boolean(&PAGER);
        self.printing.pager = pages.then(Pager::find).flatten();
        self.printing.live_table = timed.then(|| LiveTable::of(started)).flatten();
        self.statement = Statement { timed, is_query: started.class == StatementClass::Query };
    }

    fn notice(&mut self, notice: &str) {
        note(crate::terminal::escape(notice));
    }

    fn line(&mut self, line: &[u8]) -> Result<()> {
        self.printing.line(line)
    }

    fn finished(&mut self, report: &Report) -> Result<()> {
        let printed = self.printing.finish(report.failure.as_ref().map(|f| &f.error))?;
        report.warnings.iter().for_each(|warning| warn(warning));
        match &report.failure {
            Some(_) if printed.was_left => note("Stopped before the last row"),
            Some(failure) => show_failure(failure),
            None if self.statement.timed => self.report_time(report, printed.rows),
            None => {}
        }
        self.statement = Statement::default();
        Ok(())
    }
}
