//! The directories of a table that is created, emptied, renamed or dropped.

use skep_catalog::{Partition, Statistics, Table, owns_data};
use skep_store::{Entry, has_renames};
use skep_types::{Error, Result};

use super::Directory;
use crate::areas::is_workspace;
use crate::{Commit, Loss, Placed};

impl Directory<'_, '_> {
    pub(super) fn create(&self, commit: &mut Commit, placed: Placed) -> Result<()> {
        let (table, locate) = (self.table, |location: &str| self.locator.locate(location));
        // A renamed external table keeps its directory.
        if placed == Placed::AsUsual
            && !table.temporary
            && let Some(directory) = self.directory(&table.location)?
            && self.store.is_directory(&directory)?
            && let Some(other) = self.catalog.table_at(&directory, &table.name, &locate)?
        {
            return Err(Error::semantic(format!(
                "{directory} holds the table {other}; give {} a LOCATION",
                table.name
            )));
        }
        commit.create_directory(&table.location)?;
        commit.put_table(table);
        Ok(())
    }

    pub(super) fn truncate(&self, commit: &mut Commit, partitions: Vec<Partition>) -> Result<()> {
        let (table, statistics) = (self.table, Some(Statistics::default()));
        let _ahead = self.list_ahead(partitions.iter().map(|partition| &partition.location))?;
        let empty = |commit: &mut Commit, values: &[String], location: &str| {
            commit.release(table, values);
            let Some(directory) = self.directory(location)? else { return Ok(false) };
            let (discards, purge) = (commit.files.discards(), skips_trash(table));
            commit.empty_directory(&directory, &[], purge)?;
            Ok::<_, Error>(commit.files.discards() > discards && !purge)
        };
        if !table.is_partitioned() {
            if empty(commit, &[], &table.location)? {
                commit.losses.add_table(Loss::Truncated, table, Vec::new());
            }
            commit.put_table(&Table { statistics: statistics.clone(), ..table.clone() });
        }
        for partition in partitions {
            if empty(commit, &partition.values, &partition.location)? {
                commit.losses.add_partition(Loss::Truncated, table, partition.clone());
            }
            commit
                .put_partition(table, Partition { statistics: statistics.clone(), ..partition })?;
        }
        Ok(())
    }

    pub(super) fn rename(&self, commit: &mut Commit, new: &Table) -> Result<()> {
        let old = self.table;
        if new.location != old.location {
            self.move_directory(commit, &old.location, &new.location)?;
        }
        commit.rename_table(&old.name, new);
        for mut partition in commit.all_partitions(old)? {
            let inside = partition.location.strip_prefix(&old.location);
            if let Some(inside) = inside.filter(|rest| rest.is_empty() || rest.starts_with('/')) {
                partition.location = format!("{}{inside}", new.location);
            }
            commit.put_partition(new, partition)?;
        }
        Ok(())
    }

    pub(super) fn move_directory(&self, commit: &mut Commit, from: &str, to: &str) -> Result<()> {
        let (Some(from), Some(to)) = (self.directory(from)?, self.directory(to)?) else {
            return Ok(());
        };
        self.check_expendable(&from)?;
        // On S3, empty directories and skep's own hidden ones may be left from an earlier table.
        let is_free = match has_renames(&to) {
            true => self.store.entries(&to)?.is_empty(),
            false => {
                self.store.walk(&to, &|path| !is_workspace(path))?.iter().all(Entry::is_directory)
            }
        };
        if !is_free {
            return Err(Error::file("create", &to, "it exists, and holds files"));
        }
        if self.store.status(&from)?.is_some() {
            if has_renames(&to) {
                commit.files.discard(to.clone(), true);
            }
            commit.files.rename(from, to);
        }
        Ok(())
    }

    pub(super) fn drop_table(&self, commit: &mut Commit, purge: bool) -> Result<()> {
        let (table, is_kept) = (self.table, self.keeps_dropped(purge));
        let is_listed = table.is_partitioned() && (is_kept || owns_data(table));
        let partitions = if is_listed { commit.all_partitions(table)? } else { Vec::new() };
        if owns_data(table) {
            self.drop_directory(commit, &table.location, purge)?;
            let inside = format!("{}/", table.location);
            for partition in partitions.iter().filter(|p| !p.location.starts_with(&inside)) {
                self.drop_directory(commit, &partition.location, purge)?;
            }
        }
        if is_kept {
            let loss = if table.is_view() { Loss::DroppedView } else { Loss::DroppedTable };
            commit.losses.add_table(loss, table, partitions);
        }
        commit.drop_table(table);
        Ok(())
    }

    /// Whether what is dropped can be put back.
    pub(super) fn keeps_dropped(&self, purge: bool) -> bool {
        !(purge || (skips_trash(self.table) && owns_data(self.table)))
    }

    /// Discards the directory of the table, or of one of its partitions.
    pub(super) fn drop_directory(
        &self,
        commit: &mut Commit,
        location: &str,
        purge: bool,
    ) -> Result<()> {
        let Some(directory) = self.directory(location)? else { return Ok(()) };
        match commit.check_expendable(&directory) {
            Ok(()) => commit.files.drop_directory(directory, purge || skips_trash(self.table)),
            Err(reason) => self.context.warnings.add(format!("{reason}; its files were kept")),
        }
        Ok(())
    }
}

pub(crate) fn skips_trash(table: &Table) -> bool {
    table.flag("auto.purge") || table.flag("skip.trash")
}
