//! The macros that are being expanded, and how far they have grown.

use std::collections::HashMap;
use std::rc::Rc;

use skep_dag::Expr;
use skep_parser::{ast, parse_expr};
use skep_types::{Error, Result};

use crate::bind::errors::parse_stored;

/// Macros that each call the one before twice would otherwise grow without bound, and so would
/// nested BETWEENs in a clause that cannot compute their operands beforehand.
const MAX_EXPANDED_NODES: usize = 1_000_000;

#[derive(Default)]
pub struct Expansion {
    /// The macros being expanded, outermost first, each with the values of its parameters.
    pub calls: Vec<(String, HashMap<String, Expr>)>,
    pub bodies: HashMap<String, Rc<ast::Expr>>,
    pub nodes: usize,
}

impl Expansion {
    /// All that a name can mean, inside a macro.
    pub fn parameters(&self) -> Option<&HashMap<String, Expr>> {
        self.calls.last().map(|(_, parameters)| parameters)
    }

    pub fn count_node(&mut self) -> Result<()> {
        self.nodes += usize::from(!self.calls.is_empty());
        if self.nodes > MAX_EXPANDED_NODES {
            return Err(Error::semantic(format!(
                "macros and repeated operands expand to more than {MAX_EXPANDED_NODES} terms"
            )));
        }
        Ok(())
    }

    pub fn count_copy(&mut self, nodes: usize) -> Result<()> {
        self.nodes += nodes;
        self.count_node()
    }

    pub fn body(&mut self, name: &str, text: &str) -> Result<Rc<ast::Expr>> {
        if !self.bodies.contains_key(name) {
            self.bodies.insert(name.to_owned(), Rc::new(parse_stored(parse_expr(text))?));
        }
        Ok(self.bodies[name].clone())
    }
}
