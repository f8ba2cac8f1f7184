//! The commands of Hive's CLI. They are raw text, not SQL, and are never tokenized.

use crate::ast::ResourceKind;
use crate::scan;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    pub kind: CommandKind,
    /// What follows the command's words: trimmed, with `\;` as `;`, and without `--` comments
    /// unless it is for a shell.
    pub argument: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandKind {
    Set,
    Reset,
    Source,
    /// `!command`.
    Shell,
    Dfs,
    Add(ResourceKind),
    List(ResourceKind),
    Delete(ResourceKind),
    /// `RELOAD` or `RELOAD FUNCTIONS`.
    Reload,
    /// `quit` or `exit`.
    Quit,
}

/// The command that a statement of a script is, or `None` if it is SQL.
pub fn parse_command(text: &str) -> Option<Command> {
    let (kind, rest) = recognize(&text[scan::leading_trivia(text)..])?;
    let argument: String = raw_parts(rest, kind).filter(|part| !part.starts_with("--")).collect();
    Some(Command { kind, argument: argument.trim().replace("\\;", ";") })
}

pub(crate) fn kind_of(text: &str) -> Option<CommandKind> {
    recognize(text).map(|(kind, _)| kind)
}

/// The offset of the `;` that ends the command at the start of `text`.
pub(crate) fn find_end(text: &str) -> Option<usize> {
    let (kind, _) = recognize(text)?;
    let mut offset = 0;
    for part in raw_parts(text, kind) {
        if part == ";" {
            return Some(offset);
        }
        offset += part.len();
    }
    None
}

/// Cuts raw text into quoted strings, `--` comments, `\;` and single characters. `/*` is part of a
/// path here, and a quote that its line does not close is an apostrophe.
pub(crate) fn raw_parts(mut text: &str, kind: CommandKind) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = text.chars().next()?;
        let line = || text.lines().next().unwrap_or(text);
        let length = match text.as_bytes() {
            [b'\\', b';', ..] => 2,
            [b'\'' | b'"', ..] => scan::string_length(line()).unwrap_or(1),
            [b'-', b'-', ..] if kind != CommandKind::Shell => line().len(),
            _ => first.len_utf8(),
        };
        let part;
        (part, text) = text.split_at(length);
        Some(part)
    })
}

fn recognize(text: &str) -> Option<(CommandKind, &str)> {
    if let Some(rest) = text.strip_prefix('!') {
        return Some((CommandKind::Shell, rest));
    }
    let (first, rest) = next_word(text);
    let (second, after_second) = next_word(rest);
    let resource = || match second.strip_suffix('s').unwrap_or(&second) {
        "file" => Some(ResourceKind::File),
        "jar" => Some(ResourceKind::Jar),
        "archive" => Some(ResourceKind::Archive),
        _ => None,
    };
    Some(match first.as_str() {
        // These are SQL, unless the word is the name of a setting.
        "set"
            if matches!(second.as_str(), "role" | "autocommit")
                && !next_word(after_second).0.is_empty() =>
        {
            return None;
        }
        "set" => (CommandKind::Set, rest),
        "reset" => (CommandKind::Reset, rest),
        "source" => (CommandKind::Source, rest),
        "dfs" => (CommandKind::Dfs, rest),
        "reload" => (CommandKind::Reload, rest),
        "quit" | "exit" => (CommandKind::Quit, rest),
        "add" => (CommandKind::Add(resource()?), after_second),
        "list" => (CommandKind::List(resource()?), after_second),
        "delete" => (CommandKind::Delete(resource()?), after_second),
        _ => return None,
    })
}

/// The word that `text` starts with after any blanks, in lower case, and the rest.
fn next_word(text: &str) -> (String, &str) {
    let text = text.trim_start();
    let (word, rest) = text.split_at(text.find(|c| !scan::is_word_char(c)).unwrap_or(text.len()));
    (word.to_ascii_lowercase(), rest)
}
