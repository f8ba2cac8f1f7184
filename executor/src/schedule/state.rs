//! What a running DAG holds for each of its vertices and edges.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Mutex, RwLock};
use skep_dag::{self as dag, Dag, Progress, VertexProfile, VertexTimes};

use super::topology::Topology;
use crate::parking::Lot;
use crate::pipeline::{Operator, Sink, Yield};
use crate::runtime::Runtime;
use crate::step::Step;

pub struct Run<'a> {
    pub(super) dag: &'a Dag,
    pub(super) runtime: Arc<Runtime>,
    pub(super) topology: Topology,
    pub(super) lot: Lot,
    pub(super) progress: &'a Progress,
    pub(super) vertices: Vec<VertexRun<'a>>,
    pub(super) edges: Vec<EdgeRun<'a>>,
    /// For each vertex, how many of those that it follows have not finished.
    pub(super) blockers: Vec<AtomicUsize>,
}

pub(super) struct EdgeRun<'a> {
    pub(super) step: Arc<Step>,
    /// Absent once it has finished, and for a probe side, whose rows flow straight on.
    pub(super) sink: RwLock<Option<Box<dyn Sink<'a> + 'a>>>,
    /// It has its rows from an earlier statement, so its producer has nothing to do.
    pub(super) is_reused: bool,
    pub(super) yielded: Mutex<Yield<'a>>,
    pub(super) producers_left: AtomicUsize,
    pub(super) users_left: AtomicUsize,
}

pub(super) type Chain<'a> = Vec<(Box<dyn Operator + 'a>, Arc<Step>)>;

pub struct VertexRun<'a> {
    pub(super) input: Arc<Step>,
    pub(super) operators: Vec<Arc<Step>>,
    /// Made when first needed. A shuffle join is the first of them.
    pub(super) chain: Mutex<Option<Arc<Chain<'a>>>>,
    pub(super) parallelism: AtomicUsize,
    pub(super) times: Mutex<VertexTimes>,
}

impl VertexRun<'_> {
    pub fn new(vertex: &dag::Vertex, runtime: &Arc<Runtime>) -> Self {
        Self {
            input: Step::new(runtime),
            operators: vertex.operators.iter().map(|_| Step::new(runtime)).collect(),
            chain: Mutex::default(),
            parallelism: 1.into(),
            times: Mutex::default(),
        }
    }

    pub fn profile(&self) -> VertexProfile {
        VertexProfile {
            input: self.input.profile(),
            operators: self.operators.iter().map(|step| step.profile()).collect(),
            parallelism: self.parallelism.load(Relaxed),
            times: *self.times.lock(),
        }
    }
}
