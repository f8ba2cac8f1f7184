//! Turns a limit on the difference of two sides into bounds on one of them.
//!
//! `abs(a.x - b.y) < 5` implies `b.y <= a.x + 5` and `b.y >= a.x - 5`. The bounds are computed in
//! doubles and widened by more than rounding can lose, so the term itself is still tested.

use skep_dag::{Comparison, Difference, Expr, ExprKind};
use skep_types::{HiveType, Result, Value};

use super::limit::{Limit, as_inequality, between_sides};
use crate::plan::ColumnSet;
use crate::planning::Planning;

/// Bounds are widened by this share of what they are computed from.
const DOUBLE_ERROR: f64 = 1e-14;
const FLOAT_ERROR: f64 = 1e-6;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    AtMost,
    AtLeast,
    /// Its absolute value is at most the width.
    Within,
}

/// A term that limits `difference`, which is `minuend - subtrahend` or their `datediff`.
struct Band<'a> {
    term: &'a Expr,
    difference: &'a Expr,
    minuend: &'a Expr,
    subtrahend: &'a Expr,
    form: Form,
    width: &'a Expr,
}

pub fn limits<'a>(
    terms: &[&'a Expr],
    build: &ColumnSet,
    planning: &Planning,
) -> Result<Vec<Limit<'a>>> {
    let bands: Vec<Band> = terms.iter().filter_map(|term| Band::of(term, build)).collect();
    let mut limits = Vec::new();
    for band in &bands {
        // NaN is above every lower limit, so some upper one must rule it out.
        let excludes_nan = |other: &Band| {
            other.difference == band.difference && other.form != Form::AtLeast && other.is_finite()
        };
        let may_be_nan = band.difference.ty.is_floating() && !bands.iter().any(excludes_nan);
        if !(band.form == Form::AtLeast && may_be_nan) {
            band.add_limits(&mut limits, build, planning)?;
        }
    }
    Ok(limits)
}

fn as_call(expr: &Expr) -> Option<(&str, &[Expr])> {
    match &expr.kind {
        ExprKind::Call { name, args, .. } => Some((name, args)),
        ExprKind::Cast(inner) if keeps_value(&inner.ty, &expr.ty) => as_call(inner),
        _ => None,
    }
}

fn uncast(expr: &Expr) -> &Expr {
    if let ExprKind::Cast(inner) = &expr.kind { uncast(inner) } else { expr }
}

/// Whether the cast gives the same number, the nearest that it can hold, or NULL.
fn keeps_value(from: &HiveType, to: &HiveType) -> bool {
    match (from, to) {
        (_, HiveType::Double) => from.is_numeric(),
        (HiveType::Decimal { scale, .. }, HiveType::Decimal { scale: kept, .. }) => scale <= kept,
        (_, HiveType::Decimal { .. } | HiveType::Float) => from.is_integer(),
        _ => from.is_integer() && to.is_integer() && from <= to,
    }
}

fn double(value: f64) -> Expr {
    Expr::literal(Value::double(value), HiveType::Double)
}

impl<'a> Band<'a> {
    fn of(term: &'a Expr, build: &ColumnSet) -> Option<Self> {
        let (left, comparison, right) = as_inequality(term)?;
        let reads_both = |expr| build.sides(expr) == (true, true);
        let (tested, comparison, width) = match (reads_both(left), reads_both(right)) {
            (true, false) => (left, comparison, right),
            (false, true) => (right, comparison.swapped(), left),
            _ => return None,
        };
        let is_upper = matches!(comparison, Comparison::Less | Comparison::LessOrEqual);
        let (difference, form) = match (as_call(tested)?, is_upper) {
            (("abs", [inner]), true) => (inner, Form::Within),
            (_, true) => (tested, Form::AtMost),
            (_, false) => (tested, Form::AtLeast),
        };
        let ("-" | "datediff", [minuend, subtrahend]) = as_call(difference)? else { return None };
        let difference = uncast(difference);
        let is_plain = |operand: &Expr| match operand.ty {
            HiveType::Date => true,
            HiveType::Decimal { .. } => matches!(difference.ty, HiveType::Decimal { .. }),
            _ => operand.ty == difference.ty,
        };
        (difference.ty.is_numeric() && is_plain(minuend) && is_plain(subtrahend)).then_some(Self {
            term,
            difference,
            minuend,
            subtrahend,
            form,
            width,
        })
    }

    fn is_finite(&self) -> bool {
        let literal = self.width.as_literal().and_then(Value::as_double);
        !self.width.ty.is_floating() || literal.is_some_and(f64::is_finite)
    }

    fn add_limits(
        &self,
        limits: &mut Vec<Limit<'a>>,
        build: &ColumnSet,
        planning: &Planning,
    ) -> Result<()> {
        let (minuend, subtrahend) = (self.minuend.clone(), self.subtrahend.clone());
        let Some(sides) = between_sides(minuend, Comparison::Less, subtrahend, build) else {
            return Ok(());
        };
        // Hive's integers wrap around.
        let difference = (sides.build.ty.is_integer())
            .then_some(Difference { build: sides.build, probe: sides.probe });
        // The width goes with the side that it reads.
        let moves_subtrahend = build.touches(self.subtrahend) == build.touches(self.width);
        let (point, centre) = match moves_subtrahend {
            true => (self.minuend, self.subtrahend),
            false => (self.subtrahend, self.minuend),
        };
        let (point, centre) = (number(point, planning)?, number(centre, planning)?);
        let shift = if moves_subtrahend { "+" } else { "-" };
        let ends = match self.form {
            Form::Within => vec![("+", true), ("-", false)],
            form => vec![(shift, (form == Form::AtMost) == moves_subtrahend)],
        };
        for (shift, is_upper) in ends {
            let end = self.end(&centre, shift, is_upper, planning)?;
            let test = if is_upper { Comparison::LessOrEqual } else { Comparison::GreaterOrEqual };
            limits.extend(between_sides(point.clone(), test, end, build).map(|bound| Limit {
                bound,
                term: self.term,
                is_exact: false,
                difference: difference.clone(),
            }));
        }
        Ok(())
    }

    /// The centre plus or minus the width, moved a little further up or down.
    fn end(&self, centre: &Expr, shift: &str, is_upper: bool, planning: &Planning) -> Result<Expr> {
        let apply = |name: &str, left: Expr, right: Expr| planning.call(name, vec![left, right]);
        let abs = |value: &Expr| planning.call("abs", vec![value.clone()]);
        let width = self.width.clone().cast(&HiveType::Double);
        let has_floats = [self.difference, self.width].iter().any(|e| e.ty == HiveType::Float);
        let error = double(if has_floats { FLOAT_ERROR } else { DOUBLE_ERROR });
        let mut slack = apply("*", apply("+", abs(centre)?, abs(&width)?)?, error)?;
        if let HiveType::Decimal { scale, .. } = self.difference.ty {
            slack = apply("+", slack, double(0.1f64.powi(scale.into())))?;
        }
        let end = apply(shift, centre.clone(), width)?;
        let end = apply(if is_upper { "+" } else { "-" }, end, slack)?;
        if is_upper || self.is_finite() {
            return Ok(end);
        }
        // As an upper end NaN admits everything, and as a lower one it must too.
        let is_nan = Expr::compare(Comparison::Greater, end.clone(), double(f64::INFINITY));
        let kind = ExprKind::Case(vec![(is_nan, double(f64::NEG_INFINITY))], Box::new(end));
        Ok(Expr { kind, ty: HiveType::Double })
    }
}

fn number(operand: &Expr, planning: &Planning) -> Result<Expr> {
    let mut number = operand.clone();
    if operand.ty == HiveType::Date {
        let epoch = Expr::literal(Value::Date(0), HiveType::Date);
        number = planning.call("datediff", vec![number, epoch])?;
    }
    Ok(number.cast(&HiveType::Double))
}
