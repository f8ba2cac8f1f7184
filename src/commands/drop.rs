//! DROP TABLE, DROP VIEW and TRUNCATE.

use skep_catalog::{Commit, Statistics, Table, TableName};
use skep_parser::ast::{Ident, ObjectName, PartitionSpec, RelationKind};
use skep_store::canonical;
use skep_types::{Error, Result};

use super::directories::{owns_data, skips_trash};
use super::names::{expect_kind, kind_of};
use super::settings::IGNORE_MISSING;
use super::{Command, constraints};

impl Command<'_> {
    pub(super) fn drop_relation(
        &self,
        kind: RelationKind,
        name: &ObjectName,
        if_exists: bool,
        purge: bool,
    ) -> Result<()> {
        let full = self.table_name(name);
        let mut commit = self.begin(std::slice::from_ref(&full))?;
        match commit.table(&full)? {
            None if if_exists || self.flag(&IGNORE_MISSING) => Ok(()),
            None => Err(self.not_found(name)),
            // With IF EXISTS, Hive passes over an object of another kind.
            Some(table) if if_exists && kind_of(&table) != kind => Ok(()),
            Some(table) => {
                expect_kind(&table, kind, name)?;
                self.drop_tables(&mut commit, &[table], purge)?;
                commit.finish()
            }
        }
    }

    pub(super) fn drop_tables(
        &self,
        commit: &mut Commit,
        tables: &[Table],
        purge: bool,
    ) -> Result<()> {
        for table in tables {
            self.check_changeable(table)?;
            let purge = purge || table.temporary;
            match self.table_inside(table, tables)? {
                Some(other) => self.context.warnings.add(format!(
                    "{} holds the table {other}; its files were kept",
                    table.location
                )),
                None => self.drop_directory(commit, table, &table.location, purge)?,
            }
            if owns_data(table) {
                let inside = format!("{}/", table.location);
                for partition in commit.all_partitions(table)? {
                    if !partition.location.starts_with(&inside) {
                        self.drop_directory(commit, table, &partition.location, purge)?;
                    }
                }
            }
            commit.drop_table(table);
        }
        constraints::redirect_references(commit, tables, None)
    }

    /// A table that stays, and lies beneath the LOCATION that was chosen for this one.
    fn table_inside(&self, table: &Table, dropped: &[Table]) -> Result<Option<TableName>> {
        let real = |table: &Table| Some(canonical(&self.directory(&table.location).ok()??));
        let Some(outer) = real(table).filter(|_| owns_data(table) && !table.temporary) else {
            return Ok(None);
        };
        if table.location
            == self.default_location(&self.database_named(&table.name.database)?, table)?
        {
            return Ok(None);
        }
        for database in self.catalog.database_names()? {
            for other in self.catalog.tables(&database)? {
                let is_inside =
                    real(&other).is_some_and(|path| path != outer && path.starts_with(&outer));
                if is_inside && dropped.iter().all(|table| table.name != other.name) {
                    return Ok(Some(other.name));
                }
            }
        }
        Ok(None)
    }

    pub(super) fn truncate(
        &self,
        name: &ObjectName,
        spec: Option<&PartitionSpec>,
        columns: &[Ident],
        force: bool,
    ) -> Result<()> {
        if !columns.is_empty() {
            return self.truncate_columns(name, spec, columns);
        }
        let (mut commit, mut table) = self.change_table(name)?;
        check_truncatable(&table, name, force)?;
        let partitions = self.selected_partitions(&table, spec)?;
        let purge = skips_trash(&table) || table.temporary;
        let _ahead = self.list_ahead(partitions.iter().map(|partition| &partition.location))?;
        let empty = |commit: &mut Commit, location: &str| match self.directory(location)? {
            Some(directory) => self.empty_directory(commit, &directory, &[], purge),
            None => Ok(()),
        };
        if !table.is_partitioned() {
            empty(&mut commit, &table.location)?;
            table.statistics = Some(Statistics::default());
            commit.put_table(&table);
        }
        for mut partition in partitions {
            empty(&mut commit, &partition.location)?;
            partition.statistics = Some(Statistics::default());
            commit.put_partition(&table, partition)?;
        }
        commit.finish()
    }
}

pub(super) fn check_truncatable(table: &Table, name: &ObjectName, force: bool) -> Result<()> {
    expect_kind(table, RelationKind::Table, name)?;
    if force || owns_data(table) {
        return Ok(());
    }
    let message =
        format!("{} is an external table, whose files are not skep's to empty", table.name);
    Err(Error::semantic(message).with_code(10146).at(name.span.clone()))
}
