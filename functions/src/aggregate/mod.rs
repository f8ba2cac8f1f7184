//! Functions of a group of rows.

pub mod basic;
mod collect;
mod packing;
mod statistics;
mod summary;

use crate::declaration::Group;

pub const GROUPS: &[Group] = &[
    ("Aggregates", basic::FUNCTIONS),
    ("Collecting aggregates", collect::FUNCTIONS),
    ("Statistical aggregates", statistics::FUNCTIONS),
    ("Percentiles and frequencies", summary::FUNCTIONS),
];
