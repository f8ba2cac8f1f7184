//! XPath 1.0 over XML text.

mod axis;
mod document;
mod evaluate;
mod expression;
mod library;
mod path;
mod read;
mod value;

use skep_types::function::{BoundScalar, Call};
use skep_types::text::Strings;
use skep_types::{Error, HiveType, Result};

use self::document::Document;
use self::expression::Expression;
use self::value::{Focus, Value};
use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Compiled, Output, collect, strict};

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["xpath"],
        "xpath(xml, path)",
        "The texts and attribute values that the path selects.",
        ("xpath('<a><b>1</b><b>2</b></a>', 'a/b/text()')", r#"["1","2"]"#),
        |call| bind(call, node_values),
    ),
    scalar(
        &["xpath_string"],
        "xpath_string(xml, path)",
        "The text of the first node that the path selects, or an empty text.",
        ("xpath_string('<a><b>x</b></a>', 'a/b')", "x"),
        |call| bind(call, |value| value.map(|value| value.text().into_owned())),
    ),
    scalar(
        &["xpath_boolean"],
        "xpath_boolean(xml, path)",
        "Whether the path is true, or selects a node.",
        ("xpath_boolean('<a><b/></a>', 'a/c')", "false"),
        |call| bind(call, |value| value.map(Value::boolean)),
    ),
    scalar(
        &["xpath_double", "xpath_number"],
        "xpath_double(xml, path)",
        "The path's value as a DOUBLE, or NaN.",
        ("xpath_double('<a><b>1</b><b>2</b></a>', 'sum(a/b)')", "3.0"),
        |call| bind(call, |value| value.map(Value::number)),
    ),
    scalar(
        &["xpath_float"],
        "xpath_float(xml, path)",
        "The path's value as a FLOAT, or NaN.",
        ("xpath_float('<a>1.5</a>', 'a')", "1.5"),
        |call| bind(call, |value| value.map(|value| value.number() as f32)),
    ),
    scalar(
        &["xpath_long"],
        "xpath_long(xml, path)",
        "The path's value as a BIGINT, or 0.",
        ("xpath_long('<a>7.9</a>', 'a')", "7"),
        |call| bind(call, |value| value.map(|value| value.number() as i64)),
    ),
    scalar(
        &["xpath_int"],
        "xpath_int(xml, path)",
        "The path's value as an INT, or 0.",
        ("xpath_int('<a><b/><b/></a>', 'count(a/b)')", "2"),
        |call| bind(call, |value| value.map(|value| value.number() as i32)),
    ),
    scalar(
        &["xpath_short"],
        "xpath_short(xml, path)",
        "The path's value as a SMALLINT, or 0.",
        ("xpath_short('<a>x</a>', 'a')", "0"),
        |call| bind(call, |value| value.map(|value| value.number() as i32 as i16)),
    ),
];

/// `convert` is given nothing if the XML is empty or the path is no path.
fn bind<R: Output + 'static>(call: &Call, convert: fn(Option<&Value>) -> R) -> Result<BoundScalar> {
    let parameters = call.takes(&[HiveType::String, HiveType::String], 2)?;
    // In Hive only these two take a malformed path, and find nothing.
    let is_lenient = call.name == "xpath" || call.name == "xpath_string";
    let mut compiled =
        Compiled::new(call, 1, if is_lenient { path::parse } else { parse_or_fail })?;
    strict(parameters, R::ty(), move |args, rows| {
        let [texts, paths] = [&args[0], &args[1]].map(Strings::new);
        let mut document = Document::default();
        collect(args, rows, |row| -> Result<R> {
            let (xml, path) = (texts.value(row), paths.value(row));
            compiled.with(path, |expression| match expression {
                Some(expression) if !xml.is_empty() => {
                    read::read(xml, &mut document)?;
                    let failure = |error| Error::execution(format!("XPath '{path:.60}': {error}"));
                    Ok(convert(Some(
                        &Focus::root(&document).evaluate(expression).map_err(failure)?,
                    )))
                }
                _ => Ok(convert(None)),
            })?
        })
    })
}

fn parse_or_fail(text: &str) -> Result<Option<Expression>> {
    let invalid = || Error::semantic(format!("invalid XPath '{text:.80}'"));
    path::parse(text)?.ok_or_else(invalid).map(Some)
}

fn node_values(value: Option<&Value>) -> Result<Vec<String>> {
    match value {
        Some(Value::Nodes(document, nodes)) => {
            Ok(nodes.iter().filter_map(|&id| document.listed_value(id)).map(String::from).collect())
        }
        Some(_) => Err(Error::execution("xpath: the path must select nodes")),
        None => Ok(Vec::new()),
    }
}
