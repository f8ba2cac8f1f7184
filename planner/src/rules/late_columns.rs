//! Reads the wide rows of a top-N only where its winners are.
//!
//! `SELECT * FROM log ORDER BY amount DESC LIMIT 10` first finds the ten amounts, from that column
//! alone. A semi join with them gives the scan of all the columns a runtime filter, so it decodes
//! only the pages that have such an amount. The top-N itself stays, and settles the ties.

use skep_dag::{Comparison, Expr, Limit, SortKey};
use skep_types::Result;

use crate::cost::model::is_columnar;
use crate::plan::terms::{definitions, substituted};
use crate::plan::{ColumnSet, JoinKind, Plan, rename_expr};
use crate::planning::Planning;

/// The table must have this many rows for each that is wanted, or few pages could be skipped.
const ROWS_PER_WINNER: f64 = 500.0;
/// The columns that are read twice may take this share of a row.
const MOST_EARLY_SHARE: f64 = 0.25;

pub(super) fn apply(planning: &mut Planning, node: &mut Plan) -> Result<()> {
    let Plan::Limit(sort, Limit { offset, count: Some(count) }) = node else { return Ok(()) };
    let Plan::Sort(input, order) = &mut **sort else { return Ok(()) };
    let (wanted, mut order, mut rows) =
        (offset.saturating_add(*count), order.clone(), &mut **input);
    while matches!(rows, Plan::Project(..)) && !rows.is_volatile() {
        if let Plan::Project(_, columns) = rows {
            let definitions = definitions(columns);
            order.iter_mut().for_each(|key| key.expr = substituted(&key.expr, &definitions));
        }
        rows = rows.inputs_mut().remove(0);
    }
    let Plan::Scan(scan) = &*rows else { return Ok(()) };
    let early_exprs = || order.iter().map(|key| &key.expr).chain(&scan.filters);
    let early = ColumnSet::read_by(early_exprs());
    let ids = || scan.columns.iter().map(|scanned| scanned.column.id);
    if !is_columnar(scan)
        || !order.first().is_some_and(is_column)
        || early_exprs().any(Expr::is_volatile)
        || ids().all(|id| early.contains(id))
    {
        return Ok(());
    }
    let estimate = planning.estimator.plan(rows, &[])?;
    let early_width = estimate.width(ids().filter(|id| early.contains(*id)));
    if estimate.rows < ROWS_PER_WINNER * wanted as f64
        || early_width > MOST_EARLY_SHARE * estimate.width(ids())
    {
        return Ok(());
    }
    let mut copy = rows.clone();
    let new_ids = copy.refresh_ids(&mut planning.names);
    let mut condition = Vec::new();
    for key in &mut order {
        let own = key.expr.clone();
        rename_expr(&mut key.expr, &mut |id| new_ids[&id]);
        if is_column(key) {
            condition.push(Expr::compare(Comparison::NullSafeEqual, own, key.expr.clone()));
        }
    }
    let sorted = Box::new(Plan::Sort(Box::new(copy), order));
    let winners = Plan::Limit(sorted, Limit { offset: 0, count: Some(wanted) });
    *rows = Plan::join(JoinKind::Semi, rows.take(), winners, condition);
    Ok(())
}

fn is_column(key: &SortKey) -> bool {
    key.expr.as_column().is_some() && !key.expr.ty.is_complex()
}
