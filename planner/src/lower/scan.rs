//! A scan of the files that partition pruning leaves.

use skep_dag::Input;
use skep_types::{Error, Result, codes};

use super::state::Lowering;
use super::stream::Stream;
use crate::partitions::{pruning_terms, row_filters};
use crate::plan::{ColumnSet, Plan, Scan};
use crate::settings::NO_PARTITION_FILTER;

impl Lowering<'_, '_> {
    pub(super) fn scan(&mut self, node: &Plan, scan: &Scan, needed: &ColumnSet) -> Result<Stream> {
        self.check_partition_filter(scan)?;
        let filters = row_filters(scan);
        let tested = ColumnSet::read_by(&filters);
        let mut columns = scan.columns.clone();
        columns.retain(|c| needed.contains(c.column.id) || tested.contains(c.column.id));
        let passed = columns.iter().map(|c| c.column.clone()).filter(|c| needed.contains(c.id));
        let passed: Vec<_> = passed.collect();
        let input = skep_dag::Scan {
            table: scan.table.name.to_string(),
            columns,
            output: passed.iter().map(|column| column.id).collect(),
            wanted: self.wanted.of_scan(scan),
            filters,
            runtime_filters: Vec::new(),
            partitions: self.planning.estimator.listing(scan)?.partitions.clone(),
        };
        let estimate = self.estimate(node, Vec::new())?;
        Ok(Stream::new(Input::Scan(Box::new(input)), passed, estimate)
            .with_remark(scan.alias.clone()))
    }

    fn check_partition_filter(&self, scan: &Scan) -> Result<()> {
        let settings = self.planning.settings();
        // In Hive, `hive.mapred.mode` overrides each strict check once it is set.
        let (strict, cause) = match settings.get("hive.mapred.mode") {
            Some(mode) => (mode == "strict", "hive.mapred.mode=strict".to_owned()),
            None => (
                settings.boolean(&NO_PARTITION_FILTER),
                format!("{}=true", NO_PARTITION_FILTER.key),
            ),
        };
        let is_unnamed = self.planning.views_read.iter().any(|view| view.name == scan.table.name);
        if !strict || is_unnamed || !scan.table.is_partitioned() || !pruning_terms(scan).is_empty()
        {
            return Ok(());
        }
        let keys: Vec<_> = scan.table.partition_keys.iter().map(|key| &*key.name).collect();
        let message = format!(
            "no partition filter for {} (alias {}): {cause} requires a condition on {}",
            scan.table.name,
            scan.alias,
            keys.join(" or ")
        );
        Err(Error::semantic(message).with_code(codes::NO_PARTITION_PREDICATE))
    }
}
