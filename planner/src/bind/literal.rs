//! The values and types of literals.

use skep_dag::Expr;
use skep_parser::ast::{self, IntervalUnit, Literal, NumberKind};
use skep_types::text::parse_decimal_literal;
use skep_types::{Error, HiveType, Result, Value, codes};

use super::binder::Binder;
use super::errors::mistake;

impl Binder<'_> {
    pub(super) fn literal(&mut self, literal: &Literal) -> Result<Expr> {
        match literal {
            Literal::Null => Ok(Expr::null(HiveType::Void)),
            Literal::Boolean(value) => Ok(Expr::boolean(*value)),
            Literal::String(value) => Ok(text(value)),
            Literal::Number { text, kind } => number(text, *kind).ok_or_else(|| {
                mistake(
                    codes::INVALID_NUMERICAL_CONSTANT,
                    format!("the number {text:.60} is out of its type's range"),
                )
            }),
            Literal::Date(value) => self.typed_literal(value, HiveType::Date),
            Literal::Timestamp(value) if has_zone(value) => {
                Err(Error::semantic("a TIMESTAMP has no time zone: write TIMESTAMPLOCALTZ '...'"))
            }
            Literal::Timestamp(value) => self.typed_literal(value, HiveType::Timestamp),
            Literal::TimestampLocalTz(value) => {
                self.typed_literal(value, HiveType::TimestampLocalTz)
            }
        }
    }

    fn typed_literal(&mut self, value: &str, ty: HiveType) -> Result<Expr> {
        let literal = self.convert(text(value), &ty);
        if literal.as_literal().is_none_or(Value::is_null) {
            return Err(Error::semantic(format!("'{value:.60}' is not a valid {ty}")));
        }
        Ok(literal)
    }

    pub(super) fn interval(&mut self, amount: &ast::Expr, unit: IntervalUnit) -> Result<Expr> {
        let value = self.expr(amount)?;
        let unit = match unit {
            IntervalUnit::YearToMonth => Err(HiveType::IntervalYearMonth),
            IntervalUnit::DayToSecond => Err(HiveType::IntervalDayTime),
            IntervalUnit::Year => Ok("year"),
            IntervalUnit::Month => Ok("month"),
            IntervalUnit::Day => Ok("day"),
            IntervalUnit::Hour => Ok("hour"),
            IntervalUnit::Minute => Ok("minute"),
            IntervalUnit::Second => Ok("second"),
        };
        let is_written = value.as_literal().is_some_and(|value| !value.is_null());
        let interval = match unit {
            Ok(unit) => self.scalar("internal_interval", vec![text(unit), value])?,
            Err(ty) => self.cast(value, &ty)?,
        };
        if is_written && interval.as_literal().is_some_and(Value::is_null) {
            return Err(Error::semantic(format!("this is not a valid {}", interval.ty)));
        }
        Ok(interval)
    }
}

pub(super) fn text(value: &str) -> Expr {
    Expr::literal(Value::string(value), HiveType::String)
}

pub(super) fn integer(value: i64, ty: HiveType) -> Expr {
    Expr::literal(Value::Int(value), ty)
}

/// Whether anything but digits follows the time of day.
fn has_zone(timestamp: &str) -> bool {
    let time = timestamp.trim().split_once(':').map_or("", |(_, rest)| rest);
    time.contains(|c: char| !c.is_ascii_digit() && c != ':' && c != '.')
}

fn number(text: &str, kind: NumberKind) -> Option<Expr> {
    let double = || Some(Expr::literal(Value::double(text.parse().ok()?), HiveType::Double));
    let int = || Some(integer(text.parse::<i32>().ok()?.into(), HiveType::Int));
    let bigint = || Some(integer(text.parse().ok()?, HiveType::BigInt));
    match kind {
        NumberKind::Integer => int().or_else(bigint).or_else(|| decimal(text)).or_else(double),
        NumberKind::TinyInt => Some(integer(text.parse::<i8>().ok()?.into(), HiveType::TinyInt)),
        NumberKind::SmallInt => Some(integer(text.parse::<i16>().ok()?.into(), HiveType::SmallInt)),
        NumberKind::BigInt => bigint(),
        NumberKind::Fraction => decimal(text).or_else(double),
        // Hive reads a BD literal that no decimal holds as NULL.
        NumberKind::Decimal => decimal(text).or(Some(Expr::null(HiveType::decimal(1, 0)))),
        NumberKind::Double => double(),
        NumberKind::Float => {
            Some(Expr::literal(Value::double(text.parse::<f32>().ok()?.into()), HiveType::Float))
        }
    }
}

/// The narrowest decimal that holds a number, rounded to 38 digits.
pub(super) fn decimal(text: &str) -> Option<Expr> {
    let (digits, ty) = parse_decimal_literal(text.as_bytes())?;
    Some(Expr::literal(Value::Decimal(digits), ty))
}
