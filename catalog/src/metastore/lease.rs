//! The Metastore's lock on the tables of a commit, which keeps out writers on other machines.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use skep_types::{Error, QueryContext, Result};
use skep_wire::{arguments, record};

use super::Metastore;
use super::fields::lock;
use super::locking::{HEARTBEAT, Locker, Token, component};
use super::txn_fields::{lock_type, operation};
use crate::TableName;
use crate::backend::Hold;

/// A holder whose heartbeats have failed for this long stops, before anyone can take its place.
const DOUBT: Duration = Duration::from_secs(40);

/// Dropping it releases the lock.
pub(super) struct Lease<'a> {
    locker: Locker<'a>,
    id: i64,
    /// When the last heartbeat that arrived was sent.
    renewed: Arc<Mutex<Instant>>,
    /// Dropping it ends the heartbeats.
    beating: Option<Sender<()>>,
    token: Token,
}

impl Metastore {
    /// `None` if the Metastore has no locks, or if the wait ended because it was not `wanted`.
    pub(super) fn lease(
        &self,
        tables: &[TableName],
        context: &QueryContext,
        wanted: impl Fn() -> Result<bool>,
    ) -> Result<Option<Lease<'_>>> {
        if self.lockless.get() {
            return Ok(None);
        }
        let (locker, token) =
            (Locker { client: &self.client, home: &self.home }, Token::new(&self.home)?);
        let alone = |table| component(table, lock_type::EXCLUSIVE, operation::NO_TRANSACTION);
        let sent = Instant::now();
        let state = match locker.request(tables.iter().map(alone).collect(), None, &token) {
            Ok(state) => state,
            // If the lock was granted, the token shows the next writer that it is dead.
            Err(fault) if !fault.is_refusal() => return Err(fault.into()),
            Err(fault) => {
                token.retire();
                // A schema that the Metastore made for itself lacks the tables of locks.
                let listed = || self.client.ask("show_locks", arguments![record! {}]);
                if !listed().is_err_and(|fault| fault.is_refusal()) {
                    return Err(fault.into());
                }
                self.lockless.set(true);
                return Ok(None);
            }
        };
        let (id, renewed) =
            (state.integer(lock::ID).unwrap_or_default(), Arc::new(Mutex::new(sent)));
        let mut lease = Lease { locker, id, renewed, beating: None, token };
        let Some(acquired) = lease.locker.wait((state, sent), tables, context, wanted)? else {
            return Ok(None);
        };
        lease.start_beating(acquired)?;
        Ok(Some(lease))
    }
}

impl Hold for Lease<'_> {
    fn check(&self) -> Result<()> {
        match self.renewed.lock().is_ok_and(|renewed| renewed.elapsed() < DOUBT) {
            true => Ok(()),
            false => {
                Err(Error::execution("the Metastore's lock on the table could not be renewed"))
            }
        }
    }
}

impl Lease<'_> {
    fn start_beating(&mut self, acquired: Instant) -> Result<()> {
        self.renewed = Arc::new(Mutex::new(acquired));
        let (client, id, renewed) = (self.locker.client.sibling(), self.id, self.renewed.clone());
        let (beating, stopped) = mpsc::channel();
        let beat = move || {
            while stopped.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                let sent = Instant::now();
                let beat = client.ask("heartbeat", arguments![record! { lock::ID => id }]);
                match renewed.lock() {
                    Ok(mut renewed) if renewed.elapsed() < DOUBT => {
                        *renewed = if beat.is_ok() { sent } else { *renewed };
                    }
                    _ => break,
                }
            }
        };
        let started = thread::Builder::new().spawn(beat);
        started.map_err(|e| Error::execution(format!("cannot start a thread: {e}")))?;
        self.beating = Some(beating);
        Ok(())
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        if self.locker.unlock(self.id).is_ok() {
            self.token.retire();
        }
    }
}
