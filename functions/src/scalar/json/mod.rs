//! Functions of JSON text.

mod document;

use std::borrow::Cow;

use skep_types::cast::cast_value;
use skep_types::function::{BoundScalar, Call};
use skep_types::{Error, HiveType, QueryContext, Result, Value};

pub use self::document::Json;
use self::document::array_text;
use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Compiled, Input, strict};
use crate::row_function;

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["get_json_object"],
        "get_json_object(json, path)",
        "The value at a path of `$`, `.key`, `[n]` and `[*]`, as text. NULL if it is missing or \
         the JSON is invalid.",
        (r#"get_json_object('{"a": [{"b": 1}, {"b": 2}]}', '$.a[*].b')"#, "[1,2]"),
        |call| {
            let mut paths = Compiled::new(call, 1, |path| Ok(parse_path(path)))?;
            row_function!(call, |json: &str, path: &str| -> Result<Option<Cow<str>>> {
                paths.with(path, |steps| extract(json, steps.as_ref()?))
            })
        },
    ),
    scalar(
        &["json_read"],
        "json_read(json, type)",
        "JSON as a value of a constant type. Invalid JSON, or JSON of another shape, fails the \
         statement.",
        (r#"json_read('{"a": [1, 2]}', 'struct<a:array<int>>').a[1]"#, "2"),
        json_read,
    ),
];

#[derive(Clone)]
enum Step {
    /// Starts a path such as `$[0]`, which only an array has.
    RootArray,
    Key(String),
    /// `[n]` or, for `None`, `[*]`, one after the other.
    Indices(Vec<Option<usize>>),
}

fn parse_path(path: &str) -> Option<Vec<Step>> {
    let rest =
        path.strip_prefix('$').filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))?;
    // `$.[0]` is `$[0]`.
    let rest = rest.strip_prefix('.').filter(|rest| rest.starts_with('[')).unwrap_or(rest);
    let mut steps = Vec::from_iter(rest.starts_with('[').then_some(Step::RootArray));
    for (at, part) in rest.split('.').enumerate() {
        // In Hive a key ends, unnoticed, at the first character that is not one of these.
        let in_key = |c: char| c.is_ascii_alphanumeric() || "_-: \t\n\x0B\x0C\r".contains(c);
        match part.split(|c| !in_key(c)).next()? {
            "" if at == 0 => {}
            "" => return None,
            key => steps.push(Step::Key(key.into())),
        }
        let indices = part.split('[').skip(1).filter_map(|index| match index.split_once(']')?.0 {
            "*" => Some(None),
            digits => digits
                .starts_with(|c: char| c.is_ascii_digit())
                .then(|| digits.parse().ok())?
                .map(Some),
        });
        steps.extend(
            Some(indices.collect::<Vec<_>>()).filter(|all| !all.is_empty()).map(Step::Indices),
        );
    }
    Some(steps)
}

enum Found<'a> {
    One(Json<'a>),
    /// An array of values gathered from several places.
    Gathered(Vec<Json<'a>>),
}

impl<'a> Found<'a> {
    fn into_elements(self) -> Vec<Json<'a>> {
        match self {
            Self::One(value) => value.elements(),
            Self::Gathered(values) => values,
        }
    }

    fn follow(self, step: &Step) -> Option<Self> {
        match (self, step) {
            (Self::One(value), Step::RootArray) if !value.is_array() => None,
            (array, Step::RootArray) => Some(array),
            (Self::One(value), Step::Key(key)) if !value.is_array() => {
                value.member(key).map(Self::One)
            }
            // A key of an array is that key of each of its objects, with arrays flattened.
            (array, Step::Key(key)) => {
                let values =
                    array.into_elements().into_iter().filter_map(|element| element.member(key));
                let values = values.filter(|value| !value.is_null());
                let values: Vec<_> = values
                    .flat_map(|v| if v.is_array() { v.elements() } else { vec![v] })
                    .collect();
                (!values.is_empty()).then_some(Self::Gathered(values))
            }
            (array, Step::Indices(indices)) => {
                let mut found = vec![array];
                for index in indices {
                    let (skipped, taken) = index.map_or((0, usize::MAX), |index| (index, 1));
                    let chosen =
                        |array: Self| array.into_elements().into_iter().skip(skipped).take(taken);
                    found = found.into_iter().flat_map(chosen).map(Self::One).collect();
                }
                if found.len() < 2 {
                    return found.pop();
                }
                let value = |found| if let Self::One(value) = found { Some(value) } else { None };
                Some(Self::Gathered(found.into_iter().filter_map(value).collect()))
            }
        }
    }
}

fn extract<'a>(json: &'a str, steps: &[Step]) -> Option<Cow<'a, str>> {
    let (start, steps) = match steps {
        // Validates the document and finds the key in one pass.
        [Step::Key(key), rest @ ..] => (Json::member_of(json, key)?, rest),
        _ => (Json::parse(json).filter(|root| root.is_array() || root.is_object())?, steps),
    };
    match steps.iter().try_fold(Found::One(start), Found::follow)? {
        Found::One(value) => value.text(),
        Found::Gathered(values) => Some(array_text(&values).into()),
    }
}

fn json_read(call: &Call) -> Result<BoundScalar> {
    let parameters = call.takes(&[HiveType::String, HiveType::String], 2)?;
    let (ty, context) =
        (call.constant_text(1)?.parse::<HiveType>()?, std::sync::Arc::new(call.context.clone()));
    strict(parameters, ty.clone(), move |args, rows| {
        let texts = <&str>::column(args.first());
        let values =
            (0..rows).map(|row| match texts.get(row).filter(|text| !text.trim().is_empty()) {
                Some(text) => {
                    let invalid =
                        || Error::execution(format!("json_read: invalid JSON '{text:.60}'"));
                    to_value(Json::parse(text).ok_or_else(invalid)?, &ty, &context)
                }
                None => Ok(Value::Null),
            });
        Ok(Value::all_to_array(&values.collect::<Result<Vec<_>>>()?, &ty))
    })
}

fn to_value(json: Json, ty: &HiveType, context: &QueryContext) -> Result<Value> {
    let from_text =
        |text: &str, ty| cast_value(&Value::string(text), &HiveType::String, ty, context);
    Ok(match ty {
        _ if json.is_null() => Value::Null,
        HiveType::Array(member) if json.is_array() => Value::Array(
            json.elements()
                .into_iter()
                .map(|element| to_value(element, member, context))
                .collect::<Result<_>>()?,
        ),
        HiveType::Map(key, value) if json.is_object() => {
            let entry = |(name, member): (Cow<str>, _)| {
                Ok((from_text(&name, key)?, to_value(member, value, context)?))
            };
            Value::Map(json.members().into_iter().map(entry).collect::<Result<_>>()?)
        }
        HiveType::Struct(fields) if json.is_object() => {
            let members = json.members();
            let values = fields.iter().map(|field| {
                let member = members.iter().rfind(|(name, _)| name.to_lowercase() == field.name);
                member.map_or(Ok(Value::Null), |(_, member)| to_value(*member, &field.ty, context))
            });
            Value::Struct(values.collect::<Result<_>>()?)
        }
        _ if ty.is_complex() => {
            return Err(Error::execution(format!("json_read: '{:.60}' is no {ty}", json.raw())));
        }
        _ if json.raw().starts_with('"') => from_text(&json.text().unwrap_or_default(), ty)?,
        _ => from_text(json.raw(), ty)?,
    })
}
