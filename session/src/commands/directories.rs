//! The directories of tables, and which ones a statement may empty.

pub(super) use skep_catalog::owns_data;
use skep_catalog::{Commit, Database, HOME, Table, is_area, listing, names};
use skep_store::{Remembered, canonical, has_renames};
use skep_types::{DataFile, Error, Location, Result};

use super::Command;
use crate::mounts::check_has_no_keys;

impl Command<'_> {
    /// What to store for a LOCATION. A URI or an absolute path stays, for mounts to apply to.
    pub(super) fn location(&self, written: &str) -> Result<String> {
        let stored = self.stored_location(written, false)?;
        // A Metastore would take a bare path to be on its own default file system.
        let is_bare = self.catalog.is_metastore() && stored.starts_with('/');
        Ok(if is_bare { self.job.mounts.resolve(&stored)?.uri() } else { stored })
    }

    pub(super) fn stored_location(&self, written: &str, is_local: bool) -> Result<String> {
        if written.trim().is_empty() {
            return Err(Error::semantic("a LOCATION cannot be empty"));
        }
        check_has_no_keys(written)?;
        self.context.check_substituted(written, "a path")?;
        let written = &*if is_local { written.into() } else { self.job.qualify(written) };
        if !is_relative(written)
            && !written.starts_with("file:")
            && !written.split('/').any(|name| name == "." || name == "..")
        {
            let trimmed = written.trim_end_matches('/');
            return Ok(if trimmed.is_empty() { written } else { trimmed }.into());
        }
        Ok(self.job.mounts.resolve(written)?.to_string())
    }

    /// Where a location is, or `None` when only checking, which touches no file.
    pub(super) fn directory(&self, location: &str) -> Result<Option<Location>> {
        if self.job.checking {
            self.job.check_path(location)?;
        }
        let absent = self.job.checking || location.is_empty();
        if absent { Ok(None) } else { self.job.resolve(location).map(Some) }
    }

    /// The data files at a location, of which there are none when only checking.
    pub(super) fn data_files(&self, location: &str) -> Result<Vec<DataFile>> {
        let list =
            |directory| self.job.listed(&directory, |at| listing::data_files(&self.job.store, at));
        self.directory(location)?.map_or(Ok(Vec::new()), list)
    }

    /// Lists many remote directories at once, for whatever then looks at each.
    pub(super) fn list_ahead(
        &self,
        locations: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Remembered<'_>> {
        let remote = locations.into_iter().filter(|location| !location.as_ref().starts_with('/'));
        self.job.store.list_ahead(remote.filter_map(|at| self.directory(at.as_ref()).ok()?))
    }

    /// Where a table goes that names no LOCATION.
    pub(super) fn default_location(&self, database: &Database, table: &Table) -> Result<String> {
        if !table.temporary || self.job.checking {
            return Ok(format!("{}/{}", database.location, names::escape(&table.name.table)));
        }
        let mut scratch = self.state.scratch.borrow_mut();
        let scratch = scratch.get_or_insert_with(|| self.catalog.workspace(self.context));
        Ok(scratch.staging(&self.job.warehouse.join(HOME))?.to_string())
    }

    pub(super) fn create_directory(&self, commit: &mut Commit, location: &str) -> Result<()> {
        let Some(directory) = self.directory(location)? else { return Ok(()) };
        self.check_no_file(&directory)?;
        commit.files.create_directory(directory);
        Ok(())
    }

    /// On S3 an object does not stand in a directory's way, but the directory would hide it.
    pub(super) fn check_no_file(&self, directory: &Location) -> Result<()> {
        if self.job.store.status(directory)?.is_some_and(|status| !status.is_directory) {
            return Err(Error::semantic(format!(
                "a LOCATION is a directory, but {directory} is a file"
            )));
        }
        Ok(())
    }

    /// Discards the data in a directory, except for the files in `keep`. Hidden files stay, but
    /// for Hadoop's checksums, which would no longer match.
    pub(super) fn empty_directory(
        &self,
        commit: &mut Commit,
        directory: &Location,
        keep: &[&Location],
        purge: bool,
    ) -> Result<()> {
        self.check_expendable(directory)?;
        if !has_renames(directory) {
            // It would vanish with its last object.
            commit.files.create_directory(directory.clone());
        }
        for entry in self.job.store.entries(directory)? {
            let is_checksum = entry.path.within_root().extension().is_some_and(|e| e == "crc");
            let stale = is_checksum || !listing::is_hidden(&entry.path);
            if keep.iter().any(|kept| kept.starts_with(&entry.path)) && entry.is_directory() {
                self.empty_directory(commit, &entry.path, keep, purge)?;
            } else if stale && !keep.contains(&&entry.path) {
                commit.files.discard(entry.path, purge);
            }
        }
        Ok(())
    }

    /// Discards the directory of a table, or of one of its partitions, if the table owns its data.
    pub(super) fn drop_directory(
        &self,
        commit: &mut Commit,
        table: &Table,
        location: &str,
        purge: bool,
    ) -> Result<()> {
        let Some(directory) =
            owns_data(table).then(|| self.directory(location)).transpose()?.flatten()
        else {
            return Ok(());
        };
        match self.check_expendable(&directory) {
            Ok(()) => commit.files.drop_directory(directory, purge || skips_trash(table)),
            Err(reason) => self.context.warnings.add(format!("{reason}; its files were kept")),
        }
        Ok(())
    }

    /// Fails for a directory whose loss no statement about one table can have meant.
    pub(super) fn check_expendable(&self, path: &Location) -> Result<()> {
        self.check_not_precious(path)?;
        let real = canonical(path);
        // It is a partition's, or lies within a database, so that no other is likely to lie in it.
        let mut is_ordinary =
            real.file_name().is_some_and(|name| name.as_encoded_bytes().contains(&b'='));
        for all in [false, true] {
            for (name, location) in self.catalog.database_locations(all)? {
                let Ok(home) = self.job.resolve(&location).map(|home| canonical(&home)) else {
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
    pub(super) fn check_not_precious(&self, path: &Location) -> Result<()> {
        let (real, warehouse) = (canonical(path), canonical(&self.job.warehouse));
        let root = real.ancestors().last().filter(Location::is_remote);
        let precious = [
            (Some(warehouse.clone()), "the warehouse"),
            (std::env::current_dir().ok().map(Location::from), "the working directory"),
            (std::env::home_dir().map(|home| canonical(&home.into())), "the home directory"),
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
    pub(super) fn check_movable(&self, path: &Location) -> Result<()> {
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
        self.state.scratch.borrow().as_ref().is_some_and(|own| own.holds(path))
    }
}

pub(super) fn may_not_empty(path: &Location, reason: &str) -> Error {
    Error::semantic(format!("{path} may not be emptied: {reason}"))
}

pub(super) fn is_relative(location: &str) -> bool {
    !location.starts_with('/') && !location.contains(":/")
}

/// The innermost path that holds all that a pattern matches.
pub(super) fn before_wildcards(pattern: &Location) -> Location {
    let is_literal = |path: &Location| {
        !path.as_bytes().iter().any(|byte| b"*?[{".contains(byte))
            || path.local().is_some_and(|path| path.exists())
    };
    pattern.ancestors().find(is_literal).unwrap_or_default()
}

pub(super) fn skips_trash(table: &Table) -> bool {
    table.flag("auto.purge") || table.flag("skip.trash")
}
