//! UNDROP and RESTORE, which Hive lacks.

use super::{Ident, ObjectName, PartitionSpec};

#[derive(Clone, Debug, PartialEq)]
pub struct Recover {
    pub what: Recovered,
    /// `FROM 'entry'`, as SHOW TRASH names it. Without one it is the newest that fits.
    pub from: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Recovered {
    /// `UNDROP DATABASE name`.
    Database(Ident),
    /// `UNDROP TABLE name` or `UNDROP VIEW name`.
    Table(ObjectName),
    /// `UNDROP TABLE name PARTITION (...)` or `ALTER TABLE name UNDROP PARTITION (...)`.
    Partitions(ObjectName, PartitionSpec),
    /// `RESTORE TABLE name [PARTITION (...)]`.
    Rows(ObjectName, Option<PartitionSpec>),
}
