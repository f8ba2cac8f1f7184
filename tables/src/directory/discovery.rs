//! The partitions that a table's directories make up.

use std::collections::{BTreeMap, HashMap, HashSet};

use skep_catalog::{DEFAULT_PARTITION, Table, TableColumn, names};
use skep_store::Entry;
use skep_types::{Error, Location, Result};

use super::Directory;
use crate::folder_partitions::{folder_values, in_no_partition};
use crate::listing::is_hidden;
use crate::settings::MSCK_VALIDATION;
use crate::{Commit, Survey};

/// The values of each partition directory, and its path.
type Found = BTreeMap<Vec<String>, Location>;

impl Directory<'_, '_> {
    pub(super) fn compare_with_directories(&self) -> Result<Survey> {
        let (table, mut survey) = (self.table, Survey::default());
        let Some(root) = self.directory(&table.location)?.filter(|_| table.is_partitioned()) else {
            return Ok(survey);
        };
        let mut found = Found::new();
        self.find_partitions(table, root.clone(), &mut found)?;
        // An ephemeral session may have dropped what is still there for everyone else.
        found.retain(|_, directory| {
            let copy = self.redirect(directory.clone());
            copy == *directory || self.store.exists(&copy) != Ok(false)
        });
        let seen = HashMap::<_, _>::from_iter(found.iter().map(|(v, at)| (at.clone(), v.clone())));
        let mut known = HashSet::new();
        for partition in self.catalog.all_partitions(table)? {
            let directory = self.resolve(&partition.location)?;
            // Hive would only add its own reading to a Metastore again.
            let right = seen.get(&directory).filter(|_| !self.catalog.is_metastore());
            if let Some(right) = right.filter(|right| is_misread(&partition.values, right)) {
                survey.misread.insert(right.clone(), partition);
                continue;
            }
            found.remove(&partition.values);
            if !seen.contains_key(&directory) && self.store.status(&directory)?.is_none() {
                survey.vanished.push(partition.values);
            }
            known.insert(directory);
        }
        for (values, directory) in found.into_iter().filter(|(_, at)| !known.contains(at)) {
            // The directory may differ from the usual name in its letter case or escapes.
            let relative = directory.strip_prefix(&root).unwrap_or("".as_ref());
            survey.unknown.insert(values, format!("{}/{}", table.location, relative.display()));
        }
        Ok(survey)
    }

    /// Goes level by level, so that a remote table's directories are listed many at once.
    fn find_partitions(&self, table: &Table, root: Location, found: &mut Found) -> Result<()> {
        let mut level = vec![(Vec::new(), root)];
        for key in &table.partition_keys {
            let _ahead = self.store.list_ahead(level.iter().map(|(_, path)| path.clone()))?;
            for (values, directory) in std::mem::take(&mut level) {
                self.context.check_cancelled()?;
                for entry in self.store.entries(&directory)? {
                    if let Some(value) = self.value_of(key, &entry)? {
                        level.push(([&values[..], &[value]].concat(), entry.path));
                    }
                }
            }
        }
        for (values, directory) in level {
            if let Some(twin) = found.insert(values, directory.clone()) {
                self.stray(&directory, format!("{twin} is the same"))?;
            }
        }
        Ok(())
    }

    /// The value of `key` that an entry is the directory of, if it is one.
    fn value_of(&self, key: &TableColumn, entry: &Entry) -> Result<Option<String>> {
        let (path, ty) = (&entry.path, &key.ty);
        let pair = match names::folder_pair(path.file_name().unwrap_or_default()) {
            Ok(pair) => pair.filter(|(named, value)| *named == key.name && !value.is_empty()),
            Err(_) if is_hidden(path) => None,
            Err(error) => return self.stray(path, error.message).map(|()| None),
        };
        let value = pair.filter(|_| entry.is_directory()).map(|(_, value)| value);
        match &value {
            Some(value) if value != DEFAULT_PARTITION && self.key_value(value, ty)?.is_null() => {
                self.context.warnings.add(format!("{path} reads as NULL: it is no {ty}"));
            }
            None if !is_hidden(path) => {
                self.stray(path, format!("expected a directory {}=VALUE", key.name))?;
            }
            _ => {}
        }
        Ok(value)
    }

    fn stray(&self, path: &Location, reason: String) -> Result<()> {
        let message = format!("{path} is not a partition: {reason}");
        if !self.context.settings.text(&MSCK_VALIDATION).eq_ignore_ascii_case("throw") {
            self.context.warnings.add(message);
            return Ok(());
        }
        Err(Error::execution(format!("{message}; SET {}=skip passes over it", MSCK_VALIDATION.key)))
    }

    pub(super) fn add_found_partitions(&self, commit: &mut Commit, declared: bool) -> Result<()> {
        let table = self.table;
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
            let path = self.original(&file.path);
            let root = self.original(&root);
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

/// Whether `stored` has a character for each byte of `right`, which is how Hive reads `S%C3%A3o`.
fn is_misread(stored: &[String], right: &[String]) -> bool {
    let by_bytes =
        |(stored, right): (&String, &String)| stored.chars().eq(right.bytes().map(char::from));
    stored != right && stored.iter().zip(right).all(|pair| pair.0 == pair.1 || by_bytes(pair))
}
