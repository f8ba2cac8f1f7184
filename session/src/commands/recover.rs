//! UNDROP and RESTORE: putting back what is in the trash.

use skep_catalog::{ConstraintKind, Partition, Table, TableColumn, TableName, names};
use skep_parser::ast::{Ident, ObjectName, PartitionSpec, Recover, Recovered};
use skep_tables::{Change, Commit, Item, Loss, Recovery};
use skep_types::{Error, Result};

use super::Command;
use super::names::already_exists;

impl<'a> Command<'a> {
    pub(super) fn recover(&self, Recover { what, from }: &Recover) -> Result<()> {
        let from = from.as_deref();
        match what {
            Recovered::Database(name) => self.undrop_database(name, from),
            Recovered::Table(name) => self.undrop_table(name, from),
            Recovered::Partitions(name, spec) => self.undrop_partitions(name, spec, from),
            Recovered::Rows(name, spec) => self.restore(name, spec.as_ref(), from),
        }
    }

    fn undrop_database(&self, name: &Ident, from: Option<&str>) -> Result<()> {
        let lower = name.lower();
        let is_wanted =
            |item: &Item| item.loss == Loss::DroppedDatabase && item.name.database == lower;
        let mut recovery = self.find(&format!("dropped database {lower}"), from, &is_wanted)?;
        recovery.widen();
        let tables = recovery.tables();
        let names = Vec::from_iter(tables.iter().map(|(table, _)| table.name.clone()));
        let mut commit = self.begin(&names)?;
        if commit.database(&lower)?.is_some() {
            return Err(Error::semantic(format!(
                "Database {lower} already exists; UNDROP TABLE puts single tables back into it"
            )));
        }
        if let Some((database, functions)) = recovery.database() {
            commit.put_database(database);
            commit.create_directory(&database.location)?;
            // A Metastore keeps a commit's journal in its tables, which need their database first.
            if self.catalog.is_metastore() {
                commit.finish()?;
                commit = self.begin(&names)?;
            }
            functions.iter().for_each(|function| commit.put_function(function));
        }
        self.undrop_all(&mut commit, tables, &recovery)?;
        recovery.finish(commit)
    }

    fn undrop_table(&self, written: &ObjectName, from: Option<&str>) -> Result<()> {
        let name = self.table_name(written);
        let check_free = |found: Option<Table>| {
            let advice = "rename it first, or undo an overwrite of it with RESTORE TABLE";
            found.as_ref().map(already_exists).map_or(Ok(()), |error| {
                Err(Error { message: format!("{error}; {advice}"), ..error }
                    .at(written.span.clone()))
            })
        };
        check_free(self.catalog.table_among(&name, false)?)?;
        let is_wanted = |item: &Item| {
            matches!(item.loss, Loss::DroppedTable | Loss::DroppedView) && item.name == name
        };
        let recovery = self.find(&format!("dropped table {name}"), from, &is_wanted)?;
        let mut commit = self.begin(std::slice::from_ref(&name))?;
        self.database_named(&name.database)?;
        check_free(commit.table_among(&name, false)?)?;
        self.undrop_all(&mut commit, recovery.tables(), &recovery)?;
        recovery.finish(commit)
    }

    fn undrop_all(
        &self,
        commit: &mut Commit,
        tables: Vec<(Table, Vec<Partition>)>,
        recovery: &Recovery,
    ) -> Result<()> {
        let returning = Vec::from_iter(tables.iter().map(|(table, _)| table.name.clone()));
        let exists = |name: &TableName| {
            returning.contains(name) || self.catalog.table_among(name, false) != Ok(None)
        };
        for (mut table, partitions) in tables {
            table.constraints.retain(|constraint| match &constraint.kind {
                ConstraintKind::ForeignKey { parent, .. } => exists(parent),
                _ => true,
            });
            self.check_changeable(&table)?;
            self.change(commit, &table, Change::Undrop(partitions, &recovery.bin))?;
        }
        Ok(())
    }

    fn undrop_partitions(
        &self,
        name: &ObjectName,
        spec: &PartitionSpec,
        from: Option<&str>,
    ) -> Result<()> {
        let (mut commit, table) = self.change_table(name)?;
        let sought = ("dropped partition like that", &[Loss::DroppedPartition][..]);
        let Some(recovery) = self.find_in(&table, Some(spec), sought, from)? else { return Ok(()) };
        for (former, partitions) in recovery.tables() {
            check_fits(&former, &table)?;
            for partition in &partitions {
                if let Some(taken) = self.site.equal_partitions(&table, &partition.values)?.first()
                {
                    return Err(super::alter::partition_exists(&table, &taken.values));
                }
            }
            self.change(&mut commit, &table, Change::UndropPartitions(partitions, &recovery.bin))?;
        }
        recovery.finish(commit)
    }

    fn restore(
        &self,
        name: &ObjectName,
        spec: Option<&PartitionSpec>,
        from: Option<&str>,
    ) -> Result<()> {
        let (mut commit, table) = self.change_table(name)?;
        let sought = ("overwritten or truncated rows", &[Loss::Overwritten, Loss::Truncated][..]);
        let Some(recovery) = self.find_in(&table, spec, sought, from)? else { return Ok(()) };
        for (former, partitions) in recovery.tables() {
            check_fits(&former, &table)?;
            let change = Change::Restore { former: &former, partitions, bin: &recovery.bin };
            self.change(&mut commit, &table, change)?;
        }
        recovery.finish(commit)
    }

    /// What a table that exists has lost in one of some ways, of the partitions that a spec matches.
    fn find_in(
        &self,
        table: &Table,
        spec: Option<&PartitionSpec>,
        (what, losses): (&str, &[Loss]),
        from: Option<&str>,
    ) -> Result<Option<Recovery<'a>>> {
        if table.is_materialized_view() {
            let message =
                format!("{} is a materialized view; only REBUILD changes its rows", table.name);
            return Err(Error::semantic(message));
        }
        let wanted =
            spec.map(|spec| self.spec_values(table, spec)).transpose()?.unwrap_or_default();
        let is_wanted = |item: &Item| {
            losses.contains(&item.loss)
                && item.name == table.name
                && !table.temporary
                && self.has_values(table, &names::partition_values(&item.partition), &wanted)
        };
        // Which files a script's earlier statements replace is not known without their data.
        if self.job.checking {
            return self.site.recover(from, &is_wanted);
        }
        self.find(&format!("{what} of {}", table.name), from, &is_wanted).map(Some)
    }

    fn find(
        &self,
        what: &str,
        from: Option<&str>,
        is_wanted: &dyn Fn(&Item) -> bool,
    ) -> Result<Recovery<'a>> {
        let place = from.map_or("the trash".into(), |entry| format!("the trash's entry '{entry}'"));
        let lacking = || format!("{place} has no {what}; SHOW TRASH lists what can be put back");
        self.site.recover(from, is_wanted)?.ok_or_else(|| Error::semantic(lacking()))
    }
}

/// Fails unless the table can read the files that it had. A partition has its own columns and
/// format, and goes back with them.
fn check_fits(former: &Table, table: &Table) -> Result<()> {
    let keys = |table: &Table| Vec::from_iter(table.partition_keys.iter().map(TableColumn::field));
    let is_laid_out_alike = table.schema().starts_with(&former.schema())
        && (&table.storage, &table.bucketing) == (&former.storage, &former.bucketing);
    if keys(former) == keys(table) && (table.is_partitioned() || is_laid_out_alike) {
        return Ok(());
    }
    Err(Error::semantic(format!(
        "the columns or the format of {} have changed since; SHOW TRASH names the folder from which \
         LOAD DATA LOCAL can copy the files into another table",
        table.name
    )))
}
