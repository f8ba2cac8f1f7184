//! The inequalities between a join's sides, and the two that narrow its pairs the most.

use skep_dag::{Bound, Comparison, Difference, Expr, ExprKind};

use crate::plan::ColumnSet;

/// Each is tried with each other.
const MOST_LIMITS: usize = 32;

/// A bound that follows from a term.
#[derive(Clone)]
pub struct Limit<'a> {
    pub bound: Bound,
    pub term: &'a Expr,
    /// The term also follows from the bound.
    pub is_exact: bool,
    pub difference: Option<Difference>,
}

impl<'a> Limit<'a> {
    /// For a term that compares one side with the other.
    pub fn direct(term: &'a Expr, build: &ColumnSet) -> Option<Self> {
        let (left, comparison, right) = as_inequality(term).filter(|t| !t.0.ty.is_complex())?;
        let bound = between_sides(left.clone(), comparison, right.clone(), build)?;
        Some(Self { bound, term, is_exact: true, difference: None })
    }
}

pub fn as_inequality(term: &Expr) -> Option<(&Expr, Comparison, &Expr)> {
    use Comparison::*;
    match &term.kind {
        ExprKind::Compare(test @ (Less | LessOrEqual | Greater | GreaterOrEqual), left, right) => {
            Some((left, *test, right))
        }
        _ => None,
    }
}

/// `left comparison right`, if they are of different sides.
pub fn between_sides(
    left: Expr,
    comparison: Comparison,
    right: Expr,
    build: &ColumnSet,
) -> Option<Bound> {
    match (build.sides(&left), build.sides(&right)) {
        ((true, false), (false, true)) => Some(Bound { build: left, comparison, probe: right }),
        ((false, true), (true, false)) => {
            Some(Bound { build: right, comparison: comparison.swapped(), probe: left })
        }
        _ => None,
    }
}

/// Best of all are two that enclose one value. The upper bound comes first.
pub fn best_two(mut limits: Vec<Limit>) -> Vec<Limit> {
    limits.truncate(MOST_LIMITS);
    limits.sort_by_key(|limit| !limit.bound.is_upper());
    let pairs = (0..limits.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
    let pairs = pairs.map(|(first, second)| (&limits[first], &limits[second]));
    let agree = |(a, b): &(&Limit, &Limit)| {
        a.difference.is_none() || b.difference.is_none() || a.difference == b.difference
    };
    let promise = |(a, b): &(&Limit, &Limit)| {
        let (a, b) = (&a.bound, &b.bound);
        let shared = [(&a.probe, &b.probe), (&a.build, &b.build)];
        let shared = shared.iter().filter(|(a, b)| a.columns() == b.columns()).count();
        std::cmp::Reverse((a.is_upper() != b.is_upper(), shared))
    };
    match pairs.filter(agree).min_by_key(promise) {
        Some((first, second)) => vec![first.clone(), second.clone()],
        None => limits.into_iter().take(1).collect(),
    }
}
