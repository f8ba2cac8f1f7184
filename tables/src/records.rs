//! The records in `.skep/moves` by which readers follow their files: see [`skep_store::Move`].
//!
//! A commit leaves one only if some statement is reading, and it is deleted once all have ended that
//! were reading then. Its name is `NANOSECONDS.MOMENT.WORKSPACE`, and then any of two marks.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use skep_catalog::{HOME, Locks, Moment, TableName};
use skep_store::{Move, record_moves};
use skep_types::Result;

const MOVES: &str = "moves";
/// A reader may need what the workspace was given to discard.
const WANTED: &str = "wanted";
/// Files may have gone to another table, where their reader's pin does not name them.
const RENAMES: &str = "renames";

/// Who is reading while a commit is made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Readers {
    None,
    OfOtherTables,
    OfItsFiles,
}

pub(crate) struct Record {
    pub path: PathBuf,
    pub moment: Moment,
    pub workspace: String,
    pub is_wanted: bool,
    has_renames: bool,
}

/// What [`skep_types::QueryContext::moves`] is for a statement in this warehouse.
pub fn moves_folder(warehouse: &Path) -> PathBuf {
    warehouse.join(HOME).join(MOVES)
}

impl Readers {
    /// `tables` are all whose files may be taken. With none, those may be any table's.
    pub fn of(tables: &[TableName], locks: &Locks, home: &Path) -> Result<Self> {
        if !locks.has_pin(Moment::now())? {
            return Ok(Self::None);
        }
        let mut is_theirs = tables.is_empty();
        for table in tables {
            is_theirs = is_theirs || locks.is_pinned(table)?;
        }
        is_theirs = is_theirs || records(home).iter().any(|record| record.has_renames);
        Ok(if is_theirs { Self::OfItsFiles } else { Self::OfOtherTables })
    }

    /// Called before the moves are made. With `has_renames`, not all of them discard.
    pub fn tell(self, home: &Path, id: &str, moves: Vec<Move>, has_renames: bool) -> Result<()> {
        if self == Self::None || moves.is_empty() {
            return Ok(());
        }
        let nanoseconds = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let mut name = format!("{nanoseconds:020}.{}.{id}", Moment::now().0);
        let is_wanted = self == Self::OfItsFiles;
        for (applies, mark) in [(is_wanted, WANTED), (is_wanted && has_renames, RENAMES)] {
            name.extend(applies.then(|| format!(".{mark}")));
        }
        record_moves(&home.join(MOVES).join(name), moves)
    }
}

/// The oldest first.
pub(crate) fn records(home: &Path) -> Vec<Record> {
    let record = |entry: fs::DirEntry| {
        let name = entry.file_name();
        let [_, moment, workspace, marks @ ..] = &Vec::from_iter(name.to_str()?.split('.'))[..]
        else {
            return None;
        };
        Some(Record {
            path: entry.path(),
            moment: Moment(moment.parse().ok()?),
            workspace: workspace.to_string(),
            is_wanted: marks.contains(&WANTED),
            has_renames: marks.contains(&RENAMES),
        })
    };
    let entries = fs::read_dir(home.join(MOVES)).into_iter().flatten().flatten();
    let mut all = Vec::from_iter(entries.filter_map(record));
    all.sort_by(|a, b| a.path.cmp(&b.path));
    all
}
