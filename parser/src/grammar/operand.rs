//! What operators apply to: names, CASE, CAST, intervals, parentheses, fields and indexes.

use super::Parser;
use crate::ast::{Expr, ExprKind, IntervalUnit, Literal, NumberKind};
use crate::error::Result;
use crate::lexer::TokenKind;

impl Parser<'_> {
    pub(super) fn operand(&mut self) -> Result<Expr> {
        let start = self.start();
        let kind = self.atom()?;
        let mut expr = self.expr_from(start, kind);
        loop {
            let kind = if self.eat_quietly("[") {
                let index = Box::new(self.nested(Self::expr)?);
                self.expect("]")?;
                ExprKind::Index { base: Box::new(expr), index }
            } else if self.eat_quietly(".") {
                ExprKind::Field { base: Box::new(expr), name: self.ident()? }
            } else {
                return Ok(expr);
            };
            expr = self.expr_from(start, kind);
            self.grow()?;
        }
    }

    /// An expression, `*` or `t.*`.
    pub(super) fn expr_or_star(&mut self) -> Result<Expr> {
        let is_qualifier = |index: &usize| {
            Self::is_name(self.ahead(2 * index)) && self.ahead(2 * index + 1).is(".")
        };
        let qualifiers = (0..2).take_while(is_qualifier).count();
        if !self.ahead(2 * qualifiers).is("*") {
            return self.expr();
        }
        let start = self.start();
        let mut names = Vec::new();
        for _ in 0..qualifiers {
            names.push(self.ident()?);
            self.advance();
        }
        self.advance();
        Ok(self.expr_from(start, ExprKind::Star(names)))
    }

    /// An expression, or the DEFAULT that stands for a column's default value.
    pub(super) fn expr_or_default(&mut self) -> Result<Expr> {
        let mut expr = self.expr()?;
        if let ExprKind::Column(names) = &expr.kind
            && let [name] = names.as_slice()
            && !name.quoted
            && name.text.eq_ignore_ascii_case("DEFAULT")
        {
            expr.kind = ExprKind::Default;
        }
        Ok(expr)
    }

    fn atom(&mut self) -> Result<ExprKind> {
        let start = self.start();
        if let Some(value) = self.parameter() {
            self.advance();
            return self.parameter_expr(start, value);
        }
        if let Some(literal) = self.optional_literal()? {
            return Ok(self.literal_or_interval(start, literal));
        }
        if self.at_subquery() {
            return self.subquery().map(ExprKind::Subquery);
        }
        if self.at("(") {
            return Ok(match <[Expr; 1]>::try_from(self.parenthesized(Self::exprs)?) {
                Ok([Expr { kind: ExprKind::Literal(literal), .. }]) => {
                    self.literal_or_interval(start, literal)
                }
                Ok([only]) => only.kind,
                Err(values) => ExprKind::Tuple(values),
            });
        }
        if self.eat_quietly("CASE") {
            self.nested(Self::case)
        } else if self.eat_quietly("CAST") {
            self.parenthesized(Self::cast)
        } else if self.eat_quietly("EXISTS") {
            self.subquery().map(ExprKind::Exists)
        } else if self.eat_quietly("INTERVAL") {
            self.interval()
        } else if self.at_call() {
            Ok(ExprKind::Call(Box::new(self.call()?)))
        } else if Self::is_name(self.peek()) {
            let mut names = vec![self.ident()?];
            while self.eat_quietly(".") {
                names.push(self.ident()?);
                self.grow()?;
            }
            Ok(ExprKind::Column(names))
        } else {
            Err(self.expected_name("an expression"))
        }
    }

    fn case(&mut self) -> Result<ExprKind> {
        let operand = if self.at("WHEN") { None } else { Some(Box::new(self.expr()?)) };
        let mut branches = Vec::new();
        self.expect("WHEN")?;
        loop {
            let condition = self.expr()?;
            self.expect("THEN")?;
            branches.push((condition, self.expr()?));
            if !self.eat("WHEN") {
                break;
            }
        }
        let otherwise = self.after("ELSE", Self::expr)?.map(Box::new);
        self.expect("END")?;
        Ok(ExprKind::Case { operand, branches, otherwise })
    }

    fn cast(&mut self) -> Result<ExprKind> {
        let operand = Box::new(self.expr()?);
        self.expect("AS")?;
        let data_type = self.data_type()?;
        Ok(ExprKind::Cast { operand, data_type, format: self.after("FORMAT", Self::string)? })
    }

    fn interval(&mut self) -> Result<ExprKind> {
        let value = match self.peek().kind {
            TokenKind::String | TokenKind::Number(_) | TokenKind::Mark => self.constant()?,
            _ if self.at("(") => self.parenthesized(Self::expr)?,
            _ => return Err(self.expected("a string, a number or an expression in parentheses")),
        };
        let unit = self
            .interval_unit()
            .ok_or_else(|| self.expected("YEAR, MONTH, DAY, HOUR, MINUTE or SECOND"))?;
        Ok(ExprKind::Interval { value: Box::new(value), unit })
    }

    /// In Hive, `1 day` is an interval, not a value with an alias.
    fn literal_or_interval(&mut self, start: usize, literal: Literal) -> ExprKind {
        let counts = matches!(
            literal,
            Literal::String(_)
                | Literal::Number { kind: NumberKind::Integer | NumberKind::Fraction, .. }
        );
        let value = self.expr_from(start, ExprKind::Literal(literal));
        match counts.then(|| self.interval_unit()).flatten() {
            Some(unit) => ExprKind::Interval { value: Box::new(value), unit },
            None => value.kind,
        }
    }

    fn interval_unit(&mut self) -> Option<IntervalUnit> {
        let (unit, length) = match self.time_unit(0)?.as_str() {
            "year" if self.runs_to("month") => (IntervalUnit::YearToMonth, 3),
            "day" if self.runs_to("second") => (IntervalUnit::DayToSecond, 3),
            "year" => (IntervalUnit::Year, 1),
            "month" => (IntervalUnit::Month, 1),
            "day" => (IntervalUnit::Day, 1),
            "hour" => (IntervalUnit::Hour, 1),
            "minute" => (IntervalUnit::Minute, 1),
            "second" => (IntervalUnit::Second, 1),
            _ => return None,
        };
        self.skip(length);
        Some(unit)
    }

    fn runs_to(&self, unit: &str) -> bool {
        self.ahead(1).is("TO") && self.time_unit(2).is_some_and(|word| word == unit)
    }

    /// The word at `distance`, in lower case and without a plural's `s`.
    pub(super) fn time_unit(&self, distance: usize) -> Option<String> {
        let token = self.ahead(distance);
        let singular = token.text.strip_suffix(['s', 'S']).unwrap_or(token.text);
        (token.kind == TokenKind::Word).then(|| singular.to_ascii_lowercase())
    }
}
