//! Joins, with ON, USING or UNIQUEJOIN's keys, and the hints that name their sides.

use std::cell::Cell;
use std::collections::BTreeMap;

use skep_dag::{Comparison, Expr, Named};
use skep_parser::ast::{self, Ident, JoinCondition};
use skep_types::{HiveType, QueryContext, Result, codes};

use super::binder::Binder;
use super::comparison::comparison_type;
use super::deferred::{and_terms, extended};
use super::errors::mistake;
use super::scope::{Entry, Reach, Relation, Scope};
use super::state::{Clause, Purpose, check_differ};
use crate::plan::{JoinKind, Plan};

/// The aliases that MAPJOIN hints name, and whether each has been met.
pub(super) struct Hints(BTreeMap<String, Cell<bool>>);

impl Hints {
    pub fn of<'h>(hints: impl IntoIterator<Item = &'h ast::Hint>) -> Self {
        let map_joins = hints.into_iter().filter(|hint| hint.name.lower() == "mapjoin");
        Self(map_joins.flat_map(|hint| &hint.args).map(|a| (a.lower(), false.into())).collect())
    }

    pub fn claim(&self, alias: &str) -> bool {
        self.0.get(alias).map(|met| met.set(true)).is_some()
    }

    pub fn warn_of_unused(&self, context: &QueryContext) {
        for (alias, _) in self.0.iter().filter(|(_, met)| !met.get()) {
            context.warnings.add(format!("MAPJOIN({alias}) is ignored: FROM has no such alias"));
        }
    }
}

impl Binder<'_> {
    pub(super) fn joins(
        &mut self,
        first: &ast::TableRef,
        joins: &[ast::Join],
        hints: &Hints,
    ) -> Result<Relation> {
        let mut left = self.table_ref(first, hints, Purpose::Subquery)?;
        for join in joins {
            let right = self.table_ref(&join.table, hints, Purpose::Subquery)?;
            check_aliases(&left.scope, &right.scope, &join.table)?;
            let joined = self.join(left, right, join.kind, &join.condition);
            left = joined.map_err(|error| error.at(join.span.clone()))?;
        }
        Ok(left)
    }

    pub(super) fn join(
        &mut self,
        left: Relation,
        right: Relation,
        kind: ast::JoinKind,
        condition: &JoinCondition,
    ) -> Result<Relation> {
        let kind = match kind {
            ast::JoinKind::Inner | ast::JoinKind::Cross => JoinKind::Inner,
            ast::JoinKind::Left => JoinKind::Left,
            ast::JoinKind::Right => JoinKind::Right,
            ast::JoinKind::Full => JoinKind::Full,
            ast::JoinKind::LeftSemi => JoinKind::Semi,
            ast::JoinKind::LeftAnti => JoinKind::Anti,
        };
        let on = match condition {
            JoinCondition::Using(names) => return self.join_using(kind, left, right, names),
            JoinCondition::On(condition) => Some(condition),
            JoinCondition::None => None,
        };
        let mut scope = left.scope;
        let left_columns = scope.entries().len();
        scope.extend(right.scope.into_entries());
        let joined = |condition| Plan::join(kind, left.plan, right.plan, condition);
        let plan = self.with_scope(&mut scope, |binder| {
            let Some(on) = on else { return Ok(joined(Vec::new())) };
            let clause =
                if kind == JoinKind::Inner { Clause::INNER_JOIN } else { Clause::OUTER_JOIN };
            let condition = binder.condition_in(clause, on)?;
            if binder.block().deferrals.is_empty() {
                Ok(joined(and_terms(condition)))
            } else {
                binder.filter(joined(Vec::new()), condition)
            }
        })?;
        if matches!(kind, JoinKind::Semi | JoinKind::Anti) {
            scope.truncate(left_columns);
        }
        Ok(Relation { plan, scope })
    }

    /// Each named column comes once, and first.
    fn join_using(
        &mut self,
        kind: JoinKind,
        left: Relation,
        right: Relation,
        names: &[Ident],
    ) -> Result<Relation> {
        check_differ(names)?;
        let (mut condition, mut merged) = (Vec::new(), Vec::new());
        for name in names {
            let find = |scope: &Scope, side: &str| {
                let missing = || {
                    mistake(
                        codes::INVALID_COLUMN,
                        format!("the {side} side has no column '{name}'"),
                    )
                };
                let entry =
                    scope.find(None, &name.lower()).and_then(|e| e.cloned().ok_or_else(missing));
                entry.map_err(|error| error.at(name.span.clone()))
            };
            let (left, right) = (find(&left.scope, "left")?, find(&right.scope, "right")?);
            let equal = self.compare(Comparison::Equal, left.value.clone(), right.value.clone())?;
            condition.extend(and_terms(equal));
            let entry = match kind {
                JoinKind::Right => right,
                JoinKind::Full => Entry { value: self.first_of(left.value, right.value)?, ..left },
                _ => left,
            };
            merged.push(Entry { reach: Reach::Unqualified, ..entry });
        }
        let plan = Plan::join(kind, left.plan, right.plan, condition);
        if matches!(kind, JoinKind::Semi | JoinKind::Anti) {
            return Ok(Relation { plan, scope: left.scope });
        }
        let is_merged = |entry: &Entry| merged.iter().any(|merged| merged.name == entry.name);
        let sides = [left.scope, right.scope].into_iter().flat_map(Scope::into_entries);
        let others = sides.filter_map(|entry| match entry.reach {
            Reach::Unqualified if is_merged(&entry) => None,
            _ if is_merged(&entry) => Some(Entry { reach: Reach::Qualified, ..entry }),
            _ => Some(entry),
        });
        Ok(Relation { plan, scope: merged.iter().cloned().chain(others).collect() })
    }

    /// The first of two values that is not NULL. A chain of these stays flat.
    fn first_of(&self, first: Expr, second: Expr) -> Result<Expr> {
        let mut values = match first.kind {
            skep_dag::ExprKind::Coalesce(values) => values,
            _ => vec![first],
        };
        values.push(second);
        self.coalesce("the join's key", values)
    }

    /// A key is kept if every input has it, or one that is marked PRESERVE does.
    pub(super) fn unique_join(
        &mut self,
        inputs: &[ast::UniqueJoinInput],
        hints: &Hints,
    ) -> Result<Relation> {
        let (mut scope, mut joined) = (Scope::default(), None::<(Plan, Vec<Expr>)>);
        let (mut each_has, mut kept) = (Vec::new(), Vec::new());
        for input in inputs {
            let mut side = self.table_ref(&input.table, hints, Purpose::Subquery)?;
            check_aliases(&scope, &side.scope, &input.table)?;
            let keys = self.with_scope(&mut side.scope, |binder| binder.exprs(&input.keys))?;
            scope.extend(side.scope.into_entries());
            // Keys are computed before the join, so that a missing row has NULLs for them.
            let mut computed = Vec::new();
            for expr in keys.into_iter().chain([Expr::boolean(true)]) {
                computed.push(Named { id: self.fresh("key", &expr.ty).id, expr });
            }
            let mut keys: Vec<Expr> = computed.iter().map(|named| named.column().expr()).collect();
            let has = keys.pop().unwrap_or(Expr::null(HiveType::Boolean));
            kept.extend(input.preserve.then(|| has.clone()));
            each_has.push(has);
            let side = extended(side.plan, computed);
            joined = Some(match joined {
                None => (side, keys),
                Some((plan, known)) => {
                    let (mut condition, mut merged) = (Vec::new(), Vec::new());
                    for (known, key) in known.into_iter().zip(keys) {
                        let ty = comparison_type([&known.ty, &key.ty])?;
                        let (known, key) = (known.cast(&ty), key.cast(&ty));
                        condition.push(Expr::compare(
                            Comparison::Equal,
                            known.clone(),
                            key.clone(),
                        ));
                        merged.push(self.first_of(known, key)?);
                    }
                    (Plan::join(JoinKind::Full, plan, side, condition), merged)
                }
            });
        }
        kept.push(Expr::and(each_has));
        let plan = joined.map_or(Plan::empty(Vec::new()), |(plan, _)| plan);
        Ok(Relation { plan: plan.filter(and_terms(Expr::or(kept))), scope })
    }
}

pub(super) fn check_aliases(left: &Scope, right: &Scope, place: &ast::TableRef) -> Result<()> {
    match right.tables().find(|alias| left.has_table(alias)) {
        Some(alias) => {
            let message = format!("two tables are called '{alias}': give one another alias");
            Err(mistake(codes::AMBIGUOUS_TABLE_ALIAS, message).at(place.span.clone()))
        }
        None => Ok(()),
    }
}
