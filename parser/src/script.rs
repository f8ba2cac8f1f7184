//! Splits a script into statements. It runs before `${var}` is substituted, and never fails.

use crate::ast::Span;
use crate::command;
use crate::scan::{self, Piece};

/// A statement or a command, without the comments and blanks before it and without its `;`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScriptStatement<'a> {
    /// Exactly the bytes of `span`. Never empty.
    pub text: &'a str,
    pub span: Span,
    /// False for a last statement that has no `;`.
    pub terminated: bool,
}

/// The statements of `script`, split at each `;` that is outside quotes, backticks and comments and
/// has no backslash before it.
pub fn split_script(script: &str) -> Vec<ScriptStatement<'_>> {
    let mut statements = Vec::new();
    let mut position = if script.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
    loop {
        let start = position + scan::leading_trivia(&script[position..]);
        let rest = &script[start..];
        if rest.is_empty() {
            return statements;
        }
        let semicolon = match command::kind_of(rest).is_some() {
            true => command::find_end(rest),
            false => scan::pieces(rest)
                .find(|(piece, _)| *piece == Piece::Semicolon)
                .map(|(_, span)| span.start),
        };
        let text = rest[..semicolon.unwrap_or(rest.len())].trim_end();
        if !text.is_empty() {
            let span = start..start + text.len();
            statements.push(ScriptStatement { text, span, terminated: semicolon.is_some() });
        }
        position = semicolon.map_or(script.len(), |offset| start + offset + 1);
    }
}

/// Whether `script` stops part-way through a statement or a comment, so a prompt should read on.
pub fn ends_inside_statement(script: &str) -> bool {
    split_script(script).last().is_some_and(|statement| !statement.terminated)
}
