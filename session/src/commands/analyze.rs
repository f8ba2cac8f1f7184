//! ANALYZE TABLE: counting rows and values, for the planner's estimates.

use std::collections::HashMap;

use skep_catalog::{ColumnStatistics, Partition, Statistics, Table, TableColumn};
use skep_parser::ast::Analyze;
use skep_planner::Tables;
use skep_tables::{Contents, Part};
use skep_types::{Error, HiveType, Result, Value};

use super::names::{expect_stored, quoted};
use super::{Command, columns, generated};

impl Command<'_> {
    pub(super) fn analyze(&self, analyze: &Analyze) -> Result<()> {
        let tables = self.tables();
        let table = self.read_table(&tables, &analyze.table)?;
        expect_stored(&table, &analyze.table)?;
        table.check_supported()?;
        let partitions = self.selected_partitions(&table, analyze.partition.as_ref())?;
        let columns = chosen_columns(&table, analyze)?;
        // All that NOSCAN finds is the size of the files, which is never taken from the catalog.
        if analyze.no_scan || self.job.checking {
            return Ok(());
        }
        let parts = tables.snapshot(&table)?.parts(&table, &each(&table, &partitions))?;
        tables.release()?;
        let mut counts = HashMap::new();
        for (partition, part) in each(&table, &partitions).into_iter().zip(parts) {
            let values = partition.map(|partition| partition.values.clone());
            counts.insert(values, (self.count(&table, partition, &part, &columns)?, part.contents));
        }
        drop(tables);

        let (mut commit, mut current) = self.change_table(&analyze.table)?;
        if current.columns != table.columns {
            return Err(Error::conflict(format!("{} was changed meanwhile", table.name)));
        }
        let values = Vec::from_iter(partitions.into_iter().map(|partition| partition.values));
        let partitions = commit.partitions(&current, &values)?;
        let snapshot = self.site.format(&current).snapshot()?;
        let mut now = snapshot.parts(&current, &each(&current, &partitions))?.into_iter();
        let mut still_true = |values: Option<Vec<String>>, location: &str| {
            let (now, (counted, then)) = (now.next()?, counts.remove(&values)?);
            self.is_unchanged(location, &then, &now.contents).then_some(counted)
        };
        if !current.is_partitioned()
            && let Some(counted) = still_true(None, &current.location)
        {
            update(&mut current.statistics, counted);
            commit.put_table(&current);
        }
        for mut partition in partitions {
            if let Some(counted) = still_true(Some(partition.values.clone()), &partition.location) {
                update(&mut partition.statistics, counted);
                commit.put_partition(&current, partition)?;
            }
        }
        commit.counted = true;
        commit.finish()
    }

    /// Hive answers queries from what is counted, so a count that a write has overtaken is dropped.
    fn is_unchanged(&self, location: &str, counted: &Contents, now: &Contents) -> bool {
        let is_same = now.looks_like(counted);
        if !is_same {
            self.context.warnings.add(format!("{location} was written while it was counted"));
        }
        is_same
    }

    fn count(
        &self,
        table: &Table,
        partition: Option<&Partition>,
        part: &Part,
        columns: &[&TableColumn],
    ) -> Result<Statistics> {
        let mut items = vec!["count(1)".to_owned()];
        items.extend(columns.iter().flat_map(|column| measures(column)));
        let tables = self.tables();
        let bound = self.select_from(
            &tables,
            generated::source(table, partition),
            part.snapshot.clone(),
            &items,
        )?;
        let plan = self.job.plan(bound.query, vec![None], &tables)?;
        let mut row = Vec::new();
        self.job.run(&plan.dag, &mut |batch| {
            let cells = batch.columns.iter().zip(&bound.fields);
            row.extend(cells.flat_map(|(array, field)| Value::all_from_array(array, &field.ty)));
            Ok(())
        })?;
        let Some((rows, row)) = row.split_first() else {
            return Err(Error::internal("an aggregate gave no row"));
        };
        let rows = whole(rows).unwrap_or_default();
        let measured = columns.iter().zip(row.as_chunks().0);
        let columns = measured.map(|(c, row)| (c.name.clone(), summary(rows, row))).collect();
        Ok(Statistics { rows, bytes: part.contents.bytes(), columns })
    }
}

/// The partitions, or the whole of a table that has no keys.
fn each<'a>(table: &Table, partitions: &'a [Partition]) -> Vec<Option<&'a Partition>> {
    partitions.iter().map(Some).chain((!table.is_partitioned()).then_some(None)).collect()
}

fn chosen_columns<'a>(table: &'a Table, analyze: &Analyze) -> Result<Vec<&'a TableColumn>> {
    let chosen: Vec<_> = match analyze.columns.as_deref() {
        None => Vec::new(),
        Some([]) => table.columns.iter().collect(),
        Some(names) => {
            let column = |name| Ok(&table.columns[columns::position(&table.columns, name)?]);
            names.iter().map(column).collect::<Result<_>>()?
        }
    };
    Ok(chosen.into_iter().filter(|column| !column.ty.is_complex()).collect())
}

/// The aggregates that [`summary`] reads.
fn measures(column: &TableColumn) -> [String; 7] {
    let (name, ty) = (quoted(&column.name), &column.ty);
    let ordered = ty.is_numeric() || ty.is_temporal();
    let sized = ty.is_text() || *ty == HiveType::Binary;
    [
        (true, format!("count({name})")),
        (true, format!("approx_distinct({name})")),
        (ordered, format!("min({name})")),
        (ordered, format!("max({name})")),
        (sized, format!("avg(octet_length({name}))")),
        (sized, format!("max(octet_length({name}))")),
        (*ty == HiveType::Boolean, format!("count(if({name}, 1, NULL))")),
    ]
    .map(|(applies, measure)| if applies { measure } else { "NULL".into() })
}

fn summary(rows: u64, measured: &[Value; 7]) -> ColumnStatistics {
    let [present, distinct, min, max, average_length, max_length, trues] = measured;
    let present = whole(present).unwrap_or_default();
    ColumnStatistics {
        nulls: rows - present,
        distinct: whole(distinct).unwrap_or_default().min(present),
        range: (!min.is_null()).then(|| (min.clone(), max.clone())),
        average_length: average_length.as_double(),
        max_length: whole(max_length),
        trues: whole(trues),
    }
}

fn whole(value: &Value) -> Option<u64> {
    value.as_int().map(i64::unsigned_abs)
}

/// What was counted earlier of other columns stays, if the data seems to be the same.
fn update(stored: &mut Option<Statistics>, mut counted: Statistics) {
    let same = stored.take().filter(|old| (old.rows, old.bytes) == (counted.rows, counted.bytes));
    for (name, column) in same.into_iter().flat_map(|old| old.columns) {
        counted.columns.entry(name).or_insert(column);
    }
    *stored = Some(counted);
}
