//! Moving a write's folders into its table.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use skep_catalog::{Statistics, Table, Transactional, names};
use skep_dag::WrittenFile;
use skep_store::Closing;
use skep_types::{Error, Location, Result};

use super::folder::{Folder, Holds};
use super::sinks::VERSION_NOTE;
use super::stack::sorted_entries;
use super::table::Acid;
use crate::directory::{Delivery, Directory, Filling, skips_trash};
use crate::moves::Named;
use crate::placing::{Incoming, counts, grown, incoming};
use crate::settings::MOST_DELTAS;
use crate::{Change, Commit, Load, TableFormat, TableTarget};

/// One write, as it is added to a commit.
struct Writing<'w> {
    acid: &'w Acid<'w, 'w>,
    id: i64,
    /// The files of deleted keys that have not been placed yet, by their partition's values.
    deletions: RefCell<BTreeMap<Vec<String>, Vec<Incoming>>>,
    /// The names of the partitions that it has filled.
    filled: RefCell<Vec<String>>,
    /// The highest id of the folders that it may not go beside.
    obstacle: Cell<Option<i64>>,
    notes: Closing,
}

impl Acid<'_, '_> {
    pub(super) fn publish(
        &self,
        commit: &mut Commit,
        mut written: Vec<(&TableTarget, &[WrittenFile])>,
    ) -> Result<()> {
        let Some(&(first, _)) = written.first() else { return Ok(()) };
        let mut deletions = BTreeMap::<_, Vec<_>>::new();
        for file in
            written.extract_if(.., |(target, _)| target.deletes).flat_map(|(_, files)| files)
        {
            let place = file.partition.first().and_then(Option::as_deref);
            let values = place.map(names::partition_values).unwrap_or_default();
            deletions.entry(values).or_default().push(self.incoming(file, 0));
        }
        self.deliver(commit, first, deletions, Change::Write(written))
    }

    pub(super) fn load(&self, commit: &mut Commit, mut load: Load) -> Result<()> {
        let Some(&(first, _)) = load.parts.first() else { return Ok(()) };
        self.directories().check_suits(&first.table)?;
        for (target, files) in &mut load.parts {
            let folder = self.next_folder(target)?.to_string();
            // Rows' keys go by the number in their file's name. A bucket's file has the right one.
            let is_renamed = self.kind == Transactional::Full && target.layout.bucketing.is_none();
            let mut taken = BTreeSet::new();
            for (index, file) in files.iter_mut().enumerate() {
                let numbered = format!("{index:06}_0");
                let name = match taken.insert(file.name.clone()) {
                    _ if is_renamed => numbered.into(),
                    true => file.name.clone(),
                    false => [numbered.as_ref(), &*file.name].join("_".as_ref()),
                };
                file.name = Path::new(&folder).join(name).into();
            }
        }
        if self.catalog.commits_apart(self.table) {
            let afterwards = &mut commit.apart.afterwards;
            load.moved_from
                .take()
                .into_iter()
                .for_each(|named| afterwards.name(named, Named::Source));
            load.left.drain(..).for_each(|left| afterwards.discard(left, true));
        }
        self.deliver(commit, first, BTreeMap::new(), Change::Load(load))
    }

    /// The name that a staged file has within its partition's directory.
    pub(super) fn incoming(&self, file: &WrittenFile, index: usize) -> Incoming {
        let (plain, folder) = (incoming(file, index), file.path.parent().unwrap_or_default());
        let name = match self.kind {
            Transactional::Full => format!("bucket_{:05}", file.bucket.unwrap_or(0)).into(),
            Transactional::InsertOnly => plain.name,
        };
        Incoming {
            name: Path::new(folder.file_name().unwrap_or_default()).join(name).into(),
            ..plain
        }
    }

    /// `change` brings the new rows, whose partitions are found and made as a plain table's are.
    fn deliver(
        &self,
        commit: &mut Commit,
        first: &TableTarget,
        deletions: BTreeMap<Vec<String>, Vec<Incoming>>,
        change: Change,
    ) -> Result<()> {
        self.directories().check_suits(&first.table)?;
        let (id, mut table) = (self.write_id(first)?, self.table.clone());
        if !self.catalog.commits_apart(&table) {
            table.last_write = table.last_write.max(Some(id));
            commit.put_table(&table);
        }
        let (filled, obstacle, notes) = Default::default();
        let writing =
            Writing { acid: self, id, deletions: deletions.into(), filled, obstacle, notes };
        Directory::new(self.site, &table).filled_by(&writing).commit(commit, change)?;
        writing.place_other_deletions(commit, table)?;
        writing.notes.wait()?;
        let (txn, name) = (self.catalog.txn(), &self.table.name);
        if let Some(used) = writing.obstacle.get() {
            self.scratch.used_ids.borrow_mut().insert(name.clone(), used);
            return Err(txn.lose(name));
        }
        match self.table.is_partitioned() {
            true => txn.announce(name, &writing.filled.borrow()),
            false => Ok(()),
        }
    }
}

impl Writing<'_> {
    /// Those of the partitions that get no new rows.
    fn place_other_deletions(&self, commit: &mut Commit, mut table: Table) -> Result<()> {
        let (site, rest) =
            (self.acid.site, Vec::from_iter(self.deletions.borrow().keys().cloned()));
        if !table.is_partitioned() && !rest.is_empty() {
            let statistics = table.statistics.take();
            table.statistics = self.add(commit, (&[], &table.location), statistics, Vec::new())?;
            site.touch(&mut table.properties);
            commit.put_table(&table);
        }
        for mut partition in
            commit.partitions(&table, if table.is_partitioned() { &rest } else { &[] })?
        {
            let (place, statistics) =
                ((&partition.values[..], &*partition.location), partition.statistics.take());
            partition.statistics = self.add(commit, place, statistics, Vec::new())?;
            site.touch(&mut partition.properties);
            commit.put_partition(&table, partition)?;
        }
        match self.deletions.borrow().is_empty() {
            true => Ok(()),
            false => Err(site.catalog.txn().lose(&table.name)),
        }
    }

    /// Adds deltas, with the partition's deletions if it has any.
    fn add(
        &self,
        commit: &mut Commit,
        (values, location): (&[String], &str),
        statistics: Option<Statistics>,
        mut files: Vec<Incoming>,
    ) -> Result<Option<Statistics>> {
        let acid = self.acid;
        let deletions = self.deletions.borrow_mut().remove(values).unwrap_or_default();
        let Some(directory) = acid.destination(location)? else { return Ok(None) };
        let (folders, originals) = sorted_entries(acid.store, &directory)?;
        if !acid.catalog.commits_apart(acid.table) {
            self.look_at(
                values,
                Vec::from_iter(folders.iter().map(|(f, _)| *f)),
                !deletions.is_empty(),
            );
        }
        // An empty file only stands in for a bucket.
        files.retain(|file| !matches!(file.counts, Some((0, _))));
        let is_first = folders.is_empty() && originals.is_empty();
        let before = if is_first { Some(Statistics::default()) } else { statistics };
        let mut after = match (before, counts(&files)) {
            (Some(before), Some(added)) => Some(grown(before, added)),
            (before, _) => before.filter(|before| before.bytes > 0),
        };
        if let (Some(after), Some((deleted, _))) = (&mut after, counts(&deletions)) {
            after.rows = after.rows.saturating_sub(deleted);
        }
        files.extend(deletions);
        self.place(commit, values, &directory, files).map(|()| after)
    }

    /// Notes what a partition's folders mean for this write, and for a compaction after it.
    fn look_at(&self, values: &[String], folders: Vec<Folder>, deletes: bool) {
        let (acid, own) = (self.acid, Folder::new(Holds::Insertions, self.id, self.id, None));
        // A later overwrite would hide it. And a compaction drops a deletion with its own write.
        if folders.iter().any(|other| other.overlaps(&own) || (deletes && other.last > self.id)) {
            self.obstacle.set(self.obstacle.get().max(folders.iter().map(|f| f.last).max()));
        }
        let deltas = folders.iter().filter(|folder| folder.holds != Holds::Base);
        let writes = BTreeSet::from_iter(deltas.map(|folder| folder.last)).len() + 1;
        if writes as f64 > acid.threshold(&MOST_DELTAS) && acid.compacts_itself() {
            let mut crowded = acid.scratch.crowded.borrow_mut();
            crowded.entry(acid.table.name.clone()).or_default().push(values.into());
        }
    }

    /// The files' names begin with their folders'.
    fn place(
        &self,
        commit: &mut Commit,
        values: &[String],
        directory: &Location,
        files: Vec<Incoming>,
    ) -> Result<()> {
        let (acid, mut filled) = (self.acid, self.filled.borrow_mut());
        filled.push(acid.table.partition_name(values));
        let is_apart = acid.catalog.commits_apart(acid.table);
        let changes = if is_apart { &mut commit.apart.unseen } else { &mut commit.files };
        changes.create_directory(directory.clone());
        let (mut names, mut folders) = (BTreeSet::new(), BTreeSet::new());
        for Incoming { path, name, staged, counts } in files {
            let to = directory.join(&name);
            let folder = to.parent().unwrap_or_default();
            if !names.insert(name) {
                return Err(twice(acid.table));
            } else if acid.kind == Transactional::Full
                && counts.is_some()
                && folders.insert(folder.clone())
            {
                let note =
                    path.parent().unwrap_or_default().join(format!("version-{}", filled.len()));
                acid.stage_note(&note, VERSION_NOTE.1, &self.notes)?;
                changes.publish(note, folder.join(VERSION_NOTE.0));
            }
            if staged { changes.publish(path, to) } else { changes.rename(path, to) }
        }
        Ok(())
    }
}

fn twice(table: &Table) -> Error {
    let name = &table.name;
    Error::unsupported(format_args!(
        "overwriting a partition of {name} that another branch writes too"
    ))
}

impl Filling for Writing<'_> {
    fn incoming(&self, file: &WrittenFile, index: usize) -> Incoming {
        self.acid.incoming(file, index)
    }

    fn is_empty(&self, location: &str) -> Result<bool> {
        Ok(self.acid.contents(&[location])?.iter().all(|contents| contents.files() == 0))
    }

    fn fill(
        &self,
        commit: &mut Commit,
        (values, location): (&[String], &str),
        statistics: Option<Statistics>,
        Delivery { target, overwrite, files }: Delivery,
    ) -> Result<Option<Statistics>> {
        let acid = self.acid;
        if !overwrite {
            return self.add(commit, (values, location), statistics, files);
        }
        let Some(directory) = acid.directory(location)? else { return Ok(None) };
        let base = Folder::new(Holds::Base, 0, self.id, None).to_string();
        if !files.iter().all(|file| Path::new(&file.name).starts_with(&base)) {
            return Err(twice(acid.table));
        }
        // Where the new base shows only later, the old folders wait for a compaction.
        let is_apart = acid.catalog.commits_apart(acid.table);
        if !is_apart || target.new {
            commit.empty_directory(&directory, &[], skips_trash(acid.table))?;
        }
        let changes = if is_apart { &mut commit.apart.unseen } else { &mut commit.files };
        changes.create_directory(directory.join(base));
        let statistics = counts(&files).map(|added| grown(Statistics::default(), added));
        self.place(commit, values, &directory, files).map(|()| statistics)
    }
}
