//! Keeps an ephemeral session from changing anything that was outside its warehouse before.
//!
//! The first change to an outside table's directory *redirects* it: the session gets a copy in its
//! warehouse, made of links where the files are local, and uses that from then on. A new path is
//! written where it is, and stays the session's to change. Any other change is refused.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use skep_catalog::names::is_hidden;
use skep_store::{Entry, Store, canonical};
use skep_types::{DataFile, Error, Location, Result};

/// The folder in the warehouse that has each copy, under `SCHEME/AUTHORITY/PATH` or `file/PATH`.
const COPIES: &str = ".outside";

pub struct Overlay {
    warehouse: Location,
    real_warehouse: Location,
    paths: Mutex<Paths>,
}

/// Each is an [`identity`].
#[derive(Default)]
struct Paths {
    redirected: BTreeSet<Location>,
    /// The files and directories that the session has made outside.
    made: BTreeSet<Location>,
    /// Those that the running statement may make, with all beneath them.
    announced: BTreeSet<Location>,
}

/// The same for all the spellings of a directory's entry. A link is not what it leads to.
pub(crate) fn identity(path: &Location) -> Location {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => canonical(&parent).join(name),
        _ => canonical(path),
    }
}

impl Overlay {
    pub fn new(warehouse: Location) -> Self {
        Self { real_warehouse: canonical(&warehouse), warehouse, paths: Mutex::default() }
    }

    /// The session's copy of a path, or the path itself if it has none.
    pub fn redirect(&self, path: Location) -> Location {
        if self.paths().redirected.is_empty() {
            return path;
        }
        let linked = path.local().is_some_and(Path::is_dir).then(|| canonical(&path));
        let mut spellings = [identity(&path)].into_iter().chain(linked).chain([path.clone()]);
        spellings.find(|real| self.is_redirected(real)).map_or(path, |real| self.copy_of(&real))
    }

    /// The files that `list` finds at a directory or pattern, which may take in redirected ones.
    pub fn merged(
        &self,
        path: &Location,
        list: impl Fn(&Location) -> Result<Vec<DataFile>>,
    ) -> Result<Vec<DataFile>> {
        let mut files = list(path)?;
        if !self.paths().redirected.is_empty() && !self.is_inside(&canonical(path)) {
            files.retain(|file| !self.is_redirected(&identity(&file.path)));
            files.extend(list(&self.copy_of(&canonical(path)))?);
            files.sort_by_cached_key(|file| self.original(&file.path));
        }
        Ok(files)
    }

    /// Whether something is at the path that the session did not make.
    pub fn is_foreign(&self, store: &Store, path: &Location) -> Result<bool> {
        Ok(!self.is_own(&identity(path)) && store.exists(path)?)
    }

    /// Whether the path or anything beneath it [`Self::is_foreign`].
    pub(crate) fn holds_foreign(&self, store: &Store, real: &Location) -> Result<bool> {
        if !self.paths().made.contains(real) {
            return self.is_foreign(store, real);
        }
        Ok(beneath(store, real)?.iter().any(|entry| !self.is_own(&entry.path)))
    }

    pub(crate) fn is_inside(&self, real: &Location) -> bool {
        real.starts_with(&self.real_warehouse) || real.starts_with(&self.warehouse)
    }

    pub(crate) fn is_own(&self, real: &Location) -> bool {
        self.is_inside(real) || self.paths().made.contains(real)
    }

    /// Undoes [`Self::redirect`].
    pub fn original(&self, path: &Location) -> Location {
        let Some(inside) = path.strip_prefix(&self.warehouse.join(COPIES)) else {
            return path.clone();
        };
        if let Ok(local) = inside.strip_prefix("file") {
            return Path::new("/").join(local).into();
        }
        let inside = inside.to_string_lossy();
        let mut parts = inside.splitn(3, '/').chain([""; 2]);
        let [scheme, authority, rest] = [(); 3].map(|()| parts.next().unwrap_or_default());
        Location::remote(scheme, authority, rest)
    }

    /// Gives the session its copy of `real`, without what is about to be discarded.
    pub(crate) fn take_over(
        &self,
        store: &Store,
        real: &Location,
        discarded: &BTreeSet<Location>,
    ) -> Result<()> {
        let is_wanted = |path: &Location| {
            !self.is_redirected(path) && !path.ancestors().any(|path| discarded.contains(&path))
        };
        store.create_directory(&self.copy_of(real).parent().unwrap_or_default())?;
        if is_wanted(real)
            && let Some(status) = store.status(real)?
        {
            let is_entered = |path: &Location| is_wanted(path) && !is_hidden(path);
            let inner = status.is_directory.then(|| store.walk(real, &is_entered)).transpose()?;
            let inner = inner.into_iter().flatten().filter(|entry| is_wanted(&entry.path));
            for entry in [Entry::new(real.clone(), status)].into_iter().chain(inner) {
                store.check_cancelled()?;
                self.copy(store, &entry)?;
            }
        }
        self.paths().redirected.insert(real.clone());
        Ok(())
    }

    /// Says that the statement is going to make this new path, with the directories above it.
    pub(crate) fn announce(&self, store: &Store, real: &Location) -> Result<()> {
        let mut outermost = None;
        for path in real.ancestors() {
            if self.paths().announced.contains(&path) {
                return Ok(());
            } else if store.exists(&path)? {
                break;
            }
            outermost = Some(path);
        }
        self.paths().announced.extend(outermost.or_else(|| Some(real.clone())));
        Ok(())
    }

    /// Records what the statement has made. What cannot be listed counts as another's.
    pub fn note_made(&self, store: &Store) {
        let announced = std::mem::take(&mut self.paths().announced);
        for path in announced.into_iter().filter(|path| store.exists(path) == Ok(true)) {
            let inner = beneath(store, &path).unwrap_or_default();
            self.paths().made.extend(inner.into_iter().map(|entry| entry.path).chain([path]));
        }
    }

    fn copy(&self, store: &Store, entry: &Entry) -> Result<()> {
        let copy = self.copy_of(&entry.path);
        let is_link = entry.path.local().is_some_and(Path::is_symlink);
        if entry.is_directory() && !is_link {
            return store.create_directory(&copy);
        }
        // An attempt that failed may have left it.
        store.remove_all(&copy)?;
        match (entry.path.local(), copy.local()) {
            (Some(file), Some(link)) => {
                symlink(file, link).map_err(|cause| Error::file("create", link, cause))
            }
            _ => store.copy(&entry.status()?.file(entry.path.clone()), &copy),
        }
    }

    fn copy_of(&self, real: &Location) -> Location {
        let (scheme, authority, _) = real.parts().unwrap_or(("file", "", ""));
        self.warehouse.join(COPIES).join(scheme).join(authority).join(real.within_root())
    }

    fn is_redirected(&self, real: &Location) -> bool {
        let paths = self.paths();
        !self.is_inside(real) && real.ancestors().any(|path| paths.redirected.contains(&path))
    }

    fn paths(&self) -> MutexGuard<'_, Paths> {
        self.paths.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn beneath(store: &Store, path: &Location) -> Result<Vec<Entry>> {
    let is_directory = !path.local().is_some_and(Path::is_symlink) && store.is_directory(path)?;
    if is_directory { store.walk(path, &|_| true) } else { Ok(Vec::new()) }
}
