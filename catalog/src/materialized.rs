//! What the catalog stores of a materialized view, besides the table that holds its rows.

use serde::{Deserialize, Serialize};

use crate::table_name::TableName;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Materialization {
    /// As it was written.
    pub query: String,
    /// It means the same in any database, and gives the table's columns in their order.
    pub expanded: String,
    /// Whether queries of its sources may read it instead.
    pub rewrites: bool,
    /// The tables that the query reads, also through views, in the order of their names.
    pub sources: Vec<TableName>,
    pub built: Built,
}

/// When its rows were last computed, and from what.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Built {
    /// Milliseconds since 1970.
    pub time: i64,
    /// The sources' valid write ids as Hive lists them, by which Hive tells whether it is fresh.
    pub write_ids: Option<String>,
    /// `None` unless the rows are known to be exactly those of the query, as of some versions.
    pub basis: Option<Basis>,
}

/// While all of this stays as it is, the view is fresh.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    /// A hash of the bound query, its tables' definitions, and the settings that it ran under.
    pub meaning: u64,
    /// One for each source.
    pub versions: Vec<String>,
    pub holding: Holding,
}

/// What shows that the view's own files are still those that were written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Holding {
    Bytes(u64),
    /// Of a view that has versions itself.
    Version(String),
    /// Such a view's version is only known once its rows are committed.
    Pending,
}
