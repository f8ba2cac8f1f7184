//! Functions that the planner puts in the place of several calls. No user's has such a name.

use crate::{Field, HiveType};

/// `split(text, regex)[index]`.
pub const SPLIT_AT: &str = "split$at";
/// `size(split(text, regex))`, but NULL for NULL.
pub const SPLIT_SIZE: &str = "split$size";
/// `str_to_map(text, ...)[key]`, with the key as the second argument.
pub const STR_TO_MAP_AT: &str = "str_to_map$at";
/// `get_json_object(json, path)` for several constant paths, as a struct of [`json_fields`].
pub const GET_JSON_OBJECTS: &str = "get_json_object$all";

pub fn json_fields(paths: usize) -> Vec<Field> {
    (0..paths).map(|path| Field::new(format!("path{path}"), HiveType::String)).collect()
}
