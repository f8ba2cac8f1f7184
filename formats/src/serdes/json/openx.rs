//! Where the OpenX JsonSerDe differs from Hive's own: its properties, and what it lets pass.
//!
//! Rows and values in their usual form are read in place, by the same code as Hive's. The others are
//! first rewritten to that form: a line that only a lenient parser takes, `5` where an array is
//! declared, or seconds since 1970 for a TIMESTAMP.

use std::borrow::Cow;

use foldhash::HashMap;
use skep_types::json::Invalid;
use skep_types::text::{Dialect, parse_decimal, parse_integer, write_date, write_integer};
use skep_types::text::{write_json_string, write_timestamp};
use skep_types::{Field, HiveType, decimal::Shape, time};

use super::lenient;
use super::members::{self, FieldFinder, Meaning, Naming};
use crate::serdes::contract::Malformed;
use crate::serdes::joda::NANOS_PER_MILLI;
use crate::serdes::{Cells, Span, Table};

pub const CLASS: &str = "org.openx.data.jsonserde.JsonSerDe";

/// A time since 1970 with so many digits is in milliseconds, and a shorter one in seconds.
const DIGITS_OF_MILLIS: usize = 13;

pub struct OpenX {
    ignores_malformed: bool,
    ignores_case: bool,
    /// The key `a.b` fills a field `a_b`.
    reads_dots: bool,
    pub writes_nulls: bool,
    has_timestamp_formats: bool,
    /// The keys of the fields, at any depth, that are not named as theirs.
    keys: HashMap<String, String>,
}

impl OpenX {
    pub fn new(table: &Table) -> Self {
        let ignores_case =
            table.property("case.insensitive").is_none() || table.flag("case.insensitive");
        let mapping = |(property, key): (&String, &String)| {
            let key = if ignores_case { key.to_lowercase() } else { key.clone() };
            Some((property.strip_prefix("mapping.")?.to_lowercase(), key))
        };
        Self {
            ignores_malformed: table.flag("ignore.malformed.json"),
            ignores_case,
            reads_dots: table.flag("dots.in.keys"),
            writes_nulls: table.flag("explicit.null"),
            has_timestamp_formats: table.property("timestamp.formats").is_some(),
            keys: table.storage.properties.iter().filter_map(mapping).collect(),
        }
    }

    pub fn key_of<'a>(&'a self, field: &'a Field) -> &'a str {
        self.keys.get(&field.name).unwrap_or(&field.name)
    }

    /// The rows, rewritten if one needs it, and the places of their fields.
    pub fn split<'a>(
        &self,
        rows: Cells<'a>,
        schema: &[Field],
    ) -> Result<(Cells<'a>, Vec<Span>), Malformed> {
        let mut fields = vec![Span::NULL; rows.spans.len() * schema.len()];
        let is_utf8 = simdutf8::basic::from_utf8(&rows.bytes).is_ok();
        let mut finder = FieldFinder::new(&rows.bytes, schema, Some(self));
        let mut unusual = Vec::new();
        for (row, &line) in rows.spans.iter().enumerate() {
            let end = finder.find(line, &mut fields[row * schema.len()..]);
            let is_text = is_utf8 || simdutf8::basic::from_utf8(&rows.bytes[line.range()]).is_ok();
            if !(is_text
                && end.is_ok_and(|end| rows.bytes[end..line.end as usize].trim_ascii().is_empty()))
            {
                unusual.push(row);
            }
        }
        drop(finder);
        if unusual.is_empty() {
            return Ok((rows, fields));
        }
        let (mut mended, mut unusual) = (Cells::default(), unusual.into_iter().peekable());
        for (row, line) in rows.texts().map(Option::unwrap_or_default).enumerate() {
            let mut outcome = Ok(());
            mended.push(|out| match unusual.next_if_eq(&row) {
                Some(_) => outcome = self.mend_row(line, schema, out),
                None => out.extend_from_slice(line),
            });
            outcome.map_err(|problem| Malformed { at: row, problem })?;
        }
        fields.fill(Span::NULL);
        let mut finder = FieldFinder::new(&mended.bytes, schema, Some(self));
        for (row, &line) in mended.spans.iter().enumerate() {
            let found = finder.find(line, &mut fields[row * schema.len()..]);
            found.map_err(|found| Malformed { at: row, problem: found.problem.to_string() })?;
        }
        drop(finder);
        Ok((mended, fields))
    }

    /// A line that starts no object or array is a row of NULLs, whatever the properties say.
    fn mend_row(&self, line: &[u8], schema: &[Field], out: &mut Vec<u8>) -> Result<(), String> {
        const REMEDY: &str =
            "the SerDe property 'ignore.malformed.json'='true' reads on past such lines";
        let mut value = Vec::new();
        let starts_value = matches!(line.trim_ascii_start().first(), Some(b'{' | b'['));
        match starts_value.then(|| lenient::rewrite(line, &mut value)) {
            Some(Ok(end)) if line[end..].contains(&b'{') && !self.ignores_malformed => {
                return Err(format!("a second object follows the first; {REMEDY}"));
            }
            Some(Ok(_)) if value[0] == b'[' => self.write_as_object(&value, schema, out),
            Some(Ok(_)) => out.extend(value),
            Some(Err(Invalid { at, problem })) if !self.ignores_malformed => {
                return Err(format!("bad JSON at byte {}: {problem}; {REMEDY}", at + 1));
            }
            Some(Err(_)) | None => out.extend_from_slice(b"{}"),
        }
        Ok(())
    }

    /// The elements of an array fill the fields by position.
    fn write_as_object(&self, array: &[u8], fields: &[Field], out: &mut Vec<u8>) {
        let (mut fields, start) = (fields.iter(), out.len());
        out.push(b'{');
        _ = members::elements(array, Span::new(0, array.len()), |element| {
            if let (Some(field), Some(value)) = (fields.next(), element.of(array)) {
                out.extend((out.len() > start + 1).then_some(b','));
                write_json_string(self.key_of(field).as_bytes(), out);
                out.push(b':');
                out.extend_from_slice(value);
            }
        });
        out.push(b'}');
    }

    /// The values in the form that Hive's SerDe reads as this one would, unless they have it.
    pub fn usual_form(
        &self,
        bytes: &[u8],
        spans: &[Span],
        ty: &HiveType,
    ) -> Option<Cells<'static>> {
        let values = || spans.iter().map(|span| span.of(bytes));
        if values().flatten().all(|value| self.is_usual(value, ty)) {
            return None;
        }
        let mut cells = Cells::default();
        for value in values() {
            match value.filter(|value| !(ty.is_complex() && *value == b"\"\"")) {
                Some(value) => cells.push(|out| {
                    if self.is_usual(value, ty) || self.write_usual(value, ty, out).is_none() {
                        out.extend_from_slice(value);
                    }
                }),
                None => cells.spans.push(Span::NULL),
            }
        }
        Some(cells)
    }

    #[inline]
    fn is_usual(&self, value: &[u8], ty: &HiveType) -> bool {
        match ty {
            HiveType::Array(_) => value[0] == b'[',
            HiveType::Map(..) | HiveType::Struct(_) => value[0] == b'{',
            HiveType::Date => value[0] == b'"',
            HiveType::Timestamp => {
                let is_plain = value.get(11) == Some(&b' ') && !has_zone(&value[11..]);
                self.has_timestamp_formats || is_plain
            }
            _ if ty.is_integer() => !matches!(value, [b'"', b'0', b'x' | b'X', ..]),
            _ if ty.is_text() => matches!(value[0], b'"' | b't' | b'f'),
            _ => true,
        }
    }

    /// `None`, with nothing written, leaves the value for the decoder to refuse.
    fn write_usual(&self, value: &[u8], ty: &HiveType, out: &mut Vec<u8>) -> Option<()> {
        let content = value.strip_prefix(b"\"").map_or(value, |rest| &rest[..rest.len() - 1]);
        let mut text = Vec::new();
        match ty {
            HiveType::Array(_) => out.extend([b"[", value, b"]"].concat()),
            HiveType::Struct(fields) if value[0] == b'[' => {
                self.write_as_object(value, fields, out)
            }
            HiveType::Map(..) | HiveType::Struct(_) => return None,
            HiveType::Date => write_date(
                time::checked(time::midnight(whole(value)?)).and(whole(value))?,
                &mut text,
            ),
            HiveType::Timestamp => write_timestamp(instant(content)?, &mut text),
            _ if ty.is_integer() => write_integer(
                i64::from_str_radix(str::from_utf8(&content[2..]).ok()?, 16).ok()?,
                out,
            ),
            _ if matches!(value[0], b'{' | b'[') => _ = lenient::rewrite(value, &mut text).ok()?,
            _ => lenient::write_number(value, &mut text).then_some(())?,
        }
        if !text.is_empty() {
            write_json_string(&text, out);
        }
        Some(())
    }
}

impl Naming for OpenX {
    fn meaning(&self, key: &str, fields: &[Field]) -> Meaning {
        let key = if self.ignores_case { Cow::from(key.to_lowercase()) } else { key.into() };
        let named = fields.iter().enumerate().filter(|(_, field)| self.key_of(field) == key);
        let undotted = (self.reads_dots && key.contains('.')).then(|| key.replace('.', "_"));
        let unless_named =
            undotted.and_then(|name| fields.iter().position(|field| field.name == name));
        Meaning { fields: named.map(|(index, _)| index).collect(), unless_named }
    }
}

fn whole(value: &[u8]) -> Option<i32> {
    parse_integer(value, Dialect::Stored)?.try_into().ok()
}

fn has_zone(time: &[u8]) -> bool {
    time.iter().any(|byte| matches!(byte, b'Z' | b'+' | b'-'))
}

/// Nanoseconds in UTC, of an ISO time or of a time since 1970.
fn instant(text: &[u8]) -> Option<i128> {
    if text.contains(&b':') {
        let text = str::from_utf8(text).ok()?;
        let in_utc = || {
            text.parse::<jiff::civil::DateTime>()
                .and_then(|time| jiff::tz::Offset::UTC.to_timestamp(time))
        };
        return time::checked(
            text.parse::<jiff::Timestamp>().or_else(|_| in_utc()).ok()?.as_nanosecond(),
        );
    }
    let is_in_millis = text.len() >= DIGITS_OF_MILLIS && !text.iter().any(|b| b".eE".contains(b));
    let millis =
        parse_decimal(text, Shape::new(24, if is_in_millis { 0 } else { 3 }), Dialect::Stored)?;
    time::checked(millis * NANOS_PER_MILLI)
}
