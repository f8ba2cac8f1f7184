//! One statement's transaction, which all of its snapshots and writes share.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use skep_types::{Error, QueryContext, Result};

use super::contract::{Claim, Horizon, Open, Race};
use crate::model::{Table, TableName};

/// It is opened when it is first needed, and ends when its last holder lets go.
#[derive(Default)]
pub struct Txn(Mutex<State>);

#[derive(Default)]
pub(super) struct State {
    pub open: Option<Box<dyn Open>>,
    /// The tables that the statement has looked up, and has not locked yet.
    pub to_read: Vec<Table>,
    pub claims: BTreeMap<TableName, Claim>,
    pub horizons: BTreeMap<TableName, Horizon>,
    pub write_ids: BTreeMap<TableName, i64>,
    /// How many statement numbers have been drawn, by table and series.
    statements: BTreeMap<(TableName, &'static str), u32>,
    pub has_lost: bool,
}

impl Txn {
    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tells apart, from 0 on, the folders of one `series` that the transaction writes in a table.
    pub fn next_statement(&self, table: &TableName, series: &'static str) -> u32 {
        let mut state = self.state();
        let drawn = state.statements.entry((table.clone(), series));
        *drawn.and_modify(|last| *last += 1).or_default()
    }

    /// The error of a statement that has changed nothing, and will go better if it is run again.
    pub fn lose(&self, table: &dyn std::fmt::Display) -> Error {
        self.state().has_lost = true;
        Error::conflict(format!("another statement changed {table} at the same time"))
    }

    pub fn has_lost(&self) -> bool {
        self.state().has_lost
    }

    /// The error of its statement, if it has been aborted from outside.
    pub fn abortion(&self) -> Option<Error> {
        self.state().open.as_ref()?.abortion()
    }

    /// Names the partitions that are about to get files.
    pub fn announce(&self, table: &TableName, partitions: &[String]) -> Result<()> {
        self.state().open.iter_mut().try_for_each(|open| open.announce(table, partitions))
    }

    /// Fails if it has been aborted. It is called just before any file goes into a table.
    pub fn seal(&self, context: &QueryContext) -> Result<()> {
        self.state().open.iter_mut().try_for_each(|open| open.seal(context))
    }

    /// In a Metastore, this makes its files show.
    pub fn commit(&self) -> Result<()> {
        let race = self.state().open.as_mut().map(|open| open.commit()).transpose()?;
        let written = self.state().write_ids.keys().next().cloned();
        match (race, written) {
            (Some(Race::Lost), Some(table)) => Err(self.lose(&table)),
            _ => Ok(()),
        }
    }
}
