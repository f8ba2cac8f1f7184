//! Loops over value buffers. They compute every slot, NULL or not, so that they can be vectorized,
//! and the closures that they are given must therefore not panic on any value.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::{ArrowNativeType, ArrowPrimitiveType};
use skep_types::function::BoundScalar;
use skep_types::simd::fill;
use skep_types::{Datum, HiveType, NullRows, Result};

use crate::kernel::{Column, nulls, strict};

/// Evaluates `$body` with `$t` standing for the Arrow type of the integer type `$ty`.
macro_rules! for_integer {
    ($ty:expr, $t:ident => $body:expr) => {
        match $ty {
            HiveType::TinyInt => {
                type $t = arrow::datatypes::Int8Type;
                $body
            }
            HiveType::SmallInt => {
                type $t = arrow::datatypes::Int16Type;
                $body
            }
            HiveType::BigInt => {
                type $t = arrow::datatypes::Int64Type;
                $body
            }
            _ => {
                type $t = arrow::datatypes::Int32Type;
                $body
            }
        }
    };
}
pub(crate) use for_integer;

/// The slots of an argument.
#[derive(Clone, Copy)]
pub enum Slots<'a, T> {
    Each(&'a [T]),
    Same(T),
}

impl<'a, T: ArrowNativeType> Slots<'a, T> {
    pub fn of<A: ArrowPrimitiveType<Native = T>>(datum: &'a Datum) -> Self {
        let values = datum.stored().as_primitive::<A>().values();
        if datum.is_scalar() { Self::Same(values[0]) } else { Self::Each(values) }
    }

    #[inline]
    pub fn zip<U: Copy, R: Clone>(
        self,
        other: Slots<U>,
        rows: usize,
        apply: impl Fn(T, U) -> R,
    ) -> Vec<R> {
        match (self, other) {
            (Self::Each(a), Slots::Each(b)) => fill(a.iter().zip(b).map(|(&a, &b)| apply(a, b))),
            (Self::Each(a), Slots::Same(b)) => fill(a.iter().map(move |&a| apply(a, b))),
            (Self::Same(a), Slots::Each(b)) => fill(b.iter().map(move |&b| apply(a, b))),
            (Self::Same(a), Slots::Same(b)) => vec![apply(a, b); rows],
        }
    }
}

fn typed<R: ArrowPrimitiveType>(array: PrimitiveArray<R>, ty: &HiveType) -> ArrayRef {
    Arc::new(array.with_data_type(ty.carrier_type()))
}

/// Binds a function of one argument.
pub fn unary<A: ArrowPrimitiveType, R: ArrowPrimitiveType>(
    parameter: HiveType,
    returns: HiveType,
    apply: impl Fn(A::Native) -> R::Native + Clone + Send + Sync + 'static,
) -> Result<BoundScalar> {
    strict(vec![parameter], returns.clone(), move |args, rows| {
        let operands = args[0].to_array(rows)?;
        let values = fill(operands.as_primitive::<A>().values().iter().map(|&value| apply(value)));
        Ok(typed(PrimitiveArray::<R>::new(values.into(), operands.nulls().cloned()), &returns))
    })
}

/// Binds a function of two arguments.
pub fn binary<A: ArrowPrimitiveType, B: ArrowPrimitiveType, R: ArrowPrimitiveType>(
    parameters: [HiveType; 2],
    returns: HiveType,
    apply: impl Fn(A::Native, B::Native) -> R::Native + Clone + Send + Sync + 'static,
) -> Result<BoundScalar> {
    strict(parameters.into(), returns.clone(), move |args, rows| {
        let values = Slots::of::<A>(&args[0]).zip(Slots::of::<B>(&args[1]), rows, &apply);
        Ok(typed(PrimitiveArray::<R>::new(values.into(), nulls(args, rows)), &returns))
    })
}

/// Binds a function whose two arguments and result are of one type.
pub fn uniform<T: ArrowPrimitiveType>(
    ty: &HiveType,
    apply: impl Fn(T::Native, T::Native) -> T::Native + Clone + Send + Sync + 'static,
) -> Result<BoundScalar> {
    binary::<T, T, T>([ty.clone(), ty.clone()], ty.clone(), apply)
}

/// Like [`uniform`], but the result is NULL, without a call, where the second argument is zero.
pub fn dividing<T: ArrowPrimitiveType>(
    ty: &HiveType,
    apply: impl Fn(T::Native, T::Native) -> T::Native + Clone + Send + Sync + 'static,
) -> Result<BoundScalar> {
    strict(vec![ty.clone(); 2], ty.clone(), move |args, rows| {
        let (zero, divisors) = (T::Native::default(), Slots::of::<T>(&args[1]));
        let divide = |a, b| if b == zero { zero } else { apply(a, b) };
        let values = Slots::of::<T>(&args[0]).zip(divisors, rows, divide);
        let defined = match divisors {
            Slots::Same(divisor) => (divisor == zero).then(|| NullBuffer::new_null(rows)),
            Slots::Each(divisors) => divisors
                .contains(&zero)
                .then(|| BooleanBuffer::collect_bool(rows, |row| divisors[row] != zero).into()),
        };
        let nulls = NullBuffer::union(nulls(args, rows).as_ref(), defined.as_ref());
        Ok(Arc::new(PrimitiveArray::<T>::new(values.into(), nulls)))
    })
}

/// Binds a function of two arguments that may give NULL. It is not called for NULLs.
pub fn partial<A: ArrowPrimitiveType, B: ArrowPrimitiveType, R: ArrowPrimitiveType>(
    parameters: [HiveType; 2],
    returns: HiveType,
    apply: impl Fn(A::Native, B::Native) -> Option<R::Native> + Clone + Send + Sync + 'static,
) -> Result<BoundScalar> {
    strict(parameters.into(), returns.clone(), move |args, rows| {
        let left = Column::<PrimitiveArray<A>>::new(&args[0]);
        let right = Column::<PrimitiveArray<B>>::new(&args[1]);
        let values = (0..rows).map(|row| apply(left.get(row)?, right.get(row)?));
        let (values, nulls) = NullRows::split(values);
        Ok(typed(PrimitiveArray::<R>::new(values.into(), nulls), &returns))
    })
}
