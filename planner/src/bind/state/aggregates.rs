//! The aggregates that a SELECT has called so far.

use std::collections::HashMap;

use skep_dag::{AggregateCall, Column, Expr};

/// A block's aggregates, each once.
#[derive(Default)]
pub struct Aggregates {
    pub calls: Vec<AggregateCall>,
    pub known: HashMap<Key, Column>,
    /// What each `avg` of a decimal has become, by its sum.
    pub means: HashMap<Key, Expr>,
}

/// The function, arguments, DISTINCT and FILTER of an aggregate.
pub type Key = (String, Vec<Expr>, bool, Option<Expr>);
