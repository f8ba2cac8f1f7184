//! Adding, changing, replacing and dropping columns. No file is rewritten.

use skep_catalog::{ConstraintKind, Table, TableColumn};
use skep_parser::ast::{AlterAction, ChangeColumn, ColumnPosition};
use skep_tables::Commit;
use skep_tables::settings::CHECK_TYPE_CHANGES;
use skep_types::{Error, HiveType, Result, codes};

use crate::commands::columns::{declared, position};
use crate::commands::settings::SCHEMA_EVOLUTION;
use crate::commands::{Command, storage};

impl Command<'_> {
    pub(super) fn alter_columns(&self, table: &mut Table, action: &AlterAction) -> Result<()> {
        let before = table.columns.clone();
        let mut reordered = false;
        match action {
            AlterAction::AddColumns { columns, .. } => table.columns.extend(declared(columns)?),
            AlterAction::ReplaceColumns { columns, .. } => table.columns = declared(columns)?,
            AlterAction::ChangeColumn(change) => {
                reordered = change.position.is_some();
                change_column(table, change)?;
            }
            AlterAction::DropColumn { name, if_exists, .. } => match position(&before, name) {
                Ok(at) if at + 1 < before.len() && !storage::is_parquet(&table.storage) => {
                    return Err(Error::semantic(format!(
                        "the files' columns are found by position, so those after {name} would \
                         read the wrong values"
                    )));
                }
                Ok(at) => _ = table.columns.remove(at),
                Err(_) if *if_exists => {}
                Err(error) => return Err(error),
            },
            AlterAction::UpdateColumns { .. } => {}
            _ => return Err(Error::semantic("this ALTER does not apply to a partition or a view")),
        }
        if storage::is_orc(&table.storage)
            && self.evolves(table)
            && (reordered || table.columns.len() < before.len())
        {
            let message = "the columns of an ORC table cannot be reordered or dropped";
            return Err(Error::semantic(message).with_code(codes::CANNOT_REORDER_COLUMNS));
        }
        if storage::has_avro_schema(table) && !matches!(action, AlterAction::UpdateColumns { .. }) {
            return Err(Error::semantic(format!(
                "the columns of {} are those of its Avro schema; change that instead",
                table.name
            )));
        }
        self.apply_serde(table)?;
        if let Some(statistics) = &mut table.statistics {
            let kept = |name: &String| {
                before
                    .iter()
                    .zip(&table.columns)
                    .any(|(old, new)| old.name == *name && old.field() == new.field())
            };
            statistics.columns.retain(|name, _| kept(name));
        }
        Ok(())
    }

    /// Whether its files are read through their own schemas, as a transactional table's always are.
    pub(super) fn evolves(&self, table: &Table) -> bool {
        table.transactional().is_some() || self.flag(&SCHEMA_EVOLUTION)
    }

    /// Brings the rest of a table into line with its new columns.
    pub(super) fn follow_columns(
        &self,
        commit: &mut Commit,
        before: &Table,
        table: &mut Table,
        action: &AlterAction,
    ) -> Result<()> {
        let Some(cascade) = cascades(action) else { return Ok(()) };
        let change =
            if let AlterAction::ChangeColumn(change) = action { Some(change) } else { None };
        if self.flag(&CHECK_TYPE_CHANGES) && !matches!(action, AlterAction::DropColumn { .. }) {
            check_types(&before.columns, &table.columns)?;
        }
        if storage::is_parquet(&table.storage)
            && table.is_partitioned()
            && table.columns.len() < before.columns.len()
            && !cascade
            && self.flag(&SCHEMA_EVOLUTION)
        {
            let message = "dropping columns of a partitioned Parquet table needs CASCADE";
            return Err(Error::semantic(message).with_code(codes::REPLACE_CANNOT_DROP_COLUMNS));
        }
        let renamed = change.map(|change| (change.old_name.lower(), change.column.name.lower()));
        self.record_former_names(table, renamed.as_ref())?;
        self.keep_constraints(table, renamed.as_ref())?;
        if let Some(change) = change {
            self.add_constraints(table, &change.constraints)?;
        }
        for mut partition in if cascade { commit.all_partitions(table)? } else { Vec::new() } {
            partition.columns = table.columns.clone();
            partition.statistics.iter_mut().for_each(|statistics| statistics.columns.clear());
            commit.put_partition(table, partition)?;
        }
        Ok(())
    }

    /// Constraints follow a renamed column, and go with a dropped one.
    fn keep_constraints(
        &self,
        table: &mut Table,
        renamed: Option<&(String, String)>,
    ) -> Result<()> {
        let mut constraints = std::mem::take(&mut table.constraints);
        for constraint in &mut constraints {
            if let Some((old, new)) = renamed {
                rename_among(&mut constraint.columns, old, new);
            }
        }
        constraints.retain(|constraint| {
            constraint.columns.iter().all(|name| table.all_columns().any(|c| c.name == *name))
        });
        for constraint in &constraints {
            if let ConstraintKind::Check(text) = &constraint.kind {
                let condition = skep_parser::parse_expr(text).map_err(Error::internal)?;
                self.check_condition(table, &condition).map_err(|error| {
                    let name = &constraint.name;
                    Error::semantic(format!("drop the constraint {name} first: {error}"))
                })?;
            }
        }
        table.constraints = constraints;
        Ok(())
    }
}

/// Whether a change of columns says CASCADE. `None` for any other change.
pub(super) fn cascades(action: &AlterAction) -> Option<bool> {
    match action {
        AlterAction::ChangeColumn(change) => Some(change.cascade),
        AlterAction::AddColumns { cascade, .. }
        | AlterAction::ReplaceColumns { cascade, .. }
        | AlterAction::DropColumn { cascade, .. }
        | AlterAction::UpdateColumns { cascade } => Some(*cascade),
        _ => None,
    }
}

fn change_column(table: &mut Table, change: &ChangeColumn) -> Result<()> {
    let at = position(&table.columns, &change.old_name)?;
    let old = table.columns.remove(at);
    if table.skew.as_ref().is_some_and(|skew| skew.columns.contains(&old.name)) {
        let message = format!("{} is skewed by {}, which cannot change", table.name, old.name);
        return Err(
            Error::semantic(message).with_code(codes::ALTER_TABLE_NOT_ALLOWED_RENAME_SKEWED_COLUMN)
        );
    }
    let mut new = declared(std::slice::from_ref(&change.column))?.remove(0);
    new.comment = new.comment.or(old.comment);
    if let Some(bucketing) = &mut table.bucketing {
        rename_among(&mut bucketing.columns, &old.name, &new.name);
        rename_among(bucketing.sorted_by.iter_mut().map(|(name, _)| name), &old.name, &new.name);
    }
    let at = match &change.position {
        None => at,
        Some(ColumnPosition::First) => 0,
        Some(ColumnPosition::After(other)) => position(&table.columns, other)? + 1,
    };
    table.columns.insert(at, new);
    Ok(())
}

fn rename_among<'a>(names: impl IntoIterator<Item = &'a mut String>, old: &str, new: &str) {
    names.into_iter().filter(|name| *name == old).for_each(|name| *name = new.into());
}

/// Hive compares the columns by position, whatever their names.
fn check_types(before: &[TableColumn], after: &[TableColumn]) -> Result<()> {
    match before.iter().zip(after).find(|(old, new)| !is_compatible(&old.ty, &new.ty)) {
        None => Ok(()),
        Some((old, new)) => Err(Error::semantic(format!(
            "{} is {}, which does not hold every {} of the column that was in its place; \
             SET {}=false allows it",
            new.name, new.ty, old.ty, CHECK_TYPE_CHANGES.key
        ))),
    }
}

/// The metastore's rule, which looks at neither lengths nor the members of complex types.
fn is_compatible(from: &HiveType, to: &HiveType) -> bool {
    use HiveType::*;
    let rank = |ty: &HiveType| match ty {
        Decimal { .. } => Some(4),
        _ => [TinyInt, SmallInt, Int, BigInt, Void, Float, Double].iter().position(|t| t == ty),
    };
    std::mem::discriminant(from) == std::mem::discriminant(to)
        || (to.is_text() && (from.is_text() || from.is_numeric() || from.is_temporal()))
        || (from.is_text() && *to == Double)
        || (from.is_numeric() && to.is_numeric() && rank(from) < rank(to))
}
