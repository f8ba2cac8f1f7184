//! SHOW and DESCRIBE, laid out as the Hive CLI prints them.

mod create_statement;
mod describe;
mod details;
mod extended;
mod literals;
mod page;
mod scrubbed;
mod show;
mod show_partitions;
mod show_transactions;
mod show_trash;

use skep_catalog::{Table, TableKind, TableName};
use skep_types::Result;

use self::literals::escaped;
pub(crate) use self::literals::literal;
use super::Command;
use crate::job::Job;

impl super::State {
    /// By their names and then their databases', without their secrets.
    pub fn tables_named(
        &self,
        job: &Job,
        is_searched: &dyn Fn(&str) -> bool,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Table>> {
        let (catalog, secrets, mut found) = (self.catalog(job)?, job.secrets(), Vec::new());
        for database in catalog.database_names()?.into_iter().filter(|name| is_searched(name)) {
            for name in catalog.table_names(&database)?.into_iter().filter(|name| is_wanted(name)) {
                let table = catalog.table(&TableName::new(&database, name))?;
                found.extend(table.map(|table| secrets.table(&table)));
            }
        }
        found.sort_by(|a, b| a.name.table.cmp(&b.name.table));
        Ok(found)
    }

    /// Fails as `USE` does, if there is none.
    pub fn database_named(&self, job: &Job, name: &str) -> Result<String> {
        Ok(Command::new(self, job)?.database_named(name)?.name)
    }
}

impl Command<'_> {
    /// A location as a URI. Another client may have left keys in it.
    fn uri(&self, location: &str) -> String {
        match self.job.resolve(location) {
            Ok(path) if location.starts_with('/') => path.uri(),
            _ => crate::secrets::Secrets::default().scrub(location),
        }
    }
}

fn table_type(table: &Table) -> &'static str {
    match table.kind {
        _ if table.is_materialized_view() => "MATERIALIZED_VIEW",
        TableKind::Managed => "MANAGED_TABLE",
        TableKind::External => "EXTERNAL_TABLE",
        TableKind::View { .. } => "VIRTUAL_VIEW",
    }
}

/// The original and the expanded text of a view of either kind.
fn view_texts(table: &Table) -> Option<(&str, &str)> {
    match (&table.kind, &table.materialized) {
        (TableKind::View { query, expanded, .. }, _) => {
            Some((query, expanded.as_ref().unwrap_or(query)))
        }
        (_, view) => view.as_ref().map(|view| (&*view.query, &*view.expanded)),
    }
}

fn rewrites(table: &Table) -> bool {
    table.materialized.as_ref().is_some_and(|view| view.rewrites)
}

/// As Java prints a list.
fn java_list<Item: ToString>(items: impl IntoIterator<Item = Item>) -> String {
    format!("[{}]", Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", "))
}

/// As Java prints a map.
fn java_map(properties: &skep_types::Properties) -> String {
    let pairs = properties.iter().map(|(key, value)| format!("{key}={value}"));
    format!("{{{}}}", Vec::from_iter(pairs).join(", "))
}
