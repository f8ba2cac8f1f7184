//! `json_tuple` and `parse_url_tuple`: several parts of a text, which is parsed once.

use std::borrow::Cow;

use arrow::array::ArrayRef;
use skep_types::function::{BoundTable, Call, Generated};
use skep_types::text::{Chars, Strings, TextBuilder};
use skep_types::{Datum, HiveType, Result};

use super::names::numbered;
use crate::arguments::Arguments;
use crate::kernel::Compiled;
use crate::scalar::json::{Extractor, Json};
use crate::scalar::url::{QueryKey, Url};

pub fn json_tuple(call: &Call) -> Result<BoundTable> {
    let types = parameters(call)?;
    if let Some(mut extractor) = Extractor::of_keys(call) {
        return Ok(BoundTable::new(
            types.clone(),
            numbered("c", &types[1..]),
            move |args, rows| {
                let columns = extractor.extract(&Datum::Array(args[0].clone()), rows)?;
                Ok(Generated::new(columns, (0..rows as u32).collect()))
            },
        ));
    }
    tuple(call, |text, keys, values| {
        let parsed = Json::parse_object(text.as_str(), |key, value| {
            for (_, slot) in keys.iter().zip(&mut *values).filter(|(name, _)| **name == Some(&*key))
            {
                *slot = value.text();
            }
        });
        Ok(parsed.is_some())
    })
}

pub fn parse_url_tuple(call: &Call) -> Result<BoundTable> {
    let key = |name: &str| name.strip_prefix("QUERY:").map(QueryKey::new).transpose();
    let keys = (1..call.args.len()).map(|index| Compiled::new(call, index, key));
    let mut keys = keys.collect::<Result<Vec<_>>>()?;
    tuple(call, move |text, names, parts| {
        let Some(url) = Url::parse(text) else { return Ok(false) };
        for ((name, key), part) in names.iter().zip(&mut keys).zip(parts) {
            let Some(name) = name else { continue };
            let found = key.with(name, |key| match key {
                Some(key) => key.value(&url),
                None => Ok(url.part(name)),
            });
            *part = found??.map(|part| part.as_str().into());
        }
        Ok(true)
    })
}

fn parameters(call: &Call) -> Result<Vec<HiveType>> {
    call.count(2..)?;
    (0..call.args.len()).try_for_each(|index| call.require(index, "text", HiveType::is_text))?;
    Ok(vec![HiveType::String; call.args.len()])
}

/// `extract` sets the part of a text for each name, and says whether the text was valid. If not,
/// all its parts are NULL.
fn tuple<F>(call: &Call, mut extract: F) -> Result<BoundTable>
where
    F: for<'a> FnMut(Chars<'a>, &[Option<&str>], &mut [Option<Cow<'a, str>>]) -> Result<bool>,
    F: Clone + Send + Sync + 'static,
{
    let types = parameters(call)?;
    let are_constant = Vec::from_iter(call.args.iter().map(|arg| arg.constant.is_some()));
    Ok(BoundTable::new(types.clone(), numbered("c", &types[1..]), move |args, rows| {
        let datum = |(arg, &is_constant): (&ArrayRef, &bool)| match is_constant && rows > 0 {
            true => Datum::Scalar(arg.slice(0, 1)),
            false => Datum::Array(arg.clone()),
        };
        let args =
            Vec::from_iter(args.iter().zip(&are_constant).map(|arg| Strings::new(&datum(arg))));
        let (texts, name_columns) = (&args[0], &args[1..]);
        let column = |_| TextBuilder::sharing(texts.texts(), rows);
        let mut columns = Vec::from_iter(name_columns.iter().map(column));
        let (mut names, mut parts) = (Vec::new(), vec![None; columns.len()]);
        for row in 0..rows {
            if row == 0 || are_constant[1..].contains(&false) {
                names.clear();
                names.extend(name_columns.iter().map(|column| column.get(row)));
            }
            let is_valid =
                !texts.texts().is_null(row) && extract(texts.chars(row), &names, &mut parts)?;
            for (column, part) in columns.iter_mut().zip(&mut parts) {
                match part.take().filter(|_| is_valid) {
                    Some(part) => column.push_from(row, part.as_bytes())?,
                    None => column.push_null(),
                }
            }
        }
        let columns = columns.into_iter().map(TextBuilder::finish);
        Ok(Generated::new(columns.collect(), (0..rows as u32).collect()))
    }))
}
