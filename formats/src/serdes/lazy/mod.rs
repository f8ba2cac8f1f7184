//! LazySimpleSerDe, Hive's delimited text, and the SerDes that differ from it only in details.

mod decode;
mod encode;
mod plain;
mod split;

use arrow::array::ArrayRef;
use skep_types::settings::{Kind, Setting};
use skep_types::{Batch, Error, HiveType, Result, Value};

use super::contract::{Fields, Malformed, Misfits, RowWriter, SerDe};
use super::scalars::Scalars;
use super::table::Table;
use super::{Cells, Guard, RowEncoding};
use crate::contract::class_name;

pub const EXTENDED_BOOLEANS: Setting = Setting::new(
    "hive.lazysimple.extended_boolean_literal",
    Kind::Boolean,
    "false",
    "Also read `t`, `f`, `1` and `0` in delimited text as booleans.",
);

const BASE64: &str = "hive.serialization.decode.binary.as.base64";

pub struct Lazy {
    table: Table,
    /// What separates fields. Only MultiDelimitSerDe's is longer than a byte.
    delimiter: Vec<u8>,
    /// What separates the members of complex values, from the outermost in.
    separators: Vec<u8>,
    escape: Option<u8>,
    null: Vec<u8>,
    /// Hive applies this to the last member of a struct too.
    last_takes_rest: bool,
    /// Whether a BINARY is written in Base64, which Hive 4 lets a table turn off.
    base64: bool,
    extended_booleans: bool,
    /// DelimitedJSONSerDe writes complex values as JSON.
    json: bool,
    encoding: Option<RowEncoding>,
    scalars: Scalars,
}

impl Lazy {
    pub fn new(table: &Table) -> Result<Self> {
        let class = class_name(&table.storage.serde);
        let fields = table.property("field.delim").or(table.property("serialization.format"));
        let delimiter = match class {
            "MultiDelimitSerDe" => match table.property("field.delim") {
                None | Some("") => {
                    return Err(Error::semantic(
                        "MultiDelimitSerDe needs the property field.delim",
                    ));
                }
                Some(delimiter) => delimiter.into(),
            },
            _ => vec![byte(fields, 1)],
        };
        // Metastores before Hive 3 hold the key misspelt.
        let items = table.property("collection.delim").or(table.property("colelction.delim"));
        let separators = [byte(items, 2), byte(table.property("mapkey.delim"), 3)].into_iter();
        let deeper = (4..=8).chain([11]).chain(14..=26).chain(28..=31).chain(128..=255);
        let lazy = Self {
            delimiter,
            separators: separators.chain(deeper).collect(),
            escape: table.property("escape.delim").map(|escape| byte(Some(escape), b'\\')),
            null: table.property("serialization.null.format").unwrap_or("\\N").into(),
            last_takes_rest: table.flag("serialization.last.column.takes.rest"),
            base64: table.property(BASE64).is_none() || table.flag(BASE64),
            extended_booleans: table.context.settings.boolean(&EXTENDED_BOOLEANS),
            json: class == "DelimitedJSONSerDe",
            encoding: RowEncoding::of(table)?,
            scalars: Scalars::new(table)?,
            table: table.clone(),
        };
        match table.schema.iter().find(|field| depth(&field.ty) > lazy.separators.len()) {
            Some(field) => {
                Err(Error::semantic(format!("column {} nests too deep for text", field.name)))
            }
            None => Ok(lazy),
        }
    }
}

/// Hive reads a number as that byte, and otherwise takes the low byte of the first character.
fn byte(property: Option<&str>, default: u8) -> u8 {
    let text = property.unwrap_or_default();
    text.parse::<i8>().map_or(text.chars().next().map_or(default, |first| first as u8), |n| n as u8)
}

/// How many separators a value needs.
fn depth(ty: &HiveType) -> usize {
    match ty {
        HiveType::Array(element) => 1 + depth(element),
        HiveType::Map(key, value) => 2 + depth(key).max(depth(value)),
        HiveType::Struct(fields) => 1 + fields.iter().map(|f| depth(&f.ty)).max().unwrap_or(0),
        HiveType::Union(variants) => 1 + variants.iter().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

impl SerDe for Lazy {
    fn split<'a>(&self, rows: Cells<'a>) -> Result<Box<dyn Fields + 'a>, Malformed> {
        let decode = |encoding: &RowEncoding| rows.rewrite(|row, out| encoding.decode(row, out));
        Ok(Box::new(self.find_delimiters(self.encoding.as_ref().map(decode).unwrap_or(rows))))
    }

    fn decode(
        &self,
        cells: Cells,
        ty: &HiveType,
        misfits: &mut Misfits,
    ) -> Result<ArrayRef, Malformed> {
        Ok(self.values(&cells.bytes, cells.spans, ty, 0, misfits))
    }

    fn writer<'a>(&'a self, batch: &'a Batch, guard: &'a Guard) -> Result<RowWriter<'a>> {
        self.row_writer(batch, guard)
    }

    fn column_writer<'a>(
        &'a self,
        batch: &'a Batch,
        column: usize,
        guard: &'a Guard,
    ) -> Option<RowWriter<'a>> {
        Some(self.column(batch, column, guard, false))
    }

    fn trace_of(&self, value: &Value, ty: &HiveType) -> Option<Vec<u8>> {
        match value {
            _ if self.encoding.is_some() => None,
            Value::Int(number) if ty.is_integer() => Some(number.unsigned_abs().to_string().into()),
            Value::String(text) if self.escape.is_none() => Some(text.clone()),
            _ => None,
        }
    }

    fn delimiter(&self) -> Option<&[u8]> {
        Some(&self.delimiter)
    }
}
