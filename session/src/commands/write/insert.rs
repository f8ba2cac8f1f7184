//! INSERT in all its forms.

use skep_catalog::{TableKind, TableName};
use skep_parser::ast;
use skep_planner::bind::{self, Destination};
use skep_planner::plan::Plan;
use skep_tables::TableTarget;
use skep_types::{Error, Field, Result, Storage, codes};

use super::target::DirectoryTarget;
use super::{Target, Write};
use crate::RowSink;
use crate::commands::settings::INSERT_INTO_EXTERNAL;
use crate::commands::{Command, StatementTables};

impl Command<'_> {
    pub(in crate::commands) fn insert(
        &self,
        insert: &ast::Insert,
        rows: &mut dyn RowSink,
    ) -> Result<()> {
        let mut tables = self.tables();
        let mut write = self.bind_insert(insert, &tables)?;
        let targets = write.targets.iter().filter_map(Target::as_table);
        let names: Vec<TableName> = targets.map(|target| target.table.name.clone()).collect();
        let mut reservation = None;
        if write.replaces_its_input() {
            tables = self.tables();
            reservation = Some(self.catalog.reserve(&names, self.context)?);
            write = self.bind_insert(insert, &tables)?;
        }
        if write.targets.is_empty() {
            return Ok(());
        }
        for target in &write.targets {
            if let Target::Client(columns) = target {
                rows.start(columns, self.context)?;
            }
        }
        let staged = self.stage(write, tables, &mut |batch| rows.rows(batch))?;
        let mut commit = reservation
            .map_or_else(|| self.begin(&names), |held| self.site.begin_reserved(held))?;
        self.publish(&mut commit, &staged)?;
        commit.finish_with(staged.workspace)
    }

    pub(in crate::commands) fn bind_insert(
        &self,
        insert: &ast::Insert,
        tables: &StatementTables,
    ) -> Result<Write> {
        let bound = bind::bind_insert(insert, self.job.environment(tables))?;
        let mut write = Write { query: bound.query, targets: Vec::new() };
        let outputs = std::mem::take(&mut write.query.outputs);
        for ((output, bound), branch) in
            outputs.into_iter().zip(bound.targets).zip(&insert.branches)
        {
            let place = |error: Error| error.at(branch.span.clone());
            let Some(target) = self.target(bound).map_err(place)? else { continue };
            write.query.outputs.push(output);
            write.targets.push(target);
        }
        Ok(write)
    }

    /// `None` if the branch says IF NOT EXISTS, and its partition does.
    fn target(&self, bound: bind::Target) -> Result<Option<Target>> {
        let bind::Target { destination, overwrite, ordered } = bound;
        Ok(Some(match destination {
            Destination::Table { table, static_values, dynamic_keys, if_not_exists } => {
                if table.kind == TableKind::External && !self.flag(&INSERT_INTO_EXTERNAL) {
                    let (name, key) = (&table.name, INSERT_INTO_EXTERNAL.key);
                    let message = format!("{name} is an external table, and {key} is false");
                    return Err(Error::semantic(message).with_code(codes::INSERT_EXTERNAL_TABLE));
                }
                let existing = self.site.written_partition(&table, &static_values)?;
                if if_not_exists && existing.is_some() {
                    return Ok(None);
                }
                // New files must be of the same format as those that they join.
                let model = existing.as_ref().filter(|_| !overwrite);
                let mut target = TableTarget::new(table.clone(), model, static_values, overwrite);
                target.layout.columns = table.columns.clone();
                target.location = existing.map_or(target.location, |existing| existing.location);
                let dynamic = &mut target.spelling_types[target.static_values.len()..];
                for (ty, given) in dynamic.iter_mut().zip(dynamic_keys) {
                    // Padding would keep a number or a date from being read.
                    if ty.is_text() || !given.ty.is_text() {
                        *ty = given.ty;
                    }
                }
                Target::Table(TableTarget { if_not_exists, ordered, ..target })
            }
            Destination::Directory { path, local, schema, storage } => {
                let path = self.stored_location(&path, local)?;
                self.site.check_output_directory(&path)?;
                let text = Storage::stored_as("textfile").expect("a format that Hive has");
                let storage = self.with_clauses(text, &storage)?;
                Target::Directory(DirectoryTarget { path, storage, schema, ordered })
            }
            Destination::Client { fields, headers } => {
                let named = |(field, name): (Field, String)| Field { name, ..field };
                Target::Client(fields.into_iter().zip(headers).map(named).collect())
            }
        }))
    }
}

impl Write {
    fn replaces_its_input(&self) -> bool {
        let targets = || self.targets.iter().filter_map(Target::as_table);
        let is_replaced = |plan: &Plan| match plan {
            Plan::Scan(scan) => targets().any(|t| t.overwrite && t.table.name == scan.table.name),
            _ => false,
        };
        let outputs = self.query.outputs.iter().map(|output| &output.plan);
        outputs.chain(&self.query.shared).any(|plan| plan.any(&is_replaced))
    }
}
