//! The methods that `reflect2` calls on a value. Positions in a string count Java's characters, which
//! are units of UTF-16.

use skep_types::text::{Chars, write_double, write_float};
use skep_types::{Result, Value, time};

use super::method::{Args, Method, methods};
use crate::scalar::pattern::matcher::JavaRegex;

const NANOS_PER_MILLI: i128 = 1_000_000;

pub const METHODS: &[Method] = methods! {
    length(Text) -> Int = |a| a.text(0)?.encode_utf16().count() as i32;
    isEmpty(Text) -> Boolean = |a| a.bytes(0)?.is_empty();
    toString(Text) -> Text = |a| &*a.text(0)?;
    toUpperCase(Text) -> Text = |a| a.text(0)?.to_uppercase();
    toLowerCase(Text) -> Text = |a| a.text(0)?.to_lowercase();
    trim(Text) -> Text = |a| a.text(0)?.trim_matches(|c| c <= ' ');
    getBytes(Text) -> Bytes = |a| Value::Binary(a.text(0)?.as_bytes().into());
    concat(Text, Text) -> Text = |a| format!("{}{}", a.text(0)?, a.text(1)?);
    substring(Text, Int) -> Text = |a| text_of(units(a, 0)?.get(place(a, 1)?..)?);
    substring(Text, Int, Int) -> Text = |a| text_of(units(a, 0)?.get(place(a, 1)?..place(a, 2)?)?);
    codePointAt(Text, Int) -> Int = |a| {
        let first = char::decode_utf16(units(a, 0)?.into_iter().skip(place(a, 1)?)).next()?;
        first.map_or_else(|lone| i32::from(lone.unpaired_surrogate()), |c| c as i32)
    };
    indexOf(Text, Text) -> Int = |a| index_of(a, 0)?;
    indexOf(Text, Text, Int) -> Int = |a| index_of(a, a.int(2)?)?;
    lastIndexOf(Text, Text) -> Int = |a| {
        let text = a.text(0)?;
        text.rfind(&*a.text(1)?).map_or(-1, |at| text[..at].encode_utf16().count() as i32)
    };
    contains(Text, Text) -> Boolean = |a| a.text(0)?.contains(&*a.text(1)?);
    startsWith(Text, Text) -> Boolean = |a| a.bytes(0)?.starts_with(a.bytes(1)?);
    endsWith(Text, Text) -> Boolean = |a| a.bytes(0)?.ends_with(a.bytes(1)?);
    equals(Text, Text) -> Boolean = |a| a.text(0) == a.text(1);
    equalsIgnoreCase(Text, Text) -> Boolean = |a| folded(a, 0) == folded(a, 1);
    compareTo(Text, Text) -> Int = |a| difference(&units(a, 0)?, &units(a, 1)?);
    compareToIgnoreCase(Text, Text) -> Int = |a| difference(&folded(a, 0)?, &folded(a, 1)?);
    replace(Text, Text, Text) -> Text = |a| a.text(0)?.replace(&*a.text(1)?, &a.text(2)?);
    matches(Text, Text) -> Boolean = |a| {
        let (text, whole) = (a.text(0)?.into_owned(), format!(r"\A(?:{})\z", a.text(1)?));
        with_pattern(a, &whole, |pattern| pattern.is_match(Chars::new(&text)))?
    };
    replaceAll(Text, Text, Text) -> Text = |a| {
        let [text, pattern, with] = [a.text(0)?, a.text(1)?, a.text(2)?].map(String::from);
        let mut out = Vec::new();
        with_pattern(a, &pattern, |p| p.replace(Chars::new(&text), Chars::new(&with), &mut out))?;
        Value::String(out)
    };

    toString(Boolean) -> Text = |a| a.values[0].as_bool()?.to_string();
    toString(Long) -> Text = |a| a.long(0)?.to_string();
    byteValue(Long) -> Byte = |a| i32::from(a.long(0)? as i8);
    shortValue(Long) -> Short = |a| i32::from(a.long(0)? as i16);
    intValue(Long) -> Int = |a| a.int(0)?;
    longValue(Long) -> Long = |a| a.long(0)?;
    floatValue(Long) -> Float = |a| f64::from(a.long(0)? as f32);
    doubleValue(Long) -> Double = |a| a.long(0)? as f64;
    toString(Float) -> Text = |a| printed(a.double(0)? as f32, write_float);
    toString(Double) -> Text = |a| printed(a.double(0)?, write_double);
    byteValue(Double) -> Byte = |a| i32::from(a.double(0)? as i32 as i8);
    shortValue(Double) -> Short = |a| i32::from(a.double(0)? as i32 as i16);
    intValue(Double) -> Int = |a| a.double(0)? as i32;
    longValue(Double) -> Long = |a| a.double(0)? as i64;
    floatValue(Double) -> Float = |a| f64::from(a.double(0)? as f32);
    doubleValue(Double) -> Double = |a| a.double(0)?;
    isNaN(Double) -> Boolean = |a| a.double(0)?.is_nan();
    isInfinite(Double) -> Boolean = |a| a.double(0)?.is_infinite();

    // Hive's own classes, whose times are on the wall clock.
    toString(Date) -> Text = |a| printed(day(a)?, skep_types::text::write_date);
    toEpochDay(Date) -> Int = |a| day(a)?;
    toEpochMilli(Date) -> Long = |a| (time::midnight(day(a)?) / NANOS_PER_MILLI) as i64;
    toString(Timestamp) -> Text = |a| printed(nanos(a)?, skep_types::text::write_timestamp);
    toEpochMilli(Timestamp) -> Long = |a| nanos(a)?.div_euclid(NANOS_PER_MILLI) as i64;
    toEpochSecond(Timestamp) -> Long = |a| time::split_seconds(nanos(a)?).0;
    getNanos(Timestamp) -> Int = |a| i64::from(time::split_seconds(nanos(a)?).1);
};

fn units(args: &Args, index: usize) -> Option<Vec<u16>> {
    Some(args.text(index)?.encode_utf16().collect())
}

/// Half of a pair becomes `?`, as when Java encodes it.
fn text_of(units: &[u16]) -> String {
    char::decode_utf16(units.iter().copied()).map(|c| c.unwrap_or('?')).collect()
}

fn place(args: &Args, index: usize) -> Option<usize> {
    args.int(index)?.try_into().ok()
}

fn index_of(args: &Args, from: i32) -> Option<i32> {
    let (text, part) = (units(args, 0)?, units(args, 1)?);
    let mut places = (from.max(0) as usize).min(text.len())..=text.len();
    Some(places.find(|at| text[*at..].starts_with(&part)).map_or(-1, |at| at as i32))
}

/// Java ignores case one character at a time, so `ß` is not `SS`.
fn folded(args: &Args, index: usize) -> Option<Vec<u16>> {
    let fold = |c: char| {
        let mut upper = c.to_uppercase();
        let upper = if upper.len() == 1 { upper.next().unwrap_or(c) } else { c };
        upper.to_lowercase().next().unwrap_or(upper)
    };
    Some(args.text(index)?.chars().map(fold).collect::<String>().encode_utf16().collect())
}

fn difference(a: &[u16], b: &[u16]) -> i32 {
    let first = a.iter().zip(b).find(|(a, b)| a != b);
    first.map_or(a.len() as i32 - b.len() as i32, |(a, b)| i32::from(*a) - i32::from(*b))
}

fn with_pattern<T>(
    args: &mut Args,
    pattern: &str,
    apply: impl FnOnce(&mut JavaRegex) -> Result<T>,
) -> Option<T> {
    let outcome = args.patterns.of(pattern).and_then(apply);
    outcome.map_err(|error| args.failure = Some(error)).ok()
}

fn printed<T>(value: T, write: fn(T, &mut Vec<u8>)) -> Value {
    let mut text = Vec::new();
    write(value, &mut text);
    Value::String(text)
}

fn day(args: &Args) -> Option<i32> {
    nanos(args).map(|days| days as i32)
}

fn nanos(args: &Args) -> Option<i128> {
    args.values[0].as_i128()
}
