//! The record of a commit that moves files, from which anyone can finish it.
//!
//! The steps run in order and are undone in reverse, so those that are done are always the first
//! few. One SQLite transaction then changes the catalog and deletes the record, or
//! leaves in it only the steps that cannot be undone.

use serde::{Deserialize, Serialize};
use skep_store::Store as Files;
use skep_types::{Error, QueryContext, Result};

use crate::steps::{self, Step};
use crate::store::{Change, Kind, Store};
use crate::{TableName, Workspace};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Journal {
    pub steps: Vec<Step>,
    pub changes: Vec<Change>,
}

/// How a commit failed.
pub(crate) enum Failure {
    /// Everything is as it was.
    Undone(Error),
    /// The journal stays, for the next statement that uses its tables.
    Unfinished(Error),
}

impl Journal {
    /// The caller holds the tables and the commit lock.
    pub fn run(
        &self,
        store: &Store,
        tables: &[TableName],
        workspace: &mut Workspace,
        context: &QueryContext,
    ) -> Result<()> {
        steps::sync_staged(&self.steps)?;
        let tables: String = tables.iter().map(Self::mention).collect();
        if self.steps.iter().any(Step::needs_record) {
            checkpoint()?;
            store.apply([&Change::put(Kind::Journal, "", workspace.id(), &tables, self)])?;
        }
        self.complete(store, (workspace.id(), &tables), false, context).map_err(|failure| match failure {
            Failure::Undone(error) => error,
            Failure::Unfinished(error) => {
                workspace.abandon();
                Error::execution(format!(
                    "{error}; the next statement that uses the table will finish or undo this one"
                ))
            }
        })
    }

    /// What the lookup key of a journal that changes the table contains.
    pub fn mention(table: &TableName) -> String {
        format!("`{table}`")
    }

    /// Goes forward to the end or, if it cannot, back to the start.
    pub fn complete(
        &self,
        store: &Store,
        (id, tables): (&str, &str),
        resumed: bool,
        context: &QueryContext,
    ) -> Result<(), Failure> {
        let (files, forget) = (Files::new(context), Change::delete(Kind::Journal, "", id));
        let (first, last) =
            self.steps.split_at(self.steps.partition_point(|step| !step.is_final()));
        let rest = (!last.is_empty()).then(|| Self { steps: last.to_vec(), changes: Vec::new() });
        let mut begun = 0;
        let mut forward = || {
            for (index, step) in first.iter().enumerate() {
                checkpoint()?;
                begun = index + usize::from(step.may_be_half_taken());
                step.take(&files, resumed)?;
                begun = index + 1;
            }
            steps::sync(first)?;
            checkpoint()?;
            let record = rest.as_ref().map(|rest| Change::put(Kind::Journal, "", id, tables, rest));
            store.apply(self.changes.iter().chain([record.as_ref().unwrap_or(&forget)]))
        };
        let error = match (forward(), &rest) {
            (Ok(()), None) => return checkpoint().or(Ok(())),
            (Ok(()), Some(rest)) => {
                return rest.conclude(store, id, resumed, &files).map_err(Failure::Unfinished);
            }
            // The catalog has changed already.
            (Err(error), Some(_)) if first.is_empty() && self.changes.is_empty() && resumed => {
                return Err(Failure::Unfinished(error));
            }
            (Err(error), _) => error,
        };
        let backward = || {
            for (index, step) in first.iter().enumerate().rev() {
                // A process that died may have got further than this one.
                if index < begun || (resumed && matches!(step, Step::Copy(_))) {
                    checkpoint()?;
                    step.undo(&files)?;
                }
            }
            steps::sync(first)?;
            checkpoint()?;
            store.apply([&forget])
        };
        let recorded =
            || store.names(Kind::Journal, "").map_or(true, |ids| ids.iter().any(|i| i == id));
        Err(match backward() {
            Err(_) if recorded() => Failure::Unfinished(error),
            _ => Failure::Undone(error),
        })
    }

    /// Takes the steps that cannot be undone, which are by now all that the record holds.
    fn conclude(&self, store: &Store, id: &str, resumed: bool, files: &Files) -> Result<()> {
        for step in &self.steps {
            checkpoint()?;
            step.take(files, resumed)?;
        }
        checkpoint()?;
        store.apply([&Change::delete(Kind::Journal, "", id)])
    }
}

/// Where tests make a commit fail or die.
#[cfg(not(test))]
fn checkpoint() -> Result<()> {
    Ok(())
}

#[cfg(test)]
use crate::tests::checkpoint;
