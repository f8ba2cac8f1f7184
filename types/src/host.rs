//! What a session is told of the machine and the person that it works for.
//!
//! A process may serve many sessions, so none of them asks the process.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use jiff::tz::TimeZone;
use parking_lot::Mutex;

use crate::{Error, Result};

/// A session's user, environment and folders. Every folder is absolute.
#[derive(Clone)]
pub struct Host {
    /// Who `current_user()` is, and who owns new tables.
    pub user: String,
    /// What `${env:name}` and the stores' `AWS_*` and `HADOOP_*` read, and what programs inherit.
    pub variables: BTreeMap<OsString, OsString>,
    /// Where a relative path starts. Without one, such a path is an error.
    pub working_folder: Option<PathBuf>,
    pub home_folder: Option<PathBuf>,
    /// Holds `skep/warehouse`, the warehouse of a session that names none.
    pub data_folder: Option<PathBuf>,
    /// For spilled rows and other files that do not outlast the session.
    pub temp_folder: PathBuf,
    /// The zone that `hive.local.time.zone=LOCAL` stands for.
    pub time_zone: TimeZone,
    pub standard_input: StandardInput,
}

impl Host {
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(OsStr::new(name))?.to_str()
    }

    /// The local path that `path` stands for. `..` is removed by name alone, as Hadoop does.
    pub fn absolute(&self, path: &Path) -> Result<PathBuf> {
        let mut normal = match &self.working_folder {
            _ if path.as_os_str().is_empty() => return Err(Error::semantic("a path is empty")),
            _ if path.is_absolute() => PathBuf::new(),
            Some(folder) => folder.clone(),
            None => return Err(Error::file("find", path, "the session has no working directory")),
        };
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = normal.pop(),
                component => normal.push(component),
            }
        }
        Ok(normal)
    }
}

/// Nobody, in UTC, with no variables and no folder but `/tmp`.
impl Default for Host {
    fn default() -> Self {
        Self {
            user: "anonymous".into(),
            variables: BTreeMap::new(),
            working_folder: None,
            home_folder: None,
            data_folder: None,
            temp_folder: "/tmp".into(),
            time_zone: TimeZone::UTC,
            standard_input: StandardInput::default(),
        }
    }
}

/// It leaves out the variables, which may be secrets.
impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut host = f.debug_struct("Host");
        host.field("user", &self.user).field("working_folder", &self.working_folder);
        host.finish_non_exhaustive()
    }
}

/// Data that is piped to the session, and can be read once. By default there is none.
#[derive(Clone, Default)]
pub struct StandardInput(Arc<Mutex<Option<Box<dyn Read + Send>>>>);

impl StandardInput {
    pub fn new(reader: impl Read + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new(Some(Box::new(reader)))))
    }

    pub fn take(&self) -> Option<Box<dyn Read + Send>> {
        self.0.lock().take()
    }
}
