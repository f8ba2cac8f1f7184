//! A statement's hidden folders, for the files on their way into and out of tables.
//!
//! Its first area is `.skep/work/ID`. A rename cannot leave a file system, so for each other one
//! it has an area `.skep-ID` beside the files, and a link to that in the first. What it discards on
//! S3 or HDFS goes to an area in `.skep-trash`, where no reader of the table comes across it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use skep_catalog::Locks;
use skep_store::{Move, Store, has_renames};
use skep_types::{Error, Location, QueryContext, Result};

use crate::areas::{FOREIGN_PREFIX, KEPT, PURGED, REMOTE_TRASH, STAGED, WORK};
use crate::areas::{areas, resting_path, same_mount, size, unlink};
use crate::records::{Readers, records};
use crate::{scratch, trash};

/// The mark of a workspace that stays only because a reader may need the files that it purges.
const SPARED: &str = "spared";

/// Dropping it deletes what was staged and not published. If the process dies, the next one does.
pub struct Workspace {
    home: PathBuf,
    id: String,
    store: Store,
    user: String,
    /// Held from when the first area is made.
    alive: Option<Locks>,
    areas: Vec<Location>,
    /// The remote areas for discarded files.
    bins: Vec<Location>,
    stagings: usize,
    staging: Staging,
}

/// What became of a workspace.
pub(crate) enum Ending {
    /// It had been given no file to keep.
    Empty,
    /// It is this folder of the trash now.
    Trashed(PathBuf),
    /// A later statement will end it.
    Pending,
}

/// Where new files wait.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Staging {
    BesideDestination,
    /// An ephemeral session learns only at the commit whether it may write to a directory.
    AtHome,
}

impl Workspace {
    /// Creates nothing until it is used.
    pub(crate) fn new(home: &Path, context: &QueryContext, staging: Staging) -> Self {
        Self {
            home: home.into(),
            id: format!("{}-{:012x}", std::process::id(), fastrand::u64(..1 << 48)),
            store: Store::new(context).uncancellable(),
            user: context.user.clone(),
            alive: None,
            areas: Vec::new(),
            bins: Vec::new(),
            stagings: 0,
            staging,
        }
    }

    /// A new empty directory, whose files can be moved into `destination`, which need not exist.
    pub(crate) fn staging(&mut self, destination: &Location) -> Result<Location> {
        let home = (self.staging == Staging::AtHome).then(|| self.home.as_path().into());
        self.staging_beside(home.as_ref().unwrap_or(destination))
    }

    /// [`Self::staging`], on the file system of `destination`.
    pub(crate) fn staging_beside(&mut self, destination: &Location) -> Result<Location> {
        self.stagings += 1;
        let path = self.area(destination)?.join(STAGED).join(self.stagings.to_string());
        if has_renames(&path) {
            self.store.create_directory(&path)?;
        }
        Ok(path)
    }

    /// Whether the path lies in one of its staging directories.
    pub(crate) fn holds(&self, path: &Location) -> bool {
        self.areas.iter().any(|area| path.starts_with(&area.join(STAGED)))
    }

    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    /// Where to move a discarded file.
    pub(crate) fn resting_place(&mut self, path: &Location, purge: bool) -> Result<Location> {
        let parent = path.parent().unwrap_or_else(|| path.clone());
        let area = if path.is_remote() { self.bin(&parent)? } else { self.area(&parent)? };
        Ok(area.join(if purge { PURGED } else { KEPT }).join(resting_path(&self.home, path)))
    }

    /// Leaves the files for whoever finishes the journal.
    pub(crate) fn abandon(&mut self) {
        self.alive = None;
    }

    /// What dropping it does.
    pub(crate) fn close(&mut self) -> Ending {
        let Some(_alive) = self.alive.take() else { return Ending::Empty };
        settle(&self.store, &self.home, &self.id)
    }

    fn first(&mut self) -> Result<PathBuf> {
        let first = self.home.join(WORK).join(&self.id);
        if self.areas.is_empty() {
            let locks = Locks::for_writing(&self.home)?;
            locks.claim_workspace(&self.id)?;
            self.alive = Some(locks);
            fs::create_dir_all(&first).map_err(|e| Error::file("create", &first, e))?;
            self.areas.push(first.as_path().into());
        }
        Ok(first)
    }

    fn area(&mut self, directory: &Location) -> Result<Location> {
        self.first()?;
        if let Some(area) = self.areas.iter().find(|area| same_mount(&self.store, area, directory))
        {
            return Ok(area.clone());
        }
        let area = self.beside(directory)?;
        self.open(&area, has_renames(&area))?;
        Ok(self.areas.push_mut(area).clone())
    }

    fn bin(&mut self, directory: &Location) -> Result<Location> {
        if let Some(bin) = self.bins.iter().find(|bin| self.store.is_one(bin, directory)) {
            return Ok(bin.clone());
        }
        let root = directory.ancestors().last().unwrap_or_default();
        let home = if has_renames(&root) { root.join("user").join(&self.user) } else { root };
        let mut bin = home.join(REMOTE_TRASH).join(format!("{}_{}", trash::now(), self.id));
        // The user may be allowed to write only near the table.
        if self.open(&bin, true).is_err() {
            bin = self.beside(directory)?;
            self.open(&bin, has_renames(&bin))?;
        }
        let bin = self.bins.push_mut(bin);
        // The files may have been protected only by a directory above them.
        self.store.set_mode(bin, 0o700).map(|()| bin.clone())
    }

    /// An area in the directory, or in its nearest ancestor that exists.
    fn beside(&self, directory: &Location) -> Result<Location> {
        for ancestor in directory.ancestors() {
            if !has_renames(&ancestor) || self.store.is_directory(&ancestor)? {
                return Ok(ancestor.join(format!("{FOREIGN_PREFIX}{}", self.id)));
            }
        }
        Err(Error::file("find", directory, "its file system has no root"))
    }

    fn open(&mut self, area: &Location, create: bool) -> Result<()> {
        let link = self.first()?.join(format!("elsewhere-{}", self.areas.len() + self.bins.len()));
        let target = area.local().map_or_else(|| area.to_string().into(), Path::to_owned);
        symlink(target, &link).map_err(|e| Error::file("create", &link, e))?;
        let created = if create { self.store.create_directory(area) } else { Ok(()) };
        created.inspect_err(|_| _ = fs::remove_file(link))
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        self.close();
    }
}

/// Ends a workspace: what was discarded goes to the trash, and the rest is deleted. One with an
/// area on a store that is not at hand stays, for a statement that uses that store.
pub(crate) fn settle(store: &Store, home: &Path, id: &str) -> Ending {
    let first = home.join(WORK).join(id);
    let (areas, mut kept) = (areas(&first), None);
    if !areas.iter().all(|area| store.is_at_hand(area)) {
        return Ending::Pending;
    }
    if scratch::has_borrowed(&first)
        && first.join(STAGED).exists()
        && fs::rename(first.join(STAGED), first.join(KEPT)).is_err()
    {
        return Ending::Pending;
    }
    let own = Vec::from_iter(records(home).into_iter().filter(|record| record.workspace == id));
    let purges = |area: &Location| store.exists(&area.join(PURGED)) != Ok(false);
    if own.iter().any(|record| record.is_wanted) && areas.iter().any(purges) {
        let _ = fs::File::create(first.join(SPARED));
        return Ending::Pending;
    }
    for area in areas {
        let clear = || {
            let bytes = size(store, &area.join(KEPT))?;
            if bytes.is_some() {
                [STAGED, PURGED].iter().try_for_each(|part| store.remove_all(&area.join(part)))?;
            } else if area.local() != Some(&first) {
                store.remove_all(&area)?;
                unlink(&first, &area);
            }
            Ok::<_, Error>(bytes)
        };
        let Ok(bytes) = clear() else { return Ending::Pending };
        kept = bytes.into_iter().chain(kept).reduce(|a, b| a + b);
    }
    let Some(bytes) = kept else {
        let _ = fs::remove_dir_all(first);
        return Ending::Empty;
    };
    // If this fails, the workspace stays where it is and a later statement tries again.
    let entry = trash::new_entry(home, id, bytes);
    let readers = if own.is_empty() { Readers::None } else { Readers::OfOtherTables };
    let moved = Move { from: first.as_path().into(), to: entry.as_path().into(), tag: None };
    let _ = store.create_directory(&entry.parent().unwrap_or(home).into());
    match readers.tell(home, id, vec![moved], false).is_ok() && fs::rename(first, &entry).is_ok() {
        true => Ending::Trashed(entry),
        false => Ending::Pending,
    }
}

/// Whether its commit is over, and it waits only for readers.
pub(crate) fn is_spared(home: &Path, id: &str) -> bool {
    home.join(WORK).join(id).join(SPARED).exists()
}
