//! What scans and sinks know of a transactional table, whose files hold *events*.
//!
//! An event inserts or deletes the row that has its key: the number of the write that inserted the
//! row, a bucket field, and a number that counts rows. Keys are unique within a partition.

use serde::{Deserialize, Serialize};
use skep_types::{DataFile, Field, HiveType, Location, WriteIds};

/// Either number in a bucket field has 12 bits.
pub const MOST_BUCKETS: u32 = 1 << 12;

/// The parts of a key, as `ROW__ID` names them.
pub fn key_fields() -> Vec<Field> {
    let parts =
        [("writeid", HiveType::BigInt), ("bucketid", HiveType::Int), ("rowid", HiveType::BigInt)];
    parts.into_iter().map(|(name, ty)| Field::new(name, ty)).collect()
}

/// Hive's version 1: the version in the top three bits, then the bucket, then the statement.
pub fn bucket_field(bucket: u32, statement: u32) -> i32 {
    (1 << 29 | bucket << 16 | statement) as i32
}

/// Hive 2 stored the bucket's number as it is.
pub fn bucket_in_field(field: i32) -> u32 {
    if field >> 29 == 0 { field as u32 } else { (field as u32 >> 16) % MOST_BUCKETS }
}

/// What decides which of the rows in a partition's files count.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// All the files lie beneath it.
    pub directory: Location,
    /// The partition's name.
    pub place: String,
    pub visible: WriteIds,
    /// The files of deleting events.
    pub deletions: Vec<DataFile>,
    /// All the files of plain rows, whether they are scanned or not, in the order of their paths.
    pub plain: Vec<PlainFile>,
    pub reads: Reads,
}

/// A file that was loaded, or that the table had before it was converted. Its rows are numbered on
/// from those of the files before it that have the same write and bucket field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlainFile {
    pub file: DataFile,
    pub write: i64,
    pub bucket: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reads {
    /// The table's columns.
    Rows,
    /// The columns of deleting events, such as [`DELETING_WRITE`].
    Deletions,
}

/// The column of an event that says which write made it.
pub const DELETING_WRITE: &str = "currentTransaction";

/// How a sink makes events of its rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Events {
    /// The table's data columns.
    pub row: Vec<Field>,
    pub kind: EventKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum EventKind {
    /// The sink takes rows, and gives them keys.
    Insert { write: i64, statement: u32 },
    /// It takes keys.
    Delete { write: i64 },
    /// It takes each key with its row.
    KeepRows,
    /// It takes each key with the write that deleted it.
    KeepDeletions,
}

impl Events {
    /// Whether the sink's first three columns are a key, whose bucket says which file it goes to.
    pub fn are_keyed(&self) -> bool {
        !matches!(self.kind, EventKind::Insert { .. })
    }
}
