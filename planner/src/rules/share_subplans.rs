//! Computes an aggregation that a statement spells out several times once.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use foldhash::fast::FixedState;
use skep_dag::ColumnId;
use skep_types::Result;

use crate::plan::Plan;
use crate::planning::Planning;

/// Bigger plans are not compared, which keeps this near linear.
const MAX_NODES: usize = 200;

pub(super) fn apply(planning: &mut Planning) -> Result<()> {
    let mut shapes: HashMap<u64, usize> = HashMap::default();
    for plan in planning.plans() {
        shape(plan, &mut |shape| *shapes.entry(shape).or_default() += 1);
    }
    if shapes.values().all(|&count| count == 1) {
        return Ok(());
    }
    // Every aggregation that may have a twin becomes shared. Those that have none go back.
    let mut known: HashMap<u64, Vec<(Plan, usize, Vec<skep_dag::Column>)>> = HashMap::default();
    planning.rewrite(&mut |planning, plan| {
        share(plan, &mut |shape, node| {
            if shapes[&shape] == 1 {
                return;
            }
            let (form, own) = (canonical(node), node.columns());
            let twins = known.entry(shape).or_default();
            let twin = twins.iter().position(|twin| twin.0 == form).unwrap_or_else(|| {
                let mut body = node.take();
                body.refresh_ids(&mut planning.names);
                let columns = body.columns();
                twins.push((form, planning.share(body), columns));
                twins.len() - 1
            });
            let (_, index, columns) = &twins[twin];
            let columns = own.into_iter().zip(columns.iter().map(|column| column.id)).collect();
            *node = Plan::Shared { index: *index, columns };
        });
        Ok(())
    })
}

/// A hash that equal plans share, and the number of nodes. Neither if the plan is volatile.
#[derive(Clone, Copy)]
struct Shape(Option<(u64, usize)>);

impl Shape {
    fn of(node: &Plan, inputs: Vec<Self>) -> Self {
        let mut hasher = FixedState::default().build_hasher();
        std::mem::discriminant(node).hash(&mut hasher);
        if let Plan::Scan(scan) = node {
            scan.table.name.hash(&mut hasher);
        }
        for expr in node.exprs() {
            expr.walk(&mut |expr| expr.as_literal().hash(&mut hasher));
        }
        let mut nodes = 1;
        for input in inputs {
            let Some((hash, count)) = input.0 else { return input };
            hash.hash(&mut hasher);
            nodes += count;
        }
        Self((nodes <= MAX_NODES && !node.is_volatile()).then(|| (hasher.finish(), nodes)))
    }

    fn of_aggregation(self, node: &Plan) -> Option<u64> {
        self.0.filter(|_| matches!(node, Plan::Aggregate(..))).map(|(hash, _)| hash)
    }
}

fn shape(plan: &Plan, found: &mut dyn FnMut(u64)) -> Shape {
    let own = Shape::of(plan, plan.inputs().into_iter().map(|input| shape(input, found)).collect());
    own.of_aggregation(plan).map(found);
    own
}

fn share(plan: &mut Plan, found: &mut dyn FnMut(u64, &mut Plan)) -> Shape {
    let inputs = plan.inputs_mut().into_iter().map(|input| share(input, found)).collect();
    let own = Shape::of(plan, inputs);
    if let Some(hash) = own.of_aggregation(plan) {
        found(hash, plan);
    }
    own
}

/// A copy that differs from that of an equal plan in neither ids nor aliases.
pub(super) fn canonical(plan: &Plan) -> Plan {
    let mut copy = plan.clone();
    let mut numbers = HashMap::default();
    copy.rename(&mut |id| {
        let next = ColumnId(numbers.len() as u32);
        *numbers.entry(id).or_insert(next)
    });
    copy.rewrite_up(&mut |node| {
        if let Plan::Scan(scan) = node {
            scan.alias.clear();
        }
    });
    copy
}
