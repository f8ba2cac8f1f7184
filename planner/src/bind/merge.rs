//! MERGE: one join of the source with the table, which each WHEN clause takes its rows from.
//!
//! ```sql
//! MERGE INTO t USING s ON t.id = s.id
//! WHEN MATCHED AND s.gone THEN DELETE
//! WHEN MATCHED THEN UPDATE SET n = s.n
//! WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.n)
//! -- becomes
//! FROM (SELECT *, t.ROW__ID, matched AND s.gone AS deletes, matched AND NOT s.gone AS updates
//!       FROM s LEFT JOIN t ON t.id = s.id)
//!   DELETE SELECT ROW__ID WHERE matched GROUP BY ROW__ID
//!     HAVING enforce_constraint(count(*) = 1) AND count(*) FILTER (WHERE deletes OR updates) > 0
//!   INSERT INTO t SELECT t.id, s.n WHERE updates
//!   INSERT INTO t SELECT s.id, s.n WHERE NOT matched
//! ```
//!
//! Each condition is evaluated once for a row, so all the outputs agree on what becomes of it.

use std::sync::Arc;

use skep_catalog::Table;
use skep_dag::{Aggregate, AggregateCall, Column, Comparison, Expr, Named};
use skep_parser::ast::{self, MergeAction, MergeClause};
use skep_types::{Error, HiveType, Result};

use super::binder::Binder;
use super::change::{Changed, bind_change};
use super::deferred::extended;
use super::join::{Hints, check_aliases};
use super::literal::{integer, text};
use super::new_rows::{check_width, listed_columns};
use super::scope::{Entry, Reach, Relation};
use super::settings::CARDINALITY_CHECK;
use super::state::{Clause, Purpose, SharedSource};
use super::{BoundChange, RowChange, Target};
use crate::Environment;
use crate::plan::{Output, Plan};

/// The joined rows, for the clauses to read.
struct Joined {
    table: Arc<Table>,
    /// Its further columns are the table's identity, and then one for each WHEN MATCHED clause,
    /// which is true where that applies.
    shared: SharedSource,
    identity_width: usize,
    /// How many of the scope's entries are the source's. The table's follow them.
    source_width: usize,
}

/// One reading of [`Joined`].
struct Pairs {
    relation: Relation,
    identity: Vec<Column>,
    applies: Vec<Column>,
}

pub fn bind_merge(merge: &ast::Merge, env: Environment) -> Result<BoundChange> {
    bind_change(env, |binder| binder.merge(merge))
}

impl Binder<'_> {
    fn merge(&mut self, merge: &ast::Merge) -> Result<(Arc<Table>, Vec<RowChange>)> {
        let is_insert = |clause: &&MergeClause| matches!(clause.action, MergeAction::Insert { .. });
        let (unmatched, matched): (Vec<_>, Vec<_>) = merge.clauses.iter().partition(is_insert);
        let hints = Hints::of(&merge.hints);
        let Changed { table, relation: target, identity } =
            self.changed(&merge.table, merge.alias.as_ref(), &hints)?;
        let source = self.table_ref(&merge.source, &hints, Purpose::Subquery)?;
        hints.warn_of_unused(self.env.context);
        check_aliases(&target.scope, &source.scope, &merge.source)?;
        let (source_width, missing) = (source.scope.entries().len(), as_missing(&target, &source));
        let kind = match (matched.is_empty(), unmatched.is_empty()) {
            (true, _) => ast::JoinKind::LeftAnti,
            (_, true) => ast::JoinKind::Inner,
            _ => ast::JoinKind::Left,
        };
        let pairs = self.join(source, target, kind, &ast::JoinCondition::On(merge.on.clone()))?;
        self.check_cartesian_product(&pairs.plan, None).map_err(|e| e.at(merge.on.span.clone()))?;

        let mut changes = Vec::new();
        let rest = if matched.is_empty() {
            pairs
        } else {
            let (pairs, applies) = self.sort_out(pairs, &identity[0], &matched)?;
            let shared = self.share_relation(pairs, &[&identity[..], &applies].concat());
            let (table, identity_width) = (table.clone(), identity.len());
            let joined = Joined { table, shared, identity_width, source_width };
            changes = self.when_matched(&joined, &matched)?;
            let Pairs { relation: Relation { plan, mut scope }, identity, .. } =
                self.pairs(&joined);
            scope.truncate(source_width);
            Relation { plan: plan.filter(vec![identity[0].expr().null_test()]), scope }
        };
        if let Some(clause) = unmatched.first() {
            let target = self.when_not_matched(&table, rest, missing, clause);
            changes.push(RowChange::Inserted(target.map_err(|e| e.at(clause.span.clone()))?));
        }
        Ok((table, changes))
    }

    /// Gives the pairs a column for each WHEN MATCHED clause. `id` is NULL where there is no match.
    fn sort_out(
        &mut self,
        Relation { mut plan, mut scope }: Relation,
        id: &Column,
        clauses: &[&MergeClause],
    ) -> Result<(Relation, Vec<Column>)> {
        let (mut applies, mut is_left) = (Vec::new(), id.expr().null_test().negated());
        for clause in clauses {
            let mut condition = Expr::boolean(true);
            if let Some(written) = &clause.condition {
                plan = self.with_scope(&mut scope, |binder| {
                    condition = binder.condition_in(Clause::WHEN, written)?;
                    binder.supply(plan, [&mut condition])
                })?;
            }
            let name = if clause.action == MergeAction::Delete { "deletes" } else { "updates" };
            let column = self.fresh(name, &HiveType::Boolean);
            let expr = self.choice("WHEN MATCHED", vec![is_left], vec![condition])?;
            plan = extended(plan, vec![Named { id: column.id, expr }]);
            // In Hive, a row for which the first condition is NULL goes to neither clause.
            is_left = column.expr().negated();
            applies.push(column);
        }
        Ok((Relation { plan, scope }, applies))
    }

    fn pairs(&mut self, joined: &Joined) -> Pairs {
        let (relation, mut identity) = self.read_relation(&joined.shared);
        let applies = identity.split_off(joined.identity_width);
        Pairs { relation, identity, applies }
    }

    fn when_matched(
        &mut self,
        joined: &Joined,
        clauses: &[&MergeClause],
    ) -> Result<Vec<RowChange>> {
        let Pairs { relation, identity, applies } = self.pairs(joined);
        let goes = Expr::or(applies.iter().map(Column::expr).collect());
        let removed = if self.is_set(&CARDINALITY_CHECK) {
            let takes_all = matches!(clauses, [only] if only.condition.is_none());
            let goes = (!takes_all).then_some(goes);
            self.matched_once(&joined.table, relation.plan, &identity, goes)?
        } else {
            Output { plan: relation.plan.filter(vec![goes]), columns: identity }
        };
        self.query.outputs.push(removed);
        let mut changes = vec![RowChange::Removed];
        for (index, clause) in clauses.iter().enumerate() {
            let MergeAction::Update(assignments) = &clause.action else { continue };
            let Pairs { relation: Relation { plan, scope }, applies, .. } = self.pairs(joined);
            let old = scope.entries()[joined.source_width..].iter().map(|e| e.value.clone());
            let old = old.collect();
            let rows = Relation { plan: plan.filter(vec![applies[index].expr()]), scope };
            changes.push(RowChange::Updated(self.updated(
                &joined.table,
                rows,
                old,
                assignments,
            )?));
        }
        Ok(changes)
    }

    /// The identities of the matched rows for which `goes` holds. As in Hive, it fails if any row has
    /// two matches, whether or not a clause applies to them.
    fn matched_once(
        &mut self,
        table: &Table,
        pairs: Plan,
        identity: &[Column],
        goes: Option<Expr>,
    ) -> Result<Output> {
        let key =
            |part: &Column| Named { id: self.query.names.another(part.id), expr: part.expr() };
        let keys = Vec::from_iter(identity.iter().map(key));
        let columns = keys.iter().map(Named::column).collect();
        let mut calls = Vec::new();
        let mut counted = |name, filter, test, bound| {
            let column = self.fresh(name, &HiveType::BigInt);
            let holds = Expr::compare(test, column.expr(), integer(bound, HiveType::BigInt));
            let (function, args) = ("count".into(), Vec::new());
            calls.push(AggregateCall { column, function, args, distinct: false, filter });
            holds
        };
        let is_alone = counted("matches", None, Comparison::Equal, 1);
        let goes = goes.map(|goes| counted("changes", Some(goes), Comparison::Greater, 0));
        let message = format!(
            "Cardinality Violation in Merge statement: a row of {} matches several rows of the \
             source; keep one of each, as with GROUP BY or row_number()",
            table.name
        );
        let mut keeps = self.scalar("enforce_constraint", vec![is_alone, text(&message)])?;
        if let Some(goes) = goes {
            // As two terms, the second could drop a row before the first has seen it.
            keeps = self.choice("WHEN MATCHED", vec![keeps], vec![goes])?;
        }
        let matched = pairs.filter(vec![identity[0].expr().null_test().negated()]);
        Ok(Output {
            plan: matched.aggregate(Aggregate { keys, calls }).filter(vec![keeps]),
            columns,
        })
    }

    fn when_not_matched(
        &mut self,
        table: &Arc<Table>,
        mut rows: Relation,
        missing: Vec<Entry>,
        clause: &MergeClause,
    ) -> Result<Target> {
        let MergeAction::Insert { columns, values } = &clause.action else {
            return Err(Error::internal("WHEN NOT MATCHED does not insert"));
        };
        let listed = listed_columns(table, &Vec::from_iter(table.all_columns()), columns)?;
        let source_width = rows.scope.entries().len();
        rows.scope.extend(missing);
        let mut rows = self.filtered(rows, clause.condition.as_ref())?;
        let values = values.clone().unwrap_or_else(|| {
            rows.scope.truncate(source_width);
            listed.iter().map(|column| namesake(&column.name, &clause.span)).collect()
        });
        check_width(table, &listed, values.len())?;
        let written = Vec::from_iter(listed.into_iter().zip(&values));
        let (plan, given) = self.row_values(table, rows, Clause::VALUES, &written)?;
        self.added(table, plan, given)
    }
}

/// The table's columns as WHEN NOT MATCHED sees them: NULL, and behind the source's of their names.
fn as_missing(target: &Relation, source: &Relation) -> Vec<Entry> {
    let missing = |entry: &Entry| {
        let is_hidden = !source.scope.candidates(None, &entry.name).is_empty();
        let reach = if is_hidden { Reach::Qualified } else { entry.reach };
        Entry { value: Expr::null(entry.value.ty.clone()), reach, ..entry.clone() }
    };
    target.scope.entries().iter().map(missing).collect()
}

fn namesake(column: &str, span: &ast::Span) -> ast::Expr {
    let name = ast::Ident { text: column.into(), quoted: true, span: span.clone() };
    ast::Expr { kind: ast::ExprKind::Column(vec![name]), span: span.clone() }
}
