//! What `dfs` does to files, under the same checks as a statement about a table.

use skep_catalog::{FileChanges, Named, is_trash};
use skep_types::{Location, Result};

use super::State;
use super::directories::before_wildcards;
use crate::job::Job;

impl State {
    /// Moves what `patterns` matched to the trash, or deletes it with `purge`.
    pub fn discard(
        &self,
        job: &Job,
        (patterns, paths): (&[Location], &[Location]),
        purge: bool,
    ) -> Result<()> {
        let command = self.command(job)?;
        let mut commit = command.begin(&[])?;
        name_sources(&mut commit.files, patterns);
        for path in paths {
            command.check_not_precious(path)?;
            commit.files.discard(path.clone(), purge);
        }
        commit.finish()
    }

    /// Gives the two paths at which the caller may move something that `patterns` matched.
    pub fn approve_move(
        &self,
        job: &Job,
        patterns: &[Location],
        [from, to]: [Location; 2],
    ) -> Result<[Location; 2]> {
        let (command, mut files) = (self.command(job)?, FileChanges::default());
        if !is_trash(&from) {
            command.check_movable(&from)?;
            command.check_not_precious(&from)?;
        }
        name_sources(&mut files, patterns);
        files.rename(from.clone(), to.clone());
        command.catalog.approve(files, &job.context)?;
        Ok([from, to].map(|path| job.redirect(path)))
    }

    /// Gives the path at which the caller may make or change something, and remove no file.
    pub fn approve_change(&self, job: &Job, path: Location) -> Result<Location> {
        if job.overlay.is_some() {
            let mut files = FileChanges::default();
            files.change(path.clone());
            self.command(job)?.catalog.approve(files, &job.context)?;
        }
        Ok(job.redirect(path))
    }
}

fn name_sources(files: &mut FileChanges, patterns: &[Location]) {
    patterns.iter().for_each(|pattern| files.name(before_wildcards(pattern), Named::Source));
}
