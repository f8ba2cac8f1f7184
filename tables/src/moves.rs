//! What a commit does to files, and the steps that do it.

use std::collections::BTreeSet;

use skep_catalog::{Step, Transfer};
use skep_store::{Entry, Move, Store, concurrently, has_renames};
use skep_types::{DataFile, Error, Location, QueryContext, Result};

use crate::areas::{is_workspace, same_mount};
use crate::records::Readers;
use crate::settings::TRASH_HOURS;
use crate::workspace::Workspace;

/// Whatever the order of the calls, what is discarded is what was there before the commit.
#[derive(Debug, Default)]
pub(crate) struct FileChanges {
    /// Each with whether it skips the trash.
    discards: BTreeSet<(Location, bool)>,
    /// The same for the directories of what is dropped, until the guard has seen them.
    pub dropped: Vec<(Location, bool)>,
    pub directories: BTreeSet<Location>,
    /// From where, to where, and whether the file was staged.
    moves: Vec<(Location, Location, bool)>,
    pub vacated: Vec<Location>,
    pub named: Vec<(Location, Named)>,
    changed: Vec<Location>,
    /// Whether it takes files out of the trash, which no policy lets a statement name.
    pub is_recovery: bool,
    /// Whether the old files stay until the new are there, none of which then has an old one's name.
    pub arrives_first: bool,
}

/// Why a statement names a path, and not a table.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Named {
    /// To take what is there, even from a table that the path lies in.
    Source,
    /// To replace what is there.
    Output,
}

/// The steps being gathered.
struct Plan<'a> {
    store: &'a Store,
    workspace: &'a mut Workspace,
    readers: Readers,
    departures: Vec<Step>,
    arrivals: Vec<Step>,
    /// The rest is for S3.
    to_trash: Vec<Transfer>,
    landings: Vec<Transfer>,
    old_files: Vec<DataFile>,
    old_directories: Vec<Location>,
}

impl FileChanges {
    /// Moves a file or directory, if it exists, to the trash, or deletes it with `purge`.
    pub fn discard(&mut self, path: Location, purge: bool) {
        self.discards.insert((path, purge));
    }

    /// [`Self::discard`], except for what another table or partition has in the directory.
    pub fn drop_directory(&mut self, directory: Location, purge: bool) {
        self.dropped.push((directory, purge));
    }

    pub fn name(&mut self, path: Location, named: Named) {
        self.named.push((path, named));
    }

    /// For [`crate::Site::approve_change`]: the caller is going to make or alter this.
    pub fn change(&mut self, path: Location) {
        self.changed.push(path);
    }

    pub fn create_directory(&mut self, path: Location) {
        self.directories.insert(path);
    }

    /// Moves a synced file out of the commit's workspace. Where there are no renames, nothing may
    /// have the new name, not even what is discarded.
    pub fn publish(&mut self, staged: Location, to: Location) {
        self.moves.push((staged, to, true));
    }

    /// Moves a file or directory that was there before the statement.
    pub fn rename(&mut self, from: Location, to: Location) {
        self.moves.push((from, to, false));
    }

    /// Removes the directory afterwards if it is empty.
    pub fn remove_if_empty(&mut self, directory: Location) {
        self.vacated.push(directory);
    }

    pub fn discarded(&self) -> impl Iterator<Item = &Location> {
        self.discards.iter().chain(&self.dropped).map(|(path, _)| path)
    }

    /// It grows with each path that is discarded.
    pub fn discards(&self) -> usize {
        self.discards.len()
    }

    pub fn purges(&self) -> bool {
        self.discards.iter().any(|(_, purge)| *purge)
    }

    /// The moves of what was there before the statement.
    pub fn taken(&self) -> impl Iterator<Item = (&Location, &Location)> {
        self.moves.iter().filter(|(.., staged)| !staged).map(|(from, to, _)| (from, to))
    }

    pub fn removed(&self) -> impl Iterator<Item = &Location> {
        self.discarded().chain(self.taken().map(|(from, _)| from))
    }

    /// All that are removed, made or altered.
    pub fn paths(&self) -> impl Iterator<Item = &Location> {
        let targets = self.moves.iter().map(|(_, to, _)| to);
        self.removed().chain(targets).chain(&self.directories).chain(&self.changed)
    }

    pub fn relocate(&mut self, place: impl Fn(Location) -> Location) {
        let discards = std::mem::take(&mut self.discards).into_iter();
        self.discards = discards.map(|(path, purge)| (place(path), purge)).collect();
        self.directories = std::mem::take(&mut self.directories).into_iter().map(&place).collect();
        let moved = self.moves.iter_mut().flat_map(|(from, to, _)| [from, to]);
        for path in moved.chain(&mut self.vacated).chain(&mut self.changed) {
            *path = place(std::mem::take(path));
        }
    }

    pub fn purge_where(&mut self, test: impl Fn(&Location) -> bool) {
        let purged = self.discards.extract_if(.., |(path, purge)| !purge && test(path));
        let purged = Vec::from_iter(purged.map(|(path, _)| (path, true)));
        self.discards.extend(purged);
    }

    pub fn into_steps(
        mut self,
        workspace: &mut Workspace,
        readers: Readers,
        context: &QueryContext,
    ) -> Result<Vec<Step>> {
        let store = &Store::new(context);
        let discarded = self.discarded();
        let _ahead =
            list_crowded(store, self.moves.iter().map(|(from, ..)| from).chain(discarded))?;
        let (departures, arrivals, to_trash, landings, old_files, old_directories) =
            Default::default();
        let mut plan = Plan {
            store,
            workspace,
            readers,
            departures,
            arrivals,
            to_trash,
            landings,
            old_files,
            old_directories,
        };
        let moves = std::mem::take(&mut self.moves);
        let sources = look_up(store, moves.iter().map(|(from, ..)| from))?;
        for ((from, to, staged), source) in moves.into_iter().zip(sources) {
            self.plan_move(&mut plan, (from, source), to, staged)?;
        }
        // The set is sorted, so a directory comes just before all that is inside it.
        let mut discards = Vec::from_iter(self.discards);
        discards.dedup_by(|(path, _), (outer, _)| path.starts_with(outer));
        let keeps_nothing = context.settings.integer(&TRASH_HOURS) <= 0;
        let found = look_up(store, discards.iter().map(|(path, _)| path))?;
        for ((path, purge), found) in discards.iter().zip(found) {
            match found {
                Some(found) => plan.delete(found, *purge || keeps_nothing)?,
                None if has_renames(path) && store.exists(path)? => plan.retire(path, *purge)?,
                None => {}
            }
        }
        plan.finish(self.directories, self.arrives_first)
    }

    fn plan_move(
        &mut self,
        plan: &mut Plan,
        (from, source): (Location, Option<Entry>),
        to: Location,
        staged: bool,
    ) -> Result<()> {
        let (store, directory) = (plan.store, to.parent().unwrap_or_default());
        if !same_mount(store, &from.parent().unwrap_or_default(), &directory) {
            if store.is_directory(&from)? {
                return Err(Error::file("move", &from, format!("{to} is on another file system")));
            }
            let copy = plan.workspace.staging_beside(&directory)?.join("copy");
            store.copy(&store.find(&from)?, &copy)?;
            self.discards.insert((from, true));
            let source = look_up(store, [&copy].into_iter())?.remove(0);
            return self.plan_move(plan, (copy, source), to, true);
        } else if has_renames(&to) {
            plan.arrivals.push(Step::Move { from, to, staged });
            self.directories.insert(directory);
            return Ok(());
        }
        let source = source.ok_or_else(|| Error::file("move", &from, "it does not exist"))?;
        for (entry, is_directory) in plan.objects(source, false)? {
            let to = to.join(entry.path.strip_prefix(&from).unwrap_or("".as_ref()));
            if is_directory {
                self.directories.insert(to);
                plan.old_directories.push(entry.path);
            } else {
                plan.old_files.extend((!staged).then(|| entry.clone()));
                plan.landings.push(Transfer { from: entry, to, staged });
            }
        }
        Ok(())
    }
}

impl Plan<'_> {
    fn retire(&mut self, path: &Location, purge: bool) -> Result<()> {
        let is_mount_point = path.local().is_some_and(|local| local.is_dir())
            && path.parent().is_some_and(|parent| !same_mount(self.store, path, &parent));
        if is_mount_point {
            // It cannot be renamed, so it is emptied.
            for entry in self.store.entries(path)?.iter().filter(|e| !is_workspace(&e.path)) {
                self.retire(&entry.path, purge)?;
            }
        } else {
            let to = self.workspace.resting_place(path, purge)?;
            self.departures.push(Step::Move { from: path.clone(), to, staged: false });
        }
        Ok(())
    }

    /// [`Self::retire`], on S3.
    fn delete(&mut self, found: Entry, purge: bool) -> Result<()> {
        let outer = found.path.clone();
        for (file, is_directory) in self.objects(found, purge)? {
            if is_directory {
                self.old_directories.push(file.path);
                continue;
            } else if !purge || self.readers == Readers::OfItsFiles {
                let inside = file.path.strip_prefix(&outer).unwrap_or("".as_ref());
                let to = self.workspace.resting_place(&outer, purge)?.join(inside);
                self.to_trash.push(Transfer { from: file.clone(), to, staged: false });
            }
            self.old_files.push(file);
        }
        Ok(())
    }

    /// The entry and all beneath it, each with whether it is a directory.
    fn objects(&self, top: Entry, with_workspaces: bool) -> Result<Vec<(DataFile, bool)>> {
        let wanted = |path: &Location| with_workspaces || !is_workspace(path);
        let beneath =
            top.is_directory().then(|| self.store.walk(&top.path, &wanted)).transpose()?;
        let beneath = beneath.into_iter().flatten().filter(|entry| wanted(&entry.path));
        let object = |entry: Entry| {
            let status = entry.status()?;
            let is_directory = status.is_directory;
            Ok((status.file(entry.path), is_directory))
        };
        [top].into_iter().chain(beneath).map(object).collect()
    }

    fn finish(mut self, directories: BTreeSet<Location>, arrives_first: bool) -> Result<Vec<Step>> {
        let (real, mut marked): (Vec<_>, Vec<_>) = directories.into_iter().partition(has_renames);
        let mut missing = BTreeSet::new();
        for ancestors in real.iter().map(Location::ancestors) {
            for ancestor in ancestors {
                if missing.contains(&ancestor) || self.store.is_directory(&ancestor)? {
                    break;
                }
                missing.insert(ancestor);
            }
        }
        // A directory on S3 needs a marker unless it is going to hold something.
        let filled: BTreeSet<_> = self.landings.iter().flat_map(|l| l.to.ancestors()).collect();
        let emptied: BTreeSet<_> = self.old_files.iter().flat_map(|f| f.path.ancestors()).collect();
        self.old_directories
            .retain(|old| !filled.contains(old) && marked.binary_search(old).is_err());
        marked.retain(|path| !filled.contains(path));
        let is_needed = |path: &_| Ok(emptied.contains(path) || !self.store.is_directory(path)?);
        let mut needed = concurrently(&marked, is_needed)?.into_iter();
        marked.retain(|_| needed.next().unwrap_or(true));

        let (files, directories) = (self.old_files, self.old_directories);
        let mut steps =
            Vec::from_iter((!self.to_trash.is_empty()).then_some(Step::Copy(self.to_trash)));
        steps.extend((!marked.is_empty()).then_some(Step::Mark(marked)));
        steps.extend((!self.landings.is_empty()).then_some(Step::Copy(self.landings)));
        steps.extend(self.departures.extract_if(.., |_| !arrives_first));
        steps.extend(missing.into_iter().map(Step::CreateDirectory));
        steps.extend(self.arrivals);
        steps.extend(self.departures);
        let deletes = !files.is_empty() || !directories.is_empty();
        steps.extend(deletes.then_some(Step::Delete { files, directories }));
        Ok(steps)
    }
}

/// What the steps do to files that a reader may have listed.
pub(crate) fn moves_of(steps: &[Step]) -> Vec<Move> {
    let of_step = |step: &Step| match step {
        Step::Move { from, to, staged: false } => {
            vec![Move { from: from.clone(), to: to.clone(), tag: None }]
        }
        Step::Copy(transfers) => Vec::from_iter(transfers.iter().filter(|t| !t.staged).map(|t| {
            Move { from: t.from.path.clone(), to: t.to.clone(), tag: t.from.tag.clone() }
        })),
        _ => Vec::new(),
    };
    steps.iter().flat_map(of_step).collect()
}

/// Lists the remote directories that hold several of the paths, to save asking after each.
fn list_crowded<'a, 'p>(
    store: &'a Store,
    paths: impl Iterator<Item = &'p Location>,
) -> Result<skep_store::Remembered<'a>> {
    let mut parents: Vec<_> =
        paths.filter(|p| p.is_remote()).filter_map(Location::parent).collect();
    parents.sort();
    let crowded = parents.chunk_by(|a, b| a == b).filter(|same| same.len() > 2);
    store.list_ahead(crowded.map(|same| same[0].clone()))
}

/// What is at each of the paths, for those on S3.
fn look_up<'p>(
    store: &Store,
    paths: impl Iterator<Item = &'p Location>,
) -> Result<Vec<Option<Entry>>> {
    let paths: Vec<_> = paths.map(|path| Some(path).filter(|path| !has_renames(path))).collect();
    if paths.iter().all(Option::is_none) {
        return Ok(vec![None; paths.len()]);
    }
    concurrently(&paths, |path| match path {
        Some(path) => Ok(store.status(path)?.map(|status| Entry::new((*path).clone(), status))),
        None => Ok(None),
    })
}
