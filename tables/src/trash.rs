//! The trash: a folder for each statement that discarded files, named `TIME_ID_BYTES`.
//!
//! Beside it are the notes of what each statement took from the catalog, named `TIME_ID`. A note
//! counts only while its folder is there, unless it is marked as one that never had any.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use skep_catalog::{HOME, Locks};
use skep_store::Store;
use skep_types::{Error, Location, QueryContext, Result};

use crate::areas::{KEPT, areas, is_area, resting_path};
use crate::records::records;
use crate::settings::{TRASH_HOURS, TRASH_SIZE};

const TRASH: &str = "trash";
const NOTES: &str = "dropped";
/// The extension of a note whose statement discarded no file.
pub(crate) const BARE: &str = ".bare";

/// A folder of the trash, or a note.
pub(crate) struct Entry {
    pub path: PathBuf,
    pub time: String,
    /// That of the statement's workspace.
    pub id: String,
    /// Only a folder has them.
    pub bytes: Option<u64>,
    pub is_bare: bool,
}

/// Where a statement's discarded files are.
pub struct Bin<'a> {
    store: &'a Store,
    home: &'a Path,
    areas: Vec<Location>,
}

impl<'a> Bin<'a> {
    pub(crate) fn new(store: &'a Store, home: &'a Path, folder: Option<&Path>) -> Self {
        Self { store, home, areas: folder.map(areas).unwrap_or_default() }
    }

    /// What was discarded at a path, or beneath it.
    pub(crate) fn find(&self, path: &Location) -> Result<Option<Location>> {
        for area in self.areas.iter().filter(|area| self.store.is_one(area, path)) {
            let place = area.join(KEPT).join(resting_path(self.home, path));
            if self.store.exists(&place)? {
                return Ok(Some(place));
            } else if !self.store.exists(area)? {
                let cause = format_args!("{area}, which had the discarded files, has gone");
                return Err(Error::file("put back", path, cause));
            }
        }
        Ok(None)
    }
}

/// Names sort as their times do.
fn stamp(time: Timestamp) -> String {
    time.strftime("%Y%m%dT%H%M%S%.6fZ").to_string()
}

pub(crate) fn now() -> String {
    stamp(Timestamp::now())
}

/// Whether the path lies in the trash of any warehouse, or in an area that one may link to.
pub(crate) fn is_trash(path: &Location) -> bool {
    let trash = Path::new(HOME).join(TRASH);
    path.ancestors().any(|folder| is_area(&folder) || folder.within_root().ends_with(&trash))
}

/// The place for a workspace that has discarded so many bytes.
pub(crate) fn new_entry(home: &Path, id: &str, bytes: u64) -> PathBuf {
    home.join(TRASH).join(format!("{}_{id}_{bytes}", now()))
}

pub(crate) fn new_note(home: &Path, id: &str) -> PathBuf {
    home.join(NOTES).join(format!("{}_{id}", now()))
}

/// The newest first.
pub(crate) fn folders(home: &Path) -> Vec<Entry> {
    entries(&home.join(TRASH)).into_iter().filter(|entry| entry.bytes.is_some()).collect()
}

/// The newest first.
pub(crate) fn notes(home: &Path) -> Vec<Entry> {
    entries(&home.join(NOTES))
}

fn entries(folder: &Path) -> Vec<Entry> {
    let entry = |found: fs::DirEntry| {
        let name = found.file_name().into_string().ok()?;
        let mut parts = name.trim_end_matches(BARE).split('_');
        let (time, id) = (parts.next()?.into(), parts.next()?.into());
        let bytes = parts.next().and_then(|bytes| bytes.parse().ok());
        Some(Entry { path: found.path(), time, id, bytes, is_bare: name.ends_with(BARE) })
    };
    let mut all =
        Vec::from_iter(fs::read_dir(folder).into_iter().flatten().flatten().filter_map(entry));
    all.sort_by(|a, b| b.time.cmp(&a.time));
    all
}

/// Deletes the entries that are too old, or beyond the size limit. One with files on a store that
/// is not at hand stays, as does one that a reader may need, or that is being put back.
pub(crate) fn expire(home: &Path, context: &QueryContext) {
    let (settings, store) = (&context.settings, Store::new(context));
    let seconds = settings.integer(&TRASH_HOURS).max(0).saturating_mul(3600);
    let now = Timestamp::now();
    let oldest = Timestamp::from_second(now.as_second().saturating_sub(seconds).max(0));
    let oldest = stamp(oldest.ok().filter(|_| seconds > 0).unwrap_or(now));
    let (mut total, mut due, notes) = (0, folders(home), notes(home));
    let mut indexes = 0..;
    due.retain(|folder| {
        total += folder.bytes.unwrap_or(0);
        let is_newest = indexes.next() == Some(0);
        folder.time < oldest || (!is_newest && total > settings.bytes(&TRASH_SIZE))
    });
    notes.iter().filter(|note| note.time < oldest).for_each(|note| _ = fs::remove_file(&note.path));
    let Some(Ok(locks)) = due.first().map(|_| Locks::for_writing(home)) else { return };
    let wanted = Vec::from_iter(records(home).into_iter().filter(|record| record.is_wanted));
    for folder in due {
        let areas = areas(&folder.path);
        if wanted.iter().all(|record| record.workspace != folder.id)
            && areas.iter().all(|area| store.is_at_hand(area))
            && locks.claim_workspace(&folder.id) == Ok(true)
        {
            // The note goes first, so that a part of a table never passes for the whole.
            let own = notes.iter().filter(|note| note.id == folder.id);
            own.for_each(|note| _ = fs::remove_file(&note.path));
            let _ = areas.iter().all(|area| store.remove_all(area).is_ok());
        }
    }
}
