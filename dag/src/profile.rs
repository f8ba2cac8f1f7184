//! What running a DAG measured and decided: for EXPLAIN ANALYZE, and for showing progress.

use std::sync::Mutex;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Vertices and edges are in the order of the DAG's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Profile {
    pub vertices: Vec<VertexProfile>,
    pub edges: Vec<StepProfile>,
    pub peak_memory: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct VertexProfile {
    pub input: StepProfile,
    pub operators: Vec<StepProfile>,
    /// How many threads worked on it.
    pub parallelism: usize,
    pub elapsed: Duration,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StepProfile {
    /// The rows that an input or operator passed on, or that an edge took in.
    pub rows: u64,
    /// Summed over threads.
    pub time: Duration,
    pub peak_memory: u64,
    pub spilled_bytes: u64,
    /// What was pruned and what was decided while running, one phrase each.
    pub notes: Vec<String>,
}

/// The executor updates it while another thread draws it.
#[derive(Debug, Default)]
pub struct Progress(pub Mutex<Vec<VertexProgress>>);

#[derive(Clone, Debug, Default)]
pub struct VertexProgress {
    pub name: String,
    pub state: VertexState,
    /// Files, partitions or batches. Zero until the vertex starts.
    pub total: usize,
    pub completed: usize,
    pub running: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum VertexState {
    #[default]
    Waiting,
    Running,
    Succeeded,
}
