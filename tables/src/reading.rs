//! The tables that one statement reads: all as of one moment, and whole until it ends.
//!
//! While a statement is planned, it shares a lock on each of its tables, and lists their files. Then
//! it lets go of the locks, and keeps only a *pin*, which makes nobody wait. Say that it has listed
//! `t/000000_0`, and stalls, and `t` is dropped with PURGE:
//!
//! 1. The commit sees the pin. It records that it moves `t` into its workspace, and does so.
//! 2. It leaves that workspace in place, where it would otherwise have deleted it.
//! 3. The reader misses the file, finds its new place in the record, and knows it by its identity.
//! 4. The reader ends, and deletes the record and the workspace. If it dies, a later statement does.

use std::path::PathBuf;
use std::sync::Arc;

use skep_catalog::{Detail, Locks, Reader, Table, TableName, Txn};
use skep_store::Store;
use skep_types::Result;

use crate::{Site, tidying};

pub struct Reading<'a> {
    site: Site<'a>,
    reader: Reader<'a>,
}

/// While it lives, the files that its statement listed can be read.
pub struct Pin {
    locks: Option<Locks>,
    /// In a Metastore, its locks keep other machines from clearing files away.
    _txn: Option<Arc<Txn>>,
    home: PathBuf,
    store: Store,
}

impl<'a> Reading<'a> {
    pub fn new(site: Site<'a>, detail: Detail) -> Self {
        Self { site, reader: site.catalog.reader(site.context, detail) }
    }

    /// No commit changes the table, or its files, until [`Self::release`].
    pub fn table(&self, name: &TableName) -> Result<Option<Table>> {
        let settled = self.reader.table(name)?;
        if settled.is_untidy {
            tidying::clear_workspaces(self.site.catalog, self.site.store);
        }
        Ok(settled.table)
    }

    /// Lets the writers go ahead, once all that is needed has been listed.
    pub fn release(&self) -> Result<()> {
        self.reader.release()
    }

    /// For rows that are read after the statement's other parts have gone.
    pub fn take_pin(&mut self) -> Option<Pin> {
        let (locks, home) = (self.reader.take_locks()?, self.site.catalog.home().into());
        let (_txn, store) = (self.site.catalog.held_txn(), self.site.store.uncancellable());
        Some(Pin { locks: Some(locks), _txn, home, store })
    }
}

impl Drop for Reading<'_> {
    fn drop(&mut self) {
        drop(self.take_pin());
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        self.locks = None;
        tidying::clear_records(&self.home, &self.store);
    }
}
