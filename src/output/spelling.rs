//! Prints a column's values in the ways that Beeline's differ from the Hive CLI's.

use std::io::Write;

use arrow::array::Array;
use jiff::tz::TimeZone;
use skep_types::Value;
use skep_types::text::{Printer, printer};

use super::style::Spelling;
use crate::HiveType;

/// `BigDecimal` turns to an exponent once so many zeros follow the point.
const MOST_ZEROS: usize = 6;

impl Spelling {
    pub fn printer<'a>(
        &'a self,
        array: &'a dyn Array,
        ty: &'a HiveType,
        zone: &'a TimeZone,
    ) -> Printer<'a> {
        let plain = printer(array, ty, zone);
        let print = match (ty, &self.numbers) {
            (_, Some(pattern)) if ty.is_numeric() => Box::new(move |row, out: &mut Vec<u8>| {
                let value = Value::from_array(array, row, ty);
                let scale = if let HiveType::Decimal { scale, .. } = ty { *scale } else { 0 };
                match (value.as_i128(), value.as_double()) {
                    (Some(digits), _) => out.extend(pattern.format_exact(digits, scale).bytes()),
                    (_, Some(number)) => out.extend(pattern.format_double(number).bytes()),
                    _ => plain(row, out),
                }
            }),
            (HiveType::Timestamp, _) if self.as_java => amended(array, plain, add_fraction),
            (HiveType::Decimal { scale, .. }, _)
                if self.as_java && usize::from(*scale) > MOST_ZEROS =>
            {
                amended(array, plain, use_exponent)
            }
            (HiveType::Binary, _) if self.bytes_as_numbers => amended(array, plain, list_bytes),
            (HiveType::Binary, _) if self.as_java => amended(array, plain, decode),
            _ => plain,
        };
        let print =
            if self.escapes_line_ends { amended(array, print, escape_line_ends) } else { print };
        if self.null_as_empty && array.null_count() > 0 {
            return Box::new(move |row, out| {
                if array.is_valid(row) {
                    print(row, out)
                }
            });
        }
        print
    }
}

/// `amend` changes the text of a value that is not NULL, which starts at the offset that it gets.
fn amended<'a>(
    array: &'a dyn Array,
    print: Printer<'a>,
    amend: fn(&mut Vec<u8>, usize),
) -> Printer<'a> {
    Box::new(move |row, out| {
        let start = out.len();
        print(row, out);
        if array.is_valid(row) {
            amend(out, start);
        }
    })
}

fn add_fraction(out: &mut Vec<u8>, start: usize) {
    if !out[start..].contains(&b'.') {
        out.extend_from_slice(b".0");
    }
}

/// `0.0000000120` becomes `1.20E-8`, and `0.00000000` becomes `0E-8`.
fn use_exponent(out: &mut Vec<u8>, start: usize) {
    let start = start + usize::from(out[start] == b'-');
    let Some(fraction) = out[start..].strip_prefix(b"0.") else { return };
    let zeros = fraction.iter().position(|digit| *digit != b'0').unwrap_or(fraction.len() - 1);
    if zeros >= MOST_ZEROS {
        out.drain(start..start + 2 + zeros);
        if out.len() > start + 1 {
            out.insert(start + 1, b'.');
        }
        _ = write!(out, "E-{}", zeros + 1);
    }
}

fn list_bytes(out: &mut Vec<u8>, start: usize) {
    let bytes: Vec<_> = out.drain(start..).map(u8::cast_signed).collect();
    _ = write!(out, "{bytes:?}");
}

fn decode(out: &mut Vec<u8>, start: usize) {
    let bytes = out.split_off(start);
    out.extend_from_slice(String::from_utf8_lossy(&bytes).as_bytes());
}

fn escape_line_ends(out: &mut Vec<u8>, start: usize) {
    replace_bytes(out, start, |byte| match byte {
        b'\r' => Some(r"\r"),
        b'\n' => Some(r"\n"),
        _ => None,
    });
}

/// Replaces the bytes from `start` on for which there is a `replacement`.
#[inline]
pub fn replace_bytes(
    out: &mut Vec<u8>,
    start: usize,
    replacement: impl Fn(u8) -> Option<&'static str>,
) {
    let Some(first) = out[start..].iter().position(|byte| replacement(*byte).is_some()) else {
        return;
    };
    for byte in out.split_off(start + first) {
        match replacement(byte) {
            Some(text) => out.extend_from_slice(text.as_bytes()),
            None => out.push(byte),
        }
    }
}
