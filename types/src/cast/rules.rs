//! Which casts are allowed, and which lose nothing.

use crate::HiveType;
use crate::coerce::all_members;
use crate::decimal::Shape;

/// Whether `CAST(from AS to)` is allowed. Complex types convert member by member.
pub fn can_cast(from: &HiveType, to: &HiveType) -> bool {
    use HiveType::*;
    let is_number = |ty: &HiveType| ty.is_numeric() || *ty == Boolean;
    match (from, to) {
        (Void, _) => true,
        (_, Void) => false,
        _ if from.is_complex() || to.is_complex() => all_members(from, to, can_cast),
        _ if from == to || from.is_text() || to.is_text() => true,
        _ if from.is_temporal() && to.is_temporal() => true,
        (Date | Timestamp, _) => is_number(to),
        _ => is_number(from) && (is_number(to) || *to == Timestamp),
    }
}

/// Whether the cast never makes a NULL, and its results compare as their sources do.
pub fn is_lossless(from: &HiveType, to: &HiveType) -> bool {
    use HiveType::*;
    match (from, to) {
        _ if from == to => true,
        (Void, _) | (Float, Double) | (Date, Timestamp) => true,
        (Char(_) | Varchar(_), String) => true,
        (Char(from), Char(to) | Varchar(to)) | (Varchar(from), Varchar(to)) => from <= to,
        _ if from.is_complex() => all_members(from, to, is_lossless),
        _ => Shape::of(from).is_some_and(|shape| match *to {
            Float => shape.precision <= 6 && shape.scale <= 30,
            Double => shape.precision <= 15,
            Decimal { precision, scale } => Shape::new(precision, scale).covers(shape),
            _ if from.is_integer() => to.is_integer() && from < to,
            _ => {
                to.is_integer()
                    && shape.scale == 0
                    && Shape::of(to).is_some_and(|to| shape.precision < to.precision)
            }
        }),
    }
}
