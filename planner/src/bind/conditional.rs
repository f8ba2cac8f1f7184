//! CASE and the functions that are spellings of it, which evaluate a branch only for its rows.

use skep_dag::{Expr, ExprKind};
use skep_parser::ast;
use skep_types::{HiveType, Result, codes, coerce};

use super::binder::Binder;
use super::errors::mistake;
use super::types::common_type;

impl Binder<'_> {
    pub(super) fn case(
        &mut self,
        operand: Option<&ast::Expr>,
        branches: &[(ast::Expr, ast::Expr)],
        otherwise: Option<&ast::Expr>,
    ) -> Result<Expr> {
        let whens = branches.iter().map(|(when, _)| when);
        let conditions = match operand {
            Some(operand) => {
                let operand = self.expr(operand)?;
                let values = whens.map(|when| self.expr(when)).collect::<Result<_>>()?;
                self.equals_each(operand, values)?
            }
            None => whens.map(|when| self.condition(when, "WHEN")).collect::<Result<_>>()?,
        };
        let results = branches.iter().map(|(_, then)| then).chain(otherwise);
        let results = results.map(|result| self.expr(result)).collect::<Result<_>>()?;
        self.choice("CASE", conditions, results)
    }

    /// The result of the first true condition. One result more is that of ELSE.
    pub(super) fn choice(
        &self,
        name: &str,
        conditions: Vec<Expr>,
        results: Vec<Expr>,
    ) -> Result<Expr> {
        let (results, ty) = self.unify(name, results)?;
        let mut results = results.into_iter();
        let branches = conditions.into_iter().zip(&mut results).collect();
        let otherwise = results.next().unwrap_or_else(|| Expr::null(ty.clone()));
        Ok(self.fold(Expr { kind: ExprKind::Case(branches, Box::new(otherwise)), ty }))
    }

    pub(super) fn coalesce(&self, name: &str, values: Vec<Expr>) -> Result<Expr> {
        let (mut values, ty) = self.unify(name, values)?;
        if values.len() < 2 {
            return Ok(values.pop().unwrap_or(Expr::null(ty)));
        }
        Ok(self.fold(Expr { kind: ExprKind::Coalesce(values), ty }))
    }

    pub(super) fn null_if(&mut self, value: Expr, other: Expr) -> Result<Expr> {
        let (left, right) = (&value.ty, &other.ty);
        let families = [HiveType::is_numeric, HiveType::is_text, HiveType::is_temporal];
        let is_alike = left == right || families.iter().any(|has| has(left) && has(right));
        if *left == HiveType::Void || !is_alike && *right != HiveType::Void {
            let message = format!("nullif takes two values of one kind, not {left} and {right}");
            return Err(mistake(codes::INVALID_ARGUMENT_TYPE, message));
        }
        // Blanks at the end do not tell a text from a CHAR.
        let is_padded = matches!(left, HiveType::Char(_)) && right.is_text();
        let other = if is_padded { self.scalar("rtrim", vec![other])? } else { other };
        let value = self.reusable(value)?;
        let equal = self.equals_each(value.clone(), vec![other])?;
        self.choice("nullif", equal, vec![Expr::null(HiveType::Void), value])
    }

    fn unify(&self, name: &str, values: Vec<Expr>) -> Result<(Vec<Expr>, HiveType)> {
        let ty = common_type(values.iter().map(|value| &value.ty), coerce::for_branches);
        let ty = ty.map_err(|(left, right)| {
            mistake(
                codes::INVALID_ARGUMENT_TYPE,
                format!("the results of {name} have no common type: {left} and {right}"),
            )
        })?;
        Ok((values.into_iter().map(|value| self.convert(value, &ty)).collect(), ty))
    }
}
