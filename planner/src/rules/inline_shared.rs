//! Replaces the readers of a shared plan by copies of it, unless computing it once is cheaper.

use skep_dag::{Column, ColumnId, Named};
use skep_types::Result;

use super::prune_columns::prune;
use crate::cost::model;
use crate::plan::Plan;
use crate::planning::Planning;

/// The most nodes that the copies of one plan may have together.
const MAX_COPIED_NODES: usize = 200;

pub(super) fn read_once(planning: &mut Planning) -> Result<()> {
    if planning.shared.is_empty() {
        return Ok(());
    }
    let readers = readers(planning);
    planning.rewrite_nodes(&|planning, node| {
        if let Plan::Shared { index, .. } = *node
            && readers[index].len() == 1
        {
            replace_reader(node, planning.shared[index].take(), &|id| id);
        }
        Ok(())
    })
}

pub(super) fn where_cheaper(planning: &mut Planning) -> Result<()> {
    let readers = readers(planning);
    let mut inlined = vec![false; readers.len()];
    // The INSERTs of one statement read their source once.
    let mut read_by_outputs = vec![0; readers.len()];
    for output in &planning.outputs {
        let mut read = Vec::new();
        output.plan.walk(&mut |node| read.extend(shared_index(node)));
        read.sort_unstable();
        read.dedup();
        read.into_iter().for_each(|index| read_by_outputs[index] += 1);
    }
    let mut order = planning.shared_in_order().into_iter();
    planning.rewrite(&mut |planning, plan| {
        plan.rewrite_up(&mut |node| {
            if let Some(index) = shared_index(node).filter(|&index| inlined[index]) {
                let mut copy = planning.shared[index].clone();
                let new_ids = copy.refresh_ids(&mut planning.names);
                replace_reader(node, copy, &|id| new_ids[&id]);
            }
        });
        if let Some(index) = order.next().filter(|&index| read_by_outputs[index] < 2) {
            inlined[index] = is_cheaper_to_copy(plan, &readers[index], planning)?;
        }
        Ok(())
    })
}

fn is_cheaper_to_copy(
    plan: &Plan,
    readers: &[Vec<ColumnId>],
    planning: &mut Planning,
) -> Result<bool> {
    let mut nodes = 0;
    plan.walk(&mut |_| nodes += 1);
    // Copies of anything else might not agree with each other, or would repeat real work.
    let streams = |node: &Plan| {
        use Plan::*;
        !matches!(node, Aggregate(..) | Window(..) | Sort(..) | Limit(..) | MatchPath(..))
    };
    if nodes * readers.len() > MAX_COPIED_NODES
        || plan.any(&|node| !streams(node) || node.is_volatile())
    {
        return Ok(false);
    }
    let estimate = planning.estimator.plan(plan, &planning.shared)?;
    let bytes = estimate.rows * estimate.width(plan.columns().iter().map(|column| column.id));
    let mut copying = -estimate.work;
    for read in readers {
        // Each copy reads only the columns that its reader needs.
        copying += if read.len() == plan.columns().len() {
            estimate.work
        } else {
            let mut copy = plan.clone();
            prune(&mut copy, &mut read.iter().copied().collect());
            planning.estimator.plan(&copy, &planning.shared)?.work
        };
    }
    Ok(copying <= model::sharing(estimate.rows, bytes, readers.len()))
}

fn shared_index(node: &Plan) -> Option<usize> {
    if let Plan::Shared { index, .. } = node { Some(*index) } else { None }
}

/// For each shared plan, the columns that each of its readers takes.
fn readers(planning: &Planning) -> Vec<Vec<Vec<ColumnId>>> {
    let mut readers = vec![Vec::new(); planning.shared.len()];
    for plan in planning.plans() {
        plan.walk(&mut |node| {
            if let Some(index) = shared_index(node) {
                readers[index].push(node.picked_columns());
            }
        });
    }
    readers
}

fn replace_reader(reader: &mut Plan, body: Plan, id_in_body: &dyn Fn(ColumnId) -> ColumnId) {
    let Plan::Shared { columns, .. } = reader else { return };
    let renamed = columns.iter().map(|(own, id)| Named {
        id: own.id,
        expr: Column { id: id_in_body(*id), ty: own.ty.clone() }.expr(),
    });
    *reader = body.project(renamed.collect());
}
