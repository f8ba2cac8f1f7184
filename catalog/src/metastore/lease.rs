//! The Metastore's lock on the tables of a commit, which keeps out writers on other machines.
//!
//! Many Metastores never expire a lock, so a writer that waits removes those of dead skep
//! processes itself: at once if it can see that the process has gone, and otherwise once the
//! heartbeats have stopped for [`EXPIRY`].

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use skep_types::{Error, QueryContext, Result};
use skep_wire::{Record, arguments, record};

use super::Metastore;
use super::client::{Called, Client};
use super::fields::{lock, lock_component, lock_request, reply, response, show_locks, shown_lock};
use crate::TableName;
use crate::backend::Hold;
use crate::waiting::{SOMEONE, Wait};

const HEARTBEAT: Duration = Duration::from_secs(10);
const EXPIRY: Duration = Duration::from_secs(60);
/// A holder whose heartbeats have failed for this long stops, before anyone can take its place.
const DOUBT: Duration = Duration::from_secs(40);

/// A lock's agent is this and a token, which names a file that its process keeps locked.
const AGENT: &str = "skep-";
const TOKENS: &str = "leases";

const ACQUIRED: i64 = 1;

/// Dropping it releases the lock.
pub(super) struct Lease<'a> {
    client: &'a Client,
    id: i64,
    /// When the last heartbeat that arrived was sent.
    renewed: Arc<Mutex<Instant>>,
    /// Dropping it ends the heartbeats.
    beating: Option<Sender<()>>,
    token: (PathBuf, File),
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
        let token = format!("{:016x}", fastrand::u64(..));
        let path = self.home.join(TOKENS).join(&token);
        let file = fs::create_dir_all(self.home.join(TOKENS)).and_then(|()| File::create(&path));
        let file = file.and_then(|file| file.lock().map(|()| file));
        let file = file.map_err(|e| Error::file("create", &path, e))?;
        let mut sent = Instant::now();
        let mut state = match self.request_lock(tables, &token) {
            Ok(state) => state,
            // If the lock was granted, the file shows the next writer that it is dead.
            Err(fault) if !fault.is_refusal() => return Err(fault.into()),
            Err(fault) => {
                let _ = fs::remove_file(&path);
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
        let mut lease =
            Lease { client: &self.client, id, renewed, beating: None, token: (path, file) };
        let (start, mut is_wanted) = (sent, true);
        let names = Vec::from_iter(tables.iter().map(TableName::to_string));
        let holder = || self.holder(tables, id).unwrap_or_else(|| SOMEONE.into());
        Wait::new(context).until(&names.join(" or "), &holder, || {
            let pause = (start.elapsed() / 8).min(Duration::from_secs(1));
            if state.integer(lock::STATE) != Some(ACQUIRED) && sent.elapsed() >= pause {
                is_wanted = wanted()?;
                tables.iter().try_for_each(|table| self.remove_dead_locks(table, id))?;
                sent = Instant::now();
                let request = arguments![record! { lock::ID => id }];
                state = self.client.ask("check_lock", request)?.take_record(reply::RESULT);
            }
            Ok(state.integer(lock::STATE) == Some(ACQUIRED) || !is_wanted)
        })?;
        if !is_wanted {
            return Ok(None);
        }
        lease.start_beating(sent)?;
        Ok(Some(lease))
    }

    fn request_lock(&self, tables: &[TableName], token: &str) -> Called<Record> {
        const EXCLUSIVE: i32 = 3;
        const TABLE_LEVEL: i32 = 2;
        const NO_TRANSACTION: i32 = 6;
        let component = |TableName { database, table }: &TableName| {
            record! {
                lock_component::TYPE => EXCLUSIVE,
                lock_component::LEVEL => TABLE_LEVEL,
                lock_component::DATABASE => plain(database),
                lock_component::TABLE => plain(table),
                lock_component::OPERATION => NO_TRANSACTION,
            }
        };
        let request = record! {
            lock_request::COMPONENTS => Vec::from_iter(tables.iter().map(component)),
            lock_request::USER => plain(&self.client.user),
            lock_request::HOST => plain(&crate::machine::host_name()),
            lock_request::AGENT => format!("{AGENT}{token}"),
        };
        Ok(self.client.tell("lock", arguments![request])?.take_record(reply::RESULT))
    }

    fn locks_on(&self, table: &TableName) -> Called<Vec<Record>> {
        let request = record! {
            show_locks::DATABASE => plain(&table.database),
            show_locks::TABLE => plain(&table.table),
        };
        let mut reply = self.client.ask("show_locks", arguments![request])?;
        Ok(reply.take_record(reply::RESULT).into_records(response::CONTENT))
    }

    /// Who has the oldest of the other locks on the tables.
    fn holder(&self, tables: &[TableName], own: i64) -> Option<String> {
        let locks = tables.iter().flat_map(|table| self.locks_on(table)).flatten();
        let others = locks.filter_map(|lock| Some((lock.integer(shown_lock::ID)?, lock)));
        let (id, lock) = others.filter(|(id, _)| *id != own).min_by_key(|(id, _)| *id)?;
        let [user, host] = [shown_lock::USER, shown_lock::HOST].map(|at| plain(&lock.text(at)));
        Some(format!("{user} on {host} (the Metastore's lock {id})"))
    }

    fn remove_dead_locks(&self, table: &TableName, own: i64) -> Result<()> {
        let locks = self.locks_on(table)?;
        // Waiting renews a lock, so its own tells the time by the Metastore's clock.
        let now = locks.iter().find(|lock| lock.integer(shown_lock::ID) == Some(own));
        let now = now.and_then(|lock| lock.integer(shown_lock::LAST_HEARTBEAT)).unwrap_or_default();
        for lock in &locks {
            let agent = lock.text(shown_lock::AGENT);
            let Some(token) = agent.strip_prefix(AGENT) else { continue };
            let path = self.home.join(TOKENS).join(plain(token));
            let has_ended = File::open(&path).is_ok_and(|file| file.try_lock().is_ok());
            let silence =
                now.saturating_sub(lock.integer(shown_lock::LAST_HEARTBEAT).unwrap_or(now));
            if has_ended || silence > EXPIRY.as_millis() as i64 {
                unlock(&self.client, lock.integer(shown_lock::ID).unwrap_or_default())?;
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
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
        let (client, id, renewed) = (self.client.sibling(), self.id, self.renewed.clone());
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
        // If the lock stays, the file shows the next writer on this machine that it is dead.
        if unlock(self.client, self.id).is_ok() {
            let _ = fs::remove_file(&self.token.0);
        }
    }
}

fn unlock(client: &Client, id: i64) -> Called<()> {
    match client.tell("unlock", arguments![record! { lock::ID => id }]) {
        Err(fault) if !fault.is_refusal() => Err(fault),
        // It has gone already.
        _ => Ok(()),
    }
}

/// The Metastore pastes the texts of a lock into its SQL.
fn plain(text: &str) -> String {
    text.chars().filter(|c| c.is_ascii_alphanumeric() || "-_.@".contains(*c)).take(128).collect()
}
