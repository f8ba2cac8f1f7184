//! Statistics as the Metastore keeps them.
//!
//! Hive answers `count(*)`, `min` and `max` from those that are marked accurate, so only ANALYZE
//! sets the mark, and whatever may change the rows takes it off.

use serde::{Deserialize, Serialize};
use skep_types::{HiveType, Properties, TotalF64, Value};

use super::descriptor::{self, Delta, Described};
use super::objects;
use super::wire::{Node, Record, record};
use crate::{ColumnStatistics, Statistics, TableColumn};

pub(super) const ACCURATE: &str = "COLUMN_STATS_ACCURATE";
const ROWS: &str = "numRows";
const BYTES: &str = "totalSize";
const FILES: &str = "numFiles";
const RAW_BYTES: &str = "rawDataSize";

/// The properties in which a Metastore keeps statistics.
pub const STATISTICS_PROPERTIES: [&str; 5] = [ACCURATE, ROWS, BYTES, FILES, RAW_BYTES];

// The members of the union of column statistics.
const BOOLEAN: i16 = 1;
const LONG: i16 = 2;
const DOUBLE: i16 = 3;
const STRING: i16 = 4;
const BINARY: i16 = 5;
const DECIMAL: i16 = 6;
const DATE: i16 = 7;

const NANOSECONDS: i128 = 1_000_000_000;

/// What a commit does to the rows of the tables and partitions that it puts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Rows {
    Kept,
    /// They go with their directory to another place.
    Moved,
    Written,
    Counted,
}

impl Rows {
    /// The request's context. The Metastore itself lists the files that were written or counted.
    pub fn environment(self) -> Record {
        let property = match self {
            Self::Kept | Self::Moved => Some(("DO_NOT_UPDATE_STATS".into(), "true".into())),
            Self::Written => None,
            Self::Counted => Some(("STATS_GENERATED".into(), "TASK".into())),
        };
        record! { 1 => &Properties::from_iter(property) }
    }
}

pub(super) fn read_basic(properties: &Properties) -> Option<Statistics> {
    let count = |key: &str| properties.get(key)?.parse::<u64>().ok();
    let (rows, bytes) = (count(ROWS)?, count(BYTES).unwrap_or_default());
    // Hive leaves 0 in place when files are loaded.
    let is_known = rows > 0 || bytes == 0;
    is_known.then(|| Statistics { rows, bytes, ..Statistics::default() })
}

/// The columns whose statistics are marked accurate.
pub(super) fn counted_columns(properties: &Properties) -> Vec<String> {
    let state = properties.get(ACCURATE).and_then(|text| serde_json::from_str(text).ok());
    let state: serde_json::Value = state.unwrap_or_default();
    state["COLUMN_STATS"].as_object().into_iter().flat_map(|all| all.keys().cloned()).collect()
}

pub(super) fn patch_basic<T: Described>(stored: &mut Properties, delta: &Delta<T>, rows: Rows) {
    let counts = |object: &T| object.statistics().as_ref().map(|known| (known.rows, known.bytes));
    let (before, after) = (delta.before.and_then(counts), counts(delta.after));
    let restated = before.unwrap_or_default() != after.unwrap_or_default();
    let shape = |object: &T| Vec::from_iter(object.columns().iter().map(|c| c.ty.clone()));
    let reread = (rows != Rows::Moved && delta.changed(T::location).is_some())
        || delta.changed(T::storage).is_some()
        || delta.before.is_some_and(|before| !shape(delta.after).starts_with(&shape(before)));
    let relisted = matches!(rows, Rows::Written | Rows::Counted);
    if relisted || restated {
        stored.retain(|key, _| ![ROWS, BYTES, RAW_BYTES].contains(&key.as_str()));
        if let Some((rows, bytes)) = after {
            stored.extend([(ROWS.into(), rows.to_string()), (BYTES.into(), bytes.to_string())]);
        }
    }
    if relisted {
        stored.remove(FILES);
    }
    if rows == Rows::Counted {
        let mut state = serde_json::json!({"BASIC_STATS": "true"});
        let kept = delta.after.statistics().iter().flat_map(|known| known.columns.keys());
        let marked = counted_columns(stored);
        for name in kept.filter(|name| marked.contains(name) && !restated) {
            state["COLUMN_STATS"][name] = "true".into();
        }
        stored.insert(ACCURATE.into(), state.to_string());
    } else if rows == Rows::Written || restated || reread {
        stored.remove(ACCURATE);
    }
}

/// Adds those of the columns' statistics in a reply that the properties mark accurate.
pub(super) fn read_columns(
    stored: &[Node],
    columns: &[TableColumn],
    properties: &Properties,
    into: &mut Option<Statistics>,
) {
    let counted = counted_columns(properties);
    for entry in stored.iter().filter_map(Node::record) {
        let column = columns.iter().find(|column| column.name == entry.text(1));
        if let Some(column) = column.filter(|column| counted.contains(&column.name))
            && let Some((kind, Node::Record(data))) = entry.record(3).first()
        {
            let known = into.get_or_insert_default();
            known.columns.insert(column.name.clone(), read_column(kind, data, &column.ty));
        }
    }
}

fn read_column(kind: i16, data: &Record, ty: &HiveType) -> ColumnStatistics {
    let count = |id| data.integer(id).map_or(0, |count| count.max(0) as u64);
    let bound = |id| match (kind, ty) {
        (LONG, HiveType::Timestamp) => {
            Some(Value::Timestamp(i128::from(data.integer(id)?) * NANOSECONDS))
        }
        (LONG, _) if ty.is_integer() => data.integer(id).map(Value::Int),
        (DOUBLE, HiveType::Float | HiveType::Double) => {
            Some(Value::Double(TotalF64(data.double(id)?)))
        }
        (DATE, HiveType::Date) => data.record(id).integer(1)?.try_into().ok().map(Value::Date),
        (DECIMAL, HiveType::Decimal { scale, .. }) => read_decimal(data.record(id), *scale),
        _ => None,
    };
    let sized = matches!(kind, STRING | BINARY);
    ColumnStatistics {
        nulls: count(3),
        distinct: match kind {
            BOOLEAN => count(1).min(1) + count(2).min(1),
            BINARY => 0,
            _ => count(4),
        },
        range: bound(1).zip(bound(2)),
        average_length: data.double(2).filter(|_| sized),
        max_length: sized.then(|| count(1)),
        trues: (kind == BOOLEAN).then(|| count(1)),
    }
}

fn read_decimal(decimal: &Record, scale: u8) -> Option<Value> {
    let Node::Bytes(bytes) = decimal.get(1)? else { return None };
    let sign = -i128::from(*bytes.first().filter(|_| bytes.len() <= 16)? >> 7);
    let digits = bytes.iter().fold(sign, |digits, byte| digits << 8 | i128::from(*byte));
    let shift = u32::try_from(i64::from(scale) - decimal.integer(3)?).ok()?;
    digits.checked_mul(10_i128.checked_pow(shift)?).map(Value::Decimal)
}

/// The columns' statistics that are to be stored, which also marks them accurate.
pub(super) fn new_columns<T: Described>(
    delta: &Delta<T>,
    table: &Record,
    rows: Rows,
) -> Vec<Record> {
    let Some(known) = delta.after.statistics().as_ref().filter(|_| rows != Rows::Written) else {
        return Vec::new();
    };
    let before = delta.before.and_then(|before| before.statistics().as_ref());
    let entry = |column: &TableColumn| {
        let after = known.columns.get(&column.name)?;
        let is_stored = before.and_then(|before| before.columns.get(&column.name)) == Some(after);
        let data = column_data(after, &column.ty, known.rows)
            .filter(|_| !is_stored || rows == Rows::Counted)?;
        Some(record! { 1 => &column.name, 2 => column.ty.to_string(), 3 => data })
    };
    let columns = descriptor::read_columns(table.record(objects::table::DESCRIPTOR));
    columns.iter().flatten().filter_map(entry).collect()
}

fn column_data(column: &ColumnStatistics, ty: &HiveType, rows: u64) -> Option<Record> {
    let mut data = record! { 3 => column.nulls as i64 };
    let kind = match ty {
        HiveType::Boolean => BOOLEAN,
        HiveType::Binary => BINARY,
        HiveType::Float | HiveType::Double => DOUBLE,
        HiveType::Decimal { .. } => DECIMAL,
        HiveType::Date => DATE,
        ty if ty.is_text() => STRING,
        ty if ty.is_integer() || *ty == HiveType::Timestamp => LONG,
        _ => return None,
    };
    if kind == BOOLEAN {
        let trues = column.trues.unwrap_or_default();
        data.set(1, trues as i64);
        data.set(2, rows.saturating_sub(trues.saturating_add(column.nulls)) as i64);
    } else if matches!(kind, STRING | BINARY) {
        data.set(1, column.max_length.unwrap_or_default() as i64);
        data.set(2, column.average_length.unwrap_or_default());
    } else if let Some((low, high)) = &column.range {
        data.set(1, bound(low, ty)?);
        data.set(2, bound(high, ty)?);
    }
    if !matches!(kind, BOOLEAN | BINARY) {
        data.set(4, column.distinct as i64);
    }
    Some(record! { kind => data })
}

/// `None` for what the Metastore's database cannot hold.
fn bound(value: &Value, ty: &HiveType) -> Option<Node> {
    Some(match (value, ty) {
        (Value::Int(value), _) => (*value).into(),
        (Value::Timestamp(time), _) => (time.div_euclid(NANOSECONDS) as i64).into(),
        (Value::Double(TotalF64(value)), _) if value.is_finite() => (*value).into(),
        (Value::Date(days), _) => record! { 1 => i64::from(*days) }.into(),
        (Value::Decimal(digits), HiveType::Decimal { scale, .. }) => {
            let bytes = Node::Bytes(digits.to_be_bytes().into());
            record! { 1 => bytes, 3 => i16::from(*scale) }.into()
        }
        _ => return None,
    })
}
