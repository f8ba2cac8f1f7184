//! Gets a block's groups from those that a view stores: as they are, or by merging finer ones.

use foldhash::HashMap;
use skep_dag::{Aggregate, AggregateCall, Column, Expand, Expr, Named};
use skep_types::Result;

use super::block::{Grouping, operands};
use super::conditions::Conditions;
use super::dictionary::Dictionary;
use crate::plan::terms::{Definitions, substituted};
use crate::plan::{ColumnSet, Plan};
use crate::planning::Planning;
use crate::rules::split_aggregate::{self, Split};

/// The groups of a view.
pub(super) struct Stored<'a> {
    pub grouping: &'a Grouping,
    /// What the view computes from each group.
    pub columns: &'a [Named],
    /// The column of its scan for each of those.
    pub stored: &'a [Column],
    pub known: &'a Conditions,
}

impl Stored<'_> {
    /// The column that holds one of the grouping's own, unchanged.
    pub fn column(&self, own: &Column) -> Option<&Column> {
        let at = self.columns.iter().position(|column| column.expr.as_column() == Some(own.id))?;
        Some(&self.stored[at])
    }

    /// The column that holds each group's result of `call`.
    pub fn result(&self, call: &AggregateCall) -> Option<&Column> {
        let signature = self.known.signature(call);
        let same = self.grouping.calls.iter().filter(|own| self.known.signature(own) == signature);
        same.filter_map(|own| self.column(&own.column)).next()
    }

    /// The `columns` of the `wanted` groups, if those are the view's `rows`.
    pub fn as_they_are(&self, rows: &Plan, wanted: &Grouping, columns: &[Named]) -> Option<Plan> {
        let normal = |key: &Named| self.known.normal(&key.expr);
        let keys: HashMap<_, _> =
            self.grouping.keys.iter().map(|k| (normal(k), k.column())).collect();
        let is_wanted = |own: &Expr| wanted.keys.iter().any(|key| normal(key) == *own);
        if wanted.sets.is_some() || !keys.keys().all(is_wanted) {
            return None;
        }
        // Equal keys and calls, of either side, become one of the view's.
        let mut same = Definitions::default();
        for key in wanted.keys.iter().chain(&self.grouping.keys) {
            same.insert(key.id, keys.get(&normal(key))?.expr());
        }
        let calls =
            self.grouping.calls.iter().map(|call| (self.known.signature(call), &call.column));
        let calls: HashMap<_, _> = calls.collect();
        for call in wanted.calls.iter().chain(&self.grouping.calls) {
            same.insert(call.column.id, calls.get(&self.known.signature(call))?.expr());
        }
        let nothing = Conditions::default();
        let mut dictionary = Dictionary::new(&nothing);
        for (column, stored) in self.columns.iter().zip(self.stored) {
            dictionary.add(&substituted(&column.expr, &same), stored.expr());
        }
        let translate = |expr: &Expr| dictionary.translate(&substituted(expr, &same));
        let having = wanted.having.iter().map(translate).collect::<Option<_>>()?;
        let columns = columns.iter().map(|c| Some(Named { id: c.id, expr: translate(&c.expr)? }));
        Some(rows.clone().filter(having).project(columns.collect::<Option<_>>()?))
    }
}

/// The `columns` of the `wanted` groups, each of which is made of some of the `rows`.
pub(super) fn plan(
    rows: Plan,
    wanted: &Grouping,
    columns: &[Named],
    stored: &Stored,
    mut dictionary: Dictionary,
    planning: &mut Planning,
) -> Result<Option<Plan>> {
    let (mut calls, mut results) = (Vec::new(), Vec::new());
    for call in &wanted.calls {
        let Some(merged) = merged(call, stored, &mut dictionary, planning)? else {
            return Ok(None);
        };
        calls.extend(merged.0);
        results.extend(merged.1);
    }
    let groups = grouped(rows, wanted, calls, &dictionary);
    results.extend(wanted.keys.iter().map(|key| Named::from(&key.column())));
    Ok(groups.map(|all| finished(all.project(results), wanted, columns)))
}

/// The same from a view that has no groups, and so has each of the rows.
pub(super) fn of_rows(
    rows: Plan,
    wanted: &Grouping,
    columns: &[Named],
    dictionary: &Dictionary,
) -> Option<Plan> {
    let calls = wanted.calls.iter().map(|call| translated(call.clone(), dictionary));
    let groups = grouped(rows, wanted, calls.collect::<Option<_>>()?, dictionary)?;
    Some(finished(groups, wanted, columns))
}

fn finished(groups: Plan, wanted: &Grouping, columns: &[Named]) -> Plan {
    groups.filter(wanted.having.clone()).project(columns.to_vec())
}

/// Calls on the view's rows, and the result of `call` in terms of theirs.
fn merged(
    call: &AggregateCall,
    stored: &Stored,
    dictionary: &mut Dictionary,
    planning: &mut Planning,
) -> Result<Option<(Vec<AggregateCall>, Vec<Named>)>> {
    // Such a call need not know how many rows there were with each key.
    let ignores_repeats = call.distinct || matches!(&*call.function, "min" | "max");
    if ignores_repeats
        && !stored.grouping.keys.is_empty()
        && let Some(own) = translated(call.clone(), dictionary)
    {
        return Ok(Some((vec![own], vec![Named::from(&call.column)])));
    }
    for tested_in in
        [split_aggregate::Conditions::FirstStep, split_aggregate::Conditions::SecondStep]
    {
        let Some(split) = Split::of(std::slice::from_ref(call), tested_in, planning)? else {
            break;
        };
        let held = split.partials.iter().map(|partial| stored.result(partial));
        let Some(held) = held.collect::<Option<Vec<_>>>() else { continue };
        for (partial, column) in split.partials.iter().zip(held) {
            dictionary.add(&partial.column.expr(), column.expr());
        }
        let (calls, results) = split.second_step(planning)?;
        let calls = calls.into_iter().map(|call| translated(call, dictionary));
        return Ok(calls.collect::<Option<_>>().map(|calls| (calls, results)));
    }
    Ok(None)
}

fn translated(mut call: AggregateCall, dictionary: &Dictionary) -> Option<AggregateCall> {
    for expr in operands(&mut call) {
        *expr = dictionary.translate(expr).filter(|own| !dictionary.is_blurred(own))?;
    }
    Some(call)
}

fn grouped(
    rows: Plan,
    wanted: &Grouping,
    calls: Vec<AggregateCall>,
    dictionary: &Dictionary,
) -> Option<Plan> {
    let Some(sets) = &wanted.sets else {
        let key = |key: &Named| Some(Named { id: key.id, expr: dictionary.translate(&key.expr)? });
        let keys = wanted.keys.iter().map(key).collect::<Option<_>>()?;
        return Some(rows.aggregate(Aggregate { keys, calls }));
    };
    let read = ColumnSet::read_by(calls.iter().flat_map(|c| c.args.iter().chain(&c.filter)));
    let passed: Vec<_> = rows.columns().into_iter().filter(|c| read.contains(c.id)).collect();
    let row = |keys: &Vec<Expr>| {
        let keys = keys.iter().map(|key| dictionary.translate(key));
        keys.chain(passed.iter().map(|column| Some(column.expr()))).collect()
    };
    let projections = sets.projections.iter().map(row).collect::<Option<_>>()?;
    let expand = Expand { columns: [&sets.columns[..], &passed].concat(), projections };
    Some(
        Plan::Expand(Box::new(rows), expand)
            .aggregate(Aggregate { keys: wanted.keys.clone(), calls }),
    )
}
