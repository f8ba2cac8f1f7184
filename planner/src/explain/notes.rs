//! What the planner notes about a DAG for EXPLAIN to show.

use std::sync::Arc;

use skep_catalog::Table;

/// What the planner believed and decided, in the order of the DAG's vertices and edges.
#[derive(Clone, Debug, Default)]
pub(crate) struct Notes {
    /// For each vertex's input, and then for each of its operators.
    pub vertices: Vec<Vec<Note>>,
    /// The rows that each edge takes in.
    pub edge_rows: Vec<f64>,
    /// The materialized views that stand in for tables.
    pub views: Vec<Arc<Table>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Note {
    pub rows: f64,
    /// A scan's alias, or why a join was chosen.
    pub remark: Option<String>,
}
