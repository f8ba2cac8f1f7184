//! Table functions, in a LATERAL VIEW or as a select list.

use skep_dag::{Expr, Generate};
use skep_parser::ast::{self, Ident};
use skep_types::function::FunctionKind;
use skep_types::{Result, codes};

use super::binder::Binder;
use super::call::{Callee, check_is_plain};
use super::errors::mistake;
use super::scope::Relation;
use super::state::{Clause, OutputColumn, Selection, check_differ};
use crate::plan::Plan;

/// The call of a table function, and the names given to its columns.
pub(super) struct Generator<'q> {
    function: String,
    pub call: &'q ast::Call,
    names: &'q [Ident],
}

impl Binder<'_> {
    /// The table function that is the whole select list, if one is.
    pub(super) fn generator<'q>(
        &mut self,
        select: &'q ast::Select,
    ) -> Result<Option<Generator<'q>>> {
        match (&select.items[..], &select.transform) {
            ([item], None) if let ast::ExprKind::Call(call) = &item.expr.kind => {
                self.as_generator(call, &item.aliases).map_err(|error| error.at(item.span.clone()))
            }
            _ => Ok(None),
        }
    }

    fn as_generator<'q>(
        &mut self,
        call: &'q ast::Call,
        names: &'q [Ident],
    ) -> Result<Option<Generator<'q>>> {
        let Callee::BuiltIn(function, FunctionKind::Table) = self.callee(&call.name)? else {
            return Ok(None);
        };
        check_is_plain(call)?;
        Ok(Some(Generator { function, call, names }))
    }

    pub(super) fn lateral_view(
        &mut self,
        input: Relation,
        call: &ast::Call,
        outer: bool,
        view: &ast::TableRef,
    ) -> Result<Relation> {
        let Some(generator) = self.as_generator(call, &view.column_aliases)? else {
            let message = format!("LATERAL VIEW takes a table function, and {} is none", call.name);
            return Err(mistake(codes::INVALID_FUNCTION, message).at(call.name.span.clone()));
        };
        let Relation { plan, mut scope } = input;
        let (plan, args) = self.with_scope(&mut scope, |binder| {
            let mut args = binder.in_clause(Clause::LATERAL_VIEW, |b| b.arguments(&call.args))?;
            Ok((binder.supply(plan, &mut args)?, args))
        })?;
        let alias = view.alias.as_ref().map(Ident::lower);
        let generated =
            self.generate(plan, &generator, args, outer)?.into_relation(alias.as_deref());
        scope.extend(generated.scope.into_entries());
        Ok(Relation { plan: generated.plan, scope })
    }

    pub(super) fn generate(
        &mut self,
        plan: Plan,
        generator: &Generator,
        args: Vec<Expr>,
        outer: bool,
    ) -> Result<Selection> {
        let (function, span) = (generator.function.clone(), &generator.call.name.span);
        let bound = self.signature(&function, &args, |functions, call| functions.table(call));
        let bound = bound.map_err(|error| error.at(span.clone()))?;
        let (named, made) = (generator.names.len(), bound.columns.len());
        if named > 0 && named != made {
            let message = format!("{function} gives {made} columns here, but AS names {named}");
            return Err(mistake(codes::UDTF_ALIAS_MISMATCH, message).at(span.clone()));
        }
        let mut outputs = Vec::new();
        for (position, field) in bound.columns.iter().enumerate() {
            let name = generator.names.get(position).map_or(field.name.clone(), Ident::lower);
            outputs.push(OutputColumn::new(&name, self.fresh(&name, &field.ty)));
        }
        check_differ(generator.names)?;
        let columns = outputs.iter().map(|output| output.column.clone()).collect();
        let args = self.convert_all(args, &bound.parameters);
        let plan = Plan::Generate(Box::new(plan), Generate { function, args, columns, outer });
        Ok(Selection { plan, outputs, ordered: false })
    }
}
