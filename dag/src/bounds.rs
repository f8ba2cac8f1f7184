//! Decides from statistics that no row can satisfy a condition.

use serde::{Deserialize, Serialize};
use skep_types::{HiveType, Value};

use crate::{Comparison, Expr, ExprKind};

/// What statistics say of some rows of a column, in the table's type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    /// No value is below `min` or above `max`. `None` is unknown.
    pub min: Option<Value>,
    pub max: Option<Value>,
    pub may_have_nulls: bool,
    pub may_have_values: bool,
}

impl Bounds {
    pub const UNKNOWN: Self =
        Self { min: None, max: None, may_have_nulls: true, may_have_values: true };

    /// Statistics that contradict themselves say nothing.
    pub fn if_coherent(self) -> Self {
        match (&self.min, &self.max) {
            (Some(min), Some(max)) if min > max => Self::UNKNOWN,
            (Some(_), _) | (_, Some(_)) => Self { may_have_values: true, ..self },
            (None, None) => self,
        }
    }
}

type BoundsOf<'a> = &'a dyn Fn(&Expr) -> Option<&'a Bounds>;

/// False only if `condition` is not `wanted` for any row within the bounds.
pub fn may_be(wanted: bool, condition: &Expr, bounds_of: BoundsOf) -> bool {
    let holds = |operand: &Expr, test: &dyn Fn(&Bounds) -> bool| {
        bounds_of(operand).is_none_or(|bounds| {
            // Statistics leave out NaN, which Hive orders above every number.
            let unordered = operand.ty.is_floating() || operand.ty.is_complex();
            bounds.may_have_values && (unordered || test(bounds))
        })
    };
    match &condition.kind {
        ExprKind::Not(inner) => may_be(!wanted, inner, bounds_of),
        ExprKind::And(terms) | ExprKind::Or(terms) => {
            let mut each = terms.iter().map(|term| may_be(wanted, term, bounds_of));
            let needs_all = matches!(condition.kind, ExprKind::And(_)) == wanted;
            if needs_all { each.all(|may| may) } else { each.any(|may| may) }
        }
        ExprKind::IsNull(operand) => bounds_of(operand).is_none_or(|bounds| {
            if wanted { bounds.may_have_nulls } else { bounds.may_have_values }
        }),
        ExprKind::Column(_) => holds(condition, &|bounds| {
            may_compare(Comparison::Equal, bounds, &Value::Boolean(wanted))
        }),
        ExprKind::InList(operand, values) if wanted => holds(operand, &|bounds| {
            values.iter().any(|value| may_compare(Comparison::Equal, bounds, value))
        }),
        ExprKind::Compare(comparison, left, right) if wanted => {
            match (left.as_literal(), right.as_literal()) {
                (_, Some(Value::Null)) | (Some(Value::Null), _) | (None, None) => true,
                (_, Some(value)) => holds(left, &|bounds| may_compare(*comparison, bounds, value)),
                (Some(value), _) => {
                    holds(right, &|bounds| may_compare(comparison.swapped(), bounds, value))
                }
            }
        }
        ExprKind::Call { name, args, .. } if wanted && name == "like" => {
            let pattern = args[1].as_literal().and_then(Value::as_bytes);
            let pattern = pattern.filter(|_| args[0].ty == HiveType::String).unwrap_or_default();
            let is_plain = |byte: &&u8| byte.is_ascii() && !b"%_\\".contains(byte);
            let prefix = &pattern[..pattern.iter().take_while(is_plain).count()];
            holds(&args[0], &|bounds| may_start_with(prefix, bounds))
        }
        _ => true,
    }
}

fn may_start_with(prefix: &[u8], bounds: &Bounds) -> bool {
    let [min, max] = [&bounds.min, &bounds.max].map(|end| end.as_ref().and_then(Value::as_bytes));
    min.is_none_or(|min| min <= prefix || min.starts_with(prefix))
        && max.is_none_or(|max| max >= prefix)
}

fn may_compare(comparison: Comparison, bounds: &Bounds, value: &Value) -> bool {
    let (min, max) = (bounds.min.as_ref(), bounds.max.as_ref());
    match comparison {
        Comparison::Equal | Comparison::NullSafeEqual => {
            min.is_none_or(|min| min <= value) && max.is_none_or(|max| max >= value)
        }
        Comparison::NotEqual => min != Some(value) || max != Some(value),
        Comparison::Less => min.is_none_or(|min| min < value),
        Comparison::LessOrEqual => min.is_none_or(|min| min <= value),
        Comparison::Greater => max.is_none_or(|max| max > value),
        Comparison::GreaterOrEqual => max.is_none_or(|max| max >= value),
    }
}
