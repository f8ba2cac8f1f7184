//! TABLESAMPLE.

use skep_catalog::{Table, TableKind};
use skep_dag::{Comparison, Expr, Limit};
use skep_parser::ast::{self, Sample};
use skep_types::{HiveType, Result, Value, codes};

use super::binder::Binder;
use super::errors::mistake;
use super::literal::integer;
use super::scope::{Relation, Scope};
use crate::plan::{BucketSample, Plan, Scan};

impl Binder<'_> {
    pub(super) fn sample(&mut self, input: Relation, sample: Option<&Sample>) -> Result<Relation> {
        let Relation { mut plan, mut scope } = input;
        plan = match (sample, &mut plan) {
            (None, _) => plan,
            (Some(Sample::Rows(count)), _) => {
                Plan::Limit(Box::new(plan), Limit { offset: 0, count: Some(*count) })
            }
            (Some(Sample::Bucket { bucket, of, on }), Plan::Scan(scan)) => {
                let sample = BucketSample { index: bucket - 1, count: *of };
                let test = self.bucket_test(scan, &mut scope, sample, on)?;
                plan.filter(vec![test])
            }
            (Some(Sample::Percent(percent)), Plan::Scan(_)) => {
                self.share_of(plan, percent / 100.0)?
            }
            (Some(Sample::Bytes(bytes)), Plan::Scan(scan)) => {
                let share = *bytes as f64 / self.stored_bytes(&scan.table)?.max(1) as f64;
                self.share_of(plan, share)?
            }
            _ => {
                return Err(mistake(
                    codes::SAMPLE_RESTRICTION,
                    "a view or CTE can be sampled only by ROWS",
                ));
            }
        };
        Ok(Relation { plan, scope })
    }

    /// Rows are picked by their hash. Hive also skips the other buckets' files, but only those of an
    /// external table.
    fn bucket_test(
        &mut self,
        scan: &mut Scan,
        scope: &mut Scope,
        sample: BucketSample,
        on: &[ast::Expr],
    ) -> Result<Expr> {
        let mut own_keys = Vec::new();
        for name in scan.table.bucketing.iter().flat_map(|bucketing| &bucketing.columns) {
            own_keys.extend(scope.find(None, name)?.map(|entry| entry.value.clone()));
        }
        let mut keys = self.with_scope(scope, |binder| binder.exprs(on))?;
        if keys.is_empty() && own_keys.is_empty() {
            let table = &scan.table.name;
            return Err(mistake(
                codes::SAMPLE_COLUMN_NOT_FOUND,
                format!("{table} has no buckets, so BUCKET needs ON"),
            ));
        }
        if keys.is_empty() {
            keys.clone_from(&own_keys);
        }
        let buckets = scan.table.bucketing.as_ref().map_or(1, |bucketing| bucketing.count);
        let lines_up = buckets.is_multiple_of(sample.count) || sample.count.is_multiple_of(buckets);
        if keys == own_keys && lines_up && scan.table.kind == TableKind::External {
            scan.bucket_sample = Some(sample);
        }
        let function = if scan.table.bucketing_version() == 2 { "murmur_hash" } else { "hash" };
        let hash = self.scalar(function, keys)?;
        let positive = self.scalar("&", vec![hash, integer(i32::MAX.into(), HiveType::Int)])?;
        let bucket =
            self.scalar("%", vec![positive, integer(sample.count.into(), HiveType::BigInt)])?;
        self.compare(Comparison::Equal, bucket, integer(sample.index.into(), HiveType::BigInt))
    }

    /// Hive takes whole blocks of its file system. Here each row is picked by chance.
    fn share_of(&self, plan: Plan, share: f64) -> Result<Plan> {
        if share >= 1.0 {
            return Ok(plan);
        }
        let seed = self.env.context.settings.integer(&super::settings::SAMPLE_SEED);
        let chance = self.scalar("rand", vec![integer(seed, HiveType::BigInt)])?;
        let share = Expr::literal(Value::double(share), HiveType::Double);
        Ok(plan.filter(vec![self.compare(Comparison::Less, chance, share)?]))
    }

    fn stored_bytes(&self, table: &Table) -> Result<u64> {
        Ok(self.env.tables.plan_scan(&crate::partitions::whole(table, self.env))?.bytes)
    }
}
