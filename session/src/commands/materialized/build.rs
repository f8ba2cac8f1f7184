//! Writing a materialized view's rows, and with them the record of what they were computed from.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use skep_catalog::{Holding, Materialization, Table};
use skep_dag::WrittenFile;
use skep_parser::ast::{CreateTable, ObjectName};
use skep_planner::Tables;
use skep_tables::settings::NULL_PARTITION;
use skep_tables::{Change, Commit};
use skep_types::{HiveType, Result};

use super::plan::Build;
use crate::commands::write::{Staged, Write};
use crate::commands::{Command, StatementTables, storage};
use crate::rows::NoRows;

impl Command<'_> {
    pub(super) fn build_first(&self, create: &CreateTable, view: &Table) -> Result<()> {
        let (planned, stored) = (RefCell::new(None), RefCell::new(None));
        let bind = |tables: &StatementTables| {
            let (build, write) = self.plan_first_build(view, tables)?;
            planned.replace(Some(build));
            Ok((view.clone(), write))
        };
        self.create_filled(create, &bind, &|table, staged| {
            table.materialized = planned.take().map(|build| self.record(&build, staged));
            stored.replace(Some(table.clone()));
        })?;
        stored.take().map_or(Ok(()), |view| self.confirm(&view))
    }

    pub(in crate::commands) fn rebuild(&self, name: &ObjectName) -> Result<()> {
        let (planned, stored, has_lost) = (RefCell::new(None), RefCell::new(None), Cell::new(true));
        let bind = |tables: &StatementTables| {
            let (build, write) = self.plan_rebuild(name, tables)?.unzip();
            planned.replace(build);
            Ok(write.unwrap_or(Write { query: Default::default(), targets: Vec::new() }))
        };
        let publish = |commit: &mut Commit, staged: &Staged| {
            let (mut view, Some(build)) = (self.held_table(commit, name)?, planned.take()) else {
                return Ok(false);
            };
            // Another statement has rebuilt or replaced the view, so this one begins again.
            has_lost.set(view.materialized != build.view.materialized);
            if has_lost.get() {
                return Ok(false);
            }
            view.materialized = Some(self.record(&build, staged));
            commit.put_table(&view);
            self.publish_to(commit, &view, staged)?;
            if view.is_partitioned() && !build.appends {
                self.drop_unwritten_partitions(commit, &view, staged)?;
            }
            stored.replace(Some(view));
            Ok(true)
        };
        while has_lost.replace(false) {
            self.write_with(&bind, &mut NoRows, &publish)?;
        }
        stored.take().map_or(Ok(()), |view| self.confirm(&view))
    }

    /// What to store once the staged files are the view's.
    fn record(&self, build: &Build, staged: &Staged) -> Materialization {
        let (view, mut record) = (&*build.view, build.record.clone());
        if record.built.basis.is_some() && !self.reads_back(view, staged) {
            record.built.basis = None;
            if record.rewrites {
                self.context.warnings.add(format!(
                    "the files of {} may not give back exactly the rows of its query, so no other \
                     query will read it",
                    view.name
                ));
            }
        }
        let before = match view.basis() {
            Some(basis)
                if build.appends
                    && let Holding::Bytes(bytes) = basis.holding =>
            {
                bytes
            }
            _ => 0,
        };
        if let Some(basis) =
            record.built.basis.as_mut().filter(|_| !self.site.format(view).has_versions())
        {
            basis.holding =
                Holding::Bytes(before + staged.files().map(|file| file.bytes).sum::<u64>());
        }
        record
    }

    fn reads_back(&self, view: &Table, staged: &Staged) -> bool {
        // The other formats fail, or warn, where they would change a value.
        let is_exact = storage::is_orc(&view.storage)
            || storage::is_parquet(&view.storage)
            || !(self.flag(&skep_formats::LOSSY_WRITES) || self.context.warnings.any(|_| true));
        let is_spelled = |(at, ty): (usize, &HiveType)| match ty {
            // NULL and the empty text share a partition, whose value reads as neither.
            HiveType::String => staged.files().all(|file| file.partition[at].is_some()),
            ty => ty.is_integer() || matches!(ty, HiveType::Date | HiveType::Boolean),
        };
        is_exact && view.partition_keys.iter().map(|key| &key.ty).enumerate().all(is_spelled)
    }

    fn drop_unwritten_partitions(
        &self,
        commit: &mut Commit,
        view: &Table,
        staged: &Staged,
    ) -> Result<()> {
        let null = self.context.settings.text(&NULL_PARTITION);
        let values = |file: &WrittenFile| {
            Vec::from_iter(
                file.partition.iter().map(|value| value.as_deref().unwrap_or(null).to_owned()),
            )
        };
        let mut written = BTreeSet::new();
        for values in BTreeSet::from_iter(staged.files().map(values)) {
            written.extend(self.site.written_partition(view, &values)?.map(|known| known.values));
        }
        let mut partitions = commit.all_partitions(view)?;
        partitions.retain(|partition| !written.contains(&partition.values));
        self.change(commit, view, Change::DropPartitions { partitions, purge: false })
    }

    /// Records the version that a view's rows got when they were committed, if it has versions.
    fn confirm(&self, built: &Table) -> Result<()> {
        if !built.basis().is_some_and(|basis| basis.holding == Holding::Pending) {
            return Ok(());
        }
        let is_unchanged = |now: &Table| now.basis() == built.basis();
        let tables = self.tables();
        let Some(view) = tables.table(&built.name)?.filter(|now| is_unchanged(now)) else {
            return Ok(());
        };
        let Some(version) = tables.snapshot(&view)?.version(&view)? else { return Ok(()) };
        drop(tables);
        let mut commit = self.begin(std::slice::from_ref(&built.name))?;
        let Some(mut view) = commit.table(&built.name)?.filter(is_unchanged) else { return Ok(()) };
        for basis in view.materialized.iter_mut().flat_map(|own| &mut own.built.basis) {
            basis.holding = Holding::Version(version.to_string());
        }
        commit.put_table(&view);
        commit.finish()
    }
}
