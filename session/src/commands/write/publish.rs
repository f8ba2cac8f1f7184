//! Moving new files into tables and partitions, under Hive's names.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::Path;

use skep_catalog::{Commit, Named, Statistics, Table, TableName, listing};
use skep_dag::WrittenFile;
use skep_store::has_renames;
use skep_types::{Error, Location, Result, codes};

use super::{Staged, TableTarget, Target};
use crate::commands::alter::FORMER_NAMES;
use crate::commands::directories::skips_trash;
use crate::commands::settings::NULL_PARTITION;
use crate::commands::{Command, storage};

/// A file on its way into a directory.
pub(super) struct Incoming {
    pub path: Location,
    /// Its name there, unless that is taken.
    pub name: OsString,
    pub staged: bool,
    /// Its rows and bytes, if skep wrote it.
    pub counts: Option<(u64, u64)>,
}

/// All that a statement adds to one partition, or to an unpartitioned table.
pub(super) struct Delivery<'a> {
    pub target: &'a TableTarget,
    pub overwrite: bool,
    pub files: Vec<Incoming>,
}

/// What becomes of the other files of a directory that gets new ones.
#[derive(Clone, Copy, PartialEq)]
enum OldFiles {
    Keep,
    Trash,
    Purge,
}

impl Command<'_> {
    pub(in crate::commands) fn publish(
        &self,
        commit: &mut Commit,
        staged: &mut Staged,
    ) -> Result<()> {
        let mut tables: BTreeMap<&TableName, BTreeMap<Vec<String>, Delivery>> = BTreeMap::new();
        for (target, files) in &staged.written {
            match target {
                Target::Table(target) => {
                    let deliveries = tables.entry(&target.table.name).or_default();
                    add_deliveries(
                        deliveries,
                        target,
                        files,
                        self.context.settings.text(&NULL_PARTITION),
                    )?;
                }
                Target::Directory(target) => {
                    let Some(directory) = self.directory(&target.path)? else { continue };
                    let files = files.iter().enumerate().map(|(i, file)| incoming(file, i));
                    commit.files.name(directory.clone(), Named::Output);
                    self.place(commit, &directory, files.collect(), OldFiles::Trash)?;
                }
                Target::Client(_) => {}
            }
        }
        tables.into_values().try_for_each(|deliveries| self.deliver(commit, deliveries))
    }

    /// The deliveries are to one table, and are keyed by their partitions' values.
    pub(super) fn deliver(
        &self,
        commit: &mut Commit,
        deliveries: BTreeMap<Vec<String>, Delivery>,
    ) -> Result<()> {
        let Some(first) = deliveries.values().next() else { return Ok(()) };
        let mut table = self.unchanged_table(commit, first.target)?;
        self.check_changeable(&table)?;
        if table.is_partitioned() {
            return self.deliver_to_partitions(commit, &table, deliveries);
        }
        for delivery in deliveries.into_values() {
            if delivery.overwrite {
                commit.release(&table, &[]);
                table.properties.retain(|key, _| !key.starts_with(FORMER_NAMES));
            }
            let statistics = table.statistics.take();
            table.statistics = self.fill(commit, &table, &table.location, statistics, delivery)?;
            self.touch(&mut table.properties);
            commit.put_table(&table);
        }
        Ok(())
    }

    /// The table as it is now, if the files that were staged for it still suit it.
    fn unchanged_table(&self, commit: &Commit, target: &TableTarget) -> Result<Table> {
        let bound = &*target.table;
        if target.new {
            return Ok(bound.clone());
        }
        let mut current = commit.table(&bound.name)?;
        if let Some(current) = &mut current {
            storage::refresh_columns(current, self.job)?;
        }
        let shape = |table: &Table| {
            let keys: Vec<_> = table.partition_keys.iter().map(|key| key.field()).collect();
            (table.schema(), keys, table.storage.clone(), table.bucketing.clone(), table.is_view())
        };
        current.filter(|current| shape(current) == shape(bound)).ok_or_else(|| {
            Error::execution(format!("{} was dropped or altered while it was written", bound.name))
        })
    }

    /// Moves the files in, and gives the statistics of what the directory will then hold.
    pub(super) fn fill(
        &self,
        commit: &mut Commit,
        table: &Table,
        location: &str,
        statistics: Option<Statistics>,
        Delivery { overwrite, mut files, .. }: Delivery,
    ) -> Result<Option<Statistics>> {
        let Some(directory) = self.directory(location)? else { return Ok(None) };
        let old =
            if overwrite { Vec::new() } else { listing::data_files(&self.job.store, &directory)? };
        if !overwrite && (old.is_empty() || old[0].path == directory) {
            self.check_no_file(&directory)?;
        }
        if !old.is_empty() {
            if table.flag("immutable") {
                let message = format!(
                    "{} is immutable and has rows, so it can only be overwritten",
                    table.name
                );
                return Err(Error::semantic(message).with_code(codes::INSERT_INTO_IMMUTABLE_TABLE));
            }
            // An empty file only stands in for a bucket.
            files.retain(|file| !matches!(file.counts, Some((0, _))));
        }
        let old_bytes: u64 = old.iter().map(|file| file.bytes).sum();
        let added = files.iter().try_fold((0, 0), |(rows, bytes), file| {
            file.counts.map(|(more_rows, more_bytes)| (rows + more_rows, bytes + more_bytes))
        });
        let old_files = match overwrite {
            false => OldFiles::Keep,
            true if skips_trash(table) => OldFiles::Purge,
            true => OldFiles::Trash,
        };
        self.place(commit, &directory, files, old_files)?;

        let before = if old.is_empty() { Some(Statistics::default()) } else { statistics };
        Ok(match (before, added) {
            (Some(mut before), Some((rows, bytes))) if before.bytes == old_bytes => {
                // A few more rows leave the columns' figures good enough for estimates.
                if rows > before.rows / 10 {
                    before.columns.clear();
                }
                Some(Statistics { rows: before.rows + rows, bytes: before.bytes + bytes, ..before })
            }
            (before, _) => before.filter(|before| before.bytes > 0),
        })
    }

    fn place(
        &self,
        commit: &mut Commit,
        directory: &Location,
        files: Vec<Incoming>,
        old_files: OldFiles,
    ) -> Result<()> {
        // LOAD DATA may name files that are in the directory already.
        let (staying, moving): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|file| !file.staged && file.path.starts_with(directory));
        let staying: Vec<_> = staying.iter().map(|file| &file.path).collect();
        let mut taken: HashSet<_> =
            self.job.store.entries(directory)?.into_iter().map(|entry| entry.path).collect();
        if old_files != OldFiles::Keep {
            self.empty_directory(commit, directory, &staying, old_files == OldFiles::Purge)?;
            taken.retain(|entry| staying.iter().any(|kept| kept.starts_with(entry)));
        }
        commit.files.create_directory(directory.clone());
        // S3 cannot refuse a name that is taken, and the old files stay until the new have landed.
        let unique = (!has_renames(directory)).then(|| format!("_{:016x}", fastrand::u64(..)));
        for file in moving {
            let mut candidates = (0..).map(|copy| {
                let copy = if copy == 0 { String::new() } else { format!("_copy_{copy}") };
                directory.join(with_suffix(&file.name, &(copy + unique.as_deref().unwrap_or(""))))
            });
            let free = candidates.find(|path| !taken.contains(path)).unwrap_or_default();
            taken.insert(free.clone());
            match file.staged {
                true => commit.files.publish(file.path, free),
                false => commit.files.rename(file.path, free),
            }
        }
        Ok(())
    }
}

impl Delivery<'_> {
    /// Takes in what another branch, or another spelling, brings to the same partition.
    pub fn absorb(&mut self, other: Self) -> Result<()> {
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
    target: &'a TableTarget,
    files: &[WrittenFile],
    null_name: &str,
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

/// Hive names a file for its bucket, or else for the task that wrote it.
fn incoming(file: &WrittenFile, index: usize) -> Incoming {
    let number = file.bucket.map_or(index, |bucket| bucket as usize);
    Incoming {
        path: file.path.clone(),
        name: format!("{number:06}_0{}", file.extension).into(),
        staged: true,
        counts: Some((file.rows, file.bytes)),
    }
}

/// `a.gz` and `_copy_1` make `a_copy_1.gz`.
fn with_suffix(name: &OsString, suffix: &str) -> OsString {
    let path = Path::new(name);
    let mut name = path.file_stem().unwrap_or(name).to_owned();
    name.push(suffix);
    if let Some(extension) = path.extension() {
        name.extend([".".as_ref(), extension]);
    }
    name
}
