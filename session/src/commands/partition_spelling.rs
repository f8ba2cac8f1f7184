//! How partitions spell their values, and which spellings mean the same.
//!
//! Hive converts a value that a statement names to its key's type, but spells a dynamic one as the
//! query gave it, and other programs have spellings of their own. So `month=01` and `month=1` can both
//! exist. A statement that missed one would leave its rows beside the new ones.

use std::collections::{BTreeSet, HashMap, HashSet};

use skep_catalog::{DEFAULT_PARTITION, Partition, Table, TableColumn, names};
use skep_types::{Error, HiveType, Result, Value};

use super::Command;

/// A table property: some partition has kept the directory of its former name.
pub(super) const RENAMED_IN_PLACE: &str = "skep.partitions.renamed.in.place";

/// A partition's values, as text.
pub(super) type Spelling = Vec<String>;

/// Values of these types, cast to STRING, as Hive's directories have them: a CHAR keeps its padding,
/// and a boolean is in lower case.
pub(super) fn spelled<'t>(
    values: &[String],
    types: impl Iterator<Item = &'t HiveType>,
) -> Spelling {
    let spell = |(text, ty): (&String, &HiveType)| match (ty, text.as_str()) {
        (_, DEFAULT_PARTITION) => text.clone(),
        (HiveType::Char(length), _) => format!("{text:0$}", *length as usize),
        (HiveType::Boolean, "TRUE" | "FALSE") => text.to_lowercase(),
        _ => text.clone(),
    };
    values.iter().zip(types).map(spell).collect()
}

/// [`spelled`], for values that a statement names.
pub(super) fn named(table: &Table, values: &[String]) -> Spelling {
    spelled(values, table.partition_keys.iter().map(|key| &key.ty))
}

impl Command<'_> {
    /// What all spellings of a value share. Text that is not of the key's type equals only itself.
    pub(super) fn meaning(&self, text: &str, key: &TableColumn) -> Value {
        let is_typed = key.ty != HiveType::String && text != DEFAULT_PARTITION;
        match is_typed.then(|| self.key_value(text, &key.ty)) {
            Some(Ok(value)) if !value.is_null() => value,
            _ => Value::string(text),
        }
    }

    /// For each of `all`, the spellings of the partitions that mean the same, its own first. If there
    /// are none, it is the first of `all` that does.
    pub(super) fn spellings(&self, table: &Table, all: &[Spelling]) -> Result<Vec<Vec<Spelling>>> {
        let keys = &table.partition_keys;
        if keys.iter().all(|key| key.ty == HiveType::String) {
            return Ok(all.iter().map(|values| vec![values.clone()]).collect());
        }
        let meanings = |values: &Spelling| {
            Vec::from_iter(values.iter().zip(keys).map(|(text, key)| self.meaning(text, key)))
        };
        let wanted = Vec::from_iter(all.iter().map(meanings));
        let of_key = |at: usize| {
            let distinct = BTreeSet::from_iter(wanted.iter().filter_map(|values| values.get(at)));
            // No index has a value under text that its key's type does not read.
            let is_typed = |value: &&Value| match value.as_str() {
                Some(text) => {
                    keys[at].ty == HiveType::String
                        || (keys[at].ty.is_text() && text != DEFAULT_PARTITION)
                }
                None => true,
            };
            distinct.iter().all(is_typed).then(|| distinct.into_iter().cloned().collect())
        };
        let allowed = Vec::from_iter((0..keys.len()).map(of_key));
        let mut equal = HashMap::<_, Vec<_>>::new();
        for known in self.catalog.partition_values(table, &allowed)? {
            equal.entry(meanings(&known)).or_default().push(known);
        }
        let choose = |(values, meaning): (&Spelling, _)| {
            let mut found = equal.entry(meaning).or_insert_with(|| vec![values.clone()]).clone();
            found.sort_by_key(|spelling| spelling != values);
            found
        };
        Ok(all.iter().zip(wanted).map(choose).collect())
    }

    /// The partitions that mean what a statement names, the one that is so spelled first.
    pub(super) fn equal_partitions(
        &self,
        table: &Table,
        values: &[String],
    ) -> Result<Vec<Partition>> {
        self.catalog.partitions(table, &self.spellings(table, &[named(table, values)])?.concat())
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
        Ok(self.equal_partitions(table, values)?.into_iter().next())
    }

    /// Gives each new partition the directory that pyarrow or DuckDB made for it, if there is only that.
    pub(super) fn adopt_directories(
        &self,
        table: &Table,
        new: &mut [&mut Partition],
    ) -> Result<()> {
        let foreign = |partition: &Partition| {
            let pairs = table.partition_keys.iter().zip(&partition.values);
            let levels =
                pairs.map(|(key, value)| format!("/{}={}", key.name, names::url_escape(value)));
            let location = format!("{}{}", table.location, String::from_iter(levels));
            Some(location).filter(|location| *location != partition.location && !table.is_view())
        };
        let _ahead = self.list_ahead(new.iter().filter_map(|partition| foreign(partition)))?;
        for partition in new {
            if let Some(location) = foreign(partition)
                && self.is_directory(&location)?
                && !self.is_directory(&partition.location)?
            {
                partition.location = location;
            }
        }
        Ok(())
    }

    /// Fails if a new partition's directory is another's, as after a rename that left the files.
    /// Each row in it would be read twice.
    pub(super) fn check_unshared(&self, table: &Table, new: &[&mut Partition]) -> Result<()> {
        let mut existing = HashSet::new();
        for partition in new {
            if self.is_directory(&partition.location)? {
                existing.insert(self.job.resolve(&partition.location)?);
            }
        }
        let others =
            if existing.is_empty() { Vec::new() } else { self.catalog.all_partitions(table)? };
        let shares = |other: &&Partition| {
            self.job.resolve(&other.location).is_ok_and(|at| existing.contains(&at))
        };
        others.iter().find(shares).map_or(Ok(()), |other| {
            Err(Error::semantic(format!(
                "{} holds the partition {} of {}, so a new partition cannot be there; add the new \
                 one with a LOCATION of its own",
                other.location,
                table.partition_name(&other.values),
                table.name
            )))
        })
    }

    fn is_directory(&self, location: &str) -> Result<bool> {
        self.directory(location)?.map_or(Ok(false), |path| self.job.store.is_directory(&path))
    }
}
