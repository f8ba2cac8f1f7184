//! Thrift's values as a tree of numbered fields, so that what skep does not know is sent back.

use std::collections::BTreeMap;

use skep_types::Properties;
use thrift::protocol::{
    TFieldIdentifier, TInputProtocol, TListIdentifier, TMapIdentifier, TOutputProtocol,
    TSetIdentifier, TStructIdentifier, TType,
};
use thrift::{ProtocolErrorKind, new_protocol_error};

const MAX_DEPTH: usize = 32;

/// A struct. A field that is absent, or of another type than is asked for, reads as empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record(BTreeMap<i16, Node>);

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Bool(bool),
    I8(i8),
    I16(i16),
    I32(i32),
    I64(i64),
    Double(f64),
    Bytes(Vec<u8>),
    Record(Record),
    List(TType, Vec<Node>),
    Set(TType, Vec<Node>),
    Map(TType, TType, Vec<(Node, Node)>),
}

/// `record! { table::NAME => "sales", table::OWNER => "ann" }`.
#[macro_export]
macro_rules! record {
    ($($id:expr => $value:expr),* $(,)?) => {
        $crate::Record::default()$(.with($id, $value))*
    };
}

/// A method's arguments, which Thrift numbers from 1: `arguments![database, table]`.
#[macro_export]
macro_rules! arguments {
    ($($value:expr),* $(,)?) => {
        $crate::Record::numbered([$($value.into()),*])
    };
}

impl Record {
    pub fn numbered<const N: usize>(values: [Node; N]) -> Self {
        Self((1..).zip(values).collect())
    }

    pub fn with(mut self, id: i16, value: impl Into<Node>) -> Self {
        self.set(id, value);
        self
    }

    pub fn set(&mut self, id: i16, value: impl Into<Node>) {
        self.0.insert(id, value.into());
    }

    pub fn set_or_clear(&mut self, id: i16, value: Option<impl Into<Node>>) {
        match value {
            Some(value) => self.set(id, value),
            None => _ = self.0.remove(&id),
        }
    }

    pub fn get(&self, id: i16) -> Option<&Node> {
        self.0.get(&id)
    }

    pub fn fields(&self) -> impl Iterator<Item = (i16, &Node)> {
        self.0.iter().map(|(id, node)| (*id, node))
    }

    /// The one field of a union or of a reply.
    pub fn first(&self) -> Option<(i16, &Node)> {
        self.0.first_key_value().map(|(id, node)| (*id, node))
    }

    pub fn optional_text(&self, id: i16) -> Option<String> {
        self.get(id)?.text()
    }

    pub fn text(&self, id: i16) -> String {
        self.optional_text(id).unwrap_or_default()
    }

    pub fn bytes(&self, id: i16) -> &[u8] {
        if let Some(Node::Bytes(bytes)) = self.get(id) { bytes } else { &[] }
    }

    pub fn integer(&self, id: i16) -> Option<i64> {
        match self.get(id)? {
            Node::I16(value) => Some((*value).into()),
            Node::I32(value) => Some((*value).into()),
            Node::I64(value) => Some(*value),
            _ => None,
        }
    }

    pub fn double(&self, id: i16) -> Option<f64> {
        if let Node::Double(value) = self.get(id)? { Some(*value) } else { None }
    }

    pub fn flag(&self, id: i16) -> bool {
        self.get(id) == Some(&Node::Bool(true))
    }

    pub fn record(&self, id: i16) -> &Record {
        static EMPTY: Record = Record(BTreeMap::new());
        self.get(id).and_then(Node::record).unwrap_or(&EMPTY)
    }

    pub fn take_record(&mut self, id: i16) -> Record {
        if let Some(Node::Record(record)) = self.0.remove(&id) { record } else { Self::default() }
    }

    /// Changes the struct in a field, which is made if need be.
    pub fn edit(&mut self, id: i16, change: impl FnOnce(&mut Record)) {
        let mut record = self.take_record(id);
        change(&mut record);
        self.set(id, record);
    }

    pub fn items(&self, id: i16) -> &[Node] {
        self.get(id).map_or(&[], Node::items)
    }

    pub fn records(&self, id: i16) -> impl Iterator<Item = &Record> {
        self.items(id).iter().filter_map(Node::record)
    }

    pub fn into_records(mut self, id: i16) -> Vec<Record> {
        let Some(Node::List(_, items)) = self.0.remove(&id) else { return Vec::new() };
        let record = |item| if let Node::Record(record) = item { Some(record) } else { None };
        items.into_iter().filter_map(record).collect()
    }

    pub fn texts(&self, id: i16) -> Vec<String> {
        self.get(id).map(Node::texts).unwrap_or_default()
    }

    pub fn entries(&self, id: i16) -> &[(Node, Node)] {
        if let Some(Node::Map(_, _, entries)) = self.get(id) { entries } else { &[] }
    }

    pub fn properties(&self, id: i16) -> Properties {
        self.entries(id).iter().filter_map(|(key, value)| key.text().zip(value.text())).collect()
    }

    /// Leaves the field as it is unless its entries change.
    pub fn edit_properties(&mut self, id: i16, change: impl FnOnce(&mut Properties)) {
        let before = self.properties(id);
        let mut after = before.clone();
        change(&mut after);
        if after != before {
            self.set(id, &after);
        }
    }

    pub fn read(input: &mut dyn TInputProtocol, depth: usize) -> thrift::Result<Self> {
        let mut record = Self::default();
        input.read_struct_begin()?;
        while let TFieldIdentifier { id: Some(id), field_type, .. } = input.read_field_begin()?
            && field_type != TType::Stop
        {
            record.0.insert(id, Node::read(input, field_type, depth + 1)?);
            input.read_field_end()?;
        }
        input.read_struct_end()?;
        Ok(record)
    }

    pub fn write(&self, output: &mut dyn TOutputProtocol) -> thrift::Result<()> {
        output.write_struct_begin(&TStructIdentifier::new(""))?;
        for (id, node) in &self.0 {
            let field = TFieldIdentifier { name: None, field_type: node.kind(), id: Some(*id) };
            output.write_field_begin(&field)?;
            node.write(output)?;
            output.write_field_end()?;
        }
        output.write_field_stop()?;
        output.write_struct_end()
    }
}

impl Node {
    pub fn text(&self) -> Option<String> {
        let Self::Bytes(bytes) = self else { return None };
        Some(String::from_utf8_lossy(bytes).into_owned())
    }

    pub fn record(&self) -> Option<&Record> {
        if let Self::Record(record) = self { Some(record) } else { None }
    }

    pub fn items(&self) -> &[Node] {
        if let Self::List(_, items) | Self::Set(_, items) = self { items } else { &[] }
    }

    pub fn texts(&self) -> Vec<String> {
        self.items().iter().filter_map(Self::text).collect()
    }

    pub fn kind(&self) -> TType {
        match self {
            Self::Bool(_) => TType::Bool,
            Self::I8(_) => TType::I08,
            Self::I16(_) => TType::I16,
            Self::I32(_) => TType::I32,
            Self::I64(_) => TType::I64,
            Self::Double(_) => TType::Double,
            Self::Bytes(_) => TType::String,
            Self::Record(_) => TType::Struct,
            Self::List(..) => TType::List,
            Self::Set(..) => TType::Set,
            Self::Map(..) => TType::Map,
        }
    }

    /// No room is reserved for a stated length, so a false one only runs into the end of the input.
    fn read(input: &mut dyn TInputProtocol, kind: TType, depth: usize) -> thrift::Result<Self> {
        if depth > MAX_DEPTH {
            return Err(new_protocol_error(ProtocolErrorKind::DepthLimit, "it nests too deeply"));
        }
        let items = |input: &mut dyn TInputProtocol, kind, size| -> thrift::Result<Vec<_>> {
            (0..size).map(|_| Self::read(input, kind, depth + 1)).collect()
        };
        Ok(match kind {
            TType::Bool => Self::Bool(input.read_bool()?),
            TType::I08 => Self::I8(input.read_i8()?),
            TType::I16 => Self::I16(input.read_i16()?),
            TType::I32 => Self::I32(input.read_i32()?),
            TType::I64 => Self::I64(input.read_i64()?),
            TType::Double => Self::Double(input.read_double()?),
            TType::String => Self::Bytes(input.read_bytes()?),
            TType::Struct => Self::Record(Record::read(input, depth)?),
            TType::List => {
                let TListIdentifier { element_type, size } = input.read_list_begin()?;
                let items = items(input, element_type, size)?;
                input.read_list_end()?;
                Self::List(element_type, items)
            }
            TType::Set => {
                let TSetIdentifier { element_type, size } = input.read_set_begin()?;
                let items = items(input, element_type, size)?;
                input.read_set_end()?;
                Self::Set(element_type, items)
            }
            TType::Map => {
                let map = input.read_map_begin()?;
                // The compact protocol gives an empty map no types.
                let [key, value] =
                    [map.key_type, map.value_type].map(|t| t.unwrap_or(TType::String));
                let mut part = |kind| Self::read(input, kind, depth + 1);
                let entries = (0..map.size).map(|_| Ok((part(key)?, part(value)?)));
                let entries = entries.collect::<thrift::Result<_>>()?;
                input.read_map_end()?;
                Self::Map(key, value, entries)
            }
            other => {
                let message = format!("it holds a value of type {other}");
                return Err(new_protocol_error(ProtocolErrorKind::InvalidData, message));
            }
        })
    }

    fn write(&self, output: &mut dyn TOutputProtocol) -> thrift::Result<()> {
        match self {
            Self::Bool(value) => output.write_bool(*value),
            Self::I8(value) => output.write_i8(*value),
            Self::I16(value) => output.write_i16(*value),
            Self::I32(value) => output.write_i32(*value),
            Self::I64(value) => output.write_i64(*value),
            Self::Double(value) => output.write_double(*value),
            Self::Bytes(bytes) => output.write_bytes(bytes),
            Self::Record(record) => record.write(output),
            Self::List(kind, items) => {
                output.write_list_begin(&TListIdentifier::new(*kind, items.len() as i32))?;
                items.iter().try_for_each(|item| item.write(output))?;
                output.write_list_end()
            }
            Self::Set(kind, items) => {
                output.write_set_begin(&TSetIdentifier::new(*kind, items.len() as i32))?;
                items.iter().try_for_each(|item| item.write(output))?;
                output.write_set_end()
            }
            Self::Map(key, value, entries) => {
                output.write_map_begin(&TMapIdentifier::new(*key, *value, entries.len() as i32))?;
                for (key, value) in entries {
                    key.write(output)?;
                    value.write(output)?;
                }
                output.write_map_end()
            }
        }
    }
}

macro_rules! node_from {
    ($($ty:ty: |$value:ident| $node:expr;)*) => {$(
        impl From<$ty> for Node {
            fn from($value: $ty) -> Self {
                $node
            }
        }
    )*};
}

node_from! {
    bool: |value| Self::Bool(value);
    i16: |value| Self::I16(value);
    i32: |value| Self::I32(value);
    i64: |value| Self::I64(value);
    f64: |value| Self::Double(value);
    &str: |text| Self::Bytes(text.into());
    &String: |text| text.as_str().into();
    String: |text| Self::Bytes(text.into());
    Record: |record| Self::Record(record);
    &[String]: |texts| Self::List(TType::String, texts.iter().map(Self::from).collect());
    &Vec<String>: |texts| texts.as_slice().into();
    Vec<Record>: |all| Self::List(TType::Struct, all.into_iter().map(Self::Record).collect());
    &Properties: |properties| {
        let entries = properties.iter().map(|(key, value)| (key.into(), value.into()));
        Self::Map(TType::String, TType::String, entries.collect())
    };
}
