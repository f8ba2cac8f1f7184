//! Chooses the type that numbers are computed in, and does all arithmetic but that of decimals.

use std::sync::Arc;

use arrow::array::{ArrowNativeTypeOp, PrimitiveArray};
use arrow::datatypes::*;
use skep_types::coerce::within_family;
use skep_types::decimal::Divisor;
use skep_types::function::{BoundScalar, Call};
use skep_types::shortcuts::Shortcut;
use skep_types::{HiveType, Result};

use super::decimal;
use super::elementwise::{Slots, dividing, for_integer, unary, uniform};
use super::operator::{Operator, modulo};
use crate::arguments::Arguments;
use crate::kernel::{nulls, strict, wrapped};
use crate::settings::COMPATIBILITY;

/// Whether arithmetic takes the type: a number, text, which counts as a double, or NULL.
pub fn is_operand(ty: &HiveType) -> bool {
    ty.is_numeric() || ty.is_text() || *ty == HiveType::Void
}

pub(super) fn bind(call: &Call, operator: Operator) -> Result<BoundScalar> {
    let (left, right) = (call.ty(0), call.ty(1));
    let common = within_family(left, right).filter(HiveType::is_numeric);
    let ty = common.unwrap_or(HiveType::Double);
    let exact = [left, right].iter().all(|ty| ty.is_integer() || ty.is_decimal());
    let standard = matches!(call.context.settings.text(&COMPATIBILITY), "0.13" | "latest");
    if exact && (ty.is_decimal() || (operator == Operator::Divide && standard)) {
        return decimal::bind(call, operator);
    }
    match ty {
        _ if operator == Operator::Divide => primitive::<Float64Type>(&HiveType::Double, operator),
        HiveType::Int => integers::<Int32Type>(&ty, operator),
        HiveType::BigInt => integers::<Int64Type>(&ty, operator),
        _ if ty.is_integer() => for_integer!(ty, T => primitive::<T>(&ty, operator)),
        HiveType::Float => primitive::<Float32Type>(&ty, operator),
        _ if operator == Operator::Remainder && Shortcut::Reciprocals.is_on() => {
            dividing::<Float64Type>(&HiveType::Double, remainder_of_doubles)
        }
        _ => primitive::<Float64Type>(&HiveType::Double, operator),
    }
}

pub(super) fn primitive<T>(ty: &HiveType, operator: Operator) -> Result<BoundScalar>
where
    T: ArrowPrimitiveType,
{
    match operator {
        Operator::Add => uniform::<T>(ty, T::Native::add_wrapping),
        Operator::Subtract => uniform::<T>(ty, T::Native::sub_wrapping),
        Operator::Multiply => uniform::<T>(ty, T::Native::mul_wrapping),
        Operator::Divide => dividing::<T>(ty, T::Native::div_wrapping),
        Operator::Remainder => dividing::<T>(ty, T::Native::mod_wrapping),
        // Hive adds the divisor in the operands' type, so an INT or a BIGINT can wrap.
        Operator::Modulo if !matches!(ty, HiveType::TinyInt | HiveType::SmallInt) => {
            dividing::<T>(ty, |a, b| a.mod_wrapping(b).add_wrapping(b).mod_wrapping(b))
        }
        Operator::Modulo => dividing::<T>(ty, modulo),
    }
}

pub(super) fn integer_quotient(call: &Call) -> Result<BoundScalar> {
    call.takes(&[HiveType::BigInt, HiveType::BigInt], 2)?;
    integers::<Int64Type>(&HiveType::BigInt, Operator::Divide)
}

/// `a % b`, which the C library finds a bit at a time. A quotient under 2^53 is right or one too
/// large, and what it leaves is exact.
fn remainder_of_doubles(a: f64, b: f64) -> f64 {
    let (dividend, divisor) = (a.abs(), b.abs());
    let quotient = dividend / divisor;
    if !(1.0..1e15).contains(&quotient) {
        return a % b;
    }
    let rest = (-(quotient as i64 as f64)).mul_add(divisor, dividend);
    (if rest < 0.0 { rest + divisor } else { rest }).copysign(a)
}

/// Like [`primitive`], but a positive divisor that all rows share is used as its reciprocal.
fn integers<T>(ty: &HiveType, operator: Operator) -> Result<BoundScalar>
where
    T: ArrowPrimitiveType<Native: Into<i64>>,
{
    let function = primitive::<T>(ty, operator)?;
    if !matches!(operator, Operator::Divide | Operator::Remainder | Operator::Modulo) {
        return Ok(function);
    }
    Ok(wrapped(function, move |kernel, args, rows| {
        let (Slots::Each(values), Slots::Same(divisor)) =
            (Slots::of::<T>(&args[0]), Slots::of::<T>(&args[1]))
        else {
            return kernel(args, rows);
        };
        let divisor: i64 = divisor.into();
        // With a larger one, `pmod` of INTs could wrap.
        if !(1..1 << 30).contains(&divisor) || !Shortcut::Reciprocals.is_on() {
            return kernel(args, rows);
        }
        let reciprocal = Divisor::new(divisor as u64);
        let results = values.iter().map(|&value| {
            let value: i64 = value.into();
            let (quotient, rest) = reciprocal.divide(value.unsigned_abs());
            let magnitude = if operator == Operator::Divide { quotient } else { rest } as i64;
            let result = (magnitude ^ value >> 63).wrapping_sub(value >> 63);
            let raise = if operator == Operator::Modulo { divisor & result >> 63 } else { 0 };
            T::Native::usize_as((result + raise) as usize)
        });
        Ok(Arc::new(PrimitiveArray::<T>::new(Vec::from_iter(results).into(), nulls(args, rows))))
    }))
}

/// The type of `+a` and `-a`.
fn signed_type(call: &Call) -> Result<HiveType> {
    call.count(1..=1)?;
    call.require(0, "a number or an interval", |ty| is_operand(ty) || ty.is_interval())?;
    let ty = call.ty(0);
    Ok(if ty.is_numeric() || ty.is_interval() { ty.clone() } else { HiveType::Double })
}

pub(super) fn positive(call: &Call) -> Result<BoundScalar> {
    let ty = signed_type(call)?;
    strict(vec![ty.clone()], ty, |args, rows| args[0].to_array(rows))
}

pub(super) fn negative(call: &Call) -> Result<BoundScalar> {
    fn negate<T: ArrowPrimitiveType>(ty: HiveType) -> Result<BoundScalar> {
        unary::<T, T>(ty.clone(), ty, T::Native::neg_wrapping)
    }
    let ty = signed_type(call)?;
    match ty.carrier_type() {
        DataType::Float32 => negate::<Float32Type>(ty),
        DataType::Float64 => negate::<Float64Type>(ty),
        DataType::Decimal64(..) => negate::<Decimal64Type>(ty),
        DataType::Decimal128(..) => negate::<Decimal128Type>(ty),
        _ => for_integer!(ty, T => negate::<T>(ty)),
    }
}
