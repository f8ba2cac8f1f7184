//! Adding and dropping partitions, and changing the type of a key.

use std::collections::{BTreeMap, BTreeSet};

use skep_catalog::{DEFAULT_PARTITION, Table};
use skep_parser::ast::{ColumnDef, ObjectName, PartitionFilter, PartitionSpec, RelationKind};
use skep_planner::bind::bind_query;
use skep_planner::plan_query;
use skep_tables::{Change, Commit, Placed};
use skep_types::{Error, Result, codes};

use crate::commands::locations::is_relative;
use crate::commands::names::{expect_kind, quoted};
use crate::commands::partition_spec::key_position;
use crate::commands::settings::IGNORE_MISSING;
use crate::commands::{Command, columns, literal};

impl Command<'_> {
    /// As in Hive, a view only gains partitions that a query could read, under any strict checks.
    pub(super) fn check_readable<'s>(
        &self,
        name: &ObjectName,
        specs: impl Iterator<Item = &'s PartitionSpec>,
    ) -> Result<()> {
        let (tables, mut choices) = (self.tables(), Vec::new());
        let view = self.read_table(&tables, name)?;
        expect_kind(&view, RelationKind::View, name)?;
        for spec in specs {
            let pairs = view.partition_keys.iter().zip(self.unreserved_values(&view, spec)?);
            let tests = pairs
                .map(|(key, value)| format!("string({}) = {}", quoted(&key.name), literal(&value)));
            choices.push(Vec::from_iter(tests).join(" AND "));
        }
        let (database, table) = (quoted(&view.name.database), quoted(&view.name.table));
        let text = format!("SELECT * FROM {database}.{table} WHERE {}", choices.join(" OR "));
        let query = skep_parser::parse_query(&text).map_err(Error::internal)?;
        let bound = bind_query(&query, self.job.environment(&tables));
        let planned = bound
            .and_then(|bound| plan_query(bound.query, vec![None], self.job.environment(&tables)));
        planned.map(drop).map_err(|error| Error { span: Some(name.span.clone()), ..error })
    }

    pub(super) fn add_partitions(
        &self,
        commit: &mut Commit,
        table: &Table,
        partitions: &[(PartitionSpec, Option<String>)],
        if_not_exists: bool,
    ) -> Result<()> {
        let all = partitions.iter().map(|(spec, _)| self.unreserved_values(table, spec));
        let all = all.collect::<Result<Vec<_>>>()?;
        let spellings = self.site.spellings(table, &all)?;
        let existing = commit.partitions(table, &spellings.concat())?;
        let mut taken = BTreeMap::from_iter(existing.into_iter().map(|p| (p.values, p.location)));
        let mut added = Vec::new();
        for (((spec, location), values), spellings) in partitions.iter().zip(all).zip(spellings) {
            let mut partition = self.site.new_partition(table, values)?;
            match location {
                Some(_) if table.is_view() => {
                    return Err(Error::semantic("a view's partition has no LOCATION"));
                }
                // Hive takes a relative location to be within the table's.
                Some(inside) if is_relative(inside) => {
                    partition.location =
                        self.stored_location(&format!("{}/{inside}", table.location), true)?;
                }
                Some(location) => partition.location = self.location(location)?,
                None => {}
            }
            let equal = spellings.iter().chain([&partition.values]);
            let equal = Vec::from_iter(equal.filter_map(|values| taken.get_key_value(values)));
            let is_same = |(values, at): &(&Vec<String>, &String)| {
                **values == partition.values || **at == partition.location
            };
            // Another spelling is added only for the sake of files that would go unread.
            if let Some(other) = equal.first()
                && (equal.iter().any(is_same)
                    || self.contents(table, &partition.location)?.files() == 0)
            {
                if if_not_exists {
                    continue;
                }
                return Err(partition_exists(table, other.0).at(spec.span.clone()));
            }
            taken.insert(partition.values.clone(), partition.location.clone());
            added.push((partition, location.as_ref().map_or(Placed::AsUsual, |_| Placed::ByUser)));
        }
        self.change(commit, table, Change::AddPartitions(added))
    }

    pub(super) fn drop_partitions(
        &self,
        commit: &mut Commit,
        table: &Table,
        filters: &[PartitionFilter],
        if_exists: bool,
        purge: bool,
    ) -> Result<()> {
        let all = commit.partition_values(table, &[])?;
        let mut dropped = BTreeSet::new();
        for filter in filters {
            let matching = self.filtered(table, filter, all.clone())?;
            if matching.is_empty()
                && !(if_exists || self.flag(&IGNORE_MISSING) || self.job.checking)
            {
                let error = Error::semantic(format!("Partition not found in {}", table.name));
                return Err(error.with_code(codes::INVALID_PARTITION).at(filter.span.clone()));
            }
            dropped.extend(matching);
        }
        let partitions = commit.partitions(table, &Vec::from_iter(dropped))?;
        self.change(commit, table, Change::DropPartitions { partitions, purge })
    }

    pub(super) fn change_key(
        &self,
        commit: &mut Commit,
        table: &mut Table,
        key: &ColumnDef,
    ) -> Result<()> {
        let at = key_position(table, &key.name)?;
        table.partition_keys[at] = columns::declared(std::slice::from_ref(key))?.remove(0);
        columns::check_table(table)?;
        for partition in commit.all_partitions(table)? {
            let (text, ty) = (&partition.values[at], &table.partition_keys[at].ty);
            if text != DEFAULT_PARTITION && self.site.key_value(text, ty)?.is_null() {
                return Err(Error::semantic(format!("the partition value '{text}' is no {ty}")));
            }
            // It is indexed by its typed values.
            commit.put_partition(table, partition)?;
        }
        Ok(())
    }
}

pub(in crate::commands) fn partition_exists(table: &Table, values: &[String]) -> Error {
    let name = table.partition_name(values);
    Error::semantic(format!("Partition already exists: {name} in {}", table.name))
        .with_code(codes::PARTITION_EXISTS)
}
