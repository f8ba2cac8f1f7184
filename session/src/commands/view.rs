//! CREATE VIEW and ALTER VIEW ... AS.

use skep_catalog::{Table, TableColumn, TableKind, TableName};
use skep_parser::ast::{CreateView, ObjectName, Query, RelationKind, Sourced};
use skep_planner::Tables;
use skep_planner::bind::bind_query;
use skep_types::{Error, Properties, Result, Storage, codes};

use super::names::{already_exists, expect_kind};
use super::{Command, columns};

impl Command<'_> {
    pub(super) fn create_view(&self, create: &CreateView) -> Result<()> {
        if let Some(clauses) = &create.materialized {
            return self.create_materialized(create, clauses);
        }
        if create.or_replace && create.if_not_exists {
            return Err(Error::semantic("OR REPLACE and IF NOT EXISTS contradict each other"));
        }
        let (name, _) = self.new_name(&create.name)?;
        let mut view = self.bind_view(name, &create.query, create.temporary)?;
        if !create.columns.is_empty() && create.columns.len() != view.columns.len() {
            let (named, found) = (create.columns.len(), view.columns.len());
            let message = format!("the view names {named} columns, but its query has {found}");
            return Err(Error::semantic(message).with_code(codes::TARGET_TABLE_COLUMN_MISMATCH));
        }
        for (column, (name, comment)) in view.columns.iter_mut().zip(&create.columns) {
            (column.name, column.comment) = (name.lower(), comment.clone());
        }
        let first_key = view.columns.len().saturating_sub(create.partitioned_on.len());
        view.partition_keys = view.columns.split_off(first_key);
        let keys = view.partition_keys.iter().map(|key| key.name.clone());
        if !keys.eq(create.partitioned_on.iter().map(|name| name.lower())) {
            let message = "PARTITIONED ON must name the view's last columns, in their order";
            return Err(Error::semantic(message).with_code(codes::VIEW_PARTITION_MISMATCH));
        }
        view.properties.extend(create.properties.iter().cloned());
        view.properties.extend(create.comment.clone().map(|text| ("comment".into(), text)));
        self.put_view(view, &create.name, |existing| match existing {
            Some(_) if create.if_not_exists => Ok(false),
            Some(existing) if !create.or_replace => Err(already_exists(existing)),
            _ => Ok(true),
        })
    }

    pub(super) fn redefine_view(&self, name: &ObjectName, query: &Sourced<Query>) -> Result<()> {
        let full = self.table_name(name);
        let temporary = self.catalog.table_among(&full, true)?.is_some();
        let view = self.bind_view(full, query, temporary)?;
        self.put_view(view, name, |found| found.map(|_| true).ok_or_else(|| self.not_found(name)))
    }

    fn bind_view(&self, name: TableName, query: &Sourced<Query>, temporary: bool) -> Result<Table> {
        let tables = self.tables();
        let bound = bind_query(&query.node, self.job.environment(&tables))?;
        for read in &bound.tables {
            let Some(table) = tables.table(read)? else { continue };
            if table.temporary && !temporary {
                let kind = if table.is_view() { "view" } else { "table" };
                return Err(Error::semantic(format!(
                    "a view cannot read the temporary {kind} {read}, unless it is temporary too"
                )));
            // A temporary view hides a table of its name, from its own query too.
            } else if *read == name && (table.is_view() || temporary) {
                return Err(Error::semantic(format!("the view {name} would read itself")));
            }
        }
        let columns = columns::of_query(&bound.fields);
        let storage = Storage::stored_as("textfile").expect("a format that Hive has");
        let mut view = Table::new(name, columns, Storage { serde: "null".into(), ..storage });
        view.kind = TableKind::View {
            query: query.text.clone(),
            database: self.context.database.clone(),
            outputs: bound.fields.into_iter().map(|field| field.name).collect(),
            expanded: None,
        };
        view.temporary = temporary;
        self.stamp_new(&mut view);
        Ok(view)
    }

    /// `proceed` sees what has the name now.
    fn put_view(
        &self,
        mut view: Table,
        name: &ObjectName,
        proceed: impl Fn(Option<&Table>) -> Result<bool>,
    ) -> Result<()> {
        columns::check_table(&view)?;
        if self.catalog.is_metastore() && !view.temporary {
            self.expand_view(&mut view)?;
        }
        let mut commit = self.begin(std::slice::from_ref(&view.name))?;
        self.database_named(&view.name.database)?;
        let existing = commit.table_among(&view.name, view.temporary)?;
        if !proceed(existing.as_ref())? {
            return Ok(());
        }
        if let Some(existing) = existing {
            expect_kind(&existing, RelationKind::View, name).map_err(|error| {
                match existing.is_materialized_view() {
                    true => error.with_code(codes::REPLACE_MATERIALIZED_WITH_VIEW),
                    false => error,
                }
            })?;
            let keys = |view: &Table| -> Vec<_> {
                view.partition_keys.iter().map(TableColumn::field).collect()
            };
            if keys(&existing) != keys(&view) && !commit.all_partitions(&existing)?.is_empty() {
                let message = format!("{} has partitions, so its keys cannot change", view.name);
                return Err(Error::semantic(message).with_code(codes::REPLACE_VIEW_WITH_PARTITION));
            }
            view.created = existing.created;
            view.properties =
                existing.properties.into_iter().chain(view.properties).collect::<Properties>();
        }
        commit.put_table(&view);
        commit.finish()
    }
}
