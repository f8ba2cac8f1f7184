//! CSV and TSV. NULL is an empty field, and any string that could be taken for it is quoted.

use arrow::array::{Array, ArrayRef, AsArray};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::tz::TimeZone;
use skep_types::lanes::Lanes;
use skep_types::text::{Dialect, Padded, Printer, Texts, formatter};
use skep_types::{Batch, Field, HiveType, json};

pub struct Csv {
    pub fields: Vec<Field>,
    pub zone: TimeZone,
    pub delimiter: u8,
    pub null: Vec<u8>,
}

enum Column<'a> {
    Strings(Texts),
    /// Its text never needs quotes.
    Plain(Printer<'a>),
    Other(Printer<'a>),
}

/// Prints rows that are not NULL: what is complex as JSON, and a binary in base 64.
pub fn as_text<'a>(array: &'a ArrayRef, ty: &'a HiveType, zone: &'a TimeZone) -> Printer<'a> {
    match ty {
        HiveType::Binary => Box::new(|row, out| {
            out.extend(BASE64_STANDARD.encode(array.as_binary_view().value(row)).bytes())
        }),
        HiveType::Char(_) => formatter(array, ty, Dialect::Cast, zone),
        ty if ty.is_complex() => json::encoder(array, ty, zone),
        ty => formatter(array, ty, Dialect::Stored, zone),
    }
}

impl Csv {
    pub fn header(&self) -> Vec<u8> {
        let mut out = Vec::new();
        for (index, field) in self.fields.iter().enumerate() {
            out.extend((index > 0).then_some(self.delimiter));
            self.write_string(Padded::new(field.name.as_bytes()), &mut out);
        }
        out.push(b'\n');
        out
    }

    pub fn rows(&self, batch: &Batch, out: &mut Vec<u8>) {
        let is_in_no_number = !b"-+.: ".contains(&self.delimiter) && self.null.is_empty();
        let columns = batch.columns.iter().zip(&self.fields).map(|(array, Field { ty, .. })| {
            let column = match ty {
                ty if ty.is_text() => Column::Strings(Texts::of(array.as_binary_view())),
                HiveType::Boolean | HiveType::Date | HiveType::Timestamp if is_in_no_number => {
                    Column::Plain(as_text(array, ty, &self.zone))
                }
                ty if ty.is_numeric() && is_in_no_number => {
                    Column::Plain(as_text(array, ty, &self.zone))
                }
                ty => Column::Other(as_text(array, ty, &self.zone)),
            };
            (array.nulls(), column)
        });
        let (columns, mut text) = (Vec::from_iter(columns), Vec::new());
        for row in 0..batch.rows {
            let start = out.len();
            for (nulls, column) in &columns {
                match column {
                    _ if nulls.is_some_and(|nulls| nulls.is_null(row)) => out.extend(&self.null),
                    Column::Strings(values) => self.write_string(values.value_in_turn(row), out),
                    Column::Plain(print) => print(row, out),
                    Column::Other(print) => {
                        text.clear();
                        print(row, &mut text);
                        self.write_string(Padded::new(&text), out);
                    }
                }
                out.push(self.delimiter);
            }
            // Readers skip a line that is blank, or has only delimiters.
            if out.len() - start == columns.len() {
                out.splice(start..start, *b"\\N");
            }
            out.pop();
            out.push(b'\n');
        }
    }

    #[inline(always)]
    fn write_string(&self, padded: Padded, out: &mut Vec<u8>) {
        let (text, start) = (padded.bytes(), out.len());
        let is_special = |lanes: Lanes| {
            lanes.equal(self.delimiter) | lanes.equal(b'"') | lanes.between(0, b'\r')
        };
        let is_plain = match text {
            [] | [b' ', ..] | [.., b' '] | b"\\N" | [0xEF, 0xBB, 0xBF, ..] => false,
            [b'n' | b'N', _, _, _] if text.eq_ignore_ascii_case(b"null") => false,
            // Nothing else would tell a reader which of them is not the delimiter.
            _ if self.fields.len() == 1 && memchr::memchr3(b',', b';', b'|', text).is_some() => {
                false
            }
            _ => {
                padded.append_until(out, is_special) == text.len()
                    && (text.len() != self.null.len() || text != self.null)
            }
        };
        if !is_plain {
            out.truncate(start);
            write_quoted(text, out);
        }
    }
}

fn write_quoted(mut text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    while let Some(at) = memchr::memchr(b'"', text) {
        out.extend_from_slice(&text[..=at]);
        out.push(b'"');
        text = &text[at + 1..];
    }
    out.extend_from_slice(text);
    out.push(b'"');
}
