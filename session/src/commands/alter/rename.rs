//! The ALTERs that move directories: renaming a table or partition, and EXCHANGE PARTITION.

use skep_catalog::{Commit, ConstraintKind, Partition, Table, TableColumn, is_workspace};
use skep_parser::ast::{Alter, ExprKind, Literal, ObjectName, PartitionSpec, RelationKind};
use skep_store::{Entry, has_renames};
use skep_types::{Error, Result, codes};

use super::partitions::partition_exists;
use crate::commands::names::{already_exists, expect_kind};
use crate::commands::partition_spelling::RENAMED_IN_PLACE;
use crate::commands::{Command, constraints};

impl Command<'_> {
    pub(super) fn rename_table(&self, alter: &Alter, new_name: &ObjectName) -> Result<()> {
        let mut commit = self.begin(&[self.table_name(&alter.name), self.table_name(new_name)])?;
        let old = self.held_table(&commit, &alter.name)?;
        expect_kind(&old, alter.kind, &alter.name)?;
        let (name, database) = self.new_name(new_name)?;
        if name == old.name {
            return Ok(());
        } else if let Some(taken) = commit.table_among(&name, old.temporary)? {
            return Err(already_exists(&taken).at(new_name.span.clone()));
        }
        let mut new = Table { name, ..old.clone() };
        // As in Hive, a table that was given its own LOCATION stays there.
        if old.files_follow_names()
            && !old.temporary
            && old.location
                == self.default_location(&self.database_named(&old.name.database)?, &old)?
        {
            new.location = self.default_location(&database, &new)?;
            self.move_directory(&mut commit, &old.location, &new.location)?;
        }
        for constraint in &mut new.constraints {
            if let ConstraintKind::ForeignKey { parent, .. } = &mut constraint.kind
                && *parent == old.name
            {
                *parent = new.name.clone();
            }
        }
        self.touch(&mut new.properties);
        commit.rename_table(&old.name, &new);
        for mut partition in commit.all_partitions(&old)? {
            let inside = partition.location.strip_prefix(&old.location);
            if let Some(inside) = inside.filter(|rest| rest.is_empty() || rest.starts_with('/')) {
                partition.location = format!("{}{inside}", new.location);
            }
            commit.put_partition(&new, partition)?;
        }
        constraints::redirect_references(&mut commit, &[old], Some(&new.name))?;
        commit.finish()
    }

    pub(super) fn rename_partition(
        &self,
        commit: &mut Commit,
        table: &Table,
        old: &PartitionSpec,
        new: &PartitionSpec,
    ) -> Result<()> {
        // Only here does Hive take a number as it is spelled, so `hr=01` is `hr='01'`.
        let mut old = old.clone();
        for value in old.columns.iter_mut().filter_map(|column| column.value.as_mut()) {
            if let ExprKind::Literal(Literal::Number { text, .. }) = &value.kind {
                value.kind = ExprKind::Literal(Literal::String(text.clone()));
            }
        }
        let partition = self.named_partition(table, &old)?;
        let values = self.unreserved_values(table, new)?;
        let mut equal = self.equal_partitions(table, &values)?.into_iter();
        if let Some(other) = equal.find(|other| other.values != partition.values) {
            return Err(partition_exists(table, &other.values));
        }
        let with_files = table.files_follow_names();
        if !with_files && !table.is_view() && !table.flag(RENAMED_IN_PLACE) {
            let mut marked = table.clone();
            marked.properties.insert(RENAMED_IN_PLACE.into(), "true".into());
            commit.put_table(&marked);
        }
        self.move_partition(commit, (table, partition), (table, values), with_files)
    }

    pub(super) fn exchange_partitions(
        &self,
        name: &ObjectName,
        spec: &PartitionSpec,
        source_name: &ObjectName,
    ) -> Result<()> {
        let mut commit = self.begin(&[self.table_name(name), self.table_name(source_name)])?;
        let (table, source) =
            (self.held_table(&commit, name)?, self.held_table(&commit, source_name)?);
        expect_kind(&table, RelationKind::Table, name)?;
        expect_kind(&source, RelationKind::Table, source_name)?;
        let keys =
            |table: &Table| Vec::from_iter(table.partition_keys.iter().map(TableColumn::field));
        if (table.schema(), keys(&table)) != (source.schema(), keys(&source)) {
            let message = format!("{} and {} have different columns", table.name, source.name);
            return Err(Error::semantic(message).with_code(codes::TABLES_INCOMPATIBLE_SCHEMAS));
        }
        let wanted = self.spec_values(&source, spec)?;
        if wanted.iter().skip_while(|value| value.is_some()).any(Option::is_some) {
            let error = Error::semantic("the partition's values must be those of its first keys");
            return Err(error
                .with_code(codes::PARTITION_VALUE_NOT_CONTINUOUS)
                .at(spec.span.clone()));
        } else if let Some(taken) = self.matching_values(&table, &wanted)?.first() {
            return Err(partition_exists(&table, taken));
        }
        let partitions = self.selected_partitions(&source, Some(spec))?;
        if partitions.is_empty() && !self.job.checking {
            let error = Error::semantic(format!("Partition not found in {}", source.name));
            return Err(error.with_code(codes::INVALID_PARTITION).at(spec.span.clone()));
        }
        for partition in partitions {
            let values = partition.values.clone();
            self.move_partition(&mut commit, (&source, partition), (&table, values), true)?;
        }
        commit.finish()
    }

    fn move_partition(
        &self,
        commit: &mut Commit,
        (source, mut partition): (&Table, Partition),
        (table, values): (&Table, Vec<String>),
        with_files: bool,
    ) -> Result<()> {
        if commit.partition(table, &values)?.is_some() {
            return Err(partition_exists(table, &values));
        }
        let place = self.new_partition(table, values)?;
        if with_files && place.location != partition.location {
            self.move_directory(commit, &partition.location, &place.location)?;
            self.vacate_parents(commit, source, &partition.location)?;
            partition.location = place.location;
        }
        let former = std::mem::replace(&mut partition.values, place.values);
        commit.move_partition((source, &former), table, partition)
    }

    fn move_directory(&self, commit: &mut Commit, from: &str, to: &str) -> Result<()> {
        let (Some(from), Some(to)) = (self.directory(from)?, self.directory(to)?) else {
            return Ok(());
        };
        self.check_expendable(&from)?;
        // On S3, empty directories and skep's own hidden ones may be left from an earlier table.
        let is_free = match has_renames(&to) {
            true => self.job.store.entries(&to)?.is_empty(),
            false => self
                .job
                .store
                .walk(&to, &|path| !is_workspace(path))?
                .iter()
                .all(Entry::is_directory),
        };
        if !is_free {
            return Err(Error::file("create", &to, "it exists, and holds files"));
        }
        if self.job.store.status(&from)?.is_some() {
            if has_renames(&to) {
                commit.files.discard(to.clone(), true);
            }
            commit.files.rename(from, to);
        }
        Ok(())
    }
}
