//! Hive's transactional tables: a directory for each partition, with a folder for each write.
//!
//! ```text
//! base_0000004/bucket_00000                          all rows as of write 4
//! delta_0000005_0000005_0000/bucket_00000            those that write 5 inserted
//! delete_delta_0000005_0000005_0000/bucket_00000     the keys of those that it deleted
//! ```
//!
//! The directories themselves are made, moved, dropped and restored as a plain table's are.

mod compacting;
mod converting;
mod copied;
pub(crate) mod folder;
mod history;
mod replacing;
mod scan;
mod sinks;
mod stack;
mod table;
mod versions;
mod writing;

use std::rc::Rc;

use skep_catalog::{Partition, Transactional};
use skep_dag::{Column, Sink};
use skep_types::{Error, Result, codes};

pub use self::copied::copied_partitions;
use self::scan::Stacked;
pub(crate) use self::table::Acid;
use crate::{Ability, Change, Commit, Compaction, Contents, Rewrite, Snapshot, Survey};
use crate::{TableFormat, TableTarget, Workspace};

impl<'a> TableFormat<'a> for Acid<'a, '_> {
    fn require(&self, ability: Ability) -> Result<()> {
        self.directories().require(Ability::Change)?;
        match (ability, self.kind) {
            (Ability::ChangeRows(statement), Transactional::InsertOnly) => {
                let name = &self.table.name;
                let message = format!("{statement} cannot change {name}, which is insert-only");
                Err(Error::semantic(message).with_code(codes::ACID_OP_ON_INSERTONLYTRAN_TABLE))
            }
            _ => Ok(()),
        }
    }

    fn has_versions(&self) -> bool {
        true
    }

    fn snapshot(&self) -> Result<Rc<dyn Snapshot + 'a>> {
        Ok(Rc::new(Stacked::new(self.site, self.table, self.kind)))
    }

    fn contents(&self, locations: &[&str]) -> Result<Vec<Contents>> {
        let stacks = self.stacks(locations, &self.catalog.horizon_now(self.table)?)?;
        Ok(stacks.iter().map(|stack| Contents(stack.all_files().cloned().collect())).collect())
    }

    fn survey(&self) -> Result<Survey> {
        self.directories().survey()
    }

    fn begin_write(
        &self,
        target: &TableTarget,
        output: &[Column],
        workspace: Option<&mut Workspace>,
    ) -> Result<Sink> {
        self.sink(target, output, workspace)
    }

    fn plan_compaction(
        &self,
        kind: Compaction,
        partitions: &[Option<&Partition>],
        workspace: &mut Workspace,
    ) -> Result<Vec<Rewrite>> {
        self.rewrites(kind, partitions, workspace)
    }

    fn commit(&self, commit: &mut Commit, change: Change) -> Result<()> {
        match change {
            Change::Write(written) => self.publish(commit, written),
            Change::Load(load) => self.load(commit, load),
            Change::Compact(planned, rewrites) => self.replace(commit, planned, rewrites),
            Change::Convert(former) => self.convert(commit, former),
            other => {
                self.check_keeps_history(&other)?;
                self.directories().commit(commit, other)
            }
        }
    }
}
