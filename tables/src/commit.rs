//! Changing the catalog and the files of its tables, all at once or not at all.
//!
//! `INSERT OVERWRITE TABLE t`, on a local disk, stages its new files in a workspace, and then:
//!
//! 1. [`Site::begin`] takes its turn among the writers of `t`, and holds new snapshots back.
//! 2. The table's format notes its changes in the [`Commit`], which does nothing yet.
//! 3. [`Commit::finish_with`] has `guard` check that no other table loses files.
//! 4. `moves` makes the steps: the old files go to the trash, and the staged ones into `t`.
//! 5. If any statement is reading, `records` tells it where the old files go.
//! 6. The catalog's transaction journals the steps, takes them, and stores `t`'s new statistics.

use std::ops::{Deref, DerefMut};

use skep_catalog::{Failure, Reservation, TableName, Transaction, remove_directories};
use skep_store::Store;
use skep_types::{Error, Result};

use crate::moves::{FileChanges, moves_of};
use crate::records::Readers;
use crate::{Site, Workspace, tidying, trash};

/// A transaction of the catalog, with what it does to files. Dropping it changes nothing.
pub struct Commit<'a> {
    pub(crate) site: Site<'a>,
    transaction: Transaction<'a>,
    pub(crate) files: FileChanges,
}

impl<'a> Site<'a> {
    /// `tables` are all that the commit will create, change or drop.
    pub fn begin(self, tables: &[TableName]) -> Result<Commit<'a>> {
        self.begin_reserved(self.catalog.reserve(tables, self.context)?)
    }

    pub fn begin_reserved(self, reservation: Reservation<'a>) -> Result<Commit<'a>> {
        Ok(Commit { site: self, transaction: reservation.begin()?, files: FileChanges::default() })
    }

    /// Has an ephemeral session note what the statement has made outside its warehouse.
    pub(crate) fn note_made(&self) {
        self.overlay.iter().for_each(|overlay| overlay.note_made(&self.store.uncancellable()));
    }
}

impl Commit<'_> {
    /// Makes the changes. If it fails, none is made.
    pub fn finish(self) -> Result<()> {
        let workspace = self.site.workspace();
        self.finish_with(workspace)
    }

    /// [`Self::finish`], for a commit of files that were staged in `workspace`.
    pub fn finish_with(self, workspace: Workspace) -> Result<()> {
        let site = self.site;
        let outcome = self.make(workspace);
        site.note_made();
        outcome
    }

    fn make(self, mut workspace: Workspace) -> Result<()> {
        let Self { site, mut transaction, mut files } = self;
        // The statement's own store may remember listings that are about to go out of date.
        let site = Site { store: &Store::new(site.context), ..site };
        let (context, home) = (site.context, site.catalog.home());
        context.check_cancelled()?;
        let Some(locks) = transaction.locks() else {
            return transaction.finish("", Vec::new()).map_err(|f| report(f, &mut workspace));
        };
        site.guard(&mut files, &transaction.intent())?;
        // A path that the statement names may lie in any table.
        let owners = if files.named.is_empty() { transaction.held() } else { &[] };
        let readers = match files.removed().next() {
            Some(_) => Readers::of(owners, locks, home)?,
            None => Readers::None,
        };
        let has_renames = files.taken().next().is_some();
        let vacated = std::mem::take(&mut files.vacated);
        let steps = files.into_steps(&mut workspace, readers, context)?;
        if readers != Readers::None {
            readers.tell(home, workspace.id(), moves_of(&steps), has_renames)?;
        }
        transaction.finish(workspace.id(), steps).map_err(|f| report(f, &mut workspace))?;
        remove_directories(site.store, &vacated);
        // Deleting files may take long, so it waits until the locks are gone.
        drop(transaction);
        drop(workspace);
        site.tidy();
        Ok(())
    }
}

impl Site<'_> {
    /// What follows every change.
    pub(crate) fn tidy(&self) {
        tidying::clear_records(self.catalog.home(), self.store);
        tidying::clear_workspaces(self.catalog, self.store);
        trash::expire(self.catalog.home(), self.context);
    }
}

fn report(failure: Failure, workspace: &mut Workspace) -> Error {
    match failure {
        Failure::Undone(error) => error,
        Failure::Unfinished(error) => {
            workspace.abandon();
            Error::execution(format!(
                "{error}; the next statement that uses the table will finish or undo this one"
            ))
        }
    }
}

impl<'a> Deref for Commit<'a> {
    type Target = Transaction<'a>;

    fn deref(&self) -> &Transaction<'a> {
        &self.transaction
    }
}

impl DerefMut for Commit<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.transaction
    }
}
