//! What a session may do. Whatever reaches beyond the catalog's tables asks here first.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use crate::{Error, Location, Result};

/// Something that only some sessions may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Privilege {
    /// Change tables, databases, functions or files. Without it, a session is read-only.
    Write,
    /// `!` and TRANSFORM. A program can do all that the process can, whatever else is denied.
    RunPrograms,
    /// `source`.
    SourceScripts,
    /// `dfs`.
    ManageFiles,
    /// `ADD FILE`, `ADD JAR` and `CREATE FUNCTION ... USING`.
    AddResources,
    /// `${env:name}`, `${system:name}`, and the values of settings that are secrets.
    ReadEnvironment,
    /// Set the keys that say where data is, how to reach it, and what protects it.
    Configure,
}

/// What may be done in a folder. Writing includes reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Write,
}

/// A session's privileges, and the folders that its statements may name.
#[derive(Clone, Debug)]
pub struct Policy {
    /// `None` is all.
    privileges: Option<BTreeSet<Privilege>>,
    /// `None` is everywhere.
    folders: Option<Vec<(Location, Access)>>,
}

/// What skep's own folders begin with. They hold the catalog, staged files and the trash.
const OWN_FOLDERS: &str = ".skep";

impl Policy {
    /// All that the process may do, as on the command line.
    pub fn unrestricted() -> Self {
        Self { privileges: None, folders: None }
    }

    /// Queries on the catalog's tables, and nothing else.
    pub fn confined() -> Self {
        Self { privileges: Some(BTreeSet::new()), folders: Some(Vec::new()) }
    }

    #[must_use]
    pub fn granting(mut self, privilege: Privilege) -> Self {
        self.privileges.iter_mut().for_each(|all| _ = all.insert(privilege));
        self
    }

    /// Lets statements name what is in `folder`: an absolute path, or a URI such as
    /// `s3a://bucket/exports`. Of folders that lie in each other, the innermost decides.
    #[must_use]
    pub fn with_folder(mut self, folder: impl AsRef<Path>, access: Access) -> Self {
        self.folders.iter_mut().for_each(|all| all.push((folder.as_ref().into(), access)));
        self
    }

    pub fn grants(&self, privilege: Privilege) -> bool {
        self.privileges.as_ref().is_none_or(|all| all.contains(&privilege))
    }

    /// Fails unless the session has the privilege that `what` needs.
    pub fn require(&self, privilege: Privilege, what: impl std::fmt::Display) -> Result<()> {
        match privilege {
            _ if self.grants(privilege) => Ok(()),
            Privilege::Write => Err(Error::denied(format_args!("{what}, in a read-only session"))),
            _ => Err(Error::denied(format_args!("{what} needs the privilege {privilege:?}"))),
        }
    }

    /// Whether some paths are out of bounds.
    pub fn confines_paths(&self) -> bool {
        self.folders.is_some()
    }

    /// For a path that a statement names. It must lie in one of the folders, once its links are
    /// followed. The error is the same whether or not something is there.
    pub fn check_path(&self, path: &Location, access: Access) -> Result<()> {
        if access == Access::Write {
            self.require(Privilege::Write, format_args!("writing to {path}"))?;
        }
        if !self.confines_paths() {
            return Ok(());
        }
        let is_own = |real: &Location| {
            let mut names = real.within_root().iter();
            names.any(|name| name.to_string_lossy().to_lowercase().starts_with(OWN_FOLDERS))
        };
        let real = followed(path).filter(|real| !is_own(real));
        if real.and_then(|real| self.access_to(&real)) >= Some(access) {
            return Ok(());
        }
        let verb = if access == Access::Read { "read" } else { "write" };
        Err(Error::denied(format_args!("{path} is not in a folder that this session may {verb}")))
    }

    /// For the directory of a table or partition, as the catalog has it. Whoever put it outside
    /// the folders was allowed to. One that seems to be inside may be any session's doing.
    pub fn check_stored(&self, directory: &Location, access: Access) -> Result<()> {
        let holds = |folder: &Location| {
            directory.starts_with(folder)
                || followed(folder).is_some_and(|real| directory.starts_with(&real))
        };
        let is_reachable = self.folders.iter().flatten().any(|(folder, _)| holds(folder))
            || self.confines_paths()
                && directory.ancestors().any(|above| {
                    followed(&above).is_some_and(|real| self.access_to(&real).is_some())
                });
        // A temporary table is in one of skep's own folders, which no statement can have named.
        let is_own = directory.within_root().iter().any(|name| name == OWN_FOLDERS);
        if is_reachable && !is_own { self.check_path(directory, access) } else { Ok(()) }
    }

    /// For a file that was found beneath a table's `directory`. A link must not lead out of it,
    /// unless to one of the folders.
    pub fn check_found(&self, file: &Location, directory: &Location) -> Result<()> {
        let stays =
            || followed(file).zip(followed(directory)).is_some_and(|(f, d)| f.starts_with(&d));
        if !self.confines_paths() || stays() { Ok(()) } else { self.check_path(file, Access::Read) }
    }

    fn access_to(&self, real: &Location) -> Option<Access> {
        let folders = self.folders.iter().flatten();
        let holding = folders.filter_map(|(folder, access)| {
            let folder = followed(folder).filter(|folder| real.starts_with(folder))?;
            Some((folder.as_bytes().len(), *access))
        });
        holding.max().map(|(_, access)| access)
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self::unrestricted()
    }
}

/// Where the system would take a path, of which the end need not exist. There is no telling for a
/// relative one, a link to nothing, or a `..` in what does not exist.
fn followed(location: &Location) -> Option<Location> {
    let is_plain = |path: &Path| path.components().all(|name| matches!(name, Component::Normal(_)));
    let Some(path) = location.local() else {
        return is_plain(location.within_root()).then(|| location.clone());
    };
    let existing = path.ancestors().find(|above| above.symlink_metadata().is_ok());
    let existing = existing.filter(|existing| existing.is_absolute())?;
    let rest = path.strip_prefix(existing).ok().filter(|rest| is_plain(rest))?;
    let real: PathBuf = existing.canonicalize().ok()?;
    Some(Location::from(real).join(rest))
}
