//! How a task of a cluster divides its rows among the tasks that come after it.

use serde::{Deserialize, Serialize};

use crate::{Aggregate, Buckets, Expr};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Route {
    /// The rows stay together, in order.
    Whole,
    /// Rows with equal keys meet.
    Keys(Vec<Expr>),
    /// The rows are aggregated, and the states of equal groups meet.
    Groups(Aggregate),
    /// The rows of a bucket meet.
    Buckets(Buckets),
}
