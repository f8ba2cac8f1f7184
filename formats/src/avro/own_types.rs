//! The types that an Avro file means, where no table is declared. Hive knows fewer logical types, and
//! gives the bare numbers and bytes of the others.

use skep_types::{Field, HiveType};

use super::schema::{Kind, Logical, Schema};

pub fn fields(record: &Schema) -> Vec<Field> {
    record
        .members()
        .iter()
        .map(|member| Field::new(&member.name, own_type(&member.schema)))
        .collect()
}

fn own_type(schema: &Schema) -> HiveType {
    match (&schema.kind, schema.logical) {
        (_, Logical::Decimal { precision, scale }) => HiveType::decimal(precision, scale),
        (_, Logical::WideDecimal { .. }) => HiveType::String,
        (_, Logical::Timestamp { .. }) => HiveType::Timestamp,
        (Kind::Array(items), _) => HiveType::array(own_type(items)),
        (Kind::Map(values), _) => HiveType::map(HiveType::String, own_type(values)),
        (Kind::Record(_), _) => HiveType::Struct(fields(schema).into()),
        (Kind::Union(_), _) => {
            let mut variants: Vec<_> =
                schema.variants().map(|(_, variant)| own_type(variant)).collect();
            match variants.len() {
                0 | 1 => variants.pop().unwrap_or(HiveType::Void),
                _ => HiveType::Union(variants.into()),
            }
        }
        _ => schema.hive_type(),
    }
}
