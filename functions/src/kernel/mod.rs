//! What scalar kernels are made of: readers that treat constants and arrays alike, writers, and
//! [`crate::row_function`], which makes a bound function of a typed closure.

mod bound;
mod compiled;
mod input;
mod lists;
mod output;
mod rows;
mod values;

pub use bound::{constant, converting_text, null_aware, strict, volatile, wrapped};
pub use compiled::Compiled;
pub use input::{Column, Input};
pub use lists::{Lists, list_array, map_array, pick, struct_array};
pub use output::Output;
pub use rows::{Written, collect, collect_sharing, nulls, write_each};
pub use values::{Bytes, Date, Text, Timestamp};
