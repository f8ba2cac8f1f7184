//! Hive's default names for the columns that a table function makes.

use skep_types::{Field, HiveType};

/// Columns named `prefix0`, `prefix1` and so on.
pub fn numbered(prefix: &str, types: &[HiveType]) -> Vec<Field> {
    types.iter().enumerate().map(|(i, ty)| Field::new(format!("{prefix}{i}"), ty.clone())).collect()
}
