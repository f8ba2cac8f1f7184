//! Keeps a partition's format and columns true of the files that are written to it.
//!
//! A partition keeps its columns through an ALTER without CASCADE. Hive goes on reading new files
//! with those, and so hides the values of an added column.

use skep_catalog::{Partition, Table, TableColumn};
use skep_types::{Error, HiveType, Result, Storage, coerce};

use super::Directory;
use super::publish::Delivery;
use crate::Layout;
use crate::settings::{CHECK_TYPE_CHANGES, KEEP_PARTITION_COLUMNS};

impl Directory<'_, '_> {
    /// Makes the partition describe the files that it is about to hold, old and new, or fails.
    pub(super) fn adopt_layout(
        &self,
        table: &Table,
        partition: &mut Partition,
        delivery: &Delivery,
    ) -> Result<()> {
        let Layout { storage, columns, bucketing } = &delivery.target.layout;
        if (&partition.storage, &partition.columns, &partition.bucketing)
            == (storage, columns, bucketing)
        {
            return Ok(());
        }
        let name =
            format!("the partition {} of {}", table.partition_name(&partition.values), table.name);
        let is_replaced = delivery.overwrite || self.is_empty(&partition.location)?;
        // Files that skep wrote are known to have the table's columns. Loaded ones are not.
        let is_written = delivery.files.iter().all(|file| file.counts.is_some());
        // Who turns the check off takes on that columns may not hold their values.
        let as_hive = self.flag(&KEEP_PARTITION_COLUMNS) || !self.flag(&CHECK_TYPE_CHANGES);
        let keeps_columns = as_hive && is_by_position(storage) && partition.storage == *storage;
        if is_replaced && (is_written || !keeps_columns) {
            partition.columns = columns.clone();
            (partition.storage, partition.bucketing) = (storage.clone(), bucketing.clone());
            return Ok(());
        } else if partition.storage != *storage {
            return Err(Error::execution(format!(
                "{name} holds files of another format than the table; overwrite it instead"
            )));
        }
        partition.bucketing.take_if(|own| Some(&*own) != bucketing.as_ref());
        if keeps_columns {
            if !partition.columns.iter().map(|c| &c.ty).eq(columns.iter().map(|c| &c.ty)) {
                self.context.warnings.add(format!(
                    "{name} still has the table's former columns, and its new rows are read with \
                     those; ALTER TABLE ... REPLACE COLUMNS (...) CASCADE updates it"
                ));
            }
            return Ok(());
        }
        let refusal = |difference: String| {
            Error::execution(format!(
                "{name} {difference}, so its old and new rows cannot both be read; overwrite it \
                 instead, or convert it with ALTER TABLE ... CASCADE"
            ))
        };
        let former = &partition.columns;
        if former.len() != columns.len() && storage.has_serde("RegexSerDe") {
            return Err(refusal("has a pattern for the table's former columns".into()));
        }
        let for_both = |(old, new)| {
            for_both(old, new, storage).ok_or_else(|| {
                let [old, new] = [old, new].map(|c| format!("{} {}", c.name, c.ty));
                refusal(format!("has {old} where the table has {new}"))
            })
        };
        let types = former.iter().zip(columns).map(for_both).collect::<Result<_>>()?;
        partition.columns = with_added(types, columns);
        Ok(())
    }
}

/// The table's columns, in the types of those that the partition keeps.
fn with_added(kept: Vec<TableColumn>, columns: &[TableColumn]) -> Vec<TableColumn> {
    let renamed = |(own, column): (TableColumn, &TableColumn)| TableColumn {
        name: column.name.clone(),
        ..own
    };
    let added = columns.iter().skip(kept.len()).cloned();
    kept.into_iter().zip(columns).map(renamed).chain(added).collect()
}

/// Whether rows are text, whose fields are found by their place.
fn is_by_position(storage: &Storage) -> bool {
    let is_by_name = storage.describes_itself() || storage.has_serde("JsonSerDe");
    !is_by_name && !storage.serde.contains("LazyBinary")
}

/// A column that reads the files of two that are in one place.
fn for_both(old: &TableColumn, new: &TableColumn, storage: &Storage) -> Option<TableColumn> {
    let by_position = is_by_position(storage);
    if storage.describes_itself() {
        return Some(new.clone());
    } else if storage.serde.contains("LazyBinary") {
        return (old.ty == new.ty).then(|| old.clone());
    } else if !by_position && old.name != new.name {
        return None;
    }
    let as_text = TableColumn::new(&new.name, HiveType::String);
    let reads_both =
        |c: &&TableColumn| [old, new].iter().all(|own| reads(&c.ty, &own.ty, by_position));
    [old, new, &as_text].into_iter().find(reads_both).cloned()
}

/// Whether `reader` reads the text of every value of `written`.
fn reads(reader: &HiveType, written: &HiveType, by_position: bool) -> bool {
    use HiveType::*;
    match (reader, written) {
        (Array(reader), Array(written)) => reads(reader, written, by_position),
        (Map(key, value), Map(old_key, old_value)) => {
            reads(key, old_key, by_position) && reads(value, old_value, by_position)
        }
        (Struct(reader), Struct(written)) => {
            let mut members = reader.iter().zip(written.iter());
            reader.len() >= written.len()
                && members.all(|(a, b)| {
                    (by_position || a.name == b.name) && reads(&a.ty, &b.ty, by_position)
                })
        }
        (String, _) if written.is_numeric() || written.is_temporal() => true,
        // Neither has the digits of every wider whole number.
        (Float, Int | BigInt | Decimal { .. }) | (Double, BigInt | Decimal { .. }) => false,
        _ => coerce::within_family(reader, written).as_ref() == Some(reader),
    }
}
