//! Brings a view up to date from the rows that were added to its tables, and nothing else of them.
//!
//! The new rows of `a JOIN b` are those of `added(a) JOIN before(b)` and of `a JOIN added(b)`. They
//! are appended to the view or, if it has groups, merged with them: a sum with a sum, and so on.

use std::sync::Arc;

use skep_catalog::{Table, TableName};
use skep_dag::{Aggregate, Column, Named};
use skep_types::Result;

use super::block::{Block, Grouping, joined};
use super::conditions::Conditions;
use super::roll_up::Stored;
use super::view::View;
use crate::plan::{Output, Plan, Query};
use crate::planning::Planning;
use crate::rules::split_aggregate::{self, Split};
use crate::{BoundView, Environment};

/// A table that has only gained rows, and two with its columns that make it up.
pub struct Growth {
    pub table: TableName,
    pub before: Arc<Table>,
    pub added: Arc<Table>,
}

/// What to do with the rows of a query.
pub enum Update {
    Append(Query),
    Replace(Query),
}

/// `None` if the view can only be computed anew. Its other tables must be as they were.
pub fn update(
    view: BoundView,
    grown: &[Growth],
    environment: Environment,
) -> Result<Option<Update>> {
    let mut planning = Planning::new(Query::default(), environment);
    let Some(view) = View::new(view, &mut planning)? else { return Ok(None) };
    let Some(flat) = Block::flat(&view.plan, &view.columns, environment) else { return Ok(None) };
    let grouped = flat.grouped(environment);
    let block = grouped.as_ref().unwrap_or(&flat);
    let Some(mut rows) = added_rows(block, grown, &mut planning) else { return Ok(None) };
    if let Some(grouping) = &block.grouping {
        let merged = merged(rows, &view, grouping, &block.columns, &mut planning)?;
        let Some(groups) = merged else { return Ok(None) };
        rows = groups;
    }
    let output =
        Output { plan: rows.project(block.columns.clone()), columns: view.columns.clone() };
    let query = Query { shared: Vec::new(), outputs: vec![output], names: planning.names };
    Ok(Some(if grouped.is_some() { Update::Replace(query) } else { Update::Append(query) }))
}

/// The rows that the block's join has gained, with the columns of all its leaves.
fn added_rows(block: &Block, grown: &[Growth], planning: &mut Planning) -> Option<Plan> {
    let growth = |node: &Plan| match node {
        Plan::Scan(scan) => grown.iter().find(|growth| growth.table == scan.table.name),
        _ => None,
    };
    // Under an outer join or a window, a new row may change or remove an old one.
    let hides_growth = |leaf: &Plan| growth(leaf).is_none() && leaf.any(&|n| growth(n).is_some());
    if block.leaves.iter().any(|leaf| hides_growth(leaf)) {
        return None;
    }
    let columns: Vec<Column> = block.leaves.iter().flat_map(|leaf| leaf.columns()).collect();
    let mut inputs = Vec::new();
    for changed in (0..block.leaves.len()).filter(|&at| growth(block.leaves[at]).is_some()) {
        let leaves = block.leaves.iter().enumerate().map(|(at, &leaf)| {
            let mut part = leaf.clone();
            if let (Plan::Scan(scan), Some(growth), true) = (&mut part, growth(leaf), at >= changed)
            {
                scan.table = if at == changed { &growth.added } else { &growth.before }.clone();
            }
            part
        });
        let mut arm = joined(leaves, block.terms.clone());
        let new_ids = arm.refresh_ids(&mut planning.names);
        inputs.push((arm, columns.iter().map(|column| new_ids[&column.id]).collect()));
    }
    Some(if inputs.is_empty() { Plan::empty(columns) } else { Plan::Union { columns, inputs } })
}

/// The view's groups with the `added` rows in them, if it stores all their keys and partial results.
fn merged(
    added: Plan,
    view: &View,
    grouping: &Grouping,
    columns: &[Named],
    planning: &mut Planning,
) -> Result<Option<Plan>> {
    let split = Split::of(&grouping.calls, split_aggregate::Conditions::FirstStep, planning)?;
    let Some(split) = split.filter(|_| grouping.sets.is_none() && grouping.having.is_empty())
    else {
        return Ok(None);
    };
    let scan = view.scan(planning);
    let stored =
        Stored { grouping, columns, stored: &scan.columns(), known: &Conditions::default() };
    let keys = grouping.keys.iter().map(|key| stored.column(&key.column()));
    let held = keys.chain(split.partials.iter().map(|partial| stored.result(partial)));
    let Some(old_ids) = held.map(|column| Some(column?.id)).collect::<Option<Vec<_>>>() else {
        return Ok(None);
    };

    let keys = grouping.keys.iter().map(|key| planning.named(key.expr.clone())).collect();
    let mut calls = split.partials.clone();
    calls.iter_mut().for_each(|call| call.column = planning.column_for(&call.column.expr()));
    let new = added.aggregate(Aggregate { keys, calls });
    let new_ids = new.columns().iter().map(|column| column.id).collect();

    let keys: Vec<_> = grouping.keys.iter().map(|key| planning.column_for(&key.expr)).collect();
    let both = keys.iter().chain(split.partials.iter().map(|partial| &partial.column));
    let inputs = vec![(scan, old_ids), (new, new_ids)];
    let both = Plan::Union { columns: both.cloned().collect(), inputs };
    let keys =
        grouping.keys.iter().zip(&keys).map(|(key, own)| Named { id: key.id, expr: own.expr() });
    let (calls, mut results) = split.second_step(planning)?;
    results.extend(grouping.keys.iter().map(|key| Named::from(&key.column())));
    Ok(Some(both.aggregate(Aggregate { keys: keys.collect(), calls }).project(results)))
}
