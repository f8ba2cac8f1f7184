//! Moving a table's or partition's files back out of the trash.

use std::collections::BTreeSet;

use skep_catalog::{Partition, Table, owns_data};
use skep_store::has_renames;
use skep_types::{Error, Location, Result};

use super::Directory;
use crate::areas::is_workspace;
use crate::placing::{Incoming, OldFiles};
use crate::{Bin, Commit, FORMER_NAMES, Loss};

impl Directory<'_, '_> {
    pub(super) fn undrop(
        &self,
        commit: &mut Commit,
        partitions: Vec<Partition>,
        bin: &Bin,
    ) -> Result<()> {
        let table = self.table;
        if let Some(directory) = self.directory(&table.location)?
            && bin.find(&directory)?.is_some()
        {
            self.check_vacant(&directory)?;
        }
        let locations = partitions.iter().map(|partition| &partition.location);
        if owns_data(table) {
            self.bring_back(commit, locations.chain([&table.location]), bin)?;
        }
        commit.put_table(table);
        partitions.into_iter().try_for_each(|partition| commit.put_partition(table, partition))
    }

    pub(super) fn undrop_partitions(
        &self,
        commit: &mut Commit,
        mut partitions: Vec<Partition>,
        bin: &Bin,
    ) -> Result<()> {
        self.check_unshared(&Vec::from_iter(&mut partitions))?;
        self.bring_back(commit, partitions.iter().map(|partition| &partition.location), bin)?;
        partitions.into_iter().try_for_each(|partition| commit.put_partition(self.table, partition))
    }

    /// The files that are there now go to the trash in their turn.
    pub(super) fn restore(
        &self,
        commit: &mut Commit,
        former: &Table,
        partitions: Vec<Partition>,
        bin: &Bin,
    ) -> Result<()> {
        let table = self.table;
        if !table.is_partitioned() {
            if self.exchange(commit, (&[], &former.location), &table.location, bin)? {
                commit.losses.add_table(Loss::Overwritten, table, Vec::new());
            }
            let mut restored = Table { statistics: former.statistics.clone(), ..table.clone() };
            let names = former.properties.iter().filter(|(key, _)| key.starts_with(FORMER_NAMES));
            restored.properties.extend(names.map(|(key, names)| (key.clone(), names.clone())));
            self.touch(&mut restored.properties);
            commit.put_table(&restored);
        }
        for mut partition in partitions {
            let current = commit.partition(table, &partition.values)?;
            let location = current.as_ref().unwrap_or(&partition).location.clone();
            let had_files =
                self.exchange(commit, (&partition.values, &partition.location), &location, bin)?;
            if let Some(current) = current.filter(|_| had_files) {
                commit.losses.add_partition(Loss::Overwritten, table, current);
            }
            self.touch(&mut partition.properties);
            commit.put_partition(table, Partition { location, ..partition })?;
        }
        Ok(())
    }

    /// Puts what was discarded at `former` in the place of what is at `location`. Gives whether
    /// there was anything.
    fn exchange(
        &self,
        commit: &mut Commit,
        (values, former): (&[String], &str),
        location: &str,
        bin: &Bin,
    ) -> Result<bool> {
        let (Some(former), Some(directory)) = (self.directory(former)?, self.directory(location)?)
        else {
            return Ok(false);
        };
        let kept = bin.find(&former)?.map(|kept| self.store.entries(&kept)).transpose()?;
        let Some(kept) = kept.filter(|kept| !kept.is_empty()) else {
            return Err(Error::file("restore", &former, "the trash no longer has its files"));
        };
        let files = kept.into_iter().map(|entry| {
            let name = entry.path.file_name().unwrap_or_default().into();
            Incoming { path: entry.path, name, staged: false, counts: None }
        });
        let discards = commit.files.discards();
        commit.release(self.table, values);
        commit.place(&directory, files.collect(), OldFiles::Trash)?;
        Ok(commit.files.discards() > discards)
    }

    fn bring_back<'l>(
        &self,
        commit: &mut Commit,
        locations: impl Iterator<Item = &'l String>,
        bin: &Bin,
    ) -> Result<()> {
        let directories = locations.filter_map(|location| self.directory(location).transpose());
        let (directories, mut moved) =
            (directories.collect::<Result<BTreeSet<_>>>()?, BTreeSet::new());
        // The set is sorted, so a directory comes just before all that is inside it.
        let mut outermost = Vec::from_iter(&directories);
        outermost.dedup_by(|inner, outer| inner.starts_with(outer));
        // A Metastore makes a table's directory with its entry, before any file is moved.
        let made = self.directory(&self.table.location)?.filter(|_| self.catalog.is_metastore());
        for directory in outermost {
            let Some(kept) = bin.find(directory)? else { continue };
            if made.as_ref() == Some(directory) && self.store.is_directory(&kept)? {
                self.merge_entries(commit, &kept, directory, &mut moved)?;
            } else {
                self.merge(commit, kept, directory.clone(), &mut moved)?;
            }
        }
        // The trash keeps no directory that has no files, and on S3 no empty one at all.
        for directory in directories.into_iter().filter(|_| owns_data(self.table)) {
            if !has_renames(&directory) || !directory.ancestors().any(|at| moved.contains(&at)) {
                commit.files.create_directory(directory);
            }
        }
        Ok(())
    }

    /// A drop leaves what other tables have in a directory, so that may exist.
    fn merge(
        &self,
        commit: &mut Commit,
        from: Location,
        to: Location,
        moved: &mut BTreeSet<Location>,
    ) -> Result<()> {
        if !self.store.exists(&to)? {
            moved.insert(to.clone());
            commit.files.rename(from, to);
        } else if self.store.is_directory(&from)? && self.store.is_directory(&to)? {
            self.merge_entries(commit, &from, &to, moved)?;
        } else {
            return Err(Error::file("put back", &to, "another file has taken its name"));
        }
        Ok(())
    }

    fn merge_entries(
        &self,
        commit: &mut Commit,
        from: &Location,
        to: &Location,
        moved: &mut BTreeSet<Location>,
    ) -> Result<()> {
        for entry in self.store.entries(from)? {
            let to = to.join(entry.path.file_name().unwrap_or_default());
            // The trash of earlier statements may have gone along, and goes back where it can.
            if !is_workspace(&to) || (has_renames(&to) && !self.store.exists(&to)?) {
                self.merge(commit, entry.path, to, moved)?;
            }
        }
        Ok(())
    }

    /// The rows would show up in a table that has been made there since.
    fn check_vacant(&self, directory: &Location) -> Result<()> {
        let name = &self.table.name;
        match self.catalog.table_at(directory, name, &|location| self.locator.locate(location))? {
            Some(other) => Err(Error::semantic(format!(
                "{directory} holds the table {other} now, so {name} cannot go back there"
            ))),
            None => Ok(()),
        }
    }
}
