//! Counts the members of a collected array of which only the `size` is read, and does not collect.

use skep_dag::{AggregateCall, ColumnId, Expr, ExprKind};
use skep_types::Result;

use super::split_aggregate::{bind, is_splittable};
use crate::plan::Plan;
use crate::plan::terms::equal_means_same;
use crate::planning::Planning;

/// `node` passes on only what it computes, so all the readers of an aggregate below are in sight.
pub(super) fn apply(planning: &mut Planning, node: &mut Plan) -> Result<()> {
    if !matches!(node, Plan::Project(..) | Plan::Aggregate(..)) {
        return Ok(());
    }
    let (mut readers, mut below) = (vec![&*node], node.inputs()[0]);
    while let Plan::Filter(input, _) | Plan::Sort(input, _) | Plan::Limit(input, _) = below {
        readers.push(std::mem::replace(&mut below, input));
    }
    let Plan::Aggregate(_, aggregate) = below else { return Ok(()) };
    let is_only_sized = |call: &&AggregateCall| {
        let can_count = match &*call.function {
            "collect_list" => !call.distinct,
            "collect_set" => equal_means_same(&call.args[0].ty),
            _ => false,
        };
        let mut exprs = readers.iter().flat_map(|reader| reader.exprs());
        can_count && !exprs.any(|expr| reads_members(expr, call.column.id))
    };
    let (mut sized, others): (Vec<_>, Vec<_>) = aggregate.calls.iter().partition(is_only_sized);
    // Beside other aggregates, a DISTINCT would need the rows once more.
    if !others.iter().all(|call| is_splittable(&call.function)) {
        sized.retain(|call| call.function == "collect_list");
    }
    let (mut counts, depth) = (Vec::new(), readers.len());
    for call in sized {
        let distinct = call.function == "collect_set";
        let (mut args, mut filter) = (call.args.clone(), call.filter.clone());
        // Rows that are stored for another collection then need not hold the values.
        if !distinct && others.iter().any(|other| !is_splittable(&other.function)) {
            let is_there = args.remove(0).null_test().negated();
            filter = Some(Expr::and(filter.into_iter().chain([is_there]).collect()));
        }
        let count = bind("count", args, filter, planning)?;
        counts.push((call.column.id, AggregateCall { distinct, ..count }));
    }
    let mut reader = node;
    for _ in 0..depth {
        reader.exprs_mut().into_iter().for_each(|expr| replace_sizes(expr, &counts));
        reader = reader.inputs_mut().remove(0);
    }
    if let Plan::Aggregate(_, aggregate) = reader {
        aggregate.calls.retain(|call| counts.iter().all(|(array, _)| *array != call.column.id));
        aggregate.calls.extend(counts.into_iter().map(|(_, count)| count));
    }
    Ok(())
}

fn sized_column(expr: &Expr) -> Option<ColumnId> {
    match &expr.kind {
        ExprKind::Call { name, args, .. } if name == "size" => args.first()?.as_column(),
        _ => None,
    }
}

fn reads_members(expr: &Expr, array: ColumnId) -> bool {
    expr.as_column() == Some(array)
        || sized_column(expr).is_none()
            && expr.children().into_iter().any(|child| reads_members(child, array))
}

fn replace_sizes(expr: &mut Expr, counts: &[(ColumnId, AggregateCall)]) {
    match counts.iter().find(|(array, _)| sized_column(expr) == Some(*array)) {
        Some((_, count)) => *expr = count.column.expr().cast(&expr.ty),
        None => expr.children_mut().into_iter().for_each(|child| replace_sizes(child, counts)),
    }
}
