//! The embedded catalog's open transactions: a small file for each, which its process keeps locked.
//!
//! Nothing here is synced. No file of a table bears a write's id until the commit that also stores
//! that id in the table's entry, so the id of a writer that died can be given out again.

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use skep_types::{Error, QueryContext, Result};

use super::contract::{Claim, Manager, Open, Race, aborted};
use super::pulse::Pulse;
use super::reports::{CompactionReport, LockReport, TxnReport, now};
use crate::machine::host_name;
use crate::model::{Table, TableName};
use crate::waiting::{SOMEONE, Wait};

const FOLDER: &str = "transactions";
/// Holds the last transaction's id. Whoever reads or writes the folder locks it.
const LAST: &str = "last";
const COMPACTIONS: &str = "compactions";
const MOST_COMPACTIONS: usize = 100;
/// How soon a statement notices that it has been aborted.
const WATCH: Duration = Duration::from_millis(100);

pub(crate) struct Registry(PathBuf);

#[derive(Serialize, Deserialize)]
struct Entry {
    phase: Phase,
    started: i64,
    user: String,
    process: u32,
    claims: Vec<Claimed>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Phase {
    Open,
    Aborted,
    Committing,
}

#[derive(Serialize, Deserialize)]
struct Claimed {
    table: TableName,
    claim: Claim,
    /// It is drawn once the table's lock has been taken, at this time.
    write: Option<(i64, i64)>,
}

struct Registered {
    registry: Registry,
    id: i64,
    file: File,
    pulse: Pulse,
}

fn load<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

fn save(file: &File, value: &impl Serialize) -> io::Result<()> {
    let bytes = serde_json::to_vec(value)?;
    file.write_all_at(&bytes, 0)?;
    file.set_len(bytes.len() as u64)
}

fn open_to_write(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)
}

impl Registry {
    pub fn new(home: &Path) -> Self {
        Self(home.join(FOLDER))
    }

    fn fault(&self, cause: io::Error) -> Error {
        Error::file("update", &self.0, cause)
    }

    /// Gives [`LAST`], locked.
    fn enter(&self, context: &QueryContext) -> Result<File> {
        let path = self.0.join(LAST);
        let file = open_to_write(&path).or_else(|cause| match cause.kind() {
            ErrorKind::NotFound => fs::create_dir_all(&self.0).and_then(|()| open_to_write(&path)),
            _ => File::open(&path).map_err(|_| cause),
        });
        let file = file.map_err(|cause| self.fault(cause))?;
        Wait::brief(context).until(&"the catalog", &|| SOMEONE.into(), || {
            match file.try_lock() {
                Err(TryLockError::Error(cause)) => Err(self.fault(cause)),
                taken => Ok(taken.is_ok()),
            }
        })?;
        Ok(file)
    }

    /// By id. It deletes those of processes that have died. The caller has entered.
    fn live(&self) -> Result<BTreeMap<i64, Entry>> {
        let mut live = BTreeMap::new();
        for found in fs::read_dir(&self.0).map_err(|cause| self.fault(cause))?.flatten() {
            let (name, path) = (found.file_name(), found.path());
            let Some(id) = name.to_str().and_then(|name| name.parse().ok()) else { continue };
            match File::open(&path).is_ok_and(|file| file.try_lock().is_ok()) {
                true => _ = fs::remove_file(path),
                false => live.extend(load(&path).map(|entry| (id, entry))),
            }
        }
        Ok(live)
    }

    fn listed(&self, context: &QueryContext) -> Result<BTreeMap<i64, Entry>> {
        match self.0.exists() {
            true => self.enter(context).and_then(|_entered| self.live()),
            false => Ok(BTreeMap::new()),
        }
    }

    /// What the open transactions are doing to a table, each with its write's id if it has one.
    pub fn claims_on(
        &self,
        table: &TableName,
        context: &QueryContext,
    ) -> Result<Vec<(Claim, Option<i64>)>> {
        let claims = self.listed(context)?.into_values().flat_map(|entry| entry.claims);
        let own = claims.filter(|claimed| claimed.table == *table);
        Ok(own.map(|claimed| (claimed.claim, claimed.write.map(|(id, _)| id))).collect())
    }

    /// The last few that skep has done here, the oldest first.
    pub fn own_compactions(&self, context: &QueryContext) -> Result<Vec<CompactionReport>> {
        let _entered = self.0.exists().then(|| self.enter(context)).transpose()?;
        Ok(load(&self.0.join(COMPACTIONS)).unwrap_or_default())
    }

    pub fn note_compactions(
        &self,
        new: Vec<CompactionReport>,
        context: &QueryContext,
    ) -> Result<()> {
        let (_entered, path) = (self.enter(context)?, self.0.join(COMPACTIONS));
        let mut all: Vec<CompactionReport> = load(&path).unwrap_or_default();
        for report in new {
            let id = all.last().map_or(1, |last| last.id + 1);
            all.push(CompactionReport { id, worker: Some(host_name()), ..report });
        }
        let kept = &all[all.len().saturating_sub(MOST_COMPACTIONS)..];
        open_to_write(&path).and_then(|file| save(&file, &kept)).map_err(|cause| self.fault(cause))
    }
}

impl Manager for Registry {
    fn open(self: Box<Self>, context: &QueryContext) -> Result<Box<dyn Open>> {
        let (mut last, mut text) = (self.enter(context)?, String::new());
        let _ = last.read_to_string(&mut text);
        let id = self.live()?.into_keys().fold(text.parse().unwrap_or(0), i64::max) + 1;
        let (user, process) = (context.user.clone(), std::process::id());
        let entry = Entry { phase: Phase::Open, started: now(), user, process, claims: Vec::new() };
        let path = self.0.join(id.to_string());
        let register = || {
            save(&last, &id)?;
            let file = open_to_write(&path)?;
            file.lock().and_then(|()| save(&file, &entry)).map(|()| file)
        };
        let file = register().map_err(|cause| self.fault(cause))?;
        let is_open = move || load(&path).is_none_or(|entry: Entry| entry.phase != Phase::Aborted);
        let pulse = Pulse::start(id, WATCH, context, is_open)?;
        Ok(Box::new(Registered { registry: *self, id, file, pulse }))
    }

    fn transactions(&self, context: &QueryContext) -> Result<Vec<TxnReport>> {
        let report = |(id, Entry { phase, started, user, .. })| {
            let is_aborted = phase == Phase::Aborted;
            TxnReport { id, is_aborted, started, last_heartbeat: now(), user, host: host_name() }
        };
        Ok(self.listed(context)?.into_iter().map(report).collect())
    }

    fn locks(&self, context: &QueryContext) -> Result<Vec<LockReport>> {
        let mut locks = Vec::new();
        for (id, entry) in self.listed(context)? {
            for (number, Claimed { table, claim, write }) in (1..).zip(entry.claims) {
                let (kind, acquired) = match claim {
                    Claim::Replace => ("EXCLUSIVE", write.map(|(_, time)| time)),
                    Claim::ChangeRows => ("SHARED_WRITE", write.map(|(_, time)| time)),
                    _ => ("SHARED_READ", Some(entry.started)),
                };
                locks.push(LockReport {
                    id: format!("{id}.{number}"),
                    database: table.database,
                    table: Some(table.table),
                    acquired,
                    kind,
                    txn: Some(id),
                    user: entry.user.clone(),
                    host: host_name(),
                    agent: format!("process {}", entry.process),
                    ..LockReport::default()
                });
            }
        }
        Ok(locks)
    }

    fn abort(&self, id: i64, context: &QueryContext) -> Result<()> {
        let _entered = self.enter(context)?;
        let refusal = |reason| Error::execution(format!("transaction {id} {reason}"));
        let mut entry = self.live()?.remove(&id).ok_or_else(|| refusal("is not open"))?;
        if std::mem::replace(&mut entry.phase, Phase::Aborted) == Phase::Committing {
            return Err(refusal("is being committed, and can no longer be aborted"));
        }
        let file = OpenOptions::new().write(true).open(self.0.join(id.to_string()));
        file.and_then(|file| save(&file, &entry)).map_err(|cause| self.fault(cause))
    }
}

impl Registered {
    /// `change` gets its own entry, and those of the others.
    fn edit<T>(
        &self,
        context: &QueryContext,
        change: impl FnOnce(&mut Entry, BTreeMap<i64, Entry>) -> Result<T>,
    ) -> Result<T> {
        let _entered = self.registry.enter(context)?;
        let mut others = self.registry.live()?;
        let own = others.remove(&self.id).filter(|own| own.phase != Phase::Aborted);
        let mut own = own.ok_or_else(|| aborted(self.id))?;
        let outcome = change(&mut own, others)?;
        save(&self.file, &own).map(|()| outcome).map_err(|cause| self.registry.fault(cause))
    }
}

impl Open for Registered {
    /// It only notes them. Those who must wait for each other reserve their tables.
    fn lock(&mut self, claims: &[(&Table, Claim)], context: &QueryContext) -> Result<Race> {
        let claimed = |&(table, claim): &(&Table, _)| Claimed {
            table: table.name.clone(),
            claim,
            write: None,
        };
        self.edit(context, |own, _| {
            own.claims.extend(claims.iter().map(claimed));
            Ok(Race::Won)
        })
    }

    /// A writer's file goes only after its commit, so its id is found there, or else by `least`.
    fn write_id(
        &mut self,
        table: &TableName,
        least: &dyn Fn() -> Result<i64>,
        context: &QueryContext,
    ) -> Result<i64> {
        self.edit(context, |own, others| {
            let claims = others.into_values().flat_map(|entry| entry.claims);
            let taken =
                claims.filter(|other| other.table == *table).filter_map(|other| other.write);
            let id = taken.fold(least()?, |id, (taken, _)| id.max(taken + 1));
            let claims = own.claims.iter_mut().filter(|claimed| claimed.table == *table);
            claims.for_each(|claimed| claimed.write = Some((id, now())));
            Ok(id)
        })
    }

    fn seal(&mut self, context: &QueryContext) -> Result<()> {
        self.edit(context, |own, _| {
            own.phase = Phase::Committing;
            Ok(())
        })
    }

    fn abortion(&self) -> Option<Error> {
        self.pulse.is_aborted().then(|| aborted(self.id))
    }
}

impl Drop for Registered {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.registry.0.join(self.id.to_string()));
    }
}
