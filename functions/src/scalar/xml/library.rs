//! The functions that an XPath can call.

use std::borrow::Cow;

use skep_types::Result;

use super::document::{Document, NodeId, is_blank};
use super::expression::Expression;
use super::value::Value::{self, Boolean, Number, Text};
use super::value::{Focus, Function};

/// Hive has these too. They read a DTD, or belong to XSLT.
pub const UNSUPPORTED: &[&str] = &[
    "id",
    "key",
    "generate-id",
    "system-property",
    "function-available",
    "element-available",
    "unparsed-entity-uri",
];

/// These are about the node in focus, unless they are given an argument.
const ABOUT_FOCUS: &[&str] = &[
    "name",
    "local-name",
    "namespace-uri",
    "string",
    "string-length",
    "normalize-space",
    "number",
];

/// Gives nothing if no function has that name and so many arguments.
pub fn call(name: &str, mut arguments: Vec<Expression>) -> Option<Expression> {
    if arguments.is_empty() && ABOUT_FOCUS.contains(&name) {
        arguments.push(Expression::Context);
    }
    let function: Function = match (name, arguments.len()) {
        ("current", 0) => return Some(Expression::Root),
        ("last", 0) => |focus, _| Ok(Number(focus.size as f64)),
        ("position", 0) => |focus, _| Ok(Number(focus.position as f64)),
        ("count", 1) => |_, args| Ok(Number(args[0].nodes()?.len() as f64)),
        ("name", 1) => |focus, args| of_first(focus, &args[0], Document::name),
        ("local-name", 1) => |focus, args| of_first(focus, &args[0], Document::local_name),
        // Hive reads no namespaces, and so no `xml:lang` either.
        ("namespace-uri", 1) => |focus, args| of_first(focus, &args[0], |_, _| ""),
        ("false", 0) | ("lang", 1) => |_, _| Ok(Boolean(false)),
        ("true", 0) => |_, _| Ok(Boolean(true)),
        ("boolean", 1) => |_, args| Ok(Boolean(args[0].boolean())),
        ("not", 1) => |_, args| Ok(Boolean(!args[0].boolean())),
        ("string", 1) => |_, args| Ok(Text(args[0].text())),
        ("concat", 2..) => {
            |_, args| Ok(Text(args.iter().map(Value::text).collect::<String>().into()))
        }
        ("starts-with", 2) => |_, args| Ok(Boolean(args[0].text().starts_with(&*args[1].text()))),
        ("contains", 2) => |_, args| Ok(Boolean(args[0].text().contains(&*args[1].text()))),
        ("substring-before", 2) => |_, args| Ok(beside(args, |(before, _)| before)),
        ("substring-after", 2) => |_, args| Ok(beside(args, |(_, after)| after)),
        ("substring", 2 | 3) => |_, args| Ok(Text(substring(args))),
        ("string-length", 1) => |_, args| Ok(Number(args[0].text().chars().count() as f64)),
        ("normalize-space", 1) => |_, args| {
            let text = args[0].text();
            let words: Vec<_> = text.split(is_blank).filter(|word| !word.is_empty()).collect();
            Ok(Text(words.join(" ").into()))
        },
        ("translate", 3) => |_, args| {
            let (from, to) = (args[1].text(), args[2].text());
            let translated = |c| {
                from.chars().position(|known| known == c).map_or(Some(c), |at| to.chars().nth(at))
            };
            Ok(Text(args[0].text().chars().filter_map(translated).collect()))
        },
        ("number", 1) => |_, args| Ok(Number(args[0].number())),
        ("sum", 1) => |focus, args| {
            let numbers = args[0].nodes()?.iter().map(|&id| Text(focus.document.text(id)).number());
            Ok(Number(numbers.fold(0.0, |sum, number| sum + number)))
        },
        ("floor", 1) => |_, args| Ok(Number(args[0].number().floor())),
        ("ceiling", 1) => |_, args| Ok(Number(args[0].number().ceil())),
        ("round", 1) => |_, args| Ok(Number(round(args[0].number()))),
        _ => return None,
    };
    Some(Expression::Call(function, arguments))
}

fn of_first<'a>(
    focus: Focus<'a>,
    nodes: &Value,
    property: fn(&Document, NodeId) -> &str,
) -> Result<Value<'a>> {
    Ok(Text(nodes.nodes()?.first().map_or("", |&id| property(focus.document, id)).into()))
}

/// One side of the first place where argument 2 stands in argument 1.
fn beside<'a>(args: &[Value], side: for<'t> fn((&'t str, &'t str)) -> &'t str) -> Value<'a> {
    Text(args[0].text().split_once(&*args[1].text()).map_or("", side).to_owned().into())
}

fn substring<'a>(args: &[Value]) -> Cow<'a, str> {
    let start = round(args[1].number());
    let end = args.get(2).map_or(f64::INFINITY, |length| start + round(length.number()));
    let text = args[0].text();
    let numbered = (1u32..).zip(text.chars());
    numbered.filter(|(at, _)| (start..end).contains(&f64::from(*at))).map(|(_, c)| c).collect()
}

/// Halves go up, also below zero.
fn round(number: f64) -> f64 {
    (number + 0.5).floor().copysign(number)
}
