//! Chooses what may stand at the cursor, from the words around it.

use skep_parser::{CommandKind, TokenClass, classify, keywords, parse_command, split_script};

use crate::Session;

pub enum Completion {
    Path,
    /// Replacements for the text from `start` to the cursor.
    Words {
        start: usize,
        words: Vec<String>,
    },
}

const BEFORE_A_TABLE: &[&str] = &[
    "from",
    "join",
    "table",
    "into",
    "describe",
    "desc",
    "view",
    "partitions",
    "formatted",
    "extended",
];

pub fn complete(session: &Session, text: &str, cursor: usize) -> Completion {
    let statements = split_script(text);
    let current = statements.iter().rfind(|statement| statement.span.start <= cursor);
    let current = current.filter(|statement| !statement.terminated || cursor <= statement.span.end);
    let (statement, before) = current.map_or(("", ""), |s| (s.text, &text[s.span.start..cursor]));
    let typed =
        &before[before.trim_end_matches(|c: char| c.is_alphanumeric() || "_.".contains(c)).len()..];
    let earlier = &before[..before.len() - typed.len()];

    let (typed, names) = match parse_command(earlier).map(|command| command.kind) {
        Some(CommandKind::Set | CommandKind::Reset) if earlier.contains('=') => (typed, Vec::new()),
        Some(CommandKind::Set | CommandKind::Reset) => {
            (typed, crate::settings::declared().map(|setting| setting.key.into()).collect())
        }
        Some(_) => return Completion::Path,
        None if classify(before).last().is_some_and(|(class, _)| class == TokenClass::String) => {
            return Completion::Path;
        }
        None => match typed.rsplit_once('.') {
            Some((qualifier, typed)) => (typed, members(session, statement, qualifier)),
            None => (typed, names_after(session, statement, earlier, typed)),
        },
    };
    let prefix = typed.to_lowercase();
    let matching = names.into_iter().filter(|name| name.to_lowercase().starts_with(&prefix));
    let mut words: Vec<_> = matching.collect();
    words.sort();
    words.dedup();
    Completion::Words { start: cursor - typed.len(), words }
}

fn names_after(session: &Session, statement: &str, earlier: &str, typed: &str) -> Vec<String> {
    let previous = tokens(earlier).pop().unwrap_or_default();
    if matches!(previous.as_str(), "use" | "database" | "schema") {
        return session.database_names();
    }
    let mut names = Vec::new();
    if BEFORE_A_TABLE.contains(&previous.as_str()) {
        names.extend(session.table_names(session.database()));
        names.extend(session.database_names().into_iter().filter(|_| !typed.is_empty()));
    } else if !previous.is_empty() {
        for relation in relations(session, statement) {
            names.extend(session.column_names(&relation.database, &relation.table));
        }
    }
    // The user's own names come alone while any of them fits.
    if names.iter().any(|name| name.starts_with(&typed.to_lowercase())) {
        return names;
    } else if !previous.is_empty() {
        names.extend(
            session.function_names().into_iter().filter(|n| n.starts_with(char::is_alphabetic)),
        );
    }
    names.extend(keywords().chain(["source", "reset", "dfs", "quit", "help"]).map(String::from));
    let lower = typed.contains(char::is_lowercase);
    names.iter().map(|name| if lower { name.to_lowercase() } else { name.to_uppercase() }).collect()
}

/// The columns of a table or alias, or the tables of a database.
fn members(session: &Session, statement: &str, qualifier: &str) -> Vec<String> {
    let qualifier = qualifier.to_lowercase();
    let mut names = session.table_names(&qualifier);
    for relation in relations(session, statement) {
        if relation.table == qualifier || relation.alias.as_ref() == Some(&qualifier) {
            names.extend(session.column_names(&relation.database, &relation.table));
        }
    }
    names
}

struct Relation {
    database: String,
    table: String,
    alias: Option<String>,
}

/// What may be a table that the statement names, before or after the cursor.
fn relations(session: &Session, statement: &str) -> Vec<Relation> {
    let tokens = tokens(statement);
    let tokens: Vec<_> = tokens.iter().map(String::as_str).filter(|token| *token != "as").collect();
    let mut relations = Vec::new();
    let mut in_from = false;
    for (index, &token) in tokens.iter().enumerate() {
        in_from = token == "from" || (in_from && !matches!(token, "select" | "where" | "by"));
        if !(BEFORE_A_TABLE.contains(&token) || (in_from && token == ",")) {
            continue;
        }
        let (database, table, rest) = match &tokens[index + 1..] {
            [database, ".", table, rest @ ..] => (*database, *table, rest),
            [file, rest @ ..] if file.starts_with(['\'', '"']) => {
                ("", file.trim_matches(['\'', '"']), rest)
            }
            [table, rest @ ..] => (session.database(), *table, rest),
            [] => break,
        };
        let alias = rest.first().map(|alias| alias.to_string());
        relations.push(Relation { database: database.into(), table: table.into(), alias });
    }
    relations
}

/// Words are in lower case and without backticks.
fn tokens(text: &str) -> Vec<String> {
    let token = |(class, span): (TokenClass, std::ops::Range<usize>)| match class {
        TokenClass::Comment => None,
        TokenClass::String => Some(text[span].into()),
        _ => {
            Some(text[span].trim().trim_matches('`').to_lowercase()).filter(|word| !word.is_empty())
        }
    };
    classify(text).filter_map(token).collect()
}
