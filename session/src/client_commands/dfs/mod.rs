//! `dfs`: the common commands of Hadoop's file system shell.

mod inspect;
mod transfer;

use std::fs::{self, File};
use std::io;
use std::path::Path;

use skep_store::{Entry, OutputFile, Store, has_renames};
use skep_tables::Site;
use skep_types::{Access, Error, Location, Result};

pub(super) use self::transfer::copy_tree;
use crate::commands::State;
use crate::cursor::output::Output;
use crate::job::Job;

type Action = fn(&mut Dfs) -> Result<()>;

/// Each command's names, the one-letter flags that it takes, its fewest operands, and what it does.
const COMMANDS: &[(&[&str], &[&str], usize, Action)] = &[
    (&["-ls", "-lsr"], &["-R", "-d", "-C", "-h"], 0, |dfs| dfs.list()),
    (&["-cat", "-text"], &[], 1, |dfs| dfs.print()),
    (&["-mkdir"], &["-p"], 1, |dfs| dfs.make_folders()),
    (&["-touchz", "-touch"], &[], 1, |dfs| dfs.touch()),
    (&["-rm", "-rmr"], &["-r", "-R", "-f", "-skipTrash"], 1, |dfs| dfs.remove()),
    (&["-rmdir"], &[], 1, |dfs| dfs.remove_folders()),
    (&["-cp", "-put", "-get", "-copyFromLocal", "-copyToLocal"], &["-f"], 2, |dfs| {
        dfs.transfer(false)
    }),
    (&["-mv", "-moveFromLocal"], &[], 2, |dfs| dfs.transfer(true)),
    (&["-getmerge"], &[], 2, |dfs| dfs.merge()),
    (&["-du"], &["-s", "-h"], 1, |dfs| dfs.sizes()),
    (&["-count"], &["-h"], 1, |dfs| dfs.count()),
    (&["-test"], &["-e", "-d", "-f", "-s", "-z"], 1, |dfs| dfs.test()),
    (&["-chmod"], &["-R"], 2, |dfs| dfs.change_mode()),
];

struct Dfs<'a> {
    state: &'a State,
    job: &'a Job,
    store: &'a Store,
    output: &'a mut Output,
    command: &'a str,
    flags: Vec<&'a str>,
    operands: Vec<&'a str>,
}

pub(super) fn run(state: &State, job: &Job, argument: &str, output: &mut Output) -> Result<()> {
    let mut words = argument.split_whitespace().map(|word| word.trim_matches(['\'', '"']));
    let command = words.next().unwrap_or_default();
    let (flags, operands): (Vec<_>, Vec<_>) = words.partition(|word| word.starts_with('-'));
    let found = COMMANDS.iter().find(|(names, ..)| names.contains(&command));
    let &(_, known, fewest, action) =
        found.ok_or_else(|| Error::unsupported(format_args!("dfs {command}")))?;
    if let Some(flag) = flags.iter().find(|flag| !known.contains(flag)) {
        return Err(Error::unsupported(format_args!("dfs {command} {flag}")));
    } else if operands.len() < fewest {
        return Err(Error::execution(format!("dfs {command} needs at least {fewest} operand(s)")));
    } else if job.checking {
        return operands.iter().try_for_each(|operand| job.check_path(operand));
    }
    let store = &job.store;
    let outcome = action(&mut Dfs { state, job, store, output, command, flags, operands });
    job.overlay.iter().for_each(|overlay| overlay.note_made(store));
    outcome
}

impl Dfs<'_> {
    fn site(&self) -> Result<Site<'_>> {
        self.state.site(self.job)
    }

    /// Gives the path at which to make or change something. Only an overlay needs the catalog.
    fn approve_change(&self, path: Location) -> Result<Location> {
        self.job.context.policy.check_path(&path, Access::Write)?;
        if self.job.overlay.is_some() { self.site()?.approve_change(path) } else { Ok(path) }
    }

    fn has(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }

    fn recursive(&self) -> bool {
        self.has("-R") || self.has("-r") || matches!(self.command, "-lsr" | "-rmr")
    }

    fn patterns(&self) -> Result<Vec<Location>> {
        let is_local = matches!(self.command, "-put" | "-copyFromLocal" | "-moveFromLocal");
        self.operands.iter().map(|operand| self.job.resolve_written(operand, is_local)).collect()
    }

    /// What the operands match. Each must match something, unless `-rm -f` asks.
    fn matches(&self) -> Result<Vec<Entry>> {
        let mut all = Vec::new();
        for (operand, pattern) in self.operands.iter().zip(self.patterns()?) {
            let found = self.store.glob(&pattern)?;
            if found.is_empty() && !(self.command.starts_with("-rm") && self.has("-f")) {
                return Err(Error::execution(format!("{operand}: no such file or directory")));
            }
            all.extend(found);
        }
        Ok(all)
    }

    /// `top` and all beneath it, parents first. Links inside it are not followed.
    fn tree(&self, top: Entry) -> Result<Vec<Entry>> {
        let beneath = top.is_directory().then(|| self.store.walk(&top.path, &|_| true));
        self.readable([top].into_iter().chain(beneath.transpose()?.into_iter().flatten()).collect())
    }

    /// What is directly in a folder, or the file itself.
    fn content(&self, entry: Entry) -> Result<Vec<Entry>> {
        self.readable(if entry.is_directory() {
            self.store.entries(&entry.path)?
        } else {
            vec![entry]
        })
    }

    /// A link among them may lead where the session may not go.
    fn readable(&self, entries: Vec<Entry>) -> Result<Vec<Entry>> {
        let policy = &self.job.context.policy;
        entries.iter().try_for_each(|entry| policy.check_path(&entry.path, Access::Read))?;
        Ok(entries)
    }

    /// Where to make what an operand names. If it exists, nothing is going to change there.
    fn new_path(&self, operand: &str) -> Result<Location> {
        let path = self.job.resolve_written(operand, false)?;
        let exists = self.job.overlay.is_some() && self.store.status(&path)?.is_some();
        if exists { Ok(path) } else { self.approve_change(path) }
    }

    fn make_folders(&mut self) -> Result<()> {
        self.operands.iter().try_for_each(|operand| {
            let path = self.new_path(operand)?;
            let parent = path.parent().filter(has_renames);
            if self.has("-p") {
                self.store.create_directory(&path)
            } else if let Some(local) = path.local() {
                fs::create_dir(local).map_err(failed("create", &path))
            } else if self.store.exists(&path)? {
                Err(Error::file("create", &path, "it exists"))
            } else if !parent.map_or(Ok(true), |parent| self.store.is_directory(&parent))? {
                Err(Error::file("create", &path, "its parent does not exist, and -p is not given"))
            } else {
                self.store.create_directory(&path)
            }
            .inspect(|()| self.store.note_added([&path]))
        })
    }

    fn touch(&mut self) -> Result<()> {
        self.operands.iter().try_for_each(|operand| {
            let path = self.new_path(operand)?;
            match path.local().map(|path| File::options().create(true).append(true).open(path)) {
                Some(file) => file.map(drop).map_err(failed("create", &path)),
                None if self.store.exists(&path)? => Ok(()),
                None => OutputFile::create(self.store, &path)?.close(),
            }
            .inspect(|()| self.store.note_added([&path]))
        })
    }

    /// A script for a cluster takes the local disk for HDFS, so this is as careful as DROP TABLE.
    fn remove(&mut self) -> Result<()> {
        let entries = self.matches()?;
        if let Some(folder) = entries.iter().find(|entry| entry.is_directory() && !self.recursive())
        {
            let cause = "it is a directory, and -r is not given";
            return Err(Error::file("remove", &folder.path, cause));
        }
        let paths: Vec<_> = entries.into_iter().map(|entry| entry.path).collect();
        self.site()?.discard(&self.patterns()?, &paths, self.has("-skipTrash"))
    }

    fn remove_folders(&mut self) -> Result<()> {
        self.matches()?.into_iter().try_for_each(|Entry { path, .. }| {
            let path = self.approve_change(path)?;
            self.store.remove_directory(&path).inspect(|()| self.store.note_removed([&path]))
        })
    }

    fn change_mode(&mut self) -> Result<()> {
        let mode = self.operands.remove(0);
        let mode = u32::from_str_radix(mode, 8).map_err(|_| {
            Error::unsupported(format_args!("dfs -chmod {mode}; give an octal mode"))
        })?;
        for found in self.matches()? {
            let entries = if self.recursive() { self.tree(found)? } else { vec![found] };
            for Entry { path, .. } in entries.into_iter().rev() {
                let path = self.approve_change(path)?;
                if !path.local().is_some_and(Path::is_symlink) {
                    self.store.set_mode(&path, mode)?;
                }
            }
        }
        Ok(())
    }
}

fn failed(verb: &str, path: &Location) -> impl Fn(io::Error) -> Error {
    move |cause| Error::file(verb, path, cause)
}
