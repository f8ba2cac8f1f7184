//! Which tables and partitions have files at which paths, once a commit has been made.
//!
//! A table may have 100,000 partitions, which are not all read. Those in their usual places are
//! found by name, from the paths in question, and the catalog lists the others.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::rc::Rc;

use skep_store::canonical;
use skep_types::{Location, Result};

use crate::backend::{Edit, FEW_PARTITIONS};
use crate::model::owns_data;
use crate::names::is_hidden;
use crate::{Catalog, Detail, Table, TableName, names};

/// A Metastore has no index of locations, so only so much of it is searched.
const METASTORE_DATABASES: usize = 50;
const METASTORE_TABLES: usize = 2000;
const METASTORE_PARTITIONED_TABLES: usize = 30;
const METASTORE_PARTITIONS: usize = 3000;

/// A table's name, and whether it is temporary.
pub(crate) type TableKey = (TableName, bool);

/// Where a stored location is.
pub type Resolver<'a> = &'a dyn Fn(&str) -> Result<Location>;

/// Whether the partitions whose files a statement replaces are wanted among the holders.
#[derive(Clone, Copy, PartialEq)]
pub enum Released {
    Wanted,
    LeftOut,
}

/// A table, or one of its partitions.
pub struct Holder {
    pub table: Rc<Table>,
    pub partition: Option<String>,
    /// The statement is to replace its files.
    pub is_released: bool,
}

/// What a commit does to tables.
#[derive(Default)]
pub struct Intent<'a> {
    pub(crate) held: &'a [TableName],
    /// Of the permanent tables, and of the temporary ones.
    pub(crate) edits: [&'a [Edit]; 2],
    /// The partitions whose files are replaced, by name. An unpartitioned table has the name "".
    pub(crate) released: Option<&'a HashMap<TableKey, BTreeSet<String>>>,
}

/// By each spelling of their locations.
#[derive(Default)]
pub struct Holders {
    by_path: BTreeMap<Location, Vec<Rc<Holder>>>,
    real_directories: HashMap<Location, Location>,
}

/// A table as the commit leaves it.
struct Outcome {
    table: Table,
    /// Whether the catalog has partitions under its name.
    is_stored: bool,
    /// The location of each partition that is put, and `None` for one that is dropped.
    partitions: BTreeMap<String, Option<String>>,
}

impl Intent<'_> {
    fn is_in(&self, database: &str) -> bool {
        self.held.iter().any(|held| held.database == database)
    }
}

impl Holder {
    /// Whether every file beneath it is its data. A partitioned table reads only its partitions.
    pub fn reads_all(&self) -> bool {
        self.partition.is_some() || !self.table.is_partitioned()
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.partition {
            Some(name) => write!(f, "the partition {name} of {}", self.table.name),
            None => write!(f, "the table {}", self.table.name),
        }
    }
}

impl Holders {
    /// The path without links above its last name, and as it is.
    pub fn spellings(&mut self, path: &Location) -> Vec<Location> {
        let real = match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => {
                self.real_directories.entry(parent).or_insert_with_key(canonical).join(name)
            }
            _ => canonical(path),
        };
        if real == *path { vec![real] } else { vec![real, path.clone()] }
    }

    /// Those at the path or above it, the innermost first, up to any from which it is hidden.
    pub fn above(&self, path: &Location) -> impl Iterator<Item = (&Location, &Rc<Holder>)> {
        let visible = |path: &Location| path.parent().filter(|_| !is_hidden(path));
        let paths = std::iter::successors(Some(path.clone()), visible);
        paths.filter_map(|path| self.by_path.get_key_value(&path)).flat_map(each)
    }

    /// Those at the path or beneath it.
    pub fn beneath(&self, path: &Location) -> impl Iterator<Item = (&Location, &Rc<Holder>)> {
        let top = path.clone();
        self.by_path
            .range(top.clone()..)
            .take_while(move |(at, _)| at.starts_with(&top))
            .flat_map(each)
    }

    /// Gives its spellings. `may_be_link` costs a look at the disk.
    fn add(&mut self, holder: Holder, path: &Location, may_be_link: bool) -> Vec<Location> {
        let (holder, mut spellings) = (Rc::new(holder), self.spellings(path));
        if may_be_link && path.local().is_some_and(|path| path.is_symlink()) {
            spellings.push(canonical(path));
        }
        for spelling in &spellings {
            self.by_path.entry(spelling.clone()).or_default().push(holder.clone());
        }
        spellings
    }
}

fn each<'a>(
    (path, holders): (&'a Location, &'a Vec<Rc<Holder>>),
) -> impl Iterator<Item = (&'a Location, &'a Rc<Holder>)> {
    holders.iter().map(move |holder| (path, holder))
}

impl Catalog {
    /// A table whose directory is this one, looked for first in the database of `near`.
    pub fn table_at(
        &self,
        directory: &Location,
        near: &TableName,
        resolve: Resolver,
    ) -> Result<Option<TableName>> {
        let intent = Intent { held: std::slice::from_ref(near), ..Intent::default() };
        let real = canonical(directory);
        let is_there = |table: &Table| {
            !table.is_view() && resolve(&table.location).is_ok_and(|at| canonical(&at) == real)
        };
        Ok(self.searched_tables(&intent)?.into_iter().find(is_there).map(|table| table.name))
    }

    /// At least those that lie at, above or beneath one of the paths.
    pub fn holders(
        &self,
        intent: &Intent,
        paths: &[Location],
        resolve: Resolver,
        own: Released,
    ) -> Result<Holders> {
        let mut holders = Holders::default();
        let paths = BTreeSet::from_iter(paths.iter().flat_map(|path| holders.spellings(path)));
        let mut outcomes = Vec::from_iter(self.outcomes(intent)?);
        outcomes.sort_by_key(|((name, _), _)| {
            (!intent.held.contains(name), !intent.is_in(&name.database))
        });
        let mut allowance = (METASTORE_PARTITIONED_TABLES, METASTORE_PARTITIONS);
        for (key, Outcome { table, is_stored, mut partitions }) in outcomes {
            // A location that cannot be reached holds nothing that this statement can.
            let Ok(root) = resolve(&table.location) else { continue };
            let (table, released) = (Rc::new(table), intent.released.and_then(|all| all.get(&key)));
            let is_released = |name: &str| released.is_some_and(|names| names.contains(name));
            let holder = |partition: Option<String>| Holder {
                table: table.clone(),
                is_released: is_released(partition.as_deref().unwrap_or_default()),
                partition,
            };
            let roots = holders.add(holder(None), &root, true);
            if is_stored && table.is_partitioned() {
                let is_known = |name: &str| partitions.contains_key(name);
                let stored = self.partitions_near(&table, (&roots, &paths), &is_known);
                let stored = stored.and_then(|near| {
                    Ok([near, self.partitions_apart(&table, &mut allowance)?].concat())
                });
                for (name, location) in
                    self.unless_forbidden(intent, &table.name.database, stored)?
                {
                    partitions.entry(name).or_insert(Some(location));
                }
            }
            let are_few = partitions.len() <= FEW_PARTITIONS;
            for (name, location) in partitions {
                let is_wanted = own == Released::Wanted || !is_released(&name);
                if let Some(Ok(path)) = location.filter(|_| is_wanted).map(|l| resolve(&l)) {
                    holders.add(holder(Some(name)), &path, are_few);
                }
            }
        }
        Ok(holders)
    }

    fn outcomes(&self, intent: &Intent) -> Result<BTreeMap<TableKey, Outcome>> {
        let outcome = |table, is_stored| Outcome { table, is_stored, partitions: BTreeMap::new() };
        let stored = |table: Table| ((table.name.clone(), table.temporary), outcome(table, true));
        let mut all = BTreeMap::from_iter(self.searched_tables(intent)?.into_iter().map(stored));
        for (edits, temporary) in intent.edits.into_iter().zip([false, true]) {
            let key = |name: &TableName| (name.clone(), temporary);
            for edit in edits {
                let (table, name, location) = match edit {
                    Edit::PutTable { table, former } => {
                        former.iter().for_each(|former| _ = all.remove(&key(former)));
                        let new = || outcome((**table).clone(), false);
                        all.entry(key(&table.name)).or_insert_with(new).table = (**table).clone();
                        continue;
                    }
                    // The files of an external table are to outlast it.
                    Edit::DropTable(name)
                        if all.get(&key(name)).is_some_and(|o| owns_data(&o.table)) =>
                    {
                        all.remove(&key(name));
                        continue;
                    }
                    Edit::PutPartition { table, name, partition, .. } => {
                        (table, name, Some(partition.location.clone()))
                    }
                    Edit::DropPartition { table, name } => (table, name, None),
                    _ => continue,
                };
                if let Some(outcome) = all.get_mut(&key(table)) {
                    outcome.partitions.insert(name.clone(), location);
                }
            }
        }
        all.retain(|_, outcome| !outcome.table.location.is_empty());
        Ok(all)
    }

    fn searched_tables(&self, intent: &Intent) -> Result<Vec<Table>> {
        let (mut databases, mut tables) = (self.database_names()?, Vec::new());
        databases.sort_by_key(|name| !intent.is_in(name));
        for (index, database) in databases.iter().enumerate() {
            let search = || {
                let fits = || {
                    Ok::<_, skep_types::Error>(
                        index < METASTORE_DATABASES
                            && tables.len() + self.backend.table_names(database)?.len()
                                <= METASTORE_TABLES,
                    )
                };
                if !self.is_metastore() || fits()? {
                    return self.backend.tables(database);
                }
                let held = intent.held.iter().filter(|held| held.database == *database);
                held.filter_map(|name| self.backend.table(name, Detail::Query).transpose())
                    .collect()
            };
            let found = self.unless_forbidden(intent, database, search())?;
            tables.extend(found);
            tables.extend(self.backend_of(true).tables(database)?);
        }
        Ok(tables)
    }

    /// A Metastore may keep other people's databases from the user.
    fn unless_forbidden<T>(
        &self,
        intent: &Intent,
        database: &str,
        found: Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        if self.is_metastore() && !intent.is_in(database) {
            Ok(found.unwrap_or_default())
        } else {
            found
        }
    }

    /// The names and locations of the partitions whose usual places are at, above or beneath one
    /// of the paths that lie in the table's directory.
    fn partitions_near(
        &self,
        table: &Table,
        (roots, paths): (&[Location], &BTreeSet<Location>),
        is_known: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<(String, String)>> {
        let (depth, mut whole, mut partial) =
            (table.partition_keys.len(), BTreeSet::new(), BTreeSet::new());
        for root in roots {
            for inside in paths.range(root..).map_while(|path| path.strip_prefix(root)) {
                let levels = Vec::from_iter(inside.iter().take(depth).map(|l| l.to_string_lossy()));
                let name = levels.join("/");
                if !name.is_empty() && levels.iter().all(|l| l.contains('=')) && !is_known(&name) {
                    let values = names::partition_values(&name);
                    if levels.len() == depth {
                        whole.insert(values)
                    } else {
                        partial.insert(values)
                    };
                }
            }
        }
        if !partial.is_empty() {
            let is_near = |values: &Vec<_>| (1..depth).any(|n| partial.contains(&values[..n]));
            whole.extend(self.partition_values(table, &[])?.into_iter().filter(is_near));
        }
        self.backend_of(table.temporary).partition_locations(table, &Vec::from_iter(whole))
    }

    /// The names and locations of at least the partitions that are not in their usual places.
    /// `allowance` is how many more tables and partitions of a Metastore may be fetched.
    fn partitions_apart(
        &self,
        table: &Table,
        (tables, partitions): &mut (usize, usize),
    ) -> Result<Vec<(String, String)>> {
        if !self.is_metastore() || table.temporary {
            return self.backend_of(table.temporary).partitions_apart(table);
        } else if *tables == 0 {
            return Ok(Vec::new());
        }
        *tables -= 1;
        let values = self.partition_values(table, &[])?;
        let Some(left) = partitions.checked_sub(values.len()) else { return Ok(Vec::new()) };
        *partitions = left;
        self.backend.partition_locations(table, &values)
    }
}
