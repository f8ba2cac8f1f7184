//! An operation's state and progress, as `GetOperationStatus` gives them.

use std::time::Duration;

use skep_dag::{VertexProgress, VertexState};
use skep_wire::{Node, Record, record};
use thrift::protocol::TType;

use super::operation::Operation;
use crate::journal::Outcome;
use crate::protocol::fields::{operation as field, progress, state};

/// Beeline draws its table from exactly these.
const HEADERS: &str = "VERTICES MODE STATUS TOTAL COMPLETED RUNNING PENDING FAILED KILLED";

/// A quicker statement shows no table.
const SHOWN_AFTER: Duration = Duration::from_millis(500);

pub fn of(operation: &Operation, wants_progress: bool) -> Record {
    let end = operation.end();
    let state = match end.map(|end| end.outcome) {
        None if operation.is_ready() => state::FINISHED,
        None => state::RUNNING,
        Some(Outcome::Succeeded) => state::FINISHED,
        Some(Outcome::Failed) => state::ERROR,
        Some(Outcome::Cancelled) => state::CANCELED,
        Some(Outcome::TimedOut) => state::TIMED_OUT,
    };
    let mut status =
        record! { field::STATE => state, field::STARTED => operation.began.as_millisecond() };
    // JDBC asks until it is told whether there is a result.
    let has_result = operation.columns().is_some();
    status.set_or_clear(field::HAS_RESULT, (has_result || end.is_some()).then_some(has_result));
    status.set_or_clear(field::COMPLETED, end.map(|end| end.time.as_millisecond()));
    status
        .set_or_clear(field::MODIFIED_ROWS, end.and_then(|end| end.rows_written).map(|n| n as i64));
    if let Some(fault) = end.and_then(|end| end.fault.as_ref()) {
        status.set(field::SQL_STATE, &fault.sql_state);
        status.set(field::ERROR_CODE, fault.code);
        status.set(field::MESSAGE, &fault.message);
    }
    status.set_or_clear(field::PROGRESS, wants_progress.then(|| progress_of(operation, state)));
    status
}

fn progress_of(operation: &Operation, state: i32) -> Record {
    let vertices = operation.progress.0.lock().map(|all| all.clone()).unwrap_or_default();
    let done = vertices.iter().map(|vertex| match vertex.state {
        VertexState::Succeeded => 1.0,
        _ => vertex.completed as f64 / vertex.total.max(1) as f64,
    });
    let succeeded = vertices.iter().filter(|vertex| vertex.state == VertexState::Succeeded).count();
    let status = match state {
        _ if vertices.is_empty() || operation.elapsed() < SHOWN_AFTER => progress::NOT_AVAILABLE,
        state::RUNNING => progress::IN_PROGRESS,
        _ => progress::COMPLETE,
    };
    record! {
        progress::HEADERS => &HEADERS.split(' ').map(String::from).collect::<Vec<_>>(),
        progress::ROWS => Node::List(TType::List, vertices.iter().map(row).collect()),
        progress::FRACTION => done.sum::<f64>() / vertices.len().max(1) as f64,
        progress::STATUS => status,
        progress::FOOTER => format!("VERTICES: {succeeded:02}/{:02}", vertices.len()),
        progress::STARTED => operation.began.as_millisecond(),
    }
}

fn row(vertex: &VertexProgress) -> Node {
    let state = match vertex.state {
        VertexState::Waiting => "INITED",
        VertexState::Running => "RUNNING",
        VertexState::Succeeded => "SUCCEEDED",
    };
    let pending = vertex.total.saturating_sub(vertex.completed + vertex.running);
    let counts =
        [vertex.total, vertex.completed, vertex.running, pending, 0, 0].map(|n| n.to_string());
    let words = [&vertex.name, "local", state].map(String::from);
    [&words[..], &counts].concat().as_slice().into()
}
