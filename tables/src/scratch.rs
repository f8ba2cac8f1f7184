//! The files of temporary tables, which lie in a workspace and end with it.
//!
//! Those that skep wrote there skip the trash. Once any other file has been moved in, the workspace
//! has a mark, and all that leaves it goes to the trash.

use std::fs::File;
use std::path::{Path, PathBuf};

use skep_types::{Error, Location, Result};

use crate::areas::WORK;

const MARK: &str = "borrowed";

/// The workspace that a path lies in.
fn workspace_of(home: &Path, path: &Location) -> Option<PathBuf> {
    let work = home.join(WORK);
    Some(work.join(path.local()?.strip_prefix(&work).ok()?.iter().next()?))
}

/// Called before a file or directory is moved that the statement did not write.
pub(crate) fn note_move(home: &Path, from: &Location, to: &Location) -> Result<()> {
    match workspace_of(home, to) {
        Some(workspace) if workspace_of(home, from).as_ref() != Some(&workspace) => {
            let mark = workspace.join(MARK);
            File::create(&mark).map(drop).map_err(|cause| Error::file("create", &mark, cause))
        }
        _ => Ok(()),
    }
}

pub(crate) fn has_borrowed(workspace: &Path) -> bool {
    workspace.join(MARK).exists()
}

/// Whether skep wrote all that is at the path, for a temporary table.
pub(crate) fn is_disposable(home: &Path, path: &Location) -> bool {
    workspace_of(home, path).is_some_and(|workspace| !has_borrowed(&workspace))
}
