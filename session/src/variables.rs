//! Substitutes `${name}`, and remembers where, so that errors can point into the script.

use std::ops::Range;

use skep_parser::{TokenClass, classify};
use skep_types::{Error, Result};

/// How many bytes of values one statement may take in. It stops variables that double each other.
const BUDGET: usize = 64 << 20;

#[derive(Debug, Default)]
pub(crate) struct Substituted {
    pub text: String,
    /// Each reference's bytes in the original, and its value's in `text`.
    replacements: Vec<(Range<usize>, Range<usize>)>,
    /// The name in each of those references.
    names: Vec<String>,
    pub unset: Vec<Unset>,
}

/// A reference that stayed as it was typed.
#[derive(Debug)]
pub(crate) struct Unset {
    pub name: String,
    /// The bytes of the substituted text that it is, or that the value which holds it is.
    pub place: Range<usize>,
}

impl Unset {
    pub fn reference(&self) -> String {
        format!("${{{}}}", self.name)
    }

    pub fn has_namespace(&self) -> bool {
        let prefix = self.name.split_once(':').map(|(prefix, _)| prefix.to_ascii_lowercase());
        matches!(prefix.as_deref(), Some("hivevar" | "hiveconf" | "metaconf" | "env" | "system"))
    }

    pub fn error(&self) -> Error {
        Error::semantic(format!("the variable {} is not set", self.reference()))
    }
}

impl Substituted {
    pub fn unchanged(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Each reference's name, and its value's bytes in `text`.
    pub fn values(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        let values = self.names.iter().zip(&self.replacements);
        let is_set = |value: &Range<usize>| self.unset.iter().all(|unset| unset.place != *value);
        values.map(|(name, (_, value))| (&**name, value.clone())).filter(move |(_, v)| is_set(v))
    }

    /// The bytes of the original that `span` of the substituted text came from.
    pub fn original_span(&self, span: Range<usize>) -> Range<usize> {
        let original = |offset: usize, is_end: bool| {
            let passed = |value: &Range<usize>| value.start + usize::from(is_end) <= offset;
            match self.replacements.iter().rfind(|(_, value)| passed(value)) {
                None => offset,
                Some((reference, value)) if offset >= value.end => {
                    reference.end + offset - value.end
                }
                Some((reference, _)) => {
                    if is_end {
                        reference.end
                    } else {
                        reference.start
                    }
                }
            }
        };
        let start = original(span.start, false);
        start..original(span.end, true).max(start)
    }
}

pub(crate) struct Substitution<'a> {
    lookup: &'a dyn Fn(&str) -> Option<String>,
    max_depth: usize,
    budget: usize,
    /// The names that the reference being expanded led to, and that are not set.
    missing: Vec<String>,
}

impl<'a> Substitution<'a> {
    pub fn new(lookup: &'a dyn Fn(&str) -> Option<String>, max_depth: usize) -> Self {
        Self { lookup, max_depth, budget: BUDGET, missing: Vec::new() }
    }

    /// As in Hive, it reaches inside string literals, and unknown names stay as typed.
    pub fn apply(mut self, statement: &str, is_sql: bool) -> Result<Substituted> {
        // A value of several lines would break out of a comment.
        let comments: Vec<_> = classify(statement)
            .filter(|(class, span)| {
                is_sql && *class == TokenClass::Comment && statement[span.start..].starts_with("--")
            })
            .map(|(_, span)| span)
            .collect();
        self.expand(statement, &comments, 0)
    }

    fn expand(&mut self, text: &str, skip: &[Range<usize>], depth: usize) -> Result<Substituted> {
        let mut result = Substituted::default();
        let (mut copied, mut searched) = (0, 0);
        while let Some(start) = text[searched..].find("${").map(|found| searched + found) {
            searched = start + 2;
            let comment = skip.get(skip.partition_point(|comment| comment.end <= start));
            let in_comment = comment.is_some_and(|comment| comment.contains(&start));
            let Some(length) = reference_length(&text[start..]).filter(|_| !in_comment) else {
                continue;
            };
            let reference = start..start + length;
            searched = reference.end;
            let name = &text[start + 2..reference.end - 1];
            let value = self.value(name, depth);
            let value = value.map_err(|error| Error { span: Some(reference.clone()), ..error })?;
            result.text.push_str(&text[copied..start]);
            copied = reference.end;
            let place = result.text.len()..result.text.len() + value.len();
            if depth == 0 {
                let unset = self.missing.drain(..).map(|name| Unset { name, place: place.clone() });
                result.unset.extend(unset);
                result.names.push(name.into());
                result.replacements.push((reference, place));
            }
            result.text.push_str(&value);
        }
        result.text.push_str(&text[copied..]);
        Ok(result)
    }

    fn value(&mut self, name: &str, depth: usize) -> Result<String> {
        if depth >= self.max_depth {
            return Err(Error::semantic(format!(
                "variables refer to each other more than {} deep (hive.variable.substitute.depth)",
                self.max_depth
            )));
        }
        let name = self.expand(name, &[], depth + 1)?.text;
        let Some(value) = (self.lookup)(&name) else {
            self.missing.push(name.clone());
            return Ok(format!("${{{name}}}"));
        };
        self.budget = self.budget.checked_sub(value.len() + 64).ok_or_else(|| {
            Error::semantic(format!("variables expand to more than {} MB", BUDGET >> 20))
        })?;
        Ok(self.expand(&value, &[], depth + 1)?.text)
    }
}

/// The length of the reference that `text` starts with, if it has its `}`.
fn reference_length(text: &str) -> Option<usize> {
    const LONGEST: usize = 1000;
    let mut open = 0;
    for (offset, byte) in text.bytes().take(LONGEST).enumerate() {
        match byte {
            b'$' if text[offset..].starts_with("${") => open += 1,
            b'}' if open == 1 => return Some(offset + 1),
            b'}' => open -= 1,
            b' ' | b'\n' | b'$' => return None,
            _ => {}
        }
    }
    None
}
