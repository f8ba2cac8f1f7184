//! What is wrong with a document, and where.

use std::fmt;

/// A document that nests deeper is taken to be invalid.
pub const DEEPEST: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Invalid {
    /// A position in the reader's buffer.
    pub at: usize,
    pub problem: Problem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    /// More text might have made it valid.
    Ends,
    NoValue,
    NoObject,
    NoArray,
    NoName,
    NoColon,
    NoComma,
    BadNumber,
    BadEscape,
    ControlCharacter,
    TooDeep,
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Ends => "it ends too soon",
            Self::NoValue => "expected a value",
            Self::NoObject => "expected an object",
            Self::NoArray => "expected an array",
            Self::NoName => "expected a name in quotes",
            Self::NoColon => "expected a colon",
            Self::NoComma => "expected a comma or a closing bracket",
            Self::BadNumber => "a number lacks a digit",
            Self::BadEscape => "invalid escape",
            Self::ControlCharacter => "a control character in a string",
            Self::TooDeep => return write!(out, "it nests over {DEEPEST} deep"),
        })
    }
}
