//! What the line editor asks of skep: colours, completions, and whether a statement is whole.

use std::borrow::Cow;

use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::Hinter;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Context, Helper};
use skep_parser::{TokenClass, classify};

use super::completion::{self, Completion};
use super::interpreter::Interpreter;

pub struct Editing<'a>(pub &'a mut dyn Interpreter);

impl Helper for Editing<'_> {}

impl Hinter for Editing<'_> {
    type Hint = String;
}

impl Validator for Editing<'_> {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let is_whole = self.0.is_whole(context.input());
        Ok(if is_whole { ValidationResult::Valid(None) } else { ValidationResult::Incomplete })
    }
}

impl Highlighter for Editing<'_> {
    fn highlight<'l>(&self, text: &'l str, _: usize) -> Cow<'l, str> {
        let paint = |(class, span): (TokenClass, std::ops::Range<usize>)| {
            let colour = match class {
                TokenClass::Keyword => "1;34",
                TokenClass::String => "32",
                TokenClass::Number => "33",
                TokenClass::Variable => "35",
                TokenClass::Comment => "2",
                TokenClass::Identifier | TokenClass::Plain => return Cow::from(&text[span]),
            };
            format!("\x1b[{colour}m{}\x1b[0m", &text[span]).into()
        };
        classify(text).map(paint).collect::<String>().into()
    }

    /// Any edit may change the class of what is already there.
    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        kind != CmdKind::MoveCursor
    }
}

impl Completer for Editing<'_> {
    type Candidate = Pair;

    fn complete(
        &self,
        text: &str,
        cursor: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        let Some(session) = self.0.session() else { return Ok((cursor, Vec::new())) };
        let (start, mut pairs) = match completion::complete(session, text, cursor) {
            Completion::Path => FilenameCompleter::new().complete_path(text, cursor)?,
            Completion::Words { start, words } => {
                let pair = |word: String| Pair { display: word.clone(), replacement: word };
                (start, words.into_iter().map(pair).collect())
            }
        };
        // The editor would show them raw.
        pairs.retain(|pair| !pair.replacement.contains(crate::terminal::is_unsafe));
        Ok((start, pairs))
    }
}
