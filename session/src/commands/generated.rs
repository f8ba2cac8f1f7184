//! Queries that a command writes itself, over rows of its choosing.

use std::rc::Rc;
use std::sync::Arc;

use skep_catalog::{Partition, Table};
use skep_planner::Environment;
use skep_planner::bind::{BoundQuery, bind_query};
use skep_tables::Snapshot;
use skep_types::{Error, QueryContext, Result};

use super::names::quoted;
use super::{Command, StatementTables};

/// An unpartitioned table that reads files as `table`, or one of its partitions, reads its own.
pub(super) fn source(table: &Table, partition: Option<&Partition>) -> Table {
    let storage = partition.map_or(&table.storage, |partition| &partition.storage);
    let source = Table::new(table.name.clone(), table.columns.clone(), storage.clone());
    Table { properties: table.properties.clone(), ..source }
}

impl Command<'_> {
    /// Binds `SELECT items` from `rows`. To `tables`, the name of `source` means those from now on.
    pub(super) fn select_from(
        &self,
        tables: &StatementTables,
        source: Table,
        rows: Rc<dyn Snapshot>,
        items: &[String],
    ) -> Result<BoundQuery> {
        let (database, table) = (quoted(&source.name.database), quoted(&source.name.table));
        let text = format!("SELECT {} FROM {database}.{table}", items.join(", "));
        tables.add(source, rows);
        // The user's settings are about the user's queries.
        let context = QueryContext { settings: Arc::default(), ..self.context.clone() };
        let query = skep_parser::parse_query(&text).map_err(Error::internal)?;
        let bound =
            bind_query(&query, Environment { context: &context, ..self.job.environment(tables) });
        bound.map_err(|error| Error { span: None, ..error })
    }
}
