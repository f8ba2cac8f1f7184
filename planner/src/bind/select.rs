//! One SELECT, clause by clause.

use skep_dag::Expr;
use skep_parser::ast;
use skep_types::{Error, Result};

use super::binder::Binder;
use super::join::Hints;
use super::scope::{Relation, Scope};
use super::select_list::Item;
use super::state::{Clause, Purpose, Selection};
use crate::plan::Plan;

/// The conditions that apply to groups and to the results of windows.
struct LateFilters {
    having: Option<Expr>,
    qualify: Option<Expr>,
}

impl Binder<'_> {
    /// Binds `select`, and the ORDER BY and LIMIT of `query`, whose body it is.
    pub(super) fn select(
        &mut self,
        select: &ast::Select,
        query: &ast::Query,
        purpose: Purpose,
    ) -> Result<Selection> {
        let Relation { plan, scope } = self.source(select)?;
        let generator = self.generator(select)?;
        if generator.is_none() && select.transform.is_none() {
            return self.in_block(scope, |binder| {
                let items = binder.items(select)?;
                let (plan, filters) = binder.clauses(plan, select, items)?;
                let order = binder.order(query, purpose)?;
                let plan = binder.stack_up(plan, select, filters)?;
                binder.project(plan, select.distinct, order)
            });
        }
        // The items are the arguments of a script or table function, and ORDER BY sees its output.
        let (plan, args) = self.in_block(scope, |binder| {
            let items = match &generator {
                Some(generator) => binder.argument_items(&generator.call.args)?,
                None => binder.items(select)?,
            };
            let (plan, filters) = binder.clauses(plan, select, items)?;
            let plan = binder.stack_up(plan, select, filters)?;
            let columns = std::mem::take(&mut binder.block().select_list.columns);
            let mut args: Vec<Expr> = columns.into_iter().map(|column| column.expr).collect();
            Ok((binder.supply(plan, &mut args)?, args))
        })?;
        let output = match (generator, &select.transform) {
            (Some(generator), _) => self.generate(plan, &generator, args, false)?,
            (None, Some(transform)) => self.transform(plan, transform, args)?,
            (None, None) => return Err(Error::internal("a SELECT lost its script")),
        };
        self.arrange(output, select.distinct, query, purpose)
    }

    fn source(&mut self, select: &ast::Select) -> Result<Relation> {
        let Some(from) = &select.from else {
            return Ok(Relation { plan: Plan::one_row(), scope: Scope::default() });
        };
        let purpose = if select.transform.is_some() { Purpose::Script } else { Purpose::Subquery };
        let hints = Hints::of(&select.hints);
        let relation = self.table_ref(from, &hints, purpose)?;
        if !matches!(from.kind, ast::TableKind::SharedSource) {
            hints.warn_of_unused(self.env.context);
        }
        Ok(relation)
    }

    /// Binds every clause, and applies WHERE.
    fn clauses(
        &mut self,
        mut plan: Plan,
        select: &ast::Select,
        mut items: Vec<Item>,
    ) -> Result<(Plan, LateFilters)> {
        let filter = self.optional_condition(Clause::WHERE, &select.filter)?;
        self.check_cartesian_product(&plan, filter.as_ref())
            .map_err(|error| error.at(select.from.as_ref().map_or(0..0, |f| f.span.clone())))?;
        if let Some(filter) = filter {
            plan = self.filter(plan, filter)?;
        }
        if let Some(group_by) = &select.group_by {
            self.group_by(group_by, &mut items).map_err(|error| error.at(group_by.span.clone()))?;
        }
        self.block().windows.define(&select.windows)?;
        self.in_clause(Clause::SELECT, |binder| binder.select_items(items))?;
        let having = self.optional_condition(Clause::HAVING, &select.having)?;
        let qualify = self.optional_condition(Clause::QUALIFY, &select.qualify)?;
        Ok((plan, LateFilters { having, qualify }))
    }

    fn optional_condition(
        &mut self,
        clause: Clause,
        condition: &Option<ast::Expr>,
    ) -> Result<Option<Expr>> {
        condition.as_ref().map(|condition| self.condition_in(clause, condition)).transpose()
    }

    /// Applies what comes between WHERE and the select list.
    fn stack_up(
        &mut self,
        mut plan: Plan,
        select: &ast::Select,
        filters: LateFilters,
    ) -> Result<Plan> {
        let block = self.block();
        let groups = select.group_by.is_some() || !block.aggregates.calls.is_empty();
        if let (Some(having), false) = (&select.having, groups) {
            let error = Error::semantic("HAVING needs GROUP BY or an aggregate: use WHERE");
            return Err(error.at(having.span.clone()));
        }
        if let (Some(qualify), 0) = (&select.qualify, block.windows.calls) {
            let error = Error::semantic("QUALIFY needs a window function: use WHERE or HAVING");
            return Err(error.at(qualify.span.clone()));
        }
        if groups {
            plan = self.group(plan)?;
        }
        if let Some(having) = filters.having {
            plan = self.filter(plan, having)?;
        }
        plan = self.apply_windows(plan)?;
        match filters.qualify {
            Some(qualify) => self.filter(plan, qualify),
            None => Ok(plan),
        }
    }
}
