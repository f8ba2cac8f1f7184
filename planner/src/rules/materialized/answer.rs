//! Whether a view has the rows of a block, and the plan that gets them from it.

use skep_dag::{Column, Expr, Named};
use skep_types::Result;

use super::block::{Block, Grouping, joined, operands};
use super::conditions::{Conditions, equal_columns};
use super::dictionary::Dictionary;
use super::roll_up::{self, Stored};
use super::view::View;
use crate::plan::terms::{Definitions, definitions, equal_means_same, substituted};
use crate::plan::{ColumnSet, Plan};
use crate::planning::Planning;
use crate::rules::share_subplans::canonical;

/// Tables that are joined with themselves can be paired with a view's in many ways.
const MAX_PAIRINGS: usize = 24;

impl View {
    /// A plan that gives the columns of a block from the view. `grouped` is its other reading.
    pub(super) fn answer(
        &self,
        flat: &Block,
        grouped: Option<&Block>,
        planning: &mut Planning,
    ) -> Result<Option<Plan>> {
        let environment = planning.environment;
        let Some(own) = Block::flat(&self.plan, &self.columns, environment) else {
            return Ok(None);
        };
        let has_all_groups = |block: &Block| {
            block.grouping.iter().all(|own| own.sets.is_none() && own.having.is_empty())
        };
        let own_grouped = grouped.and_then(|_| own.grouped(environment)).filter(has_all_groups);
        let readings =
            [Some((flat, &own)), grouped.zip(own_grouped.as_ref()), grouped.zip(Some(&own))];
        for (block, own) in readings.into_iter().flatten() {
            for pairing in pairings(&own.leaves, &block.leaves) {
                if let Some(plan) = self.answer_paired(block, own, &pairing, planning)? {
                    return Ok(Some(plan));
                }
            }
        }
        Ok(None)
    }

    /// `pairing` has the position of the block's leaf for each of the view's `own`.
    fn answer_paired(
        &self,
        block: &Block,
        own: &Block,
        pairing: &[usize],
        planning: &mut Planning,
    ) -> Result<Option<Plan>> {
        let own = renamed(own, block, pairing);
        let (known, known_of_view) = (Conditions::of(&block.terms), Conditions::of(&own.terms));
        if !own.terms.iter().all(|term| known.imply(term)) {
            return Ok(None);
        }
        let scan = self.scan(planning);
        let others = block.leaves.iter().enumerate().filter(|(at, _)| !pairing.contains(at));
        let others: Vec<Plan> = others.map(|(_, leaf)| (*leaf).clone()).collect();
        let (stored, other_columns) = (scan.columns(), others.iter().flat_map(Plan::columns));
        let other_columns: Vec<_> = other_columns.collect();
        let [of_rows, of_view] =
            [&known, &known_of_view].map(|known| dictionary(known, &own, &stored, &other_columns));

        // An equality cannot be tested by taking it for granted.
        let translate = |term: &Expr| match equal_columns(term) {
            Some(_) => of_view.translate(term),
            None => of_rows.translate(term),
        };
        let untested = block.terms.iter().filter(|term| !known_of_view.imply(term));
        let Some(terms) = untested.map(translate).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let (is_alone, is_whole) = (others.is_empty(), others.is_empty() && terms.is_empty());
        let rows = joined([scan].into_iter().chain(others), terms);
        let Some(wanted) = &block.grouping else {
            return Ok(projected(rows, &block.columns, &of_rows));
        };
        let Some(grouping) = &own.grouping else {
            return Ok(roll_up::of_rows(rows, wanted, &block.columns, &of_rows));
        };
        // Without keys the view has a row even where its tables have none.
        if grouping.keys.is_empty() && !(is_whole && wanted.keys.is_empty()) {
            return Ok(None);
        }
        let stored = Stored { grouping, columns: &own.columns, stored: &stored, known: &known };
        match stored.as_they_are(&rows, wanted, &block.columns).filter(|_| is_alone) {
            Some(plan) => Ok(Some(plan)),
            None => roll_up::plan(rows, wanted, &block.columns, &stored, of_rows, planning),
        }
    }
}

/// The `columns` of `rows`, if the dictionary has all that they read.
fn projected(rows: Plan, columns: &[Named], dictionary: &Dictionary) -> Option<Plan> {
    let column = |c: &Named| Some(Named { id: c.id, expr: dictionary.translate(&c.expr)? });
    Some(rows.project(columns.iter().map(column).collect::<Option<_>>()?))
}

/// The ways to give each of `own` another of `leaves` that is equal to it.
fn pairings(own: &[&Plan], leaves: &[&Plan]) -> Vec<Vec<usize>> {
    let mut pairings = vec![Vec::new()];
    for leaf in own {
        let is_alike = |other: &Plan| match (*leaf, other) {
            (Plan::Scan(own), Plan::Scan(other)) => own.table.name == other.table.name,
            _ => std::mem::discriminant(*leaf) == std::mem::discriminant(other),
        };
        let is_equal =
            |&at: &usize| is_alike(leaves[at]) && canonical(leaves[at]) == canonical(leaf);
        let equal: Vec<_> = (0..leaves.len()).filter(is_equal).collect();
        let longer = pairings.iter().flat_map(|taken: &Vec<usize>| {
            equal.iter().filter(|at| !taken.contains(at)).map(|&at| [&taken[..], &[at]].concat())
        });
        pairings = longer.take(MAX_PAIRINGS).collect();
    }
    pairings
}

/// The view's `own` block, reading the leaves of `block` that it is paired with.
fn renamed<'p>(own: &Block, block: &Block<'p>, pairing: &[usize]) -> Block<'p> {
    let leaves: Vec<_> = pairing.iter().map(|&at| block.leaves[at]).collect();
    let [from, to] = [&own.leaves, &leaves].map(|all| all.iter().flat_map(|leaf| leaf.columns()));
    let same: Definitions = from.zip(to).map(|(from, to)| (from.id, to.expr())).collect();
    let rename = |expr: &Expr| substituted(expr, &same);
    let named =
        |all: &[Named]| all.iter().map(|c| Named { id: c.id, expr: rename(&c.expr) }).collect();
    let grouping = own.grouping.as_ref().map(|grouping| {
        let mut calls = grouping.calls.clone();
        calls.iter_mut().flat_map(operands).for_each(|expr| *expr = rename(expr));
        Grouping { keys: named(&grouping.keys), sets: None, calls, having: Vec::new() }
    });
    Block {
        terms: own.terms.iter().map(rename).collect(),
        columns: named(&own.columns),
        leaves,
        grouping,
    }
}

/// What can be said of one row of the tables, from the view's `stored` row that it went into and
/// the `others` that are joined to that.
fn dictionary<'c>(
    known: &'c Conditions,
    own: &Block,
    stored: &[Column],
    others: &[Column],
) -> Dictionary<'c> {
    let mut dictionary = Dictionary::new(known);
    let keys = own.grouping.as_ref().map_or(&[][..], |grouping| &grouping.keys);
    let exact = keys.iter().filter(|key| equal_means_same(&key.expr.ty));
    let (exact, keys): (ColumnSet, _) = (exact.map(|key| key.id).collect(), definitions(keys));
    for (Named { expr, .. }, column) in own.columns.iter().zip(stored) {
        if own.grouping.is_none() || exact.covers(expr) {
            dictionary.add(&substituted(expr, &keys), column.expr());
        } else if let Some(key) = expr.as_column().and_then(|id| keys.get(&id)) {
            dictionary.add(key, column.expr());
            dictionary.blurred.insert(column.id);
        }
    }
    others.iter().for_each(|column| dictionary.add(&column.expr(), column.expr()));
    dictionary
}
