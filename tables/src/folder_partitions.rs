//! The partitions that existing files belong to, by the `key=value` folders above them.

use std::collections::BTreeMap;

use skep_catalog::{DEFAULT_PARTITION, TableColumn, names};
use skep_types::{DataFile, Error, Location, Result};

use crate::trash::is_trash;

/// The files of each list of partition values.
pub(crate) type Grouped = BTreeMap<Vec<String>, Vec<DataFile>>;

/// Sorts files to be loaded by the folders that name `keys`, or gives `None` if their rows must
/// hold the values. Only in the trash do the folders of `named` itself count: elsewhere
/// `day=1/` may be the day on which the rows arrived.
pub(crate) fn group_by_folders(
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
pub(crate) fn folder_values(file: &Location, keys: &[TableColumn]) -> Option<Vec<String>> {
    let folders = file.within_root().parent()?.iter();
    let pairs = BTreeMap::from_iter(folders.filter_map(|folder| names::folder_pair(folder).ok()?));
    let named =
        |value: &String| if value.is_empty() { DEFAULT_PARTITION } else { value }.to_owned();
    keys.iter().map(|key| pairs.get(&key.name).map(named)).collect()
}

pub(crate) fn in_no_partition(file: &Location, keys: &[TableColumn], remedy: &str) -> Error {
    let folders = Vec::from_iter(keys.iter().map(|key| format!("{}=VALUE", key.name)));
    Error::semantic(format!("{file} is in no folder {}{remedy}", folders.join("/")))
}
