//! Comparisons, BETWEEN and IN lists: the type in which their operands meet.

use skep_dag::{Comparison, Expr, ExprKind};
use skep_parser::ast;
use skep_types::cast::is_lossless;
use skep_types::{Error, HiveType, Result, Value, codes, coerce};

use super::binder::Binder;
use super::errors::mistake;
use super::literal::integer;
use super::types::common_type;

pub(super) fn comparison_named(name: &str) -> Option<Comparison> {
    Some(match name {
        "=" | "==" => Comparison::Equal,
        "<>" | "!=" => Comparison::NotEqual,
        "<" => Comparison::Less,
        "<=" => Comparison::LessOrEqual,
        ">" => Comparison::Greater,
        ">=" => Comparison::GreaterOrEqual,
        "<=>" => Comparison::NullSafeEqual,
        _ => return None,
    })
}

impl Binder<'_> {
    pub(super) fn compare(&self, comparison: Comparison, left: Expr, right: Expr) -> Result<Expr> {
        match (left.as_literal(), right.as_literal()) {
            (Some(_), None) => return self.compare(comparison.swapped(), right, left),
            (None, Some(_)) => {}
            _ => return self.compare_as_is(comparison, left, right),
        }
        match self.read_as_column(&right, &left) {
            // Hive's: no number equals text that is not a number, not even NULL.
            None if comparison == Comparison::Equal => Ok(Expr::boolean(false)),
            None => self.compare_as_is(comparison, left, right),
            Some(constant) => self.compare_as_is(comparison, left, constant),
        }
    }

    fn compare_as_is(&self, comparison: Comparison, left: Expr, right: Expr) -> Result<Expr> {
        self.check_type_safety(&left.ty, &right.ty)?;
        let ty = comparison_type([&left.ty, &right.ty])?;
        self.compare_in(&ty, comparison, left, right)
    }

    fn compare_in(
        &self,
        ty: &HiveType,
        comparison: Comparison,
        left: Expr,
        right: Expr,
    ) -> Result<Expr> {
        let constant = right.as_literal().map(|_| self.convert(right.clone(), ty));
        let constant = constant.as_ref().and_then(Expr::as_literal).filter(|_| !rounds(&right, ty));
        let narrow = constant.and_then(|c| self.narrowed(std::slice::from_ref(c), ty, &left.ty));
        if let Some(mut narrow) = narrow {
            let right = Expr::literal(narrow.remove(0), left.ty.clone());
            return Ok(self.fold(Expr::compare(comparison, left, right)));
        }
        let converted = |left, right| {
            self.fold(Expr::compare(comparison, self.convert(left, ty), self.convert(right, ty)))
        };
        let text = [&left, &right].into_iter().find(|side| side.ty.is_text() && !ty.is_text());
        if let (Comparison::NullSafeEqual, Some(text)) = (comparison, text) {
            // Text that does not convert is not NULL, so it does not equal NULL.
            let converts = self.convert(text.clone(), ty).null_test().negated();
            let intact = Expr::or(vec![text.clone().null_test(), converts]);
            return Ok(self.fold(Expr::and(vec![converted(left, right), intact])));
        }
        if !rounds(&left, ty) && !rounds(&right, ty) {
            return Ok(converted(left, right));
        }
        // Hive compares decimals exactly. An equality keeps its rounded form as a join's key.
        let order = self.scalar("decimal_compare", vec![left.clone(), right.clone()])?;
        let exact = self.fold(Expr::compare(comparison, order.clone(), integer(0, HiveType::Int)));
        Ok(match comparison {
            Comparison::Equal => self.fold(Expr::and(vec![converted(left, right), exact])),
            Comparison::NullSafeEqual => {
                let exact = Expr::or(vec![exact, order.null_test()]);
                Expr::and(vec![converted(left, right), exact])
            }
            _ => exact,
        })
    }

    pub(super) fn between(
        &mut self,
        operand: &ast::Expr,
        low: &ast::Expr,
        high: &ast::Expr,
    ) -> Result<Expr> {
        let (operand, low, high) = (self.expr(operand)?, self.expr(low)?, self.expr(high)?);
        let ty = comparison_type([&low.ty, &high.ty, &operand.ty])?;
        let (operand, low) = (self.reusable(operand)?, self.reusable(low)?);
        let lacks_low = self.fold(self.convert(low.clone(), &ty).null_test());
        let above = self.compare_in(&ty, Comparison::GreaterOrEqual, operand.clone(), low)?;
        let below = self.compare_in(&ty, Comparison::LessOrEqual, operand, high)?;
        let within = self.fold(Expr::and(vec![above, below]));
        if lacks_low == Expr::boolean(false) {
            return Ok(within);
        }
        // In Hive a NULL lower bound gives NULL, even for a value above the upper one.
        let unknown = self.fold(Expr::and(vec![lacks_low, Expr::null(HiveType::Boolean)]));
        Ok(self.fold(Expr::or(vec![within, unknown])))
    }

    pub(super) fn in_list(&mut self, operand: &ast::Expr, list: &[ast::Expr]) -> Result<Expr> {
        let (mut operand, list) = (self.expr(operand)?, self.exprs(list)?);
        let types = || [&operand].into_iter().chain(&list).map(|item| &item.ty);
        let mut ty = comparison_type(types())?;
        // Hive goes by the first item: after text, numbers are compared as text too.
        if types().take(2).all(HiveType::is_text) {
            ty = common_type(types(), coerce::for_branches).unwrap_or(ty);
        }
        let (mut constants, mut others) = (Vec::new(), Vec::new());
        for item in list {
            match self.convert(item, &ty) {
                Expr { kind: ExprKind::Literal(value), .. } => constants.push(value),
                other => others.push(other),
            }
        }
        if others.len() + usize::from(!constants.is_empty()) > 1 {
            operand = self.reusable(operand)?;
        }
        let equals = |other| self.compare_in(&ty, Comparison::Equal, operand.clone(), other);
        let mut terms = others.into_iter().map(equals).collect::<Result<Vec<_>>>()?;
        if !constants.is_empty() {
            terms.push(self.among(operand, constants, &ty));
        }
        Ok(Expr::or(terms))
    }

    fn among(&self, operand: Expr, constants: Vec<Value>, ty: &HiveType) -> Expr {
        let (operand, constants) = match self.narrowed(&constants, ty, &operand.ty) {
            Some(narrow) => (operand, narrow),
            None => (self.convert(operand, ty), constants),
        };
        self.fold(Expr::predicate(ExprKind::InList(Box::new(operand), constants)))
    }

    /// Whether `operand` equals each of `values`, all compared in one type.
    pub(super) fn equals_each(&mut self, operand: Expr, values: Vec<Expr>) -> Result<Vec<Expr>> {
        let types = [&operand].into_iter().chain(&values).map(|value| &value.ty);
        let ty = common_type(types, coerce::for_branches).map_err(incomparable)?;
        let operand = if values.len() > 1 { self.reusable(operand)? } else { operand };
        let equals = |value| self.compare_in(&ty, Comparison::Equal, operand.clone(), value);
        values.into_iter().map(equals).collect()
    }
}

pub(super) fn comparison_type<'a>(
    types: impl IntoIterator<Item = &'a HiveType>,
) -> Result<HiveType> {
    common_type(types, coerce::for_comparison).map_err(incomparable)
}

/// Whether a decimal has more places than its common type with another could keep.
fn rounds(value: &Expr, common: &HiveType) -> bool {
    value.ty.is_decimal() && common.is_decimal() && !is_lossless(&value.ty, common)
}

fn incomparable((left, right): (HiveType, HiveType)) -> Error {
    mistake(codes::INVALID_ARGUMENT, format!("cannot compare {left} with {right}"))
}
