//! A script, and a failure placed in it.

use std::fmt;
use std::fs;
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use skep_types::{Error, ErrorKind, Result};

use crate::secrets;

/// How many characters of a long line are quoted on each side of an error's start.
const QUOTED: usize = 50;

#[derive(Clone, Debug)]
pub struct Script {
    /// What errors call it.
    pub name: String,
    pub text: String,
    /// The number of its first line.
    pub first_line: usize,
}

impl Script {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), first_line: 1 }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).map_err(|cause| Error::file("read", path, cause))?;
        let text = String::from_utf8(bytes).map_err(|invalid| {
            let valid = &invalid.as_bytes()[..invalid.utf8_error().valid_up_to()];
            let line = valid.split(|byte| *byte == b'\n').count();
            Error::file(
                "read",
                path,
                format_args!("line {line} is not UTF-8; save the file as UTF-8"),
            )
        })?;
        Ok(Self::new(path.display().to_string(), text))
    }

    /// Places `error` at `span` of the script.
    pub(crate) fn failure(&self, error: Error, span: Range<usize>) -> Failure {
        let text = secrets::masked(&self.text);
        let (before, after) = text.split_at(text.floor_char_boundary(span.start));
        let line = self.first_line + before.matches('\n').count();
        let before = before.rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}');
        let after = after.lines().next().unwrap_or_default();
        let column = before.chars().count() + 1;

        let head = match before.char_indices().nth_back(QUOTED) {
            Some((cut, _)) => format!("...{}", &before[cut..]),
            None => before.into(),
        };
        let (tail, rest) = match after.char_indices().nth(QUOTED) {
            Some((cut, _)) => (&after[..cut], "..."),
            None => (after, ""),
        };
        let marked = head.len()..head.len() + tail.floor_char_boundary(span.len());
        let quote = format!("{head}{tail}{rest}");
        Failure { error, script: self.name.clone(), line, column, quote, marked }
    }
}

/// A failed statement's error, at the place in the script that is at fault, or else at the
/// statement's start. It displays as the `FAILED: ` line.
#[derive(Clone, Debug)]
pub struct Failure {
    pub error: Error,
    pub script: String,
    /// Lines and columns count from 1, and a column is a character.
    pub line: usize,
    pub column: usize,
    quote: String,
    marked: Range<usize>,
}

impl Failure {
    /// The line at fault, with carets under the place.
    pub fn snippet(&self, colour: bool) -> String {
        let source = Snippet::source(&self.quote)
            .line_start(self.line)
            .annotation(AnnotationKind::Primary.span(self.marked.clone()));
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[Group::with_level(Level::ERROR).element(source)])
    }

    /// The exit status that Hive's CLI gives: its error code, modulo 256.
    pub fn status(&self) -> u8 {
        const UNNUMBERED: u32 = 40000;
        let code = self.error.code.unwrap_or(match self.error.kind {
            ErrorKind::Parse | ErrorKind::Semantic | ErrorKind::Unsupported => UNNUMBERED,
            ErrorKind::Execution | ErrorKind::Internal => 1,
            ErrorKind::Cancelled => 130,
        });
        // Unlike Hive, never 0.
        (code as u8).max(1)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let class = match self.error.kind {
            ErrorKind::Parse => "ParseException",
            ErrorKind::Semantic | ErrorKind::Unsupported => "SemanticException",
            ErrorKind::Execution | ErrorKind::Cancelled | ErrorKind::Internal => "Execution Error,",
        };
        write!(f, "FAILED: {class} ")?;
        if let Some(code) = self.error.code {
            write!(f, "[Error {code}]: ")?;
        }
        write!(f, "{}:{}:{}: {}", self.script, self.line, self.column, self.error)
    }
}
