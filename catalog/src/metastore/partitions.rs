//! Fetching partitions: by a filter where that finds few, and otherwise by name, in batches.

use skep_types::{HiveType, Value};
use skep_wire::{Record, arguments, record};

use super::client::{Called, Cause, unless};
use super::fields::{partition, reply, response, statistics_request};
use super::objects;
use super::{Metastore, statistics};
use crate::{Detail, Partition, Table, TableColumn, TableName, names};

/// The most partitions in one call, as in Hive.
pub(super) const BATCH: usize = 300;

/// The Metastore parses a filter by recursion.
const MAX_FILTER_VALUES: usize = 100;

/// How many partitions' column statistics a query's estimates rest on.
const SAMPLED_PARTITIONS: usize = 8;

impl Metastore {
    pub(super) fn list_partitions(
        &self,
        table: &Table,
        allowed: &[Option<Vec<Value>>],
    ) -> Called<Vec<Vec<String>>> {
        let TableName { database, table: name } = &table.name;
        if !table.is_partitioned() {
            return Ok(Vec::new());
        }
        if let Some(filter) = filter(&table.partition_keys, allowed) {
            let most = BATCH as i16 + 1;
            let arguments = arguments![database, name, filter, most];
            match self
                .client
                .ask("get_partitions_by_filter", arguments)
                .map(|r| r.into_records(reply::RESULT))
            {
                Ok(found) if found.len() <= BATCH => {
                    let mut values =
                        Vec::from_iter(found.iter().map(|p| p.texts(partition::VALUES)));
                    values.sort_by_cached_key(|values| table.partition_name(values));
                    self.filtered.replace(Some((table.name.clone(), found)));
                    return Ok(values);
                }
                // Which filters it takes depends on its database and settings, and on the values.
                Err(fault) if !fault.is_refusal() => return Err(fault),
                _ => {}
            }
        }
        let arguments = arguments![database, name, -1_i16];
        let mut found = self.client.ask("get_partition_names", arguments)?.texts(reply::RESULT);
        found.sort();
        Ok(found.iter().map(|name| names::partition_values(name)).collect())
    }

    /// Those that exist, in no order.
    pub(super) fn stored_partitions(
        &self,
        table: &TableName,
        names: &[String],
    ) -> Called<Vec<Record>> {
        let mut found = Vec::new();
        for batch in names.chunks(BATCH) {
            let arguments = arguments![&table.database, &table.table, batch];
            found.extend(
                self.client.ask("get_partitions_by_names", arguments)?.into_records(reply::RESULT),
            );
        }
        Ok(found)
    }

    pub(super) fn fetch_partitions(
        &self,
        table: &Table,
        values: &[Vec<String>],
        detail: Detail,
    ) -> Called<Vec<Partition>> {
        let mut places = std::collections::HashMap::<_, _>::from_iter(values.iter().zip(0..));
        let mut found = Vec::new();
        let mut keep = |stored: Vec<Record>| -> Called<()> {
            for stored in stored {
                // The Metastore's database may ignore the case of letters.
                if let Some(place) = places.remove(&stored.texts(partition::VALUES)) {
                    found.push((place, objects::read_partition(&stored, table)?));
                }
            }
            Ok(())
        };
        match self.filtered.take() {
            Some((name, stored)) if name == table.name && detail == Detail::Query => keep(stored)?,
            _ => {
                for batch in values.chunks(BATCH) {
                    let names = Vec::from_iter(batch.iter().map(|v| table.partition_name(v)));
                    keep(self.stored_partitions(&table.name, &names)?)?;
                }
            }
        }
        found.sort_by_key(|(place, _): &(usize, _)| *place);
        let mut found = Vec::from_iter(found.into_iter().map(|(_, partition)| partition));
        self.add_column_statistics(table, &mut found, detail)?;
        Ok(found)
    }

    /// Hive 3 leaves them under a renamed table's old name, and can then never drop the table.
    pub(super) fn delete_partition_statistics(&self, table: &Table) -> Called<()> {
        let TableName { database, table: name } = &table.name;
        for batch in self.list_partitions(table, &[])?.chunks(BATCH) {
            let names = Vec::from_iter(batch.iter().map(|values| table.partition_name(values)));
            for (partition, _) in
                self.partition_statistics(table, &names)?.entries(response::CONTENT)
            {
                let arguments = arguments![database, name, partition.clone()];
                let deleted = self.client.tell("delete_partition_column_statistics", arguments);
                unless(Cause::UnknownMethod, deleted)?;
            }
        }
        Ok(())
    }

    /// Its content maps the name of each partition that has column statistics to those.
    fn partition_statistics(&self, table: &Table, names: &[String]) -> Called<Record> {
        let columns = Vec::from_iter(table.columns.iter().map(|column| column.name.clone()));
        let TableName { database, table: name } = &table.name;
        let request = record! {
            statistics_request::DATABASE => database,
            statistics_request::TABLE => name,
            statistics_request::COLUMNS => &columns,
            statistics_request::PARTITIONS => names,
        };
        self.ask_for_statistics("get_partitions_statistics_req", request)
    }

    fn add_column_statistics(
        &self,
        table: &Table,
        partitions: &mut [Partition],
        detail: Detail,
    ) -> Called<()> {
        let counted = |p: &Partition| statistics::counted_columns(&p.properties);
        let all = Vec::from_iter(partitions.iter_mut().filter(|p| !counted(p).is_empty()));
        let step = match detail {
            Detail::Query => all.len().div_ceil(SAMPLED_PARTITIONS).max(1),
            Detail::Full => 1,
        };
        for batch in Vec::from_iter(all.into_iter().step_by(step)).chunks_mut(BATCH) {
            let names = Vec::from_iter(batch.iter().map(|p| table.partition_name(&p.values)));
            let reply = self.partition_statistics(table, &names)?;
            for (name, stored) in reply.entries(response::CONTENT) {
                let name = name.text();
                let Some(at) = names.iter().position(|own| Some(own) == name.as_ref()) else {
                    continue;
                };
                let Partition { properties, statistics: known, .. } = &mut *batch[at];
                statistics::read_columns(stored.items(), &table.columns, properties, known);
            }
        }
        Ok(())
    }
}

/// A filter that every allowed partition passes, or `None` if it would keep them all.
pub(super) fn filter(keys: &[TableColumn], allowed: &[Option<Vec<Value>>]) -> Option<String> {
    const KEYWORDS: [&str; 9] =
        ["and", "between", "const", "date", "in", "like", "not", "or", "struct"];
    let of_key = |(key, values): (&TableColumn, &Option<Vec<Value>>)| {
        let is_word = key.name.starts_with(|c: char| c.is_ascii_lowercase())
            && key.name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && !KEYWORDS.contains(&key.name.as_str());
        let values = values
            .as_ref()
            .filter(|all| is_word && (1..=MAX_FILTER_VALUES).contains(&all.len()))?;
        let tests = values.iter().map(|value| equality(key, value)).collect::<Option<Vec<_>>>()?;
        Some(format!("({})", tests.join(" or ")))
    };
    let tests = Vec::from_iter(keys.iter().zip(allowed).filter_map(of_key));
    (!tests.is_empty()).then(|| tests.join(" and "))
}

fn equality(key: &TableColumn, value: &Value) -> Option<String> {
    let name = &key.name;
    match (&key.ty, value) {
        // The filter's language has no escapes.
        (HiveType::String, Value::String(_)) => {
            let text = value.as_str()?;
            let plain = |c: char| matches!(c, ' '..='~') && !"\"'\\".contains(c);
            (!text.is_empty() && text.chars().all(plain)).then(|| format!("{name} = \"{text}\""))
        }
        // The Metastore may test `=` on the text, and so miss `01`. It tests a range on numbers,
        // or refuses it.
        (_, Value::Int(number)) => Some(format!("({name} >= {number} and {name} <= {number})")),
        // Hive 4's tests even a DATE on its text, and so misses `2020-1-6`.
        _ => None,
    }
}
