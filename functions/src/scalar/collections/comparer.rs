//! Compares the values of two arrays of one type. NULL is least, and equals NULL.
//!
//! Each value gets a key of 128 bits that orders as it does: a number whole, and of a string its
//! first 15 bytes and then its length. Only where two keys are equal and may not say all is Arrow's
//! comparator asked, which takes a call through a pointer.

use std::cmp::Ordering;
use std::ops::Range;
use std::rc::Rc;

use arrow::array::{Array, ArrayRef, AsArray, DynComparator, make_comparator};
use arrow::compute::SortOptions;
use arrow::datatypes::*;
use skep_types::Result;
use skep_types::lanes::padded;
use skep_types::shortcuts::Shortcut;
use skep_types::text::Texts;

/// Of a string, in its key.
const KEPT_BYTES: usize = 15;

pub struct Comparer {
    left: Rc<[u128]>,
    right: Rc<[u128]>,
    tie_breaker: Option<DynComparator>,
}

impl Comparer {
    /// For the values of one array.
    pub fn new(values: &ArrayRef) -> Result<Self> {
        let (keys, are_whole) = keys(values);
        let tie_breaker = (!are_whole).then(|| comparator(values, values)).transpose()?;
        Ok(Self { left: keys.clone(), right: keys, tie_breaker })
    }

    pub fn between(left: &ArrayRef, right: &ArrayRef) -> Result<Self> {
        let (left_keys, right_keys) = (keys(left), keys(right));
        let may_tie = !left_keys.1 && !right_keys.1;
        let tie_breaker = may_tie.then(|| comparator(left, right)).transpose()?;
        Ok(Self { left: left_keys.0, right: right_keys.0, tie_breaker })
    }

    #[inline(always)]
    pub fn compare(&self, left: usize, right: usize) -> Ordering {
        let order = self.left[left].cmp(&self.right[right]);
        match &self.tie_breaker {
            Some(compare) if order.is_eq() => compare(left, right),
            _ => order,
        }
    }

    /// Appends the `places` in the order of their values, if they are few and the keys say all. It
    /// counts the values before each, which takes no branch that could be mispredicted.
    #[inline(always)]
    pub fn rank(&self, places: Range<usize>, sorted: &mut Vec<usize>) -> Option<()> {
        const FEW: usize = 16;
        let keys = &self.left[places.clone()];
        if keys.len() > FEW || self.tie_breaker.is_some() {
            return None;
        }
        let start = sorted.len();
        sorted.resize(start + keys.len(), 0);
        for (at, key) in keys.iter().enumerate() {
            let is_before =
                |(own, other): (usize, &u128)| (other < key) | (other == key) & (own < at);
            let rank = keys.iter().enumerate().filter(|&other| is_before(other)).count();
            sorted[start + rank] = places.start + at;
        }
        Some(())
    }

    #[inline(always)]
    pub fn equal(&self, left: usize, right: usize) -> bool {
        let is_same = self.left[left] == self.right[right];
        match &self.tie_breaker {
            Some(compare) if is_same => compare(left, right).is_eq(),
            _ => is_same,
        }
    }
}

fn comparator(left: &ArrayRef, right: &ArrayRef) -> Result<DynComparator> {
    Ok(make_comparator(left, right, SortOptions::default())?)
}

/// A key for each value, and whether equal keys mean equal values.
fn keys(values: &ArrayRef) -> (Rc<[u128]>, bool) {
    fn numbers<T: ArrowPrimitiveType>(
        values: &ArrayRef,
        order: impl Fn(T::Native) -> i128,
    ) -> Rc<[u128]> {
        let numbers = values.as_primitive::<T>().values().iter();
        numbers.map(|&number| (order(number) ^ i128::MIN) as u128).collect()
    }
    let unknown = || (std::iter::repeat_n(0, values.len()).collect(), false);
    // The bits of a negative double grow as it falls.
    let total = |bits: i64| i128::from(bits ^ (bits >> 63 & i64::MAX));
    let mut are_whole = true;
    let mut keys = match values.data_type() {
        _ if !Shortcut::MemberKeys.is_on() => return unknown(),
        DataType::Int32 => numbers::<Int32Type>(values, i128::from),
        DataType::Date32 => numbers::<Date32Type>(values, i128::from),
        DataType::Int64 => numbers::<Int64Type>(values, i128::from),
        DataType::Decimal64(..) => numbers::<Decimal64Type>(values, i128::from),
        DataType::Decimal128(..) => numbers::<Decimal128Type>(values, i128::from),
        DataType::Float64 => numbers::<Float64Type>(values, |x| total(x.to_bits() as i64)),
        DataType::BinaryView => {
            let texts = Texts::of(values.as_binary_view());
            let key = |row| {
                let text = texts.value(row);
                let kept = !(u128::MAX >> (8 * text.len().min(KEPT_BYTES)));
                are_whole &= text.len() <= KEPT_BYTES;
                let length = text.len().min(KEPT_BYTES + 1) as u128;
                u128::from_be_bytes(padded(text.room(), 0)) & kept | (length + 1)
            };
            (0..values.len()).map(key).collect()
        }
        _ => return unknown(),
    };
    if let Some((nulls, keys)) = values.nulls().zip(Rc::get_mut(&mut keys)) {
        (!nulls.inner()).set_indices().for_each(|row| keys[row] = 0);
    }
    (keys, are_whole)
}
