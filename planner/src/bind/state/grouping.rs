//! The keys and grouping sets of a SELECT.

use std::collections::{HashMap, HashSet};

use skep_dag::{Column, ColumnId, Expr, Named};

#[derive(Default)]
pub struct Grouping {
    /// Each key, once, and the column that holds it after grouping.
    pub keys: Vec<Named>,
    pub positions: HashMap<Expr, usize>,
    /// The columns that the keys read.
    pub read: HashSet<ColumnId>,
    pub sets: Option<Sets>,
    /// Once the plan is grouped, the columns that it has lost, and their names.
    pub lost: Option<HashMap<ColumnId, String>>,
}

pub struct Sets {
    /// Each set's GROUPING__ID: a 1 for each key that it lacks, the first key highest.
    pub ids: Vec<u64>,
    pub column: Column,
}

impl Grouping {
    pub fn has_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    pub fn reads(&self, value: &Expr) -> bool {
        value.as_column().is_some_and(|id| self.read.contains(&id))
    }

    pub fn bit(&self, position: usize) -> u64 {
        1 << (self.keys.len() - 1 - position)
    }

    /// A constant that is a key of grouping sets is NULL in some of them.
    pub fn constant_key(&self, expr: &Expr) -> Option<Expr> {
        let position = self.sets.as_ref().and(expr.as_literal()).and(self.positions.get(expr))?;
        Some(self.keys[*position].column().expr())
    }
}
