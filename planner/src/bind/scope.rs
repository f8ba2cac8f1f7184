//! The columns that the names of a query block can mean.

use std::collections::{HashMap, HashSet};

use skep_dag::Expr;
use skep_types::{Result, codes};

use super::errors::mistake;
use crate::plan::Plan;

/// What a FROM clause, or a part of one, yields.
pub(super) struct Relation {
    pub plan: Plan,
    pub scope: Scope,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub table: Option<String>,
    pub name: String,
    pub value: Expr,
    pub reach: Reach,
}

/// The ways in which a column can be named.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Everywhere,
    /// A partition key, which Hive leaves out of a `*` among a function's arguments.
    PartitionKey,
    /// A virtual column, which no `*` includes.
    ByName,
    /// One side's copy of a column of USING: `t.a` and `t.*`.
    Qualified,
    /// The merged column of USING: `a` and `*`.
    Unqualified,
}

impl Entry {
    pub fn new(table: Option<&str>, name: &str, value: Expr) -> Self {
        let table = table.map(str::to_owned);
        Self { table, name: name.to_owned(), value, reach: Reach::Everywhere }
    }

    fn is_under(&self, table: Option<&str>) -> bool {
        match table {
            Some(_) => self.reach != Reach::Unqualified && self.table.as_deref() == table,
            None => self.reach != Reach::Qualified,
        }
    }

    pub fn qualified_name(&self) -> String {
        self.table.as_ref().map_or_else(|| self.name.clone(), |t| format!("{t}.{}", self.name))
    }
}

#[derive(Clone, Default)]
pub(super) struct Scope {
    entries: Vec<Entry>,
    by_name: HashMap<String, Vec<usize>>,
    tables: HashSet<String>,
}

impl Scope {
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn into_entries(self) -> Vec<Entry> {
        self.entries
    }

    pub fn tables(&self) -> impl Iterator<Item = &str> {
        self.tables.iter().map(String::as_str)
    }

    pub fn has_table(&self, table: &str) -> bool {
        self.tables.contains(table)
    }

    /// Every column that the name could mean.
    pub fn candidates(&self, table: Option<&str>, name: &str) -> Vec<&Entry> {
        let named = self.by_name.get(name).into_iter().flatten().map(|&i| &self.entries[i]);
        named.filter(|entry| entry.is_under(table)).collect()
    }

    pub fn find(&self, table: Option<&str>, name: &str) -> Result<Option<&Entry>> {
        let mut found = self.candidates(table, name).into_iter();
        match (found.next(), found.next()) {
            (Some(first), Some(second)) if first.table == second.table => {
                let table = first.table.as_deref().unwrap_or("the query");
                Err(mistake(
                    codes::AMBIGUOUS_COLUMN,
                    format!("ambiguous column '{name}': {table} has two"),
                ))
            }
            (Some(first), Some(second)) => {
                let (first, second) = (first.qualified_name(), second.qualified_name());
                Err(mistake(
                    codes::AMBIGUOUS_COLUMN,
                    format!("ambiguous column '{name}': write {first} or {second}"),
                ))
            }
            (entry, _) => Ok(entry),
        }
    }

    /// The columns of `*` or `table.*`.
    pub fn star(&self, table: Option<&str>) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |e| e.reach != Reach::ByName && e.is_under(table))
    }

    /// Forgets the columns after the first `count`.
    pub fn truncate(&mut self, count: usize) {
        for entry in self.entries.drain(count..) {
            self.by_name.entry(entry.name).or_default().pop();
            entry.table.map(|table| self.tables.remove(&table));
        }
    }
}

impl Extend<Entry> for Scope {
    fn extend<I: IntoIterator<Item = Entry>>(&mut self, entries: I) {
        for entry in entries {
            self.by_name.entry(entry.name.clone()).or_default().push(self.entries.len());
            if let Some(table) = entry.table.as_ref().filter(|t| !self.tables.contains(*t)) {
                self.tables.insert(table.clone());
            }
            self.entries.push(entry);
        }
    }
}

impl FromIterator<Entry> for Scope {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let mut scope = Self::default();
        scope.extend(entries);
        scope
    }
}
