//! Reads a fresh materialized view in place of its tables, where that is estimated to be cheaper.
//!
//! Each stretch of inner joins, filters and projections, with the grouping on top of it, is
//! flattened into a [`Block`], and so is each view. A view can answer a block if it joins some of the
//! same tables, keeps all the rows that the block keeps, and stores what the rest of the work reads.
//! With the view `SELECT day, shop, sum(amount) s FROM sales WHERE day > 10 GROUP BY day, shop`,
//!
//! ```text
//! SELECT city, sum(amount) FROM sales JOIN shops USING (shop) WHERE day > 20 GROUP BY city
//! SELECT city, sum(s)      FROM view  JOIN shops USING (shop) WHERE day > 20 GROUP BY city
//! ```
//!
//! are the same. The method is Goldstein and Larson's. It runs on the plan as it was bound, where
//! equal text still has an equal shape, so that outer joins and windows can be compared whole.

mod answer;
mod block;
mod conditions;
mod dictionary;
mod roll_up;
mod update;
mod view;

use std::collections::BTreeSet;

use skep_dag::{Column, Expr, Named};
use skep_types::Result;

use self::block::{Block, ends_in_aggregate, is_flattened};
pub use self::update::{Growth, Update, update};
use self::view::View;
use super::{order_joins, prune_columns, push_filters};
use crate::cost::Estimator;
use crate::plan::{ColumnSet, Output, Plan, Query};
use crate::planning::Planning;
use crate::settings::VIEW_REWRITING;

/// The most answers whose costs one statement compares.
const MAX_ANSWERS: usize = 256;

pub(super) fn apply(planning: &mut Planning) -> Result<()> {
    if !planning.settings().boolean(&VIEW_REWRITING) {
        return Ok(());
    }
    let mut tables = BTreeSet::new();
    for plan in planning.plans() {
        plan.walk(&mut |node| {
            if let Plan::Scan(scan) = node {
                tables.insert(&scan.table.name);
            }
        });
    }
    let mut views = Vec::new();
    for bound in planning.environment.tables.views_over(&tables)? {
        views.extend(View::new(bound, planning)?);
    }
    if views.is_empty() {
        return Ok(());
    }
    let mut results: ColumnSet =
        planning.outputs.iter().flat_map(|o| &o.columns).map(|c| c.id).collect();
    for plan in planning.plans() {
        plan.walk(&mut |node| results.extend(node.picked_columns()));
    }
    let mut search = Search { views: &views, is_fresh: vec![None; views.len()], answers: 0 };
    planning.rewrite(&mut |planning, plan| search.visit(plan, &results, true, planning))
}

struct Search<'v> {
    views: &'v [View],
    /// It is only asked of a view that can answer something.
    is_fresh: Vec<Option<bool>>,
    answers: usize,
}

impl Search<'_> {
    /// Of `plan`, `needed` is read. Unless it `starts_block`, it was a part of one that was tried.
    fn visit(
        &mut self,
        plan: &mut Plan,
        needed: &ColumnSet,
        starts_block: bool,
        planning: &mut Planning,
    ) -> Result<()> {
        while starts_block && let Some(cheaper) = self.cheapest(plan, needed, planning)? {
            *plan = cheaper;
        }
        let mut below = needed.clone();
        match &*plan {
            Plan::Project(_, columns) => {
                let columns = columns.iter().filter(|column| needed.contains(column.id));
                below = ColumnSet::read_by(columns.map(|column| &column.expr));
            }
            _ => below.add_read_by(plan.exprs()),
        }
        below.extend(plan.picked_columns());
        let (is_inside, is_join) = (is_flattened(plan), matches!(plan, Plan::Join(_)));
        for input in plan.inputs_mut() {
            let starts_block = !is_inside || (is_join && ends_in_aggregate(input));
            self.visit(input, &below, starts_block, planning)?;
        }
        Ok(())
    }

    /// The cheapest way to get the rows of `plan` from a view, unless its own is cheaper.
    fn cheapest(
        &mut self,
        plan: &Plan,
        needed: &ColumnSet,
        planning: &mut Planning,
    ) -> Result<Option<Plan>> {
        let (environment, (wanted, idle)) = (planning.environment, needed_and_idle(plan, needed));
        environment.context.check_cancelled()?;
        let Some(flat) = Block::flat(plan, &wanted, environment) else { return Ok(None) };
        let grouped = flat.grouped(environment);
        let (mut least, mut best) = (None, None);
        for (view, is_fresh) in self.views.iter().zip(&mut self.is_fresh) {
            if self.answers >= MAX_ANSWERS || *is_fresh == Some(false) {
                continue;
            }
            let Some(answer) = view.answer(&flat, grouped.as_ref(), planning)? else { continue };
            if is_fresh.is_none() {
                *is_fresh = Some(environment.tables.is_fresh(&view.table)?);
            }
            if *is_fresh == Some(true) {
                self.answers += 1;
                let to_beat = least.map_or_else(|| cost(plan, &wanted, planning), Ok)?;
                let own = cost(&answer, &wanted, planning)?;
                least = Some(own.min(to_beat));
                best = if own <= to_beat { Some((view, answer)) } else { best };
            }
        }
        Ok(best.map(|(view, answer)| {
            planning.views_read.push(view.table.clone());
            // What still reads the other columns is dropped when columns are pruned.
            let nulls = idle.into_iter().map(|c| Named { id: c.id, expr: Expr::null(c.ty) });
            answer.project(wanted.iter().map(Named::from).chain(nulls).collect())
        }))
    }
}

fn needed_and_idle(plan: &Plan, needed: &ColumnSet) -> (Vec<Column>, Vec<Column>) {
    plan.columns().into_iter().partition(|column| needed.contains(column.id))
}

/// The work that `plan` takes once its filters are at its scans and its joins are in order.
fn cost(plan: &Plan, columns: &[Column], planning: &mut Planning) -> Result<f64> {
    let reads_shared = plan.any(&|node| matches!(node, Plan::Shared { .. }));
    let query = Query {
        shared: if reads_shared { planning.shared.clone() } else { Vec::new() },
        outputs: vec![Output { plan: plan.clone(), columns: columns.to_vec() }],
        names: std::mem::take(&mut planning.names),
    };
    let mut trial = Planning::new(query, planning.environment);
    // What it lists is listed once for the statement.
    trial.estimator =
        std::mem::replace(&mut planning.estimator, Estimator::new(planning.environment));
    prune_columns::apply(&mut trial);
    push_filters::apply(&mut trial)?;
    prune_columns::apply(&mut trial);
    order_joins::apply(&mut trial)?;
    let estimate = trial.estimator.plan(&trial.outputs[0].plan, &trial.shared)?;
    trial.estimator.forget_shared();
    (planning.names, planning.estimator) = (trial.names, trial.estimator);
    Ok(estimate.work)
}
