//! Prints the values of an array.

use arrow::array::{Array, AsArray, BinaryViewArray};
use arrow::datatypes::*;
use jiff::tz::TimeZone;

use super::padded::PaddedBuf;
use super::texts::Texts;
use super::write::*;
use super::{Dialect, padding};
use crate::decimal::Decimals;
use crate::{HiveType, Value};

/// Appends the value at a row of one array.
pub type Printer<'a> = Box<dyn Fn(usize, &mut Vec<u8>) + 'a>;

/// Prints as the Hive CLI does: `NULL`, padded decimals and CHARs, JSON for complex values.
pub fn printer<'a>(array: &'a dyn Array, ty: &'a HiveType, zone: &'a TimeZone) -> Printer<'a> {
    or_null(array, b"NULL", formatter(array, ty, Dialect::Stored, zone))
}

/// One value as the Hive CLI prints it.
pub fn print_value(value: &Value, ty: &HiveType, zone: &TimeZone) -> String {
    let mut text = Vec::new();
    printer(&value.to_array(ty), ty, zone)(0, &mut text);
    String::from_utf8_lossy(&text).into_owned()
}

/// Prints rows that are not NULL. A binary is its raw bytes, and a complex value is JSON.
pub fn formatter<'a>(
    array: &'a dyn Array,
    ty: &'a HiveType,
    dialect: Dialect,
    zone: &'a TimeZone,
) -> Printer<'a> {
    let stored = dialect == Dialect::Stored;
    match *ty {
        HiveType::Void | HiveType::Boolean => {
            let words = if stored { [*b"false", *b"true "] } else { [*b"FALSE", *b"TRUE "] };
            let values = array.as_boolean();
            // Neither takes a branch of its own.
            Box::new(move |row, out| {
                let value = usize::from(values.value(row));
                out.extend_from_slice(&words[value]);
                out.truncate(out.len() - value);
            })
        }
        HiveType::TinyInt => each::<Int8Type>(array, write_integer),
        HiveType::SmallInt => each::<Int16Type>(array, write_integer),
        HiveType::Int => each::<Int32Type>(array, write_integer),
        HiveType::BigInt => each::<Int64Type>(array, write_integer),
        HiveType::Float => each::<Float32Type>(array, write_float),
        HiveType::Double => each::<Float64Type>(array, write_double),
        HiveType::Decimal { scale, .. } => {
            let write = if stored { write_decimal } else { write_trimmed_decimal };
            let values = Decimals::of(array);
            Box::new(move |row, out| write(values.get(row), scale, out))
        }
        HiveType::Char(length) if stored => {
            let values = bytes_of(array);
            Box::new(move |row, out| {
                let text = values.value(row);
                out.extend_from_slice(text);
                out.resize(out.len() + padding(text, length), b' ');
            })
        }
        HiveType::String | HiveType::Char(_) | HiveType::Varchar(_) | HiveType::Binary => {
            let values = Texts::of(&bytes_of(array));
            Box::new(move |row, out| values.value_in_turn(row).append_to(out))
        }
        HiveType::Date => each::<Date32Type>(array, write_date),
        HiveType::Timestamp => each::<Decimal128Type>(array, write_timestamp),
        HiveType::TimestampLocalTz => {
            each::<Decimal128Type>(array, move |utc, out| write_timestamp_tz(utc, zone, out))
        }
        HiveType::IntervalYearMonth => each::<Int32Type>(array, write_year_month),
        HiveType::IntervalDayTime => each::<Decimal128Type>(array, write_day_time),
        HiveType::Array(ref element) => {
            list(array, b"[]", json_printer(array.as_list::<i32>().values(), element, zone))
        }
        HiveType::Map(ref key, ref value) => {
            let entries = array.as_list::<i32>().values().as_struct();
            let key = json_printer(entries.column(0), key, zone);
            let value = json_printer(entries.column(1), value, zone);
            let entry = move |row, out: &mut Vec<u8>| {
                key(row, out);
                out.push(b':');
                value(row, out);
            };
            list(array, b"{}", Box::new(entry))
        }
        HiveType::Struct(ref fields) => {
            let members = array.as_struct().columns().iter().zip(fields.iter());
            let members: Vec<_> = members.map(|(c, f)| json_printer(c, &f.ty, zone)).collect();
            let name = |field: &crate::Field| {
                let mut name = Vec::new();
                write_json_string(field.name.as_bytes(), &mut name);
                PaddedBuf::new(&[&name[..], b":"].concat())
            };
            let names = Vec::from_iter(fields.iter().map(name));
            Box::new(move |row, out| {
                separated(b"{}", 0..members.len(), out, &|index, out| {
                    names[index].get().append_to(out);
                    members[index](row, out);
                });
            })
        }
        HiveType::Union(ref variants) => {
            let columns = array.as_struct().columns();
            let tags = columns[0].as_primitive::<Int8Type>();
            let members = columns[1..].iter().zip(variants.iter());
            let members: Vec<_> = members.map(|(c, ty)| json_printer(c, ty, zone)).collect();
            Box::new(move |row, out| {
                out.push(b'{');
                write_integer(tags.value(row), out);
                out.push(b':');
                members[tags.value(row) as usize](row, out);
                out.push(b'}');
            })
        }
    }
}

/// Prints as inside a complex value. Hive quotes neither binaries, intervals nor numeric map keys.
pub fn json_printer<'a>(array: &'a dyn Array, ty: &'a HiveType, zone: &'a TimeZone) -> Printer<'a> {
    if let HiveType::String | HiveType::Varchar(_) = ty {
        let values = Texts::of(&bytes_of(array));
        let quoted = move |row, out: &mut Vec<u8>| values.value_in_turn(row).append_as_json(out);
        return or_null(array, b"null", Box::new(quoted));
    }
    let dialect = if ty.is_decimal() { Dialect::Cast } else { Dialect::Stored };
    let bare = formatter(array, ty, dialect, zone);
    if !ty.is_text() && !ty.is_temporal() {
        return or_null(array, b"null", bare);
    }
    let quoted = move |row, out: &mut Vec<u8>| {
        let start = out.len();
        bare(row, out);
        write_json_string(&out.split_off(start), out);
    };
    or_null(array, b"null", Box::new(quoted))
}

/// The strings of a result have been decoded, and those inside the engine have not.
fn bytes_of(array: &dyn Array) -> BinaryViewArray {
    match array.as_string_view_opt() {
        Some(decoded) => decoded.clone().to_binary_view(),
        None => array.as_binary_view().clone(),
    }
}

fn or_null<'a>(array: &'a dyn Array, null: &'static [u8], print: Printer<'a>) -> Printer<'a> {
    let Some(nulls) = array.nulls() else { return print };
    Box::new(move |row, out| if nulls.is_null(row) { out.extend(null) } else { print(row, out) })
}

fn each<'a, T: ArrowPrimitiveType>(
    array: &'a dyn Array,
    write: impl Fn(T::Native, &mut Vec<u8>) + 'a,
) -> Printer<'a> {
    let values = array.as_primitive::<T>().values();
    Box::new(move |row, out| write(values[row], out))
}

fn list<'a>(array: &'a dyn Array, brackets: &'static [u8; 2], item: Printer<'a>) -> Printer<'a> {
    let offsets = array.as_list::<i32>().value_offsets();
    Box::new(move |row, out| {
        separated(brackets, offsets[row] as usize..offsets[row + 1] as usize, out, &item);
    })
}

fn separated(
    brackets: &[u8; 2],
    items: std::ops::Range<usize>,
    out: &mut Vec<u8>,
    print: &dyn Fn(usize, &mut Vec<u8>),
) {
    out.push(brackets[0]);
    for item in items.clone() {
        if item > items.start {
            out.push(b',');
        }
        print(item, out);
    }
    out.push(brackets[1]);
}
