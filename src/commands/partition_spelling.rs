//! How a Metastore's partitions spell their values.
//!
//! Hive pads a CHAR that a statement names, but spells a dynamic value as the query gave it, such as
//! `01` for an INT. A write that missed such a partition would leave its rows beside the new ones.

use std::collections::{BTreeSet, HashMap, HashSet};

use skep_catalog::{DEFAULT_PARTITION, Partition, Table, TableColumn};
use skep_types::{HiveType, Result, Value};

use super::Command;

impl Command<'_> {
    /// The values of a new partition.
    pub(super) fn padded(&self, table: &Table, mut values: Vec<String>) -> Vec<String> {
        for (text, key) in values.iter_mut().zip(&table.partition_keys) {
            if let (HiveType::Char(length), true) =
                (&key.ty, self.catalog.is_metastore() && text != DEFAULT_PARTITION)
            {
                *text = format!("{text:0$}", *length as usize);
            }
        }
        values
    }

    /// Each partition's values as an existing one of equal values spells them, or else padded.
    pub(super) fn as_stored(
        &self,
        table: &Table,
        all: Vec<Vec<String>>,
    ) -> Result<Vec<Vec<String>>> {
        let keys = &table.partition_keys;
        if !self.catalog.is_metastore() || keys.iter().all(|key| key.ty == HiveType::String) {
            return Ok(all);
        }
        let typed = |values: &Vec<String>| {
            let value = |(text, key): (&String, &TableColumn)| match self.key_value(text, &key.ty) {
                Ok(value) if !value.is_null() && key.ty != HiveType::String => value,
                _ => Value::string(text),
            };
            Vec::from_iter(values.iter().zip(keys).map(value))
        };
        let wanted = Vec::from_iter(all.iter().map(typed));
        let of_key = |at: usize| {
            let distinct = BTreeSet::from_iter(wanted.iter().filter_map(|values| values.get(at)));
            Some(distinct.into_iter().cloned().collect())
        };
        let allowed = Vec::from_iter((0..keys.len()).map(of_key));
        let known = self.catalog.partition_values(table, &allowed)?;
        let equal = HashMap::<_, _>::from_iter(known.iter().map(|values| (typed(values), values)));
        let known = HashSet::<_>::from_iter(&known);
        let choose = |(values, typed)| match (self.padded(table, values), equal.get(typed)) {
            (padded, Some(&other)) if !known.contains(&padded) => other.clone(),
            (padded, _) => padded,
        };
        Ok(all.into_iter().zip(&wanted).map(choose).collect())
    }

    /// The partition that a write with these values goes to, if they are those of all the keys.
    pub(super) fn written_partition(
        &self,
        table: &Table,
        values: &[String],
    ) -> Result<Option<Partition>> {
        if values.is_empty() || values.len() < table.partition_keys.len() {
            return Ok(None);
        }
        Ok(self.catalog.partitions(table, &self.as_stored(table, vec![values.into()])?)?.pop())
    }
}
