//! What a catalog's backend does for transactions.

use serde::{Deserialize, Serialize};
use skep_types::{Error, QueryContext, Result, WriteIds};

use super::reports::{CompactionReport, LockReport, TxnReport};
use crate::model::{Table, TableName};

/// What a statement is going to do to a table. A later one includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Claim {
    Read,
    /// It reads, in order to put the same rows back in fewer files.
    Compact,
    Add,
    /// UPDATE, DELETE or MERGE.
    ChangeRows,
    Replace,
}

/// What a statement sees of a table.
#[derive(Clone, Debug)]
pub struct Horizon {
    pub writes: WriteIds,
    /// The transactions that have committed. Hive 4 names a compaction's folder for its own.
    pub txns: WriteIds,
}

impl Horizon {
    pub const ALL: Self = Self { writes: WriteIds::ALL, txns: WriteIds::ALL };
}

/// How a transaction's wait for its locks, or its commit, has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Race {
    Won,
    /// Another has changed the same rows since this one began. The statement must begin again.
    Lost,
}

pub(crate) trait Manager {
    fn open(self: Box<Self>, context: &QueryContext) -> Result<Box<dyn Open>>;

    /// As of now, for one who holds no lock, or one of another kind.
    fn horizon(&self, _: &TableName) -> Result<Horizon> {
        Ok(Horizon::ALL)
    }

    fn transactions(&self, context: &QueryContext) -> Result<Vec<TxnReport>>;

    fn locks(&self, context: &QueryContext) -> Result<Vec<LockReport>>;

    /// Those that others than skep do.
    fn compactions(&self) -> Result<Vec<CompactionReport>> {
        Ok(Vec::new())
    }

    fn abort(&self, id: i64, context: &QueryContext) -> Result<()>;
}

/// A transaction. Dropping it ends it, and aborts it if it was to write and has not committed.
pub(crate) trait Open: Send {
    /// The locks are taken by the time that it returns, or else by that of [`Self::write_id`].
    fn lock(&mut self, claims: &[(&Table, Claim)], context: &QueryContext) -> Result<Race>;

    /// Every call is answered as of the first, until it locks a table to change or replace rows.
    fn horizon(&mut self, _: &TableName) -> Result<Horizon> {
        Ok(Horizon::ALL)
    }

    /// `least` is the lowest id that is free, as far as the table's entry and files show.
    fn write_id(
        &mut self,
        table: &TableName,
        least: &dyn Fn() -> Result<i64>,
        context: &QueryContext,
    ) -> Result<i64>;

    /// Names the partitions that are about to get files.
    fn announce(&mut self, _: &TableName, _partitions: &[String]) -> Result<()> {
        Ok(())
    }

    /// Fails if it has been aborted. It is called just before any file goes into a table.
    fn seal(&mut self, context: &QueryContext) -> Result<()>;

    fn commit(&mut self) -> Result<Race> {
        Ok(Race::Won)
    }

    /// The error of its statement, if it has been aborted from outside.
    fn abortion(&self) -> Option<Error>;
}

pub(crate) fn aborted(id: i64) -> Error {
    Error::execution(format!("transaction {id} was aborted, and has changed nothing"))
}
