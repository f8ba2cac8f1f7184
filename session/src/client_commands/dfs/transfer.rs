//! The `dfs` commands that copy and move, within a file system or between two.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use skep_store::{Entry, Store, canonical, concurrently, has_renames};
use skep_types::{DataFile, Error, Location, Result};

use super::inspect::file_of;
use super::{Dfs, failed};

impl Dfs<'_> {
    pub(super) fn transfer(&mut self, moves: bool) -> Result<()> {
        let (verb, target) = (if moves { "move" } else { "copy" }, self.pop_target()?);
        let (sources, is_folder) = (self.matches()?, self.store.is_directory(&target)?);
        if sources.len() > 1 && !is_folder {
            let action = format!("{verb} several files to");
            return Err(Error::file(&action, &target, "not a directory"));
        }
        let patterns = self.patterns()?;
        for mut source in sources {
            self.job.context.check_cancelled()?;
            let name = source.path.file_name().filter(|_| is_folder);
            let target = name.map_or(target.clone(), |name| self.job.redirect(target.join(name)));
            if canonical(&target).starts_with(&canonical(&source.path)) {
                let cause = "the target is, or is inside, the source";
                return Err(Error::file(verb, &source.path, cause));
            } else if self.store.exists(&target)? && !self.has("-f") {
                return Err(Error::file(&format!("{verb} to"), &target, "it exists"));
            }
            if self.job.context.policy.confines_paths() {
                // A copy would follow the links in either tree.
                let existing = self.store.status(&target)?.map(|at| Entry::new(target.clone(), at));
                existing
                    .into_iter()
                    .chain([source.clone()])
                    .try_for_each(|top| self.tree(top).map(drop))?;
            }
            let target = if moves {
                let paths = [source.path.clone(), target];
                let [from, to] = self.site()?.approve_move(&patterns, paths)?;
                if from != source.path {
                    source = Entry::new(from, source.status()?);
                }
                to
            } else {
                self.make_way(&source, target)?
            };
            if let (Some(from), Some(to)) = (source.path.local(), target.local()) {
                let done = if moves { relocate(from, to) } else { copy(from, to) };
                done.map_err(failed(&format!("{verb} {} to", source.path), &target))?;
            } else if moves && has_renames(&target) && self.store.is_one(&source.path, &target) {
                self.store.rename(&source.path, &target)?;
            } else {
                let copied = copy_tree(self.store, source.clone(), &target)?;
                if moves {
                    remove(self.store, copied)?;
                    self.store.note_removed([&source.path]);
                }
            }
        }
        Ok(())
    }

    /// Moves the files that a copy would replace to the trash, and gives where to make the copy.
    fn make_way(&self, source: &Entry, target: Location) -> Result<Location> {
        let target = self.approve_change(target)?;
        let (mut replaced, mut open) = (Vec::new(), vec![(source.clone(), target.clone())]);
        while self.has("-f")
            && let Some((from, to)) = open.pop()
        {
            match (from.status()?.is_directory, self.store.is_directory(&to)?) {
                (true, true) => {
                    open.extend(self.store.entries(&from.path)?.into_iter().map(|entry| {
                        let to = to.join(entry.path.file_name().unwrap_or_default());
                        (entry, to)
                    }))
                }
                (false, false) if self.store.exists(&to)? => replaced.push(to),
                _ => {}
            }
        }
        self.discard_replaced(&target, &replaced).map(|()| target)
    }

    fn discard_replaced(&self, target: &Location, files: &[Location]) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        self.site()?.discard(std::slice::from_ref(target), files, false)
    }

    pub(super) fn merge(&mut self) -> Result<()> {
        let (target, mut sources) = (self.pop_target()?, Vec::new());
        let target = self.approve_change(target)?;
        let path =
            target.local().ok_or_else(|| Error::file("create", &target, "it is not local"))?;
        for found in self.matches()? {
            sources.extend(self.content(found)?);
        }
        // The target may be among the sources, so it is replaced only once they have been read.
        let mut builder = tempfile::Builder::new();
        builder.permissions(Permissions::from_mode(0o666));
        let merged = builder.tempfile_in(path.parent().unwrap_or(path));
        let mut merged = merged.map_err(failed("create", &target))?;
        for source in sources.iter().filter_map(|source| file_of(source).ok()) {
            let stream = self.store.file(&source).stream();
            let copied = stream.and_then(|mut stream| io::copy(&mut stream, &mut merged));
            copied.map_err(failed("merge", &source.path))?;
        }
        self.discard_replaced(&target, &Vec::from_iter(path.is_file().then(|| target.clone())))?;
        merged.persist(path).map(drop).map_err(|cause| Error::file("create", path, cause))
    }

    fn pop_target(&mut self) -> Result<Location> {
        let is_local = matches!(self.command, "-get" | "-copyToLocal" | "-getmerge");
        self.job.resolve_written(self.operands.pop().unwrap_or_default(), is_local)
    }
}

/// Copies a file, or a directory with all that is in it. Gives what it copied, parents first.
pub(crate) fn copy_tree(store: &Store, source: Entry, target: &Location) -> Result<Vec<Entry>> {
    let mut entries = vec![source.clone()];
    if source.is_directory() {
        entries.extend(store.walk(&source.path, &|_| true)?);
    }
    let place = |e: &Entry| target.join(e.path.strip_prefix(&source.path).unwrap_or("".as_ref()));
    let (folders, files): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.is_directory());
    if let Some(link) =
        folders.iter().skip(1).find(|e| e.path.local().is_some_and(Path::is_symlink))
    {
        return Err(Error::file("copy", &link.path, "it is a link to a directory"));
    }
    concurrently(&folders, |folder| store.create_directory(&place(folder)))?;
    // Each copy has several requests in flight, and the memory that they take.
    for files in files.chunks(8) {
        concurrently(files, |file| replace(store, &file_of(file)?, &place(file)))?;
    }
    store.note_added(&Vec::from_iter(entries.iter().map(place)));
    Ok(entries)
}

/// No reader sees half of the copy, and a failure leaves what was there.
fn replace(store: &Store, from: &DataFile, to: &Location) -> Result<()> {
    let (Some(parent), Some(name), true) = (to.parent(), to.file_name(), has_renames(to)) else {
        return store.copy(from, to);
    };
    let partial = parent.join(format!(".{}.{}._COPYING_", name.display(), std::process::id()));
    let copied = store.copy(from, &partial).and_then(|()| {
        store.remove_files(std::slice::from_ref(to))?;
        store.rename(&partial, to)
    });
    copied.inspect_err(|_| _ = store.uncancellable().remove_all(&partial))
}

/// Whatever has been added to the directories since they were copied stays.
fn remove(store: &Store, entries: Vec<Entry>) -> Result<()> {
    let (folders, files): (Vec<_>, Vec<_>) = entries.into_iter().partition(Entry::is_directory);
    store.remove_files(&files.into_iter().map(|file| file.path).collect::<Vec<_>>())?;
    folders.iter().rev().try_for_each(|folder| store.remove_directory(&folder.path))
}

fn copy(source: &Path, target: &Path) -> io::Result<()> {
    if !source.is_dir() {
        return fs::copy(source, target).map(drop);
    }
    fs::create_dir_all(target)?;
    fs::read_dir(source)?.try_for_each(|entry| {
        let name = entry?.file_name();
        copy(&source.join(&name), &target.join(&name))
    })
}

fn relocate(source: &Path, target: &Path) -> io::Result<()> {
    match fs::rename(source, target) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            copy(source, target)?;
            if source.is_dir() { fs::remove_dir_all(source) } else { fs::remove_file(source) }
        }
        moved => moved,
    }
}
