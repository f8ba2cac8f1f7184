//! What lasts from one of Beeline's commands to the next: its connections and its console.

use std::fmt::Display;
use std::fs::File;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use super::arguments::SessionFlags;
use super::connection::Connection;
use super::console::Console;
use super::preferences::{OUTPUT_FORMAT, SHOW_DATABASE};
use super::url::Url;
use crate::signals::Signals;
use crate::status::{INTERRUPTED, PIPE_CLOSED};
use crate::{Error, ErrorKind, Script, secrets};

/// The exit status of a script that failed.
pub const FAILED: u8 = 2;

/// So much of a URL is in the prompt.
const PROMPT_LENGTH: usize = 45;

/// Why a command did not simply succeed. What there is to say of it has been printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Failed,
    Quit,
    /// With this exit status, even under `--force`.
    Fatal(u8),
}

pub type Step<T = ()> = Result<T, Stop>;

pub struct Open {
    pub url: Url,
    pub connection: Box<dyn Connection>,
}

pub struct Shell {
    pub console: Console,
    pub signals: Signals,
    pub flags: SessionFlags,
    /// Run on each new connection.
    pub init_files: Vec<PathBuf>,
    pub connections: Vec<Open>,
    pub current: usize,
    /// Where `!script` saves the entries.
    pub transcript: Option<(PathBuf, File)>,
    /// How many scripts are running, one inside another.
    pub depth: usize,
    pub failures: usize,
}

impl Shell {
    pub fn open(&self) -> Option<&Open> {
        self.connections.get(self.current)
    }

    pub fn refuse(&mut self, message: impl Display) -> Stop {
        self.console.error(message);
        self.failures += 1;
        Stop::Failed
    }

    /// Prints the error, unless it is a statement's, which the console has printed.
    pub fn stop(&mut self, error: Error) -> Stop {
        let is_reported = self.console.reported.take().is_some();
        match error.kind {
            _ if self.console.printing.is_closed => Stop::Fatal(PIPE_CLOSED),
            ErrorKind::Cancelled => Stop::Fatal(INTERRUPTED),
            _ if is_reported => {
                self.failures += 1;
                Stop::Failed
            }
            _ => self.refuse(secrets::scrubbed(&error.message)),
        }
    }

    pub fn output(&mut self, line: impl Display) -> Step {
        self.console.output(line).map_err(|error| self.stop(error))
    }

    pub fn connected(&mut self) -> Step<&Open> {
        match self.current < self.connections.len() {
            true => Ok(&self.connections[self.current]),
            false => Err(self.refuse("No current connection")),
        }
    }

    pub fn run_sql(&mut self, script: &Script) -> Step {
        let cancelled = self.connected()?.connection.cancel_flag();
        // A signal also reaches the connections that were idle.
        cancelled.store(self.signals.is_raised(), Ordering::Relaxed);
        self.console.printing.cancelled = cancelled;
        let ran = self.connections[self.current].connection.run(script, &mut self.console);
        ran.map_err(|error| self.stop(error))
    }

    pub fn set_preference(&mut self, name: &str, value: &str) -> Step {
        if name.eq_ignore_ascii_case(OUTPUT_FORMAT.key) && matches!(value, "csv" | "tsv") {
            self.console.info(format_args!("Format {value} is deprecated, please use {value}2"));
        }
        let set = self.console.preferences.set(name, value);
        set.map_err(|error| self.refuse(format_args!("Error setting configuration: {error}")))
    }

    pub fn prompt(&self) -> String {
        let Some(Open { url, connection }) = self.open() else { return "beeline> ".into() };
        let place = format!("{}: {url}", self.current);
        match self.console.preferences.boolean(&SHOW_DATABASE) {
            true => format!("{place:.PROMPT_LENGTH$} ({})> ", connection.database()),
            false => format!("{place:.PROMPT_LENGTH$}> "),
        }
    }

    /// An entry without its secrets. Of a `!connect`, only the start of the URL is left.
    pub fn scrubbed(&self, entry: &str) -> String {
        let line = |line: &str| {
            let at =
                line.rmatch_indices('!').map(|(at, _)| at).filter(|at| connects(&line[at + 1..]));
            let Some((before, command)) = at.min().map(|at| line.split_at(at)) else {
                return line.to_owned();
            };
            let mut words = command.split_whitespace().map(super::arguments::dequoted);
            let (name, url) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
            let shown = Url::parse(url).map(|url| url.to_string()).unwrap_or_default();
            match shown == url && words.next().is_none() {
                true => line.to_owned(),
                false => format!("{before}{name} {shown} ***"),
            }
        };
        let entry = entry.split('\n').map(line).collect::<Vec<_>>().join("\n");
        match self.open().and_then(|open| open.connection.session()) {
            Some(session) => session.scrubbed(&entry),
            None => secrets::scrubbed_script(&entry),
        }
    }
}

/// Whether what follows a `!` is `connect` or `open`, cut short or mistyped.
fn connects(command: &str) -> bool {
    let word = command.split_whitespace().next().unwrap_or_default().to_lowercase();
    let is_named = word.starts_with("con") || (!word.is_empty() && "open".starts_with(&word));
    is_named || (word.starts_with(char::is_alphabetic) && command.contains("jdbc:"))
}
