//! Hive's strict checks, which refuse statements that are likely mistakes.

use skep_dag::{Comparison, Expr, ExprKind};
use skep_types::settings::Setting;
use skep_types::{Error, HiveType, Result};

use super::binder::Binder;
use super::settings;
use crate::plan::logic::split_condition;
use crate::plan::{ColumnSet, JoinKind, Plan};

impl Binder<'_> {
    /// Fails if the check is on.
    fn refuse(&self, check: &Setting, what: &str) -> Result<()> {
        let remedy = match self.env.context.settings.text(&settings::MAPRED_MODE) {
            "" if self.is_set(check) => format!("{}=false", check.key),
            "strict" => format!("{}=nonstrict", settings::MAPRED_MODE.key),
            _ => return Ok(()),
        };
        Err(Error::semantic(format!("{what}; to allow it, set {remedy}")))
    }

    pub(super) fn check_order_without_limit(&self) -> Result<()> {
        self.refuse(&settings::ORDER_BY_NO_LIMIT, "ORDER BY has no LIMIT")
    }

    pub(super) fn check_type_safety(&self, left: &HiveType, right: &HiveType) -> Result<()> {
        match (left, right) {
            (HiveType::BigInt, HiveType::String) | (HiveType::String, HiveType::BigInt) => {
                let what = "a bigint and a string compare as doubles, which may lose digits";
                self.refuse(&settings::TYPE_SAFETY, &format!("{what}: cast one of them"))?;
                self.env.context.warnings.add(what);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// The tables of FROM must all be linked by equalities, in ON or in WHERE.
    pub(super) fn check_cartesian_product(&self, from: &Plan, filter: Option<&Expr>) -> Result<()> {
        let what = "this join has no equality between its sides, so it is a cartesian product";
        let Err(refusal) = self.refuse(&settings::CARTESIAN_PRODUCT, what) else { return Ok(()) };
        let (mut groups, mut terms) = (Vec::new(), filter.into_iter().cloned().collect());
        gather(from, &mut groups, &mut terms);
        for term in terms.into_iter().flat_map(split_condition) {
            if let ExprKind::Compare(Comparison::Equal | Comparison::NullSafeEqual, ..) = term.kind
            {
                let is_read = |group: &mut Vec<ColumnSet>| group.iter().any(|t| t.touches(&term));
                let linked: Vec<_> = groups.extract_if(.., is_read).flatten().collect();
                groups.extend((!linked.is_empty()).then_some(linked));
            }
        }
        if groups.len() > 1 { Err(refusal) } else { Ok(()) }
    }
}

/// Puts each table in a group of its own.
fn gather(plan: &Plan, tables: &mut Vec<Vec<ColumnSet>>, terms: &mut Vec<Expr>) {
    match plan {
        Plan::Join(join) if !matches!(join.kind, JoinKind::Single | JoinKind::Mark(_)) => {
            gather(&join.left, tables, terms);
            gather(&join.right, tables, terms);
            terms.extend(join.condition.iter().cloned());
        }
        _ => tables.push(vec![plan.column_set()]),
    }
}
