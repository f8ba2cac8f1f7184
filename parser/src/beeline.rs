//! Splits a script as Beeline does.
//!
//! Beside what the Hive CLI has, a line that starts with `#` is a comment, a `!` command needs no
//! `;`, and the user may choose another delimiter.

use crate::ast::Span;
use crate::command;
use crate::scan::{self, Piece};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct BeelineScript {
    /// Statements and `!` commands, without their delimiters. None is empty.
    pub statements: Vec<Span>,
    /// The `#` comments, which HiveQL does not know.
    pub comments: Vec<Span>,
    /// The last statement lacks its delimiter.
    pub is_open: bool,
}

pub fn split_beeline(text: &str, delimiter: &str) -> BeelineScript {
    let mut script = BeelineScript::default();
    let mut at = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
    // The open statement's start, and which command it is.
    let mut open = None;
    let mut starts_line = true;
    while let Some((piece, length)) = scan::first_piece(&text[at..]) {
        let rest = &text[at..];
        let line = || rest.lines().next().unwrap_or(rest);
        let mut end = |start: usize, end: usize| {
            let span = start..start + text[start..end].trim_end().len();
            script.statements.push(span);
        };
        let length = if !delimiter.is_empty() && rest.starts_with(delimiter) {
            open.take().into_iter().for_each(|(start, _)| end(start, at));
            delimiter.len()
        } else if rest.starts_with('#') && (starts_line || open.is_none()) {
            script.comments.push(at..at + line().len());
            line().len()
        } else if open.is_none() && rest.starts_with('!') {
            // A line of its own may have delimiters for a program, or set the delimiter.
            let length = line().find(delimiter).filter(|found| *found > 0 && !starts_line);
            let length = length.unwrap_or(line().len());
            end(at, at + length);
            length
        } else if piece == Piece::Blank || (open.is_none() && piece == Piece::Comment) {
            length
        } else {
            match open.get_or_insert_with(|| (at, command::kind_of(rest))).1 {
                Some(kind) => command::raw_parts(rest, kind).next().map_or(length, str::len),
                None => length,
            }
        };
        starts_line = piece == Piece::Blank && (starts_line || rest[..length].contains('\n'));
        at += length;
    }
    script.is_open = open.is_some();
    script.statements.extend(open.map(|(start, _)| start..text.trim_end().len()));
    script
}
