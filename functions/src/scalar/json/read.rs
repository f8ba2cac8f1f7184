//! `json_read`: JSON as a value of a Hive type.

use std::borrow::Cow;
use std::sync::Arc;

use skep_types::cast::cast_value;
use skep_types::function::{BoundScalar, Call};
use skep_types::{Error, HiveType, QueryContext, Result, Value};

use super::document::Json;
use crate::arguments::Arguments;
use crate::kernel::{Input, strict};

pub fn json_read(call: &Call) -> Result<BoundScalar> {
    let parameters = call.takes(&[HiveType::String, HiveType::String], 2)?;
    let (ty, context) =
        (call.constant_text(1)?.parse::<HiveType>()?, Arc::new(call.context.clone()));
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
