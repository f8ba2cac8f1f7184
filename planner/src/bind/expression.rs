//! Binds an expression: dispatches on its kind, converts and folds.

use skep_dag::{Comparison, Expr, ExprKind};
use skep_parser::ast::{self, BinaryOp, IsTest, Quantifier, UnaryOp};
use skep_types::cast::can_cast;
use skep_types::{Error, HiveType, Result, Value, codes};

use super::bind_type;
use super::binder::Binder;
use super::comparison::comparison_named;
use super::errors::mistake;
use super::literal::text;

impl Binder<'_> {
    pub(super) fn expr(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let bound = self.macros.count_node().and_then(|()| self.expr_of_kind(&expr.kind));
        bound.map_err(|error| error.at(expr.span.clone()))
    }

    pub(super) fn exprs(&mut self, exprs: &[ast::Expr]) -> Result<Vec<Expr>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    /// A boolean expression, which stands in `place`.
    pub(super) fn condition(&mut self, expr: &ast::Expr, place: &str) -> Result<Expr> {
        as_condition(self.expr(expr)?, place).map_err(|error| error.at(expr.span.clone()))
    }

    fn expr_of_kind(&mut self, kind: &ast::ExprKind) -> Result<Expr> {
        use ast::ExprKind as Syntax;
        match kind {
            Syntax::Literal(literal) => self.literal(literal),
            Syntax::Column(parts) => self.column(parts),
            Syntax::Star(_) => Err(Error::semantic("a * cannot stand here")),
            Syntax::Default => {
                Err(Error::semantic("DEFAULT can stand only in the VALUES of an INSERT"))
            }
            Syntax::Field { base, name } => self.expr(base).and_then(|base| self.field(base, name)),
            Syntax::Index { base, index } => self.binary("index", base, index),
            Syntax::Unary { op, operand } => self.unary(*op, operand),
            Syntax::Binary { op, left, right } => self.binary(op.name(), left, right),
            Syntax::And(terms) => self.connective(terms, "AND", Expr::and),
            Syntax::Or(terms) => self.connective(terms, "OR", Expr::or),
            Syntax::Is { operand, test, negated } => {
                self.is(operand, *test).map(|test| self.negated_if(*negated, test))
            }
            Syntax::Between { operand, low, high, negated } => {
                self.between(operand, low, high).map(|test| self.negated_if(*negated, test))
            }
            Syntax::InList { operand, list, negated } => {
                self.in_list(operand, list).map(|test| self.negated_if(*negated, test))
            }
            Syntax::InSubquery { operand, query, negated: false } => {
                self.quantified(operand, BinaryOp::Eq, Quantifier::Any, query)
            }
            Syntax::InSubquery { operand, query, negated: true } => {
                self.quantified(operand, BinaryOp::NotEq, Quantifier::All, query)
            }
            Syntax::Quantified { operand, op, quantifier, query } => {
                self.quantified(operand, *op, *quantifier, query)
            }
            Syntax::LikeQuantified { operand, quantifier, patterns } => {
                self.like_quantified(operand, *quantifier, patterns)
            }
            Syntax::Exists(query) => self.exists(query),
            Syntax::Subquery(query) => self.scalar_subquery(query),
            Syntax::Tuple(members) => self.exprs(members).and_then(|m| self.scalar("struct", m)),
            Syntax::Case { operand, branches, otherwise } => {
                self.case(operand.as_deref(), branches, otherwise.as_deref())
            }
            Syntax::Cast { operand, data_type, format } => {
                self.written_cast(operand, data_type, format.as_deref())
            }
            Syntax::Interval { value, unit } => self.interval(value, *unit),
            Syntax::Call(call) => self.call(call),
        }
    }

    fn unary(&mut self, op: UnaryOp, operand: &ast::Expr) -> Result<Expr> {
        let name = match op {
            UnaryOp::Not => return self.condition(operand, "NOT").map(|c| self.fold(c.negated())),
            // Hive drops a plus sign, whatever it stands before.
            UnaryOp::Plus => return self.expr(operand),
            UnaryOp::Minus => "negative",
            UnaryOp::BitNot => "~",
        };
        let operand = self.expr(operand)?;
        self.scalar(name, vec![operand])
    }

    fn binary(&mut self, name: &str, left: &ast::Expr, right: &ast::Expr) -> Result<Expr> {
        let (left, right) = (self.expr(left)?, self.expr(right)?);
        match comparison_named(name) {
            Some(comparison) => self.compare(comparison, left, right),
            None => self.scalar(name, vec![left, right]),
        }
    }

    pub(super) fn connective(
        &mut self,
        terms: &[ast::Expr],
        name: &str,
        connect: fn(Vec<Expr>) -> Expr,
    ) -> Result<Expr> {
        let terms = terms.iter().map(|term| self.condition(term, name)).collect::<Result<_>>()?;
        Ok(self.fold(connect(terms)))
    }

    pub(super) fn is(&mut self, operand: &ast::Expr, test: IsTest) -> Result<Expr> {
        let test = match test {
            IsTest::Null => self.expr(operand)?.null_test(),
            IsTest::True | IsTest::False => {
                let operand = self.condition(operand, "IS TRUE or IS FALSE")?;
                let truth = Expr::boolean(test == IsTest::True);
                Expr::compare(Comparison::NullSafeEqual, operand, truth)
            }
        };
        Ok(self.fold(test))
    }

    fn like_quantified(
        &mut self,
        operand: &ast::Expr,
        quantifier: Quantifier,
        patterns: &[ast::Expr],
    ) -> Result<Expr> {
        let args = [vec![self.expr(operand)?], self.exprs(patterns)?].concat();
        self.scalar(if quantifier == Quantifier::Any { "likeany" } else { "likeall" }, args)
    }

    pub(super) fn negated_if(&self, negated: bool, condition: Expr) -> Expr {
        if negated { self.fold(condition.negated()) } else { condition }
    }

    fn written_cast(
        &mut self,
        operand: &ast::Expr,
        to: &ast::TypeName,
        format: Option<&str>,
    ) -> Result<Expr> {
        let (operand, to) = (self.expr(operand)?, bind_type(to)?);
        match format {
            Some(format) => {
                self.scalar("cast_format", vec![operand, text(&to.to_string()), text(format)])
            }
            None => self.cast(operand, &to),
        }
    }

    pub(super) fn cast(&self, expr: Expr, to: &HiveType) -> Result<Expr> {
        if !can_cast(&expr.ty, to) {
            return Err(mistake(
                codes::INVALID_ARGUMENT,
                format!("cannot cast {} to {to}", expr.ty),
            ));
        }
        let crosses = |a: &HiveType, b: &HiveType| a.is_numeric() && b.is_temporal();
        let strict = &super::settings::STRICT_TIMESTAMPS;
        if (crosses(&expr.ty, to) || crosses(to, &expr.ty)) && self.is_set(strict) {
            let message = format!("cannot cast {} to {to}, since {} is true", expr.ty, strict.key);
            return Err(mistake(codes::INVALID_ARGUMENT, message));
        }
        Ok(self.convert(expr, to))
    }

    /// A cast that is known to be allowed.
    pub(super) fn convert(&self, expr: Expr, to: &HiveType) -> Expr {
        match expr.as_literal() {
            _ if expr.ty == *to => expr,
            Some(Value::Null) => Expr::null(to.clone()),
            _ => self.fold(expr.cast(to)),
        }
    }

    /// Evaluates an operation on literals. One that fails is left to fail when a row reaches it.
    pub(super) fn fold(&self, expr: Expr) -> Expr {
        let is_constant = match expr.kind {
            ExprKind::Column(_) | ExprKind::Literal(_) => false,
            ExprKind::Call { volatile: true, .. } => false,
            _ => expr.children().iter().all(|child| child.as_literal().is_some()),
        };
        match is_constant.then(|| self.env.evaluator.constant(&expr)) {
            Some(Ok(value)) => Expr::literal(value, expr.ty),
            _ => expr,
        }
    }
}

pub(super) fn as_condition(expr: Expr, place: &str) -> Result<Expr> {
    match &expr.ty {
        HiveType::Boolean => Ok(expr),
        HiveType::Void => Ok(Expr::null(HiveType::Boolean)),
        other => Err(mistake(
            codes::INVALID_ARGUMENT_TYPE,
            format!("{place} takes a boolean, not {other}"),
        )),
    }
}
