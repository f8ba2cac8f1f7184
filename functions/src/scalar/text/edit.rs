//! Strings made by padding, repeating and replacing.

use std::collections::HashMap;

use skep_types::Result;
use skep_types::function::{BoundScalar, Call};
use skep_types::lanes::padded;
use skep_types::shortcuts::Shortcut;
use skep_types::text::{ByteSet, Chars, Chunk, Padded, PaddedBuf, check_length};

use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};
use crate::kernel::Text;
use crate::writing_function;

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["lpad"],
        "lpad(text, length, padding)",
        "Padded on the left, or cut, to the length. NULL if the padding is empty.",
        ("lpad('7', 3, '0')", "007"),
        |call| pad(call, Side::Left),
    ),
    scalar(
        &["rpad"],
        "rpad(text, length, padding)",
        "Padded on the right, or cut, to the length. NULL if the padding is empty.",
        ("rpad('a', 4, 'xy')", "axyx"),
        |call| pad(call, Side::Right),
    ),
    scalar(
        &["repeat"],
        "repeat(text, n)",
        "The text n times.",
        ("repeat('ab', 2)", "abab"),
        |call| {
            writing_function!(call, String, |out, text: Text, times: i64| -> Result<()> {
                repeat(text.0, times, out)
            })
        },
    ),
    scalar(&["space"], "space(n)", "n spaces.", ("concat('[', space(1), ']')", "[ ]"), |call| {
        writing_function!(call, String, |out, count: i64| -> Result<()> {
            repeat(Padded::new(b" "), count, out)
        })
    }),
    scalar(&["reverse"], "reverse(text)", "Backwards.", ("reverse('wasp')", "psaw"), |call| {
        writing_function!(call, String, |out, text: Text| { reverse(text.0, out) })
    }),
    scalar(
        &["replace"],
        "replace(text, old, new)",
        "With every occurrence of old replaced.",
        ("replace('a.b.c', '.', '/')", "a/b/c"),
        |call| {
            writing_function!(call, String, |out, text: Chars, old: Chars, new: Chars| {
                replace(text, old, *new, out)
            })
        },
    ),
    scalar(
        &["translate"],
        "translate(text, from, to)",
        "With each character of from replaced by its counterpart in to, or removed if it has none.",
        ("translate('abcd', 'abc', '12')", "12d"),
        translate,
    ),
    scalar(
        &["chr"],
        "chr(n)",
        "The character whose code is n modulo 256, or an empty text if n is negative.",
        ("chr(321)", "A"),
        |call| match call.types()[..] {
            [ref ty] if ty.is_integer() => {
                writing_function!(call, String, |out, code: i64| { chr(code, out) })
            }
            _ => writing_function!(call, String, |out, code: f64| {
                chr((code.floor() as i32).into(), out)
            }),
        },
    ),
    scalar(
        &["quote"],
        "quote(text)",
        "In single quotes, with a backslash before each one inside.",
        ("quote(\"it's\")", "'it\\'s'"),
        |call| {
            let escaped = PaddedBuf::new(b"\\'");
            writing_function!(call, String, |out, text: Chars| {
                out.push(b'\'');
                replace(text, Chars::new("'"), escaped.get(), out);
                out.push(b'\'');
            })
        },
    ),
];

#[inline(always)]
fn repeat(text: Padded, times: i64, out: &mut Vec<u8>) -> Result<()> {
    let times = times.max(0) as usize;
    check_length(text.len().saturating_mul(times)).map(|()| text.append_times(times, out))
}

/// Hive does not decode the text here: each byte but `10xxxxxx` starts a character.
#[inline(always)]
fn reverse(text: Padded, out: &mut Vec<u8>) {
    const WORD: usize = size_of::<u64>();
    let start = out.len();
    for end in (1..=text.len()).rev().step_by(WORD) {
        let word = u64::from_le_bytes(padded(text.room(), end.saturating_sub(WORD)));
        out.extend_from_slice(&(word << (8 * WORD.saturating_sub(end))).to_be_bytes());
    }
    out.truncate(start + text.len());
    // The bytes of each character are then turned round again.
    let mut from = 0;
    while let Some(second) = text.position(from, Chunk::continuations) {
        from = text.position(second, |chunk| !chunk.continuations()).unwrap_or(text.len());
        let end = out.len();
        out[end - from..end - second.saturating_sub(1)].reverse();
    }
}

#[inline(always)]
fn replace(text: Chars, old: Chars, new: Padded, out: &mut Vec<u8>) {
    let (bytes, mut copied) = (*text, 0);
    if old.is_empty() {
        // As in Java, nothing is found before each character and at the end.
        for (at, c) in text.as_str().char_indices() {
            new.append_to(out);
            bytes.slice(at..at + c.len_utf8()).append_to(out);
        }
        return new.append_to(out);
    }
    while let Some(at) = bytes.find(copied, *old) {
        bytes.slice(copied..at).append_to(out);
        new.append_to(out);
        copied = at + old.len();
    }
    bytes.after(copied).append_to(out);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Left,
    Right,
}

fn pad(call: &Call, side: Side) -> Result<BoundScalar> {
    writing_function!(call, String, |out,
                                     text: Chars,
                                     length: i64,
                                     padding: Chars|
     -> Result<Option<()>> {
        if padding.is_empty() || length < 0 {
            return Ok(None);
        }
        let Some(missing) = (length as usize).checked_sub(text.char_count()) else {
            text.before(text.char_offset(length as usize)).append_to(out);
            return Ok(Some(()));
        };
        if side == Side::Right {
            text.append_to(out);
        }
        match padding.char_count() {
            1 => repeat(*padding, missing as i64, out)?,
            width => {
                repeat(*padding, (missing / width) as i64, out)?;
                padding.before(padding.char_offset(missing % width)).append_to(out);
            }
        }
        if side == Side::Left {
            text.append_to(out);
        }
        Ok(Some(()))
    })
}

fn chr(code: i64, out: &mut Vec<u8>) {
    // Hive first narrows the code to 16 bits, which may make it negative.
    if code >= 0 && code as i16 >= 0 {
        push_character(char::from(code as u8), out);
    }
}

#[inline(always)]
fn push_character(c: char, out: &mut Vec<u8>) {
    match c.is_ascii() {
        true => out.push(c as u8),
        false => c.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| out.push(byte)),
    }
}

/// The counterparts of the characters in `from`.
#[derive(Clone)]
struct Translation {
    from: PaddedBuf,
    to: PaddedBuf,
    first_bytes: ByteSet,
    characters: HashMap<char, Option<char>, foldhash::fast::RandomState>,
    /// What each byte becomes, if all are ASCII.
    bytes: Option<Box<[u8; 256]>>,
}

impl Translation {
    /// No byte of UTF-8.
    const REMOVED: u8 = 0xFF;

    fn new(from: &str, to: &str) -> Self {
        let (mut characters, mut counterparts) = (HashMap::default(), to.chars());
        for c in from.chars() {
            characters.entry(c).or_insert(counterparts.next());
        }
        let bytes =
            (from.is_ascii() && to.is_ascii() && Shortcut::TextAsBytes.is_on()).then(|| {
                let mut bytes = Box::new(std::array::from_fn(|byte| byte as u8));
                for (&c, counterpart) in &characters {
                    bytes[c as usize] = counterpart.map_or(Self::REMOVED, |c: char| c as u8);
                }
                bytes
            });
        let first_bytes = ByteSet::new(from.char_indices().map(|(at, _)| from.as_bytes()[at]));
        let [from, to] = [from, to].map(|text| PaddedBuf::new(text.as_bytes()));
        Self { from, to, first_bytes, characters, bytes }
    }

    #[inline(always)]
    fn append(&self, text: Chars, out: &mut Vec<u8>) {
        if let Some(table) = &self.bytes {
            let (start, mut kept) = (out.len(), 0);
            text.append_to(out);
            let translated = &mut out[start..];
            for &byte in text.bytes() {
                translated[kept] = table[usize::from(byte)];
                kept += usize::from(table[usize::from(byte)] != Self::REMOVED);
            }
            return out.truncate(start + kept);
        }
        let mut rest = text;
        while let Some(at) = rest.position(0, |chunk| self.first_bytes.members(chunk)) {
            let c = rest.char_at(at);
            rest.before(at).append_to(out);
            if let Some(counterpart) = self.characters.get(&c).copied().unwrap_or(Some(c)) {
                push_character(counterpart, out);
            }
            rest = rest.after(at + c.len_utf8());
        }
        rest.append_to(out);
    }
}

fn translate(call: &Call) -> Result<BoundScalar> {
    let mut last = Translation::new("", "");
    writing_function!(call, String, |out, text: Chars, from: Chars, to: Chars| {
        if !from.equals(last.from.get()) || !to.equals(last.to.get()) {
            last = Translation::new(from.as_str(), to.as_str());
        }
        last.append(text, out);
    })
}
