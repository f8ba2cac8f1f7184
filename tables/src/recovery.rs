//! Looking into the trash, and taking out of it what a statement dropped or replaced.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use skep_catalog::{Database, Function, Locks, Partition, Table, TableName};
use skep_types::{Error, Result};

use crate::areas::{KEPT, areas, size};
use crate::losses::{self, Item, Note};
use crate::trash::{self, BARE, Bin};
use crate::{Commit, Site};

/// What is left in the trash of one statement.
#[derive(Default)]
pub struct Discarded {
    /// What a statement calls it.
    pub name: String,
    pub user: String,
    /// There are none if it took only files that it named by their paths.
    pub items: Vec<Item>,
    /// Its folder, and the size of the files that went there.
    pub files: Option<(PathBuf, u64)>,
    id: String,
    note: Option<PathBuf>,
}

/// Some items on their way back. Nothing else can take or delete their files meanwhile.
pub struct Recovery<'a> {
    site: Site<'a>,
    discarded: Discarded,
    note: Note,
    items: Vec<Item>,
    pub bin: Bin<'a>,
    _claim: Option<Locks>,
}

impl Discarded {
    pub fn time(&self) -> Option<Timestamp> {
        self.name.parse().ok()
    }
}

impl<'a> Site<'a> {
    /// The newest first.
    pub fn trash(&self) -> Vec<Discarded> {
        let home = self.catalog.home();
        let folders = trash::folders(home).into_iter().map(|folder| (folder.id.clone(), folder));
        let (mut folders, mut all) = (HashMap::<_, _>::from_iter(folders), Vec::new());
        let files = |folder: &trash::Entry| Some((folder.path.clone(), folder.bytes?));
        for note in trash::notes(home) {
            if (note.is_bare || folders.contains_key(&note.id))
                && let Some(losses::Heading { user, items, .. }) = losses::heading(&note.path)
            {
                let folder = folders.remove(&note.id);
                let files = folder.as_ref().and_then(files);
                let name = folder.map_or(note.time, |folder| folder.time);
                all.push(Discarded {
                    name,
                    user,
                    items,
                    files,
                    id: note.id,
                    note: Some(note.path),
                });
            }
        }
        for (id, folder) in folders {
            let (files, user, items) = (files(&folder), String::new(), Vec::new());
            all.push(Discarded { name: folder.time, user, items, files, id, note: None });
        }
        all.sort_by(|a, b| b.name.cmp(&a.name));
        all
    }

    /// The newest entry that has a wanted item, or with `from` the one of that name.
    pub fn recover(
        self,
        from: Option<&str>,
        is_wanted: &dyn Fn(&Item) -> bool,
    ) -> Result<Option<Recovery<'a>>> {
        if let Some(note) = self
            .scratch
            .rehearsed
            .borrow()
            .iter()
            .rfind(|note| note.heading.items.iter().any(is_wanted))
        {
            let discarded = Discarded { items: note.heading.items.clone(), ..Discarded::default() };
            return Ok(Some(self.recovery(discarded, note.clone(), is_wanted, None)));
        }
        let fits = |entry: &Discarded| {
            from.is_none_or(|name| name == entry.name) && entry.items.iter().any(is_wanted)
        };
        let Some(discarded) = self.trash().into_iter().find(fits) else { return Ok(None) };
        let Some(path) = &discarded.note else { return Ok(None) };
        let home = self.catalog.home();
        let claim = (!self.checking).then(|| Locks::for_writing(home)).transpose()?;
        let is_claimed = claim.as_ref().map_or(Ok(true), |c| c.claim_workspace(&discarded.id))?;
        let note =
            (is_claimed && path.exists()).then(|| Note::read(path, &self.warehouse.to_string()));
        let Some(note) = note.transpose()?.filter(|note| note.heading.items == discarded.items)
        else {
            let name = &discarded.name;
            return Err(Error::conflict(format!("another statement is using {name} of the trash")));
        };
        Ok(Some(self.recovery(discarded, note, is_wanted, claim)))
    }

    fn recovery(
        self,
        discarded: Discarded,
        note: Note,
        is_wanted: &dyn Fn(&Item) -> bool,
        claim: Option<Locks>,
    ) -> Recovery<'a> {
        let folder = discarded.files.as_ref().map(|(folder, _)| &**folder);
        let bin = Bin::new(self.store, self.catalog.home(), folder);
        let items = discarded.items.iter().filter(|item| is_wanted(item)).cloned().collect();
        Recovery { site: self, discarded, note, items, bin, _claim: claim }
    }
}

impl Recovery<'_> {
    /// Takes all else that the statement discarded too.
    pub fn widen(&mut self) {
        self.items.clone_from(&self.discarded.items);
    }

    pub fn database(&self) -> Option<&(Database, Vec<Function>)> {
        self.note.entries.databases.first()
    }

    /// The tables of its items as they were, each with all its partitions or with those wanted.
    pub fn tables(&self) -> Vec<(Table, Vec<Partition>)> {
        let wanted = self.items.iter().map(|item| (&item.name, item.partition.clone()));
        let wanted = HashSet::<(&TableName, String)>::from_iter(wanted);
        let chosen = |(table, partitions): &(Table, Vec<Partition>)| {
            let is_whole = wanted.contains(&(&table.name, String::new()));
            let is_wanted = |partition: &&Partition| {
                is_whole || wanted.contains(&(&table.name, table.partition_name(&partition.values)))
            };
            let partitions = Vec::from_iter(partitions.iter().filter(is_wanted).cloned());
            (is_whole || !partitions.is_empty()).then(|| (table.clone(), partitions))
        };
        self.note.entries.tables.iter().filter_map(chosen).collect()
    }

    /// Makes the commit that puts the items back, and strikes them from the trash.
    pub fn finish(mut self, mut commit: Commit) -> Result<()> {
        commit.files.is_recovery = true;
        commit.finish()?;
        let Some(path) = self.discarded.note.take().filter(|_| !self.site.checking) else {
            return Ok(());
        };
        let back = self.items.iter().map(|item| (&item.name, &item.partition));
        let back = HashSet::<_>::from_iter(back);
        self.note.heading.items.retain(|item| !back.contains(&(&item.name, &item.partition)));
        let mut rest = path.clone().into_os_string();
        if self.discarded.files.as_ref().is_some_and(|(folder, _)| self.remove_if_empty(folder)) {
            rest.push(BARE);
        }
        if self.note.heading.items.is_empty() || rest != path {
            let _ = fs::remove_file(&path);
        }
        if !self.note.heading.items.is_empty()
            && let Err(error) = self.note.write(rest.as_ref())
        {
            self.site.context.warnings.add(error.message);
        }
        Ok(())
    }

    fn remove_if_empty(&self, folder: &Path) -> bool {
        let (store, areas) = (self.site.store, areas(folder));
        areas.iter().all(|area| size(store, &area.join(KEPT)) == Ok(None))
            && areas.iter().all(|area| store.remove_all(area).is_ok())
    }
}
