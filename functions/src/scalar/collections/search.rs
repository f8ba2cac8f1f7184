//! Finds a value among the members of each row's array, or among the keys of its map.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, MAX_INLINE_VIEW_LEN};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{ArrowPrimitiveType, DataType, Int32Type, Int64Type};
use skep_types::lanes::padded;
use skep_types::shortcuts::Shortcut;
use skep_types::simd::test_each;
use skep_types::{Datum, Result};

use super::comparer::Comparer;
use crate::kernel::Lists;

/// So few members are quicker compared one by one.
const FEW: usize = 8;

/// It keeps the order of a constant collection from batch to batch.
#[derive(Clone, Default)]
pub struct Search {
    sorted: Option<(ArrayRef, Vec<usize>)>,
}

impl Search {
    /// For each row, the first place in its range of `lists` at which `members` has the value in
    /// `args[1]`. NULL equals nothing.
    pub fn places(
        &mut self,
        args: &[Datum],
        lists: &Lists,
        members: &ArrayRef,
        rows: usize,
    ) -> Result<Vec<Option<u32>>> {
        let (wanted, step) = (args[1].stored(), usize::from(!args[1].is_scalar()));
        if let Some(equal) = equal_to_constant(members, &args[1]) {
            // The bits of a row's members are taken as one word, so that no loop has to end.
            let bytes = [equal.values(), &[0; 8]].concat();
            let find = |row| {
                let Range { start, end } = lists.range(row);
                if end - start > 56 {
                    return (start..end).find(|&at| equal.value(at)).map(|at| at as u32);
                }
                let word = u64::from_le_bytes(padded(&bytes, start / 8)) >> (start % 8);
                let at = start + word.trailing_zeros() as usize;
                select_unpredictable(at < end, Some(at as u32), None)
            };
            return Ok((0..rows).map(find).collect());
        }
        let (comparer, nulls) = (Comparer::between(members, wanted)?, wanted.nulls());
        let value_of = |row| Some(row * step).filter(|&at| nulls.is_none_or(|n| n.is_valid(at)));
        if !args[0].is_scalar() || lists.range(0).len() <= FEW || !Shortcut::MemberKeys.is_on() {
            let find = |row| {
                let value = value_of(row)?;
                lists.range(row).find(|&at| comparer.equal(at, value)).map(|at| at as u32)
            };
            return Ok((0..rows).map(find).collect());
        }
        let constant = args[0].stored();
        let order = match &mut self.sorted {
            Some((known, order)) if Arc::ptr_eq(known, constant) => order,
            sorted => {
                let (mut order, among) = (Vec::from_iter(lists.range(0)), Comparer::new(members)?);
                order.sort_by(|&a, &b| among.compare(a, b));
                &mut sorted.insert((constant.clone(), order)).1
            }
        };
        let find = |row| {
            let value = value_of(row)?;
            let &at =
                order.get(order.partition_point(|&at| comparer.compare(at, value).is_lt()))?;
            comparer.equal(at, value).then_some(at as u32)
        };
        Ok((0..rows).map(find).collect())
    }
}

/// A bit for each member, if the value is a constant integer or a string that its view holds whole.
fn equal_to_constant(members: &ArrayRef, wanted: &Datum) -> Option<BooleanBuffer> {
    fn numbers<T: ArrowPrimitiveType>(members: &ArrayRef, wanted: &ArrayRef) -> BooleanBuffer {
        let wanted = wanted.as_primitive::<T>().value(0);
        test_each(members.as_primitive::<T>().values(), |member| member == wanted)
    }
    let Datum::Scalar(wanted) = wanted else { return None };
    let equal = match members.data_type() {
        _ if wanted.is_null(0) || !Shortcut::MemberKeys.is_on() => return None,
        DataType::Int32 => numbers::<Int32Type>(members, wanted),
        DataType::Int64 => numbers::<Int64Type>(members, wanted),
        DataType::BinaryView => {
            let view = Some(wanted.as_binary_view().views()[0]);
            let view = view.filter(|&view| view as u32 <= MAX_INLINE_VIEW_LEN)?;
            test_each(members.as_binary_view().views(), |member| member == view)
        }
        _ => return None,
    };
    let Some(nulls) = members.nulls() else { return Some(equal) };
    Some(BooleanBuffer::collect_bool(equal.len(), |at| equal.value(at) & nulls.is_valid(at)))
}
