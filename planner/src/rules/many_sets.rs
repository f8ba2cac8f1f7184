//! Computes very many grouping sets, such as a wide CUBE's, in one step for each key.
//!
//! Each group carries a mask of the keys that it has lost. A step keeps the groups so far, and adds
//! their aggregation without one more key. For `CUBE(a, b)`, `{ab}` becomes `{ab, b}` and then
//! `{ab, b, a, ()}`. So the work follows the size of the result, and the plan the number of keys.

use std::collections::BTreeSet;

use skep_dag::{Aggregate, Column, Comparison, Expr, ExprKind, Named};
use skep_types::{HiveType, Result, Value};

use super::split_aggregate::{Split, merge};
use crate::plan::{JoinKind, Plan};
use crate::planning::Planning;

/// Grouping sets in which each key either is a constant or is one expression that may be left out.
pub(super) struct Masks<'a> {
    sets: &'a [Vec<Expr>],
    /// The place and the expression of each key that is not a constant.
    keys: Vec<(usize, &'a Expr)>,
    /// For each set, a bit for each of `keys` that it leaves out.
    masks: Vec<i64>,
}

fn bigint(value: i64) -> Expr {
    Expr::literal(Value::Int(value), HiveType::BigInt)
}

impl<'a> Masks<'a> {
    pub fn of(sets: &'a [Vec<Expr>]) -> Option<Self> {
        let varying =
            |at: usize| sets.iter().map(|set| &set[at]).find(|v| v.as_literal().is_none());
        let keys: Vec<_> = (0..sets[0].len()).filter_map(|at| Some((at, varying(at)?))).collect();
        let mask = |set: &Vec<Expr>| {
            keys.iter().enumerate().try_fold(0, |mask, (bit, &(at, key))| match &set[at] {
                value if value == key => Some(mask),
                value => value.as_literal()?.is_null().then_some(mask | 1 << bit),
            })
        };
        let fits = (1..i64::BITS as usize).contains(&keys.len());
        let masks = fits.then(|| sets.iter().map(mask).collect::<Option<_>>())??;
        Some(Self { sets, keys, masks })
    }

    /// The groups of all the sets, as `columns`: their keys and then the split calls' results.
    pub fn plan(
        &self,
        input: Plan,
        split: &Split,
        columns: &[Column],
        planning: &mut Planning,
    ) -> Result<Plan> {
        let keys = self.keys.iter().map(|(_, key)| planning.named((*key).clone())).collect();
        let finest = input.aggregate(Aggregate { keys, calls: split.partials.clone() });
        let mut first = Vec::from_iter(finest.columns().iter().map(Named::from));
        first.push(planning.named(bigint(0)));
        let mut groups = finest.project(first);
        for bit in 0..self.keys.len() {
            groups = self.step(groups, bit, split, planning)?;
        }
        let own = groups.columns();
        let (partials, mask) = (&own[self.keys.len()..own.len() - 1], &own[own.len() - 1]);

        // A join with the sets gives each group its constants, such as `grouping__id`.
        let is_constant = |at: &usize| self.keys.iter().all(|key| key.0 != *at);
        let constants: Vec<usize> = (0..self.sets[0].len()).filter(is_constant).collect();
        let mut listed = Vec::from_iter(constants.iter().map(|&at| columns[at].clone()));
        let mut results = Vec::from_iter(listed.iter().map(Named::from));
        listed.push(planning.column_for(&mask.expr()));
        let same = Expr::compare(Comparison::Equal, mask.expr(), listed[constants.len()].expr());
        let rows = self.sets.iter().zip(&self.masks).map(|(set, mask)| {
            constants.iter().map(|&at| set[at].clone()).chain([bigint(*mask)]).collect()
        });
        let sets = Plan::Values { columns: listed, rows: rows.collect() };
        let keys = self.keys.iter().zip(&own);
        results.extend(keys.map(|((at, _), key)| Named { id: columns[*at].id, expr: key.expr() }));
        results.extend(split.results(partials, planning)?);
        Ok(Plan::join(JoinKind::Inner, groups, sets, vec![same]).project(results))
    }

    /// `groups` has the keys, the partial results and the mask, and so has the result.
    fn step(
        &self,
        groups: Plan,
        bit: usize,
        split: &Split,
        planning: &mut Planning,
    ) -> Result<Plan> {
        let masks_so_far = |lost: i64| -> BTreeSet<i64> {
            let sets = self.masks.iter().filter(|mask| *mask >> bit & 1 == lost);
            sets.map(|mask| mask & ((1 << bit) - 1)).collect()
        };
        let (keeping, losing) = (masks_so_far(0), masks_so_far(1));
        if losing.is_empty() {
            return Ok(groups);
        }
        let (columns, all) = (groups.columns(), keeping.union(&losing).count());
        let shared = planning.share(groups);
        let mut read = |masks: &BTreeSet<i64>| {
            let (reader, own) = planning.read_shared(shared, &columns);
            let values = masks.iter().copied().map(Value::Int).collect();
            let test =
                Expr::predicate(ExprKind::InList(Box::new(own[own.len() - 1].expr()), values));
            (reader.filter(Vec::from_iter((masks.len() < all).then_some(test))), own)
        };
        let ((kept, kept_columns), (finer, own)) = (read(&keeping), read(&losing));
        let (mut coarser, mut values) =
            (Aggregate { keys: Vec::new(), calls: Vec::new() }, Vec::new());
        for (at, column) in own.iter().enumerate() {
            let partial = at.checked_sub(self.keys.len()).and_then(|at| split.partials.get(at));
            if let Some(partial) = partial {
                let (call, value) = merge(partial, column.expr(), None, planning)?;
                coarser.calls.push(call);
                values.push(value);
            } else if at == bit {
                values.push(Expr::null(column.ty.clone()));
            } else {
                let key = planning.named(column.expr());
                values.push(key.column().expr());
                coarser.keys.push(key);
            }
        }
        let mask = values.pop().into_iter().chain([bigint(1 << bit)]).collect();
        values.push(planning.call("+", mask)?);
        let kept_ids = kept_columns.iter().map(|column| column.id).collect();
        let inputs = vec![(kept, kept_ids), planning.union_arm(finer.aggregate(coarser), values)];
        let columns = columns.iter().map(|column| planning.column_for(&column.expr())).collect();
        Ok(Plan::Union { columns, inputs })
    }
}
