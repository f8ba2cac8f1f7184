//! Values as text: parsers of byte slices, writers that append to a buffer, and both for columns.

mod builder;
mod byte_set;
mod chars;
mod charset;
mod chunk;
mod column;
mod digits;
mod hex;
mod number;
mod padded;
pub mod plain_numbers;
mod print;
mod temporal;
mod texts;
mod unicode;
mod write;

pub use self::builder::{TextBuilder, check_length, view};
pub use self::byte_set::ByteSet;
pub use self::chars::Chars;
pub use self::charset::Charset;
pub use self::chunk::Chunk;
pub use self::column::{parse_array, parse_column};
pub use self::digits::Digits;
pub use self::hex::{hex_digits, write_hex};
pub use self::number::{
    parse_boolean, parse_decimal, parse_decimal_literal, parse_double, parse_float, parse_integer,
};
pub use self::padded::{Padded, PaddedBuf};
pub use self::print::{Printer, formatter, json_printer, print_value, printer};
pub use self::temporal::{
    parse_date, parse_day_time, parse_timestamp, parse_timestamp_tz, parse_year_month,
};
pub use self::texts::{Strings, Texts};
pub use self::unicode::{char_count, decoded, fit, padding, without_padding};
pub use self::write::{
    write_civil, write_date, write_day_time, write_decimal, write_double, write_float,
    write_integer, write_json_string, write_timestamp, write_timestamp_tz, write_trimmed_decimal,
    write_year_month,
};

/// Hive's two ways between values and text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// CAST. It reads numbers between blanks, any text as a boolean, and timestamps with a zone.
    /// It writes `TRUE`, and decimals and CHARs without padding.
    Cast,
    /// LazySimpleSerDe's files. It writes `true`, and pads decimals and CHARs.
    Stored,
}

/// Java's `String.trim`, which also removes control characters.
#[inline]
fn trim(text: &[u8]) -> &[u8] {
    trim_where(text, |byte| byte <= b' ')
}

#[inline]
fn trim_where(mut text: &[u8], blank: impl Fn(u8) -> bool) -> &[u8] {
    while let [first, rest @ ..] = text
        && blank(*first)
    {
        text = rest;
    }
    while let [rest @ .., last] = text
        && blank(*last)
    {
        text = rest;
    }
    text
}

/// Whether the text starts with a minus, and what follows its sign.
#[inline]
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

/// The digits that the text starts with, and the rest.
#[inline]
fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len()))
}

/// The value of at most 19 digits, after those that made `start`.
#[inline]
fn fold_digits(start: u64, digits: &[u8]) -> u64 {
    digits.iter().fold(start, |value, digit| value * 10 + u64::from(digit - b'0'))
}
