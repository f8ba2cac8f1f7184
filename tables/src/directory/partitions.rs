//! The directories of partitions that are added, moved and dropped.

use std::collections::HashSet;
use std::path::Path;

use skep_catalog::{Partition, Table, names, owns_data};
use skep_types::{Error, Result};

use super::Directory;
use crate::{Commit, Loss, Placed, RENAMED_IN_PLACE};

impl Directory<'_, '_> {
    pub(super) fn add_partitions(
        &self,
        commit: &mut Commit,
        mut added: Vec<(Partition, Placed)>,
    ) -> Result<()> {
        let usual = added.iter_mut().filter(|(_, placed)| *placed == Placed::AsUsual);
        let mut usual = Vec::from_iter(usual.map(|(partition, _)| partition));
        self.adopt_directories(&mut usual)?;
        // Their directories mostly exist, and it is costly to fetch every partition each time.
        if self.table.flag(RENAMED_IN_PLACE) {
            self.check_unshared(&usual)?;
        }
        self.keep_apart(usual)?;
        for (partition, _) in added {
            commit.create_directory(&partition.location)?;
            commit.put_partition(self.table, partition)?;
        }
        Ok(())
    }

    pub(super) fn move_partition(
        &self,
        commit: &mut Commit,
        (source, mut partition): (&Table, Partition),
        values: Vec<String>,
        with_files: bool,
    ) -> Result<()> {
        let mut place = self.new_partition(self.table, values)?;
        self.keep_apart([&mut place])?;
        if with_files && place.location != partition.location {
            self.move_directory(commit, &partition.location, &place.location)?;
            self.vacate_parents(commit, source, &partition.location)?;
            partition.location = place.location;
        }
        let former = std::mem::replace(&mut partition.values, place.values);
        commit.move_partition((source, &former), self.table, partition)
    }

    pub(super) fn drop_partitions(
        &self,
        commit: &mut Commit,
        partitions: Vec<Partition>,
        purge: bool,
    ) -> Result<()> {
        let table = self.table;
        for partition in partitions {
            commit.drop_partition(table, &partition.values);
            // The table's own directory holds the other partitions.
            if owns_data(table) && !Path::new(&table.location).starts_with(&partition.location) {
                self.drop_directory(commit, &partition.location, purge)?;
                self.vacate_parents(commit, table, &partition.location)?;
            }
            if self.keeps_dropped(purge) {
                commit.losses.add_partition(Loss::DroppedPartition, table, partition);
            }
        }
        Ok(())
    }

    /// Removes `year=2020` when its last `month=...` has gone.
    pub(super) fn vacate_parents(
        &self,
        commit: &mut Commit,
        table: &Table,
        location: &str,
    ) -> Result<()> {
        if let (Some(root), Some(gone)) =
            (self.directory(&table.location)?, self.directory(location)?)
        {
            for parent in
                gone.ancestors().skip(1).take_while(|p| p.starts_with(&root) && *p != root)
            {
                commit.files.remove_if_empty(parent);
            }
        }
        Ok(())
    }

    /// Gives each new partition the directory that pyarrow or DuckDB made for it, if there is only that.
    pub(super) fn adopt_directories(&self, new: &mut [&mut Partition]) -> Result<()> {
        let table = self.table;
        let foreign = |partition: &Partition| {
            let pairs = table.partition_keys.iter().zip(&partition.values);
            let levels =
                pairs.map(|(key, value)| format!("/{}={}", key.name, names::url_escape(value)));
            let location = format!("{}{}", table.location, String::from_iter(levels));
            Some(location).filter(|location| *location != partition.location && !table.is_view())
        };
        let _ahead = self.list_ahead(new.iter().filter_map(|partition| foreign(partition)))?;
        for partition in new {
            if let Some(location) = foreign(partition)
                && self.is_directory(&location)?
                && !self.is_directory(&partition.location)?
            {
                partition.location = location;
            }
        }
        Ok(())
    }

    /// Fails if a new partition's directory is another's, as after a rename that left the files.
    /// Each row in it would be read twice.
    pub(super) fn check_unshared(&self, new: &[&mut Partition]) -> Result<()> {
        let table = self.table;
        let mut existing = HashSet::new();
        for partition in new {
            if self.is_directory(&partition.location)? {
                existing.insert(self.resolve(&partition.location)?);
            }
        }
        let others =
            if existing.is_empty() { Vec::new() } else { self.catalog.all_partitions(table)? };
        let shares = |other: &&Partition| {
            self.resolve(&other.location).is_ok_and(|at| existing.contains(&at))
        };
        others.iter().find(shares).map_or(Ok(()), |other| {
            Err(Error::semantic(format!(
                "{} holds the partition {} of {}, so a new partition cannot be there; add the new \
                 one with a LOCATION of its own",
                other.location,
                table.partition_name(&other.values),
                table.name
            )))
        })
    }
}
