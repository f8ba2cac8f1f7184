//! Moving new files into tables and partitions, under Hive's names.

use std::collections::BTreeMap;

use skep_catalog::{Statistics, Table};
use skep_dag::WrittenFile;
use skep_types::{Error, Result, codes};

use super::Directory;
use super::upkeep::skips_trash;
use crate::moves::Named;
use crate::placing::{Incoming, OldFiles, counts, grown, incoming};
use crate::settings::NULL_PARTITION;
use crate::{Commit, FORMER_NAMES, Load, Loss, TableTarget, listing};

/// All that a statement adds to one partition, or to an unpartitioned table.
pub(crate) struct Delivery<'a> {
    pub target: &'a TableTarget,
    pub overwrite: bool,
    pub files: Vec<Incoming>,
}

/// How a format that has Hive's partitions, but not its plain files, puts files into a directory.
pub(crate) trait Filling {
    /// A file with its path within the directory. `index` counts the partition's new files.
    fn incoming(&self, file: &WrittenFile, index: usize) -> Incoming;

    fn is_empty(&self, location: &str) -> Result<bool>;

    /// See [`Directory::fill`].
    fn fill(
        &self,
        commit: &mut Commit,
        place: (&[String], &str),
        statistics: Option<Statistics>,
        delivery: Delivery,
    ) -> Result<Option<Statistics>>;
}

impl Directory<'_, '_> {
    pub(super) fn publish(
        &self,
        commit: &mut Commit,
        written: Vec<(&TableTarget, &[WrittenFile])>,
    ) -> Result<()> {
        let (mut deliveries, null_name) =
            (BTreeMap::new(), self.context.settings.text(&NULL_PARTITION));
        let name = |file: &_, index| match self.filling {
            Some(filling) => filling.incoming(file, index),
            None => incoming(file, index),
        };
        for (target, files) in written {
            add_deliveries(&mut deliveries, (target, files), null_name, &name)?;
        }
        self.deliver(commit, deliveries)
    }

    pub(super) fn load(&self, commit: &mut Commit, load: Load) -> Result<()> {
        load.moved_from.into_iter().for_each(|named| commit.files.name(named, Named::Source));
        // A temporary table's copy ends with the session.
        load.left.into_iter().for_each(|left| commit.files.discard(left, !self.table.temporary));
        let deliveries = load.parts.into_iter().map(|(target, files)| {
            (target.static_values.clone(), Delivery { target, overwrite: target.overwrite, files })
        });
        self.deliver(commit, deliveries.collect())
    }

    /// The deliveries are keyed by their partitions' values.
    fn deliver(
        &self,
        commit: &mut Commit,
        deliveries: BTreeMap<Vec<String>, Delivery>,
    ) -> Result<()> {
        let Some(first) = deliveries.values().next() else { return Ok(()) };
        self.check_suits(&first.target.table)?;
        let mut table = self.table.clone();
        if table.is_partitioned() {
            return self.deliver_to_partitions(commit, &table, deliveries);
        }
        for delivery in deliveries.into_values() {
            if delivery.overwrite {
                commit.release(&table, &[]);
                table.properties.retain(|key, _| !key.starts_with(FORMER_NAMES));
            }
            let (statistics, discards) = (table.statistics.take(), commit.files.discards());
            let is_new = delivery.target.new;
            table.statistics =
                self.fill(commit, &table, (&[], &table.location), statistics, delivery)?;
            if self.has_trashed(commit, discards) && !is_new {
                commit.losses.add_table(Loss::Overwritten, self.table, Vec::new());
            }
            self.touch(&mut table.properties);
            commit.put_table(&table);
        }
        Ok(())
    }

    /// Whether files have been sent to the trash since the commit had so many discards.
    pub(super) fn has_trashed(&self, commit: &Commit, discards: usize) -> bool {
        commit.files.discards() > discards && !skips_trash(self.table)
    }

    /// Fails unless files that were staged for the table as it was still suit it.
    pub(crate) fn check_suits(&self, bound: &Table) -> Result<()> {
        let shape = |table: &Table| {
            let keys: Vec<_> = table.partition_keys.iter().map(|key| key.field()).collect();
            let kind = (table.is_view(), table.transactional());
            (table.schema(), keys, table.storage.clone(), table.bucketing.clone(), kind)
        };
        match shape(self.table) == shape(bound) {
            true => Ok(()),
            false => Err(Error::conflict(format!(
                "{} was dropped or altered while it was written",
                bound.name
            ))),
        }
    }

    pub(super) fn is_empty(&self, location: &str) -> Result<bool> {
        match self.filling {
            Some(filling) => filling.is_empty(location),
            None => Ok(self.data_files(location)?.is_empty()),
        }
    }

    /// Moves the files into the location of the partition that has these values, and gives the
    /// statistics of what it will then hold.
    pub(super) fn fill(
        &self,
        commit: &mut Commit,
        table: &Table,
        (values, location): (&[String], &str),
        statistics: Option<Statistics>,
        delivery: Delivery,
    ) -> Result<Option<Statistics>> {
        if !delivery.overwrite && table.flag("immutable") && !self.is_empty(location)? {
            let message =
                format!("{} is immutable and has rows, so it can only be overwritten", table.name);
            return Err(Error::semantic(message).with_code(codes::INSERT_INTO_IMMUTABLE_TABLE));
        } else if let Some(filling) = self.filling {
            return filling.fill(commit, (values, location), statistics, delivery);
        }
        let Delivery { overwrite, mut files, .. } = delivery;
        let Some(directory) = self.directory(location)? else { return Ok(None) };
        let old = if overwrite { Vec::new() } else { listing::data_files(self.store, &directory)? };
        if !overwrite && (old.is_empty() || old[0].path == directory) {
            // A dynamic partition's place was not known when its files were staged.
            self.destination(location)?;
        }
        if !old.is_empty() {
            // An empty file only stands in for a bucket.
            files.retain(|file| !matches!(file.counts, Some((0, _))));
        }
        let old_bytes: u64 = old.iter().map(|file| file.bytes).sum();
        let added = counts(&files);
        let old_files = match overwrite {
            false => OldFiles::Keep,
            true if skips_trash(table) => OldFiles::Purge,
            true => OldFiles::Trash,
        };
        commit.place(&directory, files, old_files)?;

        let before = if old.is_empty() { Some(Statistics::default()) } else { statistics };
        Ok(match (before, added) {
            (Some(before), Some(added)) if before.bytes == old_bytes => Some(grown(before, added)),
            (before, _) => before.filter(|before| before.bytes > 0),
        })
    }
}

impl Delivery<'_> {
    /// Takes in what another branch, or another spelling, brings to the same partition.
    pub(super) fn absorb(&mut self, other: Self) -> Result<()> {
        if self.target.layout != other.target.layout {
            let name = &self.target.table.name;
            return Err(Error::semantic(format!(
                "two branches write one partition of {name} in different formats"
            )));
        }
        self.overwrite |= other.overwrite;
        self.files.extend(other.files);
        Ok(())
    }
}

fn add_deliveries<'a>(
    deliveries: &mut BTreeMap<Vec<String>, Delivery<'a>>,
    (target, files): (&'a TableTarget, &[WrittenFile]),
    null_name: &str,
    incoming: &dyn Fn(&WrittenFile, usize) -> Incoming,
) -> Result<()> {
    let mut add = |values: Vec<String>, file: Option<&WrittenFile>| {
        let blank = || Delivery { target, overwrite: false, files: Vec::new() };
        let delivery = deliveries.entry(values).or_insert_with(blank);
        let files = Vec::from_iter(file.map(|file| incoming(file, delivery.files.len())));
        delivery.absorb(Delivery { target, overwrite: target.overwrite, files })
    };
    // An empty result empties a named partition, but no dynamic one.
    if target.dynamic_keys().is_empty() {
        add(target.static_values.clone(), None)?;
    }
    for file in files {
        let dynamic = file.partition.iter().map(|v| v.as_deref().unwrap_or(null_name).into());
        add(target.static_values.iter().cloned().chain(dynamic).collect(), Some(file))?;
    }
    Ok(())
}
