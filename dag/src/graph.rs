//! Vertices, which stream rows, and edges, which hold them between vertices.

use serde::{Deserialize, Serialize};

use crate::{
    Aggregate, Column, EdgeId, Expr, Join, Limit, MatchPath, Named, Operator, Scan, Sink, SortKey,
    Transform, Window,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Dag {
    /// A vertex comes after every producer of the edges that it reads, probes or is filtered by.
    pub vertices: Vec<Vertex>,
    pub edges: Vec<Edge>,
}

/// A fused pipeline.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Vertex {
    /// `Map 1`, `Reducer 2`.
    pub name: String,
    pub input: Input,
    pub operators: Vec<Operator>,
    /// Several vertices may feed one edge. That is a UNION ALL, in the order of the vertices.
    pub output: EdgeId,
}

impl Vertex {
    /// The edges whose rows it takes: its input's, and then its MapJoins'.
    pub fn edges_read(&self) -> impl Iterator<Item = EdgeId> {
        let streamed = match self.input {
            Input::Edge(edge) | Input::ShuffleJoin { probe: edge, .. } => Some(edge),
            Input::Scan(_) | Input::Values { .. } => None,
        };
        streamed.into_iter().chain(self.joins().map(|(build, _)| build))
    }

    /// The edges that it reads, and then those whose keys filter its scan.
    pub fn edges_used(&self) -> impl Iterator<Item = EdgeId> {
        let filters =
            if let Input::Scan(scan) = &self.input { &scan.runtime_filters[..] } else { &[] };
        self.edges_read().chain(filters.iter().map(|filter| filter.edge))
    }

    /// Its shuffle join and then its MapJoins, each with the edge of its build side.
    pub fn joins(&self) -> impl Iterator<Item = (EdgeId, &Join)> {
        let shuffled = match &self.input {
            Input::ShuffleJoin { build, join, .. } => Some((*build, &**join)),
            _ => None,
        };
        shuffled.into_iter().chain(self.operators.iter().filter_map(|operator| match operator {
            Operator::MapJoin { table, join } => Some((*table, join)),
            _ => None,
        }))
    }

    /// Every place where it names an edge, with its output last, for renumbering.
    pub fn edges_mut(&mut self) -> Vec<&mut EdgeId> {
        let mut named = match &mut self.input {
            Input::Scan(scan) => scan.runtime_filters.iter_mut().map(|f| &mut f.edge).collect(),
            Input::Values { .. } => Vec::new(),
            Input::Edge(edge) => vec![edge],
            Input::ShuffleJoin { probe, build, .. } => vec![probe, build],
        };
        named.extend(self.operators.iter_mut().filter_map(|operator| match operator {
            Operator::MapJoin { table, .. } => Some(table),
            _ => None,
        }));
        named.push(&mut self.output);
        named
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Input {
    Scan(Box<Scan>),
    /// Rows of expressions that read no column.
    Values {
        columns: Vec<Column>,
        rows: Vec<Vec<Expr>>,
    },
    /// What an edge yields. Only a `OneToOne` edge may have several readers.
    Edge(EdgeId),
    /// Joins two `Scatter` edges, which are keyed by the join's keys, partition by partition.
    /// It becomes a MapJoin if `build` turns out to hold at most `broadcast_limit` bytes. The
    /// producers of `build` come before those of `probe`.
    ShuffleJoin {
        probe: EdgeId,
        build: EdgeId,
        join: Box<Join>,
        broadcast_limit: Option<u64>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edge {
    /// The columns that the edge takes from each of its producers, which may have more.
    pub columns: Vec<Column>,
    pub kind: EdgeKind,
}

impl Edge {
    /// The columns that its reader gets.
    pub fn yielded_columns(&self) -> Vec<Column> {
        let own = self.columns.iter().cloned();
        match &self.kind {
            EdgeKind::Aggregate(aggregate) => {
                let calls = aggregate.calls.iter().map(|call| call.column.clone());
                aggregate.keys.iter().map(Named::column).chain(calls).collect()
            }
            EdgeKind::Window(window) => {
                let passed = own.filter(|column| !window.layout.consumed.contains(&column.id));
                passed.chain(window.calls.iter().map(|call| call.column.clone())).collect()
            }
            EdgeKind::Transform(transform) => transform.outputs.clone(),
            EdgeKind::MatchPath(matcher) => own.chain([matcher.path.clone()]).collect(),
            _ => own.collect(),
        }
    }
}

/// Unless it says otherwise, an edge yields its `columns`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum EdgeKind {
    /// Keeps the rows in order. Its producers stop once the limit is met.
    OneToOne(Limit),
    /// One hash table, for any number of MapJoins to probe.
    Broadcast { keys: Vec<Expr>, null_safe: Vec<bool> },
    /// Hash partitions, for a shuffle join or DISTRIBUTE BY.
    Scatter { keys: Vec<Expr> },
    /// Yields the keys and then the aggregates.
    Aggregate(Aggregate),
    /// Rows that tie keep their order.
    Sort { keys: Vec<SortKey>, limit: Limit },
    /// Yields the columns that it does not consume, and then the calls.
    Window(Window),
    /// Yields the script's output columns.
    Transform(Box<Transform>),
    /// Yields the columns and then the path.
    MatchPath(Box<MatchPath>),
    /// Stages files. It has no reader.
    Write(Box<Sink>),
    /// The statement's rows, in order. It has no reader, and a DAG has at most one.
    Result(Limit),
}
