//! Rounds numbers to whole numbers or to a number of places.

use std::sync::Arc;

use arrow::array::{Array, Int32Array, PrimitiveArray};
use arrow::datatypes::*;
use skep_types::decimal::{self, Decimals, Divisor, Shape, pow10};
use skep_types::function::{BoundScalar, Call};
use skep_types::shortcuts::Shortcut;
use skep_types::text::Digits;
use skep_types::{Datum, HiveType, Result};

use super::real::number_type;
use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Column, nulls, strict, wrapped};
use crate::scalar::operators::elementwise::{Slots, for_integer, unary};
use crate::scalar::operators::is_operand;

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["round"],
        "round(x[, places])",
        "Rounds to that many places, by default none, with halves away from zero. Negative places \
         round to tens, hundreds and so on.",
        ("round(2.345, 2)", "2.35"),
        |call| round(call, Mode::HalfUp),
    ),
    scalar(
        &["bround"],
        "bround(x[, places])",
        "Like round, with halves to the even digit.",
        ("bround(2.345, 2)", "2.34"),
        |call| round(call, Mode::HalfEven),
    ),
    scalar(
        &["floor"],
        "floor(x)",
        "The largest whole number that is not above x.",
        ("floor(-2.5)", "-3"),
        |call| whole(call, Mode::Floor, f64::floor),
    ),
    scalar(
        &["ceil", "ceiling"],
        "ceil(x)",
        "The smallest whole number that is not below x.",
        ("ceil(2.1)", "3"),
        |call| whole(call, Mode::Ceiling, f64::ceil),
    ),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    HalfUp,
    HalfEven,
    TowardZero,
    Floor,
    Ceiling,
}

impl Mode {
    /// Removes the last `count` digits, and rounds.
    #[inline]
    fn drop_digits(self, value: i128, count: u32) -> i128 {
        let unit = if count > 38 { u128::MAX } else { pow10(count as u8) as u128 };
        let magnitude = value.unsigned_abs();
        let kept = match (u64::try_from(magnitude), u64::try_from(unit)) {
            (Ok(magnitude), Ok(unit)) => u128::from(magnitude / unit),
            _ => magnitude / unit,
        };
        let rest = magnitude - kept * unit;
        let away = match self {
            Self::HalfUp => rest >= unit - rest,
            Self::HalfEven => (rest, kept % 2) > (unit - rest, 0),
            Self::TowardZero => false,
            Self::Floor => rest > 0 && value < 0,
            Self::Ceiling => rest > 0 && value > 0,
        };
        ((kept + u128::from(away)) as i128).wrapping_mul(value.signum())
    }

    /// [`Self::drop_digits`] for values of at most 18 digits, without a branch on any.
    fn drop_narrow_digits(self, values: &[i64], count: u8) -> Vec<i64> {
        let unit = pow10(count) as u64;
        // What is added to the magnitude of a positive number, and of a negative one.
        let nudges = match self {
            Self::HalfUp | Self::HalfEven => [unit / 2; 2],
            Self::TowardZero => [0; 2],
            Self::Floor => [0, unit - 1],
            Self::Ceiling => [unit - 1, 0],
        };
        let (ties_matter, divisor) = (self == Self::HalfEven && count > 0, Divisor::new(unit));
        let round = |&value: &i64| {
            let nudged = value.unsigned_abs() + nudges[usize::from(value < 0)];
            let (kept, rest) = divisor.divide(nudged);
            let kept = kept & !u64::from(ties_matter & (rest == 0));
            (kept as i64).wrapping_mul(value.signum())
        };
        values.iter().map(round).collect()
    }

    /// Rounds digits of scale `from` to `places`, and gives digits of scale `to`.
    #[inline]
    fn exact(self, value: i128, from: u8, places: i32, to: u8) -> Option<i128> {
        let places = places.clamp(-100, from.into());
        let kept = self.drop_digits(value, (i32::from(from) - places) as u32);
        decimal::shift(kept, i32::from(to) - places)
    }

    /// Rounds the digits that the double prints as. The result is never a negative zero.
    #[inline(always)]
    fn double(self, value: f64, places: i32) -> f64 {
        if (0..=18).contains(&places) {
            let power = pow10(places as u8) as i64 as f64;
            let scaled = value * power;
            if self == Self::TowardZero && scaled.abs() < 9e15 {
                // Hive cuts the exact binary value, so 0.3, which is a little less, gives 0.2.
                let kept = scaled as i64;
                let overshot = value.abs().mul_add(power, -(kept as f64).abs()) < 0.0;
                return (kept - kept.signum() * i64::from(overshot)) as f64 / power;
            }
            // Away from a tie, the printed digits round as the binary value does.
            let nearest = (scaled + 0.5f64.copysign(scaled)) as i64 as f64;
            if scaled.abs() < 1e12 && (scaled - nearest).abs() < 0.499 {
                return nearest / power;
            }
        }
        self.double_by_digits(value, places)
    }

    #[inline(never)]
    fn double_by_digits(self, value: f64, places: i32) -> f64 {
        if let (Self::HalfUp | Self::HalfEven, Ok(places @ ..=18)) = (self, u8::try_from(places))
            && let Some((kept, rest)) = decimal::cut_f64(value.abs(), places)
        {
            let tie_goes_away = self == Self::HalfUp || kept % 2 == 1;
            let rounded = kept + i64::from(rest.is_gt() | rest.is_eq() & tie_goes_away);
            return decimal::to_f64(rounded.into(), places).copysign(value) + 0.0;
        }
        let Some(number) = Digits::of_double(value) else { return value };
        let exponent = number.exponent.max(places.saturating_neg().min(400));
        let digits = self.drop_digits(number.digits, (exponent - number.exponent) as u32);
        Digits { digits, exponent }.nearest()
    }
}

fn whole(
    call: &Call,
    mode: Mode,
    double: impl Fn(f64) -> f64 + Clone + Send + Sync + 'static,
) -> Result<BoundScalar> {
    use HiveType::{BigInt, Double};
    match number_type(call)? {
        HiveType::Decimal { precision, scale } => {
            let to = Shape::new((precision - scale + 1).min(HiveType::MAX_PRECISION), 0);
            of_decimal(call, mode, scale, to)
        }
        ty if ty.is_integer() => strict(vec![BigInt], BigInt, |args, rows| args[0].to_array(rows)),
        _ => unary::<Float64Type, Int64Type>(Double, BigInt, move |x| double(x) as i64),
    }
}

fn round(call: &Call, mode: Mode) -> Result<BoundScalar> {
    check_arguments(call)?;
    let HiveType::Decimal { precision, scale } = *call.ty(0) else {
        return of_primitive(call, mode);
    };
    let places = match call.args.len() {
        1 => 0,
        _ => call.constant(1, &HiveType::Int)?.as_int().unwrap_or(0),
    };
    let whole_digits = precision - scale + u8::from(places < scale.into());
    let new_scale = places.clamp(0, HiveType::MAX_PRECISION.into()) as u8;
    let digits = (whole_digits + new_scale).min(HiveType::MAX_PRECISION);
    of_decimal(call, mode, scale, Shape::new(digits, new_scale))
}

/// `trunc` of a number.
pub fn truncate(call: &Call) -> Result<BoundScalar> {
    check_arguments(call)?;
    let mut function = match *call.ty(0) {
        // Hive gives every decimal this one type.
        HiveType::Decimal { scale, .. } => {
            of_decimal(call, Mode::TowardZero, scale, Shape::new(38, 18))
        }
        _ => of_primitive(call, Mode::TowardZero),
    }?;
    // Hive goes on cutting where the places are NULL.
    function.strict = call.args.len() == 1;
    Ok(wrapped(function, |kernel, args, rows| {
        let Some(places) = args.get(1).filter(|places| places.stored().null_count() > 0) else {
            return kernel(args, rows);
        };
        let places = Column::<Int32Array>::new(places);
        let places =
            Int32Array::from_iter_values((0..rows).map(|row| places.get(row).unwrap_or(0)));
        kernel(&[args[0].clone(), Datum::Array(Arc::new(places))], rows)
    }))
}

fn check_arguments(call: &Call) -> Result<()> {
    call.count(1..=2)?;
    call.require(0, "a number", is_operand)?;
    call.require(1, "an integer", HiveType::is_integer)
}

/// The number, and the places if they are given.
fn parameters(call: &Call, number: HiveType) -> Vec<HiveType> {
    [number, HiveType::Int][..call.args.len()].to_vec()
}

fn of_decimal(call: &Call, mode: Mode, scale: u8, to: Shape) -> Result<BoundScalar> {
    strict(parameters(call, call.ty(0).clone()), to.into(), move |args, rows| {
        let numbers = args[0].to_array(rows)?;
        let same_places = match args.get(1) {
            None => Some(0),
            Some(places) => {
                places.is_scalar().then(|| Column::<Int32Array>::new(places).get(0)).flatten()
            }
        };
        if let Some(kept) = same_places.and_then(|places| u8::try_from(places).ok())
            && let Some(dropped @ ..=HiveType::NARROW_PRECISION) = scale.checked_sub(kept)
            && Shortcut::UncheckedDecimals.is_on()
            && let Some(values) = Decimals::of(&numbers).narrowed()
            // Else it is `trunc`, whose type holds any 18 digits.
            && (to.scale == kept || to.scale > kept && to.whole_digits() > HiveType::NARROW_PRECISION)
        {
            let (rounded, nulls) =
                (mode.drop_narrow_digits(&values, dropped), numbers.nulls().cloned());
            if to.is_narrow() {
                return Ok(decimal::narrow_array(rounded, nulls, to));
            }
            let unit = pow10(to.scale - kept);
            let widened = rounded.iter().map(|&value| i128::from(value).wrapping_mul(unit));
            return Ok(decimal::wide_array(Vec::from_iter(widened), nulls, to));
        }
        let places = args.get(1).map(Column::<Int32Array>::new);
        let rounded = Decimals::each(&numbers).enumerate().map(|(row, value)| {
            let places = places.as_ref().map_or(Some(0), |places| places.get(row))?;
            mode.exact(value?, scale, places, to.scale).filter(|&v| decimal::fits(v, to.precision))
        });
        Ok(decimal::array(rounded, to))
    })
}

fn of_primitive(call: &Call, mode: Mode) -> Result<BoundScalar> {
    fn bind<T: ArrowPrimitiveType>(
        call: &Call,
        ty: HiveType,
        round: impl Fn(T::Native, i32) -> T::Native + Clone + Send + Sync + 'static,
    ) -> Result<BoundScalar> {
        strict(parameters(call, ty.clone()), ty, move |args, rows| {
            let places = args.get(1).map_or(Slots::Same(0), Slots::of::<Int32Type>);
            let values = Slots::of::<T>(&args[0]).zip(places, rows, &round);
            Ok(Arc::new(PrimitiveArray::<T>::new(values.into(), nulls(args, rows))))
        })
    }
    match call.ty(0).clone() {
        ty if ty.is_integer() => for_integer!(ty, T => bind::<T>(call, ty, move |x, places| {
            mode.exact(x.into(), 0, places, 0).unwrap_or(0) as _
        })),
        HiveType::Float => bind::<Float32Type>(call, HiveType::Float, move |x, places| {
            mode.double(x.into(), places) as f32
        }),
        _ => bind::<Float64Type>(call, HiveType::Double, move |x, places| mode.double(x, places)),
    }
}
