//! MSCK: making a table's partitions agree with its directories.

use skep_catalog::{Partition, Table};
use skep_parser::ast::{Msck, RelationKind};
use skep_tables::Survey;
use skep_types::Result;

use super::Command;
use super::names::expect_kind;
use crate::RowSink;

impl Command<'_> {
    pub(super) fn msck(&self, msck: &Msck, rows: &mut dyn RowSink) -> Result<()> {
        let (mut commit, table) = self.change_table(&msck.table)?;
        expect_kind(&table, RelationKind::Table, &msck.table)?;
        if self.job.checking || !table.is_partitioned() {
            return Ok(());
        }
        let Survey { unknown: mut found, mut misread, vanished } =
            self.site.format(&table).survey()?;
        let unknown = self.within_scope(&table, msck, found.keys().cloned().collect())?;
        let vanished = self.within_scope(&table, msck, vanished)?;

        let label =
            |values: &Vec<String>| format!("{}:{}", table.name.table, table.partition_name(values));
        let mut report = Vec::new();
        for (heading, list) in
            [("not in metastore", &unknown), ("missing from filesystem", &vanished)]
        {
            if !list.is_empty() {
                let labels: Vec<_> = list.iter().map(label).collect();
                report.push(format!("Partitions {heading}:\t{}", labels.join("\t")));
            }
        }
        if msck.repair {
            for values in unknown.into_iter().filter(|_| msck.add) {
                report.push(format!("Repair: Added partition to metastore {}", label(&values)));
                let location = found.remove(&values).unwrap_or_default();
                let partition = match misread.remove(&values) {
                    Some(old) => {
                        commit.drop_partition(&table, &old.values);
                        Partition { values, ..old }
                    }
                    None => self.site.new_partition(&table, values)?,
                };
                commit.put_partition(&table, Partition { location, ..partition })?;
            }
            for values in vanished.iter().filter(|_| msck.drop) {
                let name = format!("{}.{}", table.name.database, label(values));
                report.push(format!("Repair: Dropped partition from metastore {name}"));
                commit.drop_partition(&table, values);
            }
            commit.finish()?;
        } else {
            // The client may be slow to take the report.
            drop(commit);
        }
        if report.is_empty() { Ok(()) } else { rows.send_lines("result", report, self.context) }
    }

    fn within_scope(
        &self,
        table: &Table,
        msck: &Msck,
        all: Vec<Vec<String>>,
    ) -> Result<Vec<Vec<String>>> {
        if msck.partitions.is_empty() {
            return Ok(all);
        }
        let mut chosen = std::collections::BTreeSet::new();
        for filter in &msck.partitions {
            chosen.extend(self.filtered(table, filter, all.clone())?);
        }
        Ok(chosen.into_iter().collect())
    }
}
