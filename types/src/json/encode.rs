//! Writes values of any type as valid JSON, which Hive's own way of printing them is not.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::Int8Type;
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::tz::TimeZone;

use crate::text::{Dialect, PaddedBuf, Printer, Strings, formatter, write_json_string};
use crate::{Datum, Field, HiveType};

/// A map's keys, NaN, the infinities, times and intervals are strings, and so is a binary, in
/// base 64. A union is an object with its tag for a key.
pub fn encoder<'a>(array: &'a dyn Array, ty: &'a HiveType, zone: &'a TimeZone) -> Printer<'a> {
    let encode = present(array, ty, zone);
    let Some(nulls) = array.nulls() else { return encode };
    Box::new(move |row, out| match nulls.is_null(row) {
        true => out.extend_from_slice(b"null"),
        false => encode(row, out),
    })
}

/// Writes a row of `columns` as an object.
pub fn object_encoder<'a>(
    columns: &'a [ArrayRef],
    fields: &'a [Field],
    zone: &'a TimeZone,
) -> Printer<'a> {
    let member = |(index, (array, field)): (usize, (&'a ArrayRef, &'a Field))| {
        let mut name = Vec::from_iter((index > 0).then_some(b','));
        write_json_string(field.name.as_bytes(), &mut name);
        name.push(b':');
        (PaddedBuf::new(&name), encoder(array, &field.ty, zone))
    };
    let members: Vec<_> = columns.iter().zip(fields).enumerate().map(member).collect();
    Box::new(move |row, out| {
        out.push(b'{');
        for (name, value) in &members {
            name.get().append_to(out);
            value(row, out);
        }
        out.push(b'}');
    })
}

/// For rows that are not NULL.
fn present<'a>(array: &'a dyn Array, ty: &'a HiveType, zone: &'a TimeZone) -> Printer<'a> {
    let plain = || formatter(array, ty, Dialect::Stored, zone);
    match ty {
        HiveType::Array(element) => {
            list(array, *b"[]", encoder(array.as_list::<i32>().values(), element, zone))
        }
        HiveType::Map(key, value) => {
            let entries = array.as_list::<i32>().values().as_struct();
            let (key, value) =
                (encoder(entries.column(0), key, zone), encoder(entries.column(1), value, zone));
            let entry = move |row, out: &mut Vec<u8>| {
                let start = out.len();
                key(row, out);
                if out[start] != b'"' {
                    quote(out, start);
                }
                out.push(b':');
                value(row, out);
            };
            list(array, *b"{}", Box::new(entry))
        }
        HiveType::Struct(fields) => object_encoder(array.as_struct().columns(), fields, zone),
        HiveType::Union(variants) => {
            let columns = array.as_struct().columns();
            let tags = columns[0].as_primitive::<Int8Type>();
            let members = columns[1..].iter().zip(variants.iter());
            let members: Vec<_> = members.map(|(array, ty)| encoder(array, ty, zone)).collect();
            Box::new(move |row, out| {
                out.extend(format!("{{\"{}\":", tags.value(row)).bytes());
                members[tags.value(row) as usize](row, out);
                out.push(b'}');
            })
        }
        HiveType::Binary => {
            let values = array.as_binary_view();
            Box::new(move |row, out| {
                write_json_string(BASE64_STANDARD.encode(values.value(row)).as_bytes(), out)
            })
        }
        HiveType::String | HiveType::Varchar(_)
            if let Some(values) = array.as_binary_view_opt() =>
        {
            let values = Strings::new(&Datum::Array(Arc::new(values.clone())));
            Box::new(move |row, out| values.texts().value_in_turn(row).append_as_json(out))
        }
        HiveType::String | HiveType::Varchar(_)
            if let Some(values) = array.as_string_view_opt() =>
        {
            Box::new(move |row, out| write_json_string(values.value(row).as_bytes(), out))
        }
        HiveType::Float | HiveType::Double => {
            let print = plain();
            Box::new(move |row, out| {
                let start = out.len();
                print(row, out);
                if !out.last().is_some_and(u8::is_ascii_digit) {
                    quote(out, start);
                }
            })
        }
        HiveType::Date | HiveType::Timestamp => {
            let print = plain();
            Box::new(move |row, out| {
                out.push(b'"');
                print(row, out);
                out.push(b'"');
            })
        }
        HiveType::Void | HiveType::Boolean => plain(),
        ty if ty.is_numeric() => plain(),
        _ => {
            let print = plain();
            Box::new(move |row, out| {
                let start = out.len();
                print(row, out);
                quote(out, start);
            })
        }
    }
}

/// Makes a string of what `out` holds from `start` on. What is not UTF-8 becomes U+FFFD.
fn quote(out: &mut Vec<u8>, start: usize) {
    write_json_string(String::from_utf8_lossy(&out.split_off(start)).as_bytes(), out);
}

fn list<'a>(array: &'a dyn Array, brackets: [u8; 2], item: Printer<'a>) -> Printer<'a> {
    let offsets = array.as_list::<i32>().value_offsets();
    Box::new(move |row, out| {
        out.push(brackets[0]);
        for index in offsets[row]..offsets[row + 1] {
            if index > offsets[row] {
                out.push(b',');
            }
            item(index as usize, out);
        }
        out.push(brackets[1]);
    })
}
