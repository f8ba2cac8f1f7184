//! Rows as a columnar `TRowSet`. They are written straight from their arrays, with no tree between.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryViewArray, BooleanArray, PrimitiveArray, StringViewArray,
};
use arrow::datatypes::{
    ArrowPrimitiveType, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
};
use arrow::util::bit_util::set_bit;
use jiff::tz::TimeZone;
use skep_types::text::{Dialect, formatter, write_float};
use skep_types::{Batch, HiveType};
use skep_wire::{Node, Record};
use thrift::protocol::{
    TBinaryOutputProtocol, TFieldIdentifier, TListIdentifier, TOutputProtocol, TType,
};

use super::fields::{column, row_set};

pub type Output<'a> = TBinaryOutputProtocol<&'a mut Vec<u8>>;

pub struct RowSet {
    /// How many rows came before these.
    pub offset: u64,
    pub types: Vec<HiveType>,
    pub batches: Vec<Batch>,
    pub zone: TimeZone,
}

pub fn begin_field(output: &mut Output, id: i16, field_type: TType) -> thrift::Result<()> {
    output.write_field_begin(&TFieldIdentifier { name: None, field_type, id: Some(id) })
}

fn begin_list(output: &mut Output, id: i16, items: TType, count: usize) -> thrift::Result<()> {
    begin_field(output, id, TType::List)?;
    output.write_list_begin(&TListIdentifier::new(items, count as i32))
}

impl RowSet {
    pub fn write(&self, output: &mut Output) -> thrift::Result<()> {
        begin_field(output, row_set::OFFSET, TType::I64)?;
        output.write_i64(self.offset as i64)?;
        begin_list(output, row_set::ROWS, TType::Struct, 0)?;
        begin_list(output, row_set::COLUMNS, TType::Struct, self.types.len())?;
        for (index, ty) in self.types.iter().enumerate() {
            let arrays = || self.batches.iter().map(|batch| &*batch.columns[index]);
            let (member, items) = carrier(ty);
            begin_field(output, member, TType::Struct)?;
            begin_list(output, row_set::VALUES, items, arrays().map(Array::len).sum())?;
            arrays().try_for_each(|array| self.write_values(array, ty, output))?;
            begin_field(output, row_set::NULLS, TType::String)?;
            output.write_bytes(&null_bits(arrays()))?;
            output.write_field_stop()?;
            output.write_field_stop()?;
        }
        output.write_field_stop()
    }

    fn write_values(
        &self,
        array: &dyn Array,
        ty: &HiveType,
        out: &mut Output,
    ) -> thrift::Result<()> {
        match ty {
            HiveType::Boolean => {
                // Hive has true under a NULL.
                array.as_boolean().iter().try_for_each(|flag| out.write_bool(flag != Some(false)))
            }
            HiveType::TinyInt => filled::<Int8Type>(array).try_for_each(|n| out.write_i8(n)),
            HiveType::SmallInt => filled::<Int16Type>(array).try_for_each(|n| out.write_i16(n)),
            HiveType::Int => filled::<Int32Type>(array).try_for_each(|n| out.write_i32(n)),
            HiveType::BigInt => filled::<Int64Type>(array).try_for_each(|n| out.write_i64(n)),
            HiveType::Double => filled::<Float64Type>(array).try_for_each(|n| out.write_double(n)),
            // Hive sends the double that a FLOAT's text stands for, so 0.1 stays 0.1.
            HiveType::Float => {
                let mut text = Vec::new();
                filled::<Float32Type>(array).try_for_each(|number| {
                    text.clear();
                    write_float(number, &mut text);
                    let parsed = str::from_utf8(&text).ok().and_then(|text| text.parse().ok());
                    out.write_double(parsed.unwrap_or(number.into()))
                })
            }
            _ => {
                let (print, mut text) =
                    (formatter(array, ty, Dialect::Stored, &self.zone), Vec::new());
                (0..array.len()).try_for_each(|row| {
                    text.clear();
                    if array.is_valid(row) {
                        print(row, &mut text);
                    }
                    out.write_bytes(&text)
                })
            }
        }
    }
}

/// The member of `TColumn` that a type travels in, and the type of its values.
fn carrier(ty: &HiveType) -> (i16, TType) {
    match ty {
        HiveType::Boolean => (column::BOOLEAN, TType::Bool),
        HiveType::TinyInt => (column::BYTE, TType::I08),
        HiveType::SmallInt => (column::I16, TType::I16),
        HiveType::Int => (column::I32, TType::I32),
        HiveType::BigInt => (column::I64, TType::I64),
        HiveType::Float | HiveType::Double => (column::DOUBLE, TType::Double),
        HiveType::Binary => (column::BINARY, TType::String),
        _ => (column::STRING, TType::String),
    }
}

/// With zero for NULL, under which an array may hold anything.
fn filled<T: ArrowPrimitiveType>(array: &dyn Array) -> impl Iterator<Item = T::Native> {
    array.as_primitive::<T>().iter().map(Option::unwrap_or_default)
}

/// As Hive's, the bitmap ends with the byte that follows the last NULL's bit.
fn null_bits<'a>(arrays: impl Iterator<Item = &'a dyn Array>) -> Vec<u8> {
    let (mut bits, mut first) = (vec![0], 0);
    for array in arrays {
        let missing = array.nulls().map(|valid| !valid.inner());
        for row in missing.iter().flat_map(|missing| missing.set_indices()) {
            bits.resize((first + row + 1) / 8 + 1, 0);
            set_bit(&mut bits, first + row);
        }
        first += array.len();
    }
    bits
}

/// The columns of a row set, each with the type that it travelled as. `None` if it is garbled.
pub fn read(rows: &Record) -> Option<(Vec<HiveType>, Batch)> {
    let columns = rows.records(row_set::COLUMNS).map(read_column);
    let (types, arrays): (Vec<_>, Vec<_>) = columns.collect::<Option<_>>()?;
    let count = arrays.first().map_or(0, |array: &ArrayRef| array.len());
    arrays.iter().all(|array| array.len() == count).then(|| (types, Batch::new(arrays, count)))
}

fn read_column(union: &Record) -> Option<(HiveType, ArrayRef)> {
    let (member, column) = union.first()?;
    let (values, nulls) =
        (column.record()?.items(row_set::VALUES), column.record()?.bytes(row_set::NULLS));
    let is_null = |row: usize| nulls.get(row / 8).is_some_and(|byte| byte >> (row % 8) & 1 == 1);
    let cells = values.iter().enumerate().map(|(row, value)| (!is_null(row)).then_some(value));
    macro_rules! array {
        ($array:ty, $node:ident, |$value:ident| $cell:expr) => {{
            let cell =
                |cell| if let Some(&Node::$node(ref $value)) = cell { Some($cell) } else { None };
            Arc::new(cells.map(cell).collect::<$array>())
        }};
    }
    Some(match member {
        column::BOOLEAN => (HiveType::Boolean, array!(BooleanArray, Bool, |flag| *flag)),
        column::BYTE => (HiveType::TinyInt, array!(PrimitiveArray<Int8Type>, I8, |n| *n)),
        column::I16 => (HiveType::SmallInt, array!(PrimitiveArray<Int16Type>, I16, |n| *n)),
        column::I32 => (HiveType::Int, array!(PrimitiveArray<Int32Type>, I32, |n| *n)),
        column::I64 => (HiveType::BigInt, array!(PrimitiveArray<Int64Type>, I64, |n| *n)),
        column::DOUBLE => (HiveType::Double, array!(PrimitiveArray<Float64Type>, Double, |n| *n)),
        column::STRING => {
            (HiveType::String, array!(StringViewArray, Bytes, |text| String::from_utf8_lossy(text)))
        }
        column::BINARY => (HiveType::Binary, array!(BinaryViewArray, Bytes, |bytes| bytes)),
        _ => return None,
    })
}
