//! `json_read`: JSON as a value of a Hive type.

use std::sync::Arc;

use arrow::array::{ArrayRef, StructArray, new_null_array};
use skep_types::cast::cast;
use skep_types::function::{BoundScalar, Call};
use skep_types::text::{Strings, TextBuilder};
use skep_types::{Error, HiveType, NullRows, QueryContext, Result};

use super::document::Json;
use crate::arguments::Arguments;
use crate::kernel::{list_array, strict, struct_array};

pub fn json_read(call: &Call) -> Result<BoundScalar> {
    let parameters = call.takes(&[HiveType::String, HiveType::String], 2)?;
    let (ty, context) =
        (call.constant_text(1)?.parse::<HiveType>()?, Arc::new(call.context.clone()));
    strict(parameters, ty.clone(), move |args, rows| {
        let texts = Strings::new(&args[0]);
        let parse = |text| {
            Json::parse(text)
                .ok_or_else(|| Error::execution(format!("json_read: invalid JSON '{text:.60}'")))
        };
        let documents = (0..rows).map(|row| texts.get(row).filter(|text| !text.trim().is_empty()));
        let documents = documents.map(|text| text.map(parse).transpose());
        to_array(documents.collect::<Result<_>>()?, &ty, &context)
    })
}

/// Works a level at a time: the members of all values are gathered, and made one array.
fn to_array(
    mut values: Vec<Option<Json>>,
    ty: &HiveType,
    context: &QueryContext,
) -> Result<ArrayRef> {
    for value in &mut values {
        value.take_if(|json| json.is_null());
    }
    let fits = |json: &&Json| match ty {
        HiveType::Array(_) => json.is_array(),
        HiveType::Map(..) | HiveType::Struct(_) => json.is_object(),
        _ => !ty.is_complex(),
    };
    if let Some(misfit) = values.iter().flatten().find(|json| !fits(json)) {
        return Err(Error::execution(format!("json_read: '{:.60}' is no {ty}", misfit.raw())));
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
            list_array(to_array(members, member, context)?, lengths, nulls)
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
            let entries = vec![keys, to_array(members, value, context)?];
            list_array(struct_array(["key", "value"], entries, None), lengths, nulls)
        }
        HiveType::Struct(fields) if fields.is_empty() => {
            Arc::new(StructArray::new_empty_fields(values.len(), nulls))
        }
        HiveType::Struct(fields) => {
            let mut columns = vec![vec![None; values.len()]; fields.len()];
            for (row, object) in values.iter().enumerate().filter_map(|(row, v)| Some((row, (*v)?)))
            {
                Json::parse_object(object.raw(), |name, member| {
                    let is_lower =
                        name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
                    let name = if is_lower { name } else { name.to_lowercase().into() };
                    let named = columns
                        .iter_mut()
                        .zip(fields.iter())
                        .filter(|(_, field)| field.name == name);
                    named.for_each(|(column, _)| column[row] = Some(member));
                });
            }
            let columns = columns.into_iter().zip(fields.iter());
            let columns = columns.map(|(column, field)| to_array(column, &field.ty, context));
            let names = fields.iter().map(|field| &field.name);
            struct_array(names, columns.collect::<Result<_>>()?, nulls)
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
