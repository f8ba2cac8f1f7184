//! Which vertices wait for which.
//!
//! A shuffle join starts before its probe side has finished: the vertices of that side push their
//! rows straight into the join. So they wait for all that the join's vertex needs.

use std::collections::{BTreeMap, BTreeSet};

use skep_dag::{Dag, EdgeId, EdgeKind, Input, Limit, Vertex};

use crate::join::BuildSpec;

/// Of the shuffle joins that feed one edge, such as a table's buckets, this many run at once.
const JOINS_AT_ONCE: usize = 2;

pub struct Topology {
    /// For each edge.
    pub producers: Vec<Vec<usize>>,
    /// For each edge, the shuffle join's vertex whose probe side it is.
    pub probed_by: Vec<Option<usize>>,
    /// For each edge, how many vertices use what it yields.
    pub users: Vec<usize>,
    /// For each vertex, the edges whose yields it uses.
    pub uses: Vec<BTreeSet<EdgeId>>,
    pub follows: Vec<BTreeSet<usize>>,
    pub followers: Vec<Vec<usize>>,
}

impl Topology {
    pub fn new(dag: &Dag) -> Self {
        let mut producers = vec![Vec::new(); dag.edges.len()];
        let mut probed_by = vec![None; dag.edges.len()];
        for (index, vertex) in dag.vertices.iter().enumerate() {
            producers[vertex.output.0].push(index);
            if let Input::ShuffleJoin { probe, .. } = vertex.input {
                probed_by[probe.0] = Some(index);
            }
        }
        let mut uses: Vec<BTreeSet<EdgeId>> =
            dag.vertices.iter().map(|vertex| vertex.edges_used().collect()).collect();
        let mut users = vec![0; dag.edges.len()];
        for edges in &mut uses {
            edges.retain(|edge| probed_by[edge.0].is_none());
            edges.iter().for_each(|edge| users[edge.0] += 1);
        }
        let mut follows = vec![BTreeSet::new(); dag.vertices.len()];
        for (index, vertex) in dag.vertices.iter().enumerate().rev() {
            let mut earlier: BTreeSet<usize> =
                uses[index].iter().flat_map(|edge| &producers[edge.0]).copied().collect();
            let output = vertex.output.0;
            let mut last_edge = output;
            while let Some(join) = probed_by[last_edge] {
                last_edge = dag.vertices[join].output.0;
            }
            if delivers_in_order(&dag.edges[last_edge].kind) {
                earlier.extend(producers[output].iter().take_while(|&&other| other < index).last());
            }
            if let Some(join) = probed_by[output] {
                earlier.extend(&follows[join]);
            }
            follows[index] = earlier;
        }
        for (edge, join) in probed_by.iter().enumerate() {
            if let Some(join) = join {
                follows[*join].extend(&producers[edge]);
            }
        }
        stagger_joins(dag, &producers, &mut follows);
        let mut followers = vec![Vec::new(); dag.vertices.len()];
        for (vertex, earlier) in follows.iter().enumerate() {
            earlier.iter().for_each(|&earlier| followers[earlier].push(vertex));
        }
        Self { producers, probed_by, users, uses, follows, followers }
    }

    /// How to build the edge's table, if it is a join's build side.
    pub fn build_spec<'a>(&self, dag: &'a Dag, edge: EdgeId) -> Option<BuildSpec<'a>> {
        let (keys, null_safe, broadcast_limit) = match &dag.edges[edge.0].kind {
            EdgeKind::Broadcast { keys, null_safe } => (keys, null_safe.clone(), u64::MAX),
            EdgeKind::Scatter { keys } => {
                dag.vertices.iter().find_map(|vertex| match &vertex.input {
                    Input::ShuffleJoin { build, join, broadcast_limit, .. } if *build == edge => {
                        let null_safe = join.keys.iter().map(|key| key.null_safe).collect();
                        Some((keys, null_safe, broadcast_limit.unwrap_or(0)))
                    }
                    _ => None,
                })?
            }
            _ => return None,
        };
        let mut filtered = BTreeMap::new();
        for vertex in &dag.vertices {
            let Input::Scan(scan) = &vertex.input else { continue };
            for filter in scan.runtime_filters.iter().filter(|filter| filter.edge == edge) {
                let files = scan.partitions.iter().flat_map(|partition| &partition.files);
                *filtered.entry(filter.key).or_default() +=
                    files.map(|file| file.bytes).sum::<u64>();
            }
        }
        let joins = dag.vertices.iter().flat_map(Vertex::joins).filter(|(table, _)| *table == edge);
        let joins: Vec<_> = joins.map(|(_, join)| join).collect();
        let makes_pairs = joins.iter().any(|join| !join.only_tests_keys());
        let searches = joins.first().map_or(&[][..], |join| &join.searches);
        let keys = keys.iter().collect();
        Some(BuildSpec { keys, null_safe, makes_pairs, searches, broadcast_limit, filtered })
    }
}

/// Holds a join's build side back until an earlier join has let go of its table.
fn stagger_joins(dag: &Dag, producers: &[Vec<usize>], follows: &mut [BTreeSet<usize>]) {
    for siblings in producers {
        let joins = siblings.iter().filter_map(|&vertex| match dag.vertices[vertex].input {
            Input::ShuffleJoin { build, .. } => Some((vertex, build)),
            _ => None,
        });
        for ((earlier, _), (_, build)) in joins.clone().zip(joins.skip(JOINS_AT_ONCE)) {
            // A runtime filter may make the earlier join wait for the later one's build side.
            let (mut awaited, mut pending) = (BTreeSet::new(), vec![earlier]);
            while let Some(vertex) = pending.pop() {
                pending.extend(follows[vertex].iter().filter(|&&other| awaited.insert(other)));
            }
            for &builder in producers[build.0].iter().filter(|vertex| !awaited.contains(vertex)) {
                follows[builder].insert(earlier);
            }
        }
    }
}

/// Such an edge takes one producer at a time.
fn delivers_in_order(kind: &EdgeKind) -> bool {
    match kind {
        EdgeKind::Result(_) => true,
        EdgeKind::OneToOne(limit) => *limit != Limit::default(),
        _ => false,
    }
}
