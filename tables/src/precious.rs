//! The directories that no statement may empty, and the files that none may move.

use skep_catalog::HOME;
use skep_store::{canonical, has_renames};
use skep_types::{Error, Location, Result};

use crate::Site;
use crate::areas::is_area;

impl Site<'_> {
    /// Fails for a directory that `INSERT OVERWRITE DIRECTORY` may not have.
    pub fn check_output_directory(&self, location: &str) -> Result<()> {
        let directory = match self.resolve(location) {
            Err(_) if self.checking => return Ok(()),
            resolved => resolved?,
        };
        self.check_expendable(&directory)?;
        let is_reached = !(self.checking && directory.is_remote());
        let status = is_reached.then(|| self.store.status(&directory)).transpose()?.flatten();
        if status.is_some_and(|status| !status.is_directory) {
            return Err(may_not_empty(&directory, "it is a file"));
        }
        Ok(())
    }

    /// Fails for a directory whose loss no statement about one table can have meant.
    pub(crate) fn check_expendable(&self, path: &Location) -> Result<()> {
        self.check_not_precious(path)?;
        let real = canonical(path);
        // It is a partition's, or lies within a database, so that no other is likely to lie in it.
        let mut is_ordinary =
            real.file_name().is_some_and(|name| name.as_encoded_bytes().contains(&b'='));
        for all in [false, true] {
            for (name, location) in self.catalog.database_locations(all)? {
                let Ok(home) = self.resolve(&location).map(|home| canonical(&home)) else {
                    continue;
                };
                if home.starts_with(&real) {
                    return Err(may_not_empty(path, &format!("it holds the database {name}")));
                }
                is_ordinary |= real.starts_with(&home);
            }
            if is_ordinary || !self.catalog.is_metastore() {
                break;
            }
        }
        Ok(())
    }

    /// Fails for a path whose loss no statement can have meant.
    pub(crate) fn check_not_precious(&self, path: &Location) -> Result<()> {
        let (real, warehouse) = (canonical(path), canonical(self.warehouse));
        let root = real.ancestors().last().filter(Location::is_remote);
        let precious = [
            (Some(warehouse.clone()), "the warehouse"),
            (
                self.context.host.working_folder.clone().map(|f| canonical(&f.into())),
                "the working directory",
            ),
            (
                self.context.host.home_folder.clone().map(|home| canonical(&home.into())),
                "the home directory",
            ),
            (root.clone(), "the root of its file system"),
            (
                root.filter(has_renames).map(|root| root.join("user").join(&self.context.user)),
                "the home directory",
            ),
        ];
        for (directory, what) in precious {
            if let Some(directory) = directory.filter(|directory| directory.starts_with(&real)) {
                let verb = if directory == real { "is" } else { "holds" };
                return Err(may_not_empty(path, &format!("it {verb} {what}")));
            }
        }
        if real.starts_with(&warehouse.join(HOME)) && !self.is_temporary(path) {
            return Err(may_not_empty(path, "it belongs to the catalog"));
        }
        Ok(())
    }

    /// Fails for the files, locks, staged files and trash of this catalog, or of another.
    pub(crate) fn check_movable(&self, path: &Location) -> Result<()> {
        let is_home = |folder: &Location| {
            folder
                .local()
                .is_some_and(|folder| folder.ends_with(HOME) && folder.join("locks").exists())
        };
        let is_catalogs = canonical(path).ancestors().any(|f| is_home(&f) || is_area(&f));
        if is_catalogs && !self.is_temporary(path) {
            return Err(Error::semantic(format!(
                "{path} may not be moved: it belongs to the catalog"
            )));
        }
        Ok(())
    }

    fn is_temporary(&self, path: &Location) -> bool {
        self.scratch.workspace.borrow().as_ref().is_some_and(|own| own.holds(path))
    }
}

fn may_not_empty(path: &Location, reason: &str) -> Error {
    Error::semantic(format!("{path} may not be emptied: {reason}"))
}
