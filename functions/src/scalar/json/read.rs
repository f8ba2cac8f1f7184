//! `json_read`, and `from_json` after Spark's: JSON as a value of a Hive type.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryViewArray, StructArray, new_null_array};
use arrow::buffer::NullBuffer;
use base64::prelude::{BASE64_STANDARD, Engine};
use skep_types::cast::cast;
use skep_types::function::{BoundScalar, Call};
use skep_types::text::{Strings, TextBuilder};
use skep_types::{Error, Field, HiveType, NullRows, QueryContext, Result};

use super::document::Json;
use crate::arguments::Arguments;
use crate::kernel::{list_array, nulls, strict, struct_array};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// Invalid JSON, or JSON of another shape than the type's, fails the statement.
    Strict,
    /// It is NULL. A binary is in base 64, as `to_json` writes it.
    Permissive,
}

pub fn bind(call: &Call, reading: Reading) -> Result<BoundScalar> {
    let parameters = call.takes(&[HiveType::String, HiveType::String], 2)?;
    let (name, context) = (call.constant_text(1)?, Arc::new(call.context.clone()));
    let ty = name.parse::<HiveType>().or_else(|error| of_columns(&name).ok_or(error))?;
    strict(parameters, ty.clone(), move |args, rows| {
        let texts = Strings::new(&args[0]);
        if let HiveType::Struct(fields) = &ty
            && let Some(columns) = members_of((0..rows).map(|row| texts.get(row)), fields)
            && !fields.is_empty()
        {
            // All were objects, and taking them apart has checked them.
            return to_structs(columns, fields, nulls(&args[..1], rows), reading, &context);
        }
        let document = |row| {
            let Some(text) = texts.get(row).filter(|text| !text.trim().is_empty()) else {
                return Ok(None);
            };
            match Json::parse(text) {
                None if reading == Reading::Strict => {
                    Err(Error::execution(format!("json_read: invalid JSON '{text:.60}'")))
                }
                json => Ok(json),
            }
        };
        to_array((0..rows).map(document).collect::<Result<_>>()?, &ty, reading, &context)
    })
}

/// The struct that a list such as `a INT, b DECIMAL(4, 2)` describes.
fn of_columns(list: &str) -> Option<HiveType> {
    let mut depth = 0;
    let columns = list.split(|c| {
        depth += i32::from(matches!(c, '<' | '(')) - i32::from(matches!(c, '>' | ')'));
        c == ',' && depth == 0
    });
    let field = |column: &str| {
        let (name, ty) = column.trim().split_once([' ', '\t', '\n', ':'])?;
        Some(Field::new(name.trim_matches('`').to_lowercase(), ty.trim().parse().ok()?))
    };
    Some(HiveType::Struct(columns.map(field).collect::<Option<_>>()?))
}

type Column<'a> = Vec<Option<Json<'a>>>;

/// For each field, its value in each of the `objects`. `None` if one is no valid object.
fn members_of<'a>(
    objects: impl ExactSizeIterator<Item = Option<&'a str>>,
    fields: &[Field],
) -> Option<Vec<Column<'a>>> {
    let mut columns = vec![vec![None; objects.len()]; fields.len()];
    for (row, object) in objects.enumerate().filter_map(|(row, object)| Some((row, object?))) {
        Json::parse_object(object, |name, member| {
            let is_lower = name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
            let name = if is_lower { name } else { name.to_lowercase().into() };
            let named = columns.iter_mut().zip(fields).filter(|(_, field)| field.name == name);
            named.for_each(|(column, _)| column[row] = Some(member));
        })?;
    }
    Some(columns)
}

fn to_structs(
    columns: Vec<Column>,
    fields: &[Field],
    nulls: Option<NullBuffer>,
    reading: Reading,
    context: &QueryContext,
) -> Result<ArrayRef> {
    let columns = columns.into_iter().zip(fields);
    let columns = columns.map(|(column, field)| to_array(column, &field.ty, reading, context));
    let names = fields.iter().map(|field| &field.name);
    Ok(struct_array(names, columns.collect::<Result<_>>()?, nulls))
}

/// Works a level at a time: the members of all values are gathered, and made one array.
fn to_array(
    mut values: Column,
    ty: &HiveType,
    reading: Reading,
    context: &QueryContext,
) -> Result<ArrayRef> {
    let fits = |json: &Json| match ty {
        HiveType::Array(_) => json.is_array(),
        HiveType::Map(..) | HiveType::Struct(_) => json.is_object(),
        _ => !ty.is_complex(),
    };
    for value in &mut values {
        value.take_if(|json| json.is_null());
        if let (Some(misfit), Reading::Strict) = (value.take_if(|json| !fits(json)), reading) {
            return Err(Error::execution(format!("json_read: '{:.60}' is no {ty}", misfit.raw())));
        }
    }
    let nulls = NullRows::split(values.iter().map(|value| value.map(drop))).1;
    let (mut members, mut lengths) = (Vec::new(), Vec::with_capacity(values.len()));
    let mut texts = TextBuilder::new(values.len());
    Ok(match ty {
        HiveType::Array(member) => {
            for value in &values {
                let start = members.len();
                value
                    .iter()
                    .for_each(|array| array.each_element(|element| members.push(Some(element))));
                lengths.push(members.len() - start);
            }
            list_array(to_array(members, member, reading, context)?, lengths, nulls)
        }
        HiveType::Map(key, value) => {
            for entries in values.iter().map(|value| value.map(Json::members).unwrap_or_default()) {
                lengths.push(entries.len());
                for (name, member) in entries {
                    texts.push(name.as_bytes())?;
                    members.push(Some(member));
                }
            }
            let keys = cast(&texts.finish(), &HiveType::String, key, context)?;
            let entries = vec![keys, to_array(members, value, reading, context)?];
            list_array(struct_array(["key", "value"], entries, None), lengths, nulls)
        }
        HiveType::Struct(fields) if fields.is_empty() => {
            Arc::new(StructArray::new_empty_fields(values.len(), nulls))
        }
        HiveType::Struct(fields) => {
            let columns = members_of(values.iter().map(|value| value.map(Json::raw)), fields);
            let columns = columns.ok_or_else(|| Error::internal("an object was not checked"))?;
            to_structs(columns, fields, nulls, reading, context)?
        }
        HiveType::Binary if reading == Reading::Permissive => {
            let decoded = |json: Json| BASE64_STANDARD.decode(&*json.text()?).ok();
            Arc::new(BinaryViewArray::from_iter(values.into_iter().map(|value| decoded(value?))))
        }
        HiveType::Union(_) | HiveType::Void => new_null_array(&ty.carrier_type(), values.len()),
        _ => {
            for value in values {
                match value {
                    Some(json) if json.raw().starts_with('"') => {
                        texts.push(json.unescaped().as_bytes())?
                    }
                    Some(json) => texts.push(json.raw().as_bytes())?,
                    None => texts.push_null(),
                }
            }
            cast(&texts.finish(), &HiveType::String, ty, context)?
        }
    })
}
