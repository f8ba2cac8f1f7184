//! Values that need a step of their own in the plan: subqueries, and operands that are read
//! several times but must be computed once. An expression holds a stand-in column for each, until
//! [`Binder::supply`] adds the step.

use std::collections::{BTreeMap, HashMap};

use skep_dag::{Column, ColumnId, Comparison, Expr, ExprKind, Named};
use skep_parser::ast::{self, BinaryOp, Quantifier};
use skep_types::{Error, HiveType, Result, codes};

use super::binder::Binder;
use super::comparison::{comparison_named, comparison_type};
use super::errors::mistake;
use super::state::{Clause, Purpose, Selection, Step};
use crate::decorrelate::{Quantified, Subquery, Test, Unknown};
use crate::plan::Plan;
use crate::plan::logic::split_condition;
use crate::plan::terms::add_conjuncts;

/// An operand of at most this many nodes is copied, so that filters stay in one piece.
const COPIED_NODES: usize = 48;

impl Binder<'_> {
    /// An expression for the same value that may be copied: one that is small and not volatile.
    pub(super) fn reusable(&mut self, expr: Expr) -> Result<Expr> {
        let size = node_count(&expr);
        self.block().deferrals.copied.add_read_by([&expr]);
        let (clause, volatile) = (self.block().clause, expr.is_volatile());
        if size <= COPIED_NODES && !volatile {
            return Ok(expr);
        }
        if !clause.subqueries {
            return self.macros.count_copy(size).map(|()| expr);
        }
        if let Some(stand_in) = self.block().deferrals.stand_ins.get(&expr) {
            return Ok(stand_in.expr());
        }
        let stand_in = self.fresh("operand", &expr.ty);
        let deferrals = &mut self.block().deferrals;
        if !volatile || clause == Clause::GROUP_BY {
            deferrals.stand_ins.insert(expr.clone(), stand_in.clone());
        }
        deferrals.operands.insert(stand_in.id, expr);
        Ok(stand_in.expr())
    }

    pub(super) fn exists(&mut self, query: &ast::Query) -> Result<Expr> {
        let plan = self.subquery(query)?.plan;
        Ok(self.defer(Subquery { plan, test: Test::Exists }, &HiveType::Boolean))
    }

    pub(super) fn scalar_subquery(&mut self, query: &ast::Query) -> Result<Expr> {
        let (plan, column) = self.one_column_subquery(query)?;
        Ok(self.defer(Subquery { plan, test: Test::Scalar(column.clone()) }, &column.ty))
    }

    /// `a < ALL (query)` is bound as `NOT a >= ANY (query)`.
    pub(super) fn quantified(
        &mut self,
        operand: &ast::Expr,
        op: BinaryOp,
        quantifier: Quantifier,
        query: &ast::Query,
    ) -> Result<Expr> {
        let operand = self.expr(operand)?;
        let (plan, column) = self.one_column_subquery(query)?;
        let ty = comparison_type([&operand.ty, &column.ty])?;
        let operand = self.reusable(operand)?;
        let negated = quantifier == Quantifier::All;
        let comparison = comparison_named(op.name())
            .and_then(|written| if negated { opposite(written) } else { Some(written) })
            .ok_or_else(|| Error::semantic("ANY and ALL follow only =, <>, <, <=, > and >="))?;
        let test = Test::Any(Quantified { operand, comparison, value: column.expr(), ty });
        let any = self.defer(Subquery { plan, test }, &HiveType::Boolean);
        Ok(self.negated_if(negated, any))
    }

    fn subquery(&mut self, query: &ast::Query) -> Result<Selection> {
        let clause = self.block().clause;
        if !clause.subqueries || self.macros.parameters().is_some() {
            return Err(mistake(
                codes::UNSUPPORTED_SUBQUERY_EXPRESSION,
                format!("a subquery cannot stand in {}", clause.name),
            ));
        }
        let parent = Some(self.blocks.len() - 1);
        self.with_parent(parent, |binder| binder.query(query, Purpose::Subquery))
    }

    fn one_column_subquery(&mut self, query: &ast::Query) -> Result<(Plan, Column)> {
        let mut selection = self.subquery(query)?;
        match selection.outputs.len() {
            1 => Ok((selection.plan, selection.outputs.remove(0).column)),
            count => {
                let message = format!("this subquery must select one column, not {count}");
                Err(mistake(codes::UNSUPPORTED_SUBQUERY_EXPRESSION, message).at(query.span.clone()))
            }
        }
    }

    fn defer(&mut self, subquery: Subquery, ty: &HiveType) -> Expr {
        let stand_in = self.fresh("subquery", ty);
        self.block().deferrals.subqueries.insert(stand_in.id, subquery);
        stand_in.expr()
    }

    /// Keeps the rows for which `condition` holds. Terms without a subquery go first, so that a
    /// subquery is joined to as few rows as can be. Those that read an outer query go last, so that
    /// these rows can be shared.
    pub(super) fn filter(&mut self, plan: Plan, mut condition: Expr) -> Result<Plan> {
        self.block().regroup(&mut condition)?;
        let deferrals = &self.block().deferrals;
        let present = plan.column_set();
        let (early, mut late): (Vec<_>, Vec<_>) =
            and_terms(condition).into_iter().partition(|term| present.covers(term));
        let mut unknowns = HashMap::new();
        late.iter().for_each(|term| note_unknowns(term, Unknown::IsFalse, &mut unknowns));
        unknowns.retain(|id, _| !deferrals.copied.contains(*id));
        let plan = self.add_steps(plan.filter(early), late.iter_mut().collect(), &unknowns)?;
        Ok(plan.filter(late.into_iter().flat_map(split_condition).collect()))
    }

    /// Makes `exprs` computable from the plan that it returns.
    pub(super) fn supply<'e>(
        &mut self,
        plan: Plan,
        exprs: impl IntoIterator<Item = &'e mut Expr>,
    ) -> Result<Plan> {
        let mut exprs: Vec<_> = exprs.into_iter().collect();
        exprs.iter_mut().try_for_each(|expr| self.block().regroup(expr))?;
        self.add_steps(plan, exprs, &HashMap::new())
    }

    fn add_steps(
        &mut self,
        mut plan: Plan,
        exprs: Vec<&mut Expr>,
        unknowns: &HashMap<ColumnId, Unknown>,
    ) -> Result<Plan> {
        let wanted = exprs.iter().flat_map(|expr| expr.columns()).collect();
        for stage in self.stages(wanted)? {
            let mut operands = Vec::new();
            let mut values = Vec::new();
            for (id, mut step) in stage {
                let deferrals = &self.block().deferrals;
                step.for_each_expr(&mut |expr| deferrals.fill_in(expr));
                match step {
                    Step::Operand(expr) => {
                        let column = self.fresh("operand", &expr.ty);
                        values.push((id, column.expr()));
                        operands.push(Named { id: column.id, expr });
                    }
                    Step::Subquery(subquery) => {
                        let unknown = unknowns.get(&id).copied().unwrap_or(Unknown::Matters);
                        values.push((id, self.decorrelator().join(&mut plan, *subquery, unknown)?));
                    }
                }
            }
            plan = extended(plan, operands);
            self.block().deferrals.supplied.extend(values);
        }
        exprs.into_iter().for_each(|expr| self.block().deferrals.fill_in(expr));
        Ok(plan)
    }

    /// The steps that the `wanted` columns need, in stages that each read only those before.
    fn stages(&mut self, mut wanted: Vec<ColumnId>) -> Result<Vec<Vec<(ColumnId, Step)>>> {
        let block = self.block();
        let mut steps = BTreeMap::new();
        while let Some(id) = wanted.pop() {
            if !steps.contains_key(&id)
                && let Some(mut step) = block.deferrals.take_step(id)
            {
                let (mut reads, mut regrouped) = (Vec::new(), Ok(()));
                step.for_each_expr(&mut |expr| {
                    regrouped = regrouped.clone().and_then(|()| block.regroup(expr));
                    reads.extend(expr.columns());
                });
                regrouped?;
                wanted.extend(&reads);
                steps.insert(id, (step, reads));
            }
        }
        // A stand-in is made after those that it reads, so its id is greater.
        let (mut stages, mut stage_of) = (Vec::new(), HashMap::<_, usize>::new());
        for (id, (step, reads)) in steps {
            let earlier = reads.iter().filter_map(|read| stage_of.get(read));
            let stage = earlier.max().map_or(0, |stage| stage + 1);
            stage_of.insert(id, stage);
            stages.resize_with(stages.len().max(stage + 1), Vec::new);
            stages[stage].push((id, step));
        }
        Ok(stages)
    }
}

/// `plan` with more columns.
pub(super) fn extended(plan: Plan, more: Vec<Named>) -> Plan {
    if more.is_empty() {
        return plan;
    }
    let columns = plan.columns().iter().map(Named::from).chain(more).collect();
    plan.project(columns)
}

pub(super) fn and_terms(condition: Expr) -> Vec<Expr> {
    let mut terms = Vec::new();
    add_conjuncts(condition, &mut terms);
    terms
}

fn node_count(expr: &Expr) -> usize {
    let mut count = 0;
    expr.walk(&mut |node| {
        count += if let ExprKind::InList(_, values) = &node.kind { values.len() } else { 1 };
    });
    count
}

fn opposite(comparison: Comparison) -> Option<Comparison> {
    Some(match comparison {
        Comparison::Equal => Comparison::NotEqual,
        Comparison::NotEqual => Comparison::Equal,
        Comparison::Less => Comparison::GreaterOrEqual,
        Comparison::LessOrEqual => Comparison::Greater,
        Comparison::Greater => Comparison::LessOrEqual,
        Comparison::GreaterOrEqual => Comparison::Less,
        Comparison::NullSafeEqual => return None,
    })
}

/// Notes, for each column in a filter's term, what a NULL in it amounts to.
fn note_unknowns(expr: &Expr, unknown: Unknown, notes: &mut HashMap<ColumnId, Unknown>) {
    let below = match (&expr.kind, unknown) {
        (ExprKind::Column(id), _) => {
            let differs = notes.get(id).is_some_and(|noted| *noted != unknown);
            notes.insert(*id, if differs { Unknown::Matters } else { unknown });
            return;
        }
        (ExprKind::And(_) | ExprKind::Or(_), _) => unknown,
        (ExprKind::Not(_), Unknown::IsFalse) => Unknown::IsTrue,
        (ExprKind::Not(_), Unknown::IsTrue) => Unknown::IsFalse,
        _ => Unknown::Matters,
    };
    expr.children().into_iter().for_each(|child| note_unknowns(child, below, notes));
}
