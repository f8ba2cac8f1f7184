//! Operators on the bits of integers.

use arrow::datatypes::{Int32Type, Int64Type};
use skep_types::function::{BoundScalar, Call};
use skep_types::{HiveType, Result};

use super::elementwise::{binary, for_integer, unary, uniform};
use crate::arguments::Arguments;

/// The widest type among `count` integer arguments.
fn integer_type(call: &Call, count: usize) -> Result<HiveType> {
    call.takes(&vec![HiveType::BigInt; count], count)?;
    Ok(call.types().into_iter().fold(HiveType::TinyInt, HiveType::max))
}

pub(super) fn and(call: &Call) -> Result<BoundScalar> {
    let ty = integer_type(call, 2)?;
    for_integer!(ty, T => uniform::<T>(&ty, |a, b| a & b))
}

pub(super) fn or(call: &Call) -> Result<BoundScalar> {
    let ty = integer_type(call, 2)?;
    for_integer!(ty, T => uniform::<T>(&ty, |a, b| a | b))
}

pub(super) fn xor(call: &Call) -> Result<BoundScalar> {
    let ty = integer_type(call, 2)?;
    for_integer!(ty, T => uniform::<T>(&ty, |a, b| a ^ b))
}

pub(super) fn not(call: &Call) -> Result<BoundScalar> {
    let ty = integer_type(call, 1)?;
    for_integer!(ty, T => unary::<T, T>(ty.clone(), ty, |a| !a))
}

pub(super) fn shift_left(call: &Call) -> Result<BoundScalar> {
    shift(call, i32::wrapping_shl, i64::wrapping_shl)
}

pub(super) fn shift_right(call: &Call) -> Result<BoundScalar> {
    shift(call, i32::wrapping_shr, i64::wrapping_shr)
}

pub(super) fn shift_right_unsigned(call: &Call) -> Result<BoundScalar> {
    shift(call, |a, n| (a as u32).wrapping_shr(n) as i32, |a, n| (a as u64).wrapping_shr(n) as i64)
}

/// As in Java, small integers are shifted as ints, and the distance wraps at the width.
fn shift(
    call: &Call,
    int: impl Fn(i32, u32) -> i32 + Clone + Send + Sync + 'static,
    long: impl Fn(i64, u32) -> i64 + Clone + Send + Sync + 'static,
) -> Result<BoundScalar> {
    use HiveType::{BigInt, Int};
    call.takes(&[BigInt, Int], 2)?;
    if *call.ty(0) == BigInt {
        binary::<Int64Type, Int32Type, Int64Type>([BigInt, Int], BigInt, move |a, n| {
            long(a, n as u32)
        })
    } else {
        uniform::<Int32Type>(&Int, move |a, n| int(a, n as u32))
    }
}
