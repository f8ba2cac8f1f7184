//! What is known of the rows that pass some terms: which columns are equal, and what else holds.
//!
//! From `a = b AND b > 20`, `b` is written as `a` everywhere. Then `a > 10` follows from `a > 20`.

use std::cmp::Ordering;

use skep_dag::{AggregateCall, Comparison, Expr, ExprKind};
use skep_types::Value;

use crate::plan::logic::as_membership;
use crate::plan::terms::{Definitions, as_equality, equal_means_same, rejects_nulls, substituted};
use crate::rules::simplify::uncast;

#[derive(Default)]
pub(super) struct Conditions {
    /// For a column, the one that stands for all that are equal to it.
    equal: Definitions,
    /// In their normal form.
    terms: Vec<Expr>,
}

/// Two aggregate calls with the same one give the same result.
pub(super) type Signature = (String, bool, Vec<Expr>, Option<Expr>);

/// The sides of an equality of two columns, if either can then be read for the other.
pub(super) fn equal_columns(term: &Expr) -> Option<(&Expr, &Expr)> {
    let is_exact = |side: &Expr| side.as_column().is_some() && equal_means_same(&side.ty);
    as_equality(term).filter(|(left, right)| is_exact(left) && is_exact(right))
}

impl Conditions {
    pub fn of(terms: &[Expr]) -> Self {
        let mut known = Self::default();
        for (left, right) in terms.iter().filter_map(equal_columns) {
            let (kept, merged) = (known.normal(left), known.normal(right));
            for standing in known.equal.values_mut().filter(|standing| **standing == merged) {
                standing.clone_from(&kept);
            }
            known.equal.extend(merged.as_column().map(|id| (id, kept)));
        }
        known.terms = terms.iter().map(|term| known.normal(term)).collect();
        known
    }

    /// The form that `expr` shares with those that differ from it only in equal columns.
    pub fn normal(&self, expr: &Expr) -> Expr {
        substituted(expr, &self.equal)
    }

    pub fn signature(&self, call: &AggregateCall) -> Signature {
        // A count only asks whether its argument is NULL.
        let counts = call.function == "count" && !call.distinct;
        let argument = |arg| self.normal(uncast(arg).filter(|_| counts).unwrap_or(arg));
        let filter = call.filter.as_ref().map(|filter| self.normal(filter));
        (call.function.clone(), call.distinct, call.args.iter().map(argument).collect(), filter)
    }

    /// Whether `term` is certain to be true of the rows.
    pub fn imply(&self, term: &Expr) -> bool {
        self.imply_normal(&self.normal(term))
    }

    fn imply_normal(&self, term: &Expr) -> bool {
        self.terms.iter().any(|known| follows(known, term))
            || match &term.kind {
                ExprKind::And(parts) => parts.iter().all(|part| self.imply_normal(part)),
                ExprKind::Or(parts) => parts.iter().any(|part| self.imply_normal(part)),
                _ => false,
            }
    }
}

/// Whether `wanted` is true wherever `known` is.
fn follows(known: &Expr, wanted: &Expr) -> bool {
    known == wanted
        || match (&known.kind, &wanted.kind) {
            (ExprKind::Or(parts), _) => parts.iter().all(|part| follows(part, wanted)),
            (_, ExprKind::And(parts)) => parts.iter().all(|part| follows(known, part)),
            (_, ExprKind::Or(parts)) => parts.iter().any(|part| follows(known, part)),
            (ExprKind::And(parts), _) => parts.iter().any(|part| follows(part, wanted)),
            (_, ExprKind::Not(negated)) if let ExprKind::IsNull(tested) = &negated.kind => {
                tested.as_column().is_some_and(|column| rejects_nulls(known, &|id| id == column))
            }
            (ExprKind::Compare(test, a, b), ExprKind::Compare(other, c, d)) if a == d && b == c => {
                test.swapped() == *other
            }
            _ => narrows(known, wanted) == Some(true),
        }
}

/// [`follows`], where both compare one expression with constants.
fn narrows(known: &Expr, wanted: &Expr) -> Option<bool> {
    use Comparison::*;
    if let Some((tested, values)) = as_membership(known) {
        let mut values = values.iter().filter(|value| !value.is_null());
        if let Some((_, allowed)) = as_membership(wanted).filter(|(other, _)| *other == tested) {
            let allowed: foldhash::HashSet<_> = allowed.iter().collect();
            return Some(values.all(|value| allowed.contains(value)));
        }
        let (_, test, limit) = as_bound(wanted).filter(|(other, ..)| *other == tested)?;
        return Some(values.all(|value| order(value, limit).is_some_and(|o| passes(o, test))));
    }
    let (tested, test, bound) = as_bound(known)?;
    let (_, wanted, limit) = as_bound(wanted).filter(|(other, ..)| *other == tested)?;
    let order = order(bound, limit)?;
    Some(match (test, wanted) {
        (Greater, Greater | GreaterOrEqual | NotEqual) => order.is_ge(),
        (GreaterOrEqual, Greater | NotEqual) => order.is_gt(),
        (GreaterOrEqual, GreaterOrEqual) => order.is_ge(),
        (Less, Less | LessOrEqual | NotEqual) => order.is_le(),
        (LessOrEqual, Less | NotEqual) => order.is_lt(),
        (LessOrEqual, LessOrEqual) => order.is_le(),
        _ => false,
    })
}

fn as_bound(term: &Expr) -> Option<(&Expr, Comparison, &Value)> {
    let ExprKind::Compare(test, tested, limit) = &term.kind else { return None };
    let limit = limit.as_literal().filter(|limit| !limit.is_null() && !tested.ty.is_complex())?;
    Some((tested, *test, limit))
}

/// `None` for a NaN, and for two zeros of different signs.
fn order(value: &Value, limit: &Value) -> Option<Ordering> {
    let total = value.cmp(limit);
    match (value, limit) {
        (Value::Double(a), Value::Double(b)) => a.0.partial_cmp(&b.0).filter(|own| *own == total),
        _ => Some(total),
    }
}

fn passes(order: Ordering, test: Comparison) -> bool {
    match test {
        Comparison::Equal | Comparison::NullSafeEqual => order.is_eq(),
        Comparison::NotEqual => order.is_ne(),
        Comparison::Less => order.is_lt(),
        Comparison::LessOrEqual => order.is_le(),
        Comparison::Greater => order.is_gt(),
        Comparison::GreaterOrEqual => order.is_ge(),
    }
}
