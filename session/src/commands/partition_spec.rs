//! Which partitions a `PARTITION (...)` clause means.

use std::cmp::Ordering;

use skep_catalog::{DEFAULT_PARTITION, Partition, Table, TableColumn};
use skep_parser::ast::{self, BinaryOp, Ident, PartitionFilter, PartitionSpec};
use skep_planner::bind::partition_value;
use skep_tables::settings::NULL_PARTITION;
use skep_tables::{named, whole_match};
use skep_types::{Error, HiveType, Result, codes};

use super::Command;

/// A test of one key's stored text.
type Condition<'a> = Box<dyn Fn(&str) -> bool + 'a>;

impl Command<'_> {
    /// For each key of the table, the value that the spec gives it, if any.
    pub(super) fn spec_values(
        &self,
        table: &Table,
        spec: &PartitionSpec,
    ) -> Result<Vec<Option<String>>> {
        let mut values = vec![None; table.partition_keys.len()];
        for (index, column) in spec.columns.iter().enumerate() {
            let key = key_position(table, &column.name)?;
            if spec.columns[..index].iter().any(|other| other.name.lower() == column.name.lower()) {
                let message = format!("the partition key {} is given twice", column.name);
                return Err(Error::semantic(message).at(column.name.span.clone()));
            }
            let ty = &table.partition_keys[key].ty;
            values[key] =
                column.value.as_ref().map(|value| self.key_text(value, ty)).transpose()?;
        }
        Ok(values)
    }

    /// The values of a spec that must name one partition.
    pub(super) fn full_values(&self, table: &Table, spec: &PartitionSpec) -> Result<Vec<String>> {
        let values = self.spec_values(table, spec)?.into_iter().zip(&table.partition_keys);
        let required = |(value, key): (Option<String>, &TableColumn)| {
            let message = format!("the partition needs a value for {}", key.name);
            value.ok_or_else(|| {
                Error::semantic(message).with_code(codes::INVALID_PARTITION).at(spec.span.clone())
            })
        };
        values.map(required).collect()
    }

    /// [`Self::full_values`], for a partition that is added or renamed.
    pub(super) fn unreserved_values(
        &self,
        table: &Table,
        spec: &PartitionSpec,
    ) -> Result<Vec<String>> {
        let values = named(table, &self.full_values(table, spec)?);
        let reserved = self.context.settings.text(&NULL_PARTITION);
        if values.iter().any(|value| value.contains(reserved)) {
            let error =
                Error::semantic(format!("{reserved} is reserved for rows whose key is NULL"));
            return Err(error.with_code(codes::RESERVED_PART_VAL).at(spec.span.clone()));
        }
        Ok(values)
    }

    pub(super) fn named_partition(&self, table: &Table, spec: &PartitionSpec) -> Result<Partition> {
        Ok(self.named_partitions(table, spec)?.remove(0))
    }

    /// One for each spelling of the values, and at least one.
    fn named_partitions(&self, table: &Table, spec: &PartitionSpec) -> Result<Vec<Partition>> {
        let values = named(table, &self.full_values(table, spec)?);
        match self.site.equal_partitions(table, &values)? {
            found if !found.is_empty() => Ok(found),
            // Which partitions a script's earlier statements make is not known without their data.
            _ if self.job.checking => Ok(vec![table.new_partition(values, self.now())]),
            _ => {
                let name = table.partition_name(&values);
                let message = format!("Partition not found: {name} in {}", table.name);
                Err(Error::semantic(message)
                    .with_code(codes::INVALID_PARTITION)
                    .at(spec.span.clone()))
            }
        }
    }

    /// All the partitions that a spec matches. One that names a single partition must find it.
    pub(super) fn selected_partitions(
        &self,
        table: &Table,
        spec: Option<&PartitionSpec>,
    ) -> Result<Vec<Partition>> {
        let Some(spec) = spec else { return self.catalog.all_partitions(table) };
        let wanted = self.spec_values(table, spec)?;
        if wanted.iter().all(Option::is_some) {
            return self.named_partitions(table, spec);
        }
        self.catalog.partitions(table, &self.matching_values(table, &wanted)?)
    }

    pub(super) fn matching_values(
        &self,
        table: &Table,
        wanted: &[Option<String>],
    ) -> Result<Vec<Vec<String>>> {
        let mut all = self.catalog.partition_values(table, &[])?;
        all.retain(|values| self.has_values(table, values, wanted));
        Ok(all)
    }

    /// Whether a partition's values mean what is wanted of each key, if anything is.
    pub(super) fn has_values(
        &self,
        table: &Table,
        values: &[String],
        wanted: &[Option<String>],
    ) -> bool {
        let mut parts = wanted.iter().zip(values).zip(&table.partition_keys);
        parts.all(|((wanted, value), key)| {
            let meaning = |text| self.site.meaning(text, key);
            wanted.iter().all(|wanted| wanted == value || meaning(wanted) == meaning(value))
        })
    }

    /// Those of `candidates` for which every condition holds.
    pub(super) fn filtered(
        &self,
        table: &Table,
        filter: &PartitionFilter,
        mut candidates: Vec<Vec<String>>,
    ) -> Result<Vec<Vec<String>>> {
        for (name, operator, bound) in &filter.conditions {
            let key = key_position(table, name)?;
            let passes = self.condition(&table.partition_keys[key].ty, *operator, bound)?;
            candidates.retain(|values| passes(&values[key]));
        }
        Ok(candidates)
    }

    fn condition<'c>(
        &'c self,
        ty: &'c HiveType,
        operator: BinaryOp,
        bound: &ast::Expr,
    ) -> Result<Condition<'c>> {
        if operator == BinaryOp::Like {
            let pattern = regex::escape(&self.key_text(bound, &HiveType::String)?);
            let pattern = whole_match(&pattern.replace('%', ".*").replace('_', "."))?;
            return Ok(Box::new(move |text| pattern.is_match(text)));
        }
        let accepts = match operator {
            BinaryOp::NotEq => Ordering::is_ne,
            BinaryOp::Lt => Ordering::is_lt,
            BinaryOp::LtEq => Ordering::is_le,
            BinaryOp::Gt => Ordering::is_gt,
            BinaryOp::GtEq => Ordering::is_ge,
            _ => Ordering::is_eq,
        };
        let limit = self.key_text(bound, ty)?;
        if limit == DEFAULT_PARTITION {
            if !matches!(operator, BinaryOp::Eq | BinaryOp::NotEq) {
                let error = Error::semantic("only = and != apply to the default partition");
                return Err(error.at(bound.span.clone()));
            }
            return Ok(Box::new(move |text| accepts(text.cmp(DEFAULT_PARTITION))));
        }
        let typed_limit = self.site.key_value(&limit, ty)?;
        Ok(Box::new(move |text| match self.site.key_value(text, ty) {
            _ if text == limit => accepts(Ordering::Equal),
            Ok(value) if !value.is_null() && !typed_limit.is_null() => {
                accepts(value.cmp(&typed_limit))
            }
            _ => false,
        }))
    }

    fn key_text(&self, value: &ast::Expr, ty: &HiveType) -> Result<String> {
        partition_value(value, ty, self.job.environment(&self.tables()))
    }
}

pub(super) fn check_partitioned(table: &Table) -> Result<()> {
    match table.is_partitioned() {
        true => Ok(()),
        false => Err(Error::semantic(format!("{} is not partitioned", table.name))
            .with_code(codes::TABLE_NOT_PARTITIONED)),
    }
}

pub(super) fn key_position(table: &Table, name: &Ident) -> Result<usize> {
    check_partitioned(table).map_err(|error| error.at(name.span.clone()))?;
    let keys: Vec<_> = table.partition_keys.iter().map(|key| key.name.as_str()).collect();
    keys.iter().position(|key| *key == name.lower()).ok_or_else(|| {
        let (table, keys) = (&table.name, keys.join(", "));
        let message = format!("{name} is not a partition key of {table}, which has {keys}");
        Error::semantic(message).with_code(codes::NONEXISTPARTCOL).at(name.span.clone())
    })
}
