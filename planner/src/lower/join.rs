//! A join as a MapJoin in the probe side's vertex, or as a shuffle join in a new one.

use skep_dag::{
    self as dag, Column, Comparison, EdgeId, EdgeKind, Expr, ExprKind, Input, JoinKey, Named,
    Operator,
};
use skep_types::shortcuts::Shortcut;
use skep_types::{HiveType, Result, Value};

use super::bucket_join::Alignment;
use super::map_join::{Candidate, Choice, Chooser, Method};
use super::search::searches;
use super::shared_tables::Contents;
use super::state::Lowering;
use super::stream::Stream;
use crate::cost::model::Side;
use crate::cost::{Estimate, Matching};
use crate::plan::terms::{EquiKey, split_keys};
use crate::plan::{ColumnSet, Join, JoinKind, Plan};
use crate::settings::BUCKET_JOIN;

/// No runtime filter can shrink a table that several joins probe, so a big one is not shared.
const MAX_SHARED_ROWS: f64 = 200_000.0;
/// A join that tests every pair warns if each side has this many rows, and both this many pairs.
const LARGE_PRODUCT: (f64, f64) = (1e3, 1e9);

impl Lowering<'_, '_> {
    /// `read` has the `needed` columns and those of the condition.
    pub(super) fn join(
        &mut self,
        join: &Join,
        needed: &ColumnSet,
        read: &ColumnSet,
    ) -> Result<Stream> {
        self.planning.environment.context.check_cancelled()?;
        let (left, right) = (self.lower(&join.left, read)?, self.lower(&join.right, read)?);
        let right_columns: ColumnSet = right.columns.iter().map(|column| column.id).collect();
        let mut both = left.estimate.clone();
        both.columns.extend(&right.estimate.columns);
        let chooser = Chooser {
            kind: join.kind,
            left: candidate(&join.left, &left, needed, read),
            right: candidate(&join.right, &right, needed, read),
            matching: Matching::of(&both, &right_columns, right.estimate.rows, &join.condition),
            context: self.planning.environment.context,
        };
        let Choice { hash_left, method, mut reason } = chooser.choose();
        let table_bytes = if hash_left { chooser.left.memory() } else { chooser.right.memory() };
        let probing = chooser.probing(hash_left);

        let mut output = left.columns_in(needed);
        match join.kind {
            JoinKind::Semi | JoinKind::Anti => {}
            JoinKind::Mark(id) => output.push(Column { id, ty: HiveType::Boolean }),
            _ => output.extend(right.columns_in(needed)),
        }
        let (keys, rest) = split_keys(&join.condition, &right_columns);
        let rest: Vec<Expr> = rest.into_iter().cloned().collect();
        let mut spec = dag::Join {
            kind: physical_kind(join.kind, hash_left),
            keys: keys.iter().map(|key| join_key(key, hash_left)).collect(),
            residual: (!rest.is_empty()).then(|| Expr::and(rest.clone())),
            searches: Vec::new(),
            output: output.clone(),
        };
        if Shortcut::SearchedJoins.is_on() && !rest.is_empty() {
            let hashed = if hash_left { &left } else { &right };
            let hashed = hashed.columns.iter().map(|column| column.id).collect();
            spec.searches = searches(&rest, &hashed, spec.kind, self.planning)?;
        }
        self.warn_of_product(&spec, left.estimate.rows, right.estimate.rows);
        let mut estimate = Estimate::join(
            join.kind,
            left.estimate.clone(),
            right.estimate.clone(),
            &join.condition,
        );
        let key_estimates: Vec<_> =
            keys.iter().map(|key| both.of(if hash_left { key.left } else { key.right })).collect();
        let (mut probe, build) = if hash_left { (right, left) } else { (left, right) };
        let (probe_plan, build_plan) =
            if hash_left { (&join.right, &join.left) } else { (&join.left, &join.right) };
        // From here on, only the work that later runtime filters could still avoid counts.
        estimate.work = probe.estimate.work * probing;

        let Method::Shuffle(broadcast_limit) = method else {
            let (table, restoring) =
                self.broadcast(build_plan, build, &probe.columns, &mut spec, read);
            self.key_estimates.insert(table, key_estimates);
            (probe.estimate, probe.columns) = (estimate, output);
            probe.branches.iter_mut().for_each(|branch| branch.table_bytes += table_bytes);
            probe.add(Operator::MapJoin { table, join: spec }, Some(reason));
            if let Some(columns) = restoring.filter(|columns| columns.iter().any(is_renamed)) {
                probe.project(columns);
            }
            return Ok(probe);
        };
        let (probe_keys, build_keys): (Vec<_>, Vec<_>) =
            spec.keys.iter().map(|key| (key.probe.clone(), key.build.clone())).unzip();
        let (builds, probes) = match self.alignment(probe_plan, build_plan, &spec)? {
            Some(alignment) => {
                let Alignment { buckets, joins, .. } = alignment;
                let key = BUCKET_JOIN.key;
                reason += &format!(
                    "; bucket by bucket, {buckets} buckets in {joins} joins, as {key} is true"
                );
                (
                    self.scatter_by_bucket(build_plan, &build_keys, &alignment, read)?,
                    self.scatter_by_bucket(probe_plan, &probe_keys, &alignment, read)?,
                )
            }
            None => {
                let mut scatter = |side: Stream, keys| {
                    let columns = side.columns_in(read);
                    vec![self.end(side, columns, EdgeKind::Scatter { keys })]
                };
                (scatter(build, build_keys), scatter(probe, probe_keys))
            }
        };
        let mut each = estimate.clone();
        each.rows /= builds.len() as f64;
        let joins = builds.into_iter().zip(probes).map(|(build, probe)| {
            self.key_estimates.insert(build, key_estimates.clone());
            let join = Box::new(spec.clone());
            let input = Input::ShuffleJoin { probe, build, join, broadcast_limit };
            Stream::new(input, output.clone(), each.clone()).with_remark(reason.clone())
        });
        Ok(Stream::union(joins.collect(), output.clone(), estimate))
    }

    fn warn_of_product(&self, join: &dag::Join, left_rows: f64, right_rows: f64) {
        let is_large = left_rows.min(right_rows) >= LARGE_PRODUCT.0
            && left_rows * right_rows >= LARGE_PRODUCT.1;
        if is_large && join.is_product() {
            self.planning.environment.context.warnings.add(format!(
                "a join is a cross product of about {left_rows:.0} and {right_rows:.0} rows; \
                 an equality or a range between its sides would make it faster"
            ));
        }
    }

    /// The edge for `join` to probe. If it is an earlier join's, also the projection to follow.
    fn broadcast(
        &mut self,
        plan: &Plan,
        build: Stream,
        probe: &[Column],
        join: &mut dag::Join,
        read: &ColumnSet,
    ) -> (EdgeId, Option<Vec<Named>>) {
        let may_share = Shortcut::SharedHashTables.is_on()
            && build.estimate.rows <= MAX_SHARED_ROWS
            && join.searches.is_empty();
        let contents = may_share.then(|| Contents::of(plan, join, read)).flatten();
        if let Some((contents, wanted)) = &contents
            && let Some((edge, restoring)) = self.tables.reuse(contents, wanted, probe, join)
        {
            return (edge, Some(restoring));
        }
        let (keys, null_safe) =
            join.keys.iter().map(|key| (key.build.clone(), key.null_safe)).unzip();
        let columns = build.columns_in(read);
        let edge = self.end(build, columns, EdgeKind::Broadcast { keys, null_safe });
        if let Some((contents, held)) = contents {
            self.tables.add(contents, edge, held);
        }
        (edge, None)
    }
}

fn is_renamed(column: &Named) -> bool {
    column.expr.as_column() != Some(column.id)
}

fn candidate<'a>(
    plan: &'a Plan,
    stream: &Stream,
    needed: &ColumnSet,
    read: &ColumnSet,
) -> Candidate<'a> {
    let ids = |wanted: &ColumnSet| {
        stream
            .columns
            .iter()
            .map(|column| column.id)
            .filter(|&id| wanted.contains(id))
            .collect::<Vec<_>>()
    };
    let estimate = &stream.estimate;
    Candidate {
        side: Side { rows: estimate.rows, width: estimate.width(ids(needed)) },
        size: estimate.size(ids(read)),
        hashed_width: estimate.width(ids(read)),
        work: estimate.work,
        table_bytes: stream.branches.iter().map(|branch| branch.table_bytes).fold(0.0, f64::max),
        hint: plan.hint(),
    }
}

fn physical_kind(kind: JoinKind, hash_left: bool) -> dag::JoinKind {
    match (kind, hash_left) {
        (JoinKind::Inner, _) => dag::JoinKind::Inner,
        (JoinKind::Full, _) => dag::JoinKind::FullOuter,
        (JoinKind::Left, false) | (JoinKind::Right, true) => dag::JoinKind::ProbeOuter,
        (JoinKind::Left, true) | (JoinKind::Right, false) => dag::JoinKind::BuildOuter,
        (JoinKind::Semi, false) => dag::JoinKind::ProbeSemi,
        (JoinKind::Semi, true) => dag::JoinKind::BuildSemi,
        (JoinKind::Anti, false) => dag::JoinKind::ProbeAnti,
        (JoinKind::Anti, true) => dag::JoinKind::BuildAnti,
        (JoinKind::Mark(mark), _) => dag::JoinKind::ProbeMark(mark),
        (JoinKind::Single, _) => dag::JoinKind::ProbeSingle,
    }
}

fn join_key(key: &EquiKey, hash_left: bool) -> JoinKey {
    let (probe, build) = if hash_left { (key.right, key.left) } else { (key.left, key.right) };
    let null_safe = key.null_safe;
    // A probe key that is a bare column can have a runtime filter.
    if let ExprKind::Cast(narrow) = &probe.kind
        && let Some(build) = narrowed(build, &narrow.ty).filter(|_| !null_safe)
    {
        return JoinKey { probe: (**narrow).clone(), build, null_safe };
    }
    JoinKey { probe: probe.clone(), build: build.clone(), null_safe }
}

/// An integer as one of a narrower type, or NULL where it does not fit.
fn narrowed(wide: &Expr, ty: &HiveType) -> Option<Expr> {
    let highest: i64 = match ty {
        _ if !wide.ty.is_integer() || wide.ty <= *ty || wide.is_volatile() => return None,
        HiveType::TinyInt => i8::MAX.into(),
        HiveType::SmallInt => i16::MAX.into(),
        HiveType::Int => i32::MAX.into(),
        _ => return None,
    };
    let bound = |test, bound| {
        Expr::compare(test, wide.clone(), Expr::literal(Value::Int(bound), wide.ty.clone()))
    };
    let fits = Expr::and(vec![
        bound(Comparison::GreaterOrEqual, -highest - 1),
        bound(Comparison::LessOrEqual, highest),
    ]);
    let kind =
        ExprKind::Case(vec![(fits, wide.clone().cast(ty))], Box::new(Expr::null(ty.clone())));
    Some(Expr { kind, ty: ty.clone() })
}
