//! Changing the catalog and the files of its tables, all at once or not at all.

use std::ops::Deref;

use skep_types::{QueryContext, Result};

use crate::journal::Journal;
use crate::lock::{Lock, Locks, Mode, wait_for};
use crate::moves::FileChanges;
use crate::store::{Change, Kind};
use crate::{Catalog, Database, Function, Partition, Table, TableName, Workspace};
use crate::{lookup, recovery, steps, trash};

/// Keeps the other writers of some tables waiting, but not their readers. A statement that
/// replaces a table with rows read from it takes one first, or it would undo an INSERT made
/// in between.
pub struct Reservation<'a> {
    catalog: &'a Catalog,
    context: &'a QueryContext,
    tables: Vec<TableName>,
    /// `None` when rehearsing.
    locks: Option<Locks>,
}

/// Holds its tables alone. Reads through it see the catalog as it was before the commit, and no
/// other commit can change that. Dropping it changes nothing.
pub struct Commit<'a> {
    reservation: Reservation<'a>,
    changes: Vec<Change>,
    temporary_changes: Vec<Change>,
    pub files: FileChanges,
}

impl Catalog {
    pub fn reserve<'a>(
        &'a self,
        tables: &[TableName],
        context: &'a QueryContext,
    ) -> Result<Reservation<'a>> {
        let mut tables = tables.to_vec();
        tables.sort();
        tables.dedup();
        let locks = if self.rehearsing { None } else { Some(Locks::for_writing(&self.home)?) };
        if let Some(locks) = &locks {
            for name in &tables {
                locks.wait(Lock::Writer(name), Mode::Exclusive, context)?;
            }
        }
        Ok(Reservation { catalog: self, context, tables, locks })
    }

    /// `tables` are all that the commit will create, change or drop.
    pub fn begin<'a>(
        &'a self,
        tables: &[TableName],
        context: &'a QueryContext,
    ) -> Result<Commit<'a>> {
        self.reserve(tables, context)?.begin()
    }
}

impl<'a> Reservation<'a> {
    /// Waits for the tables' readers to finish.
    pub fn begin(self) -> Result<Commit<'a>> {
        if let Some(locks) = &self.locks {
            for name in &self.tables {
                locks.wait(Lock::Gate(name), Mode::Exclusive, self.context)?;
            }
            // Readers lock tables in any order, so a writer holds none while it waits for one.
            let data: Vec<_> = self.tables.iter().map(Lock::Data).collect();
            let names: Vec<_> = self.tables.iter().map(TableName::to_string).collect();
            wait_for(names.join(" or "), self.context, || locks.try_all(&data, Mode::Exclusive))?;
            locks.wait(Lock::Commit, Mode::Exclusive, self.context)?;
            recovery::finish_journals(self.catalog, &self.tables, self.context)?;
        }
        Ok(Commit {
            reservation: self,
            changes: Vec::new(),
            temporary_changes: Vec::new(),
            files: FileChanges::default(),
        })
    }
}

impl Deref for Commit<'_> {
    type Target = Catalog;

    fn deref(&self) -> &Catalog {
        self.reservation.catalog
    }
}

impl Commit<'_> {
    pub fn put_database(&mut self, database: &Database) {
        let stored = Database { location: self.relative(&database.location), ..database.clone() };
        self.changes.push(Change::put(Kind::Database, "", &database.name, "", &stored));
    }

    /// Its functions go with it. Its tables must be dropped too.
    pub fn drop_database(&mut self, name: &str) {
        self.changes.push(Change::delete(Kind::Database, "", name));
        self.changes.push(Change::DeleteAll { kind: Kind::Function, parent: name.into() });
    }

    pub fn put_table(&mut self, table: &Table) {
        let stored = Table { location: self.relative(&table.location), ..table.clone() };
        let name = &table.name;
        self.record(table, Change::put(Kind::Table, &name.database, &name.table, "", &stored));
    }

    /// Its partitions go with it. Its files stay, unless they are discarded.
    pub fn drop_table(&mut self, table: &Table) {
        let name = &table.name;
        self.record(table, Change::delete(Kind::Table, &name.database, &name.table));
        self.record(table, Change::DeleteAll { kind: Kind::Partition, parent: name.to_string() });
    }

    pub fn put_partition(&mut self, table: &Table, mut partition: Partition) -> Result<()> {
        partition.location = self.relative(&partition.location);
        let (parent, name) = (table.name.to_string(), table.partition_name(&partition.values));
        let lookup = lookup::key(table, &partition.values, self.reservation.context)?;
        self.record(table, Change::put(Kind::Partition, &parent, &name, &lookup, &partition));
        Ok(())
    }

    pub fn drop_partition(&mut self, table: &Table, values: &[String]) {
        let name = table.partition_name(values);
        self.record(table, Change::delete(Kind::Partition, &table.name.to_string(), &name));
    }

    pub fn put_function(&mut self, function: &Function) {
        let Function { database, name, .. } = function;
        self.changes.push(Change::put(Kind::Function, database, name, "", function));
    }

    pub fn drop_function(&mut self, function: &Function) {
        self.changes.push(Change::delete(Kind::Function, &function.database, &function.name));
    }

    fn record(&mut self, table: &Table, change: Change) {
        if table.temporary { &mut self.temporary_changes } else { &mut self.changes }.push(change);
    }

    /// Makes the changes. If it fails, none is made.
    pub fn finish(self) -> Result<()> {
        let workspace = self.workspace(self.reservation.context);
        self.finish_with(workspace)
    }

    /// [`Self::finish`], for a commit of files that were staged in `workspace`.
    pub fn finish_with(self, mut workspace: Workspace) -> Result<()> {
        let Self { reservation, changes, temporary_changes, mut files } = self;
        let Reservation { catalog, context, .. } = reservation;
        context.check_cancelled()?;
        if catalog.rehearsing {
            catalog.store.apply(&changes)?;
            return catalog.temporary.apply(&temporary_changes);
        }
        let vacated = std::mem::take(&mut files.vacated);
        let journal = Journal { steps: files.into_steps(&mut workspace, context)?, changes };
        journal.run(&catalog.store, &reservation.tables, &mut workspace, context)?;
        if !temporary_changes.is_empty() {
            catalog.temporary.apply(&temporary_changes)?;
        }
        steps::remove_directories(&skep_store::Store::new(context), &vacated);
        // Deleting files may take long, so it waits until the locks are gone.
        drop(reservation);
        drop(workspace);
        recovery::clear_workspaces(catalog, context);
        trash::expire(&catalog.home, context);
        Ok(())
    }
}
