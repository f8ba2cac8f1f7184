//! Splits aggregate calls in two steps: partial results for finer groups, and their merging.

use skep_dag::{AggregateCall, Column, Expr, ExprKind, Named};
use skep_types::decimal::Shape;
use skep_types::function::Call;
use skep_types::{HiveType, Result, Value};

use crate::plan::logic::conjunction;
use crate::planning::Planning;

pub(super) fn is_splittable(function: &str) -> bool {
    matches!(function, "count" | "sum" | "min" | "max" | "avg")
}

pub(super) struct Split {
    /// The calls of the first step.
    pub partials: Vec<AggregateCall>,
    formulas: Vec<Formula>,
}

/// How one of the original calls follows from the partial results.
struct Formula {
    column: Column,
    value: usize,
    /// For an average, the count to divide by.
    count: Option<usize>,
    guard: Guard,
}

/// The conditions that were taken out of a call.
#[derive(Default)]
pub(super) struct Guard {
    pub filter: Option<Expr>,
    /// The call is `sum(CASE WHEN this THEN ... ELSE 0 END)`.
    pub or_zero: Option<Expr>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Conditions {
    FirstStep,
    /// For this, the first step's keys must include the columns of [`Split::conditions`].
    SecondStep,
}

impl Split {
    pub fn of(
        calls: &[AggregateCall],
        conditions: Conditions,
        planning: &mut Planning,
    ) -> Result<Option<Self>> {
        if !calls.iter().all(can_split) {
            return Ok(None);
        }
        let mut split = Self { partials: Vec::new(), formulas: Vec::new() };
        for call in calls {
            let mut call = call.clone();
            let guard = match conditions {
                Conditions::FirstStep => Guard::default(),
                Conditions::SecondStep => take_guard(&mut call),
            };
            let mut partial = |function: &str, args: Vec<Expr>| {
                split.partial(function, args, &call.filter, planning)
            };
            let (value, count) = match &*call.function {
                "avg" => {
                    let summed = summand(&call.args[0]);
                    (partial("sum", vec![summed])?, Some(partial("count", call.args.clone())?))
                }
                function => (partial(function, call.args.clone())?, None),
            };
            split.formulas.push(Formula { column: call.column, value, count, guard });
        }
        Ok(Some(split))
    }

    fn partial(
        &mut self,
        function: &str,
        args: Vec<Expr>,
        filter: &Option<Expr>,
        planning: &mut Planning,
    ) -> Result<usize> {
        let call = bind(function, args, filter.clone(), planning)?;
        let same = |other: &AggregateCall| {
            (&other.function, &other.args, &other.filter) == (&call.function, &call.args, filter)
        };
        Ok(self.partials.iter().position(same).unwrap_or_else(|| {
            self.partials.push(call);
            self.partials.len() - 1
        }))
    }

    /// What the second step reads besides the partial results.
    pub fn conditions(&self) -> impl Iterator<Item = &Expr> {
        self.formulas.iter().flat_map(|f| f.guard.filter.iter().chain(&f.guard.or_zero))
    }

    /// The calls of the second step, and the original calls' columns in terms of theirs.
    pub fn second_step(&self, planning: &mut Planning) -> Result<(Vec<AggregateCall>, Vec<Named>)> {
        let (mut calls, mut results) = (Vec::new(), Vec::new());
        for formula in &self.formulas {
            let mut merged = |partial: usize| {
                let partial = &self.partials[partial];
                let mut source = partial.column.expr();
                if let Some(when) = &formula.guard.or_zero {
                    let (zero, ty) = (Box::new(zero(&source.ty)), source.ty.clone());
                    source = Expr { kind: ExprKind::Case(vec![(when.clone(), source)], zero), ty };
                }
                let (call, value) = merge(partial, source, formula.guard.filter.clone(), planning)?;
                calls.push(call);
                Ok::<_, skep_types::Error>(value)
            };
            let (value, count) = (merged(formula.value)?, formula.count.map(merged).transpose()?);
            results.push(formula.result(value, count, planning)?);
        }
        Ok((calls, results))
    }

    /// The original calls' columns, where `partials` are each over a whole group.
    pub fn results(&self, partials: &[Column], planning: &Planning) -> Result<Vec<Named>> {
        let partial = |index: usize| partials[index].expr();
        let results = self.formulas.iter();
        results.map(|f| f.result(partial(f.value), f.count.map(partial), planning)).collect()
    }
}

impl Formula {
    fn result(&self, value: Expr, count: Option<Expr>, planning: &Planning) -> Result<Named> {
        let expr = match count {
            None => value,
            Some(count) => planning.call("/", vec![value, count])?,
        };
        Ok(Named { id: self.column.id, expr: expr.cast(&self.column.ty) })
    }
}

/// The call that merges results of `partial`, and the merged result, of the same type.
pub(super) fn merge(
    partial: &AggregateCall,
    source: Expr,
    filter: Option<Expr>,
    planning: &mut Planning,
) -> Result<(AggregateCall, Expr)> {
    let counts = partial.function == "count";
    let call =
        bind(if counts { "sum" } else { &partial.function }, vec![source], filter, planning)?;
    let ty = &partial.column.ty;
    let mut value = call.column.expr().cast(ty);
    if counts {
        value = Expr { kind: ExprKind::Coalesce(vec![value, zero(ty)]), ty: ty.clone() };
    }
    Ok((call, value))
}

pub(super) fn bind(
    function: &str,
    args: Vec<Expr>,
    filter: Option<Expr>,
    planning: &mut Planning,
) -> Result<AggregateCall> {
    let arguments: Vec<_> = args.iter().map(Expr::to_argument).collect();
    let call = Call { name: function, args: &arguments, context: planning.environment.context };
    let bound = planning.environment.functions.aggregate(&call)?;
    let (column, args) =
        (planning.names.fresh("", bound.returns), cast_all(args, &bound.parameters));
    Ok(AggregateCall { column, function: function.into(), args, distinct: false, filter })
}

fn cast_all(args: Vec<Expr>, types: &[HiveType]) -> Vec<Expr> {
    args.into_iter().zip(types).map(|(arg, ty)| arg.cast(ty)).collect()
}

pub(super) fn can_split(call: &AggregateCall) -> bool {
    let exact = match (&*call.function, call.args.first().map(|arg| &arg.ty)) {
        // A partial sum that overflowed would be a NULL, which the second step skips.
        ("sum", Some(&HiveType::Decimal { precision, .. })) => {
            precision + 10 <= HiveType::MAX_PRECISION
        }
        // The quotient is rounded twice, which with this many digits to spare changes nothing.
        ("avg", Some(&HiveType::Decimal { precision, scale })) => {
            let shape = Shape::new(precision, scale);
            let quotient = shape.for_sum().for_quotient(Shape::new(19, 0));
            quotient.scale >= shape.for_average().scale + 9
        }
        ("sum" | "avg", ty) => ty.is_some_and(HiveType::is_numeric),
        (function, _) => is_splittable(function),
    };
    exact && !call.distinct && !call.args.iter().chain(&call.filter).any(Expr::is_volatile)
}

/// What an average adds up. Small integers add up exactly, and a BIGINT sum would wrap.
fn summand(arg: &Expr) -> Expr {
    match &arg.ty {
        HiveType::BigInt => match &arg.kind {
            ExprKind::Cast(inner) if inner.ty.is_integer() => arg.clone(),
            _ => arg.clone().cast(&HiveType::Double),
        },
        _ => arg.clone(),
    }
}

pub(super) fn zero(ty: &HiveType) -> Expr {
    let value = match ty {
        HiveType::Decimal { .. } => Value::Decimal(0),
        HiveType::Float | HiveType::Double => Value::double(0.0),
        _ => Value::Int(0),
    };
    Expr::literal(value, ty.clone())
}

/// Takes the FILTER out of `call`, and the condition of a CASE around its argument.
pub(super) fn take_guard(call: &mut AggregateCall) -> Guard {
    let mut guard = Guard { filter: call.filter.take(), or_zero: None };
    let [arg] = &mut call.args[..] else { return guard };
    let case = match &arg.kind {
        ExprKind::Cast(inner) if inner.ty.is_numeric() && arg.ty.is_numeric() => inner,
        _ => &*arg,
    };
    let ExprKind::Case(branches, otherwise) = &case.kind else { return guard };
    let [(when, then)] = &branches[..] else { return guard };
    // The result is now computed for every row, so it must be one that cannot fail.
    if !is_arithmetic(then) {
        return guard;
    }
    if otherwise.as_literal().is_some_and(Value::is_null) {
        guard.filter = Some(conjunction(guard.filter.into_iter().chain([when.clone()]).collect()));
    } else if call.function == "sum" && **otherwise == zero(&otherwise.ty) {
        guard.or_zero = Some(when.clone());
    } else {
        return guard;
    }
    *arg = then.clone().cast(&arg.ty);
    guard
}

pub(super) fn is_arithmetic(expr: &Expr) -> bool {
    let mut safe = true;
    expr.walk(&mut |expr| {
        if let ExprKind::Call { name, .. } = &expr.kind {
            safe &= matches!(&**name, "+" | "-" | "*" | "/");
        }
    });
    safe
}
