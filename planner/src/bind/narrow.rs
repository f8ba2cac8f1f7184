//! Gives a constant the type of what it is compared with, so that no column needs a cast and a
//! filter can use a file's statistics.

use skep_dag::Expr;
use skep_types::cast::{cast, is_lossless};
use skep_types::text::without_padding;
use skep_types::{HiveType, Value};

use super::binder::Binder;
use super::literal;

impl Binder<'_> {
    /// How Hive reads a constant that is compared with a plain column, before it looks for a
    /// common type. `None` if the column is numeric and the constant is text but no number.
    pub(super) fn read_as_column(&self, constant: &Expr, column: &Expr) -> Option<Expr> {
        let ty = &column.ty;
        let value = column.as_column().and(constant.as_literal());
        let text = value.and_then(Value::as_bytes).unwrap_or_default();
        let (unpadded, text) = (without_padding(text), &*String::from_utf8_lossy(text));
        let read = match (value, &constant.ty) {
            (Some(Value::String(_)), HiveType::String) if ty.is_integer() => {
                let number = text.parse().map(|number| literal::integer(number, HiveType::BigInt));
                if number.is_err() && literal::decimal(text).is_none() && !is_double(text) {
                    return None;
                }
                number.ok()
            }
            (Some(Value::String(_)), HiveType::String) if ty.is_floating() => {
                is_double(text.trim()).then(|| self.convert(constant.clone(), ty)).map(Some)?
            }
            (Some(Value::String(_)), HiveType::String) if ty.is_decimal() => literal::decimal(text),
            (Some(Value::String(_)), HiveType::String) if matches!(ty, HiveType::Char(_)) => {
                Some(Expr::literal(Value::String(unpadded.into()), HiveType::String))
            }
            (Some(Value::Double(number)), HiveType::Double) if ty.is_decimal() => {
                literal::decimal(&number.0.to_string())
            }
            (Some(Value::Double(_)), _) if *ty == HiveType::Float => {
                Some(self.convert(constant.clone(), ty))
            }
            _ => None,
        };
        Some(read.unwrap_or_else(|| constant.clone()))
    }

    /// `values`, of type `wide`, in the type `narrow`, if comparing them with a value of that type
    /// gives the same answers either way.
    pub(super) fn narrowed(
        &self,
        values: &[Value],
        wide: &HiveType,
        narrow: &HiveType,
    ) -> Option<Vec<Value>> {
        if wide == narrow || !keeps_order(narrow, wide, values) {
            return None;
        }
        let there =
            cast(&Value::all_to_array(values, wide), wide, narrow, self.env.context).ok()?;
        let back = cast(&there, narrow, wide, self.env.context).ok()?;
        (Value::all_from_array(&back, wide) == values)
            .then(|| Value::all_from_array(&there, narrow))
    }
}

fn is_double(text: &str) -> bool {
    let is_spelled_out = ["NaN", "Infinity"].contains(&text.trim_start_matches(['-', '+']));
    is_spelled_out || text.parse::<f64>().is_ok() && text.contains(|c: char| c.is_ascii_digit())
}

/// Whether the cast from `narrow` to `wide` keeps values in order, and apart from `constants`.
fn keeps_order(narrow: &HiveType, wide: &HiveType, constants: &[Value]) -> bool {
    // A double tells apart all integers of 15 digits.
    let is_small = |value: &Value| value.as_double().is_none_or(|number| number.abs() < 1e15);
    match (narrow, wide) {
        (HiveType::Void, _) => false,
        (HiveType::BigInt, HiveType::Double) => constants.iter().all(is_small),
        (HiveType::Decimal { .. }, HiveType::Decimal { .. }) => true,
        _ => is_lossless(narrow, wide),
    }
}
