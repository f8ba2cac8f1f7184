//! The aggregates that most queries use.

pub mod average;
pub mod count;
mod distinct;
mod extreme;
mod extreme_bytes;
mod extreme_flags;
mod fold;
mod sum;

use crate::declaration::{Declaration, aggregate};

pub use count::any_null;
pub use sum::add_decimals;

pub const FUNCTIONS: &[Declaration] = &[
    aggregate(
        &["count"],
        "count(*), count([DISTINCT] x, ...)",
        "The number of rows, or of those in which no argument is NULL.",
        ("SELECT count(*), count(x) FROM (SELECT explode(array(1, NULL, 3)) AS x) t", "3\t2"),
        count::bind,
    ),
    aggregate(
        &["sum"],
        "sum(x)",
        "The sum of the values that are not NULL: a BIGINT, which wraps, a DOUBLE, or a DECIMAL \
         with ten more digits, which is NULL if it overflows.",
        ("SELECT sum(x) FROM (SELECT explode(array(1, NULL, 3)) AS x) t", "4"),
        sum::bind,
    ),
    aggregate(
        &["avg"],
        "avg(x)",
        "The mean of the values that are not NULL: a DOUBLE, or a DECIMAL with more places.",
        ("SELECT avg(x) FROM (SELECT explode(array(1, NULL, 2)) AS x) t", "1.5"),
        average::bind,
    ),
    aggregate(
        &["min"],
        "min(x)",
        "The least value that is not NULL.",
        ("SELECT min(x) FROM (SELECT explode(array('b', NULL, 'a')) AS x) t", "a"),
        extreme::bind::<false>,
    ),
    aggregate(
        &["max"],
        "max(x)",
        "The greatest value that is not NULL.",
        ("SELECT max(x) FROM (SELECT explode(array(1, NULL, 3)) AS x) t", "3"),
        extreme::bind::<true>,
    ),
    aggregate(
        &["approx_distinct"],
        "approx_distinct(x)",
        "An estimate of the number of distinct values, usually within 3%.",
        ("SELECT approx_distinct(x) FROM (SELECT explode(array(1, 2, 1)) AS x) t", "2"),
        distinct::bind,
    ),
];
