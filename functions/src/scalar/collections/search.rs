//! Finds a value among the members of each row's array, or among the keys of its map.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use skep_types::shortcuts::Shortcut;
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
