//! Clearing the workspaces of processes that died.

use skep_types::{QueryContext, Result};

use crate::Catalog;
use crate::lock::{Lock, Locks, Mode};
use crate::workspace::{WORK, settle};

/// What cannot be cleared now is tried again by a later statement.
pub(crate) fn clear_workspaces(catalog: &Catalog, context: &QueryContext) {
    let files = skep_store::Store::new(context);
    let clear = || -> Result<()> {
        for entry in files.entries(&catalog.home.join(WORK).into())? {
            let id = entry.path.file_name().unwrap_or_default().to_string_lossy();
            let locks = Locks::for_writing(&catalog.home)?;
            if locks.try_set(Lock::Workspace(&id), Mode::Exclusive)?
                && !catalog.backend.has_journal(&id)?
            {
                settle(&files, &catalog.home, &id);
            }
        }
        Ok(())
    };
    let _ = clear();
}
