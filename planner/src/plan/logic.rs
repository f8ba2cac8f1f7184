//! Rewrites of AND, OR and NOT that hold in three-valued logic.

use foldhash::{HashMap, HashSet};
use skep_dag::{Comparison, Expr, ExprKind};
use skep_types::Value;

use super::terms::{
    add_conjuncts, as_equality, conjuncts, equal_means_same, is_never_true, remove_repeats,
};

/// Terms that are all true for exactly the rows for which `condition` is.
pub fn split_condition(condition: Expr) -> Vec<Expr> {
    let mut terms = Vec::new();
    add_conjuncts(as_condition(condition), &mut terms);
    terms.retain(|term| truth(term) != Some(true));
    terms
}

fn truth(expr: &Expr) -> Option<bool> {
    expr.as_literal().and_then(Value::as_bool)
}

/// Simplifies where NULL counts as false.
fn as_condition(expr: Expr) -> Expr {
    let all = |terms: Vec<Expr>| terms.into_iter().map(as_condition).collect();
    match expr.kind {
        ExprKind::Literal(Value::Null) => Expr::boolean(false),
        ExprKind::And(terms) => conjunction(all(terms)),
        ExprKind::Or(terms) => disjunction(all(terms)),
        ExprKind::Not(inner) => match negation(*inner) {
            negated @ Expr { kind: ExprKind::Not(_), .. } => negated,
            negated => as_condition(negated),
        },
        ExprKind::Coalesce(mut args) if args.len() == 2 && is_never_true(&args[1]) => {
            as_condition(args.swap_remove(0))
        }
        ExprKind::Compare(Comparison::NullSafeEqual, left, right)
            if right.as_literal().is_some_and(|value| !value.is_null())
                && !left.ty.is_complex() =>
        {
            Expr::compare(Comparison::Equal, *left, *right)
        }
        ExprKind::Compare(Comparison::Equal, left, right)
            if left == right && equal_means_same(&left.ty) && !left.is_volatile() =>
        {
            left.null_test().negated()
        }
        ExprKind::Case(branches, otherwise)
            if branches.len() <= 4 && has_constant_results(&branches, &otherwise) =>
        {
            let choose = |rest: Expr, (when, then): (Expr, Expr)| match truth(&then) {
                Some(true) => disjunction(vec![as_condition(when), rest]),
                _ => conjunction(vec![is_not_true(when), rest]),
            };
            branches.into_iter().rev().fold(as_condition(*otherwise), choose)
        }
        kind => Expr { kind, ty: expr.ty },
    }
}

fn has_constant_results(branches: &[(Expr, Expr)], otherwise: &Expr) -> bool {
    otherwise.as_literal().is_some()
        && branches.iter().all(|(when, then)| then.as_literal().is_some() && !when.is_volatile())
}

pub fn is_not_true(condition: Expr) -> Expr {
    match &condition.kind {
        ExprKind::IsNull(_) => condition.negated(),
        _ => Expr::predicate(ExprKind::Coalesce(vec![condition, Expr::boolean(false)])).negated(),
    }
}

/// NOT, moved as far in as it goes.
pub fn negation(expr: Expr) -> Expr {
    let all = |terms: Vec<Expr>| terms.into_iter().map(negation).collect();
    match expr.kind {
        ExprKind::Literal(Value::Boolean(value)) => Expr::boolean(!value),
        ExprKind::Literal(Value::Null) => expr,
        ExprKind::Not(inner) => *inner,
        ExprKind::And(terms) => disjunction(all(terms)),
        ExprKind::Or(terms) => conjunction(all(terms)),
        ExprKind::Compare(test, left, right) => match opposite(test) {
            // A NaN fails both a test and its opposite.
            Some(opposite) if equal_means_same(&left.ty) => Expr::compare(opposite, *left, *right),
            _ => Expr::compare(test, *left, *right).negated(),
        },
        ExprKind::Case(branches, otherwise) if has_constant_results(&branches, &otherwise) => {
            let branches = branches.into_iter().map(|(when, then)| (when, negation(then)));
            Expr::predicate(ExprKind::Case(branches.collect(), Box::new(negation(*otherwise))))
        }
        kind => Expr { kind, ty: expr.ty }.negated(),
    }
}

fn opposite(test: Comparison) -> Option<Comparison> {
    match test {
        Comparison::Equal => Some(Comparison::NotEqual),
        Comparison::NotEqual => Some(Comparison::Equal),
        Comparison::Less => Some(Comparison::GreaterOrEqual),
        Comparison::LessOrEqual => Some(Comparison::Greater),
        Comparison::Greater => Some(Comparison::LessOrEqual),
        Comparison::GreaterOrEqual => Some(Comparison::Less),
        Comparison::NullSafeEqual => None,
    }
}

/// A flat AND, without constants and repeats.
pub fn conjunction(parts: Vec<Expr>) -> Expr {
    let mut terms = Vec::with_capacity(parts.len());
    parts.into_iter().for_each(|part| add_conjuncts(part, &mut terms));
    if terms.iter().any(|term| truth(term) == Some(false)) {
        return Expr::boolean(false);
    }
    terms.retain(|term| truth(term).is_none());
    remove_repeats(&mut terms);
    Expr::and(terms)
}

/// A flat OR, without constants and repeats, with what all its terms require taken out.
pub fn disjunction(parts: Vec<Expr>) -> Expr {
    let mut terms = Vec::with_capacity(parts.len());
    for part in parts {
        match part.kind {
            ExprKind::Or(inner) => terms.extend(inner),
            ExprKind::Literal(Value::Boolean(true)) => return part,
            ExprKind::Literal(Value::Boolean(false)) => {}
            _ => terms.push(part),
        }
    }
    remove_repeats(&mut terms);
    let mut common = common_factors(&terms);
    if common.is_empty() {
        return Expr::or(merge_equalities(terms));
    }
    let taken: HashSet<_> = common.iter().collect();
    let rest = terms.iter().map(|term| {
        Expr::and(conjuncts(term).iter().filter(|part| !taken.contains(part)).cloned().collect())
    });
    let rest = disjunction(rest.collect());
    common.push(rest);
    conjunction(common)
}

fn common_factors(terms: &[Expr]) -> Vec<Expr> {
    let [first, others @ ..] = terms else { return Vec::new() };
    if others.is_empty() {
        return Vec::new();
    }
    let mut common: Vec<_> = conjuncts(first).iter().collect();
    for term in others {
        let parts: HashSet<_> = conjuncts(term).iter().collect();
        common.retain(|factor| parts.contains(factor));
        if common.is_empty() {
            break;
        }
    }
    common.into_iter().filter(|factor| !factor.is_volatile()).cloned().collect()
}

/// An expression, and the constants of which it must be one.
pub fn as_membership(term: &Expr) -> Option<(&Expr, &[Value])> {
    match &term.kind {
        ExprKind::InList(tested, values) => Some((tested, values)),
        _ => {
            let (tested, value) = as_equality(term)?;
            Some((tested, std::slice::from_ref(value.as_literal()?)))
        }
    }
}

/// Makes one IN list of the equalities of an OR that test the same expression.
fn merge_equalities(terms: Vec<Expr>) -> Vec<Expr> {
    let mut merged: Vec<Expr> = Vec::with_capacity(terms.len());
    let mut places: HashMap<Expr, usize> = HashMap::default();
    for term in terms {
        let membership = as_membership(&term)
            .filter(|(tested, _)| equal_means_same(&tested.ty) && !tested.is_volatile());
        if let Some((tested, values)) = membership {
            if let Some(&place) = places.get(tested) {
                let list = &mut merged[place].kind;
                if let ExprKind::Compare(_, _, value) = list {
                    let first = Vec::from_iter(value.as_literal().cloned());
                    *list = ExprKind::InList(Box::new(tested.clone()), first);
                }
                if let ExprKind::InList(_, all) = list {
                    all.extend_from_slice(values);
                }
                continue;
            }
            places.insert(tested.clone(), merged.len());
        }
        merged.push(term);
    }
    merged
}
