//! The edges that pass rows on without computing much, and the choice of a sink for each edge.

mod match_path;
mod ordered;
mod plain;
mod transform;

use std::sync::Arc;

use skep_dag::{Edge, EdgeKind, Limit};
use skep_types::{Error, Result};

use crate::aggregate::AggregateSink;
use crate::pipeline::Sink;
use crate::sort::SortSink;
use crate::step::Step;
use crate::window::WindowSink;
use crate::write::Write;
use match_path::MatchPathSink;
use plain::{KeepSink, distribute};
use transform::TransformSink;

pub use ordered::{Delivery, OrderedSink};

/// The sink of any edge but the result and the sides of a join.
pub fn sink<'a>(edge: &'a Edge, step: Arc<Step>) -> Result<Box<dyn Sink<'a> + 'a>> {
    let columns = &edge.columns;
    Ok(match &edge.kind {
        EdgeKind::OneToOne(limit) if *limit == Limit::default() => {
            Box::new(KeepSink::new(columns, step))
        }
        EdgeKind::OneToOne(limit) => {
            Box::new(OrderedSink::new(*limit, Delivery::Keep(Vec::new()), step))
        }
        EdgeKind::Scatter { keys } => Box::new(distribute(keys, columns, step)?),
        EdgeKind::Aggregate(aggregate) => Box::new(AggregateSink::new(aggregate, columns, step)?),
        EdgeKind::Sort { keys, limit } => Box::new(SortSink::new(keys, *limit, columns, step)?),
        EdgeKind::Window(window) => Box::new(WindowSink::new(window, columns, step)?),
        EdgeKind::Transform(transform) => Box::new(TransformSink::new(transform, columns, step)?),
        EdgeKind::MatchPath(matcher) => Box::new(MatchPathSink::new(matcher, columns, step)?),
        EdgeKind::Write(sink) => Box::new(Write::new(sink, columns, step)?),
        EdgeKind::Broadcast { .. } | EdgeKind::Result(_) => {
            return Err(Error::internal("an edge has the wrong reader"));
        }
    })
}
