//! Finishing the commits, and clearing the workspaces, of processes that died.

use skep_types::{Error, QueryContext, Result};

use crate::journal::{Failure, Journal};
use crate::lock::{Lock, Locks, Mode};
use crate::store::Kind;
use crate::workspace::{WORK, settle};
use crate::{Catalog, TableName};

/// The caller shares the table's lock, so a journal that names the table has lost its writer.
pub(crate) fn before_reading(
    catalog: &Catalog,
    table: &TableName,
    context: &QueryContext,
) -> Result<()> {
    let journals = catalog.store.look_up(Kind::Journal, "", "")?;
    let unfinished = journals.iter().any(|(_, tables)| tables.contains(&Journal::mention(table)));
    if unfinished {
        let locks = Locks::for_writing(&catalog.home)?;
        locks.wait(Lock::Commit, Mode::Exclusive, context)?;
        finish_journals(catalog, std::slice::from_ref(table), context)?;
    }
    if !catalog.tidied.replace(true) || unfinished {
        clear_workspaces(catalog, context);
    }
    Ok(())
}

/// The caller holds the commit lock, so every journal has lost its writer. Nobody is using a
/// journal's tables, since whoever locks one comes here first.
pub(crate) fn finish_journals(
    catalog: &Catalog,
    needed: &[TableName],
    context: &QueryContext,
) -> Result<()> {
    for (id, tables) in catalog.store.look_up(Kind::Journal, "", "")? {
        let Some(journal) = catalog.store.get::<Journal>(Kind::Journal, "", &id)? else { continue };
        let needed = needed.iter().find(|table| tables.contains(&Journal::mention(table)));
        match (journal.complete(&catalog.store, (&id, &tables), true, context), needed) {
            (Err(Failure::Undone(error)), _) => {
                context.warnings.add(format!("an interrupted write was undone: {error}"));
            }
            (Err(Failure::Unfinished(error)), Some(table)) => {
                return Err(Error::execution(format!(
                    "an interrupted write to {table} can be neither finished nor undone: {error}"
                )));
            }
            _ => {}
        }
    }
    Ok(())
}

/// What cannot be cleared now is tried again by a later statement.
pub(crate) fn clear_workspaces(catalog: &Catalog, context: &QueryContext) {
    let files = skep_store::Store::new(context);
    let clear = || -> Result<()> {
        for entry in files.entries(&catalog.home.join(WORK).into())? {
            let id = entry.path.file_name().unwrap_or_default().to_string_lossy();
            let locks = Locks::for_writing(&catalog.home)?;
            if locks.try_set(Lock::Workspace(&id), Mode::Exclusive)?
                && !catalog.store.names(Kind::Journal, "")?.contains(&id.to_string())
            {
                settle(&files, &catalog.home, &id);
            }
        }
        Ok(())
    };
    let _ = clear();
}
