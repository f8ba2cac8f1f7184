//! The partitions that existing files belong to, by the `key=value` folders above them.

use std::collections::BTreeMap;

use skep_catalog::{Commit, DEFAULT_PARTITION, Table, TableColumn, is_trash, names};
use skep_types::{DataFile, Error, Location, Result};

use super::Command;

/// The files of each list of partition values.
pub(super) type Grouped = BTreeMap<Vec<String>, Vec<DataFile>>;

impl Command<'_> {
    /// Gives a new table the partitions that its location has files of. Unless the keys are
    /// `declared`, a file that is in none of them is an error.
    pub(super) fn add_found_partitions(
        &self,
        commit: &mut Commit,
        table: &Table,
        declared: bool,
    ) -> Result<()> {
        let Some(root) = self.directory(&table.location)?.filter(|_| table.is_partitioned()) else {
            return Ok(());
        };
        let (keys, mut found) = (&table.partition_keys, BTreeMap::new());
        for file in self.data_files(&table.location)?.iter().filter(|file| file.bytes > 0) {
            let Some(values) = folder_values(&file.path, keys) else {
                if declared {
                    continue;
                }
                return Err(in_no_partition(&file.path, keys, ""));
            };
            // Its outermost folder that still has all the values, as far out as the table's.
            let path = self.job.original(&file.path);
            let root = self.job.original(&root);
            let is_within = |folder: &Location| {
                folder.starts_with(&root)
                    && folder_values(&folder.join("file"), keys).as_ref() == Some(&values)
            };
            let folder = path.ancestors().skip(1).take_while(is_within).last().unwrap_or_default();
            let inside = folder.strip_prefix(&root).unwrap_or("".as_ref()).display();
            let location = format!("{}/{inside}", table.location).trim_end_matches('/').to_owned();
            if let Some(twin) = found.insert(values, location.clone()).filter(|l| *l != location) {
                return Err(Error::semantic(format!("{twin} and {location} are one partition")));
            }
        }
        for (values, location) in found {
            let mut partition = self.new_partition(table, values)?;
            partition.location = location;
            commit.put_partition(table, partition)?;
        }
        Ok(())
    }
}

/// Sorts files to be loaded by the folders that name `keys`, or gives `None` if their rows must
/// hold the values. Only in the trash do the folders of `named` itself count: elsewhere
/// `day=1/` may be the day on which the rows arrived.
pub(super) fn group_by_folders(
    files: &[DataFile],
    keys: &[TableColumn],
    named: &Location,
) -> Result<Option<Grouped>> {
    let is_restored = files.iter().any(|file| is_trash(&file.path));
    let values_of = |file: &DataFile| match file.path.strip_prefix(named) {
        Some(inside) if !is_restored => folder_values(&inside.into(), keys),
        _ => folder_values(&file.path, keys),
    };
    if keys.is_empty() || !(is_restored || files.iter().any(|file| values_of(file).is_some())) {
        return Ok(None);
    }
    let mut groups = Grouped::new();
    for file in files {
        let stray = || in_no_partition(&file.path, keys, "; load it with a PARTITION clause");
        groups.entry(values_of(file).ok_or_else(stray)?).or_default().push(file.clone());
    }
    Ok(Some(groups))
}

/// Of several folders for one key, the innermost holds.
fn folder_values(file: &Location, keys: &[TableColumn]) -> Option<Vec<String>> {
    let folders = file.within_root().parent()?.iter();
    let pairs = BTreeMap::from_iter(folders.filter_map(|folder| names::folder_pair(folder).ok()?));
    let named =
        |value: &String| if value.is_empty() { DEFAULT_PARTITION } else { value }.to_owned();
    keys.iter().map(|key| pairs.get(&key.name).map(named)).collect()
}

fn in_no_partition(file: &Location, keys: &[TableColumn], remedy: &str) -> Error {
    let folders = Vec::from_iter(keys.iter().map(|key| format!("{}=VALUE", key.name)));
    Error::semantic(format!("{file} is in no folder {}{remedy}", folders.join("/")))
}
