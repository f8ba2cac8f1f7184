//! Running a write: its turn at its tables, its query, its commit, and all that again if it must.

use std::time::Duration;

use skep_planner::plan::Plan;
use skep_tables::{Claims, Commit, Turn};
use skep_types::{Error, Result};

use super::{Staged, Target, Write};
use crate::RowSink;
use crate::commands::{Command, StatementTables};

/// Each lost race is another writer's commit, so this many take a table that never rests.
const MOST_ATTEMPTS: u64 = 1000;

pub(in crate::commands) type Bind<'b> = &'b dyn Fn(&StatementTables) -> Result<Write>;

impl<'a> Command<'a> {
    pub(in crate::commands) fn write(&self, bind: Bind, rows: &mut dyn RowSink) -> Result<()> {
        self.write_and(bind, rows, &|_| Ok(()))
    }

    /// `add` makes further changes in the same commit.
    pub(in crate::commands) fn write_and(
        &self,
        bind: Bind,
        rows: &mut dyn RowSink,
        add: &dyn Fn(&mut Commit) -> Result<()>,
    ) -> Result<()> {
        self.write_with(bind, rows, &|commit, staged| {
            self.publish(commit, staged).and_then(|()| add(commit)).map(|()| true)
        })
    }

    /// `publish` adds the staged files to the commit, or says that there is nothing to commit.
    pub(in crate::commands) fn write_with(
        &self,
        bind: Bind,
        rows: &mut dyn RowSink,
        publish: &dyn Fn(&mut Commit, &Staged) -> Result<bool>,
    ) -> Result<()> {
        let mut has_printed = false;
        self.in_turn(&mut |turn| {
            if has_printed {
                return Err(Error::conflict("another statement changed a table at the same time"));
            }
            let mut tables = self.tables();
            let mut write = bind(&tables)?;
            let claims = write.claims();
            if claims.come_first() {
                tables = self.tables();
                turn.take(&claims)?;
                write = bind(&tables)?;
                if !claims.cover(&write.claims()) {
                    return Err(turn.lose());
                }
            } else {
                turn.take(&claims)?;
            }
            if write.targets.is_empty() {
                return Ok(());
            }
            for target in &write.targets {
                if let Target::Client(columns) = target {
                    has_printed = true;
                    rows.start(columns, self.context)?;
                }
            }
            let staged = self.stage(write, tables, &mut |batch| rows.rows(batch))?;
            let mut commit = turn.begin()?;
            if publish(&mut commit, &staged)? {
                commit.finish_with(staged.workspace)
            } else {
                Ok(())
            }
        })
    }

    /// Repeats `attempt` for as long as it only loses races, and then tidies what it has written.
    pub(in crate::commands) fn in_turn(
        &self,
        attempt: &mut dyn FnMut(&mut Turn<'a>) -> Result<()>,
    ) -> Result<()> {
        let counted = *self.job.rows_written.lock();
        for number in 1.. {
            let mut turn = self.site.turn();
            match attempt(&mut turn) {
                Ok(()) => break,
                Err(_) if turn.has_lost() && number < MOST_ATTEMPTS => drop(turn),
                Err(error) => return Err(turn.explain(error)),
            }
            *self.job.rows_written.lock() = counted;
            // Two that keep making each other lose get out of step.
            std::thread::sleep(Duration::from_millis(fastrand::u64(..number.min(50) * 2)));
            self.context.check_cancelled()?;
        }
        self.compact_crowded();
        Ok(())
    }
}

impl Write {
    fn claims(&self) -> Claims {
        let targets = || self.targets.iter().filter_map(Target::as_table);
        let is_replaced = |plan: &Plan| match plan {
            Plan::Scan(scan) => targets().any(|t| t.overwrite && t.table.name == scan.table.name),
            _ => false,
        };
        let outputs = self.query.outputs.iter().map(|output| &output.plan);
        Claims::of(targets(), outputs.chain(&self.query.shared).any(|plan| plan.any(&is_replaced)))
    }
}
