//! Pieces of plans that stand in for what no operator does by itself.

use foldhash::HashMap;
use skep_dag::{
    Aggregate, AggregateCall, Column, ColumnId, Expr, Frame, FrameBound, FrameUnit, Limit, SortKey,
    Window, WindowCall,
};
use skep_types::function::{Argument, BoundAggregate, Call, WindowOptions};
use skep_types::{HiveType, Result, Value};

use crate::Environment;
use crate::plan::{ColumnSet, JoinKind, Plan, Query, rename_expr};

/// The ids that a copy of a plan has for the original's.
pub(super) struct Renaming(HashMap<ColumnId, ColumnId>);

impl Renaming {
    pub fn id(&self, id: ColumnId) -> ColumnId {
        self.0.get(&id).copied().unwrap_or(id)
    }

    pub fn expr(&self, expr: &Expr) -> Expr {
        let mut expr = expr.clone();
        rename_expr(&mut expr, &mut |id| self.id(id));
        expr
    }
}

impl Decorrelator<'_> {
    pub(super) fn fresh(&mut self, name: &str, ty: &HiveType) -> Column {
        self.query.names.fresh(name, ty.clone())
    }

    /// Another column of the same name and type.
    pub(super) fn twin(&mut self, column: &Column) -> Column {
        Column { id: self.query.names.another(column.id), ty: column.ty.clone() }
    }

    /// A plan with the rows of `plan`. Both then read one shared plan, if it can stand alone.
    pub(super) fn copy(&mut self, plan: &mut Plan) -> (Plan, Renaming) {
        let defined = defined_columns(plan);
        let is_open = plan.any(&|node| node.exprs().iter().any(|expr| !defined.covers(expr)));
        if !is_open && !matches!(plan, Plan::Shared { .. }) {
            let (body, renaming) = self.renamed(plan);
            let columns = plan.columns().into_iter().map(|c| (c.clone(), renaming.id(c.id)));
            *plan = Plan::Shared { index: self.query.shared.len(), columns: columns.collect() };
            self.query.shared.push(body);
        }
        self.renamed(plan)
    }

    fn renamed(&mut self, plan: &Plan) -> (Plan, Renaming) {
        let mut copy = plan.clone();
        let ids = copy.refresh_ids(&mut self.query.names);
        (copy, Renaming(ids))
    }

    /// Numbers the rows of each partition of `plan` from 1.
    pub fn number_rows(
        &mut self,
        plan: &mut Plan,
        partition_by: Vec<Expr>,
        order_by: Vec<SortKey>,
    ) -> Result<Expr> {
        let (function, options) = ("row_number", WindowOptions::default());
        let call = Call { name: function, args: &[], context: self.env.context };
        let column = self.fresh(function, &self.env.functions.window(&call, options)?.returns);
        let number = column.expr();
        let (start, end) = (FrameBound::Unbounded, FrameBound::Unbounded);
        let frame = Frame { unit: FrameUnit::Rows, start, end };
        let call = WindowCall { column, function: function.into(), args: vec![], options, frame };
        let window = Window {
            partition_by,
            order_by,
            calls: vec![call],
            rank_limit: None,
            layout: Default::default(),
        };
        *plan = Plan::Window(Box::new(plan.take()), window);
        Ok(number)
    }

    fn bind_aggregate(&self, name: &str, args: &[Expr]) -> Result<BoundAggregate> {
        let args: Vec<Argument> = args.iter().map(Expr::to_argument).collect();
        self.env.functions.aggregate(&Call { name, args: &args, context: self.env.context })
    }

    pub(super) fn aggregate_call(&mut self, name: &str, args: &[Expr]) -> Result<AggregateCall> {
        let bound = self.bind_aggregate(name, args)?;
        let args = args.iter().zip(&bound.parameters).map(|(a, ty)| a.clone().cast(ty)).collect();
        let column = self.fresh(name, &bound.returns);
        Ok(AggregateCall { column, function: name.into(), args, distinct: false, filter: None })
    }

    /// What an aggregate gives for no rows: 0 for `count`, NULL for most.
    pub(super) fn result_of_no_rows(&self, call: &AggregateCall) -> Result<Expr> {
        let result = (self.bind_aggregate(&call.function, &call.args)?.accumulator)().finish(1)?;
        let ty = &call.column.ty;
        Ok(Expr::literal(Value::from_array(&result, 0, ty), ty.clone()))
    }

    /// Aggregates grouping sets of which one has no keys, and so has a row even for no input.
    /// `keys` are the constants in that row.
    pub fn with_grand_total(
        &mut self,
        input: Plan,
        aggregate: Aggregate,
        mut keys: Vec<Expr>,
    ) -> Result<Plan> {
        for call in &aggregate.calls {
            keys.push(self.result_of_no_rows(call)?);
        }
        let mut groups = Plan::Aggregate(Box::new(input), aggregate);
        let columns = groups.columns();
        let ids = |renaming: &Renaming| columns.iter().map(|c| renaming.id(c.id)).collect();
        let (any_group, _) = self.copy(&mut groups);
        let (groups, renaming) = self.copy(&mut groups);
        let own: Vec<Column> = columns.iter().map(|column| self.twin(column)).collect();
        let own_ids = own.iter().map(|column| column.id).collect();
        let total = Plan::Values { columns: own, rows: vec![keys] };
        let total = Plan::join(JoinKind::Anti, total, first_row(any_group), Vec::new());
        let inputs = vec![(groups, ids(&renaming)), (total, own_ids)];
        Ok(Plan::Union { columns, inputs })
    }
}

pub(super) fn first_row(plan: Plan) -> Plan {
    Plan::Limit(Box::new(plan), Limit { offset: 0, count: Some(1) })
}

/// The columns of every node of `plan`.
fn defined_columns(plan: &Plan) -> ColumnSet {
    let mut defined = ColumnSet::default();
    plan.walk(&mut |node| match node {
        Plan::Join(join) => {
            if let JoinKind::Mark(id) = join.kind {
                defined.insert(id);
            }
        }
        Plan::Filter(..) | Plan::Sort(..) | Plan::Limit(..) | Plan::Hinted(..) => {}
        _ => defined.extend(node.columns().iter().map(|column| column.id)),
    });
    defined
}

pub(crate) struct Decorrelator<'a> {
    pub env: Environment<'a>,
    /// For its column names and shared plans.
    pub query: &'a mut Query,
}
