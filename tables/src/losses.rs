//! What a commit drops or replaces, noted so that it can be put back.
//!
//! A note has two lines of JSON: its [`Heading`], which is all that a listing reads, and the
//! catalog's [`Entries`] as they were. The files themselves are in the trash.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use skep_catalog::{Database, Function, Partition, Table, TableName};
use skep_types::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Loss {
    DroppedDatabase,
    DroppedTable,
    DroppedView,
    DroppedPartition,
    /// The files of a partition, or of an unpartitioned table.
    Overwritten,
    Truncated,
}

/// One thing that can be put back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub loss: Loss,
    /// That of a database has no table.
    pub name: TableName,
    /// Empty unless it is a partition.
    pub partition: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Heading {
    pub user: String,
    /// Where it was then. The entries' locations are absolute.
    pub warehouse: String,
    /// Those that have not been put back.
    pub items: Vec<Item>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Entries {
    pub databases: Vec<(Database, Vec<Function>)>,
    pub tables: Vec<(Table, Vec<Partition>)>,
}

#[derive(Clone, Default)]
pub(crate) struct Note {
    pub heading: Heading,
    pub entries: Entries,
}

impl Note {
    pub fn add_database(&mut self, database: Database, functions: Vec<Function>) {
        self.add_item(Loss::DroppedDatabase, TableName::new(&database.name, ""), String::new());
        self.entries.databases.push((database, functions));
    }

    /// A temporary table does not outlast its session, and is left out.
    pub fn add_table(&mut self, loss: Loss, table: &Table, partitions: Vec<Partition>) {
        if !table.temporary {
            self.add_item(loss, table.name.clone(), String::new());
            self.entries.tables.push((table.clone(), partitions));
        }
    }

    pub fn add_partition(&mut self, loss: Loss, table: &Table, partition: Partition) {
        if table.temporary {
            return;
        }
        self.add_item(loss, table.name.clone(), table.partition_name(&partition.values));
        match self.entries.tables.last_mut().filter(|(last, _)| last.name == table.name) {
            Some((_, partitions)) => partitions.push(partition),
            None => self.entries.tables.push((table.clone(), vec![partition])),
        }
    }

    fn add_item(&mut self, loss: Loss, name: TableName, partition: String) {
        self.heading.items.push(Item { loss, name, partition });
    }

    /// It is not synced: the files are safe without it.
    pub fn write(&self, path: &Path) -> Result<()> {
        let write = || {
            let create_folder = |_| fs::create_dir_all(path.parent().unwrap_or(path));
            let file = File::create(path).or_else(|e| create_folder(e).and(File::create(path)))?;
            let mut file = BufWriter::new(file);
            serde_json::to_writer(&mut file, &self.heading)?;
            file.write_all(b"\n")?;
            serde_json::to_writer(&mut file, &self.entries)?;
            file.flush()
        };
        write().map_err(|cause| Error::file("write", path, cause))
    }

    /// Its locations are made to follow a warehouse that has moved since.
    pub fn read(path: &Path, warehouse: &str) -> Result<Self> {
        let read = || {
            let (heading, rest) = open(path)?;
            Ok::<_, io::Error>(Self { heading, entries: serde_json::from_reader(rest)? })
        };
        let mut note = read().map_err(|cause| Error::file("read", path, cause))?;
        let former = std::mem::replace(&mut note.heading.warehouse, warehouse.into());
        let Entries { databases, tables } = &mut note.entries;
        let of_tables = tables.iter_mut().flat_map(|(table, partitions)| {
            partitions.iter_mut().map(|p| &mut p.location).chain([&mut table.location])
        });
        for location in databases.iter_mut().map(|(d, _)| &mut d.location).chain(of_tables) {
            let inside = location.strip_prefix(&former);
            if let Some(inside) = inside.filter(|rest| rest.is_empty() || rest.starts_with('/')) {
                *location = format!("{warehouse}{inside}");
            }
        }
        Ok(note)
    }
}

/// `None` for a note that has gone, or that a crash has cut short.
pub(crate) fn heading(path: &Path) -> Option<Heading> {
    open(path).ok().map(|(heading, _)| heading)
}

fn open(path: &Path) -> io::Result<(Heading, BufReader<File>)> {
    let (mut file, mut line) = (BufReader::new(File::open(path)?), String::new());
    file.read_line(&mut line)?;
    Ok((serde_json::from_str(&line)?, file))
}
