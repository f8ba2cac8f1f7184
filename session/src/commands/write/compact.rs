//! Compactions: ALTER TABLE ... COMPACT, and those that follow a write by themselves.

use std::sync::Arc;

use skep_catalog::{CompactionReport, Partition, Table, TableName};
use skep_parser::ast::{ObjectName, PartitionSpec};
use skep_planner::Tables;
use skep_tables::{Ability, Change, Compaction};
use skep_types::{Error, ErrorKind, Result, codes};

use crate::commands::Command;
use crate::commands::names::expect_stored;

/// How often a compaction that was asked for begins again, because another was faster.
const MOST_ATTEMPTS: usize = 5;

impl Command<'_> {
    /// Of the `properties`, those that start with `tblprops.` say how the new files are written.
    pub(in crate::commands) fn compact(
        &self,
        name: &ObjectName,
        spec: Option<&PartitionSpec>,
        kind: &str,
        properties: &[(String, String)],
    ) -> Result<()> {
        let table = self.read_table(&self.tables(), name)?;
        expect_stored(&table, name)?;
        self.site.format(&table).require(Ability::Compact)?;
        let kind = match kind.to_ascii_lowercase().as_str() {
            "major" => Compaction::Major,
            "minor" => Compaction::Minor,
            "rebalance" => return Err(Error::unsupported("COMPACT 'rebalance'")),
            _ => {
                let message = format!("a compaction is 'major' or 'minor', and not '{kind}'");
                return Err(Error::semantic(message).with_code(codes::INVALID_COMPACTION_TYPE));
            }
        };
        let partitions = self.selected_partitions(&table, spec)?;
        let values = Vec::from_iter(partitions.into_iter().map(|partition| partition.values));
        let attempt = || self.compact_partitions(&table.name, &values, kind, properties);
        for _ in 1..MOST_ATTEMPTS {
            match attempt() {
                Err(error) if error.kind == ErrorKind::Conflict => {}
                outcome => return outcome,
            }
        }
        attempt()
    }

    /// The statement has committed, so whatever happens here does not make it fail.
    pub(super) fn compact_crowded(&self) {
        for (name, values) in self.site.take_crowded() {
            match self.compact_partitions(&name, &values, Compaction::AsNeeded, &[]) {
                Err(error) if !matches!(error.kind, ErrorKind::Conflict | ErrorKind::Cancelled) => {
                    self.context.warnings.add(format!("{name} could not be compacted: {error}"));
                }
                _ => {}
            }
        }
    }

    /// `values` are those of the partitions, if the table has any.
    fn compact_partitions(
        &self,
        name: &TableName,
        values: &[Vec<String>],
        kind: Compaction,
        properties: &[(String, String)],
    ) -> Result<()> {
        let (started, mut turn, tables) = (jiff::Timestamp::now(), self.site.turn(), self.tables());
        let gone = || Error::conflict(format!("{name} was dropped while it was compacted"));
        let mut table = Arc::unwrap_or_clone(tables.table(name)?.ok_or_else(gone)?);
        let own = properties
            .iter()
            .filter_map(|(key, value)| Some((key.strip_prefix("tblprops.")?, value)));
        table.properties.extend(own.map(|(key, value)| (key.into(), value.clone())));
        turn.take_to_compact(&table)?;
        let found =
            self.catalog.partitions(&table, if table.is_partitioned() { values } else { &[] })?;
        let partitions: Vec<Option<&Partition>> =
            found.iter().map(Some).chain((!table.is_partitioned()).then_some(None)).collect();
        let mut workspace = self.site.workspace();
        let rewrites =
            self.site.format(&table).plan_compaction(kind, &partitions, &mut workspace)?;
        tables.release()?;
        let (mut done, mut reports) = (Vec::new(), Vec::new());
        for rewrite in rewrites {
            let (dag, mut written) = (&rewrite.dag, Vec::new());
            if !dag.vertices.is_empty() {
                let ran = self.job.runner.run(dag, self.context, &Arc::default(), &mut |_| Ok(()));
                written.extend(
                    ran.map_err(|error| turn.explain(error))?.written.into_values().flatten(),
                );
            }
            reports.push(report(&table, &rewrite.values, rewrite.kind, started));
            done.push((rewrite, written));
        }
        drop((tables, turn));
        if !done.is_empty() {
            let mut commit = self.begin(std::slice::from_ref(name))?;
            let mut current = commit.table(name)?.ok_or_else(gone)?;
            crate::commands::storage::refresh_columns(&mut current, self.job)?;
            self.change(&mut commit, &current, Change::Compact(&table, done))?;
            commit.finish_with(workspace)?;
        }
        let ended = Some(jiff::Timestamp::now().as_millisecond());
        reports.iter_mut().for_each(|report| report.ended = ended);
        self.catalog.note_compactions(reports, self.context)
    }
}

fn report(
    table: &Table,
    values: &[String],
    kind: Compaction,
    started: jiff::Timestamp,
) -> CompactionReport {
    CompactionReport {
        database: table.name.database.clone(),
        table: table.name.table.clone(),
        partition: table.is_partitioned().then(|| table.partition_name(values)),
        kind: if kind == Compaction::Major { "MAJOR" } else { "MINOR" }.into(),
        state: "succeeded".into(),
        started: Some(started.as_millisecond()),
        ..CompactionReport::default()
    }
}
