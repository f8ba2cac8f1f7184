//! Functions that place a value among others.

use std::cmp::Ordering;
use std::convert::identity;
use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Float64Array, Int32Array, PrimitiveArray};
use arrow::compute::concat;
use arrow::datatypes::*;
use skep_types::coerce::{for_comparison, is_implicit};
use skep_types::decimal::{Decimals, Shape};
use skep_types::function::{BoundScalar, Call};
use skep_types::{Datum, Error, HiveType, Result};

use crate::arguments::{Arguments, is_primitive};
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Column, collect, nulls, pick, strict};
use crate::scalar::collections::comparer::Comparer;
use crate::scalar::operators::elementwise::Slots;

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["greatest"],
        "greatest(a, b, ...)",
        "The largest argument, or NULL if any is NULL.",
        ("greatest(3, 9, 4)", "9"),
        |call| extreme(call, Ordering::Greater),
    ),
    scalar(
        &["least"],
        "least(a, b, ...)",
        "The smallest argument, or NULL if any is NULL.",
        ("least('pear', 'fig')", "fig"),
        |call| extreme(call, Ordering::Less),
    ),
    scalar(
        &["width_bucket"],
        "width_bucket(x, first, last, count)",
        "Which of `count` equal ranges from `first` to `last` holds x, counting from 1. It is 0 \
         before them and `count` + 1 after them.",
        ("width_bucket(35, 0, 100, 10)", "4"),
        width_bucket,
    ),
];

/// The type that the first `count` arguments are compared in.
fn common_type(call: &Call, count: usize) -> Result<HiveType> {
    (0..count).try_fold(HiveType::Void, |common, index| {
        call.require(index, "of a primitive type", is_primitive)?;
        // Hive compares a number and a date as text.
        let as_text = [&common, call.ty(index)].iter().all(|ty| is_implicit(ty, &HiveType::String));
        for_comparison(&common, call.ty(index))
            .or(as_text.then_some(HiveType::String))
            .ok_or_else(|| call.wrong_type(index, format!("comparable with {common}")))
    })
}

/// Of equal values, the first is taken.
fn extreme(call: &Call, better: Ordering) -> Result<BoundScalar> {
    call.count(2..)?;
    let ty = common_type(call, call.args.len())?;
    strict(vec![ty.clone(); call.args.len()], ty, move |args, rows| {
        // NaN is the largest whatever its sign, and the two zeros are equal.
        let total = |x: f64| match x.is_nan() {
            true => i64::MAX,
            false => (x.abs().to_bits() as i64).wrapping_mul(if x < 0.0 { -1 } else { 1 }),
        };
        Ok(match args[0].stored().data_type() {
            DataType::Int32 => best::<Int32Type, _>(args, rows, better, identity),
            DataType::Date32 => best::<Date32Type, _>(args, rows, better, identity),
            DataType::Int64 => best::<Int64Type, _>(args, rows, better, identity),
            DataType::Decimal64(..) => best::<Decimal64Type, _>(args, rows, better, identity),
            DataType::Decimal128(..) => best::<Decimal128Type, _>(args, rows, better, identity),
            DataType::Float32 => best::<Float32Type, _>(args, rows, better, |x| total(x.into())),
            DataType::Float64 => best::<Float64Type, _>(args, rows, better, total),
            _ => {
                let columns = args.iter().map(|arg| arg.stored().as_ref());
                let all = concat(&Vec::from_iter(columns))?;
                let (comparer, mut start, mut places) = (Comparer::new(&all)?, 0, vec![0; rows]);
                for arg in args {
                    for (row, place) in places.iter_mut().enumerate() {
                        let next = start + row * usize::from(!arg.is_scalar());
                        let wins = start == 0 || comparer.compare(next, *place) == better;
                        *place = select_unpredictable(wins, next, *place);
                    }
                    start += arg.stored().len();
                }
                let nulls = nulls(args, rows);
                let is_valid = |row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
                pick(&all, (0..rows).map(|row| is_valid(row).then_some(places[row])))?
            }
        })
    })
}

fn best<T: ArrowPrimitiveType, K: Ord>(
    args: &[Datum],
    rows: usize,
    better: Ordering,
    key: impl Fn(T::Native) -> K,
) -> ArrayRef {
    let choose = |best, next| match better {
        Ordering::Greater => select_unpredictable(key(next) > key(best), next, best),
        _ => select_unpredictable(key(next) < key(best), next, best),
    };
    let mut values = Slots::of::<T>(&args[0]).zip(Slots::of::<T>(&args[1]), rows, choose);
    for next in &args[2..] {
        values = Slots::Each(&values).zip(Slots::of::<T>(next), rows, choose);
    }
    let values = PrimitiveArray::<T>::new(values.into(), nulls(args, rows));
    Arc::new(values.with_data_type(args[0].stored().data_type().clone()))
}

fn width_bucket(call: &Call) -> Result<BoundScalar> {
    call.count(4..=4)?;
    (0..4).try_for_each(|index| call.require(index, "a number", HiveType::is_numeric))?;
    let Some(shape) = Shape::of(&common_type(call, 3)?) else {
        let parameters = vec![HiveType::Double, HiveType::Double, HiveType::Double, HiveType::Int];
        return strict(parameters, HiveType::Int, |args, rows| {
            let [xs, firsts, lasts] =
                [0, 1, 2].map(|index| Column::<Float64Array>::new(&args[index]));
            let counts = Column::<Int32Array>::new(&args[3]);
            collect(args, rows, |row| {
                let (x, first, last) = (xs.value(row), firsts.value(row), lasts.value(row));
                let count = counts.value(row);
                let within = || (f64::from(count) * (x - first) / (last - first)) as i32;
                bucket([x, first, last], count, within)
            })
        });
    };
    let parameters = vec![shape.into(), shape.into(), shape.into(), HiveType::Int];
    strict(parameters, HiveType::Int, |args, rows| {
        let numbers = args[..3].iter().map(|arg| arg.to_array(rows)).collect::<Result<Vec<_>>>()?;
        let numbers = [0, 1, 2].map(|index| Decimals::of(&numbers[index]));
        let counts = Column::<Int32Array>::new(&args[3]);
        collect(args, rows, |row| {
            let (values, count) = (numbers.map(|column| column.get(row)), counts.value(row));
            let within = || match values.map(i32::try_from) {
                [Ok(x), Ok(first), Ok(last)] => {
                    let distance = |to: i32| u64::from(to.abs_diff(first));
                    (count as u64 * distance(x) / distance(last)) as i32
                }
                _ => {
                    let [x, first, last] = values.map(i256::from_i128);
                    (i256::from(count) * (x - first) / (last - first)).as_i128() as i32
                }
            };
            bucket(values, count, within)
        })
    })
}

/// `within` counts the whole ranges before a value that is in one of them.
#[inline(always)]
fn bucket<T: PartialOrd>(
    [x, first, last]: [T; 3],
    count: i32,
    within: impl Fn() -> i32,
) -> Result<i32> {
    if count <= 0 {
        return Err(Error::execution("width_bucket: the number of buckets must be above 0"));
    }
    if first == last {
        return Err(Error::execution("width_bucket: the two ends must differ"));
    }
    let (started, after) =
        if first < last { (x >= first, x >= last) } else { (x <= first, x <= last) };
    // NaN has not started, as in Hive.
    let before = !started;
    Ok(if before { 0 } else { if after { count } else { within() }.saturating_add(1) })
}
