//! Letter case.

use arrow::array::Array;
use skep_types::cast::cast;
use skep_types::function::{BoundScalar, Call};
use skep_types::text::decoded;
use skep_types::{HiveType, Result};

use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};
use crate::kernel::{ViewWriter, strict};
use crate::row_function;

pub const FUNCTIONS: &[Declaration] = &[
    scalar(&["upper", "ucase"], "upper(text)", "In upper case.", ("upper('Bee')", "BEE"), |call| {
        convert(call, str::make_ascii_uppercase, str::to_uppercase)
    }),
    scalar(&["lower", "lcase"], "lower(text)", "In lower case.", ("lower('Bee')", "bee"), |call| {
        convert(call, str::make_ascii_lowercase, str::to_lowercase)
    }),
    scalar(
        &["initcap"],
        "initcap(text)",
        "In lower case, but for the first letter and each one after white space.",
        ("initcap('the BEE-hive')", "The Bee-hive"),
        |call| row_function!(call, |text: &str| -> String { initcap(text) }),
    ),
];

fn convert(
    call: &Call,
    ascii: impl Fn(&mut str) + Clone + Send + Sync + 'static,
    unicode: fn(&str) -> String,
) -> Result<BoundScalar> {
    call.takes(&[HiveType::String], 1)?;
    let ty = if call.ty(0).is_text() { call.ty(0).clone() } else { HiveType::String };
    let context = std::sync::Arc::new(call.context.clone());
    strict(vec![ty.clone()], ty.clone(), move |args, rows| {
        let strings = decoded(&args[0].to_array(rows)?);
        let (mut writer, mut all_ascii) = (ViewWriter::<String>::new(rows), true);
        for row in 0..rows {
            let text = strings.value(row);
            let is_ascii = text.is_ascii();
            all_ascii &= is_ascii;
            writer.push(|out| {
                let start = out.len();
                if is_ascii {
                    out.push_str(text);
                    ascii(&mut out[start..]);
                } else {
                    out.push_str(&unicode(text));
                }
            })?;
        }
        let converted = writer.finish(strings.nulls().cloned());
        // A letter such as ß grows, perhaps beyond the length of a VARCHAR.
        if all_ascii { Ok(converted) } else { cast(&converted, &HiveType::String, &ty, &context) }
    })
}

fn initcap(text: &str) -> String {
    let mut starts_word = true;
    let lower = text.to_lowercase();
    let letters = lower.chars().map(|c| {
        // Java's white space leaves out the spaces that do not break a line.
        let space =
            c.is_whitespace() && !matches!(c, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}');
        let mut upper = c.to_uppercase();
        match std::mem::replace(&mut starts_word, space) && upper.len() == 1 {
            true => upper.next().unwrap_or(c),
            false => c,
        }
    });
    letters.collect()
}
