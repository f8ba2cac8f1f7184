//! The subqueries and shared operands of a SELECT that still wait for their step in the plan.

use std::collections::HashMap;

use skep_dag::{Column, ColumnId, Expr};

use crate::decorrelate::Subquery;
use crate::plan::ColumnSet;

#[derive(Default)]
pub struct Deferrals {
    pub operands: HashMap<ColumnId, Expr>,
    /// Equal operands get one stand-in, so that an expression still equals its GROUP BY key.
    pub stand_ins: HashMap<Expr, Column>,
    pub subqueries: HashMap<ColumnId, Subquery>,
    /// The columns of expressions that may be read in several places.
    pub copied: ColumnSet,
    /// The stand-ins whose values the plan has by now.
    pub supplied: HashMap<ColumnId, Expr>,
}

pub enum Step {
    Operand(Expr),
    Subquery(Box<Subquery>),
}

impl Step {
    pub fn for_each_expr(&mut self, visit: &mut impl FnMut(&mut Expr)) {
        match self {
            Self::Operand(expr) => visit(expr),
            Self::Subquery(subquery) => subquery.for_each_expr(visit),
        }
    }
}

impl Deferrals {
    pub fn is_empty(&self) -> bool {
        self.operands.is_empty() && self.subqueries.is_empty()
    }

    pub fn is_stand_in(&self, id: ColumnId) -> bool {
        self.operands.contains_key(&id) || self.subqueries.contains_key(&id)
    }

    pub fn take_step(&mut self, id: ColumnId) -> Option<Step> {
        if self.supplied.contains_key(&id) {
            return None;
        }
        let operand = self.operands.get(&id).cloned().map(Step::Operand);
        operand.or_else(|| Some(Step::Subquery(Box::new(self.subqueries.remove(&id)?))))
    }

    pub fn fill_in(&self, expr: &mut Expr) {
        if !self.supplied.is_empty() {
            expr.substitute(&|id| self.supplied.get(&id).cloned());
        }
    }
}
