//! A script, and a failure placed in it.

use std::fmt;
use std::fs;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use skep_parser::ast::Parameter;
use skep_types::{Error, ErrorKind, Result, codes};

use crate::secrets::Secrets;
use crate::terminal;

/// How many characters of a long line are quoted on each side of an error's start.
const QUOTED: usize = 50;

#[derive(Clone, Debug)]
pub struct Script {
    /// What errors call it.
    pub name: String,
    pub text: String,
    /// The number of its first line.
    pub first_line: usize,
    /// Where `text` has U+FFFD for bytes that were not UTF-8.
    replaced: Vec<usize>,
    /// For the `?` marks of a script of one statement.
    pub(crate) parameters: Option<Arc<[Parameter]>>,
}

impl Script {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let (name, text) = (name.into(), text.into());
        Self { name, text, first_line: 1, replaced: Vec::new(), parameters: None }
    }

    /// Comments may be in any encoding. A statement with other bytes that are not UTF-8 will fail.
    pub fn decode(name: impl Into<String>, bytes: &[u8]) -> Self {
        let mut script = Self::new(name, String::from_utf8_lossy(bytes));
        let mut offset = 0;
        for chunk in bytes.utf8_chunks().filter(|chunk| !chunk.invalid().is_empty()) {
            script.replaced.push(offset + chunk.valid().len());
            offset += chunk.valid().len() + char::REPLACEMENT_CHARACTER.len_utf8();
        }
        script
    }

    pub fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).map_err(|cause| Error::file("read", path, cause))?;
        Ok(Self::decode(path.display().to_string(), &bytes))
    }

    /// With blanks in place of these parts, so that the rest keeps its lines and columns.
    pub fn without(&self, parts: &[Range<usize>]) -> Self {
        let mut script = self.clone();
        for part in parts {
            let blanks =
                self.text[part.clone()].bytes().map(|b| if b == b'\n' { '\n' } else { ' ' });
            script.text.replace_range(part.clone(), &blanks.collect::<String>());
            script.replaced.retain(|at| !part.contains(at));
        }
        script
    }

    /// The number of the line that holds this offset.
    pub(crate) fn line_at(&self, offset: usize) -> usize {
        self.first_line + self.text[..offset].matches('\n').count()
    }

    pub(crate) fn named(self, name: String) -> Self {
        Self { name, ..self }
    }

    /// Fails unless it was all UTF-8.
    pub fn check_encoding(&self) -> Result<()> {
        let line = self.replaced.first().map(|at| self.line_at(*at));
        line.map_or(Ok(()), |line| {
            Err(Error::semantic(format!("{}:{line}: this is not UTF-8", self.name)))
        })
    }

    /// The offsets within `span` at which decoding changed the text.
    pub(crate) fn replaced_in(&self, span: &Range<usize>) -> &[usize] {
        let [start, end] =
            [span.start, span.end].map(|edge| self.replaced.partition_point(|at| *at < edge));
        &self.replaced[start..end]
    }

    /// Places `error` at `span` of the script.
    pub(crate) fn failure(&self, error: Error, span: Range<usize>, secrets: &Secrets) -> Failure {
        let start = self.text.floor_char_boundary(span.start);
        let line = self.line_at(start);
        // Only the statements on the line are looked at, since a check may find many errors.
        let line_start = self.text[..start].rfind('\n').unwrap_or(0);
        let line_end = self.text[start..].find('\n').map_or(self.text.len(), |end| start + end);
        let (mut from, mut to) = (0, self.text.len());
        for end in skep_parser::split_script(&self.text).iter().map(|statement| statement.span.end)
        {
            from = if end < line_start { end } else { from };
            to = if end >= line_end { to.min(end) } else { to };
        }
        let text = secrets.mask_script(&self.text[from..to]);
        let (before, after) = text.split_at(text.floor_char_boundary(start - from));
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
        let (marked, tail) = tail.split_at(tail.floor_char_boundary(span.len()));
        let [head, marked, tail] = [&*head, marked, tail]
            .map(|part| part.replace(|c| c != '\t' && terminal::is_unsafe(c), "\u{fffd}"));
        let quote = format!("{head}{marked}{tail}{rest}");
        let marked = head.len()..head.len() + marked.len();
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

    /// Hive's number for it.
    pub fn code(&self) -> u32 {
        const UNNUMBERED: u32 = 40000;
        self.error.code.unwrap_or(match self.error.kind {
            ErrorKind::Parse | ErrorKind::Semantic | ErrorKind::Unsupported => UNNUMBERED,
            ErrorKind::Execution | ErrorKind::Conflict | ErrorKind::Internal => 1,
            ErrorKind::Cancelled => 130,
        })
    }

    /// The exit status that Hive's CLI gives: the code, modulo 256. Unlike Hive's, it is never 0.
    pub fn status(&self) -> u8 {
        (self.code() as u8).max(1)
    }

    /// The SQLSTATE that HiveServer2 gives.
    pub fn sql_state(&self) -> &'static str {
        match self.code() {
            codes::INVALID_TABLE
            | codes::TABLE_ALREADY_EXISTS
            | codes::COLUMN_ALIAS_ALREADY_EXISTS => "42S02",
            codes::INVALID_ARGUMENT_LENGTH => "21000",
            ..codes::INVALID_TABLE => "08S01",
            _ => "42000",
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let class = match self.error.kind {
            ErrorKind::Parse => "ParseException",
            ErrorKind::Semantic | ErrorKind::Unsupported => "SemanticException",
            ErrorKind::Execution
            | ErrorKind::Conflict
            | ErrorKind::Cancelled
            | ErrorKind::Internal => "Execution Error,",
        };
        write!(f, "FAILED: {class} ")?;
        if let Some(code) = self.error.code {
            write!(f, "[Error {code}]: ")?;
        }
        write!(f, "{}:{}:{}: {}", self.script, self.line, self.column, self.error)
    }
}
