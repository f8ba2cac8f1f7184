//! Taking snapshots of tables while other statements write them.

use std::cell::OnceCell;
use std::time::Duration;

use skep_types::{QueryContext, Result};

use crate::backend::Settled;
use crate::lock::{Lock, Locks, Mode};
use crate::waiting::Wait;
use crate::{Catalog, Detail, TableName};

/// How long a reader stands back for a waiting writer, who may be waiting for one that is stopped.
const COURTESY: Duration = Duration::from_secs(2);
/// The same for one that holds a table already, which that writer may be waiting for too.
const HOLDERS_COURTESY: Duration = Duration::from_millis(100);

/// Until [`Self::release`], no commit on this machine changes a table that it has returned, nor
/// that table's files. So all that is looked up and listed by then is of one moment. From then on
/// it only *pins*: commits go ahead, but say where they move files, and delete none of those.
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
    pub fn table(&self, name: &TableName) -> Result<Settled> {
        let (catalog, unlocked) = (self.catalog, |table| Settled { table, is_untidy: false });
        if let Some(table) = catalog.table_among(name, true)? {
            return Ok(unlocked(Some(table)));
        } else if catalog.rehearsing {
            return catalog.backend.table(name, self.detail).map(unlocked);
        } else if catalog.backend.is_empty()? {
            return Ok(unlocked(None));
        }
        self.lock(name)?;
        let mut settled = catalog.backend.settled_table(name, self.detail, self.context)?;
        // The Metastore's locks guard it, and one may have to wait for a writer who waits for this.
        if let Some(locks) = self.locks.get().filter(|_| catalog.is_metastore())
            && settled.table.as_ref().is_some_and(|table| table.transactional().is_some())
        {
            locks.release(&[Lock::Data(name)])?;
        }
        settled.is_untidy |= !catalog.has_read.replace(true);
        Ok(settled)
    }

    pub fn release(&self) -> Result<()> {
        self.locks.get().map_or(Ok(()), Locks::release_all_but_pins)
    }

    /// What holds its pins, if it has any.
    pub fn take_locks(&mut self) -> Option<Locks> {
        self.locks.take()
    }

    fn lock(&self, name: &TableName) -> Result<()> {
        let (locks, courtesy) = match self.locks.get() {
            Some(locks) => (locks, HOLDERS_COURTESY),
            None => {
                let locks = Locks::for_reading(&self.catalog.home)?;
                locks.pin()?;
                (self.locks.get_or_init(|| locks), COURTESY)
            }
        };
        let wait = Wait::new(self.context);
        wait.until(name, &|| locks.holder(Lock::Writer(name)), || {
            let may_pass = !locks.is_held_alone(Lock::Gate(name))?
                || wait.elapsed() >= courtesy.min(wait.limit() / 2);
            Ok(may_pass && locks.try_take(Lock::Data(name), Mode::Shared)?)
        })?;
        locks.pin_table(name)
    }
}
