//! Takes a statement's rows and lines to standard output, or to a pager.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::tz::TimeZone;
use skep_dag::settings::{THREADS, threads_for};
use skep_types::shortcuts::{Shortcut, Shortcuts};

use crate::output::{self, Crew, Layout, Style};
use crate::pager::{Pager, Paging};
use crate::progress::LiveTable;
use crate::screen::{terminal_size, warn};
use crate::settings::Settings;
use crate::stdout::Stdout;
use crate::{Batch, Error, ErrorKind, Field, Result, terminal};

const FLUSH_BYTES: usize = 64 << 10;

/// How many rows are laid out between looks at the buffer and at the cancel flag.
const SLICE_ROWS: usize = 2048;

/// A shorter result is not worth more threads.
const ROWS_ALONE: usize = 16 << 10;

pub struct Printing {
    /// What is not yet written.
    buffer: Vec<u8>,
    stdout: Stdout,
    /// So what could drive it is escaped.
    on_terminal: bool,
    /// Whoever read standard output has gone.
    pub is_closed: bool,
    /// The flag of the session whose statement is running.
    pub cancelled: Arc<AtomicBool>,
    /// Gets all that standard output does.
    pub copy: Option<File>,
    /// Takes the statement's text, if that turns out not to fit on the screen.
    pub pager: Option<Pager>,
    pub live_table: Option<LiveTable>,
    paging: Option<(Paging, Stdout)>,
    /// The user has left the pager before the result's end.
    has_seen_enough: bool,
    result: Option<Rows>,
}

struct Rows {
    layout: Box<dyn Layout>,
    is_escaped: bool,
    count: usize,
    /// The setting, until the crew has been started. A short result does not count the cores.
    threads: Option<i64>,
    crew: Option<Crew>,
}

/// What became of a statement's output.
pub struct Printed {
    /// `None` if it has no result.
    pub rows: Option<usize>,
    /// It was cancelled because the user left the pager.
    pub was_left: bool,
}

impl Printing {
    pub fn new(cancelled: Arc<AtomicBool>) -> Self {
        Self {
            buffer: Vec::new(),
            stdout: Stdout::of_process(),
            on_terminal: io::stdout().is_terminal(),
            is_closed: false,
            cancelled,
            copy: None,
            pager: None,
            live_table: None,
            paging: None,
            has_seen_enough: false,
            result: None,
        }
    }

    pub fn has_result(&self) -> bool {
        self.result.is_some()
    }

    pub fn start(&mut self, style: &Style, columns: &[Field], zone: &TimeZone, session: &Settings) {
        let layout = output::layout(style, columns, zone, self.on_terminal, &mut self.buffer);
        let _shortcuts = Shortcuts::of(session).unwrap_or_default().enter();
        let threads = Shortcut::ParallelPrinting.is_on().then(|| session.integer(&THREADS));
        let is_escaped = style.escapes_values();
        self.result = Some(Rows { layout, is_escaped, count: 0, threads, crew: None });
    }

    pub fn rows(&mut self, batch: &Batch) -> Result<()> {
        for start in (0..batch.rows).step_by(SLICE_ROWS) {
            let Some(result) = &mut self.result else { break };
            if self.cancelled.load(Ordering::Relaxed) {
                return Err(Error::cancelled());
            }
            let threads = result.threads.take_if(|_| result.count >= ROWS_ALONE);
            if let Some(threads @ 2..) = threads.map(threads_for) {
                result.crew = Crew::start(&*result.layout, threads);
            }
            let slice = batch.slice(start, SLICE_ROWS.min(batch.rows - start));
            result.count += slice.rows;
            match &mut result.crew {
                None => result.layout.rows(&slice, &mut self.buffer),
                Some(crew) => match crew.deal(slice)? {
                    Some(text) if self.buffer.is_empty() => self.buffer = text,
                    text => self.buffer.extend(text.unwrap_or_default()),
                },
            }
            self.write_if_full()?;
        }
        Ok(())
    }

    pub fn line(&mut self, line: &[u8]) -> Result<()> {
        self.buffer.extend_from_slice(line);
        self.buffer.push(b'\n');
        self.write_if_full()
    }

    /// Both streams may be one file, in which rows must come before what is said of them.
    pub fn flush(&mut self) -> Result<()> {
        self.write()?;
        let output = self.paging.as_mut().map_or(&mut self.stdout, |(_, input)| input);
        output.flush(&self.cancelled).map_err(|cause| self.failed(cause))
    }

    /// Ends the statement. The rows before a `failure` are printed too, but a statement that was
    /// cancelled does not wait for an output that takes none.
    pub fn finish(&mut self, failure: Option<&Error>) -> Result<Printed> {
        let flushed = self.lay_out_the_rest(failure).and_then(|()| self.flush());
        self.buffer.clear();
        self.pager = None;
        if let Some((paging, input)) = self.paging.take() {
            drop(input);
            paging.wait(&self.cancelled);
        }
        let was_left = std::mem::take(&mut self.has_seen_enough);
        let was_cancelled = failure.is_some_and(|error| error.kind == ErrorKind::Cancelled);
        let rows = self.result.take().map(|result| result.count);
        match flushed {
            _ if self.is_closed => Err(Error::cancelled()),
            Err(error) if !was_left && !was_cancelled => Err(error),
            _ => Ok(Printed { rows, was_left: was_left && was_cancelled }),
        }
    }

    fn lay_out_the_rest(&mut self, failure: Option<&Error>) -> Result<()> {
        let Some(result) = &mut self.result else { return Ok(()) };
        while let Some(text) = result.crew.as_mut().map_or(Ok(None), Crew::collect)? {
            self.buffer.extend(text);
        }
        match failure {
            None => result.layout.finish(&mut self.buffer),
            Some(_) => result.layout.break_off(&mut self.buffer),
        }
        Ok(())
    }

    fn write_if_full(&mut self) -> Result<()> {
        if self.buffer.len() >= FLUSH_BYTES { self.write() } else { Ok(()) }
    }

    /// Hands the buffer on, without waiting until it is written.
    fn write(&mut self) -> Result<()> {
        // Rows would scroll the live table away from where it redraws itself.
        self.live_table = None;
        if self.has_seen_enough {
            return Err(Error::cancelled());
        }
        if let Some(copy) = &mut self.copy {
            copy.write_all(&self.buffer).map_err(|e| Error::file("write to", "the record", e))?;
        }
        if self.on_terminal && !self.result.as_ref().is_some_and(|result| result.is_escaped) {
            terminal::escape_all(&mut self.buffer);
        }
        if let Some(pager) = self.pager.take().filter(|_| fills_screen(&self.buffer)) {
            match pager.start() {
                Ok((paging, input)) => self.paging = Some((paging, Stdout::to(input))),
                Err(cause) => warn(&format!("cannot start the pager: {cause}")),
            }
        }
        let output = self.paging.as_mut().map_or(&mut self.stdout, |(_, input)| input);
        output.write(&mut self.buffer, &self.cancelled).map_err(|cause| self.failed(cause))
    }

    fn failed(&mut self, cause: io::Error) -> Error {
        match cause.kind() {
            io::ErrorKind::BrokenPipe if self.paging.is_some() => self.has_seen_enough = true,
            io::ErrorKind::BrokenPipe => self.is_closed = true,
            io::ErrorKind::Interrupted => {}
            _ => return Error::file("write to", "standard output", cause),
        }
        Error::cancelled()
    }
}

/// Leaving no room for the line after it and for the prompt.
fn fills_screen(text: &[u8]) -> bool {
    let lines = text.iter().filter(|byte| **byte == b'\n').count();
    text.len() >= FLUSH_BYTES || lines + 2 > terminal_size().1
}
