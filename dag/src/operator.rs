//! What operators compute. The logical plan uses the same descriptions.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use skep_types::Storage;
use skep_types::function::WindowOptions;

use crate::{Column, ColumnId, EdgeId, Expr, Join, Named};

/// A streaming step of a vertex. All keep the order of their input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Operator {
    /// Keeps the rows for which every term is true.
    Filter(Vec<Expr>),
    /// Yields exactly these columns.
    Project(Vec<Named>),
    /// Probes a `Broadcast` edge.
    MapJoin {
        table: EdgeId,
        join: Join,
    },
    Expand(Expand),
    Generate(Generate),
}

/// Yields one row for each projection of each input row: grouping sets.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Expand {
    pub columns: Vec<Column>,
    pub projections: Vec<Vec<Expr>>,
}

/// Yields the input's columns beside each row that a table function makes of them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Generate {
    pub function: String,
    pub args: Vec<Expr>,
    /// One for each of the function's columns.
    pub columns: Vec<Column>,
    /// An input row that makes none yields one, of NULLs.
    pub outer: bool,
}

/// Without keys it yields one row, even for no input. Without calls it is DISTINCT.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Aggregate {
    pub keys: Vec<Named>,
    pub calls: Vec<AggregateCall>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AggregateCall {
    pub column: Column,
    pub function: String,
    /// None for `count(*)`.
    pub args: Vec<Expr>,
    /// The planner rewrites these away, so it is never set in a DAG.
    pub distinct: bool,
    /// Only the rows for which this is true count.
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SortKey {
    pub expr: Expr,
    pub descending: bool,
    pub nulls_first: bool,
}

/// The default keeps every row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Limit {
    pub offset: u64,
    pub count: Option<u64>,
}

/// Window functions that share their partitioning and order.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Window {
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<SortKey>,
    pub calls: Vec<WindowCall>,
    pub rank_limit: Option<RankLimit>,
    pub layout: WindowLayout,
}

/// What is known of the rows around a window once it is in a DAG.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WindowLayout {
    /// The rows of each partition arrive together, as an earlier window left them.
    pub is_grouped: bool,
    /// The columns that only the window itself reads, which it does not pass on.
    pub consumed: Vec<ColumnId>,
}

/// Allows the operator to drop, before it computes the calls, the rows of a partition that have
/// at least this many rows strictly before them. The filter that implies it still runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RankLimit(pub u64);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WindowCall {
    pub column: Column,
    pub function: String,
    pub args: Vec<Expr>,
    pub options: WindowOptions,
    pub frame: Frame,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    pub unit: FrameUnit,
    pub start: FrameBound,
    pub end: FrameBound,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FrameUnit {
    Rows,
    /// An offset counts in the units of the order key: days for dates, seconds for timestamps.
    Range,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FrameBound {
    /// The partition's first row as a start, its last as an end.
    Unbounded,
    Preceding(u64),
    CurrentRow,
    Following(u64),
}

/// Pipes rows, in order, through a program.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Transform {
    pub command: String,
    /// What `ADD FILE` added, to be found in the program's working directory.
    pub files: Vec<PathBuf>,
    pub inputs: Vec<Expr>,
    pub input_format: RowFormat,
    pub outputs: Vec<Column>,
    pub output_format: RowFormat,
}

/// How rows travel to or from a program.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RowFormat {
    pub storage: Storage,
    /// The class of a RECORDREADER or RECORDWRITER clause.
    pub records: Option<String>,
}

/// Hive's `matchpath`: keeps each row at which a run of rows matches the pattern.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MatchPath {
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<SortKey>,
    /// Each step's condition, and the least and most rows that it takes.
    pub pattern: Vec<(Expr, u32, Option<u32>)>,
    /// The members of each struct in `path`.
    pub members: Vec<ColumnId>,
    /// The matched rows, as an array of structs.
    pub path: Column,
}
