//! What a statement asks of the catalog about transactions.

use std::sync::Arc;

use skep_types::{Error, QueryContext, Result};

use super::contract::{Claim, Horizon, Manager, Race};
use super::registry::Registry;
use super::reports::{CompactionReport, LockReport, TxnReport};
use super::state::{State, Txn};
use crate::catalog::Catalog;
use crate::model::{Table, TableName};

impl Catalog {
    /// That of the running statement, which the caller must hold for as long as it needs it.
    pub fn txn(&self) -> Arc<Txn> {
        let txn = self.held_txn().unwrap_or_default();
        self.txn.replace(Arc::downgrade(&txn));
        txn
    }

    /// The same, if any part of the statement holds one.
    pub fn held_txn(&self) -> Option<Arc<Txn>> {
        self.txn.borrow().upgrade()
    }

    /// Whether a write's files go into the table first, and show once its transaction commits.
    pub fn commits_apart(&self, table: &Table) -> bool {
        self.is_metastore() && self.is_managing(table)
    }

    fn is_managing(&self, table: &Table) -> bool {
        table.transactional().is_some() && !table.temporary && !self.rehearsing
    }

    /// The tables that the statement's transaction has locked in a Metastore, to write them.
    pub fn written_apart(&self) -> Vec<TableName> {
        let Some(txn) = self.held_txn().filter(|_| self.is_metastore()) else { return Vec::new() };
        let state = txn.state();
        let written = state.claims.iter().filter(|(_, claim)| **claim >= Claim::Add);
        written.map(|(table, _)| table.clone()).collect()
    }

    /// Has the table locked, with the statement's others, when the first is read.
    pub fn will_read(&self, txn: &Txn, table: &Table) {
        txn.state().to_read.extend(self.commits_apart(table).then(|| table.clone()));
    }

    /// In a Metastore it waits for the locks. Tables that are not transactional are passed over.
    pub fn claim(
        &self,
        txn: &Txn,
        claims: &[(&Table, Claim)],
        context: &QueryContext,
    ) -> Result<()> {
        let claims = Vec::from_iter(claims.iter().copied().filter(|(t, _)| self.is_managing(t)));
        if claims.is_empty() {
            return Ok(());
        }
        let race = self.lock(&mut txn.state(), &claims, context)?;
        if claims.iter().any(|(_, claim)| *claim >= Claim::ChangeRows) {
            txn.state().horizons.clear();
        }
        if race == Race::Lost { Err(txn.lose(&claims[0].0.name)) } else { Ok(()) }
    }

    /// The tables that it is going to read are locked in the same request. Two statements that each
    /// overwrite what the other reads would otherwise wait for each other.
    fn lock(
        &self,
        state: &mut State,
        claims: &[(&Table, Claim)],
        context: &QueryContext,
    ) -> Result<Race> {
        let (to_read, mut claims) = (std::mem::take(&mut state.to_read), claims.to_vec());
        for table in &to_read {
            let is_held = state.claims.contains_key(&table.name)
                || self.reserved.borrow().contains(&table.name)
                || claims.iter().any(|(other, _)| other.name == table.name);
            claims.extend((!is_held).then_some((table, Claim::Read)));
        }
        if claims.is_empty() {
            return Ok(Race::Won);
        }
        let open = match &mut state.open {
            Some(open) => open,
            unopened => unopened.insert(self.manager()?.open(context)?),
        };
        let race = open.lock(&claims, context)?;
        state.claims.extend(claims.iter().map(|(table, claim)| (table.name.clone(), *claim)));
        Ok(race)
    }

    /// Which writes the statement sees. Their files stay until `txn` ends.
    pub fn horizon(&self, txn: &Txn, table: &Table, context: &QueryContext) -> Result<Horizon> {
        let (state, name) = (&mut *txn.state(), &table.name);
        if let Some(known) = state.horizons.get(name) {
            return Ok(known.clone());
        } else if !self.commits_apart(table) || self.reserved.borrow().contains(name) {
            return self.horizon_now(table);
        }
        state.to_read.push(table.clone());
        self.lock(state, &[], context)?;
        let open = state.open.as_mut().ok_or_else(|| Error::internal("no transaction is open"))?;
        let horizon = open.horizon(name)?;
        state.horizons.insert(name.clone(), horizon.clone());
        Ok(horizon)
    }

    /// Which writes have been committed by now. It keeps no file from going.
    pub fn horizon_now(&self, table: &Table) -> Result<Horizon> {
        match self.commits_apart(table) {
            true => self.manager()?.horizon(&table.name),
            false => Ok(Horizon::ALL),
        }
    }

    /// The id of the transaction's write to a table that it has claimed. Outside a Metastore it is
    /// higher than what `used` gives.
    pub fn write_id(
        &self,
        txn: &Txn,
        table: &Table,
        used: &dyn Fn() -> Result<i64>,
        context: &QueryContext,
    ) -> Result<i64> {
        let (state, name) = (&mut *txn.state(), &table.name);
        let least = || {
            let stored = self.table_among(name, table.temporary)?;
            Ok(stored.and_then(|stored| stored.last_write).unwrap_or(0).max(used()?) + 1)
        };
        let is_claimed = state.claims.get(name).is_some_and(|claim| *claim >= Claim::Add);
        let id = match (state.write_ids.get(name), &mut state.open) {
            (Some(id), _) => *id,
            _ if !self.is_managing(table) => least()?,
            (_, Some(open)) if is_claimed => open.write_id(name, &least, context)?,
            _ => return Err(Error::internal(format_args!("{name} is written without a claim"))),
        };
        state.write_ids.insert(name.clone(), id);
        Ok(id)
    }

    /// What this machine's open transactions are doing to a table of the embedded catalog, each with
    /// its write's id if it has one.
    pub fn claims_on(
        &self,
        table: &Table,
        context: &QueryContext,
    ) -> Result<Vec<(Claim, Option<i64>)>> {
        match self.is_managing(table) && !self.is_metastore() {
            true => Registry::new(&self.home).claims_on(&table.name, context),
            false => Ok(Vec::new()),
        }
    }

    pub fn transactions(&self, context: &QueryContext) -> Result<Vec<TxnReport>> {
        self.backend.manager().map_or(Ok(Vec::new()), |manager| manager.transactions(context))
    }

    pub fn table_locks(&self, context: &QueryContext) -> Result<Vec<LockReport>> {
        self.backend.manager().map_or(Ok(Vec::new()), |manager| manager.locks(context))
    }

    /// A Metastore's own, and then those that skep has done on this machine.
    pub fn compactions(&self, context: &QueryContext) -> Result<Vec<CompactionReport>> {
        let Some(manager) = self.backend.manager() else { return Ok(Vec::new()) };
        Ok([manager.compactions()?, Registry::new(&self.home).own_compactions(context)?].concat())
    }

    pub fn note_compactions(
        &self,
        done: Vec<CompactionReport>,
        context: &QueryContext,
    ) -> Result<()> {
        match done.is_empty() || self.rehearsing {
            true => Ok(()),
            false => Registry::new(&self.home).note_compactions(done, context),
        }
    }

    pub fn abort(&self, id: i64, context: &QueryContext) -> Result<()> {
        self.backend.manager().map_or(Ok(()), |manager| manager.abort(id, context))
    }

    fn manager(&self) -> Result<Box<dyn Manager>> {
        self.backend.manager().ok_or_else(|| Error::internal("the catalog has no transactions"))
    }
}
