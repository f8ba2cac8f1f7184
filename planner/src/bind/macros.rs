//! Expands `CREATE TEMPORARY MACRO` definitions in place.

use std::collections::HashMap;

use skep_dag::Expr;
use skep_types::{Error, Field, Result, codes};

use super::binder::Binder;
use super::errors::{inside, mistake};
use super::state::Clause;

const MAX_DEPTH: usize = 100;

impl Binder<'_> {
    pub(super) fn expand_macro(
        &mut self,
        name: &str,
        parameters: &[Field],
        body: &str,
        args: Vec<Expr>,
    ) -> Result<Expr> {
        if args.len() != parameters.len() {
            let (wanted, given) = (parameters.len(), args.len());
            let message = format!("the macro {name} takes {wanted} arguments, not {given}");
            return Err(mistake(codes::INVALID_ARGUMENT_LENGTH, message));
        }
        if self.macros.calls.iter().any(|(open, _)| open == name) {
            return Err(Error::semantic(format!("the macro {name} calls itself")));
        }
        if self.macros.calls.len() >= MAX_DEPTH {
            return Err(Error::semantic(format!("macros nest more than {MAX_DEPTH} deep")));
        }
        let mut values = HashMap::new();
        for (parameter, arg) in parameters.iter().zip(args) {
            let value = self.cast(arg, &parameter.ty)?;
            values.insert(parameter.name.clone(), self.reusable(value)?);
        }
        let body = self.macros.body(name, body)?;
        let subqueries = self.block().clause.subqueries;
        self.macros.calls.push((name.to_owned(), values));
        let expanded = self.expr_in(Clause { subqueries, ..Clause::MACRO }, &body);
        self.macros.calls.pop();
        expanded.map_err(|error| inside(&format!("macro {name}"), error))
    }
}
