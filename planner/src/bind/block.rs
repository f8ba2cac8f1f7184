//! Opens and closes the block of each SELECT, and the clauses within it.

use std::collections::HashMap;

use skep_dag::Expr;
use skep_parser::ast;
use skep_types::cast::can_cast;
use skep_types::{HiveType, Result};

use super::binder::Binder;
use super::expression::as_condition;
use super::scope::Scope;
use super::state::{Aggregates, Block, Clause, Deferrals, Grouping, SelectList, Windows};

impl Binder<'_> {
    pub(super) fn block(&mut self) -> &mut Block {
        self.blocks.last_mut().expect("expressions are bound inside a block")
    }

    pub(super) fn in_block<T>(
        &mut self,
        mut scope: Scope,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.with_scope(&mut scope, bind)
    }

    /// Lends `scope` to a new block.
    pub(super) fn with_scope<T>(
        &mut self,
        scope: &mut Scope,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.env.context.check_cancelled()?;
        self.blocks.push(Block {
            scope: std::mem::take(scope),
            parent: self.parent,
            clause: Clause::LONE,
            select_list: SelectList::default(),
            grouping: Grouping::default(),
            aggregates: Aggregates::default(),
            windows: Windows::default(),
            deferrals: Deferrals::default(),
            references: HashMap::new(),
        });
        let bound = bind(self);
        *scope = std::mem::take(&mut self.block().scope);
        self.blocks.pop();
        bound
    }

    /// Binds a query whose blocks may read the columns of `parent`, and of no other block.
    pub(super) fn with_parent<T>(
        &mut self,
        parent: Option<usize>,
        bind: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let former = std::mem::replace(&mut self.parent, parent);
        let bound = bind(self);
        self.parent = former;
        bound
    }

    pub(super) fn in_clause<T>(&mut self, clause: Clause, bind: impl FnOnce(&mut Self) -> T) -> T {
        let former = std::mem::replace(&mut self.block().clause, clause);
        let bound = bind(self);
        self.block().clause = former;
        bound
    }

    pub(super) fn lone_expr(&mut self, expr: &ast::Expr, scope: Scope) -> Result<Expr> {
        self.in_block(scope, |binder| binder.expr_in(Clause::LONE, expr))
    }

    pub(super) fn expr_in(&mut self, clause: Clause, expr: &ast::Expr) -> Result<Expr> {
        self.in_clause(clause, |binder| binder.expr(expr))
    }

    pub(super) fn condition_in(&mut self, clause: Clause, expr: &ast::Expr) -> Result<Expr> {
        let mut bound = self.expr_in(clause, expr)?;
        // Hive casts a filter to a boolean when it is vectorized, as it is by default.
        if clause == Clause::WHERE && can_cast(&bound.ty, &HiveType::Boolean) {
            bound = self.convert(bound, &HiveType::Boolean);
        }
        as_condition(bound, clause.name).map_err(|error| error.at(expr.span.clone()))
    }
}
