//! MSCK: making a table's partitions agree with its directories.

use std::collections::{BTreeMap, HashMap, HashSet};

use skep_catalog::{DEFAULT_PARTITION, Partition, Table, TableColumn, listing, names};
use skep_parser::ast::{Msck, RelationKind};
use skep_store::Entry;
use skep_types::{Error, Location, Result};

use super::Command;
use super::names::expect_kind;
use super::settings::MSCK_VALIDATION;
use crate::RowSink;

/// The values of each partition directory, and its path.
type Found = BTreeMap<Vec<String>, Location>;

impl Command<'_> {
    pub(super) fn msck(&self, msck: &Msck, rows: &mut dyn RowSink) -> Result<()> {
        let (mut commit, table) = self.change_table(&msck.table)?;
        expect_kind(&table, RelationKind::Table, &msck.table)?;
        let Some(root) = self.directory(&table.location)?.filter(|_| table.is_partitioned()) else {
            return Ok(());
        };
        let mut found = Found::new();
        self.find_partitions(&table, root.clone(), &mut found)?;
        // An ephemeral session may have dropped what is still there for everyone else.
        found.retain(|_, directory| {
            let copy = self.job.redirect(directory.clone());
            copy == *directory || self.job.store.exists(&copy) != Ok(false)
        });
        let seen = HashMap::<_, _>::from_iter(found.iter().map(|(v, at)| (at.clone(), v.clone())));
        let (mut vanished, mut misread) = (Vec::new(), HashMap::new());
        let mut known = HashSet::new();
        for partition in commit.all_partitions(&table)? {
            let directory = self.job.resolve(&partition.location)?;
            // Hive would only add its own reading to a Metastore again.
            let right = seen.get(&directory).filter(|_| !self.catalog.is_metastore());
            if right.is_some_and(|right| is_misread(&partition.values, right)) {
                misread.insert(directory, partition);
                continue;
            }
            found.remove(&partition.values);
            if !seen.contains_key(&directory) && self.job.store.status(&directory)?.is_none() {
                vanished.push(partition.values);
            }
            known.insert(directory);
        }
        found.retain(|_, directory| !known.contains(directory));
        let unknown = self.within_scope(&table, msck, found.keys().cloned().collect())?;
        let vanished = self.within_scope(&table, msck, vanished)?;

        let label =
            |values: &Vec<String>| format!("{}:{}", table.name.table, table.partition_name(values));
        let mut report = Vec::new();
        for (heading, list) in
            [("not in metastore", &unknown), ("missing from filesystem", &vanished)]
        {
            if !list.is_empty() {
                let labels: Vec<_> = list.iter().map(label).collect();
                report.push(format!("Partitions {heading}:\t{}", labels.join("\t")));
            }
        }
        if msck.repair {
            for values in unknown.into_iter().filter(|_| msck.add) {
                report.push(format!("Repair: Added partition to metastore {}", label(&values)));
                // The directory may differ from the usual name in its letter case or escapes.
                let relative = found[&values].strip_prefix(&root).unwrap_or("".as_ref());
                let mut partition = match misread.remove(&found[&values]) {
                    Some(old) => {
                        commit.drop_partition(&table, &old.values);
                        Partition { values, ..old }
                    }
                    None => self.new_partition(&table, values)?,
                };
                partition.location = format!("{}/{}", table.location, relative.display());
                commit.put_partition(&table, partition)?;
            }
            for values in vanished.iter().filter(|_| msck.drop) {
                let name = format!("{}.{}", table.name.database, label(values));
                report.push(format!("Repair: Dropped partition from metastore {name}"));
                commit.drop_partition(&table, values);
            }
            commit.finish()?;
        }
        if report.is_empty() { Ok(()) } else { rows.send_lines("result", report, self.context) }
    }

    fn within_scope(
        &self,
        table: &Table,
        msck: &Msck,
        all: Vec<Vec<String>>,
    ) -> Result<Vec<Vec<String>>> {
        if msck.partitions.is_empty() {
            return Ok(all);
        }
        let mut chosen = std::collections::BTreeSet::new();
        for filter in &msck.partitions {
            chosen.extend(self.filtered(table, filter, all.clone())?);
        }
        Ok(chosen.into_iter().collect())
    }

    /// Goes level by level, so that a remote table's directories are listed many at once.
    fn find_partitions(&self, table: &Table, root: Location, found: &mut Found) -> Result<()> {
        let mut level = vec![(Vec::new(), root)];
        for key in &table.partition_keys {
            let _ahead = self.job.store.list_ahead(level.iter().map(|(_, path)| path.clone()))?;
            for (values, directory) in std::mem::take(&mut level) {
                self.context.check_cancelled()?;
                for entry in self.job.store.entries(&directory)? {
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
            Err(_) if listing::is_hidden(path) => None,
            Err(error) => return self.stray(path, error.message).map(|()| None),
        };
        let value = pair.filter(|_| entry.is_directory()).map(|(_, value)| value);
        match &value {
            Some(value) if value != DEFAULT_PARTITION && self.key_value(value, ty)?.is_null() => {
                self.context.warnings.add(format!("{path} reads as NULL: it is no {ty}"));
            }
            None if !listing::is_hidden(path) => {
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
}

/// Whether `stored` has a character for each byte of `right`, which is how Hive reads `S%C3%A3o`.
fn is_misread(stored: &[String], right: &[String]) -> bool {
    let by_bytes =
        |(stored, right): (&String, &String)| stored.chars().eq(right.bytes().map(char::from));
    stored != right && stored.iter().zip(right).all(|pair| pair.0 == pair.1 || by_bytes(pair))
}
