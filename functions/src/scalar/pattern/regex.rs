//! Functions of regular expressions, which search, split and replace as Java does.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::BinaryViewArray;
use skep_types::function::{BoundScalar, Call};
use skep_types::{HiveType, Result};

use super::matcher::JavaRegex;
use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Compiled, Strings, map_array, null_aware};
use crate::row_function;

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["rlike", "regexp"],
        "text RLIKE regex",
        "Whether a Java regular expression matches somewhere in the text.",
        ("'cell 42' RLIKE '[0-9]+$'", "true"),
        |call| {
            let mut regex = Compiled::new(call, 1, JavaRegex::new)?;
            row_function!(call, |text: &str, pattern: &str| -> Result<bool> {
                // In Hive an empty pattern matches nothing.
                Ok(!pattern.is_empty() && regex.with(pattern, |regex| regex.is_match(text))??)
            })
        },
    ),
    scalar(
        &["regexp_extract"],
        "regexp_extract(text, regex [, group])",
        "A group of the first match, by default group 1. An empty text if nothing matches.",
        ("regexp_extract('id=42;', '([a-z]+)=([0-9]+)', 2)", "42"),
        |call| {
            let mut regex = Compiled::new(call, 1, JavaRegex::new)?;
            row_function!(call, |text: &str,
                                 pattern: &str,
                                 group: Option<i32>|
             -> Result<Option<&str>> {
                let found =
                    regex.with(pattern, |regex| regex.extract(text, group.unwrap_or(1)))??;
                Ok(found.unwrap_or(Some("")))
            })
        },
    ),
    scalar(
        &["regexp_replace"],
        "regexp_replace(text, regex, replacement)",
        "With every match replaced. `$1` or `${name}` in the replacement is a group.",
        ("regexp_replace('a=1 b=2', '(.)=(.)', '$2:$1')", "1:a 2:b"),
        |call| {
            let mut regex = Compiled::new(call, 1, JavaRegex::new)?;
            row_function!(call, |text: &str, pattern: &str, with: &str| -> Result<String> {
                regex.with(pattern, |regex| regex.replace(text, with))?
            })
        },
    ),
    scalar(
        &["split"],
        "split(text, regex)",
        "The pieces between the matches, empty ones included.",
        ("split('a,b;;c', '[,;]')", r#"["a","b","","c"]"#),
        |call| {
            let mut regex = Compiled::new(call, 1, JavaRegex::new)?;
            row_function!(call, |text: &str, pattern: &str| -> Result<Vec<&str>> {
                regex.with(pattern, |regex| regex.split(text, usize::MAX))?
            })
        },
    ),
    scalar(
        &["str_to_map"],
        "str_to_map(text [, between_entries [, after_key]])",
        "A map of the text's entries. The delimiters are regular expressions, by default `,` and \
         `:`. A NULL text gives an empty map.",
        ("str_to_map('a:1,b')", r#"{"a":"1","b":null}"#),
        str_to_map,
    ),
];

fn str_to_map(call: &Call) -> Result<BoundScalar> {
    let parameters = call.takes(&[const { HiveType::String }; 3], 1)?;
    let mut between_entries = Compiled::new(call, 1, JavaRegex::new)?;
    let mut after_key = Compiled::new(call, 2, JavaRegex::new)?;
    let ty = HiveType::map(HiveType::String, HiveType::String);
    null_aware(parameters, ty, move |args, rows| {
        let columns: Vec<_> = args.iter().map(Strings::new).collect();
        let (mut keys, mut values, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        let mut places = HashMap::with_hasher(foldhash::fast::RandomState::default());
        for row in 0..rows {
            let argument = |index: usize| columns.get(index).and_then(|column| column.get(row));
            let mut entries = match argument(0) {
                Some(text) => between_entries
                    .with(argument(1).unwrap_or(","), |regex| regex.split(text, usize::MAX))??,
                None => Vec::new(),
            };
            // Java's split drops empty pieces at the end, unless the text itself is empty.
            while entries.last() == Some(&"") && argument(0) != Some("") {
                entries.pop();
            }
            places.clear();
            after_key.with(argument(2).unwrap_or(":"), |regex| -> Result<()> {
                for entry in entries {
                    let pieces = regex.split(entry, 2)?;
                    let place = *places.entry(pieces[0]).or_insert_with(|| {
                        keys.push(pieces[0]);
                        values.push(None);
                        keys.len() - 1
                    });
                    values[place] = pieces.get(1).copied();
                }
                Ok(())
            })??;
            lengths.push(places.len());
        }
        let (keys, values) =
            (BinaryViewArray::from_iter_values(keys), BinaryViewArray::from_iter(values));
        Ok(map_array(Arc::new(keys), Arc::new(values), lengths))
    })
}
