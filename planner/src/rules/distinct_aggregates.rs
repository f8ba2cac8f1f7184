//! Rewrites DISTINCT calls as plain calls over rows that are already distinct.

use skep_dag::{Aggregate, AggregateCall, Column, Comparison, Expand, Expr, Named};
use skep_types::shortcuts::Shortcut;
use skep_types::{HiveType, Result, Value};

use super::conditional_calls::share_distinct_values;
use super::split_aggregate::{Conditions, Split, bind, can_split, is_splittable};
use crate::plan::Plan;
use crate::plan::logic::conjunction;
use crate::planning::Planning;

pub(super) fn apply(planning: &mut Planning, node: &mut Plan) -> Result<()> {
    let Plan::Aggregate(input, aggregate) = node else { return Ok(()) };
    if Shortcut::ConditionalCalls.is_on() {
        share_distinct_values(&mut aggregate.calls);
    }
    let Some(first) = aggregate.calls.iter().find(|call| call.distinct) else { return Ok(()) };
    let same_args = aggregate.calls.iter().all(|call| !call.distinct || call.args == first.args);
    let (mut input, mut keys) = (input.take(), std::mem::take(&mut aggregate.keys));
    let (mut distinct, mut plain): (Vec<_>, Vec<_>) =
        std::mem::take(&mut aggregate.calls).into_iter().partition(|call| call.distinct);
    if same_args
        && Shortcut::SeparateExtremes.is_on()
        && plain.iter().any(keeps_bytes)
        && plain.iter().all(can_split)
        && distinct.iter().all(|call| is_splittable(&call.function) && call.filter.is_none())
        && !matches!(input, Plan::Expand(..))
        && !keys.iter().map(|key| &key.expr).chain(&distinct[0].args).any(Expr::is_volatile)
    {
        input = with_separate_rows(input, &mut keys, &mut distinct, &mut plain, planning);
    }
    let split = if same_args { Split::of(&plain, Conditions::FirstStep, planning)? } else { None };
    *node = match split {
        Some(split) => in_two_steps(input, keys, distinct, split, planning)?,
        None => over_union(input, keys, distinct, plain, planning)?,
    };
    Ok(())
}

/// Moves the computing of `expr` to `columns`, and leaves a reference in its place.
fn compute_below(expr: &mut Expr, columns: &mut Vec<Named>, planning: &mut Planning) {
    let same = columns.iter().find(|column| column.expr == *expr && !expr.is_volatile());
    *expr = match same {
        Some(column) => column.column().expr(),
        None => {
            let column = planning.column_for(expr);
            columns.push(Named { id: column.id, expr: expr.clone() });
            column.expr()
        }
    };
}

/// The arguments that vary. A later constant one may be a parameter that must stay a constant.
fn varying(call: &mut AggregateCall) -> impl Iterator<Item = &mut Expr> {
    let args = call.args.iter_mut().enumerate();
    args.filter(|(position, arg)| *position == 0 || arg.as_literal().is_none()).map(|(_, arg)| arg)
}

/// A distinct value passes a FILTER if any of its rows does.
fn passed_by_any(filter: Expr, planning: &mut Planning) -> Result<AggregateCall> {
    bind("max", vec![filter], None, planning)
}

fn keeps_bytes(call: &AggregateCall) -> bool {
    call.column.ty.is_text() || call.column.ty.is_complex()
}

/// Doubles each row, so that `max(url)` beside `count(DISTINCT user)` keeps no URL for each user.
/// One copy is for the DISTINCT calls. The other is for the rest, and has NULL, which those skip,
/// for their arguments.
fn with_separate_rows(
    input: Plan,
    keys: &mut [Named],
    distinct: &mut [AggregateCall],
    plain: &mut [AggregateCall],
    planning: &mut Planning,
) -> Plan {
    let [mut in_both, mut in_first, mut in_second]: [Vec<Named>; 3] = Default::default();
    keys.iter_mut().for_each(|key| compute_below(&mut key.expr, &mut in_both, planning));
    let args = distinct.iter_mut().flat_map(|call| &mut call.args);
    args.for_each(|arg| compute_below(arg, &mut in_first, planning));
    for call in plain {
        let filter = call.filter.get_or_insert_with(|| Expr::boolean(true));
        let read = call.args.iter_mut().chain([filter]);
        read.for_each(|expr| compute_below(expr, &mut in_second, planning));
    }
    let all = || in_both.iter().chain(&in_first).chain(&in_second);
    let without = |absent: &[Named]| {
        let value = |column: &Named| match absent.iter().any(|other| other.id == column.id) {
            true => Expr::null(column.expr.ty.clone()),
            false => column.expr.clone(),
        };
        all().map(value).collect()
    };
    let projections = vec![without(&in_second), without(&in_first)];
    Plan::Expand(input.into(), Expand { columns: all().map(Named::column).collect(), projections })
}

/// Groups by the keys and the DISTINCT arguments, and then by the keys.
fn in_two_steps(
    input: Plan,
    mut keys: Vec<Named>,
    mut distinct: Vec<AggregateCall>,
    split: Split,
    planning: &mut Planning,
) -> Result<Plan> {
    let mut first = Aggregate { keys: Vec::new(), calls: split.partials.clone() };
    keys.iter_mut().for_each(|key| compute_below(&mut key.expr, &mut first.keys, planning));
    for call in &mut distinct {
        call.distinct = false;
        varying(call).for_each(|arg| compute_below(arg, &mut first.keys, planning));
        if let Some(filter) = call.filter.take() {
            let passed = passed_by_any(filter, planning)?;
            call.filter = Some(passed.column.expr());
            first.calls.push(passed);
        }
    }
    let (merges, results) = split.second_step(planning)?;
    let own = keys.iter().map(Named::column).chain(distinct.iter().map(|call| call.column.clone()));
    let columns = own.map(|column| Named::from(&column)).chain(results).collect();
    distinct.extend(merges);
    Ok(input.aggregate(first).aggregate(Aggregate { keys, calls: distinct }).project(columns))
}

/// What an input of the union carries besides the keys.
struct Arm {
    distinct_args: Option<Vec<Expr>>,
    /// The FILTERs of its calls, and the arguments of plain ones.
    others: Vec<Expr>,
}

/// Aggregates a union of the input, for the plain calls, and of its distinct rows for each list of
/// DISTINCT arguments. A tag tells each call its own rows.
fn over_union(
    input: Plan,
    mut keys: Vec<Named>,
    distinct: Vec<AggregateCall>,
    plain: Vec<AggregateCall>,
    planning: &mut Planning,
) -> Result<Plan> {
    let mut computed = Vec::new();
    keys.iter_mut().for_each(|key| compute_below(&mut key.expr, &mut computed, planning));
    let tag = planning.names.fresh("tag", HiveType::Int);
    let tag_value = |arm: usize| Expr::literal(Value::Int(arm as i64), HiveType::Int);

    let mut arms: Vec<Arm> = Vec::new();
    let mut calls: Vec<_> = plain.into_iter().chain(distinct).collect();
    for call in &mut calls {
        let (is_distinct, mut filter) = (std::mem::take(&mut call.distinct), call.filter.take());
        let mut computed_below = |expr: &mut Expr| {
            compute_below(expr, &mut computed, planning);
            expr.clone()
        };
        let args = Vec::from_iter(varying(call).map(&mut computed_below));
        let (distinct_args, others) = if is_distinct { (Some(args), vec![]) } else { (None, args) };
        let same = arms.iter().position(|arm| arm.distinct_args == distinct_args);
        let arm = same.unwrap_or_else(|| {
            arms.push(Arm { distinct_args, others: Vec::new() });
            arms.len() - 1
        });
        arms[arm].others.extend(others.into_iter().chain(filter.as_mut().map(computed_below)));
        let own_rows = Expr::compare(Comparison::Equal, tag.expr(), tag_value(arm));
        call.filter = Some(conjunction([own_rows].into_iter().chain(filter).collect()));
    }

    // The union's columns are those that the calls now read, so the source has others.
    let columns: Vec<Column> = computed.iter().map(Named::column).collect();
    computed.iter_mut().for_each(|column| column.id = planning.names.another(column.id));
    let sources: Vec<Column> = computed.iter().map(Named::column).collect();
    let source = planning.share(input.project(computed));
    let mut inputs = Vec::new();
    for (number, Arm { distinct_args, others }) in arms.into_iter().enumerate() {
        let (mut arm, own) = planning.read_shared(source, &sources);
        let (mut grouping, mut values) = (Aggregate { keys: vec![], calls: vec![] }, Vec::new());
        for (column, own) in columns.iter().map(Column::expr).zip(&own) {
            let mut grouped =
                keys.iter().map(|key| &key.expr).chain(distinct_args.iter().flatten());
            values.push(if grouped.any(|key| *key == column) {
                grouping.keys.push(Named::from(own));
                own.expr()
            } else if !others.contains(&column) {
                Expr::null(own.ty.clone())
            } else if distinct_args.is_some() {
                grouping.calls.push(passed_by_any(own.expr(), planning)?);
                grouping.calls[grouping.calls.len() - 1].column.expr()
            } else {
                own.expr()
            });
        }
        if distinct_args.is_some() {
            arm = arm.aggregate(grouping);
        }
        values.push(tag_value(number));
        inputs.push(planning.union_arm(arm, values));
    }
    let columns = columns.into_iter().chain([tag]).collect();
    Ok(Plan::Union { columns, inputs }.aggregate(Aggregate { keys, calls }))
}
