//! The provider of what a session has defined for itself.

use std::collections::BTreeMap;

use skep_types::Field;
use skep_types::function::{Definition, Functions};

/// Macros and temporary functions. A macro hides a function of its name.
#[derive(Clone, Debug, Default)]
pub struct Temporary {
    /// The parameters and the body of each.
    pub macros: BTreeMap<String, (Vec<Field>, String)>,
    /// The Java class of each function.
    pub classes: BTreeMap<String, String>,
}

impl Functions for Temporary {
    fn find(&self, name: &str) -> Option<Definition> {
        match self.macros.get(name).cloned() {
            Some((parameters, body)) => Some(Definition::Macro { parameters, body }),
            None => self.classes.get(name).cloned().map(Definition::Class),
        }
    }

    fn names(&self) -> Vec<String> {
        self.macros.keys().chain(self.classes.keys()).cloned().collect()
    }
}
