//! Where and how a statement's rows, and the keys of those that it deletes, are staged.
//!
//! A sink's staging folder has the name that its files' folders will have in the table.

use std::io::Write;

use skep_catalog::Transactional;
use skep_dag::events::{EventKind, Events, MOST_BUCKETS, key_fields};
use skep_dag::{Column, Sink, SortKey};
use skep_store::{Closing, OutputFile, has_renames};
use skep_types::{Error, Field, Location, Result};

use super::folder::{Folder, Holds};
use super::stack::sorted_entries;
use super::table::Acid;
use crate::{TableFormat, TableTarget, Workspace};

/// The file by which each folder of a fully transactional table says that it is of Hive 3's layout.
pub(super) const VERSION_NOTE: (&str, &str) = ("_orc_acid_version", "2");

impl Acid<'_, '_> {
    pub(super) fn sink(
        &self,
        target: &TableTarget,
        output: &[Column],
        workspace: Option<&mut Workspace>,
    ) -> Result<Sink> {
        let mut sink = self.directories().begin_write(target, output, None)?;
        let mut folder = Folder::new(Holds::Insertions, 0, 0, None);
        if let Some(workspace) = workspace.filter(|_| !self.checking) {
            folder = self.next_folder(target)?;
            sink.staging = self.staged_folder(&target.location, &folder, workspace)?;
        }
        let (write, statement) = (folder.last, folder.statement.unwrap_or(0));
        if target.deletes {
            // A row's place is its partition's name.
            sink.dynamic_keys.truncate(1);
            return Ok(self.keyed(sink, EventKind::Delete { write }, output, Vec::new()));
        }
        let events =
            Events { row: sink.schema.clone(), kind: EventKind::Insert { write, statement } };
        Ok(Sink { events: (self.kind == Transactional::Full).then_some(events), ..sink })
    }

    /// A sink whose `output` columns are a key, and then the `rest`.
    pub(super) fn keyed(
        &self,
        sink: Sink,
        kind: EventKind,
        output: &[Column],
        rest: Vec<Field>,
    ) -> Sink {
        let ascending =
            |part: &Column| SortKey { expr: part.expr(), descending: false, nulls_first: true };
        let key = key_fields();
        Sink {
            sort_by: output.iter().take(key.len()).map(ascending).collect(),
            schema: [key, rest].concat(),
            buckets: None,
            ordered: false,
            events: Some(Events { row: self.table.schema(), kind }),
            ..sink
        }
    }

    pub(super) fn write_id(&self, target: &TableTarget) -> Result<i64> {
        // Folders may have been copied in, which the table's entry knows nothing of.
        let used = || {
            let noted = self.scratch.used_ids.borrow().get(&self.table.name).copied().unwrap_or(0);
            let is_known = !target.new && target.dynamic_keys().is_empty();
            let directory = self.directory(&target.location)?.filter(|_| is_known);
            let found = directory.map(|at| sorted_entries(self.store, &at)).transpose()?;
            Ok(found
                .unwrap_or_default()
                .0
                .iter()
                .map(|(folder, _)| folder.last)
                .fold(noted, i64::max))
        };
        self.catalog.write_id(&self.catalog.txn(), self.table, &used, self.context)
    }

    /// The folder that the next of a statement's files for the target go to.
    pub(super) fn next_folder(&self, target: &TableTarget) -> Result<Folder> {
        let (write, txn) = (self.write_id(target)?, self.catalog.txn());
        let (holds, series) = match target {
            TableTarget { deletes: true, .. } => (Holds::Deletions, "deletions"),
            TableTarget { overwrite: true, .. } => (Holds::Base, "bases"),
            _ => (Holds::Insertions, "insertions"),
        };
        // So many come only of a load into as many partitions.
        let statement = txn.next_statement(&self.table.name, series) % MOST_BUCKETS;
        Ok(Folder::new(holds, write, write, Some(statement)))
    }

    pub(super) fn staged_folder(
        &self,
        location: &str,
        folder: &Folder,
        workspace: &mut Workspace,
    ) -> Result<Location> {
        let path = self.staging(location, workspace)?.join(folder.to_string());
        if has_renames(&path) {
            self.store.create_directory(&path)?;
        }
        Ok(path)
    }

    /// Writes a small file, which is whole once `closing` has been waited for.
    pub(super) fn stage_note(&self, path: &Location, text: &str, closing: &Closing) -> Result<()> {
        let mut file = OutputFile::create(self.store, path)?;
        file.write_all(text.as_bytes()).map_err(|cause| Error::file("write", path, cause))?;
        closing.add(file)
    }
}
