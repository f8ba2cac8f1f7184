//! The named windows of a SELECT, and the calls with OVER that it has made so far.

use std::collections::{HashMap, HashSet};

use skep_dag::{Column, ColumnId, Expr, Frame, SortKey, Window};
use skep_parser::ast;
use skep_types::function::WindowOptions;
use skep_types::{Error, Result};

use crate::bind::errors::nearest;

/// A window's partitioning and order.
pub type Layout = (Vec<Expr>, Vec<SortKey>);

#[derive(Default)]
pub struct Windows {
    pub named: HashMap<String, ast::Window>,
    /// In the order in which they run.
    pub steps: Vec<Window>,
    pub first_step: HashMap<Layout, usize>,
    pub known: HashMap<(Layout, String, Vec<Expr>, WindowOptions, Frame), Column>,
    /// Each result, under the name that Hive gives it.
    pub results: HashMap<ColumnId, String>,
    pub last_step: Vec<ColumnId>,
    /// Whether any call reads an aggregate. Hive then uses none of those names.
    pub reads_aggregates: bool,
    /// How many calls have been bound, repeats included.
    pub calls: usize,
    /// The window of the call whose arguments are being bound.
    pub enclosing: Option<ast::Window>,
}

impl Windows {
    pub fn define(&mut self, windows: &[(ast::Ident, ast::Window)]) -> Result<()> {
        for (name, window) in windows {
            if self.named.insert(name.lower(), window.clone()).is_some() {
                let error = Error::semantic(format!("the window '{name}' is defined twice"));
                return Err(error.at(name.span.clone()));
            }
        }
        Ok(())
    }

    /// Hive's own name for a result of its last window becomes the name of one output column.
    pub fn take_name(&mut self, expr: &Expr) -> Option<String> {
        let is_named = |id: &ColumnId| self.last_step.contains(id) && !self.reads_aggregates;
        self.results.remove(&expr.as_column().filter(is_named)?)
    }

    /// Fills in what `window` leaves to the windows that it names.
    pub fn resolve(&self, mut window: ast::Window) -> Result<ast::Window> {
        let mut seen = HashSet::new();
        while let Some(name) = window.base.take() {
            let fault = |message: String| Error::semantic(message).at(name.span.clone());
            let Some(base) = self.named.get(&name.lower()) else {
                let hint = nearest(&name.lower(), self.named.keys().map(String::as_str));
                return Err(fault(format!("unknown window '{name}'{hint}")));
            };
            if !seen.insert(name.lower()) {
                return Err(fault(format!("the window '{name}' is defined by itself")));
            }
            if window.partition_by.is_empty() {
                window.partition_by.clone_from(&base.partition_by);
            }
            if window.order_by.is_empty() {
                window.order_by.clone_from(&base.order_by);
            }
            window.frame = window.frame.or(base.frame);
            window.base.clone_from(&base.base);
        }
        Ok(window)
    }
}
