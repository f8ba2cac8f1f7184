//! Removes the columns, calls and joins whose results nothing reads.

use skep_dag::ColumnId;
use skep_types::shortcuts::Shortcut;

use crate::plan::terms::split_keys;
use crate::plan::{ColumnSet, Join, JoinKind, Plan};
use crate::planning::Planning;

pub(super) fn apply(planning: &mut Planning) {
    // Readers come before what they read and ids are unique, so one growing set serves all.
    let mut needed = ColumnSet::default();
    for output in &mut planning.outputs {
        needed.extend(output.columns.iter().map(|column| column.id));
        prune(&mut output.plan, &mut needed);
    }
    for index in planning.shared_in_order().into_iter().rev() {
        prune(&mut planning.shared[index], &mut needed);
    }
}

pub(super) fn prune(plan: &mut Plan, needed: &mut ColumnSet) {
    if let Plan::Scan(scan) = plan {
        needed.add_read_by(&scan.filters);
    }
    let keep = |id: ColumnId| needed.contains(id);
    let mut replacement = None;
    match plan {
        Plan::Scan(scan) => scan.columns.retain(|c| keep(c.column.id)),
        Plan::Shared { columns, .. } => columns.retain(|pair| keep(pair.0.id)),
        Plan::Project(_, columns) => columns.retain(|column| keep(column.id)),
        Plan::Values { columns, rows }
        | Plan::Expand(_, skep_dag::Expand { columns, projections: rows }) => {
            let kept = retain_columns(columns, needed);
            rows.iter_mut().for_each(|row| retain_marked(row, &kept));
        }
        Plan::Union { columns, inputs } => {
            let kept = retain_columns(columns, needed);
            inputs.iter_mut().for_each(|arm| retain_marked(&mut arm.1, &kept));
        }
        Plan::Aggregate(_, aggregate) => {
            aggregate.calls.retain(|call| keep(call.column.id));
            if aggregate.keys.is_empty() && aggregate.calls.is_empty() {
                replacement = Some(Plan::one_row());
            }
        }
        Plan::Window(input, window) => {
            window.calls.retain(|call| keep(call.column.id));
            replacement = window.calls.is_empty().then(|| input.take());
        }
        Plan::Join(join) if Shortcut::SimplerJoins.is_on() && is_idle(join, needed) => {
            replacement = Some(join.left.take());
        }
        _ => {}
    }
    if let Some(replacement) = replacement {
        *plan = replacement;
        return prune(plan, needed);
    }
    needed.add_read_by(plan.exprs());
    needed.extend(plan.picked_columns());
    for input in plan.inputs_mut() {
        prune(input, needed);
    }
}

/// Whether the join yields each left row once, and adds nothing that is needed.
fn is_idle(join: &Join, needed: &ColumnSet) -> bool {
    match join.kind {
        JoinKind::Mark(mark) => !needed.contains(mark),
        JoinKind::Left => !needed.intersects(&join.right.column_set()) && matches_once(join),
        _ => false,
    }
}

/// Whether no left row can have two matches.
pub(super) fn matches_once(join: &Join) -> bool {
    let (keys, _) = split_keys(&join.condition, &join.right.column_set());
    let exact = keys.iter().filter(|key| !key.left.is_volatile());
    join.right.is_unique_on(&exact.filter_map(|key| key.right.as_column()).collect())
}

fn retain_columns(columns: &mut Vec<skep_dag::Column>, needed: &ColumnSet) -> Vec<bool> {
    let kept: Vec<_> = columns.iter().map(|column| needed.contains(column.id)).collect();
    retain_marked(columns, &kept);
    kept
}

fn retain_marked<T>(items: &mut Vec<T>, kept: &[bool]) {
    let mut kept = kept.iter();
    items.retain(|_| kept.next() == Some(&true));
}
