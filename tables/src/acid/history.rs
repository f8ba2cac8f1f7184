//! The changes after which a Metastore would no longer know which of a table's folders count.
//!
//! When a table or partition is dropped, the Metastore forgets its write ids, and which of them were
//! aborted. Folders that came back under the old names would be hidden, or show rows never committed.

use skep_types::{Error, Result};

use super::folder::Folder;
use super::table::Acid;
use crate::Change;

impl Acid<'_, '_> {
    pub(super) fn check_keeps_history(&self, change: &Change) -> Result<()> {
        let name = &self.table.name;
        match change {
            _ if !self.catalog.commits_apart(self.table) => Ok(()),
            Change::Undrop(..) | Change::UndropPartitions(..) | Change::Restore { .. } => {
                Err(Error::unsupported(format_args!(
                    "putting back the files of {name}, as the Metastore may have forgotten their \
                     writes; SHOW TRASH names their folder, and a query can read that"
                )))
            }
            // skep moves a partition by adding one and dropping the other.
            Change::MovePartition { partition, .. } => {
                let horizon = self.catalog.horizon_now(self.table)?;
                let stacks = self.stacks(&[&partition.location], &horizon)?;
                let layers =
                    stacks.iter().flat_map(|stack| &stack.layers).map(|layer| &layer.folder);
                let unused =
                    stacks.iter().flat_map(|stack| &stack.unused).map(|(folder, _)| folder);
                let is_spoilt = |folder: &Folder| {
                    let first = if folder.first == 0 { folder.last } else { folder.first };
                    !horizon.writes.has_all(first..=folder.last)
                };
                match unused.chain(layers.filter(|folder| folder.first > 0)).any(is_spoilt) {
                    true => Err(Error::execution(format!(
                        "a partition of {name} holds aborted writes, so it must be compacted first"
                    ))),
                    false => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }
}
