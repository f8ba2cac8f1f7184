//! Encodes the values of an array, which has the type that Hive gives their schema.

use std::cell::Cell;

use arrow::array::{Array, AsArray};
use arrow::datatypes::*;
use skep_types::decimal::Decimals;
use skep_types::text::Texts;

use super::datum::write_bytes;
use super::schema::{Kind, Logical, MILLIS, Schema};
use crate::varint::write_signed;

/// Appends the value at a row. An error says what the schema does not allow.
pub type Put<'a> = Box<dyn Fn(usize, &mut Vec<u8>) -> Result<(), Box<str>> + 'a>;

#[derive(Default)]
pub struct Encoder {
    /// Whether a timestamp has lost digits.
    pub has_truncated: Cell<bool>,
}

impl Encoder {
    pub fn values<'a>(&'a self, schema: &'a Schema, array: &'a dyn Array) -> Put<'a> {
        let branches = match &schema.kind {
            Kind::Union(branches) => branches,
            Kind::Null => return self.present(schema, array),
            _ => return unless_null(array, None, self.present(schema, array)),
        };
        let null = branches.iter().position(Schema::is_null);
        let is_optional = branches.len() == 2 && null.is_some();
        let branch = |(index, branch): (usize, &'a Schema), array: &'a dyn Array| -> Put<'a> {
            let (put, nulls) = (self.present(branch, array), array.nulls());
            Box::new(move |row, out| match nulls.is_some_and(|nulls| nulls.is_null(row)) {
                true => write_null(null, out),
                false => {
                    write_signed(index as i64, out);
                    put(row, out)
                }
            })
        };
        match (array.as_struct_opt().filter(|_| !is_optional), schema.variants().next()) {
            (Some(union), _) => {
                let tags = union.column(0).as_primitive::<Int8Type>().values();
                let variants = schema.variants().zip(&union.columns()[1..]);
                let variants = Vec::from_iter(variants.map(|(own, array)| branch(own, array)));
                let put =
                    move |row: usize, out: &mut Vec<u8>| variants[tags[row] as usize](row, out);
                unless_null(array, null, Box::new(put))
            }
            (None, Some(only)) => branch(only, array),
            (None, None) => Box::new(move |_, out| write_null(null, out)),
        }
    }

    /// For the rows that are not NULL.
    fn present<'a>(&'a self, schema: &'a Schema, array: &'a dyn Array) -> Put<'a> {
        match (&schema.kind, schema.logical) {
            (Kind::Null | Kind::Union(_), _) => always(|_, _| {}),
            (Kind::Boolean, _) => {
                let values = array.as_boolean();
                always(move |row, out| out.push(values.value(row).into()))
            }
            (_, Logical::Date) => each::<Date32Type>(array, |v, out| write_signed(v.into(), out)),
            (Kind::Int, _) => each::<Int32Type>(array, |v, out| write_signed(v.into(), out)),
            (_, MILLIS) => each::<Decimal128Type>(array, |nanos, out| {
                let (seconds, nanos) = skep_types::time::split_seconds(nanos);
                self.has_truncated.set(self.has_truncated.get() || nanos % 1_000_000 != 0);
                write_signed(seconds * 1000 + i64::from(nanos / 1_000_000), out);
            }),
            (Kind::Long, _) => each::<Int64Type>(array, write_signed),
            (Kind::Float, _) => each::<Float32Type>(array, |v, out| out.extend(v.to_le_bytes())),
            (Kind::Double, _) => each::<Float64Type>(array, |v, out| out.extend(v.to_le_bytes())),
            (Kind::Bytes, Logical::Decimal { .. }) => {
                let values = Decimals::of(array);
                always(move |row, out| {
                    let digits = values.get(row);
                    let spare_bits = (digits ^ digits >> 127).leading_zeros() as usize - 1;
                    write_bytes(&digits.to_be_bytes()[spare_bits / 8..], out);
                })
            }
            (Kind::Bytes | Kind::String, _) => strings(array),
            (&Kind::Fixed(size), _) => {
                let values = array.as_binary_view();
                Box::new(move |row, out| {
                    let bytes = values.value(row);
                    if bytes.len() != size {
                        return Err(format!("{} bytes in a fixed of {size}", bytes.len()).into());
                    }
                    out.extend_from_slice(bytes);
                    Ok(())
                })
            }
            (Kind::Enum(symbols), _) => {
                let values = array.as_binary_view();
                Box::new(move |row, out| {
                    let text = values.value(row);
                    let index = symbols.iter().position(|symbol| symbol.as_bytes() == text);
                    let unknown = || {
                        let text = String::from_utf8_lossy(text);
                        format!("'{text:.40}' in the enum {}", schema.name)
                    };
                    write_signed(index.ok_or_else(unknown)? as i64, out);
                    Ok(())
                })
            }
            (Kind::Record(members), _) => {
                let members = members.iter().zip(array.as_struct().columns());
                let members = Vec::from_iter(members.map(|(m, own)| self.values(&m.schema, own)));
                Box::new(move |row, out| members.iter().try_for_each(|put| put(row, out)))
            }
            (Kind::Array(item), _) => {
                list(array, self.values(item, array.as_list::<i32>().values()))
            }
            (Kind::Map(item), _) => {
                let entries = array.as_list::<i32>().values().as_struct();
                let key = unless_null(entries.column(0), None, strings(entries.column(0)));
                let value = self.values(item, entries.column(1));
                list(array, Box::new(move |row, out| key(row, out).and_then(|()| value(row, out))))
            }
        }
    }
}

fn always<'a>(write: impl Fn(usize, &mut Vec<u8>) + 'a) -> Put<'a> {
    Box::new(move |row, out| {
        write(row, out);
        Ok(())
    })
}

fn each<'a, T: ArrowPrimitiveType>(
    array: &'a dyn Array,
    write: impl Fn(T::Native, &mut Vec<u8>) + 'a,
) -> Put<'a> {
    let values = array.as_primitive::<T>().values();
    always(move |row, out| write(values[row], out))
}

fn strings(array: &dyn Array) -> Put<'_> {
    let texts = Texts::of(array.as_binary_view());
    always(move |row, out| {
        let text = texts.value_in_turn(row);
        write_signed(text.len() as i64, out);
        text.append_to(out);
    })
}

/// `branch` is the place of null in the union, if the schema allows it.
fn write_null(branch: Option<usize>, out: &mut Vec<u8>) -> Result<(), Box<str>> {
    write_signed(branch.ok_or("NULL")? as i64, out);
    Ok(())
}

fn unless_null<'a>(array: &'a dyn Array, null: Option<usize>, put: Put<'a>) -> Put<'a> {
    let Some(nulls) = array.nulls() else { return put };
    Box::new(move |row, out| if nulls.is_null(row) { write_null(null, out) } else { put(row, out) })
}

fn list<'a>(array: &'a dyn Array, item: Put<'a>) -> Put<'a> {
    let offsets = array.as_list::<i32>().offsets();
    Box::new(move |row, out| {
        let mut items = offsets[row] as usize..offsets[row + 1] as usize;
        if !items.is_empty() {
            write_signed(items.len() as i64, out);
        }
        items.try_for_each(|index| item(index, out)).map(|()| out.push(0))
    })
}
