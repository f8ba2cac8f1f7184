//! Where commits have moved files since a statement listed them.
//!
//! While any statement may be reading, a commit records its moves in a file of their own, before it
//! makes them. A reader that misses a file plays the records through, in the order of their names.
//! Say that it listed `t/a`, and then `t` was renamed to `u`, and `u` was dropped:
//!
//! ```text
//! t -> u          t/a may be at u/a
//! u -> trash/u    or at trash/u/a
//! ```
//!
//! A recorded move may have been undone, and a path may have held several files in turn. So these
//! are only the places to look in: the file's identity tells which of them has it.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_types::{DataFile, Error, Location, Result};

use crate::{canonical, has_renames};

/// Of a file, or of a directory with all that is in it.
#[derive(Serialize, Deserialize)]
pub struct Move {
    pub from: Location,
    pub to: Location,
    /// The ETag of an object that is copied. Its copy may have another.
    pub tag: Option<Arc<str>>,
}

/// It is not synced: a reader does not outlive its machine.
pub fn record_moves(record: &Path, mut moves: Vec<Move>) -> Result<()> {
    let mut real_parents = HashMap::new();
    for path in moves.iter_mut().flat_map(|Move { from, to, .. }| [from, to]) {
        if let (Some(parent), Some(name)) = (path.parent(), path.file_name()) {
            *path = real_parents.entry(parent).or_insert_with_key(canonical).join(name);
        }
    }
    let text = serde_json::to_vec(&moves).map_err(Error::internal)?;
    let write = || {
        fs::create_dir_all(record.parent().unwrap_or(record))?;
        fs::write(record, text)
    };
    write().map_err(|cause| Error::file("write", record, cause))
}

#[derive(Default)]
pub(crate) struct Trail {
    folder: Option<PathBuf>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    records: HashSet<PathBuf>,
    /// By where they start. Each has its turn among them all, from one.
    moves: HashMap<Location, Vec<(usize, Move)>>,
    turns: usize,
}

impl Trail {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, known: Mutex::default() }
    }

    /// Reads the new records, and gives how many moves are known now.
    pub fn refresh(&self) -> usize {
        let listed = self.folder.iter().flat_map(fs::read_dir).flatten().flatten();
        let mut records = Vec::from_iter(listed.map(|entry| entry.path()));
        let known = &mut *self.known.lock();
        records.retain(|record| !known.records.contains(record));
        records.sort();
        for record in records {
            // Nothing has moved yet while a record is being written.
            let Ok(text) = fs::read(&record) else { continue };
            let Ok(moves) = serde_json::from_slice::<Vec<Move>>(&text) else { continue };
            for next in moves {
                known.turns += 1;
                known.moves.entry(next.from.clone()).or_default().push((known.turns, next));
            }
            known.records.insert(record);
        }
        known.turns
    }

    /// The other places where the file may be, in the order in which it would have got there.
    pub fn places(&self, file: &DataFile) -> Vec<Location> {
        let known = self.known.lock();
        let (mut reached, mut open) = (HashMap::new(), Vec::new());
        if !known.moves.is_empty() {
            let real = file.path.parent().map(|parent| canonical(&parent)).unwrap_or_default();
            open.push((real.join(file.path.file_name().unwrap_or_default()), 0));
            open.push((canonical(&file.path), 0));
        }
        while let Some((place, since)) = open.pop() {
            if reached.get(&place).is_some_and(|earlier| *earlier <= since) {
                continue;
            }
            for outer in place.ancestors() {
                let moves = known.moves.get(&outer).into_iter().flatten();
                let later = moves.filter(|(turn, _)| *turn > since);
                let later = later.filter(|(_, next)| since > 0 || next.tag == file.tag);
                // Nothing tells an object's copy from a later object of that name.
                let most = if since > 0 && !has_renames(&place) { 1 } else { usize::MAX };
                let inside = place.strip_prefix(&outer).unwrap_or("".as_ref());
                open.extend(later.take(most).map(|(turn, next)| (next.to.join(inside), *turn)));
            }
            reached.insert(place, since);
        }
        let mut places = Vec::from_iter(reached.into_iter().filter(|(_, turn)| *turn > 0));
        places.sort_by_key(|(_, turn)| *turn);
        places.into_iter().map(|(place, _)| place).collect()
    }
}
