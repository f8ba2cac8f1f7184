//! `json_tuple` and `parse_url_tuple`: several parts of a text, which is parsed once.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryViewBuilder};
use skep_types::function::{BoundTable, Call, Generated};
use skep_types::text::decoded;
use skep_types::{HiveType, Result};

use super::names::numbered;
use crate::arguments::Arguments;
use crate::kernel::Compiled;
use crate::scalar::json::Json;
use crate::scalar::url::{QueryKey, Url};

pub fn json_tuple(call: &Call) -> Result<BoundTable> {
    tuple(call, |text, keys, values| {
        let parsed = Json::parse_object(text, |key, value| {
            for (_, slot) in keys.iter().zip(&mut *values).filter(|(name, _)| **name == Some(key)) {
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
            *part = found??.map(Cow::Borrowed);
        }
        Ok(true)
    })
}

/// `extract` sets the part of a text for each name, and says whether the text was valid. If not,
/// all its parts are NULL.
fn tuple<F>(call: &Call, mut extract: F) -> Result<BoundTable>
where
    F: for<'a> FnMut(&'a str, &[Option<&str>], &mut [Option<Cow<'a, str>>]) -> Result<bool>,
    F: Clone + Send + Sync + 'static,
{
    call.count(2..)?;
    (0..call.args.len()).try_for_each(|index| call.require(index, "text", HiveType::is_text))?;
    let types = vec![HiveType::String; call.args.len()];
    Ok(BoundTable::new(types.clone(), numbered("c", &types[1..]), move |args, rows| {
        let args: Vec<_> = args.iter().map(|arg| decoded(arg)).collect();
        let mut name_columns: Vec<_> = args[1..].iter().map(|names| names.iter()).collect();
        let mut columns: Vec<_> =
            name_columns.iter().map(|_| BinaryViewBuilder::with_capacity(rows)).collect();
        let (mut names, mut parts) = (Vec::new(), vec![None; columns.len()]);
        for text in &args[0] {
            names.clear();
            names.extend(name_columns.iter_mut().map(|column| column.next().flatten()));
            let is_valid = text.map_or(Ok(false), |text| extract(text, &names, &mut parts))?;
            for (column, part) in columns.iter_mut().zip(&mut parts) {
                column.append_option(part.take().filter(|_| is_valid).as_deref());
            }
        }
        let columns = columns.iter_mut().map(|column| Arc::new(column.finish()) as ArrayRef);
        Ok(Generated::new(columns.collect(), (0..rows as u32).collect()))
    }))
}
