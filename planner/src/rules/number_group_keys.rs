//! Groups by a number in place of the texts of a small joined table.
//!
//! The table's distinct texts are numbered once. Many joined rows then carry and hash one integer,
//! and each group looks its texts up at the end.

use skep_dag::{
    Aggregate, Column, Comparison, Expr, Frame, FrameBound, FrameUnit, Named, Window, WindowCall,
};
use skep_types::Result;
use skep_types::function::Call;

use crate::cost::{Estimate, model};
use crate::plan::terms::equal_means_same;
use crate::plan::{ColumnSet, JoinKind, Plan, rename_expr};
use crate::planning::Planning;

/// Estimates err, so numbering must promise to save this many times what it costs.
const MIN_GAIN: f64 = 2.0;

/// Says whether it changed anything.
pub(super) fn apply(planning: &mut Planning) -> Result<bool> {
    let (read, shared) = (planning.columns_read(), planning.shared.len());
    planning.rewrite_nodes(&|planning, node| {
        let Plan::Aggregate(input, aggregate) = node else { return Ok(()) };
        let has_text = aggregate.keys.iter().any(|key| key.expr.ty.is_text());
        if !has_text || !input.is_join() || planning.estimator.is_spent() {
            return Ok(());
        }
        let joined = planning.estimator.plan(input, &planning.shared)?;
        let groups = joined.groups(aggregate.keys.iter().map(|key| &key.expr));
        let keys = &mut aggregate.keys;
        let mut search =
            Search { planning, keys, read: &read, rows: joined.rows, groups, lookups: Vec::new() };
        search.visit(input)?;
        for (texts, same_number) in search.lookups {
            *node = Plan::join(JoinKind::Left, node.take(), texts, vec![same_number]);
        }
        Ok(())
    })?;
    Ok(planning.shared.len() > shared)
}

struct Search<'s, 'a> {
    planning: &'s mut Planning<'a>,
    keys: &'s mut Vec<Named>,
    /// The columns that anything in the query reads.
    read: &'s ColumnSet,
    rows: f64,
    groups: f64,
    /// What to join the groups to, and on what.
    lookups: Vec<(Plan, Expr)>,
}

impl Search<'_, '_> {
    /// Looks at the tables whose rows no join pads with NULLs.
    fn visit(&mut self, plan: &mut Plan) -> Result<()> {
        let is_other = |node: &Plan| {
            !matches!(node, Plan::Scan(_) | Plan::Project(..) | Plan::Filter(..))
                || node.is_volatile()
        };
        match plan {
            Plan::Join(join) => match join.kind {
                JoinKind::Inner => {
                    self.visit(&mut join.left).and_then(|()| self.visit(&mut join.right))
                }
                JoinKind::Right | JoinKind::Full => Ok(()),
                _ => self.visit(&mut join.left),
            },
            Plan::Filter(input, _) if input.is_join() => self.visit(input),
            table if !table.any(&is_other) => self.consider(table),
            _ => Ok(()),
        }
    }

    fn consider(&mut self, table: &mut Plan) -> Result<()> {
        let columns = table.column_set();
        let is_own = |key: &Named| {
            columns.sides(&key.expr) == (true, false)
                && equal_means_same(&key.expr.ty)
                && !key.expr.is_volatile()
        };
        let own: Vec<_> = self.keys.iter().filter(|key| is_own(key)).cloned().collect();
        if !own.iter().any(|key| key.expr.ty.is_text()) {
            return Ok(());
        }
        let estimate = self.planning.estimator.plan(table, &self.planning.shared)?;
        if self.pays(&own, &estimate) {
            self.keys.retain(|key| !is_own(key));
            self.number(table, own)?;
        }
        Ok(())
    }

    fn pays(&self, keys: &[Named], table: &Estimate) -> bool {
        let cost = |key: &Named| model::carried_key(&key.expr, table.of(&key.expr).width);
        let per_row: f64 = keys.iter().map(cost).sum();
        let looked_up = keys.iter().filter(|key| self.read.contains(key.id)).count() as f64;
        let numbering =
            4.0 * model::VERTEX + table.work + table.rows * (3.0 * per_row + model::GROUP);
        self.rows * (per_row - model::NUMBER_KEY)
            > MIN_GAIN * (numbering + self.groups * looked_up * model::NUMBER_KEY)
    }

    fn number(&mut self, table: &mut Plan, keys: Vec<Named>) -> Result<()> {
        let planning = &mut *self.planning;
        let mut copy = table.clone();
        let new_ids = copy.refresh_ids(&mut planning.names);
        let copied = keys.iter().map(|key| {
            let mut expr = key.expr.clone();
            rename_expr(&mut expr, &mut |id| new_ids[&id]);
            planning.named(expr)
        });
        let distinct = copy.aggregate(Aggregate { keys: copied.collect(), calls: Vec::new() });
        let numbered = with_row_number(distinct, planning)?;
        let columns = numbered.columns();
        let index = planning.share(numbered);

        let (reader, own) = planning.read_shared(index, &columns);
        let same = |(key, own): (&Named, &Column)| {
            Expr::compare(Comparison::NullSafeEqual, key.expr.clone(), own.expr())
        };
        *table = Plan::join(
            JoinKind::Left,
            table.take(),
            reader,
            keys.iter().zip(&own).map(same).collect(),
        );
        let number = planning.named(own[keys.len()].expr());
        if keys.iter().any(|key| self.read.contains(key.id)) {
            let found = planning.column_for(&number.expr);
            let same_number =
                Expr::compare(Comparison::Equal, number.column().expr(), found.expr());
            let own = keys.iter().map(Named::column).chain([found]);
            let columns = own.zip(columns.iter().map(|column| column.id)).collect();
            self.lookups.push((Plan::Shared { index, columns }, same_number));
        }
        self.keys.push(number);
        Ok(())
    }
}

fn with_row_number(plan: Plan, planning: &mut Planning) -> Result<Plan> {
    let (function, options) = ("row_number", Default::default());
    let call = Call { name: function, args: &[], context: planning.environment.context };
    let ty = planning.environment.functions.window(&call, options)?.returns;
    let frame =
        Frame { unit: FrameUnit::Rows, start: FrameBound::Unbounded, end: FrameBound::Unbounded };
    let column = planning.names.fresh("key_number", ty);
    let calls =
        vec![WindowCall { column, function: function.into(), args: Vec::new(), options, frame }];
    let window = Window {
        partition_by: Vec::new(),
        order_by: Vec::new(),
        calls,
        rank_limit: None,
        layout: Default::default(),
    };
    Ok(Plan::Window(Box::new(plan), window))
}
