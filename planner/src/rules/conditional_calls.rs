//! Turns the conditions in calls such as `sum(CASE WHEN c THEN x ELSE 0 END)` into FILTERs.

use foldhash::HashMap;
use skep_dag::{AggregateCall, Comparison, Expr, ExprKind, Named};
use skep_types::{Result, Value};

use super::split_aggregate::{Guard, bind, can_split, is_splittable, take_guard, zero};
use crate::plan::Plan;
use crate::plan::logic::disjunction;
use crate::planning::Planning;

/// Among so many conditions, each is taken to hold for few rows.
const LEAST_CONDITIONS: usize = 3;

fn without_guard(call: &AggregateCall) -> (AggregateCall, Guard) {
    let mut bare = call.clone();
    let guard = take_guard(&mut bare);
    (bare, guard)
}

fn only_if(when: Expr, then: Expr) -> Expr {
    let ty = then.ty.clone();
    Expr { kind: ExprKind::Case(vec![(when, then)], Expr::null(ty.clone()).into()), ty }
}

/// Gives one argument to DISTINCT calls that take the same values under different conditions, so
/// that the distinct values are found once. It is NULL in the rows that none of them takes.
pub(super) fn share_distinct_values(calls: &mut [AggregateCall]) {
    // Each value, with the calls that take it and their conditions.
    let mut families: Vec<(Expr, Vec<_>)> = Vec::new();
    for call in calls.iter_mut().filter(|call| call.distinct && is_splittable(&call.function)) {
        let (bare, Guard { filter, or_zero }) = without_guard(call);
        let [value] = &bare.args[..] else { continue };
        if or_zero.is_some() || filter.iter().chain([value]).any(Expr::is_volatile) {
            continue;
        }
        match families.iter_mut().find(|family| family.0 == *value) {
            Some(family) => family.1.push((call, filter)),
            None => families.push((value.clone(), vec![(call, filter)])),
        }
    }
    for (mut value, members) in families {
        if members.iter().all(|(call, _)| call.args == members[0].0.args) {
            continue;
        }
        if let Some(filters) = members.iter().map(|(_, filter)| filter.clone()).collect() {
            value = only_if(disjunction(filters), value);
        }
        for (call, filter) in members {
            (call.args, call.filter) = (vec![value.clone()], filter);
        }
    }
}

/// Lets each of many conditional calls look only at its own rows.
pub(super) fn apply(planning: &mut Planning, node: &mut Plan) -> Result<()> {
    let Plan::Aggregate(_, aggregate) = node else { return Ok(()) };
    let unguarded = aggregate.calls.iter().enumerate().filter_map(|(position, call)| {
        let (bare, guard) = Some(call).filter(|call| can_split(call)).map(without_guard)?;
        let is_simple = guard.or_zero.is_none() || guard.filter.is_none();
        (is_simple && bare.args != call.args).then_some((position, bare, guard))
    });
    let unguarded = Vec::from_iter(unguarded);
    if unguarded.len() < LEAST_CONDITIONS {
        return Ok(());
    }
    let mut results = Vec::from_iter(node.columns().iter().map(Named::from));
    let Plan::Aggregate(_, aggregate) = node else { return Ok(()) };
    let (calls, mut counts) = (&mut aggregate.calls, Vec::<AggregateCall>::new());
    let mut replaced = HashMap::default();
    for (position, bare, guard) in unguarded {
        let Some(when) = guard.or_zero else {
            calls[position] = AggregateCall { filter: guard.filter, ..bare };
            continue;
        };
        let mut count = |filter: Option<Expr>| -> Result<Expr> {
            if let Some(same) = counts.iter().find(|count| count.filter == filter) {
                return Ok(same.column.expr());
            }
            counts.push(bind("count", Vec::new(), filter, planning)?);
            Ok(counts[counts.len() - 1].column.expr())
        };
        let (ty, rows, taken) = (bare.column.ty.clone(), count(None)?, count(Some(when.clone()))?);
        let exceed = |number| Expr::compare(Comparison::Greater, rows, number);
        let result = if ty == taken.ty && is_one(&bare.args[0]) {
            only_if(exceed(zero(&ty)), taken)
        } else {
            // A sum without values is 0 if any row has given a zero, and else NULL.
            let sum = bind("sum", bare.args, Some(when), planning)?;
            let either = vec![sum.column.expr(), only_if(exceed(taken), zero(&ty))];
            calls.push(sum);
            Expr { kind: ExprKind::Coalesce(either), ty }
        };
        replaced.insert(bare.column.id, result);
    }
    if !replaced.is_empty() {
        calls.retain(|call| !replaced.contains_key(&call.column.id));
        calls.extend(counts);
        results.iter_mut().for_each(|one| one.expr.substitute(&|id| replaced.get(&id).cloned()));
        *node = node.take().project(results);
    }
    Ok(())
}

fn is_one(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Cast(inner) => expr.ty.is_integer() && is_one(inner),
        _ => expr.ty.is_integer() && expr.as_literal() == Some(&Value::Int(1)),
    }
}
