//! What it takes to bring a materialized view up to date: nothing, the added rows, or its query.

use std::rc::Rc;
use std::sync::Arc;

use skep_catalog::{Basis, Built, Holding, Materialization, Table, TableName};
use skep_dag::SortKey;
use skep_parser::ast::{ObjectName, RelationKind};
use skep_planner::materialized::{Growth, Update, update};
use skep_planner::plan::{Plan, Query};
use skep_planner::{BoundView, Tables};
use skep_tables::{Since, Snapshot, TableTarget};
use skep_types::cast::is_lossless;
use skep_types::{Error, Result};

use crate::commands::freshness::Definition;
use crate::commands::names::expect_kind;
use crate::commands::settings::INCREMENTAL_REBUILD;
use crate::commands::tables::Changes;
use crate::commands::write::{Target, Write, fit};
use crate::commands::{Command, StatementTables};

/// Hive 4's, which list the columns of DISTRIBUTED ON and SORTED ON as JSON.
pub(super) const ORDER_PROPERTIES: [&str; 2] =
    ["materializedview.distribute.columns", "materializedview.sort.columns"];

/// A write of a view's rows.
pub(super) struct Build {
    /// As it was when the write was bound.
    pub view: Arc<Table>,
    /// What to store with the rows, but for what only the files will tell.
    pub record: Materialization,
    pub appends: bool,
}

impl Command<'_> {
    pub(super) fn plan_first_build(
        &self,
        view: &Table,
        tables: &StatementTables,
    ) -> Result<(Build, Write)> {
        let (definition, record) = self.survey(view, tables)?;
        if record.rewrites {
            self.check_rewritable(&definition)?;
        }
        let build = Build { view: Arc::new(view.clone()), record, appends: false };
        let write = build.write(definition.bound.query, definition.bound.ordered, true)?;
        Ok((build, write))
    }

    /// `None` if the view is fresh.
    pub(super) fn plan_rebuild(
        &self,
        name: &ObjectName,
        tables: &StatementTables,
    ) -> Result<Option<(Build, Write)>> {
        let view = self.read_table(tables, name)?;
        expect_kind(&view, RelationKind::MaterializedView, name)?;
        view.check_supported()?;
        tables.set_aside(&view.name);
        let (definition, record) = self.survey(&view, tables)?;
        let (mut build, ordered) =
            (Build { view, record, appends: false }, definition.bound.ordered);
        let changes =
            match self.flag(&INCREMENTAL_REBUILD) && definition.means_the_same(&build.view) {
                true => tables.changes_since_built(&build.view)?,
                false => None,
            };
        let grown = changes.map(|changes| grown(changes, tables));
        if grown.as_ref().is_some_and(Vec::is_empty) {
            return Ok(None);
        }
        let bound = BoundView { table: build.view.clone(), query: definition.bound.query.clone() };
        let update = grown
            .filter(|_| !ordered)
            .map(|grown| update(bound, &grown, self.job.environment(tables)));
        let query = match update.transpose()?.flatten() {
            Some(Update::Replace(query)) => query,
            // Nothing would keep two such rebuilds from appending the same rows.
            Some(Update::Append(query)) if !self.catalog.commits_apart(&build.view) => {
                build.appends = true;
                query
            }
            _ => definition.bound.query,
        };
        let write = build.write(query, ordered, false)?;
        Ok(Some((build, write)))
    }

    /// The view's query, and what to record of the tables as this statement sees them.
    fn survey(
        &self,
        view: &Table,
        tables: &StatementTables,
    ) -> Result<(Definition, Materialization)> {
        let stored =
            view.materialized.as_ref().ok_or_else(|| Error::internal("a table is rebuilt"))?;
        let definition = Definition::of(stored, self.job.environment(tables))?;
        for read in &definition.bound.tables {
            if tables.table(read)?.is_some_and(|table| table.temporary) {
                let message = format!("a materialized view cannot read the temporary table {read}");
                return Err(Error::semantic(message));
            }
        }
        self.check_columns(view, &definition)?;
        let (mut versions, mut write_ids) = (Vec::new(), Vec::new());
        for source in &definition.sources {
            let snapshot = tables.snapshot(source)?;
            versions.push(snapshot.version(source)?.map(|version| version.to_string()));
            write_ids.push(snapshot.write_ids()?);
        }
        let basis = definition.meaning.zip(Option::from_iter(versions));
        let write_ids: Option<Vec<_>> = write_ids.into_iter().collect();
        let built = Built {
            time: self.context.now.as_millisecond(),
            // Hive's list starts with the id of the transaction that read them, which it never uses.
            write_ids: write_ids
                .filter(|ids| !ids.is_empty())
                .map(|ids| format!("0${}", ids.join("$"))),
            basis: basis.map(|(meaning, versions)| Basis {
                meaning,
                versions,
                holding: Holding::Pending,
            }),
        };
        // Files and `information_schema` are in no catalog.
        let sources = definition.sources.iter().map(|source| source.name.clone());
        let sources = sources.filter(|name| !name.database.is_empty()).collect();
        Ok((definition, Materialization { sources, built, ..stored.clone() }))
    }

    pub(super) fn check_rewritable(&self, definition: &Definition) -> Result<()> {
        let plain = definition.sources.iter().find(|table| !self.site.format(table).has_versions());
        plain.map_or(Ok(()), |table| {
            Err(Error::semantic(format!(
                "Automatic rewriting for materialized view cannot be enabled if the materialized view \
                 uses non-transactional tables, such as {}; say DISABLE REWRITE",
                table.name
            )))
        })
    }

    fn check_columns(&self, view: &Table, definition: &Definition) -> Result<()> {
        let (fields, name) = (&definition.bound.fields, &view.name);
        let (stored, found) = (view.all_columns().count(), fields.len());
        if stored != found {
            let message = format!("{name} has {stored} columns, and its query now gives {found}");
            return Err(Error::semantic(message));
        }
        for (column, field) in view.all_columns().zip(fields) {
            if column.ty != field.ty && !is_lossless(&field.ty, &column.ty) {
                self.context.warnings.add(format!(
                    "the column {} of {name} is {}, and its query now gives {}; create the view again \
                     to keep every value",
                    column.name, column.ty, field.ty
                ));
            }
        }
        Ok(())
    }
}

/// The tables that have gained rows. To `tables`, two new names mean the parts of each.
fn grown(changes: Changes, tables: &StatementTables) -> Vec<Growth> {
    let growth = |(table, since): (Arc<Table>, Since)| {
        let Since::Added { before, added } = since else { return None };
        let part = |which: &str, rows: Rc<dyn Snapshot>| {
            let name = format!("{} ({which} rows)", table.name.table);
            let name = TableName::new(&table.name.database, name);
            tables.add(Table { name, ..Table::clone(&table) }, rows)
        };
        let (before, added) = (part("earlier", before), part("added", added));
        Some(Growth { table: table.name.clone(), before, added })
    };
    changes.into_iter().filter_map(growth).collect()
}

impl Build {
    fn write(&self, mut query: Query, ordered: bool, new: bool) -> Result<Write> {
        let (view, output) = (&self.view, &mut query.outputs[0]);
        let lists = ORDER_PROPERTIES.iter().filter_map(|key| view.properties.get(*key));
        let names =
            lists.flat_map(|list| serde_json::from_str::<Vec<String>>(list).unwrap_or_default());
        let positions = names.filter_map(|name| view.columns.iter().position(|c| c.name == name));
        let key = |at: usize| SortKey {
            expr: output.columns[at].expr(),
            descending: false,
            nulls_first: true,
        };
        let keys: Vec<_> = positions.map(key).collect();
        let ordered = ordered || !keys.is_empty();
        if !keys.is_empty() {
            output.plan = Plan::Sort(Box::new(output.plan.take()), keys);
        }
        let target = TableTarget::new(view.clone(), None, Vec::new(), !self.appends);
        let query = fit(&target, query, &Vec::from_iter(0..view.all_columns().count()))?;
        Ok(Write { query, targets: vec![Target::Table(TableTarget { ordered, new, ..target })] })
    }
}
