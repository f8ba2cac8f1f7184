//! Calls with OVER: named windows, frames, and which calls share one sort.

use skep_dag::{Expr, Frame, FrameBound, FrameUnit, SortKey, Window, WindowCall};
use skep_parser::ast;
use skep_types::function::{FunctionKind, WindowOptions};
use skep_types::{Error, HiveType, Result, codes};

use super::binder::Binder;
use super::errors::mistake;
use super::state::{Clause, Layout};
use crate::plan::Plan;

impl Binder<'_> {
    pub(super) fn window_call(&mut self, name: &str, call: &ast::Call) -> Result<Expr> {
        let block = self.block();
        if !block.clause.windows {
            let clause = block.clause.name;
            return Err(mistake(
                codes::UDAF_INVALID_LOCATION,
                format!("a window function cannot stand in {clause}"),
            ));
        }
        // In Hive, lead and lag inside another function's arguments borrow its window.
        let borrowed = block.windows.enclosing.as_ref().filter(|_| matches!(name, "lead" | "lag"));
        let Some(window) = call.over.as_ref().or(borrowed) else {
            return Err(mistake(
                codes::MISSING_OVER_CLAUSE,
                format!("{name} needs an OVER clause"),
            ));
        };
        let window = block.windows.resolve(window.clone())?;
        block.windows.calls += 1;
        let former = block.windows.enclosing.replace(window.clone());
        let args = self.in_clause(Clause::WINDOW, |binder| binder.window_arguments(name, call));
        self.block().windows.enclosing = former;
        let args = args?;
        let layout = self.in_clause(Clause::WINDOW, |binder| {
            binder.layout(&window.partition_by, &window.order_by)
        })?;
        let frame = frame(&window, &layout.1).map_err(|error| error.at(window.span.clone()))?;

        let ignore_nulls = call.ignore_nulls == Some(true);
        let options = WindowOptions { distinct: call.distinct, ignore_nulls };
        let bound =
            self.signature(name, &args, |functions, call| functions.window(call, options))?;
        let key =
            (layout, name.to_owned(), self.convert_all(args, &bound.parameters), options, frame);
        if let Some(column) = self.block().windows.known.get(&key) {
            return Ok(column.expr());
        }
        let column = self.fresh(name, &bound.returns);
        self.block().windows.known.insert(key.clone(), column.clone());
        let (layout, function, args, ..) = key;
        self.add_call(
            layout,
            WindowCall { column: column.clone(), function, args, options, frame },
        );
        Ok(column.expr())
    }

    /// FILTER makes the first argument NULL, which aggregates skip.
    fn window_arguments(&mut self, name: &str, call: &ast::Call) -> Result<Vec<Expr>> {
        let (mut args, filter) = self.aggregated(name, call)?;
        if let Some(filter) = filter {
            if self.env.functions.kind(name) != Some(FunctionKind::Aggregate) {
                return Err(Error::semantic(format!("{name} takes no FILTER")));
            }
            let first = if args.is_empty() { Expr::boolean(true) } else { args.remove(0) };
            args.insert(0, self.choice(name, vec![filter], vec![first])?);
        }
        Ok(args)
    }

    pub(super) fn layout(
        &mut self,
        partition_by: &[ast::Expr],
        order_by: &[ast::OrderItem],
    ) -> Result<Layout> {
        let mut partition_by = self.exprs(partition_by)?;
        let keys = order_by.iter().map(|key| self.expr(&key.expr).map(|e| self.sort_key(e, key)));
        let mut order_by = keys.collect::<Result<Vec<_>>>()?;
        partition_by.retain(|key| key.as_literal().is_none());
        order_by.retain(|key| key.expr.as_literal().is_none());
        Ok((partition_by, order_by))
    }

    /// A call that may read another's result gets a step of its own, after all others.
    fn add_call(&mut self, layout: Layout, call: WindowCall) {
        let block = self.block();
        let windows = &mut block.windows;
        let keys = layout.0.iter().chain(layout.1.iter().map(|key| &key.expr));
        let reads: Vec<_> = call.args.iter().chain(keys).flat_map(Expr::columns).collect();
        let waits = reads
            .iter()
            .any(|&id| windows.results.contains_key(&id) || block.deferrals.is_stand_in(id));
        windows.reads_aggregates |=
            block.aggregates.calls.iter().any(|aggregate| reads.contains(&aggregate.column.id));
        let name = format!("{}_window_{}", call.function, windows.results.len());
        windows.results.insert(call.column.id, name);
        let next = windows.steps.len();
        let step =
            if waits { next } else { *windows.first_step.entry(layout.clone()).or_insert(next) };
        if step == next {
            let (partition_by, order_by) = layout;
            windows.steps.push(Window {
                partition_by,
                order_by,
                calls: vec![],
                rank_limit: None,
                layout: Default::default(),
            });
        }
        windows.steps[step].calls.push(call);
    }

    pub(super) fn apply_windows(&mut self, mut plan: Plan) -> Result<Plan> {
        for mut window in std::mem::take(&mut self.block().windows.steps) {
            let order = window.order_by.iter_mut().map(|key| &mut key.expr);
            let args = window.calls.iter_mut().flat_map(|call| &mut call.args);
            plan = self.supply(plan, window.partition_by.iter_mut().chain(order).chain(args))?;
            self.block().windows.last_step = window.calls.iter().map(|c| c.column.id).collect();
            plan = Plan::Window(Box::new(plan), window);
        }
        Ok(plan)
    }
}

fn frame(window: &ast::Window, order: &[SortKey]) -> Result<Frame> {
    use ast::FrameBound as Written;
    let whole =
        Frame { unit: FrameUnit::Rows, start: FrameBound::Unbounded, end: FrameBound::Unbounded };
    let up_to_peers =
        ast::Frame { units: ast::FrameUnits::Range, start: Written::UnboundedPreceding, end: None };
    let written = window.frame.unwrap_or(up_to_peers);
    let (start, end) = (written.start, written.end.unwrap_or(Written::CurrentRow));
    let place = |bound| match bound {
        Written::UnboundedPreceding => (i128::MIN, FrameBound::Unbounded),
        Written::Preceding(0) | Written::CurrentRow | Written::Following(0) => {
            (0, FrameBound::CurrentRow)
        }
        Written::Preceding(amount) => (-i128::from(amount), FrameBound::Preceding(amount)),
        Written::Following(amount) => (amount.into(), FrameBound::Following(amount)),
        Written::UnboundedFollowing => (i128::MAX, FrameBound::Unbounded),
    };
    let ((first, start), (last, end)) = (place(start), place(end));
    if first > last || first == i128::MAX || last == i128::MIN {
        return Err(Error::semantic("this frame starts after it ends"));
    }
    if written.units == ast::FrameUnits::Rows {
        return Ok(Frame { unit: FrameUnit::Rows, start, end });
    }
    let is_offset = |bound| matches!(bound, FrameBound::Preceding(_) | FrameBound::Following(_));
    match order {
        // Without an order all rows tie.
        [] => Ok(whole),
        _ if first == i128::MIN && last == i128::MAX => Ok(whole),
        [_, _, ..] if is_offset(start) || is_offset(end) => {
            Err(Error::semantic("a RANGE frame with an offset needs exactly one ORDER BY key"))
        }
        [key] if (is_offset(start) || is_offset(end)) && !has_distances(&key.expr.ty) => {
            Err(Error::semantic(format!("a RANGE frame cannot measure {}", key.expr.ty)))
        }
        _ => Ok(Frame { unit: FrameUnit::Range, start, end }),
    }
}

fn has_distances(ty: &HiveType) -> bool {
    ty.is_numeric() || ty.is_temporal() || ty.is_text() || *ty == HiveType::Boolean
}
