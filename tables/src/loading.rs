//! The files of LOAD DATA: finding them, and bringing them to where a commit can move them in.

use std::collections::HashSet;

use skep_catalog::TableColumn;
use skep_store::{canonical, concurrently};
use skep_types::{DataFile, Error, Location, Result, codes};

use crate::folder_partitions::group_by_folders;
use crate::listing::{self, before_wildcards, is_hidden};
use crate::placing::Incoming;
use crate::{Contents, FixedFiles, Part, Site, TableTarget, Workspace};

/// A local copy waits for the disk. A remote one has several requests in flight, and their memory.
const COPIES_AT_ONCE: usize = 8;

/// Files that are to be loaded.
pub struct Sources {
    /// The values that their folders give to the keys that the statement leaves open, if any do.
    pub values: Vec<String>,
    files: Vec<DataFile>,
    /// The path that they are to leave. Without one they are copied.
    moved_from: Option<Location>,
}

/// Files that are ready to be committed as they are.
#[derive(Default)]
pub struct Load<'a> {
    pub(crate) parts: Vec<(&'a TableTarget, Vec<Incoming>)>,
    pub(crate) moved_from: Option<Location>,
    /// The originals of copies that stand in for a move.
    pub(crate) left: Vec<Location>,
}

impl Sources {
    pub fn copies_of(Contents(files): Contents) -> Self {
        Self { values: Vec::new(), files, moved_from: None }
    }

    /// Whether each is named for another of so many buckets.
    pub fn are_buckets(&self, count: u32) -> bool {
        let bucket = |file: &DataFile| {
            let (number, attempt) = file.path.file_name()?.to_str()?.split_once('_')?;
            let numbered = attempt.starts_with(|c: char| c.is_ascii_digit());
            number.parse::<u32>().ok().filter(|bucket| numbered && *bucket < count)
        };
        self.files.iter().filter_map(bucket).collect::<HashSet<_>>().len() == self.files.len()
    }

    /// For reading their rows. The files then stay where they are.
    pub fn into_part(self) -> Part {
        FixedFiles::part(self.files.into())
    }
}

impl Site<'_> {
    /// What a path or pattern names, divided by the folders that give values to `open_keys`.
    pub fn sources(
        &self,
        path: &str,
        is_local: bool,
        open_keys: &[TableColumn],
    ) -> Result<Vec<Sources>> {
        let (named, files) = self.source_files(path, is_local)?;
        let groups = group_by_folders(&files, open_keys, &named)?;
        let groups = groups.unwrap_or_else(|| [(Vec::new(), files)].into()).into_iter();
        let moved_from = (!is_local && open_keys.is_empty()).then_some(named);
        let sources = |(values, files)| Sources { values, files, moved_from: moved_from.clone() };
        Ok(groups.map(sources).collect())
    }

    /// The files, and the innermost path that holds them all.
    fn source_files(&self, path: &str, is_local: bool) -> Result<(Location, Vec<DataFile>)> {
        if self.checking {
            self.locator.check_path(path)?;
            return Ok(Default::default());
        }
        let store = self.store;
        let named = self.locator.resolve_written(path, is_local)?;
        if is_local && named.is_remote() {
            let message =
                format!("LOAD DATA LOCAL reads this machine's files, and {named} is not one");
            return Err(Error::semantic(message).with_code(codes::ILLEGAL_PATH));
        }
        let files = self.listed(&named, |pattern| self.matching_files(pattern, is_local))?;
        if files.is_empty() {
            let hint = match is_hidden(&named) && store.exists(&named)? {
                true => "; Hive reads no file whose name starts with '_' or '.'",
                false => "",
            };
            let message = format!("No files matching path {named}{hint}");
            return Err(Error::semantic(message).with_code(codes::INVALID_PATH));
        }
        Ok((before_wildcards(&named), files))
    }

    /// Without LOCAL they are to be moved away.
    fn matching_files(&self, pattern: &Location, is_local: bool) -> Result<Vec<DataFile>> {
        let (store, mut files) = (self.store, Vec::new());
        for entry in store.glob(pattern)? {
            let status = entry.status()?;
            if status.is_directory {
                if !is_local {
                    self.check_movable(&entry.path)?;
                    self.check_not_precious(&entry.path)?;
                }
                files.extend(listing::data_files(store, &entry.path)?);
            } else if !is_hidden(&entry.path) {
                files.push(status.file(entry.path));
            }
        }
        files.iter().filter(|_| !is_local).try_for_each(|file| self.check_movable(&file.path))?;
        Ok(files)
    }

    /// Adds files to a load. Each must pass `check`, and is copied unless it can be renamed.
    pub fn bring<'t>(
        &self,
        load: &mut Load<'t>,
        (target, sources): (&'t TableTarget, &Sources),
        workspace: &mut Workspace,
        check: &(dyn Fn(&DataFile) -> Result<()> + Sync),
    ) -> Result<()> {
        let (store, files, moves) = (self.store, &sources.files, sources.moved_from.is_some());
        let directory = self.destination(&target.location)?.unwrap_or_default();
        self.check_writable(&directory)?;
        let mut staging = None;
        let (mut incoming, mut copies) = (Vec::new(), Vec::new());
        for file in files {
            let (mut path, name) = (file.path.clone(), file.path.file_name().unwrap_or_default());
            let folder = canonical(&path.parent().unwrap_or_default());
            let inside = folder.strip_prefix(&canonical(&directory));
            let stays = match self.overlay {
                Some(overlay) if moves && inside.is_none() => overlay.is_foreign(store, &path)?,
                _ => !moves,
            };
            // A link would lead nowhere once moved, so it gives way to a copy of its file.
            let is_link = path.local().is_some_and(|path| path.is_symlink());
            // A transaction may be aborted after the files have gone in, and they are then deleted.
            let is_at_risk = self.catalog.commits_apart(&target.table);
            let staged = stays || is_link || is_at_risk || !store.is_one(&path, &directory);
            if staged {
                load.left.extend((!stays).then(|| path.clone()));
                // Files from several folders may have one name.
                let folder = match &staging {
                    Some(folder) => folder,
                    None => staging.insert(workspace.staging(&directory)?),
                };
                path = folder.join(copies.len().to_string());
            } else if let Some(inside) = inside {
                path = directory.join(inside).join(name);
            }
            copies.push((file, staged.then(|| path.clone())));
            incoming.push(Incoming { path, name: name.into(), staged, counts: None });
        }
        for some in copies.chunks(COPIES_AT_ONCE) {
            self.context.check_cancelled()?;
            concurrently(some, |(file, copy)| {
                check(file)?;
                copy.as_ref().map_or(Ok(()), |copy| store.copy(file, copy))
            })?;
        }
        load.parts.push((target, incoming));
        load.moved_from.clone_from(&sources.moved_from);
        Ok(())
    }
}
