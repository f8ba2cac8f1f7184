//! Copies of the catalog's objects without their secrets, to be shown.

use skep_catalog::{ConstraintKind, Database, Partition, Table, TableColumn, TableKind};

use crate::secrets::Secrets;

/// Locations stay, since they are listed. [`super::Command::uri`] scrubs them.
impl Secrets {
    pub(super) fn database(&self, mut database: Database) -> Database {
        self.scrub_properties(&mut database.properties);
        database.comment = database.comment.map(|comment| self.scrub(&comment));
        database
    }

    pub(in crate::commands) fn table(&self, table: &Table) -> Table {
        let mut table = table.clone();
        self.scrub_properties(&mut table.properties);
        self.scrub_properties(&mut table.storage.properties);
        self.columns(&mut table.columns);
        for constraint in &mut table.constraints {
            if let ConstraintKind::Default(text) | ConstraintKind::Check(text) =
                &mut constraint.kind
            {
                *text = self.scrub_script(text);
            }
        }
        if let TableKind::View { query, expanded, .. } = &mut table.kind {
            for text in expanded.iter_mut().chain([query]) {
                *text = self.scrub_script(text);
            }
        }
        for text in table.materialized.iter_mut().flat_map(|v| [&mut v.query, &mut v.expanded]) {
            *text = self.scrub_script(text);
        }
        table
    }

    pub(in crate::commands) fn partition(&self, mut partition: Partition) -> Partition {
        self.scrub_properties(&mut partition.properties);
        self.scrub_properties(&mut partition.storage.properties);
        self.columns(&mut partition.columns);
        partition
    }

    fn columns(&self, columns: &mut [TableColumn]) {
        for comment in columns.iter_mut().filter_map(|column| column.comment.as_mut()) {
            *comment = self.scrub(comment);
        }
    }
}
