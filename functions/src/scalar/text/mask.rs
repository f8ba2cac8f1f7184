//! Hides the characters of texts, the digits of integers and the fields of dates.

use std::ops::Range;

use skep_types::cast::cast;
use skep_types::function::{BoundScalar, Call};
use skep_types::shortcuts::Shortcut;
use skep_types::text::fit;
use skep_types::time::{self, Civil};
use skep_types::{Datum, HiveType, Result, Value};

use crate::arguments::{Arguments, is_primitive};
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Date, Input, collect, constant, null_aware, write_each};
use crate::scalar::digest::{sha256_of, write_digest};

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["mask"],
        "mask(a [, upper, lower, digit, other, number, day, month, year])",
        "Replaces upper case by `X`, lower case by `x` and digits by `n` in a text, digits by 1 in \
         an integer, and all of a date. The constants give other masks; -1 leaves a kind alone.",
        ("mask('Ab-12')", "Xx-nn"),
        |call| bind(call, None),
    ),
    scalar(
        &["mask_first_n"],
        "mask_first_n(a [, n, ...])",
        "Masks the first n characters, by default 4. Further arguments are those of mask.",
        ("mask_first_n('123456')", "nnnn56"),
        |call| bind(call, Some(|n, _| 0..n)),
    ),
    scalar(
        &["mask_last_n"],
        "mask_last_n(a [, n, ...])",
        "Masks the last n characters.",
        ("mask_last_n('123456', 2)", "1234nn"),
        |call| bind(call, Some(|n, length| length.saturating_sub(n)..length)),
    ),
    scalar(
        &["mask_show_first_n"],
        "mask_show_first_n(a [, n, ...])",
        "Masks all but the first n characters.",
        ("mask_show_first_n('123456', 2)", "12nnnn"),
        |call| bind(call, Some(|n, length| n..length)),
    ),
    scalar(
        &["mask_show_last_n"],
        "mask_show_last_n(a [, n, ...])",
        "Masks all but the last n characters.",
        ("mask_show_last_n('123456')", "nn3456"),
        |call| bind(call, Some(|n, length| 0..length.saturating_sub(n))),
    ),
    scalar(
        &["mask_hash"],
        "mask_hash(a)",
        "The SHA-256 digest of a text, in hexadecimal. NULL for other types.",
        ("substr(mask_hash('bee'), 1, 8)", "62cb81b5"),
        |call| {
            let returns = result_type(call)?;
            if !returns.is_text() {
                return constant(call.types(), Value::Null, returns);
            }
            if !matches!(returns, HiveType::Char(_)) {
                return null_aware(call.types(), returns, |args, rows| {
                    sha256_of(<&str>::column(args.first()).texts(), &args[..1], rows)
                });
            }
            of_text(call, returns, |text, out| write_digest::<sha2::Sha256>(text.as_bytes(), out))
        },
    ),
];

/// The positions to mask, given n and the length.
type Stretch = fn(usize, usize) -> Range<usize>;

/// Hive gives each kind of type its widest form.
fn result_type(call: &Call) -> Result<HiveType> {
    call.count(1..)?;
    call.require(0, "a primitive", is_primitive)?;
    Ok(match call.ty(0) {
        HiveType::Char(_) => HiveType::Char(255),
        HiveType::Varchar(_) => HiveType::Varchar(65535),
        HiveType::Decimal { .. } => HiveType::decimal(38, 18),
        other => other.clone(),
    })
}

fn number_option(call: &Call, index: usize, default: i32) -> Result<i32> {
    let given =
        (index < call.args.len()).then(|| call.constant(index, &HiveType::Int)).transpose()?;
    Ok(given.and_then(|value| value.as_int()).map_or(default, |value| value as i32))
}

/// A text's first character, or the one with a number's code. None for -1.
fn character_option(call: &Call, index: usize, default: Option<char>) -> Result<Option<char>> {
    if index >= call.args.len() {
        return Ok(default);
    }
    Ok(
        match call.constant(
            index,
            if call.ty(index).is_integer() { &HiveType::Int } else { &HiveType::String },
        )? {
            Value::Int(code) => char::from_u32(code as u32),
            Value::String(text) => String::from_utf8_lossy(&text).chars().next().or(default),
            _ => default,
        },
    )
}

fn bind(call: &Call, stretch: Option<Stretch>) -> Result<BoundScalar> {
    let returns = result_type(call)?;
    let (first, count) = if stretch.is_some() { (2, number_option(call, 1, 4)?) } else { (1, 0) };
    let stretch =
        move |length| stretch.map_or(0..length, |stretch| stretch(count.max(0) as usize, length));
    match returns {
        HiveType::Date => mask_dates(call, first + 5),
        _ if returns.is_integer() => {
            let digit =
                char::from_digit(number_option(call, first + 4, 1)? as u32, 10).unwrap_or('1');
            let context = std::sync::Arc::new(call.context.clone());
            null_aware(call.types(), returns.clone(), move |args, rows| {
                let wide = Datum::Array(cast(
                    &args[0].to_array(rows)?,
                    &returns,
                    &HiveType::BigInt,
                    &context,
                )?);
                let numbers = i64::column(Some(&wide));
                let masked = collect(&args[..1], rows, |row| {
                    let number = numbers.value(row);
                    let mut digits = Vec::new();
                    mask(&number.unsigned_abs().to_string(), stretch, |_| Some(digit), &mut digits);
                    let masked =
                        digits.iter().fold(0, |all, digit| all * 10 + u64::from(digit - b'0'));
                    (masked as i64).wrapping_mul(number.signum())
                })?;
                cast(&masked, &HiveType::BigInt, &returns, &context)
            })
        }
        _ if returns.is_text() => {
            let option = |index, default| character_option(call, first + index, default);
            let (upper, lower) = (option(0, Some('X'))?, option(1, Some('x'))?);
            let (digit, other) = (option(2, Some('n'))?, option(3, None)?);
            let replacement = move |c: char| match c {
                _ if c.is_uppercase() => upper,
                _ if c.is_lowercase() => lower,
                _ if c.is_numeric() => digit,
                _ => other,
            };
            let as_byte = |c| u8::try_from(replacement(c).unwrap_or(c)).ok().filter(u8::is_ascii);
            let bytes: Option<Vec<u8>> = ('\0'..='\x7F').map(as_byte).collect();
            let bytes = bytes.filter(|_| Shortcut::TextAsBytes.is_on());
            of_text(call, returns, move |text, out| match &bytes {
                Some(bytes) if text.is_ascii() => {
                    let (start, Range { start: from, end }) = (out.len(), stretch(text.len()));
                    out.extend_from_slice(text.as_bytes());
                    let masked =
                        out[start..].get_mut(from..end.min(text.len())).unwrap_or_default();
                    masked.iter_mut().for_each(|byte| *byte = bytes[usize::from(*byte)]);
                }
                _ => mask(text, stretch, replacement, out),
            })
        }
        _ => constant(call.types(), Value::Null, returns),
    }
}

/// Hive masks a CHAR with its padding.
fn of_text(
    call: &Call,
    returns: HiveType,
    convert: impl Fn(&str, &mut Vec<u8>) + Clone + Send + Sync + 'static,
) -> Result<BoundScalar> {
    let width = if let HiveType::Char(width) = *call.ty(0) { width as usize } else { 0 };
    null_aware(call.types(), returns.clone(), move |args, rows| {
        let texts = <&str>::column(args.first());
        write_each(&args[..1], rows, |row, out| {
            let start = out.len();
            match width {
                0 => convert(texts.value(row), out),
                _ => convert(&format!("{:width$}", texts.value(row)), out),
            }
            out.truncate(start + fit(&out[start..], &returns).len());
        })
    })
}

fn mask(
    text: &str,
    stretch: impl Fn(usize) -> Range<usize>,
    replacement: impl Fn(char) -> Option<char>,
    out: &mut Vec<u8>,
) {
    let stretch = stretch(text.chars().count());
    for (at, c) in text.chars().enumerate() {
        match replacement(c).filter(|_| stretch.contains(&at)).unwrap_or(c) {
            c if c.is_ascii() => out.push(c as u8),
            c => out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
}

fn mask_dates(call: &Call, first: usize) -> Result<BoundScalar> {
    let option = |index, allowed: Range<i32>| -> Result<_> {
        let value = number_option(call, first + index, allowed.start)?;
        Ok((value != -1).then_some(if allowed.contains(&value) { value } else { allowed.start }))
    };
    // Hive counts the months here from 0.
    let (day, month, year) = (option(0, 1..32)?, option(1, 0..12)?, option(2, 0..10_000)?);
    null_aware(call.types(), HiveType::Date, move |args, rows| {
        let dates = Date::column(args.first());
        collect(&args[..1], rows, |row| {
            let date = Civil::from_days(dates.value(row));
            let month = month.map_or(date.month.into(), |month| month + 1);
            time::days_from_civil(year.unwrap_or(date.year), month, day.unwrap_or(date.day.into()))
                .map(Date)
        })
    })
}
