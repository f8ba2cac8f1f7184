//! All the declarations of built-in functions.

use crate::declaration::{Declaration, Group};
use crate::{aggregate, scalar, table, window};

pub(crate) fn groups() -> impl Iterator<Item = &'static Group> {
    [scalar::GROUPS, aggregate::GROUPS, window::GROUPS, table::GROUPS].into_iter().flatten()
}

pub fn declarations() -> impl Iterator<Item = &'static Declaration> {
    groups().flat_map(|(_, declarations)| *declarations)
}

/// The function with this name or alias, in any letter case.
pub fn find(name: &str) -> Option<&'static Declaration> {
    declarations().find(|found| found.names.iter().any(|known| known.eq_ignore_ascii_case(name)))
}
