//! How the binder words a mistake.

use skep_types::{Error, Result};

/// A user's mistake, with Hive's number for it.
pub(super) fn mistake(code: u32, message: impl Into<String>) -> Error {
    Error::semantic(message).with_code(code)
}

/// Moves an error out of the stored text of a view, macro or constraint, where its span points.
pub(super) fn inside(what: &str, error: Error) -> Error {
    let message = match error.is_in_stored_text {
        true => error.message,
        false => format!("in the {what}: {}", error.message),
    };
    Error { message, span: None, is_in_stored_text: true, ..error }
}

pub(super) fn parse_stored<T>(parsed: skep_parser::Result<T>) -> Result<T> {
    parsed.map_err(|error| Error::semantic(error.message))
}

/// The end of a message about an unknown name: the known name most like it, if one is.
pub(super) fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LONGEST: usize = 256;
    let comparable = known.into_iter().filter(|k| k.len().max(name.len()) <= LONGEST && *k != name);
    let best = comparable.map(|known| (strsim::osa_distance(name, known), known)).min();
    match best {
        Some((distance, known)) if distance <= name.len().max(known.len()) / 2 => {
            format!("; did you mean '{known}'?")
        }
        _ => String::new(),
    }
}
