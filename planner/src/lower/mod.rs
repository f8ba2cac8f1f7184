//! Turns the logical plan into a DAG: fuses streaming nodes into vertices, and ends a vertex at
//! an edge wherever rows must be held.

mod bucket_join;
mod join;
mod lineage;
mod map_join;
mod runtime_filters;
mod scan;
mod schedule;
mod search;
mod shared_tables;
mod state;
mod stream;
mod wanted;
mod window;

use skep_dag::{Column, Dag, EdgeId, EdgeKind, Input, Limit, Named, Operator, Sink};
use skep_types::shortcuts::Shortcut;
use skep_types::{Error, Result};

use crate::cost::Estimate;
use crate::explain::Notes;
use crate::plan::{ColumnSet, Plan};
use crate::planning::Planning;
use state::Lowering;
use stream::Stream;
use wanted::WantedParts;

pub(crate) struct Lowered {
    pub dag: Dag,
    pub outputs: Vec<EdgeId>,
    pub notes: Notes,
}

pub(crate) fn lower(planning: &mut Planning, sinks: Vec<Option<Sink>>) -> Result<Lowered> {
    if sinks.len() != planning.outputs.len() {
        return Err(Error::internal("each output needs one destination"));
    }
    let mut read_from_shared = ColumnSet::default();
    for plan in planning.plans() {
        plan.walk(&mut |node| read_from_shared.extend(node.picked_columns()));
    }
    let order = planning.shared_in_order();
    let wanted = WantedParts::of(planning, &order);
    let outputs = std::mem::take(&mut planning.outputs);
    planning.estimator.forget_shared();
    let (dag, notes, shared, key_estimates, scan_estimates, tables) = Default::default();
    let mut lowering =
        Lowering { planning, dag, notes, wanted, shared, key_estimates, scan_estimates, tables };

    for index in order {
        let plan = lowering.planning.shared[index].take();
        let stream = lowering.lower(&plan, &read_from_shared)?;
        lowering.planning.estimator.remember_shared(index, stream.estimate.clone());
        let columns = stream.columns_in(&read_from_shared);
        let edge = lowering.end(stream, columns, EdgeKind::OneToOne(Limit::default()));
        lowering.shared.insert(index, edge);
    }
    let mut edges = Vec::new();
    for (mut output, sink) in outputs.into_iter().zip(sinks) {
        let kind = match sink {
            Some(sink) => EdgeKind::Write(Box::new(sink)),
            None => EdgeKind::Result(take_limit(&mut output.plan)),
        };
        let stream =
            lowering.lower(&output.plan, &output.columns.iter().map(|c| c.id).collect())?;
        edges.push(lowering.end(stream, output.columns, kind));
    }

    if Shortcut::RuntimeFilters.is_on() {
        lowering.add_runtime_filters();
    }
    let Lowering { mut dag, mut notes, .. } = lowering;
    schedule::order_and_name(&mut dag, &mut notes, &edges);
    Ok(Lowered { dag, outputs: edges, notes })
}

/// Takes out the last limit of `plan`, unless a sort will apply it.
fn take_limit(plan: &mut Plan) -> Limit {
    let is_volatile = plan.is_volatile();
    match plan {
        Plan::Project(input, _) if !is_volatile => take_limit(input),
        Plan::Limit(input, limit) if !matches!(**input, Plan::Sort(..)) => {
            let limit = *limit;
            *plan = input.take();
            limit
        }
        _ => Limit::default(),
    }
}

impl Lowering<'_, '_> {
    /// The rows of `plan`, with at least those of its columns that are `needed`.
    fn lower(&mut self, plan: &Plan, needed: &ColumnSet) -> Result<Stream> {
        let replaces_columns = matches!(
            plan,
            Plan::Project(..)
                | Plan::Aggregate(..)
                | Plan::Expand(..)
                | Plan::Transform(..)
                | Plan::Union { .. }
        );
        let mut below = if replaces_columns { ColumnSet::default() } else { needed.clone() };
        below.add_read_by(plan.exprs());
        below.extend(plan.picked_columns());
        let input = match plan {
            Plan::Scan(scan) => return self.scan(plan, scan, needed),
            Plan::Join(join) => return self.join(join, needed, &below),
            Plan::Values { columns, rows } => {
                let input = Input::Values { columns: columns.clone(), rows: rows.clone() };
                return Ok(Stream::new(input, columns.clone(), self.estimate(plan, Vec::new())?));
            }
            Plan::Shared { index, columns } => {
                let (edge, estimate) = (self.shared[index], self.estimate(plan, Vec::new())?);
                let mut stream = Stream::new(Input::Edge(edge), Vec::new(), estimate);
                stream.project(renamed(columns.iter().map(|(own, id)| (own, *id))));
                return Ok(stream);
            }
            Plan::Union { columns, inputs } => {
                let (mut arms, mut estimates) = (Vec::new(), Vec::new());
                for (arm, ids) in inputs {
                    let mut arm = self.lower(arm, &below)?;
                    arm.project(renamed(columns.iter().zip(ids.iter().copied())));
                    estimates.push(arm.estimate.clone());
                    arms.push(arm);
                }
                let union = Stream::union(arms, columns.clone(), self.estimate(plan, estimates)?);
                return Ok(self.narrowed(union));
            }
            Plan::Limit(input, limit) if let Plan::Sort(unsorted, keys) = &**input => {
                below.add_read_by(input.exprs());
                let stream = self.lower(unsorted, &below)?;
                let estimate = self.estimate(plan, vec![stream.estimate.clone()])?;
                let kind = EdgeKind::Sort { keys: keys.clone(), limit: *limit };
                return Ok(self.through_edge(stream, &below, kind, estimate));
            }
            _ => plan.inputs()[0],
        };
        let stream = self.lower(input, &below)?;
        self.add_node(plan, stream, needed, &below)
    }

    /// Adds a node of one input, of which `below` is read.
    fn add_node(
        &mut self,
        node: &Plan,
        mut stream: Stream,
        needed: &ColumnSet,
        below: &ColumnSet,
    ) -> Result<Stream> {
        let estimate = self.estimate(node, vec![stream.estimate.clone()])?;
        let kind = match node {
            Plan::Aggregate(_, aggregate) => Some(EdgeKind::Aggregate(aggregate.clone())),
            Plan::Window(input, own) => {
                Some(EdgeKind::Window(window::laid_out(own, input, needed)))
            }
            Plan::Transform(_, transform) => Some(EdgeKind::Transform(transform.clone())),
            Plan::MatchPath(_, matcher) => Some(EdgeKind::MatchPath(matcher.clone())),
            Plan::Sort(_, keys) => {
                Some(EdgeKind::Sort { keys: keys.clone(), limit: Limit::default() })
            }
            Plan::Limit(_, limit) => Some(EdgeKind::OneToOne(*limit)),
            _ => None,
        };
        if let Some(kind) = kind {
            return Ok(self.through_edge(stream, below, kind, estimate));
        }
        if matches!(node, Plan::Generate(..) | Plan::Filter(..)) {
            stream.keep_only(below);
        }
        stream.estimate = estimate;
        match node {
            Plan::Filter(_, terms) => stream.add(Operator::Filter(terms.clone()), None),
            Plan::Project(_, columns) => stream.project(columns.clone()),
            Plan::Expand(_, expand) => {
                stream.add(Operator::Expand(expand.clone()), None);
                stream.columns = expand.columns.clone();
            }
            Plan::Generate(_, generate) => {
                stream.add(Operator::Generate(generate.clone()), None);
                stream.columns.extend_from_slice(&generate.columns);
                stream.keep_only(needed);
            }
            _ => {}
        }
        Ok(stream)
    }

    fn estimate(&mut self, node: &Plan, inputs: Vec<Estimate>) -> Result<Estimate> {
        self.planning.estimator.node(node, inputs, &[])
    }
}

/// For each pair, the column as a new name of the other.
fn renamed<'c>(pairs: impl Iterator<Item = (&'c Column, skep_dag::ColumnId)>) -> Vec<Named> {
    pairs
        .map(|(own, id)| Named { id: own.id, expr: Column { id, ty: own.ty.clone() }.expr() })
        .collect()
}
