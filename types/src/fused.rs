//! Functions that users cannot name. The planner puts them in the place of several calls.

use crate::{Field, HiveType};

/// `split(text, regex)[index]`.
pub const SPLIT_AT: &str = "split_at";
/// `size(split(text, regex))`, but NULL for NULL.
pub const SPLIT_SIZE: &str = "split_size";
/// `str_to_map(text, ...)[key]`, with the key as the second argument.
pub const STR_TO_MAP_AT: &str = "str_to_map_at";
/// `get_json_object(json, path)` for several constant paths, as a struct of [`json_fields`].
pub const GET_JSON_OBJECTS: &str = "get_json_objects";

pub fn json_fields(paths: usize) -> Vec<Field> {
    (0..paths).map(|path| Field::new(format!("path{path}"), HiveType::String)).collect()
}
