//! What makes a statement wrong before it is parsed: bytes that were not UTF-8, a secret that was
//! cut in two, and variables that are not set.

use skep_parser::{CommandKind, ScriptStatement, TokenClass, classify, parse_command};
use skep_types::{Error, Result};

use crate::variables::{Substituted, Unset};
use crate::{Script, secrets, settings};

pub(super) fn check_encoding(script: &Script, statement: &ScriptStatement) -> Result<()> {
    let replaced = script.replaced_in(&statement.span);
    if replaced.is_empty() {
        return Ok(());
    }
    let is_code = code_of(statement.text);
    let Some(at) = replaced.iter().map(|at| at - statement.span.start).find(|at| is_code(*at))
    else {
        return Ok(());
    };
    let error =
        Error::semantic("this is not UTF-8, as only a comment may be; save the script as UTF-8");
    Err(error.at(at..at + char::REPLACEMENT_CHARACTER.len_utf8()))
}

/// The parser would quote the rest of a secret.
pub(super) fn check_is_whole(script: &Script, statement: &ScriptStatement) -> Result<()> {
    match secrets::is_rest_of_secret(&script.text, statement) {
        true => Err(Error::semantic("a ';' ended the SET before this; in a value, write '\\;'")),
        false => Ok(()),
    }
}

/// Returns the references that may stay as text, unless they turn out to be in a partition's
/// value or a path. `written` is the statement before substitution.
pub(super) fn check_variables(written: &str, statement: &Substituted) -> Result<Vec<String>> {
    if statement.unset.is_empty() {
        return Ok(Vec::new());
    }
    let is_code = code_of(written);
    let counts = |unset: &&Unset| {
        // `${name}` is also how a regular expression's replacement names a group.
        is_code(statement.original_span(unset.place.clone()).start)
            && !statement.text.contains(&format!("(?<{}>", unset.name))
    };
    let command = parse_command(&statement.text);
    let mut left = Vec::new();
    for unset in statement.unset.iter().filter(counts) {
        let is_wrong = match command.as_ref().map(|command| (command.kind, &command.argument)) {
            // A value may refer to what is set later, unless skep itself goes by it.
            Some((CommandKind::Set, argument)) => {
                let name = argument.split('=').next().unwrap_or_default().trim();
                if !name.contains("${")
                    && !settings::is_honoured(name.trim_start_matches("hiveconf:"))
                {
                    continue;
                }
                true
            }
            None | Some((CommandKind::Shell, _)) => unset.has_namespace(),
            // The other commands take paths.
            Some(_) => true,
        };
        if is_wrong {
            return Err(unset.error().at(unset.place.clone()));
        }
        left.push(unset.reference());
    }
    Ok(left)
}

/// Tells whether an offset of `statement` is outside its comments.
fn code_of(statement: &str) -> impl Fn(usize) -> bool {
    let command = parse_command(statement);
    let comments = classify(statement).filter(|(class, _)| *class == TokenClass::Comment);
    let comments: Vec<_> = comments.map(|(_, span)| span).collect();
    move |at| match command {
        // A command has comments of its own kind, and leaves them out of its argument.
        Some(_) => parse_command(&format!("{}?{}", &statement[..at], &statement[at..])) != command,
        None => {
            let next = comments.partition_point(|comment| comment.end <= at);
            !comments.get(next).is_some_and(|comment| comment.contains(&at))
        }
    }
}
