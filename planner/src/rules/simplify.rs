//! Simplifies expressions: folds constants, flattens logic, and unwraps casts around columns.

use skep_dag::{Comparison, Expr, ExprKind};
use skep_types::cast::{cast_value, is_lossless};
use skep_types::{HiveType, Value};

use crate::Environment;
use crate::plan::Plan;
use crate::plan::logic::{conjunction, disjunction, negation, split_condition};
use crate::plan::terms::{equal_means_same, is_never_true};

pub(super) fn node(node: &mut Plan, environment: Environment) {
    for expr in node.exprs_mut() {
        simplify(expr, environment);
    }
}

/// The terms of a condition, simplified.
pub(super) fn condition(mut condition: Expr, environment: Environment) -> Vec<Expr> {
    simplify(&mut condition, environment);
    split_condition(condition)
}

pub(super) fn simplify(expr: &mut Expr, environment: Environment) {
    let children = expr.children_mut();
    if children.is_empty() {
        return;
    }
    let mut constant = true;
    for child in children {
        simplify(child, environment);
        constant &= child.as_literal().is_some();
    }
    let ty = expr.ty.clone();
    let kind = std::mem::replace(&mut expr.kind, ExprKind::Literal(Value::Null));
    *expr = rewrite(kind, ty, environment);
    // A constant that fails is left to fail when, and if, a row reaches it.
    if constant
        && expr.as_literal().is_none()
        && !expr.is_volatile()
        && let Ok(value) = environment.evaluator.constant(expr)
    {
        expr.kind = ExprKind::Literal(value);
    }
}

fn is_null(expr: &Expr) -> bool {
    expr.as_literal().is_some_and(Value::is_null)
}

fn rewrite(kind: ExprKind, ty: HiveType, environment: Environment) -> Expr {
    match kind {
        ExprKind::And(terms) => conjunction(terms),
        ExprKind::Or(terms) => disjunction(terms),
        ExprKind::Not(inner) => negation(*inner),
        ExprKind::Cast(inner) => inner.cast(&ty),
        ExprKind::IsNull(inner) => match inner.as_literal() {
            Some(value) => Expr::boolean(value.is_null()),
            None => uncast(&inner).unwrap_or(&inner).clone().null_test(),
        },
        ExprKind::Compare(test, left, right) => comparison(test, *left, *right, environment),
        ExprKind::InList(tested, values) => in_list(*tested, values, environment),
        ExprKind::Case(branches, otherwise) => case(branches, *otherwise, ty),
        ExprKind::Coalesce(mut args) => {
            args.retain(|arg| !is_null(arg));
            if let Some(last) = args.iter().position(|arg| arg.as_literal().is_some()) {
                args.truncate(last + 1);
            }
            match args.len() {
                0 => Expr::null(ty),
                1 => args.remove(0),
                _ => Expr { kind: ExprKind::Coalesce(args), ty },
            }
        }
        ExprKind::Call { args, strict: true, volatile: false, .. } if args.iter().any(is_null) => {
            Expr::null(ty)
        }
        kind => Expr { kind, ty },
    }
}

/// What `expr` casts, if the cast loses nothing.
pub(super) fn uncast(expr: &Expr) -> Option<&Expr> {
    let ExprKind::Cast(inner) = &expr.kind else { return None };
    let plain = equal_means_same(&inner.ty) && inner.ty != HiveType::Void;
    (plain && is_lossless(&inner.ty, &expr.ty)).then_some(inner)
}

/// The value of type `narrow` that is cast to exactly `value`.
fn narrowed(
    value: &Value,
    wide: &HiveType,
    narrow: &HiveType,
    environment: Environment,
) -> Option<Value> {
    let narrowed = cast_value(value, wide, narrow, environment.context).ok()?;
    (cast_value(&narrowed, narrow, wide, environment.context).ok()? == *value).then_some(narrowed)
}

fn comparison(test: Comparison, left: Expr, right: Expr, environment: Environment) -> Expr {
    let Some(value) = right.as_literal() else {
        return match (left.as_literal(), uncast(&left), uncast(&right)) {
            (Some(_), ..) => comparison(test.swapped(), right, left, environment),
            (_, Some(left), Some(right)) if left.ty == right.ty => {
                Expr::compare(test, left.clone(), right.clone())
            }
            _ => Expr::compare(test, left, right),
        };
    };
    match (test, value) {
        (Comparison::NullSafeEqual, Value::Null) => return left.null_test(),
        (_, Value::Null) => return Expr::null(HiveType::Boolean),
        (Comparison::Equal, Value::Boolean(true)) => return left,
        (Comparison::Equal, Value::Boolean(false)) => return negation(left),
        _ => {}
    }
    if let Some(inner) = uncast(&left)
        && let Some(value) = narrowed(value, &left.ty, &inner.ty, environment)
    {
        let value = Expr::literal(value, inner.ty.clone());
        return comparison(test, inner.clone(), value, environment);
    }
    Expr::compare(test, left, right)
}

fn in_list(tested: Expr, mut values: Vec<Value>, environment: Environment) -> Expr {
    if let Some(inner) = uncast(&tested) {
        let narrow = values.iter().map(|value| narrowed(value, &tested.ty, &inner.ty, environment));
        if let Some(values) = narrow.collect() {
            return in_list(inner.clone(), values, environment);
        }
    }
    if equal_means_same(&tested.ty) {
        values.sort_unstable();
        values.dedup();
        if values.len() == 1 {
            let value = Expr::literal(values.remove(0), tested.ty.clone());
            return comparison(Comparison::Equal, tested, value, environment);
        }
    }
    Expr::predicate(ExprKind::InList(Box::new(tested), values))
}

fn case(mut branches: Vec<(Expr, Expr)>, mut otherwise: Expr, ty: HiveType) -> Expr {
    branches.retain(|(when, _)| !is_never_true(when));
    if let Some(certain) = branches.iter().position(|(when, _)| when.as_literal().is_some()) {
        otherwise = branches.swap_remove(certain).1;
        branches.truncate(certain);
    }
    match branches.is_empty() {
        true => otherwise,
        false => Expr { kind: ExprKind::Case(branches, Box::new(otherwise)), ty },
    }
}
