//! Calls of aggregate functions.

use skep_dag::{AggregateCall, Expr};
use skep_parser::ast;
use skep_types::decimal::Shape;
use skep_types::{Error, HiveType, Result, codes};

use super::binder::Binder;
use super::errors::mistake;
use super::literal::integer;
use super::settings::COST_BASED;
use super::state::{Clause, Key};

impl Binder<'_> {
    pub(super) fn aggregate_call(&mut self, name: &str, call: &ast::Call) -> Result<Expr> {
        let clause = self.block().clause;
        if !clause.aggregates {
            return self.parents_aggregate(name, call).ok_or_else(|| {
                mistake(
                    codes::UDAF_INVALID_LOCATION,
                    format!("the aggregate {name} cannot stand in {}", clause.name),
                )
            });
        }
        if call.ignore_nulls.is_some() {
            return Err(Error::semantic("IGNORE NULLS and RESPECT NULLS need an OVER clause"));
        }
        let (args, filter) = self.in_clause(Clause::AGGREGATE, |b| b.aggregated(name, call))?;
        if let ("avg", [Expr { ty, .. }]) = (name, &args[..])
            && let Some(shape) = Shape::of(ty).filter(|shape| shape.scale > 0)
            && self.is_set(&COST_BASED)
        {
            return self.decimal_mean(shape, ("sum".into(), args, call.distinct, filter));
        }
        self.add_aggregate((name.into(), args, call.distinct, filter))
    }

    /// Hive's cost-based optimizer rewrites `avg` as `sum / count`, and leaves it the type of that.
    /// A sum that was there already is first cast to the type of `avg`, which gives more places.
    fn decimal_mean(&mut self, shape: Shape, sum: Key) -> Result<Expr> {
        let aggregates = &self.block().aggregates;
        if let Some(mean) = aggregates.means.get(&sum) {
            return Ok(mean.clone());
        }
        let follows_sum = aggregates.known.contains_key(&sum);
        let count = ("count".into(), sum.1.clone(), sum.2, sum.3.clone());
        let mut operands = vec![self.add_aggregate(sum.clone())?, self.add_aggregate(count)?];
        let mean = if follows_sum {
            // The cast itself is left out: in Hive it makes a large sum NULL.
            let to = shape.for_average().for_quotient(Shape::new(19, 0));
            operands.push(integer(to.scale.into(), HiveType::Int));
            self.scalar("decimal_divide", operands)?.cast(&to.into())
        } else {
            self.scalar("/", operands)?
        };
        self.block().aggregates.means.insert(sum, mean.clone());
        Ok(mean)
    }

    fn add_aggregate(&mut self, (name, args, distinct, filter): Key) -> Result<Expr> {
        let name = name.as_str();
        let bound = self.signature(name, &args, |functions, call| functions.aggregate(call))?;
        let args = self.convert_all(args, &bound.parameters);
        let key = (name.to_owned(), args, distinct, filter);
        if let Some(column) = self.block().aggregates.known.get(&key) {
            return Ok(column.expr());
        }
        let column = self.fresh(name, &bound.returns);
        let aggregates = &mut self.block().aggregates;
        aggregates.known.insert(key.clone(), column.clone());
        let (function, args, distinct, filter) = key;
        aggregates.calls.push(AggregateCall {
            column: column.clone(),
            function,
            args,
            distinct,
            filter,
        });
        Ok(column.expr())
    }

    /// A subquery in HAVING may filter by an aggregate of the query around it.
    fn parents_aggregate(&mut self, name: &str, call: &ast::Call) -> Option<Expr> {
        let parent = self.block().parent.filter(|&parent| self.blocks[parent].clause.aggregates)?;
        let block = self.block();
        let is_own = |name: &ast::Ident| !matches!(block.scope.find(None, &name.lower()), Ok(None));
        let reads_parent = |arg: &ast::Expr| match &arg.kind {
            ast::ExprKind::Column(parts) => parts.len() > 1 || !is_own(&parts[0]),
            _ => true,
        };
        if block.clause != Clause::WHERE || !call.args.iter().all(reads_parent) {
            return None;
        }
        let inner = self.blocks.split_off(parent + 1);
        let bound = self.aggregate_call(name, call);
        self.blocks.extend(inner);
        bound.ok()
    }

    /// The arguments and the FILTER of an aggregate or window function.
    pub(super) fn aggregated(
        &mut self,
        name: &str,
        call: &ast::Call,
    ) -> Result<(Vec<Expr>, Option<Expr>)> {
        let is_star = |arg: &ast::Expr| matches!(&arg.kind, ast::ExprKind::Star(t) if t.is_empty());
        let counts_rows = name == "count" && !call.distinct;
        let mut args = match &call.args[..] {
            [only] if is_star(only) && counts_rows => Vec::new(),
            [only] if is_star(only) && name != "count" => {
                return Err(mistake(
                    codes::INVALID_ARGUMENT_LENGTH,
                    format!("{name} takes a value, not *"),
                ));
            }
            args => self.arguments(args)?,
        };
        match &args[..] {
            [] if call.distinct => {
                return Err(mistake(codes::INVALID_ARGUMENT_LENGTH, "DISTINCT needs a value"));
            }
            [only] if counts_rows && only.as_literal().is_some_and(|v| !v.is_null()) => {
                args.clear()
            }
            [_, _, ..] if counts_rows => {
                return Err(mistake(
                    codes::INVALID_ARGUMENT_LENGTH,
                    "count takes several values only with DISTINCT",
                ));
            }
            _ => {}
        }
        if !call.within_group.is_empty() {
            args = self.within_group(name, args, &call.within_group)?;
        }
        let filter = call.filter.as_ref().map(|filter| self.condition(filter, "FILTER"));
        Ok((args, filter.transpose()?))
    }

    /// `percentile_cont(p) WITHIN GROUP (ORDER BY x)` is `percentile_cont(x, p)`.
    fn within_group(
        &mut self,
        name: &str,
        mut args: Vec<Expr>,
        order: &[ast::OrderItem],
    ) -> Result<Vec<Expr>> {
        let ("percentile_cont" | "percentile_disc", [key], 1) = (name, order, args.len()) else {
            return Err(Error::unsupported(format!("WITHIN GROUP for this call of {name}")));
        };
        if key.descending && name == "percentile_disc" {
            return Err(Error::unsupported("percentile_disc in descending order"));
        }
        if key.descending {
            args = vec![self.scalar("-", [vec![integer(1, HiveType::Int)], args].concat())?];
        }
        args.insert(0, self.expr(&key.expr)?);
        Ok(args)
    }
}
