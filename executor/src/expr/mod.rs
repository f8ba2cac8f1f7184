//! Evaluates expressions over batches.
//!
//! Functions know only plain arrays and constants. What they would do twice is spared them here,
//! once for all: `memo` runs an expression for each used entry of a dictionary, `search` finds the
//! few values of a plain column, and `shared_arrays` passes a repeated array as a constant.

mod access;
mod branches;
mod compile;
mod evaluate;
mod growth;
mod in_list;
mod memo;
mod merger;
mod operation;
mod parts;
mod rows;
mod search;
mod shared_arrays;
mod tree;
mod widening;

pub use compile::{Compiler, cast_arguments, position};
pub use memo::Allowance;
pub use tree::Expression;
pub use widening::Widening;
