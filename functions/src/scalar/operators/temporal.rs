//! Sums and differences of dates, timestamps and intervals.

use arrow::datatypes::{Date32Type as Days, Decimal128Type as Nanos, Int32Type};
use skep_types::function::BoundScalar;
use skep_types::{HiveType, Result, time};

use super::elementwise::{binary, partial};
use super::numeric;
use super::operator::Operator;
use crate::kernel::wrapped;

/// `None` if the operator does not take these types.
pub(super) fn bind(
    left: &HiveType,
    right: &HiveType,
    operator: Operator,
) -> Option<Result<BoundScalar>> {
    use HiveType::*;
    let sign: i32 = match operator {
        Operator::Add => 1,
        Operator::Subtract => -1,
        _ => return None,
    };
    let types = [left.clone(), right.clone()];
    let sum = move |a: i128, b: i128| a.wrapping_add(b.wrapping_mul(sign.into()));
    Some(match (left, right) {
        (IntervalYearMonth, IntervalYearMonth) => numeric::primitive::<Int32Type>(left, operator),
        (IntervalDayTime, IntervalDayTime) => {
            partial::<Nanos, Nanos, Nanos>(types, IntervalDayTime, move |a, b| {
                time::checked(sum(a, b))
            })
        }
        (Date, IntervalYearMonth) => {
            partial::<Days, Int32Type, Days>(types, Date, move |days, months| {
                time::add_months(days, months.checked_mul(sign)?)
            })
        }
        // From Hive 4, a number counts days.
        (Date, TinyInt | SmallInt | Int) => {
            partial::<Days, Int32Type, Days>([Date, Int], Date, move |days, count| {
                let days = days.checked_add(count.checked_mul(sign)?)?;
                time::checked(time::midnight(days)).map(|_| days)
            })
        }
        (TinyInt | SmallInt | Int, Date) if sign > 0 => bind(right, left, operator)?.map(swapped),
        (Timestamp, IntervalYearMonth) => {
            partial::<Nanos, Int32Type, Nanos>(types, Timestamp, move |nanos, months| {
                let (days, clock) = time::split_days(nanos);
                let days = time::add_months(days, months.checked_mul(sign)?)?;
                Some(time::midnight(days) + i128::from(clock))
            })
        }
        (Date | Timestamp, IntervalDayTime) => {
            partial::<Nanos, Nanos, Nanos>([Timestamp, IntervalDayTime], Timestamp, move |a, b| {
                time::checked(sum(a, b))
            })
        }
        (Date | Timestamp, Date | Timestamp) if sign < 0 => binary::<Nanos, Nanos, Nanos>(
            [Timestamp, Timestamp],
            IntervalDayTime,
            i128::wrapping_sub,
        ),
        (IntervalYearMonth | IntervalDayTime, Date | Timestamp) if sign > 0 => {
            bind(right, left, operator)?.map(swapped)
        }
        _ => return None,
    })
}

fn swapped(mut function: BoundScalar) -> BoundScalar {
    function.parameters.reverse();
    wrapped(function, |kernel, args, rows| kernel(&[args[1].clone(), args[0].clone()], rows))
}
