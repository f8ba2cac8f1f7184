//! Standard error, and what is known of the terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use crate::{Failure, secrets, terminal};

/// Writes a line to standard error.
pub fn note(line: impl Display) {
    let mut line = format!("{line}\n").into_bytes();
    if io::stderr().is_terminal() {
        terminal::escape_all(&mut line);
    }
    write_error(&line);
}

/// If it fails, there is nowhere to say so.
fn write_error(bytes: &[u8]) {
    _ = io::stderr().write_all(bytes);
}

/// Returns `status`.
pub fn fail(message: impl Display, status: u8) -> u8 {
    note(format_args!("FAILED: {}", secrets::scrubbed(&message.to_string())));
    status
}

pub fn show_failure(failure: &Failure) {
    note(failure);
    show_place(failure);
}

/// The line at fault, if the error has a place.
pub fn show_place(failure: &Failure) {
    if failure.error.span.is_some() {
        write_error(format!("{}\n", failure.snippet(has_colour(&io::stderr()))).as_bytes());
    }
}

pub fn warn(warning: &str) {
    note(format_args!("Warning: {}", terminal::escape(warning)));
}

pub fn has_colour(stream: &impl IsTerminal) -> bool {
    let refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    !refused && stream.is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// `1 row`, `2 rows`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Columns and lines.
pub fn terminal_size() -> (usize, usize) {
    let size = crossterm::terminal::window_size().ok().filter(|size| size.columns > 0);
    size.map_or((80, 24), |size| (size.columns.into(), size.rows.into()))
}
