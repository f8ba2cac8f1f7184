//! The operands of decimal arithmetic: integers and decimals of either width, or constants.

use arrow::array::{ArrayRef, AsArray};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::datatypes::*;
use skep_types::decimal::{self, Shape, narrow_array, wide_array};
use skep_types::function::Argument;
use skep_types::gather::null_rows;
use skep_types::simd::{fill, test_each};
use skep_types::{Datum, Value};

use crate::kernel::nulls;

/// What is known of an operand when the call is bound.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub shape: Shape,
    constant: Option<i128>,
}

impl Side {
    /// Hive counts a constant by the digits that it has, not by those of its type.
    pub fn new(argument: &Argument) -> Self {
        let shape = Shape::of(&argument.ty).unwrap_or(Shape::new(1, 0));
        let Some(value) = argument.constant.as_ref().and_then(Value::as_i128) else {
            return Self { shape, constant: None };
        };
        let (value, ty) = decimal::narrowest(value, shape.scale);
        Self { shape: Shape::of(&ty).unwrap_or(shape), constant: Some(value) }
    }

    fn operand(self, datum: &Datum) -> Operand {
        if let Some(value) = self.constant {
            return Operand::Same(value);
        }
        let array = datum.stored();
        let operand = match array.data_type() {
            DataType::Int8 => Operand::widened::<Int8Type>(array),
            DataType::Int16 => Operand::widened::<Int16Type>(array),
            DataType::Int32 => Operand::widened::<Int32Type>(array),
            DataType::Int64 => Operand::Narrow(array.as_primitive::<Int64Type>().values().clone()),
            DataType::Decimal64(..) => {
                Operand::Narrow(array.as_primitive::<Decimal64Type>().values().clone())
            }
            _ => Operand::Wide(array.as_primitive::<Decimal128Type>().values().clone()),
        };
        if datum.is_scalar() { Operand::Same(operand.get(0)) } else { operand }
    }
}

pub(super) enum Operand {
    Narrow(ScalarBuffer<i64>),
    Wide(ScalarBuffer<i128>),
    Same(i128),
}

impl Operand {
    fn widened<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &ArrayRef) -> Self {
        Self::Narrow(fill(array.as_primitive::<T>().values().iter().map(|&v| v.into())).into())
    }

    #[inline]
    pub fn get(&self, row: usize) -> i128 {
        match self {
            Self::Narrow(values) => values[row].into(),
            Self::Wide(values) => values[row],
            Self::Same(value) => *value,
        }
    }

    pub fn fits_64_bits(&self) -> bool {
        let excess = |value: i128| (value >> 64) as i64 ^ (value as i64 >> 63);
        match self {
            Self::Narrow(_) => true,
            Self::Wide(values) => values.iter().fold(0, |all, &value| all | excess(value)) == 0,
            Self::Same(value) => excess(*value) == 0,
        }
    }

    /// Takes a factor into a constant, and gives the factor that is left to apply.
    pub fn absorb(&mut self, factor: i128) -> i128 {
        let Self::Same(value) = self else { return factor };
        *value = value.wrapping_mul(factor);
        1
    }
}

/// The operands of one batch.
pub(super) struct Operands<'a> {
    pub left: Operand,
    pub right: Operand,
    args: &'a [Datum],
    rows: usize,
}

impl<'a> Operands<'a> {
    pub fn new([left, right]: [Side; 2], args: &'a [Datum], rows: usize) -> Self {
        Self { left: left.operand(&args[0]), right: right.operand(&args[1]), args, rows }
    }

    /// One loop for each pair of widths. The compiler drops the halves that `apply` does not need.
    fn zip<R: Clone>(&self, apply: impl Fn(i128, i128) -> R) -> Vec<R> {
        fn with_right<T: Copy + Into<i128>, R>(
            left: &[T],
            right: &Operand,
            apply: impl Fn(i128, i128) -> R,
        ) -> Vec<R> {
            let left = left.iter().map(|&a| a.into());
            match right {
                Operand::Narrow(b) => fill(left.zip(&b[..]).map(move |(a, &b)| apply(a, b.into()))),
                Operand::Wide(b) => fill(left.zip(&b[..]).map(move |(a, &b)| apply(a, b))),
                &Operand::Same(b) => fill(left.map(move |a| apply(a, b))),
            }
        }
        match (&self.left, &self.right) {
            (Operand::Narrow(a), right) => with_right(a, right, apply),
            (Operand::Wide(a), right) => with_right(a, right, apply),
            (&Operand::Same(a), Operand::Narrow(b)) => {
                fill(b.iter().map(move |&b| apply(a, b.into())))
            }
            (&Operand::Same(a), Operand::Wide(b)) => fill(b.iter().map(move |&b| apply(a, b))),
            (&Operand::Same(a), &Operand::Same(b)) => vec![apply(a, b); self.rows],
        }
    }

    /// For results that are known to fit `to`.
    pub fn unchecked(&self, to: Shape, apply: impl Fn(i128, i128) -> i128) -> ArrayRef {
        let nulls = nulls(self.args, self.rows);
        if to.is_narrow() {
            narrow_array(self.zip(move |a, b| apply(a, b) as i64), nulls, to)
        } else {
            wide_array(self.zip(apply), nulls, to)
        }
    }

    /// A result that is `None`, or does not fit `to`, is NULL. `apply` also gets the slots of NULLs.
    pub fn checked(&self, to: Shape, apply: impl Fn(i128, i128) -> Option<i128>) -> ArrayRef {
        const FITS_NOTHING: i128 = i128::MIN;
        let mut values = Vec::with_capacity(self.rows);
        if let (Operand::Narrow(left), Operand::Narrow(right)) = (&self.left, &self.right) {
            for (&a, &b) in left.iter().zip(&right[..]) {
                values.push(apply(a.into(), b.into()).unwrap_or(FITS_NOTHING));
            }
        } else {
            for row in 0..self.rows {
                values.push(apply(self.left.get(row), self.right.get(row)).unwrap_or(FITS_NOTHING));
            }
        }
        let limit = decimal::pow10(to.precision).unsigned_abs();
        let fitting = NullBuffer::new(test_each(&values, |value| value.unsigned_abs() < limit));
        let nulls = NullBuffer::union(nulls(self.args, self.rows).as_ref(), Some(&fitting));
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
        nulls.iter().flat_map(null_rows).for_each(|row| values[row] = 0);
        match to.is_narrow() {
            true => narrow_array(fill(values.iter().map(|&value| value as i64)), nulls, to),
            false => wide_array(values, nulls, to),
        }
    }
}
