//! Parts of a string. The results share the argument's bytes.

use std::ops::Range;

use skep_types::function::{BoundScalar, Call};
use skep_types::simd::vectorized;
use skep_types::text::{ByteSet, Chars, Chunk, TextBuilder};
use skep_types::{HiveType, Result};

use crate::declaration::{Declaration, scalar};
use crate::kernel::{Bytes, nulls};
use crate::{row_function, typed_function};

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["substr", "substring"],
        "substr(text, start [, length])",
        "Part of a text or a binary. A negative start counts from the end.",
        ("substr('apiary', 2, 3)", "pia"),
        substr,
    ),
    scalar(
        &["substring_index"],
        "substring_index(text, delimiter, n)",
        "What comes before the nth delimiter, or, if n is negative, after the nth from the end.",
        ("substring_index('a.b.c', '.', -2)", "b.c"),
        |call| {
            row_function!(call, |text: Chars, delimiter: Chars, count: i64| -> Chars {
                substring_index(text, delimiter, count)
            })
        },
    ),
    scalar(
        &["trim"],
        "trim(text [, characters])",
        "Without spaces, or the given characters, at either end.",
        ("trim('--a-b-', '-')", "a-b"),
        |call| trim(call, true, true),
    ),
    scalar(
        &["ltrim"],
        "ltrim(text [, characters])",
        "Without spaces, or the given characters, at the start.",
        ("ltrim('  a b')", "a b"),
        |call| trim(call, true, false),
    ),
    scalar(
        &["rtrim"],
        "rtrim(text [, characters])",
        "Without spaces, or the given characters, at the end.",
        ("rtrim('1.500', '0')", "1.5"),
        |call| trim(call, false, true),
    ),
];

fn substr(call: &Call) -> Result<BoundScalar> {
    if call.args.first().is_some_and(|arg| arg.ty == HiveType::Binary) {
        return row_function!(call, |bytes: Bytes, start: i64, length: Option<i64>| -> Bytes {
            let size = bytes.0.len();
            let Range { start, end } = span(start, length.unwrap_or(i64::MAX), || size);
            Bytes(bytes.0.slice(start.min(size)..end.min(size)))
        });
    }
    typed_function!(
        call,
        HiveType::String,
        |args, rows, texts: Chars, starts: i64, lengths: Option<i64>| {
            let mut parts = TextBuilder::sharing(texts.texts(), rows);
            vectorized(
                #[inline(always)]
                || {
                    for row in 0..rows {
                        let text = texts.chars(row);
                        let length =
                            lengths.as_ref().map_or(i64::MAX, |lengths| lengths.value(row));
                        let span = span(
                            starts.value(row),
                            length,
                            #[inline(always)]
                            || text.char_count(),
                        );
                        let end = if span.end >= text.len() {
                            text.len()
                        } else {
                            text.char_offset(span.end)
                        };
                        parts.push_part(row, text.char_offset(span.start)..end);
                    }
                },
            );
            Ok(parts.finish_with(nulls(args, rows)))
        }
    )
}

/// The characters that `substr` asks for, which may reach beyond the end.
#[inline(always)]
fn span(start: i64, length: i64, size: impl FnOnce() -> usize) -> Range<usize> {
    let first = match start {
        // Hive takes 0 for 1.
        0.. => Some(start.max(1) as usize - 1),
        _ => size().checked_sub(start.unsigned_abs() as usize),
    };
    first.map_or(0..0, |first| first..first + length.max(0) as usize)
}

/// Occurrences of the delimiter may overlap.
#[inline(always)]
fn substring_index<'a>(text: Chars<'a>, delimiter: Chars, count: i64) -> Chars<'a> {
    let Some(first) = delimiter.get(0).filter(|_| count != 0) else { return text.before(0) };
    let mut skipped = count.unsigned_abs() as usize - 1;
    if count > 0 {
        for start in (0..text.len()).step_by(Chunk::LEN) {
            let mut candidates = text.test(start, |chunk| chunk.equal(first));
            while candidates != 0 {
                let at = start + candidates.trailing_zeros() as usize;
                if delimiter.len() == 1 || text.has_at(at, *delimiter) {
                    let Some(fewer) = skipped.checked_sub(1) else { return text.before(at) };
                    skipped = fewer;
                }
                candidates &= candidates - 1;
            }
        }
        return text;
    }
    for start in (0..text.len().div_ceil(Chunk::LEN)).rev().map(|chunk| chunk * Chunk::LEN) {
        let mut candidates = text.test(start, |chunk| chunk.equal(first));
        while let Some(last) = candidates.checked_ilog2() {
            let at = start + last as usize;
            if delimiter.len() == 1 || text.has_at(at, *delimiter) {
                if skipped == 0 {
                    // Hive drops only the first character of the delimiter.
                    return text.after(at + delimiter.char_width(0));
                }
                skipped -= 1;
            }
            candidates ^= 1 << last;
        }
    }
    text
}

fn trim(call: &Call, start: bool, end: bool) -> Result<BoundScalar> {
    let mut known = (String::new(), ByteSet::new([]));
    row_function!(call, |text: Chars, unwanted: Option<&str>| -> &str {
        let Some(unwanted) = unwanted else {
            let is_kept = |&byte: &u8| byte != b' ';
            let bytes = text.bytes();
            let last = if end {
                bytes.iter().rposition(is_kept).map_or(0, |at| at + 1)
            } else {
                bytes.len()
            };
            let first =
                if start { bytes[..last].iter().position(is_kept).unwrap_or(last) } else { 0 };
            return text.slice(first..last).as_str();
        };
        if unwanted != known.0 {
            let ascii = unwanted.bytes().filter(u8::is_ascii);
            known = (unwanted.into(), ByteSet::new(ascii));
        }
        let drops =
            |c: char| if c.is_ascii() { known.1.contains(c as u8) } else { unwanted.contains(c) };
        let text = if start { text.as_str().trim_start_matches(drops) } else { text.as_str() };
        if end { text.trim_end_matches(drops) } else { text }
    })
}
