//! The values for a statement's `?` marks, as `skep._parameters` has classed them.

use pyo3::prelude::*;
use skep_parser::ast::{Literal, NumberKind, Parameter};

/// Each is a kind of literal and its text, or a function and a list of its arguments.
pub fn all(values: &Bound<'_, PyAny>) -> PyResult<Vec<Parameter>> {
    values.try_iter()?.map(|value| one(&value?)).collect()
}

fn one(value: &Bound<'_, PyAny>) -> PyResult<Parameter> {
    let (kind, content): (String, Bound<'_, PyAny>) = value.extract()?;
    let text = || content.extract::<String>();
    let number = |kind| text().map(|text| Literal::Number { text, kind });
    Ok(Parameter::Literal(match kind.as_str() {
        "null" => Literal::Null,
        "boolean" => Literal::Boolean(content.extract()?),
        "integer" => number(NumberKind::Integer)?,
        "decimal" => number(NumberKind::Fraction)?,
        "double" => number(NumberKind::Double)?,
        "string" => Literal::String(text()?),
        "date" => Literal::Date(text()?),
        "timestamp" => Literal::Timestamp(text()?),
        "instant" => Literal::TimestampLocalTz(text()?),
        _ => return Ok(Parameter::Call(kind, all(&content)?)),
    }))
}
