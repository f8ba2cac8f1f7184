//! What scalar kernels are made of: readers that treat constants and arrays alike, writers, and
//! [`crate::row_function`], which makes a bound function of a typed closure.

mod bound;
mod compiled;
mod input;
mod lists;
mod output;
mod rows;
mod values;
mod views;

pub use bound::{constant, converting_text, null_aware, strict, volatile, wrapped};
pub use compiled::Compiled;
pub use input::{Column, Input, Strings};
pub use lists::{Lists, list_array, map_array, struct_array};
pub use output::Output;
pub use rows::{collect, nulls};
pub use values::{Date, OwnedText, Text, Timestamp};
pub use views::{ViewWriter, check_length, slice_text};
