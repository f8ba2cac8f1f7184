//! Reading tables while other processes write them.

use std::cell::OnceCell;
use std::time::{Duration, Instant};

use skep_types::{QueryContext, Result};

use crate::lock::{Lock, Locks, Mode, wait_for};
use crate::{Catalog, Detail, Table, TableName, recovery};

/// How long a reader stands back for a waiting writer. The bound keeps one long query from
/// holding up all others, and breaks any circle of readers and writers that wait for each other.
const COURTESY: Duration = Duration::from_secs(2);

/// Until it is dropped, no commit on this machine changes a table that it has returned, nor that
/// table's files. Drop it before beginning a commit.
pub struct Reader<'a> {
    catalog: &'a Catalog,
    context: &'a QueryContext,
    detail: Detail,
    locks: OnceCell<Locks>,
}

impl Catalog {
    pub fn reader<'a>(&'a self, context: &'a QueryContext, detail: Detail) -> Reader<'a> {
        Reader { catalog: self, context, detail, locks: OnceCell::new() }
    }
}

impl Reader<'_> {
    pub fn table(&self, name: &TableName) -> Result<Option<Table>> {
        let catalog = self.catalog;
        if let Some(table) = catalog.table_among(name, true)? {
            return Ok(Some(table));
        }
        if catalog.rehearsing {
            return catalog.backend.table(name, self.detail);
        } else if catalog.backend.is_empty()? {
            return Ok(None);
        }
        self.lock(name)?;
        let settled = catalog.backend.settled_table(name, self.detail, self.context)?;
        if !catalog.tidied.replace(true) || settled.recovered {
            recovery::clear_workspaces(catalog, self.context);
        }
        Ok(settled.table)
    }

    fn lock(&self, name: &TableName) -> Result<()> {
        let locks = match self.locks.get() {
            Some(locks) => locks,
            None => {
                let locks = Locks::for_reading(&self.catalog.home)?;
                self.locks.get_or_init(|| locks)
            }
        };
        let start = Instant::now();
        wait_for(name, self.context, || {
            let open = locks.try_set(Lock::Gate(name), Mode::Shared)?
                && locks.try_set(Lock::Gate(name), Mode::Unlocked)?;
            Ok((open || start.elapsed() > COURTESY)
                && locks.try_set(Lock::Data(name), Mode::Shared)?)
        })
    }
}
