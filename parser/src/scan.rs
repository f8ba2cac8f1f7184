//! A coarse scan that never fails: where the strings, comments and words of a text are.

use crate::ast::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Piece {
    Blank,
    Comment,
    /// A `/*` that is never closed, to the end of the text.
    OpenComment,
    /// In single or double quotes; to the end of the text if they are never closed.
    String,
    Backticked,
    /// Letters, digits and underscores.
    Word,
    /// `${name}`.
    Variable,
    Semicolon,
    Other,
}

/// Pieces that cover all of `text`.
pub(crate) fn pieces(text: &str) -> impl Iterator<Item = (Piece, Span)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end;
        let (piece, length) = first_piece(&text[start..])?;
        end += length;
        Some((piece, start..end))
    })
}

/// The length of the blanks and comments that `text` starts with.
pub(crate) fn leading_trivia(text: &str) -> usize {
    let first = pieces(text).find(|(piece, _)| !matches!(piece, Piece::Blank | Piece::Comment));
    first.map_or(text.len(), |(_, span)| span.start)
}

/// The length of the string that `text` starts with, quotes included, if it is closed.
pub(crate) fn string_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut index = 1;
    while *bytes.get(index)? != bytes[0] {
        index += if bytes[index] == b'\\' { 2 } else { 1 };
    }
    Some(index + 1)
}

pub(crate) fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub(crate) fn first_piece(text: &str) -> Option<(Piece, usize)> {
    let first = text.chars().next()?;
    let run = |keep: fn(char) -> bool| text.find(|c| !keep(c)).unwrap_or(text.len());
    Some(match text.as_bytes() {
        [b';', ..] => (Piece::Semicolon, 1),
        [b'\\', b';', ..] => (Piece::Other, 2),
        [b'-', b'-', ..] => (Piece::Comment, run(|c| c != '\n' && c != '\r')),
        [b'/', b'*', ..] => match text[2..].find("*/") {
            Some(length) => (Piece::Comment, length + 4),
            None => (Piece::OpenComment, text.len()),
        },
        [b'\'' | b'"', ..] => (Piece::String, string_length(text).unwrap_or(text.len())),
        [b'`', ..] => (Piece::Backticked, text[1..].find('`').map_or(text.len(), |end| end + 2)),
        [b'$', b'{', ..] => {
            let end = run(|c| !c.is_whitespace() && !"};'\"`".contains(c));
            (Piece::Variable, end + usize::from(text[end..].starts_with('}')))
        }
        _ if first.is_whitespace() => (Piece::Blank, run(char::is_whitespace)),
        _ if is_word_char(first) => (Piece::Word, run(is_word_char)),
        _ => (Piece::Other, first.len_utf8()),
    })
}
