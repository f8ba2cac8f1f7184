//! Columns, buckets and skew as they are declared, and what a table must satisfy.

use std::collections::HashSet;

use skep_catalog::{Bucketing, Skew, Table, TableColumn};
use skep_parser::ast::{self, ExprKind, Ident, Literal};
use skep_planner::bind::bind_spelled_type;
use skep_types::{Error, Field, HiveType, Result, codes};

use super::names::nearest;

const VIRTUAL_COLUMNS: [&str; 6] = [
    "input__file__name",
    "block__offset__inside__file",
    "row__offset__inside__block",
    "raw__data__size",
    "row__id",
    "grouping__id",
];

pub(super) fn declared(columns: &[ast::ColumnDef]) -> Result<Vec<TableColumn>> {
    let column = |definition: &ast::ColumnDef| {
        let (name, span) = (definition.name.lower(), definition.name.span.clone());
        if VIRTUAL_COLUMNS.contains(&name.as_str()) || name.is_empty() {
            let message = format!("Invalid column name '{name}': the name is reserved");
            return Err(Error::semantic(message).with_code(codes::INVALID_COLUMN_NAME).at(span));
        }
        if name.contains(['.', ':']) {
            return Err(Error::semantic("a column's name cannot hold '.' or ':'").at(span));
        }
        let ty = bind_spelled_type(&definition.data_type).map_err(|error| error.at(span))?;
        Ok(TableColumn { comment: definition.comment.clone(), ..TableColumn::new(name, ty) })
    };
    columns.iter().map(column).collect()
}

/// A query's columns as those of a table or view.
pub(super) fn of_query(fields: &[Field]) -> Vec<TableColumn> {
    fields.iter().map(|field| TableColumn::new(&field.name, field.ty.clone())).collect()
}

/// The position of the column that `name` names.
pub(super) fn position(columns: &[TableColumn], name: &Ident) -> Result<usize> {
    let lower = name.lower();
    columns.iter().position(|column| column.name == lower).ok_or_else(|| {
        let hint = nearest(&lower, columns.iter().map(|column| &column.name));
        let error = Error::semantic(format!("Invalid column reference '{lower}'{hint}"));
        error.with_code(codes::INVALID_COLUMN).at(name.span.clone())
    })
}

/// Names of distinct columns among `columns`.
pub(super) fn distinct_names<'a>(
    columns: &[TableColumn],
    names: impl IntoIterator<Item = &'a Ident>,
) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for name in names {
        let column = &columns[position(columns, name)?].name;
        if found.contains(column) {
            return Err(duplicate(column).at(name.span.clone()));
        }
        found.push(column.clone());
    }
    Ok(found)
}

fn duplicate(name: &str) -> Error {
    Error::semantic(format!("Duplicate column name: {name}"))
        .with_code(codes::DUPLICATE_COLUMN_NAMES)
}

pub(super) fn check_distinct<'a>(columns: impl IntoIterator<Item = &'a TableColumn>) -> Result<()> {
    let mut seen = HashSet::new();
    let repeated = columns.into_iter().find(|column| !seen.insert(&column.name));
    repeated.map_or(Ok(()), |column| Err(duplicate(&column.name)))
}

/// What holds of every table, after CREATE and after each ALTER.
pub(super) fn check_table(table: &Table) -> Result<()> {
    let has = |name: &String| table.columns.iter().any(|column| column.name == *name);
    if table.columns.is_empty() {
        return Err(Error::semantic(format!("{} needs at least one column", table.name)));
    }
    if let Some(key) = table.partition_keys.iter().find(|key| has(&key.name)) {
        let message = format!("{} is a partition key, so it cannot also be a column", key.name);
        return Err(Error::semantic(message).with_code(codes::COLUMN_REPEATED_IN_PARTITIONING_COLS));
    }
    check_distinct(table.all_columns())?;
    if let Some(key) = table.partition_keys.iter().find(|key| key.ty.is_complex()) {
        let message = format!("the partition key {} must be of a primitive type", key.name);
        return Err(Error::semantic(message).with_code(codes::PARTITION_COLUMN_NON_PRIMITIVE));
    }
    if let Some(column) = table.all_columns().find(|c| !table.is_view() && has_void(&c.ty)) {
        return Err(Error::semantic(format!(
            "the column {} has no type; give its NULL one with CAST",
            column.name
        )));
    }
    let bucketed = table.bucketing.iter().flat_map(|bucketing| {
        bucketing.columns.iter().chain(bucketing.sorted_by.iter().map(|(name, _)| name))
    });
    match bucketed.into_iter().find(|name| !has(name)) {
        None => Ok(()),
        Some(name) => Err(Error::semantic(format!(
            "{} is clustered or sorted by {name}, so it must keep that column",
            table.name
        ))),
    }
}

fn has_void(ty: &HiveType) -> bool {
    match ty {
        HiveType::Void => true,
        HiveType::Array(element) => has_void(element),
        HiveType::Map(key, value) => has_void(key) || has_void(value),
        HiveType::Struct(fields) => fields.iter().any(|field| has_void(&field.ty)),
        HiveType::Union(variants) => variants.iter().any(has_void),
        _ => false,
    }
}

pub(super) fn bucketing(columns: &[TableColumn], buckets: &ast::Buckets) -> Result<Bucketing> {
    let sorted = distinct_names(columns, buckets.sorted_by.iter().map(|key| &key.name))?;
    // Hive's files have NULLs first when ascending and last when descending, and no other way.
    if let Some(key) = buckets.sorted_by.iter().find(|k| k.nulls_first == Some(k.descending)) {
        let message = "SORTED BY allows only ASC NULLS FIRST and DESC NULLS LAST";
        return Err(Error::semantic(message).at(key.name.span.clone()));
    }
    Ok(Bucketing {
        columns: distinct_names(columns, &buckets.columns)?,
        count: bucket_count(buckets.count)?,
        sorted_by: sorted.into_iter().zip(buckets.sorted_by.iter().map(|k| k.descending)).collect(),
    })
}

pub(super) fn bucket_count(count: u32) -> Result<u32> {
    // A file's name has six digits for its bucket.
    const MAX_BUCKETS: u32 = 1_000_000;
    match count {
        1..=MAX_BUCKETS => Ok(count),
        _ => Err(Error::semantic(format!("a table has from 1 to {MAX_BUCKETS} buckets"))),
    }
}

pub(super) fn skew(columns: &[TableColumn], skew: &ast::Skew) -> Result<Skew> {
    let columns = distinct_names(columns, &skew.columns)?;
    if skew.values.iter().any(|row| row.len() != columns.len()) {
        let count = columns.len();
        return Err(Error::semantic(format!("each skewed value must have {count} part(s)")));
    }
    let text = |value: &ast::Expr| match &value.kind {
        ExprKind::Literal(Literal::Boolean(value)) => value.to_string(),
        ExprKind::Literal(
            Literal::Number { text, .. }
            | Literal::String(text)
            | Literal::Date(text)
            | Literal::Timestamp(text)
            | Literal::TimestampLocalTz(text),
        ) => text.clone(),
        _ => "null".into(),
    };
    let values = skew.values.iter().map(|row| row.iter().map(text).collect()).collect();
    Ok(Skew { columns, values, as_directories: skew.as_directories })
}
