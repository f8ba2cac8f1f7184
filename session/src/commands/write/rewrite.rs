//! Statements that replace files with what they read from them: CONCATENATE and TRUNCATE COLUMNS.

use skep_catalog::{Partition, Table, TableColumn, owns_data};
use skep_parser::ast::{Ident, ObjectName, PartitionSpec, RelationKind};
use skep_planner::Tables;
use skep_tables::{Ability, TableTarget};
use skep_types::{Error, Result, codes};

use super::{Staged, Target, Write, fit};
use crate::commands::drop::check_truncatable;
use crate::commands::names::{expect_kind, quoted};
use crate::commands::{Command, columns, generated, storage};

impl Command<'_> {
    pub(in crate::commands) fn concatenate(
        &self,
        name: &ObjectName,
        spec: Option<&PartitionSpec>,
    ) -> Result<()> {
        let table = self.read_table(&self.tables(), name)?;
        if self.site.format(&table).require(Ability::Compact).is_ok() {
            return self.compact(name, spec, "major", &[]);
        }
        self.rewrite(name, spec, |table, target, files| {
            let format = &target.layout.storage;
            // Text that does not parse would be written back as NULL.
            if !(format.describes_itself() || storage::is_rcfile(format)) {
                let message = "CONCATENATE works on ORC, Parquet, Avro and RCFile tables only";
                return Err(Error::semantic(message));
            } else if !owns_data(table) {
                return Err(Error::semantic("CONCATENATE works on managed tables only"));
            }
            let fewest = target.layout.bucketing.as_ref().map_or(1, |buckets| buckets.count);
            Ok((files > fewest as usize).then(Vec::new))
        })
    }

    pub(in crate::commands) fn truncate_columns(
        &self,
        name: &ObjectName,
        spec: Option<&PartitionSpec>,
        cleared: &[Ident],
    ) -> Result<()> {
        self.rewrite(name, spec, |table, target, _| {
            check_truncatable(table, name, false)?;
            if !storage::is_rcfile(&target.layout.storage) {
                let error = Error::semantic("only an RCFile table's columns can be truncated");
                return Err(error.with_code(codes::TRUNCATE_COLUMN_NOT_RC));
            }
            let cleared = columns::distinct_names(&target.layout.columns, cleared)?;
            let buckets = target.layout.bucketing.iter().flat_map(|buckets| &buckets.columns);
            let skew = table.skew.iter().filter(|skew| skew.as_directories);
            let mut placing = buckets.chain(skew.flat_map(|skew| &skew.columns));
            match placing.find(|column| cleared.contains(column)) {
                Some(column) => Err(Error::semantic(format!(
                    "{column} decides which file a row is in, so it cannot be truncated"
                ))),
                None => Ok(Some(cleared)),
            }
        })
    }

    /// Given how many files there are, `decide` says which columns become NULL, or with `None`
    /// that there is nothing to do.
    fn rewrite(
        &self,
        name: &ObjectName,
        spec: Option<&PartitionSpec>,
        decide: impl Fn(&Table, &TableTarget, usize) -> Result<Option<Vec<String>>>,
    ) -> Result<()> {
        let reservation = self.catalog.reserve(&[self.table_name(name)], self.context)?;
        let held = self.tables();
        let table = self.read_table(&held, name)?;
        expect_kind(&table, RelationKind::Table, name)?;
        if self.site.format(&table).require(Ability::Compact).is_ok() {
            return Err(Error::semantic(format!(
                "{} is transactional, so its columns cannot be truncated",
                table.name
            )));
        }
        let partitions: Vec<Option<Partition>> = match spec {
            Some(_) => self.selected_partitions(&table, spec)?.into_iter().map(Some).collect(),
            None if table.is_partitioned() => {
                let message = format!("{} is partitioned; name a PARTITION", table.name);
                return Err(Error::semantic(message).at(name.span.clone()));
            }
            None => vec![None],
        };
        let mut staged = Staged { workspace: self.site.workspace(), written: Vec::new() };
        let partitions = Vec::from_iter(partitions.iter().map(Option::as_ref));
        let parts = held.snapshot(&table)?.parts(&table, &partitions)?;
        held.release()?;
        for (partition, part) in partitions.into_iter().zip(parts) {
            let values = partition.map(|partition| partition.values.clone()).unwrap_or_default();
            let mut target = TableTarget::new(table.clone(), partition, values, true);
            target.ordered = true;
            if target.layout.storage.describes_itself() {
                target.layout.columns = table.columns.clone();
            }
            let Some(cleared) = decide(&table, &target, part.contents.files())? else { continue };
            let item = |column: &TableColumn| match cleared.contains(&column.name) {
                true => "NULL".into(),
                false => quoted(&column.name),
            };
            let items: Vec<_> = target.layout.columns.iter().map(item).collect();
            let mut source = generated::source(&table, partition);
            source.columns = target.layout.columns.clone();
            let tables = self.tables();
            let query = self.select_from(&tables, source, part.snapshot, &items)?.query;
            let query = fit(&target, query, &(0..items.len()).collect::<Vec<_>>())?;
            let write = Write { query, targets: vec![Target::Table(target)] };
            self.stage_more(&mut staged, write, &tables, &mut |_| Ok(()))?;
        }
        drop(held);
        let mut commit = self.site.begin_reserved(reservation)?;
        self.publish(&mut commit, &staged)?;
        commit.finish_with(staged.workspace)
    }
}
