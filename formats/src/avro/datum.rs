//! Walks Avro's binary encoding from the front of a slice. `None` means malformed or cut short.

use serde_json::Value as Json;

use super::schema::{Kind, Schema};
use crate::varint;

/// How many more items than bytes a list may claim. Only null takes no bytes.
pub const EMPTY_ITEMS: usize = 4096;

#[inline(always)]
pub fn read_length(bytes: &mut &[u8]) -> Option<usize> {
    varint::read_signed(bytes)?.try_into().ok()
}

#[inline]
pub fn read_bytes<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = read_length(bytes)?;
    bytes.split_off(..length)
}

#[inline]
pub fn write_bytes(value: &[u8], out: &mut Vec<u8>) {
    varint::write_signed(value.len() as i64, out);
    out.extend_from_slice(value);
}

/// Lets `read` read each item of an array or a map.
pub fn each_item<'a>(
    bytes: &mut &'a [u8],
    mut read: impl FnMut(&mut &'a [u8]) -> Option<()>,
) -> Option<()> {
    let mut allowed = (bytes.len() + EMPTY_ITEMS) as u64;
    loop {
        let count = varint::read_signed(bytes)?;
        match count {
            0 => return Some(()),
            // The size of the block follows a negative count.
            ..0 => drop(read_length(bytes)?),
            _ => {}
        }
        allowed = allowed.checked_sub(count.unsigned_abs())?;
        (0..count.unsigned_abs()).try_for_each(|_| read(bytes))?;
    }
}

#[inline(always)]
pub fn skip(schema: &Schema, bytes: &mut &[u8]) -> Option<()> {
    let mut kind = &schema.kind;
    if let Kind::Union(branches) = kind {
        kind = &branches.get(read_length(bytes)?)?.kind;
    }
    let length = match kind {
        Kind::Null | Kind::Union(_) => 0,
        Kind::Boolean => 1,
        Kind::Float => 4,
        Kind::Double => 8,
        Kind::Fixed(size) => *size,
        Kind::Bytes | Kind::String => read_length(bytes)?,
        Kind::Int | Kind::Long => varint::length(bytes)?,
        Kind::Enum(symbols) => return symbols.get(read_length(bytes)?).map(drop),
        Kind::Array(_) | Kind::Map(_) | Kind::Record(_) => nested_length(kind, bytes)?,
    };
    bytes.split_off(..length).map(drop)
}

/// It takes a copy of the slice, so that the caller's can stay in registers.
#[inline(never)]
fn nested_length(kind: &Kind, value: &[u8]) -> Option<usize> {
    let mut rest = value;
    match kind {
        Kind::Array(items) => each_item(&mut rest, |bytes| skip(items, bytes))?,
        Kind::Map(values) => {
            each_item(&mut rest, |bytes| read_bytes(bytes).and_then(|_| skip(values, bytes)))?;
        }
        Kind::Record(members) => members.iter().try_for_each(|m| skip(&m.schema, &mut rest))?,
        _ => {}
    }
    Some(value.len() - rest.len())
}

/// Encodes the default value of a field. `None` if it is not of its schema.
pub fn write_default(schema: &Schema, json: &Json, out: &mut Vec<u8>) -> Option<()> {
    let latin_1 = || json.as_str()?.chars().map(|c| c.try_into().ok()).collect::<Option<Vec<u8>>>();
    let double = || json.as_f64().or_else(|| json.as_str()?.parse().ok());
    match &schema.kind {
        Kind::Null => json.as_null()?,
        Kind::Boolean => out.push(json.as_bool()?.into()),
        Kind::Int | Kind::Long => varint::write_signed(json.as_i64()?, out),
        Kind::Float => out.extend((double()? as f32).to_le_bytes()),
        Kind::Double => out.extend(double()?.to_le_bytes()),
        Kind::Bytes => write_bytes(&latin_1()?, out),
        Kind::String => write_bytes(json.as_str()?.as_bytes(), out),
        Kind::Fixed(size) => out.extend(latin_1().filter(|bytes| bytes.len() == *size)?),
        Kind::Enum(symbols) => {
            varint::write_signed(symbols.iter().position(|symbol| json == symbol)? as i64, out);
        }
        Kind::Array(items) => {
            for item in json.as_array()? {
                varint::write_signed(1, out);
                write_default(items, item, out)?;
            }
            out.push(0);
        }
        Kind::Map(values) => {
            for (key, value) in json.as_object()? {
                varint::write_signed(1, out);
                write_bytes(key.as_bytes(), out);
                write_default(values, value, out)?;
            }
            out.push(0);
        }
        Kind::Record(members) => {
            for member in members {
                let value = json.get(&member.name).or(member.default.as_ref())?;
                write_default(&member.schema, value, out)?;
            }
        }
        Kind::Union(branches) => {
            let start = out.len();
            (0..).zip(branches).find_map(|(index, branch)| {
                out.truncate(start);
                varint::write_signed(index, out);
                write_default(branch, json, out)
            })?;
        }
    }
    Some(())
}
