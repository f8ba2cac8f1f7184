//! Bounds of expressions such as `year(t)`, from those of their columns.
//!
//! A function that keeps or reverses the order of its argument is evaluated at the two ends.

use skep_dag::{Column, ColumnId, Expr, ExprKind};
use skep_formats::Bounds;
use skep_types::time::{Civil, NANOS_PER_DAY, SECONDS_PER_DAY};
use skep_types::{Batch, HiveType, Result, Value};

use crate::expr::{Compiler, Expression};

/// From 1900 to 9000, every year has four digits and the same calendar.
const ORDINARY_DAYS: std::ops::Range<i128> = -25_567..2_567_655;
/// Each is evaluated for every page.
const MOST_STEPS: usize = 32;

/// The columns that some terms read, and then the monotone functions of those.
pub struct Bounded {
    exprs: Vec<Expr>,
    steps: Vec<Step>,
}

struct Step {
    /// Among [`Bounded::exprs`].
    argument: usize,
    function: Expression,
    /// An integer argument counts seconds since 1970.
    reads_clock: bool,
    /// Clocks are set back, though never by over a day.
    spare_days: i64,
    /// It keeps the order only of dates for which this gives the same.
    period: fn(Civil) -> Civil,
}

impl Bounded {
    pub fn new(terms: &[Expr], columns: &[Column], compiler: Compiler) -> Result<Self> {
        let exprs = columns.iter().map(Column::expr).collect();
        let mut bounded = Self { exprs, steps: Vec::new() };
        terms.iter().try_for_each(|term| bounded.add(term, compiler))?;
        Ok(bounded)
    }

    pub fn position(&self, expr: &Expr) -> Option<usize> {
        self.exprs.iter().position(|known| known == expr)
    }

    fn add(&mut self, expr: &Expr, compiler: Compiler) -> Result<()> {
        let children = expr.children();
        children.iter().try_for_each(|child| self.add(child, compiler))?;
        if self.steps.len() == MOST_STEPS {
            return Ok(());
        }
        let mut varying = children.iter().enumerate().filter(|(_, arg)| arg.as_literal().is_none());
        let (Some((place, inner)), None) = (varying.next(), varying.next()) else { return Ok(()) };
        // Statistics leave out NaN.
        let is_float_column = inner.as_column().is_some() && inner.ty.is_floating();
        let argument = self.position(inner).filter(|_| is_monotone(expr, place, inner));
        let (Some(argument), None, false) = (argument, self.position(expr), is_float_column) else {
            return Ok(());
        };
        let (mut alone, input) = (expr.clone(), [Column { id: ColumnId(0), ty: inner.ty.clone() }]);
        *alone.children_mut()[place] = input[0].expr();
        let reads_clock = matches!(
            called(expr),
            "from_unixtime" | "date_format" | "unix_timestamp" | "to_unix_timestamp"
        );
        let is_set_back = reads_clock && compiler.context.time_zone.to_fixed_offset().is_err();
        let function = compiler.compile(&alone, &input)?;
        let period: fn(Civil) -> Civil = match called(expr) {
            "month" => |date| Civil { month: 1, day: 1, ..date },
            "day" | "dayofmonth" => |date| Civil { day: 1, ..date },
            _ => |_| Civil::from_days(0),
        };
        let spare_days = is_set_back.into();
        self.steps.push(Step { argument, function, reads_clock, spare_days, period });
        self.exprs.push(expr.clone());
        Ok(())
    }

    /// The bounds of what follows the columns.
    pub fn of_functions(&self, columns: &[Bounds]) -> Vec<Bounds> {
        let mut found: Vec<Bounds> = Vec::new();
        for (step, expr) in self.steps.iter().zip(&self.exprs[columns.len()..]) {
            let at = step.argument;
            let argument = columns.get(at).unwrap_or_else(|| &found[at - columns.len()]);
            let bounds = step.apply(argument, &self.exprs[at].ty, &expr.ty);
            found.push(bounds.unwrap_or(Bounds::UNKNOWN));
        }
        found
    }
}

impl Step {
    fn apply(&self, argument: &Bounds, from: &HiveType, to: &HiveType) -> Option<Bounds> {
        let (min, max) = (argument.min.as_ref()?, argument.max.as_ref()?);
        let ends = [self.moved(min, -self.spare_days)?, self.moved(max, self.spare_days)?];
        if let [Value::Date(first), Value::Date(last)] = ends
            && (self.period)(Civil::from_days(first)) != (self.period)(Civil::from_days(last))
        {
            return None;
        }
        let ends = Batch::new(vec![Value::all_to_array(&ends, from)], 2);
        let ends = Value::all_from_array(&self.function.array(&ends).ok()?, to);
        // Bytes that are not UTF-8 are replaced, which changes only their order among themselves.
        let is_usable = |end: &Value| match end {
            Value::String(text) => text.is_ascii(),
            end => !end.is_null() && self.moved(end, 0).is_some(),
        };
        let (min, max) = (ends.iter().min().cloned(), ends.iter().max().cloned());
        ends.iter().all(is_usable).then_some(Bounds { min, max, ..Bounds::UNKNOWN })
    }

    /// A time so many days later, if it is an ordinary one. Any other value stays as it is.
    fn moved(&self, value: &Value, days: i64) -> Option<Value> {
        let later = |time: i128, per_day: i64| {
            let is_ordinary = ORDINARY_DAYS.contains(&(time / i128::from(per_day)));
            is_ordinary.then(|| time + i128::from(days * per_day))
        };
        Some(match *value {
            Value::Date(day) => Value::Date(later(day.into(), 1)? as i32),
            Value::Timestamp(nanos) => Value::Timestamp(later(nanos, NANOS_PER_DAY)?),
            Value::Int(seconds) if self.reads_clock => {
                Value::Int(later(seconds.into(), SECONDS_PER_DAY)? as i64)
            }
            ref other => other.clone(),
        })
    }
}

fn called(expr: &Expr) -> &str {
    if let ExprKind::Call { name, .. } = &expr.kind { name } else { "" }
}

/// `inner` is the argument at `place`, and all the others are constants.
fn is_monotone(expr: &Expr, place: usize, inner: &Expr) -> bool {
    use HiveType::*;
    let is_time = matches!(inner.ty, Date | Timestamp);
    let is_time_text = called(inner) == "from_unixtime" && inner.children().len() == 1;
    let constants = Vec::from_iter(expr.children().into_iter().filter_map(Expr::as_literal));
    match (&expr.kind, called(expr), &constants[..]) {
        (ExprKind::Cast(_), ..) => match expr.ty {
            Date | Timestamp => is_time || is_time_text,
            String => is_time,
            BigInt | Double => inner.ty.is_integer() || inner.ty == Double,
            _ => false,
        },
        (_, "datediff", _) => is_time,
        _ if place > 0 => false,
        (_, "to_date" | "year" | "date_add" | "date_sub" | "trunc", _) => is_time || is_time_text,
        (_, "month" | "day" | "dayofmonth", []) => inner.ty == Date,
        (_, "unix_timestamp" | "to_unix_timestamp", []) => is_time,
        (_, "from_unixtime", []) => inner.ty.is_integer(),
        (_, "from_unixtime", [pattern]) => inner.ty.is_integer() && sorts_as_time(pattern),
        (_, "date_format", [pattern]) => is_time && sorts_as_time(pattern),
        (_, "substr" | "substring", [Value::Int(0 | 1), Value::Int(1..)]) => inner.ty == String,
        (_, "div", [Value::Int(1..)]) => inner.ty.is_integer(),
        (_, "/", [divisor]) => divisor.as_double().is_some_and(|divisor| divisor >= 1.0),
        (_, "floor", []) => inner.ty == Double,
        _ => false,
    }
}

/// Whether a date pattern has the year, the month and so on in that order, each in its full width.
fn sorts_as_time(pattern: &Value) -> bool {
    let Some(mut rest) = pattern.as_str() else { return false };
    for field in ["yyyy", "MM", "dd", "HH", "mm", "ss"] {
        let Some(after) = rest.strip_prefix(field) else { break };
        rest = after.trim_start_matches(['-', '/', '.', ':', ' ']);
    }
    rest.is_empty()
}
