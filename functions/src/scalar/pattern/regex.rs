//! Functions that search and replace by regular expressions, as Java does.

use skep_types::Result;
use skep_types::text::Chars;

use super::matcher::JavaRegex;
use crate::declaration::{Declaration, scalar};
use crate::kernel::Compiled;
use crate::{row_function, writing_function};

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["rlike", "regexp"],
        "text RLIKE regex",
        "Whether a Java regular expression matches somewhere in the text.",
        ("'cell 42' RLIKE '[0-9]+$'", "true"),
        |call| {
            let mut regexes = Compiled::new(call, 1, JavaRegex::new)?;
            row_function!(call, |text: Chars, pattern: &str| -> Result<bool> {
                // In Hive an empty pattern matches nothing.
                Ok(!pattern.is_empty() && regexes.of(pattern)?.is_match(text)?)
            })
        },
    ),
    scalar(
        &["regexp_extract"],
        "regexp_extract(text, regex [, group])",
        "A group of the first match, by default group 1. An empty text if nothing matches.",
        ("regexp_extract('id=42;', '([a-z]+)=([0-9]+)', 2)", "42"),
        |call| {
            let mut regexes = Compiled::new(call, 1, JavaRegex::new)?;
            row_function!(call, |text: Chars,
                                 pattern: &str,
                                 group: Option<i32>|
             -> Result<Option<Chars>> {
                let found = regexes.of(pattern)?.extract(text, group.unwrap_or(1))?;
                Ok(found.unwrap_or(Some(text.before(0))))
            })
        },
    ),
    scalar(
        &["regexp_replace"],
        "regexp_replace(text, regex, replacement)",
        "With every match replaced. `$1` or `${name}` in the replacement is a group.",
        ("regexp_replace('a=1 b=2', '(.)=(.)', '$2:$1')", "1:a 2:b"),
        |call| {
            let mut regexes = Compiled::new(call, 1, JavaRegex::new)?;
            writing_function!(call, String, |out,
                                             text: Chars,
                                             regex: &str,
                                             with: Chars|
             -> Result<()> {
                regexes.of(regex)?.replace(text, with, out)
            })
        },
    ),
];
