//! Thrift's JSON encoding, which the `thrift` crate lacks.
//!
//! A struct is an object whose keys are the fields' numbers, and each value names its type:
//! `{"1": {"str": "sales"}, "8": {"lst": ["i32", 2, 10, 20]}, "9": {"map": ["str", "str", 1, {"k": "v"}]}}`.

use serde_json::{Map, Value, json};
use skep_wire::{Node, Record};
use thrift::protocol::TType;

const TYPES: [(&str, TType); 11] = [
    ("tf", TType::Bool),
    ("i8", TType::I08),
    ("i16", TType::I16),
    ("i32", TType::I32),
    ("i64", TType::I64),
    ("dbl", TType::Double),
    ("str", TType::String),
    ("rec", TType::Struct),
    ("lst", TType::List),
    ("set", TType::Set),
    ("map", TType::Map),
];

fn name_of(kind: TType) -> &'static str {
    TYPES.iter().find(|(_, own)| *own == kind).map_or("", |(name, _)| name)
}

fn type_named(name: &str) -> Option<TType> {
    TYPES.iter().find(|(own, _)| *own == name).map(|(_, kind)| *kind)
}

/// The keys of its maps must be strings.
pub(super) fn encode(record: &Record) -> Value {
    let field = |(id, node): (i16, &Node)| {
        (id.to_string(), json!({ name_of(node.kind()): encode_node(node) }))
    };
    Value::Object(record.fields().map(field).collect())
}

fn encode_node(node: &Node) -> Value {
    match node {
        Node::Bool(value) => u8::from(*value).into(),
        Node::I8(value) => (*value).into(),
        Node::I16(value) => (*value).into(),
        Node::I32(value) => (*value).into(),
        Node::I64(value) => (*value).into(),
        Node::Double(value) => (*value).into(),
        Node::Bytes(_) => node.text().into(),
        Node::Record(record) => encode(record),
        Node::List(kind, items) | Node::Set(kind, items) => {
            let heading = [name_of(*kind).into(), items.len().into()];
            heading.into_iter().chain(items.iter().map(encode_node)).collect()
        }
        Node::Map(key, value, entries) => {
            let entry = |(key, value): &(Node, Node)| Some((key.text()?, encode_node(value)));
            let entries = Map::from_iter(entries.iter().filter_map(entry));
            json!([name_of(*key), name_of(*value), entries.len(), entries])
        }
    }
}

/// `None` if it is not so encoded. The keys of maps are read as strings.
pub(super) fn decode(value: &Value) -> Option<Record> {
    let mut record = Record::default();
    for (id, field) in value.as_object()? {
        let (kind, value) = field.as_object()?.iter().next()?;
        record.set(id.parse().ok()?, decode_node(type_named(kind)?, value)?);
    }
    Some(record)
}

fn decode_node(kind: TType, value: &Value) -> Option<Node> {
    let type_at = |index: usize| type_named(value.get(index)?.as_str()?);
    let items = || -> Option<Vec<Node>> {
        value.as_array()?.iter().skip(2).map(|item| decode_node(type_at(0)?, item)).collect()
    };
    Some(match kind {
        TType::Bool => Node::Bool(value.as_i64()? != 0),
        TType::I08 => Node::I8(value.as_i64()?.try_into().ok()?),
        TType::I16 => Node::I16(value.as_i64()?.try_into().ok()?),
        TType::I32 => Node::I32(value.as_i64()?.try_into().ok()?),
        TType::I64 => Node::I64(value.as_i64()?),
        TType::Double => Node::Double(value.as_f64()?),
        TType::String => value.as_str()?.into(),
        TType::Struct => decode(value)?.into(),
        TType::List => Node::List(type_at(0)?, items()?),
        TType::Set => Node::Set(type_at(0)?, items()?),
        TType::Map => {
            let entry =
                |(key, value): (&String, _)| Some((key.into(), decode_node(type_at(1)?, value)?));
            let entries = value.get(3)?.as_object()?.iter().map(entry).collect::<Option<_>>()?;
            Node::Map(type_at(0)?, type_at(1)?, entries)
        }
        _ => return None,
    })
}
