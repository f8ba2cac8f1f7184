//! Committing compactions: the new folders go in, and those that they replace go.
//!
//! Readers that have pinned the old files keep them, as after any commit. In a Metastore the commit
//! holds the table alone, so it has waited for Hive's readers too.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use skep_catalog::{Statistics, Table, Transactional};
use skep_dag::WrittenFile;
use skep_store::{Closing, has_renames, sync_directories};
use skep_types::{Error, Location, Result};

use super::folder::{Folder, Holds};
use super::sinks::VERSION_NOTE;
use super::stack::{BASE_NOTE, sorted_entries};
use super::table::Acid;
use crate::{Commit, Compaction, Rewrite};

const COMPACTED: &str = r#"{"thisFileVersion":"0","dataFormat":"compacted"}"#;

impl Acid<'_, '_> {
    pub(super) fn replace(
        &self,
        commit: &mut Commit,
        planned: &Table,
        rewrites: Vec<(Rewrite, Vec<WrittenFile>)>,
    ) -> Result<()> {
        self.directories().check_suits(planned)?;
        commit.files.arrives_first = true;
        let changed =
            || Error::conflict(format!("{} was changed while it was compacted", planned.name));
        for (rewrite, written) in rewrites {
            let mut table = self.table.clone();
            let mut partition = match table.is_partitioned() {
                true => Some(commit.partition(&table, &rewrite.values)?.ok_or_else(changed)?),
                false => None,
            };
            let (location, storage, statistics) = match &mut partition {
                Some(own) => (&own.location, &own.storage, &mut own.statistics),
                None => (&table.location, &table.storage, &mut table.statistics),
            };
            if self.resolve(location)? != rewrite.directory || !self.is_as_planned(&rewrite)? {
                return Err(changed());
            }
            for folder in &rewrite.folders {
                self.bring(commit, folder, &written, &rewrite.directory)?;
            }
            // What text held besides its columns' values can be had back from the trash.
            let purge = storage.describes_itself();
            rewrite.replaced.iter().for_each(|path| commit.files.discard(path.clone(), purge));
            rescale(statistics, &rewrite, &written);
            commit.release(self.table, &rewrite.values);
            match partition {
                Some(partition) => commit.put_partition(&table, partition)?,
                None => commit.put_table(&table),
            }
        }
        Ok(())
    }

    /// Whether all that was read is still there, and no other folder has come among it.
    fn is_as_planned(&self, rewrite: &Rewrite) -> Result<bool> {
        let (folders, others) = sorted_entries(self.store, &rewrite.directory)?;
        let new = Vec::from_iter(rewrite.folders.iter().filter_map(Folder::parse));
        let replaced = HashSet::<_>::from_iter(&rewrite.replaced);
        let is_among = |folder: &Folder| new.iter().any(|new| new.overlaps(folder));
        let present = folders.iter().map(|(_, path)| path).chain(others.iter().map(|e| &e.path));
        let present = present.filter(|path| replaced.contains(path)).count();
        if present < replaced.len()
            || folders.iter().any(|(folder, path)| is_among(folder) && !replaced.contains(path))
        {
            return Ok(false);
        }
        let _ahead = self.store.list_ahead(rewrite.read.iter().filter_map(|f| f.path.parent()))?;
        for file in &rewrite.read {
            let now = self.store.status(&file.path)?;
            if !now.is_some_and(|now| now.modified == file.modified && now.bytes >= file.bytes) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Where there are renames, the staged folder goes in as a whole, so no reader sees half of it.
    fn bring(
        &self,
        commit: &mut Commit,
        staged: &Location,
        written: &[WrittenFile],
        directory: &Location,
    ) -> Result<()> {
        let own = written.iter().filter(|file| file.path.starts_with(staged)).enumerate();
        let named = own.map(|(index, file)| (file.path.clone(), self.incoming(file, index).name));
        let mut names = HashMap::<_, _>::from_iter(named);
        let folder = Path::new(staged.file_name().unwrap_or_default());
        let is_base = Folder::parse(staged).is_some_and(|folder| folder.holds == Holds::Base);
        let version = (self.kind == Transactional::Full).then_some(VERSION_NOTE);
        let closing = Closing::default();
        for (name, text) in version.into_iter().chain(is_base.then_some((BASE_NOTE, COMPACTED))) {
            self.stage_note(&staged.join(name), text, &closing)?;
            names.insert(staged.join(name), folder.join(name).into());
        }
        closing.wait()?;
        if !has_renames(staged) || !crate::areas::same_mount(self.store, staged, directory) {
            names
                .into_iter()
                .for_each(|(path, name)| commit.files.publish(path, directory.join(name)));
            return Ok(());
        }
        // A cluster's task that was given up may have left a file there.
        for entry in self.store.entries(staged)? {
            match names.get(&entry.path).map(|name| staged.parent().unwrap_or_default().join(name))
            {
                Some(to) if to == entry.path => {}
                Some(to) => self.store.rename(&entry.path, &to)?,
                None => self.store.remove_all(&entry.path)?,
            }
        }
        sync_directories(staged.local().as_slice())?;
        commit.files.publish(staged.clone(), directory.join(folder));
        Ok(())
    }
}

/// The rows are as many as before, but their files have another size.
fn rescale(statistics: &mut Option<Statistics>, rewrite: &Rewrite, written: &[WrittenFile]) {
    let has_rows = |path: &Location| {
        path.parent().and_then(|at| Folder::parse(&at)).is_none_or(|f| f.holds != Holds::Deletions)
    };
    let old: u64 = rewrite.read.iter().filter(|f| has_rows(&f.path)).map(|file| file.bytes).sum();
    let new = Vec::from_iter(written.iter().filter(|file| has_rows(&file.path)));
    let (rows, bytes) = new.iter().fold((0, 0), |(r, b), file| (r + file.rows, b + file.bytes));
    match statistics {
        Some(known) => known.bytes = known.bytes.saturating_sub(old) + bytes,
        None if rewrite.kind == Compaction::Major && rows > 0 => {
            *statistics = Some(Statistics { rows, bytes, ..Statistics::default() });
        }
        None => {}
    }
}
