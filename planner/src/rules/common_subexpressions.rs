//! Computes an expression that a projection or an aggregate repeats once, in a projection below.

use foldhash::HashMap;
use skep_dag::{Expr, ExprKind, Named};
use skep_types::Result;

use crate::plan::terms::is_leaf;
use crate::plan::{ColumnSet, Plan};
use crate::planning::Planning;

/// Hashing an expression at each of its levels is quadratic in its height.
const MAX_DEPTH: usize = 16;

#[derive(Default)]
struct Uses {
    count: usize,
    /// One of them is computed for every row, so moving it down cannot make it fail.
    certain: bool,
}

pub(super) fn apply(planning: &mut Planning, node: &mut Plan) -> Result<()> {
    if !matches!(node, Plan::Project(..) | Plan::Aggregate(..) | Plan::Expand(..)) {
        return Ok(());
    }
    let mut uses = HashMap::default();
    node.exprs().into_iter().for_each(|expr| count(expr, true, 0, &mut uses));
    let repeated = uses.into_iter().filter(|(expr, uses)| {
        uses.count > 1
            && (uses.certain || super::split_aggregate::is_arithmetic(expr) && uses.count > 3)
            && !expr.is_volatile()
    });
    let mut repeated: HashMap<_, _> = repeated.map(|(expr, _)| (expr.clone(), None)).collect();
    if repeated.is_empty() {
        return Ok(());
    }
    let mut computed = Vec::new();
    for expr in node.exprs_mut() {
        replace(expr, 0, &mut repeated, &mut computed, planning);
    }
    compute_below(node, computed);
    node.inputs_mut().into_iter().try_for_each(|input| apply(planning, input))
}

/// Puts a projection below a node that has one input, and whose expressions read `computed`.
pub(super) fn compute_below(node: &mut Plan, mut computed: Vec<Named>) {
    let read = ColumnSet::read_by(node.exprs());
    for input in node.inputs_mut() {
        let passed = input.columns().into_iter().filter(|column| read.contains(column.id));
        let columns = passed.map(|column| Named::from(&column)).chain(computed.drain(..)).collect();
        *input = input.take().project(columns);
    }
}

fn count<'a>(expr: &'a Expr, certain: bool, depth: usize, all: &mut HashMap<&'a Expr, Uses>) {
    if is_leaf(expr) || depth > MAX_DEPTH {
        return;
    }
    let uses = all.entry(expr).or_default();
    let was_certain = std::mem::replace(&mut uses.certain, certain);
    uses.certain |= was_certain;
    uses.count += 1;
    if uses.count == 1 {
        use ExprKind::*;
        let is_lazy = matches!(expr.kind, Case(..) | Coalesce(_) | And(_) | Or(_));
        for (position, child) in expr.children().into_iter().enumerate() {
            count(child, certain && (position == 0 || !is_lazy), depth + 1, all);
        }
    }
}

fn replace(
    expr: &mut Expr,
    depth: usize,
    repeated: &mut HashMap<Expr, Option<Expr>>,
    computed: &mut Vec<Named>,
    planning: &mut Planning,
) {
    if is_leaf(expr) || depth > MAX_DEPTH {
        return;
    }
    if let Some(column) = repeated.get_mut(expr) {
        let column = column.get_or_insert_with(|| {
            computed.push(planning.named(expr.clone()));
            computed[computed.len() - 1].column().expr()
        });
        *expr = column.clone();
        return;
    }
    for child in expr.children_mut() {
        replace(child, depth + 1, repeated, computed, planning);
    }
}
