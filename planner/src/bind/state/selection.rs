//! What a bound query yields, and the CTEs and views that several places may read.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use skep_dag::Column;
use skep_parser::ast::{self, Ident};
use skep_types::{Error, Field, Result, codes};

use crate::bind::errors::mistake;
use crate::bind::scope::{Entry, Relation};
use crate::plan::Plan;

/// Who reads a query's rows, which decides whether their order matters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Result,
    Subquery,
    /// The input of a TRANSFORM.
    Script,
}

pub struct Selection {
    /// It may have more columns than `outputs`.
    pub plan: Plan,
    pub outputs: Vec<OutputColumn>,
    pub ordered: bool,
}

#[derive(Clone)]
pub struct OutputColumn {
    pub name: String,
    /// What a header shows before the name.
    pub table: Option<String>,
    pub column: Column,
}

impl OutputColumn {
    pub fn new(name: impl Into<String>, column: Column) -> Self {
        Self { name: name.into(), table: None, column }
    }
}

impl Selection {
    pub fn columns(&self) -> Vec<Column> {
        self.outputs.iter().map(|output| output.column.clone()).collect()
    }

    pub fn fields(&self) -> Vec<Field> {
        self.outputs.iter().map(|o| Field::new(&o.name, o.column.ty.clone())).collect()
    }

    pub fn into_relation(self, alias: Option<&str>) -> Relation {
        let entries = self.outputs.iter().map(|o| Entry::new(alias, &o.name, o.column.expr()));
        Relation { scope: entries.collect(), plan: self.plan }
    }

    /// Gives the first columns these names.
    pub fn rename(&mut self, names: &[Ident]) -> Result<()> {
        if let Some(extra) = names.get(self.outputs.len()) {
            let (names, columns) = (names.len(), self.outputs.len());
            let error = Error::semantic(format!("{names} names are given for {columns} columns"));
            return Err(error.at(extra.span.clone()));
        }
        check_differ(names)?;
        self.outputs.iter_mut().zip(names).for_each(|(output, name)| output.name = name.lower());
        Ok(())
    }
}

pub fn check_differ<'n>(names: impl IntoIterator<Item = &'n Ident>) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    match names.into_iter().find(|name| !seen.insert(name.lower())) {
        Some(name) => {
            Err(mistake(codes::COLUMN_ALIAS_ALREADY_EXISTS, format!("'{name}' is given twice"))
                .at(name.span.clone()))
        }
        None => Ok(()),
    }
}

/// A CTE or view, which is bound once however often it is read.
#[derive(Clone)]
pub struct SharedSelection {
    pub index: usize,
    pub outputs: Vec<OutputColumn>,
}

/// The CTEs of one WITH. As in Hive, each sees all the others, and is bound only if it is read.
pub struct With {
    pub outer: Option<Rc<With>>,
    pub ctes: HashMap<String, (ast::Cte, RefCell<CteState>)>,
}

#[derive(Clone)]
pub enum CteState {
    Unread,
    Open,
    Bound(SharedSelection),
}

/// Rows that several outputs read, such as the FROM of a multi-insert, and how each of their
/// first columns can be named.
#[derive(Clone)]
pub struct SharedSource(pub SharedSelection, pub Vec<Entry>);
