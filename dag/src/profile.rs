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
    pub times: VertexTimes,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct VertexTimes {
    pub elapsed: Duration,
    pub cost: Cost,
    /// Of the vertices that it needs, the one that would end last on any number of cores.
    pub waited_for: Option<usize>,
    /// When it would end then.
    pub earliest_end: Duration,
}

/// The CPU time of some tasks.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Cost {
    pub work: Duration,
    /// The longest chain of them in which each needs the one before it.
    pub path: Duration,
}

impl Cost {
    pub fn serial(time: Duration) -> Self {
        Self { work: time, path: time }
    }

    #[must_use]
    pub fn then(self, next: Self) -> Self {
        Self { work: self.work + next.work, path: self.path + next.path }
    }

    #[must_use]
    pub fn beside(self, other: Self) -> Self {
        Self { work: self.work + other.work, path: self.path.max(other.path) }
    }
}

impl Profile {
    /// The whole DAG's work and critical path.
    pub fn cost(&self) -> Cost {
        let times = self.vertices.iter().map(|vertex| vertex.times);
        let costs = times.map(|times| Cost { work: times.cost.work, path: times.earliest_end });
        costs.fold(Cost::default(), Cost::beside)
    }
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

impl VertexProgress {
    /// How much of its work it has done, from 0 to 1.
    pub fn share(&self) -> f64 {
        match self.state {
            VertexState::Succeeded => 1.0,
            _ => (self.completed as f64 / self.total.max(1) as f64).min(1.0),
        }
    }

    pub fn mean_share(vertices: &[Self]) -> f64 {
        vertices.iter().map(Self::share).sum::<f64>() / vertices.len().max(1) as f64
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum VertexState {
    #[default]
    Waiting,
    Running,
    Succeeded,
}
