//! Reading the SQLite file while a writer that has been stopped keeps it locked.
//!
//! SQLite shuts readers out for the moment in which it writes. If Ctrl-Z comes just then, that would
//! freeze every query in the warehouse. But the file and its rollback journal are at all times what
//! a crash would leave. So a reader that finds them locked and unchanging copies both, and SQLite
//! recovers the copy to the last commit.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use rusqlite::Connection;
use tempfile::TempDir;

/// A writer that changes nothing for so long is taken to be stopped.
const STANDSTILL: Duration = Duration::from_millis(200);

/// Either file's header, which has the count of commits or the journal's random number.
const HEADER_BYTES: usize = 28;

/// They are never closed: closing any descriptor of a file ends the locks that SQLite holds on it
/// for the other sessions of the process.
static OPENED: Mutex<Vec<((u64, u64), File)>> = Mutex::new(Vec::new());

#[derive(Default)]
pub(crate) struct LastCommit {
    /// The state in which the files were last found, and since when.
    seen: Option<(State, Instant)>,
    /// Made in that state.
    copy: Option<Connection>,
}

/// The header, length and time of the file, and of its journal.
type State = [Option<([u8; HEADER_BYTES], u64, SystemTime)>; 2];

impl LastCommit {
    /// Asked each time that the file is found locked. `None` means that waiting is all there is to do.
    pub fn copy(&mut self, path: &Path, temp_folder: &Path) -> Option<&Connection> {
        let mut opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
        let key = path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))?;
        if opened.iter().all(|(known, _)| *known != key) {
            opened.push((key, File::open(path).ok()?));
        }
        let (_, file) = opened.iter().find(|(known, _)| *known == key)?;
        let now = state(file, path);
        match self.seen {
            Some((seen, since)) if seen == now => {
                if self.copy.is_none() && since.elapsed() > STANDSTILL {
                    self.copy =
                        recover(file, path, temp_folder).ok().filter(|_| state(file, path) == now);
                    self.seen = Some((now, Instant::now()));
                }
            }
            _ => *self = Self { seen: Some((now, Instant::now())), copy: None },
        }
        self.copy.as_ref()
    }
}

fn journal_of(path: &Path) -> PathBuf {
    let mut journal = path.as_os_str().to_owned();
    journal.push("-journal");
    journal.into()
}

fn state(file: &File, path: &Path) -> State {
    [Some(file), File::open(journal_of(path)).ok().as_ref()].map(|file| {
        let (file, mut header) = (file?, [0; HEADER_BYTES]);
        file.read_at(&mut header, 0).ok()?;
        let metadata = file.metadata().ok()?;
        Some((header, metadata.len(), metadata.modified().ok()?))
    })
}

/// The copy has no name once it is open.
fn recover(mut file: &File, path: &Path, temp_folder: &Path) -> io::Result<Connection> {
    let folder = TempDir::with_prefix_in("skep-catalog-", temp_folder)?;
    let copy = folder.path().join("copy");
    file.rewind()?;
    io::copy(&mut file, &mut File::create(&copy)?)?;
    if journal_of(path).exists() {
        fs::write(journal_of(&copy), fs::read(journal_of(path))?)?;
    }
    let connection = Connection::open(&copy).map_err(io::Error::other)?;
    connection.execute_batch("SELECT count(*) FROM sqlite_schema").map_err(io::Error::other)?;
    Ok(connection)
}
