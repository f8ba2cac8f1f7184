//! A result's columns, as `TTableSchema` describes them.

use skep_types::{Field, HiveType};
use skep_wire::{Node, Record, record};
use thrift::protocol::TType;

use super::fields::schema::{
    BY_NAME, COLUMNS, ENTRIES, NAME, NUMBER, POSITION, PRIMITIVE, QUALIFIERS, TYPE, TYPE_ID,
};

pub fn describe(columns: &[Field]) -> Record {
    let described = columns.iter().zip(1_i32..).map(|(column, position)| {
        // Hive calls even a complex type primitive, and says nothing of its members.
        let entries = vec![record! { PRIMITIVE => type_entry(&column.ty) }];
        record! { NAME => &column.name, TYPE => record! { ENTRIES => entries }, POSITION => position }
    });
    record! { COLUMNS => described.collect::<Vec<_>>() }
}

pub fn names(schema: &Record) -> Vec<String> {
    schema.records(COLUMNS).map(|column| column.text(NAME)).collect()
}

fn type_entry(ty: &HiveType) -> Record {
    let entry = record! { TYPE_ID => type_id(ty) };
    let qualifiers = match *ty {
        HiveType::Decimal { precision, scale } => {
            vec![("precision", precision.into()), ("scale", scale.into())]
        }
        HiveType::Char(length) | HiveType::Varchar(length) => {
            vec![("characterMaximumLength", length as i32)]
        }
        _ => return entry,
    };
    let named = |(name, n): (&str, i32)| (name.into(), record! { NUMBER => n }.into());
    let by_name =
        Node::Map(TType::String, TType::Struct, qualifiers.into_iter().map(named).collect());
    entry.with(QUALIFIERS, record! { BY_NAME => by_name })
}

/// `TTypeId`.
fn type_id(ty: &HiveType) -> i32 {
    match ty {
        HiveType::Boolean => 0,
        HiveType::TinyInt => 1,
        HiveType::SmallInt => 2,
        HiveType::Int => 3,
        HiveType::BigInt => 4,
        HiveType::Float => 5,
        HiveType::Double => 6,
        HiveType::String => 7,
        HiveType::Timestamp => 8,
        HiveType::Binary => 9,
        HiveType::Array(_) => 10,
        HiveType::Map(..) => 11,
        HiveType::Struct(_) => 12,
        HiveType::Union(_) => 13,
        HiveType::Decimal { .. } => 15,
        HiveType::Void => 16,
        HiveType::Date => 17,
        HiveType::Varchar(_) => 18,
        HiveType::Char(_) => 19,
        HiveType::IntervalYearMonth => 20,
        HiveType::IntervalDayTime => 21,
        HiveType::TimestampLocalTz => 22,
    }
}
