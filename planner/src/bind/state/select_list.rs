//! The columns of a select list that are bound so far.

use std::collections::{HashMap, HashSet};

use skep_dag::Expr;

pub struct Selected {
    pub name: String,
    /// What a header shows before the name.
    pub table: Option<String>,
    pub expr: Expr,
    pub windowed: bool,
}

#[derive(Default)]
pub struct SelectList {
    pub columns: Vec<Selected>,
    pub by_name: HashMap<String, Vec<usize>>,
    /// Those that are written, known before the list is bound.
    pub aliases: HashSet<String>,
}

impl SelectList {
    pub fn has(&self, alias: &str) -> bool {
        self.aliases.contains(alias)
    }
}
