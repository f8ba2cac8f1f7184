//! Decimal arithmetic. Operands keep their own types, and are widened and scaled inside the loop.
//!
//! Where the result's type holds every possible result, nothing is checked. Otherwise each row is
//! computed exactly, in 128 bits if they suffice and else in 256, and then rounded.

use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowNativeTypeOp, Int32Array};
use arrow::datatypes::i256;
use skep_types::decimal::{self, Shape, pow10, pow10_i256};
use skep_types::function::{BoundScalar, Call};
use skep_types::shortcuts::Shortcut;
use skep_types::{HiveType, Result, Value};

use super::decimal_operands::{Operands, Side};
use super::operator::{Operator, modulo};
use crate::arguments::Arguments;
use crate::kernel::{nulls, strict};

pub(super) fn bind(call: &Call, operator: Operator) -> Result<BoundScalar> {
    let sides = [Side::new(&call.args[0]), Side::new(&call.args[1])];
    let (left, right) = (sides[0].shape, sides[1].shape);
    let to = match operator {
        Operator::Add | Operator::Subtract => left.for_addition(right),
        Operator::Multiply => left.for_product(right),
        Operator::Divide => left.for_quotient(right),
        Operator::Remainder => left.for_remainder(right),
        Operator::Modulo => {
            let scale = left.scale.max(right.scale);
            let digits = left.whole_digits().max(right.whole_digits()) + scale;
            Shape::new(digits.min(HiveType::MAX_PRECISION), scale)
        }
    };
    strict(call.types(), to.into(), move |args, rows| {
        let operands = Operands::new(sides, args, rows);
        Ok(match operator {
            Operator::Add => add(operands, left, right, to, 1),
            Operator::Subtract => add(operands, left, right, to, -1),
            Operator::Multiply => multiply(&operands, left, right, to),
            Operator::Divide => divide(&operands, to.scale + right.scale - left.scale, to),
            Operator::Remainder | Operator::Modulo => {
                let alignment = Alignment::new(left, right);
                operands.checked(
                    to,
                    #[inline(always)]
                    |a, b| match alignment.in_128_bits(a, b) {
                        Some((a, b)) => match (i64::try_from(a), i64::try_from(b)) {
                            (Ok(a), Ok(b)) => remainder(a, b, operator).map(i128::from),
                            _ => remainder(a, b, operator),
                        },
                        None => {
                            let (a, b) = alignment.in_256_bits(a, b);
                            remainder(a, b, operator)?.to_i128()
                        }
                    },
                )
            }
        })
    })
}

/// Brings two operands to the larger of their scales.
#[derive(Clone, Copy)]
struct Alignment {
    scale: u8,
    left: i128,
    right: i128,
}

impl Alignment {
    fn new(left: Shape, right: Shape) -> Self {
        let scale = left.scale.max(right.scale);
        Self { scale, left: pow10(scale - left.scale), right: pow10(scale - right.scale) }
    }

    #[inline]
    fn in_128_bits(self, a: i128, b: i128) -> Option<(i128, i128)> {
        Some((product(a, self.left)?, product(b, self.right)?))
    }

    fn in_256_bits(self, a: i128, b: i128) -> (i256, i256) {
        (long_product(a, self.left), long_product(b, self.right))
    }
}

#[inline(always)]
fn product(a: i128, b: i128) -> Option<i128> {
    match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b)) => Some(i128::from(a) * i128::from(b)),
        _ => a.checked_mul(b),
    }
}

#[inline(never)]
fn long_product(a: i128, b: i128) -> i256 {
    i256::from_i128(a).wrapping_mul(i256::from_i128(b))
}

fn add(mut operands: Operands, left: Shape, right: Shape, to: Shape, sign: i128) -> ArrayRef {
    let mut alignment = Alignment::new(left, right);
    alignment.right *= sign;
    if to.whole_digits() > left.whole_digits().max(right.whole_digits())
        && to.scale == alignment.scale
        && Shortcut::UncheckedDecimals.is_on()
    {
        return match (operands.left.absorb(alignment.left), operands.right.absorb(alignment.right))
        {
            (1, 1) => operands.unchecked(to, i128::wrapping_add),
            (1, -1) => operands.unchecked(to, i128::wrapping_sub),
            (x, y) => operands
                .unchecked(to, move |a, b| a.wrapping_mul(x).wrapping_add(b.wrapping_mul(y))),
        };
    }
    let dropped = alignment.scale - to.scale;
    operands.checked(
        to,
        #[inline(always)]
        |a, b| match alignment.in_128_bits(a, b).and_then(|(a, b)| a.checked_add(b)) {
            Some(sum) => decimal::shift(sum, -i32::from(dropped)),
            None => {
                let (a, b) = alignment.in_256_bits(a, b);
                decimal::divide_i256(a.wrapping_add(b), pow10_i256(dropped))
            }
        },
    )
}

fn multiply(operands: &Operands, left: Shape, right: Shape, to: Shape) -> ArrayRef {
    let dropped = left.scale + right.scale - to.scale;
    // The product of two 64-bit numbers has at most 38 digits.
    let fits = dropped == 0 && operands.left.fits_64_bits() && operands.right.fits_64_bits();
    if fits && Shortcut::UncheckedDecimals.is_on() {
        return operands.unchecked(to, |a, b| i128::from(a as i64) * i128::from(b as i64));
    }
    operands.checked(
        to,
        #[inline(always)]
        |a, b| match product(a, b) {
            Some(product) => decimal::shift(product, -i32::from(dropped)),
            None => decimal::divide_i256(long_product(a, b), pow10_i256(dropped)),
        },
    )
}

/// The dividend is first multiplied by ten to the `exponent`.
fn divide(operands: &Operands, exponent: u8, to: Shape) -> ArrayRef {
    let long_factor = pow10_i256(exponent);
    let factor = long_factor.to_i128();
    operands.checked(
        to,
        #[inline(always)]
        |a, b| match factor.and_then(|factor| product(a, factor)) {
            _ if b == 0 => None,
            Some(dividend) => Some(decimal::divide(dividend, b)),
            // A dividend past 256 bits would give a quotient past 38 digits.
            None => decimal::divide_i256(
                i256::from_i128(a).checked_mul(long_factor)?,
                i256::from_i128(b),
            ),
        },
    )
}

fn remainder<T: ArrowNativeTypeOp>(a: T, b: T, operator: Operator) -> Option<T> {
    (!b.is_zero()).then(|| match operator {
        Operator::Modulo => modulo(a, b),
        _ => a.mod_wrapping(b),
    })
}

pub(super) fn compare(call: &Call) -> Result<BoundScalar> {
    call.count(2..=2)?;
    if let Some(index) = (0..2).find(|&i| !call.ty(i).is_decimal() && !call.ty(i).is_integer()) {
        return Err(call.wrong_type(index, "a decimal"));
    }
    let sides = [Side::new(&call.args[0]), Side::new(&call.args[1])];
    let alignment = Alignment::new(sides[0].shape, sides[1].shape);
    strict(call.types(), HiveType::Int, move |args, rows| {
        let Operands { left, right, .. } = Operands::new(sides, args, rows);
        let order = |row| {
            let (a, b) = (left.get(row), right.get(row));
            alignment.in_128_bits(a, b).map(|(a, b)| a.cmp(&b)).unwrap_or_else(|| {
                let (a, b) = alignment.in_256_bits(a, b);
                a.cmp(&b)
            }) as i32
        };
        Ok(Arc::new(Int32Array::new((0..rows).map(order).collect(), nulls(args, rows))))
    })
}

pub(super) fn divide_to_places(call: &Call) -> Result<BoundScalar> {
    call.count(3..=3)?;
    if let Some(index) = (0..2).find(|&i| !call.ty(i).is_decimal() && !call.ty(i).is_integer()) {
        return Err(call.wrong_type(index, "a decimal"));
    }
    let Some(places @ 0..=38) = call.args[2].constant.as_ref().and_then(Value::as_int) else {
        return Err(call.wrong_type(2, "a constant from 0 to 38"));
    };
    let sides = [Side::new(&call.args[0]), Side::new(&call.args[1])];
    let to = Shape::new(HiveType::MAX_PRECISION, places as u8);
    let (up, down) = (to.scale + sides[1].shape.scale, sides[0].shape.scale);
    let (up, down) = (pow10_i256(up.saturating_sub(down)), pow10_i256(down.saturating_sub(up)));
    strict(call.types(), to.into(), move |args, rows| {
        let (Operands { left, right, .. }, nulls) =
            (Operands::new(sides, args, rows), nulls(args, rows));
        let quotient = |row| {
            let is_valid = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
            let divisor = Some(right.get(row)).filter(|&divisor| is_valid && divisor != 0)?;
            let dividend = i256::from_i128(left.get(row)).checked_mul(up)?;
            let quotient =
                decimal::divide_i256(dividend, i256::from_i128(divisor).checked_mul(down)?);
            quotient.filter(|&quotient| decimal::fits(quotient, to.precision))
        };
        Ok(decimal::array((0..rows).map(quotient), to))
    })
}
