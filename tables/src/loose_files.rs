//! Changes to files that a statement names by their paths, under the same checks as a table's.

use std::fs;
use std::path::Path;

use skep_catalog::{Intent, Locks};
use skep_dag::WrittenFile;
use skep_store::{Move, has_renames, sync_directories};
use skep_types::{Access, Error, Location, Result};

use crate::areas::same_mount;
use crate::listing::{before_wildcards, is_hidden};
use crate::moves::{FileChanges, Named};
use crate::placing::{OldFiles, has_written_name, incoming};
use crate::records::Readers;
use crate::settings::TRASH_HOURS;
use crate::trash::is_trash;
use crate::{Commit, Site, Workspace};

impl Commit<'_> {
    /// The staged files take the place of all that is in a directory, except what is hidden.
    pub fn overwrite_directory(&mut self, location: &str, files: &[WrittenFile]) -> Result<()> {
        let Some(directory) = self.site.directory(location)? else { return Ok(()) };
        let files = files.iter().enumerate().map(|(index, file)| incoming(file, index));
        let mut strangers =
            Vec::from_iter(self.site.store.entries(&directory)?.into_iter().map(|e| e.path));
        strangers.retain(|path| !is_hidden(path) && !has_written_name(path));
        self.strangers.push((directory.clone(), strangers));
        self.files.name(directory.clone(), Named::Output);
        self.place(&directory, files.collect(), OldFiles::Trash)
    }

    pub fn create_directory(&mut self, location: &str) -> Result<()> {
        self.site.destination(location)?.into_iter().for_each(|at| self.files.create_directory(at));
        Ok(())
    }
}

impl Site<'_> {
    /// Moves what `patterns` matched to the trash, or deletes it with `purge`.
    pub fn discard(&self, patterns: &[Location], paths: &[Location], purge: bool) -> Result<()> {
        let mut commit = self.begin(&[])?;
        name_sources(&mut commit.files, patterns);
        for path in paths {
            self.check_not_precious(path)?;
            commit.files.discard(path.clone(), purge);
        }
        commit.finish()
    }

    /// Gives the two paths at which the caller may move something that `patterns` matched.
    pub fn approve_move(
        &self,
        patterns: &[Location],
        paths: [Location; 2],
    ) -> Result<[Location; 2]> {
        let ([from, to], mut files) = (paths.clone(), FileChanges::default());
        if !is_trash(&from) {
            self.check_movable(&from)?;
            self.check_not_precious(&from)?;
        }
        name_sources(&mut files, patterns);
        files.rename(from, to);
        self.approve(files)?;
        let [from, to] = paths.map(|path| self.redirect(path));
        self.tell_readers("", &from, &to)?;
        Ok([from, to])
    }

    /// Gives the path at which the caller may make or change something, and remove no file.
    pub fn approve_change(&self, path: Location) -> Result<Location> {
        let mut files = FileChanges::default();
        files.change(path.clone());
        self.approve(files).map(|()| self.redirect(path))
    }

    /// Has `write` make one durable file in the folder that it is given, and puts that at `path`. A
    /// file that was there goes to the trash. Whoever opens the path finds one of the two, whole,
    /// except that on HDFS there is a moment with neither.
    pub fn replace_file(
        &self,
        path: &Location,
        write: impl FnOnce(&Location) -> Result<Location>,
    ) -> Result<()> {
        self.context.policy.check_path(path, Access::Write)?;
        self.check_movable(path)?;
        if self.store.status(path)?.is_some_and(|found| found.is_directory || found.is_special) {
            return Err(Error::file("replace", path, "it is not a regular file"));
        }
        let (mut workspace, folder) = (self.workspace(), path.parent().unwrap_or_default());
        let (staged, mut files) = (write(&workspace.staging(&folder)?)?, FileChanges::default());
        files.name(folder.clone(), Named::Output);
        if self.store.exists(path)? {
            files.discard(path.clone(), false);
        }
        let is_one_step = match self.overlay {
            Some(_) => !has_renames(path),
            None if path.is_remote() => !has_renames(path),
            None => same_mount(self.store, &staged, &folder),
        };
        if !is_one_step {
            let mut commit = self.begin(&[])?;
            commit.files = files;
            commit.files.publish(staged, path.clone());
            return commit.finish_with(workspace);
        }
        files.change(path.clone());
        self.approve(files)?;
        self.context.check_cancelled()?;
        self.swap_in(&staged, &self.redirect(path.clone()), &mut workspace)?;
        self.note_made();
        drop(workspace);
        self.tidy();
        Ok(())
    }

    /// The old file is first given a second name, or a copy, so that one step can replace it.
    fn swap_in(&self, staged: &Location, path: &Location, workspace: &mut Workspace) -> Result<()> {
        let store = &self.store.uncancellable();
        if self.context.settings.integer(&TRASH_HOURS) > 0 && store.exists(path)? {
            let kept = workspace.resting_place(path, false)?;
            let link = |(path, kept): (&Path, &Path)| {
                fs::create_dir_all(kept.parent().unwrap_or(kept))?;
                fs::hard_link(path, kept)
            };
            if path.local().zip(kept.local()).is_none_or(|paths| link(paths).is_err()) {
                store.copy(&store.find(path)?, &kept)?;
            }
            self.tell_readers(workspace.id(), path, &kept)?;
        }
        let Some(folder) = path.local().and_then(Path::parent) else {
            return store.copy(&store.find(staged)?, path).map(|()| store.note_added([path]));
        };
        store.create_directory(&folder.into())?;
        store.rename(staged, path)?;
        sync_directories(&[folder])
    }

    /// For changes that the caller makes itself, at the paths that an overlay then gives.
    fn approve(&self, mut files: FileChanges) -> Result<()> {
        self.note_made();
        self.guard(&mut files, &Intent::default())
    }

    fn tell_readers(&self, workspace: &str, from: &Location, to: &Location) -> Result<()> {
        let home = self.catalog.home();
        // Nobody reads a warehouse that does not exist, and it may be one that cannot be written.
        let Some(Ok(locks)) = home.exists().then(|| Locks::for_writing(home)) else {
            return Ok(());
        };
        let moved = Move { from: from.clone(), to: to.clone(), tag: None };
        Readers::of(&[], &locks, home)?.tell(home, workspace, vec![moved], workspace.is_empty())
    }
}

fn name_sources(files: &mut FileChanges, patterns: &[Location]) {
    patterns.iter().for_each(|pattern| files.name(before_wildcards(pattern), Named::Source));
}
