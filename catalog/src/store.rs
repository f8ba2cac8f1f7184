//! The SQLite file: one table of JSON objects, each found by its kind, parent and name.
//!
//! It keeps SQLite's rollback journal, with which a reader creates and writes nothing.

use std::cell::{Cell, OnceCell, RefCell};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rusqlite::{Connection, ErrorCode, OpenFlags, Params, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use skep_types::{Error, QueryContext, Result};

use crate::DEFAULT_DATABASE;
use crate::connections::{Connections, Target};
use crate::last_commit::LastCommit;
use crate::lock::{Lock, Locks};
use crate::waiting::{SOMEONE, Wait};

/// The newest layout of the file and of the objects in it. It is SQLite's `user_version`. Each so
/// far only adds to the one before, so a file is given a version when it first holds what needs that.
pub const FORMAT_VERSION: i64 = 2;
const FIRST_VERSION: i64 = 1;

const SCHEMA: &str = "
    CREATE TABLE objects (kind INTEGER, parent TEXT, name TEXT, lookup TEXT, body TEXT);
    CREATE UNIQUE INDEX by_name ON objects (kind, parent, name);
    CREATE INDEX by_lookup ON objects (kind, parent, lookup, name);";

/// A partition's location without its name at the end, or else the whole of it and a `/`.
const ROOT: &str = "
    CASE WHEN substr(json_extract(body, '$.location'), -length(name) - 1) = '/' || name
    THEN substr(json_extract(body, '$.location'), -length(name) - 1, -1000000)
    ELSE json_extract(body, '$.location') || '/' END";

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Kind {
    Database = 1,
    Table = 2,
    Partition = 3,
    Function = 4,
    Journal = 5,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Change {
    Put {
        kind: Kind,
        parent: String,
        name: String,
        lookup: String,
        body: String,
    },
    Delete {
        kind: Kind,
        parent: String,
        name: String,
    },
    DeleteAll {
        kind: Kind,
        parent: String,
    },
    /// Raises the file's version to this one.
    Upgrade(i64),
}

impl Change {
    pub fn put(kind: Kind, parent: &str, name: &str, lookup: &str, body: &impl Serialize) -> Self {
        let body = serde_json::to_string(body).expect("the catalog's maps have string keys");
        Self::Put { kind, parent: parent.into(), name: name.into(), lookup: lookup.into(), body }
    }

    pub fn delete(kind: Kind, parent: &str, name: &str) -> Self {
        Self::Delete { kind, parent: parent.into(), name: name.into() }
    }
}

/// Reads as empty until something is written.
pub(crate) struct Store {
    path: PathBuf,
    connection: OnceCell<Connection>,
    /// The file that was at the path when the statement began.
    attached_to: Option<Target>,
    /// Whether the file is known to have its schema.
    is_ready: Cell<bool>,
    last_commit: RefCell<LastCommit>,
    /// Of the statement that it works for.
    context: RefCell<QueryContext>,
}

impl Store {
    pub fn new(path: PathBuf) -> Self {
        let (connection, is_ready, last_commit, context) = Default::default();
        Self { path, connection, attached_to: None, is_ready, last_commit, context }
    }

    pub fn attach(&mut self, idle: &Connections) {
        let path = self.path.clone();
        self.attached_to = (self.path.metadata().ok()).map(|file| Target::File {
            path,
            device: file.dev(),
            inode: file.ino(),
        });
        let kept =
            self.attached_to.as_ref().and_then(|target| idle.take::<(Connection, bool)>(target));
        self.is_ready.set(kept.as_ref().is_some_and(|(_, is_ready)| *is_ready));
        self.connection = kept.map_or_else(OnceCell::new, |(connection, _)| connection.into());
    }

    pub fn detach(&mut self, idle: &Connections) {
        if let (Some(target), Some(connection)) = (self.attached_to.take(), self.connection.take())
        {
            idle.put(target, (connection, self.is_ready.get()));
        }
        self.is_ready.set(false);
    }

    pub fn work_for(&self, context: &QueryContext) {
        self.context.borrow_mut().clone_from(context);
    }

    pub fn exists(&self) -> Result<bool> {
        Ok(self.read(|_| Ok(()))?.is_some())
    }

    pub fn get<T: DeserializeOwned>(
        &self,
        kind: Kind,
        parent: &str,
        name: &str,
    ) -> Result<Option<T>> {
        Ok(self.get_each(kind, parent, &[name])?.pop())
    }

    /// The objects of these names that exist.
    pub fn get_each<T: DeserializeOwned>(
        &self,
        kind: Kind,
        parent: &str,
        names: &[impl AsRef<str>],
    ) -> Result<Vec<T>> {
        let sql = "SELECT body FROM objects WHERE kind = ?1 AND parent = ?2 AND name = ?3";
        let bodies = self.read(|connection| {
            // Within one transaction SQLite locks the file once, not once for each name.
            let _transaction =
                (names.len() > 1).then(|| connection.unchecked_transaction()).transpose()?;
            let (mut statement, mut bodies) = (connection.prepare_cached(sql)?, Vec::new());
            for name in names {
                let mut rows = statement.query(params![kind as i64, parent, name.as_ref()])?;
                if let Some(row) = rows.next()? {
                    bodies.push(serde_json::from_str(row.get_ref(0)?.as_str()?));
                }
            }
            Ok(bodies)
        })?;
        bodies.into_iter().flatten().map(|body| body.map_err(|e| self.error("read", e))).collect()
    }

    /// A table, and the lookup key of each journal, which a query needs together.
    pub fn table_and_journals<T: DeserializeOwned>(
        &self,
        database: &str,
        name: &str,
    ) -> Result<(Option<T>, Vec<String>)> {
        let sql = "SELECT NULL, lookup FROM objects WHERE kind = ?1 AND parent = ''
            UNION ALL SELECT body, NULL FROM objects WHERE kind = ?2 AND parent = ?3 AND name = ?4";
        let params = params![Kind::Journal as i64, Kind::Table as i64, database, name];
        let rows: Vec<(Option<String>, Option<String>)> =
            self.select(sql, params, |row| Ok((row.get(0)?, row.get(1)?)))?;
        let table = rows.iter().find_map(|(body, _)| body.as_deref()).map(serde_json::from_str);
        let table = table.transpose().map_err(|e| self.error("read", e))?;
        Ok((table, rows.into_iter().filter_map(|(_, lookup)| lookup).collect()))
    }

    /// In the order of their names.
    pub fn all<T: DeserializeOwned>(&self, kind: Kind, parent: &str) -> Result<Vec<T>> {
        let sql = "SELECT body FROM objects WHERE kind = ?1 AND parent = ?2 ORDER BY name";
        self.parsed(self.select(sql, params![kind as i64, parent], |row| row.get(0))?)
    }

    /// The tables of all databases that have this lookup key. It takes one search for each database.
    pub fn tables_with_key<T: DeserializeOwned>(&self, key: &str) -> Result<Vec<T>> {
        let sql = "SELECT body FROM objects INDEXED BY by_lookup WHERE kind = ?1 AND lookup = ?2
            AND parent IN (SELECT name FROM objects WHERE kind = ?3 UNION SELECT ?4)";
        let params = params![Kind::Table as i64, key, Kind::Database as i64, DEFAULT_DATABASE];
        self.parsed(self.select(sql, params, |row| row.get(0))?)
    }

    fn parsed<T: DeserializeOwned>(&self, bodies: Vec<String>) -> Result<Vec<T>> {
        let parse = |body: &String| serde_json::from_str(body).map_err(|e| self.error("read", e));
        bodies.iter().map(parse).collect()
    }

    pub fn names(&self, kind: Kind, parent: &str) -> Result<Vec<String>> {
        let sql = "SELECT name FROM objects WHERE kind = ?1 AND parent = ?2 ORDER BY name";
        self.select(sql, params![kind as i64, parent], |row| row.get(0))
    }

    /// The first few of the names that come after one.
    pub fn names_after(
        &self,
        kind: Kind,
        parent: &str,
        after: &str,
        most: usize,
    ) -> Result<Vec<String>> {
        let sql = "SELECT name FROM objects WHERE kind = ?1 AND parent = ?2 AND name > ?3
            ORDER BY name LIMIT ?4";
        self.select(sql, params![kind as i64, parent, after, most as i64], |row| row.get(0))
    }

    /// The name and lookup key of each object whose lookup key starts with `prefix`.
    pub fn look_up(&self, kind: Kind, parent: &str, prefix: &str) -> Result<Vec<(String, String)>> {
        let sql = "SELECT name, lookup FROM objects INDEXED BY by_lookup
            WHERE kind = ?1 AND parent = ?2 AND lookup >= ?3 AND lookup < ?3 || x'ff'";
        self.select(sql, params![kind as i64, parent, prefix], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The names and locations of the first few partitions of a table.
    pub fn partition_locations(&self, table: &str, most: usize) -> Result<Vec<(String, String)>> {
        let sql = "SELECT name, json_extract(body, '$.location') FROM objects
            WHERE kind = ?1 AND parent = ?2 LIMIT ?3";
        let params = params![Kind::Partition as i64, table, most as i64];
        self.select(sql, params, |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The names and locations of the partitions that are not at `root/name`.
    pub fn partitions_outside(&self, table: &str, root: &str) -> Result<Vec<(String, String)>> {
        let kind = Kind::Partition as i64;
        let index = format!(
            "CREATE INDEX IF NOT EXISTS by_root ON objects (kind, parent, ({ROOT}), name)
            WHERE kind = {kind}"
        );
        // Only large tables need it, and a catalog that may not be written is searched without.
        let _ = self.connection.get().map(|connection| connection.execute_batch(&index));
        let select =
            format!("SELECT name, {ROOT} FROM objects WHERE kind = {kind} AND parent = ?1 AND");
        let sql = format!("{select} {ROOT} < ?2 UNION ALL {select} {ROOT} > ?2");
        self.select(&sql, params![table, root], |row| {
            let (name, root): (String, String) = (row.get(0)?, row.get(1)?);
            let location = if root.ends_with('/') { root } else { format!("{root}/{name}") };
            Ok((name, location))
        })
    }

    /// Makes all of the changes durably, or none.
    pub fn apply<'a>(&self, changes: impl IntoIterator<Item = &'a Change>) -> Result<()> {
        let connection = self.connect(OpenFlags::SQLITE_OPEN_CREATE)?;
        let is_new = !self.exists()?;
        // Emptying SQLite's journal commits with one sync fewer than deleting it safely does.
        self.insist(connection, "PRAGMA journal_mode = TRUNCATE; PRAGMA fullfsync = ON")?;
        self.insist(connection, "BEGIN IMMEDIATE")?;
        let run = || {
            // Only the holder of the commit lock comes here, so no other makes the schema.
            if is_new {
                let sql = format!("{SCHEMA} PRAGMA user_version = {FIRST_VERSION}");
                connection.execute_batch(&sql)?;
            }
            for change in changes {
                match change {
                    Change::Put { kind, parent, name, lookup, body } => connection
                        .prepare_cached("INSERT OR REPLACE INTO objects VALUES (?, ?, ?, ?, ?)")?
                        .execute(params![*kind as i64, parent, name, lookup, body]),
                    Change::Delete { kind, parent, name } => connection
                        .prepare_cached(
                            "DELETE FROM objects WHERE kind = ? AND parent = ? AND name = ?",
                        )?
                        .execute(params![*kind as i64, parent, name]),
                    Change::DeleteAll { kind, parent } => connection
                        .prepare_cached("DELETE FROM objects WHERE kind = ? AND parent = ?")?
                        .execute(params![*kind as i64, parent]),
                    Change::Upgrade(needed) if version_of(connection)? < *needed => {
                        connection.pragma_update(None, "user_version", needed).map(|()| 0)
                    }
                    Change::Upgrade(_) => Ok(0),
                }?;
            }
            Ok::<_, rusqlite::Error>(())
        };
        let made = run().map_err(|e| self.error("update", e));
        made.and_then(|()| self.insist(connection, "COMMIT"))
            .inspect_err(|_| _ = connection.execute_batch("ROLLBACK"))
    }

    /// Repeats a statement for as long as the file's readers keep it from running.
    fn insist(&self, connection: &Connection, sql: &str) -> Result<()> {
        let attempt = || match connection.execute_batch(sql) {
            Err(error) if is_busy(&error) => Ok(false),
            done => done.map(|()| true).map_err(|e| self.error("update", e)),
        };
        Wait::brief(&self.context.borrow()).until(&Lock::Commit, &|| SOMEONE.into(), attempt)
    }

    fn select<T>(
        &self,
        sql: &str,
        params: impl Params + Copy,
        read: impl Fn(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let rows = self.read(|file| file.prepare_cached(sql)?.query_map(params, &read)?.collect());
        rows.map(Option::unwrap_or_default)
    }

    /// `None` until the file has its schema.
    fn read<T>(&self, work: impl Fn(&Connection) -> rusqlite::Result<T>) -> Result<Option<T>> {
        let exists = || self.path.try_exists().map_err(|e| self.error("open", e));
        if self.connection.get().is_none() && !exists()? {
            return Ok(None);
        }
        let attempt = |connection: &Connection| {
            let version = match self.is_ready.get() {
                true => FORMAT_VERSION,
                false => version_of(connection)?,
            };
            let is_known = (FIRST_VERSION..=FORMAT_VERSION).contains(&version);
            Ok((version, is_known.then(|| work(connection)).transpose()?))
        };
        let (connection, context) = (self.connect(OpenFlags::empty())?, self.context.borrow());
        let wait = Wait::brief(&context);
        let outcome = loop {
            match attempt(connection) {
                Err(error) if is_busy(&error) => {}
                outcome => break outcome,
            }
            if let Some(copy) =
                self.last_commit.borrow_mut().copy(&self.path, &context.host.temp_folder)
            {
                break attempt(copy);
            }
            let locks = || Locks::for_reading(self.path.parent().unwrap_or(&self.path));
            wait.pause(&Lock::Commit, &|| {
                locks().map_or(SOMEONE.into(), |locks| locks.holder(Lock::Commit))
            })?;
        };
        let (version, found) = outcome.map_err(|e| self.error("read", e))?;
        if version != 0 && found.is_none() {
            let cause = format_args!(
                "it has format version {version}, and this skep reads version {FORMAT_VERSION}; \
                 use a newer skep"
            );
            return Err(self.error("open", cause));
        }
        self.is_ready.set(found.is_some());
        Ok(found)
    }

    fn connect(&self, flags: OpenFlags) -> Result<&Connection> {
        if let Some(connection) = self.connection.get() {
            return Ok(connection);
        }
        let flags = flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let open = || {
            let connection = Connection::open_with_flags(&self.path, flags)?;
            // SQLite's own waiting knows neither the timeout nor Ctrl-C.
            connection.busy_timeout(std::time::Duration::ZERO)?;
            Ok::<_, rusqlite::Error>(connection)
        };
        let connection = open().map_err(|e| self.error("open", e))?;
        Ok(self.connection.get_or_init(|| connection))
    }

    fn error(&self, action: &str, cause: impl std::fmt::Display) -> Error {
        Error::file(&format!("{action} the catalog"), &self.path, cause)
    }
}

fn version_of(connection: &Connection) -> rusqlite::Result<i64> {
    connection.query_row("PRAGMA user_version", [], |row| row.get(0))
}

fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}
