//! Opening the very file that a listing found, wherever a commit has moved it since.

use std::fs::{File, Metadata};
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use futures::FutureExt;
use parking_lot::Mutex;
use skep_types::{DataFile, Error, ErrorKind, Identity, Location, Result};

use crate::remote::{Fetch, replaced};
use crate::{Status, Store, has_renames};

/// A file may move on, or back, while it is looked for. So a search fails only after this many
/// rounds in which no new move was recorded.
const QUIET_ROUNDS: usize = 2;

/// The places to look in for one file, round after round.
struct Search<'a> {
    store: &'a Store,
    file: &'a DataFile,
    /// How many moves were known in the last round.
    moves: Option<usize>,
    quiet_rounds: usize,
}

impl<'a> Search<'a> {
    fn new(store: &'a Store, file: &'a DataFile) -> Self {
        Self { store, file, moves: None, quiet_rounds: 0 }
    }
}

impl Iterator for Search<'_> {
    type Item = Vec<Location>;

    /// The first round goes by what is known already, which serves all but the first file.
    fn next(&mut self) -> Option<Vec<Location>> {
        let trail = self.store.trail();
        let moves = self.moves.map_or(0, |_| trail.refresh());
        self.quiet_rounds = if self.moves == Some(moves) { self.quiet_rounds + 1 } else { 0 };
        self.moves = Some(moves);
        (self.quiet_rounds < QUIET_ROUNDS).then(|| trail.places(self.file))
    }
}

/// Gives the file and its length. An error does not name it.
pub(crate) fn open_local(store: &Store, file: &DataFile, path: &Path) -> Result<(File, u64)> {
    let open = |path: &Path| match File::open(path).and_then(|f| Ok((f.metadata()?, f))) {
        Err(e) if matches!(e.kind(), NotFound | NotADirectory) && is_identified(file) => Ok(None),
        opened => opened.map(Some).map_err(|cause| Error::execution(cause.to_string())),
    };
    let open_if = |path: &Path, test: fn(&DataFile, &File, &Metadata) -> bool| {
        let found = open(path)?.filter(|(metadata, opened)| test(file, opened, metadata));
        Ok::<_, Error>(found.map(|(metadata, opened)| (opened, metadata.len())))
    };
    if let Some(found) = open_if(path, is_listed)? {
        return Ok(found);
    }
    let mut has_trail = false;
    for places in Search::new(store, file) {
        store.check_cancelled()?;
        has_trail |= !places.is_empty();
        for place in [path].into_iter().chain(places.iter().filter_map(Location::local)) {
            if let Some(found) = open_if(place, is_listed)? {
                return Ok(found);
            }
        }
    }
    open_if(path, is_renumbered)?.filter(|_| !has_trail).ok_or_else(replaced)
}

fn is_identified(file: &DataFile) -> bool {
    matches!(file.identity, Identity::Inode { .. })
}

/// A rename sets the change time, and the machines of a cluster number their devices differently,
/// so neither is compared.
fn is_listed(file: &DataFile, opened: &File, metadata: &Metadata) -> bool {
    let now = Status::from(metadata.clone());
    let (Identity::Inode { number, changed, .. }, Identity::Inode { number: own, .. }) =
        (file.identity, now.identity)
    else {
        return true;
    };
    // A log is read while lines are added to it.
    let is_extended = || {
        let born = metadata.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let mut last = [b'\n'];
        born.is_none_or(|born| born.as_nanos() as i64 <= changed)
            && (file.bytes == 0 || opened.read_exact_at(&mut last, file.bytes - 1).is_ok())
            && last == [b'\n']
    };
    let is_unchanged = (now.bytes, now.modified) == (file.bytes, file.modified);
    own == number && (now.is_special || is_unchanged || (now.bytes > file.bytes && is_extended()))
}

/// Some file systems, such as those of FUSE, do not keep a file's number.
fn is_renumbered(file: &DataFile, _: &File, metadata: &Metadata) -> bool {
    let now = Status::from(metadata.clone());
    let changed = |identity| match identity {
        Identity::Inode { changed, .. } => Some(changed),
        _ => None,
    };
    (now.bytes, now.modified, changed(now.identity))
        == (file.bytes, file.modified, changed(file.identity))
}

/// A remote file is looked for whenever a request finds that it has gone.
pub(crate) fn open_remote(store: &Store, file: &DataFile) -> Result<Fetch> {
    let current = Mutex::new(store.remote(&file.path)?.open(file)?);
    let shared = Arc::new((store.clone(), file.clone(), current));
    let has_gone = |error: &Error| error.kind == ErrorKind::Conflict;
    Ok(Arc::new(move |range| {
        let shared = shared.clone();
        async move {
            let (store, file, current) = &*shared;
            let fetch = current.lock().clone();
            let fetched = fetch(range.clone()).await;
            if !fetched.as_ref().is_err_and(has_gone) {
                return fetched;
            }
            // A copy is known only by its place, so that must be the latest.
            for mut places in Search::new(store, file).skip(1) {
                places.retain(|place| store.is_one(place, &file.path));
                if !has_renames(&file.path) {
                    places.reverse();
                }
                for path in places {
                    let moved = DataFile { path, tag: None, ..file.clone() };
                    let fetch = store.remote(&file.path)?.open(&moved)?;
                    let fetched = fetch(range.clone()).await;
                    if !fetched.as_ref().is_err_and(has_gone) {
                        *current.lock() = fetch;
                        return fetched;
                    }
                }
            }
            fetched
        }
        .boxed()
    }))
}
