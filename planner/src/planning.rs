//! A query on its way to a DAG, and what every step of that way shares.

use std::sync::Arc;

use skep_catalog::Table;
use skep_dag::{Column, ColumnId, Expr, ExprKind, Named};
use skep_types::Result;
use skep_types::function::Call;
use skep_types::settings::Settings;

use crate::Environment;
use crate::cost::Estimator;
use crate::plan::{ColumnNames, ColumnSet, Output, Plan, Query};

pub(crate) struct Planning<'a> {
    pub environment: Environment<'a>,
    pub names: ColumnNames,
    /// In no order, and some may have lost all their readers.
    pub shared: Vec<Plan>,
    pub outputs: Vec<Output>,
    pub estimator: Estimator<'a>,
    /// The materialized views that stand in for tables.
    pub views_read: Vec<Arc<Table>>,
}

impl<'a> Planning<'a> {
    pub fn new(query: Query, environment: Environment<'a>) -> Self {
        Self {
            environment,
            names: query.names,
            shared: query.shared,
            outputs: query.outputs,
            estimator: Estimator::new(environment),
            views_read: Vec::new(),
        }
    }

    pub fn settings(&self) -> &'a Settings {
        &self.environment.context.settings
    }

    /// The shared plans that are read, each after those that it reads.
    pub fn shared_in_order(&self) -> Vec<usize> {
        fn visit(plan: &Plan, shared: &[Plan], seen: &mut [bool], order: &mut Vec<usize>) {
            plan.walk(&mut |node| {
                if let Plan::Shared { index, .. } = *node
                    && !std::mem::replace(&mut seen[index], true)
                {
                    visit(&shared[index], shared, seen, order);
                    order.push(index);
                }
            });
        }
        let (mut seen, mut order) = (vec![false; self.shared.len()], Vec::new());
        if !self.shared.is_empty() {
            for output in &self.outputs {
                visit(&output.plan, &self.shared, &mut seen, &mut order);
            }
        }
        order
    }

    /// The shared plans in order, and then the outputs' plans.
    pub fn plans(&self) -> impl Iterator<Item = &Plan> {
        let shared = self.shared_in_order().into_iter().map(|index| &self.shared[index]);
        shared.chain(self.outputs.iter().map(|output| &output.plan))
    }

    pub fn any(&self, test: &dyn Fn(&Plan) -> bool) -> bool {
        self.plans().any(|plan| plan.any(test))
    }

    /// The columns that an expression, a union, a shared plan's reader or an output reads.
    pub fn columns_read(&self) -> ColumnSet {
        let mut read: ColumnSet =
            self.outputs.iter().flat_map(|o| &o.columns).map(|c| c.id).collect();
        for plan in self.plans() {
            plan.walk(&mut |node| {
                read.add_read_by(node.exprs());
                read.extend(node.picked_columns());
            });
        }
        read
    }

    /// Rewrites each of [`Self::plans`] in turn.
    pub fn rewrite(
        &mut self,
        rewrite: &mut dyn FnMut(&mut Self, &mut Plan) -> Result<()>,
    ) -> Result<()> {
        self.environment.context.check_cancelled()?;
        self.estimator.forget_shared();
        for index in self.shared_in_order() {
            let mut plan = self.shared[index].take();
            rewrite(self, &mut plan)?;
            self.shared[index] = plan;
        }
        for index in 0..self.outputs.len() {
            let mut plan = self.outputs[index].plan.take();
            rewrite(self, &mut plan)?;
            self.outputs[index].plan = plan;
        }
        Ok(())
    }

    /// Applies `rule` to every node, inputs first.
    pub fn rewrite_nodes(
        &mut self,
        rule: &dyn Fn(&mut Self, &mut Plan) -> Result<()>,
    ) -> Result<()> {
        self.rewrite(&mut |planning, plan| {
            let mut outcome = Ok(());
            plan.rewrite_up(&mut |node| {
                if outcome.is_ok() {
                    outcome = rule(planning, node);
                }
            });
            outcome
        })
    }

    /// A new column for the value of `expr`, under its name if it is a column.
    pub fn column_for(&mut self, expr: &Expr) -> Column {
        let name = expr.as_column().map_or("", |id| self.names.name(id)).to_owned();
        self.names.fresh(name, expr.ty.clone())
    }

    pub fn named(&mut self, expr: Expr) -> Named {
        Named { id: self.column_for(&expr).id, expr }
    }

    /// A call of a scalar function, with its arguments cast to what it takes.
    pub fn call(&self, name: &str, args: Vec<Expr>) -> Result<Expr> {
        let arguments: Vec<_> = args.iter().map(Expr::to_argument).collect();
        let call = Call { name, args: &arguments, context: self.environment.context };
        let bound = self.environment.functions.scalar(&call)?;
        let args = args.into_iter().zip(&bound.parameters).map(|(arg, ty)| arg.cast(ty)).collect();
        let (strict, volatile) = (bound.strict, bound.volatile);
        let kind = ExprKind::Call { name: name.into(), args, strict, volatile };
        Ok(Expr { kind, ty: bound.returns })
    }

    /// An input of a union, which yields `values` for each row of `plan`.
    pub fn union_arm(&mut self, plan: Plan, values: Vec<Expr>) -> (Plan, Vec<ColumnId>) {
        let columns: Vec<_> = values.into_iter().map(|value| self.named(value)).collect();
        let ids = columns.iter().map(|column| column.id).collect();
        (plan.project(columns), ids)
    }

    /// Makes `plan` a shared plan, for [`Self::read_shared`].
    pub fn share(&mut self, plan: Plan) -> usize {
        self.shared.push(plan);
        self.shared.len() - 1
    }

    /// A reader of a shared plan, and its column for each of `columns`.
    pub fn read_shared(&mut self, index: usize, columns: &[Column]) -> (Plan, Vec<Column>) {
        let own: Vec<_> = columns.iter().map(|column| self.column_for(&column.expr())).collect();
        let ids = columns.iter().map(|column| column.id);
        let columns: Vec<(Column, ColumnId)> = own.iter().cloned().zip(ids).collect();
        (Plan::Shared { index, columns }, own)
    }
}
