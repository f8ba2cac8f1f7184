//! Converts between the arrays that carry Hive's types and what Python's libraries expect.

pub mod incoming;
mod lists;
pub mod objects;
pub mod outgoing;
