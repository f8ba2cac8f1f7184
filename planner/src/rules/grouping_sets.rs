//! Computes each grouping set from the groups of a finer one, not from a copy of every input row.

use foldhash::HashSet;
use skep_dag::{Aggregate, Column, Expand, Expr, Named};
use skep_types::Result;

use super::many_sets::Masks;
use super::push_filters::unchanged_by;
use super::split_aggregate::{Conditions, Split, merge};
use crate::plan::{ColumnSet, Plan};
use crate::planning::Planning;

/// Each set costs a few vertices, so more than this many are computed key by key.
const MAX_SETS: usize = 16;

/// The groups of one set of keys, as a shared plan.
struct Level {
    keys: Vec<Expr>,
    shared: usize,
    /// The keys, and then the partial results.
    columns: Vec<Column>,
}

pub(super) fn apply(planning: &mut Planning, node: &mut Plan) -> Result<()> {
    let columns = match node {
        Plan::Aggregate(input, _)
            if matches!(**input, Plan::Expand(..)) && !input.is_volatile() =>
        {
            node.columns()
        }
        _ => return Ok(()),
    };
    let Plan::Aggregate(expanded, aggregate) = node else { return Ok(()) };
    let Plan::Expand(input, expand) = &mut **expanded else { return Ok(()) };
    let Some(sets) = key_values(aggregate, expand) else { return Ok(()) };
    let unchanged = unchanged_by(expand);
    let available: ColumnSet = unchanged.keys().copied().collect();
    let mut calls = aggregate.calls.clone();
    for expr in calls.iter_mut().flat_map(|call| call.args.iter_mut().chain(&mut call.filter)) {
        if !available.covers(expr) {
            return Ok(());
        }
        expr.substitute(&|id| unchanged.get(&id).cloned());
    }
    let Some(split) = Split::of(&calls, Conditions::FirstStep, planning)? else { return Ok(()) };
    if sets.len() > MAX_SETS {
        if let Some(masks) = Masks::of(&sets) {
            *node = masks.plan(input.take(), &split, &columns, planning)?;
        }
        return Ok(());
    }

    let finest = varying(sets.iter().flatten());
    let first = grouped(input.take(), &finest, split.partials.clone(), planning);
    let mut levels =
        vec![Level { keys: finest, columns: first.columns(), shared: planning.share(first) }];
    let mut widest_first: Vec<_> = sets.iter().map(|set| varying(set.iter())).collect();
    widest_first.sort_by_key(|keys| std::cmp::Reverse(keys.len()));
    for keys in widest_first {
        let finer = &levels[covering(&levels, &keys)];
        if finer.keys.len() > keys.len() {
            levels.push(coarser(finer, keys, &split, planning)?);
        }
    }

    let mut inputs = Vec::new();
    for set in sets {
        let level = &levels[covering(&levels, &varying(set.iter()))];
        let (reader, own) = planning.read_shared(level.shared, &level.columns);
        let key = |value: Expr| {
            level.keys.iter().position(|key| *key == value).map_or(value, |at| own[at].expr())
        };
        let results = split.results(&own[own.len() - split.partials.len()..], planning)?;
        let values = set.into_iter().map(key).chain(results.into_iter().map(|result| result.expr));
        inputs.push(planning.union_arm(reader, values.collect()));
    }
    *node = Plan::Union { columns, inputs };
    Ok(())
}

/// The keys' values in each set, if a constant key keeps the sets' groups apart.
fn key_values(aggregate: &Aggregate, expand: &Expand) -> Option<Vec<Vec<Expr>>> {
    let position =
        |key: &Named| expand.columns.iter().position(|c| key.expr.as_column() == Some(c.id));
    let positions: Vec<_> = aggregate.keys.iter().map(position).collect::<Option<_>>()?;
    let rows = &expand.projections;
    let tells_apart = |&at: &usize| {
        let mut seen = HashSet::default();
        rows.iter().all(|row| row[at].as_literal().is_some_and(|value| seen.insert(value)))
    };
    let values = |row: &Vec<Expr>| positions.iter().map(|&at| row[at].clone()).collect();
    positions.iter().any(tells_apart).then(|| rows.iter().map(values).collect())
}

fn varying<'a>(values: impl Iterator<Item = &'a Expr>) -> Vec<Expr> {
    let mut keys = values.filter(|value| value.as_literal().is_none()).cloned().collect();
    crate::plan::terms::remove_repeats(&mut keys);
    keys
}

/// The coarsest level that has all of `keys`.
fn covering(levels: &[Level], keys: &[Expr]) -> usize {
    levels.iter().rposition(|level| keys.iter().all(|key| level.keys.contains(key))).unwrap_or(0)
}

fn grouped(
    input: Plan,
    keys: &[Expr],
    calls: Vec<skep_dag::AggregateCall>,
    planning: &mut Planning,
) -> Plan {
    // A constant key keeps an empty input from giving a row.
    let constant = keys.is_empty().then(|| Expr::boolean(true));
    let keys = keys.iter().cloned().chain(constant).map(|expr| planning.named(expr)).collect();
    input.aggregate(Aggregate { keys, calls })
}

fn coarser(
    finer: &Level,
    keys: Vec<Expr>,
    split: &Split,
    planning: &mut Planning,
) -> Result<Level> {
    let (reader, own) = planning.read_shared(finer.shared, &finer.columns);
    let position = |key| finer.keys.iter().position(|finer| finer == key);
    let sources: Vec<_> = keys.iter().filter_map(position).map(|at| own[at].expr()).collect();
    let (mut calls, mut merged) = (Vec::new(), Vec::new());
    for (partial, source) in split.partials.iter().zip(&own[own.len() - split.partials.len()..]) {
        let (call, value) = merge(partial, source.expr(), None, planning)?;
        calls.push(call);
        merged.push(planning.named(value));
    }
    let plan = grouped(reader, &sources, calls, planning);
    let columns = plan.columns()[..keys.len()].iter().map(Named::from).chain(merged).collect();
    let plan = plan.project(columns);
    Ok(Level { keys, columns: plan.columns(), shared: planning.share(plan) })
}
