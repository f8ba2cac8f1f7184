//! Hash joins.
//!
//! The build side's edge becomes one table if it fits in memory, and the probe side then streams
//! past it. If it does not, or the settings ask for more partitions, both sides are partitioned by
//! the hash of their keys and joined partition by partition. MapJoins and shuffle joins differ in
//! when they choose which, and in the join types that they take. A condition that is more than
//! equalities may add indexes to each table: see [`search`].

mod bitmap;
mod build;
mod key_filter;
mod lists;
mod lookup;
mod operator;
mod probe;
mod reuse;
mod search;
mod side;
mod spread;
mod table;
#[cfg(test)]
mod tests;
mod turns;

pub use build::{BuildSink, BuildSpec};
pub use key_filter::KeyFilter;
pub use operator::HashJoin;
pub use reuse::Recipe;
pub use side::BuildSide;
