//! Clearing what dead processes have left, and what was kept for readers that have ended.
//!
//! What cannot be cleared now is tried again by a later statement.

use std::fs;
use std::path::Path;

use skep_catalog::{Catalog, Locks};
use skep_store::Store;
use skep_types::Result;

use crate::areas::WORK;
use crate::records::records;
use crate::workspace::{is_spared, settle};

pub(crate) fn clear_workspaces(catalog: &Catalog, store: &Store) {
    let home = catalog.home();
    let clear = || -> Result<()> {
        let entries = store.entries(&home.join(WORK).into())?;
        if !entries.is_empty() {
            clear_records(home, store);
        }
        for entry in entries {
            let id = entry.path.file_name().unwrap_or_default().to_string_lossy();
            let locks = Locks::for_writing(home)?;
            if locks.claim_workspace(&id)? && !catalog.has_journal(&id)? {
                settle(store, home, &id);
            }
        }
        Ok(())
    };
    let _ = clear();
}

/// Deletes the records that no reader can need, with the files that were spared for them.
pub(crate) fn clear_records(home: &Path, store: &Store) {
    let records = records(home);
    let Some(Ok(locks)) = records.first().map(|_| Locks::for_writing(home)) else { return };
    for record in records.iter().take_while(|record| locks.has_pin(record.moment) == Ok(false)) {
        let id = &record.workspace;
        if fs::remove_file(&record.path).is_ok()
            && is_spared(home, id)
            && locks.claim_workspace(id) == Ok(true)
        {
            settle(store, home, id);
        }
    }
}
