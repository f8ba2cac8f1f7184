//! Signs, powers, logarithms and trigonometry.

use std::f64::consts::{E, LN_2, PI};
use std::sync::Arc;

use arrow::array::{Array, AsArray, Float64Array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::*;
use skep_types::function::{BoundScalar, Call};
use skep_types::simd::fill;
use skep_types::simd::test_each;
use skep_types::{HiveType, NullRows, Result, Value};

use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};
use crate::kernel::{constant, strict};
use crate::row_function;
use crate::scalar::operators::elementwise::{unary, uniform};
use crate::scalar::operators::is_operand;

/// Declares a function from a double to a double or NULL.
macro_rules! real {
    ($name:literal, $description:literal, $argument:literal => $result:literal, $apply:expr) => {
        scalar(
            &[$name],
            concat!($name, "(x)"),
            $description,
            (concat!($name, "(", $argument, ")"), $result),
            |call| of_double(call, $apply),
        )
    };
}

pub const FUNCTIONS: &[Declaration] = &[
    scalar(&["abs"], "abs(x)", "The number without its sign.", ("abs(-7)", "7"), abs),
    scalar(
        &["sign"],
        "sign(x)",
        "-1, 0 or 1: an INT for a decimal, else a DOUBLE.",
        ("sign(-7)", "-1.0"),
        sign,
    ),
    scalar(&["pow", "power"], "pow(x, y)", "x to the power y.", ("pow(2, 10)", "1024.0"), |call| {
        call.takes(&[HiveType::Double, HiveType::Double], 2)?;
        // In Java, 1 to a power that is not finite is NaN.
        let power =
            |x: f64, y: f64| if x.abs() == 1.0 && !y.is_finite() { f64::NAN } else { x.powf(y) };
        uniform::<Float64Type>(&HiveType::Double, power)
    }),
    real!("sqrt", "The square root, or NULL if x is negative.", "6.25" => "2.5", |x| {
        unless(x < 0.0, x.sqrt())
    }),
    real!("cbrt", "The cube root.", "-8" => "-2.0", |x| Some(x.cbrt())),
    real!("exp", "e to the power x.", "0" => "1.0", |x| Some(x.exp())),
    real!("ln", "The natural logarithm, or NULL unless x is positive.", "1" => "0.0", ln),
    real!("log2", "The logarithm to base 2, or NULL unless x is positive.", "8" => "3.0", |x| {
        Some(ln(x)? / LN_2)
    }),
    real!("log10", "The logarithm to base 10, or NULL unless x is positive.", "100" => "2.0", |x| {
        unless(x <= 0.0, x.log10())
    }),
    scalar(
        &["log"],
        "log([base,] x)",
        "The logarithm, by default the natural one. NULL unless x is positive and base is above 1.",
        ("log(4, 16)", "2.0"),
        |call| {
            row_function!(call, |first: f64, second: Option<f64>| -> Option<f64> {
                second.map_or_else(|| ln(first), |x| unless(first <= 1.0, ln(x)? / first.ln()))
            })
        },
    ),
    real!("sin", "The sine of x radians.", "0" => "0.0", |x| Some(x.sin())),
    real!("cos", "The cosine of x radians.", "0" => "1.0", |x| Some(x.cos())),
    real!("tan", "The tangent of x radians.", "0" => "0.0", |x| Some(x.tan())),
    real!("asin", "The arc sine, or NULL unless x is from -1 to 1.", "0" => "0.0", |x| {
        unless(x.abs() > 1.0, x.asin())
    }),
    real!("acos", "The arc cosine, or NULL unless x is from -1 to 1.", "1" => "0.0", |x| {
        unless(x.abs() > 1.0, x.acos())
    }),
    real!("atan", "The arc tangent.", "1" => "0.7853981633974483", |x| Some(x.atan())),
    real!("sinh", "The hyperbolic sine.", "0" => "0.0", |x| Some(x.sinh())),
    real!("cosh", "The hyperbolic cosine.", "0" => "1.0", |x| Some(x.cosh())),
    real!("tanh", "The hyperbolic tangent.", "0" => "0.0", |x| Some(x.tanh())),
    // These two round as Java 8 does.
    real!("degrees", "Converts radians to degrees.", "pi()" => "180.0", |x| Some(x * 180.0 / PI)),
    real!("radians", "Converts degrees to radians.", "180" => "3.141592653589793", |x| {
        Some(x / 180.0 * PI)
    }),
    scalar(
        &["e"],
        "e()",
        "The base of natural logarithms.",
        ("e()", "2.718281828459045"),
        |call| number(call, E),
    ),
    scalar(&["pi"], "pi()", "Half a turn, in radians.", ("pi()", "3.141592653589793"), |call| {
        number(call, PI)
    }),
    scalar(
        &["factorial"],
        "factorial(n)",
        "The product of 1 to n, or NULL unless n is from 0 to 20.",
        ("factorial(5)", "120"),
        |call| {
            row_function!(call, |n: i64| -> Option<i64> {
                FACTORIALS.get(usize::try_from(n).ok()?).copied()
            })
        },
    ),
];

static FACTORIALS: [i64; 21] = {
    let (mut factorials, mut n) = ([1; 21], 1);
    while n < factorials.len() {
        factorials[n] = factorials[n - 1] * n as i64;
        n += 1;
    }
    factorials
};

fn unless(undefined: bool, value: f64) -> Option<f64> {
    (!undefined).then_some(value)
}

fn ln(x: f64) -> Option<f64> {
    unless(x <= 0.0, x.ln())
}

fn number(call: &Call, value: f64) -> Result<BoundScalar> {
    constant(call.takes(&[], 0)?, Value::double(value), HiveType::Double)
}

fn of_double(
    call: &Call,
    apply: impl Fn(f64) -> Option<f64> + Clone + Send + Sync + 'static,
) -> Result<BoundScalar> {
    strict(call.takes(&[HiveType::Double], 1)?, HiveType::Double, move |args, rows| {
        let numbers = args[0].to_array(rows)?;
        let values = numbers.as_primitive::<Float64Type>().values();
        // Only a NaN can stand for a NULL, and mostly there is none.
        let results = fill(values.iter().map(|&x| apply(x).unwrap_or(f64::NAN)));
        let mut undefined = NullRows::default();
        let doubtful = test_each(&results, f64::is_nan);
        doubtful
            .set_indices()
            .filter(|&row| apply(values[row]).is_none())
            .for_each(|row| undefined.add(row));
        let nulls = NullBuffer::union(numbers.nulls(), undefined.finish(rows).as_ref());
        Ok(Arc::new(Float64Array::new(results.into(), nulls)))
    })
}

/// The type of the only argument, which must be a number or text.
pub(super) fn number_type(call: &Call) -> Result<HiveType> {
    call.count(1..=1)?;
    call.require(0, "a number", is_operand)?;
    Ok(call.ty(0).clone())
}

fn abs(call: &Call) -> Result<BoundScalar> {
    use HiveType::{BigInt, Double, Int};
    let ty = number_type(call)?;
    match ty.carrier_type() {
        DataType::Decimal64(..) => {
            unary::<Decimal64Type, Decimal64Type>(ty.clone(), ty, i64::wrapping_abs)
        }
        DataType::Decimal128(..) => {
            unary::<Decimal128Type, Decimal128Type>(ty.clone(), ty, i128::wrapping_abs)
        }
        DataType::Int64 => unary::<Int64Type, Int64Type>(BigInt, BigInt, i64::wrapping_abs),
        _ if ty.is_integer() => unary::<Int32Type, Int32Type>(Int, Int, i32::wrapping_abs),
        _ => unary::<Float64Type, Float64Type>(Double, Double, f64::abs),
    }
}

fn sign(call: &Call) -> Result<BoundScalar> {
    use HiveType::{Double, Int};
    let ty = number_type(call)?;
    match ty.carrier_type() {
        DataType::Decimal64(..) => unary::<Decimal64Type, Int32Type>(ty, Int, |x| x.signum() as _),
        DataType::Decimal128(..) => {
            unary::<Decimal128Type, Int32Type>(ty, Int, |x| x.signum() as _)
        }
        // Hive gives -1 for NaN.
        _ => unary::<Float64Type, Float64Type>(Double, Double, |x| {
            f64::from(i8::from(x >= 0.0) + i8::from(x > 0.0) - 1)
        }),
    }
}
