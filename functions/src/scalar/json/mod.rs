//! Functions of JSON text.

mod document;
mod path;
mod read;
mod selection;
mod shapes;
#[cfg(test)]
mod tests;
mod write;

use std::borrow::Cow;

use arrow::array::ArrayRef;
use skep_types::function::{BoundScalar, Call};
use skep_types::shortcuts::Shortcut;
use skep_types::text::{Strings, TextBuilder};
use skep_types::{Datum, HiveType, Result, Value, fused};

pub use self::document::Json;
use self::path::{Step, extract, parse_path};
use self::read::Reading;
use self::selection::Selection;
use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Compiled, null_aware, strict, struct_array};
use crate::row_function;

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["get_json_object"],
        "get_json_object(json, path)",
        "The value at a path of `$`, `.key`, `[n]` and `[*]`, as text. NULL if it is missing or \
         the JSON is invalid.",
        (r#"get_json_object('{"a": [{"b": 1}, {"b": 2}]}', '$.a[*].b')"#, "[1,2]"),
        get_json_object,
    ),
    scalar(
        &["json_read"],
        "json_read(json, type)",
        "JSON as a value of a constant type. Invalid JSON, or JSON of another shape, fails the \
         statement.",
        (r#"json_read('{"a": [1, 2]}', 'struct<a:array<int>>').a[1]"#, "2"),
        |call| read::bind(call, Reading::Strict),
    ),
    scalar(
        &["from_json"],
        "from_json(json, type)",
        "Like `json_read`, but what is invalid or does not fit is NULL. The type may also be a list of \
         columns, which stands for a struct.",
        (r#"from_json('{"a": 1, "b": 2}', 'a INT, b ARRAY<INT>')"#, r#"{"a":1,"b":null}"#),
        |call| read::bind(call, Reading::Permissive),
    ),
    scalar(
        &["to_json"],
        "to_json(a)",
        "A value as valid JSON. Map keys, times and NaN become strings, and a binary becomes base 64.",
        ("to_json(map(1, array('a', NULL)))", r#"{"1":["a",null]}"#),
        write::to_json,
    ),
];

/// The arguments after the first, if all are constant texts and may be looked for together.
fn constant_texts<'a>(call: &'a Call) -> Option<Vec<&'a str>> {
    let texts = call.args[1..].iter().map(|arg| arg.constant.as_ref().and_then(Value::as_str));
    texts.collect::<Option<_>>().filter(|_| Shortcut::JsonSelections.is_on())
}

/// Makes a column for each of several constant paths or keys.
#[derive(Clone)]
pub struct Extractor {
    selection: Selection,
    columns: usize,
}

impl Extractor {
    fn of_paths(paths: &[&str]) -> Self {
        let selection = Selection::new(paths.iter().map(|path| parse_path(path)));
        Self { selection, columns: paths.len() }
    }

    /// For a call of `json_tuple`.
    pub fn of_keys(call: &Call) -> Option<Self> {
        let keys = constant_texts(call)?;
        let selection = Selection::new(keys.iter().map(|&key| Some(vec![Step::Key(key.into())])));
        Some(Self { selection, columns: keys.len() })
    }

    pub fn extract(&mut self, documents: &Datum, rows: usize) -> Result<Vec<ArrayRef>> {
        let documents = Strings::new(documents);
        let column = |_| TextBuilder::sharing(documents.texts(), rows);
        let mut columns = Vec::from_iter((0..self.columns).map(column));
        for row in 0..rows {
            if documents.texts().is_null(row) {
                columns.iter_mut().for_each(TextBuilder::push_null);
                continue;
            }
            let text = documents.chars(row);
            self.selection.read(text);
            for (path, column) in columns.iter_mut().enumerate() {
                match self.selection.value(text, path) {
                    Some(value) => column.push_from(row, value.as_bytes())?,
                    None => column.push_null(),
                }
            }
        }
        Ok(columns.into_iter().map(TextBuilder::finish).collect())
    }
}

fn get_json_object(call: &Call) -> Result<BoundScalar> {
    let parameters = call.takes(&[HiveType::String, HiveType::String], 2)?;
    if let Some(mut extractor) = constant_texts(call).map(|path| Extractor::of_paths(&path)) {
        return strict(parameters, HiveType::String, move |args, rows| {
            Ok(extractor.extract(&args[0], rows)?.remove(0))
        });
    }
    let mut paths = Compiled::new(call, 1, |path| Ok(parse_path(path)))?;
    row_function!(call, |json: &str, path: &str| -> Result<Option<Cow<str>>> {
        paths.with(path, |steps| extract(json, steps.as_ref()?))
    })
}

/// A struct, which is never NULL, of `get_json_object` for each of several constant paths.
pub fn get_json_objects(call: &Call) -> Result<BoundScalar> {
    call.count(2..)?;
    let paths = (1..call.args.len()).map(|index| call.constant_text(index));
    let paths = paths.collect::<Result<Vec<_>>>()?;
    let mut extractor = Extractor::of_paths(&Vec::from_iter(paths.iter().map(String::as_str)));
    let fields = fused::json_fields(paths.len());
    let names = Vec::from_iter(fields.iter().map(|field| field.name.clone()));
    let parameters = vec![HiveType::String; call.args.len()];
    null_aware(parameters, HiveType::Struct(fields.into()), move |args, rows| {
        Ok(struct_array(&names, extractor.extract(&args[0], rows)?, None))
    })
}
