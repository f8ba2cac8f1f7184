//! Functions of arrays, maps, structs and unions.

pub mod access;
pub mod arrays;
pub mod comparer;
pub mod construct;
mod order;
mod search;
mod sets;

use skep_types::function::Call;
use skep_types::{HiveType, Result};

use crate::arguments::Arguments;

/// The type of the members of an argument that must be an array. A bare NULL is an array too.
fn member_type(call: &Call, index: usize) -> Result<HiveType> {
    match call.ty(index) {
        HiveType::Array(member) => Ok((**member).clone()),
        HiveType::Void => Ok(HiveType::Void),
        _ => Err(call.wrong_type(index, "an array")),
    }
}
