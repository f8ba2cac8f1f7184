//! Letter case.

use std::sync::{Arc, LazyLock};

use skep_types::cast::cast;
use skep_types::function::{BoundScalar, Call};
use skep_types::shortcuts::Shortcut;
use skep_types::simd::vectorized;
use skep_types::text::{Chars, Chunk, Strings};
use skep_types::{HiveType, Result};

use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};
use crate::kernel::{strict, write_each};
use crate::writing_function;

pub const FUNCTIONS: &[Declaration] = &[
    scalar(&["upper", "ucase"], "upper(text)", "In upper case.", ("upper('Bee')", "BEE"), |call| {
        convert(call, Case::Upper)
    }),
    scalar(&["lower", "lcase"], "lower(text)", "In lower case.", ("lower('Bee')", "bee"), |call| {
        convert(call, Case::Lower)
    }),
    scalar(
        &["initcap"],
        "initcap(text)",
        "In lower case, but for the first letter and each one after white space.",
        ("initcap('the BEE-hive')", "The Bee-hive"),
        |call| writing_function!(call, String, |out, text: Chars| { initcap(text, out) }),
    ),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Case {
    Upper,
    Lower,
}

/// The characters up to the end of Armenian have their other case in a table.
const TABLED: u32 = 0x5C0;

/// For each character, the two bytes of its other case. They are zero if that has more or fewer.
type Table = LazyLock<Vec<[u8; 2]>>;

static UPPER: Table = LazyLock::new(|| table(|c| c.to_uppercase().collect()));
// What a capital sigma becomes depends on its neighbours.
static LOWER: Table = LazyLock::new(|| table(|c| c.to_lowercase().filter(|_| c != 'Σ').collect()));

fn table(convert: fn(char) -> String) -> Vec<[u8; 2]> {
    let characters = (0..TABLED).filter_map(char::from_u32);
    characters.map(|c| convert(c).as_bytes().try_into().unwrap_or_default()).collect()
}

/// The first bytes of the characters beyond ASCII that may have a case. Those of Chinese, Japanese,
/// Arabic and most others have none.
#[inline(always)]
fn may_have_case(chunk: Chunk) -> u32 {
    chunk.test(|lanes| {
        let three_bytes = lanes.between(0xE1, 0xE2) | lanes.equal(0xEA);
        lanes.between(0xC2, 0xD6) | three_bytes | lanes.between(0xEF, 0xF0)
    })
}

impl Case {
    #[inline(always)]
    fn append_ascii(self, text: Chars, out: &mut Vec<u8>) {
        let first = if self == Self::Upper { b'a' } else { b'A' };
        text.append_converted(out, |byte| byte ^ u8::from(byte.wrapping_sub(first) < 26) << 5);
    }

    /// Converts the ASCII letters of all stretches at once, and other letters one by one. Gives
    /// nothing if that cannot be done.
    #[inline(always)]
    fn try_append(self, text: Chars, out: &mut Vec<u8>) -> Option<()> {
        let mut rest = text;
        'stretches: loop {
            let (start, mut from) = (out.len(), 0);
            self.append_ascii(rest, out);
            while let Some(at) = rest.position(from, may_have_case) {
                let (c, table) =
                    (rest.char_at(at), if self == Self::Upper { &UPPER } else { &LOWER });
                from = at + c.len_utf8();
                match table.get(c as usize) {
                    Some(bytes) if bytes[0] != 0 => out[start + at..][..2].copy_from_slice(bytes),
                    _ if c == 'Σ' => return None,
                    _ => {
                        out.truncate(start + at);
                        let mut push = |c: char| out.extend(c.encode_utf8(&mut [0; 4]).as_bytes());
                        match self {
                            Self::Upper => c.to_uppercase().for_each(&mut push),
                            Self::Lower => c.to_lowercase().for_each(&mut push),
                        }
                        // The rest is converted again, which a long text cannot afford each time.
                        rest = Some(rest.after(from)).filter(|rest| rest.len() <= 256)?;
                        continue 'stretches;
                    }
                }
            }
            return Some(());
        }
    }

    #[inline(never)]
    fn append_plainly(self, text: &str, out: &mut Vec<u8>) {
        let converted = if self == Self::Upper { text.to_uppercase() } else { text.to_lowercase() };
        out.extend_from_slice(converted.as_bytes());
    }
}

fn convert(call: &Call, case: Case) -> Result<BoundScalar> {
    call.takes(&[HiveType::String], 1)?;
    let ty = if call.ty(0).is_text() { call.ty(0).clone() } else { HiveType::String };
    let context = Arc::new(call.context.clone());
    strict(vec![ty.clone()], ty.clone(), move |args, rows| {
        let (strings, by_bytes) = (Strings::new(&args[0]), Shortcut::TextAsBytes.is_on());
        if strings.are_ascii() && by_bytes {
            return vectorized(
                #[inline(always)]
                || {
                    write_each(
                        args,
                        rows,
                        #[inline(always)]
                        |row, out| case.append_ascii(strings.chars(row), out),
                    )
                },
            );
        }
        let converted = vectorized(
            #[inline(always)]
            || {
                write_each(
                    args,
                    rows,
                    #[inline(always)]
                    |row, out| {
                        let (text, start) = (strings.chars(row), out.len());
                        if !by_bytes || case.try_append(text, out).is_none() {
                            out.truncate(start);
                            case.append_plainly(text.as_str(), out);
                        }
                    },
                )
            },
        )?;
        // A letter such as ß grows, perhaps beyond the length of a VARCHAR.
        cast(&converted, &HiveType::String, &ty, &context)
    })
}

fn initcap(text: Chars, out: &mut Vec<u8>) {
    if !text.is_ascii() || !Shortcut::TextAsBytes.is_on() {
        return out.extend_from_slice(initcap_characters(text.as_str()).as_bytes());
    }
    let (start, mut starts_word) = (out.len(), 1);
    Case::Lower.append_ascii(text, out);
    for at in (0..text.len()).step_by(Chunk::LEN) {
        let spaces = text.chunk(at).test(|lanes| lanes.between(b'\t', b'\r') | lanes.equal(b' '));
        let mut firsts = (spaces << 1 | starts_word) & Chunk::first(text.len() - at);
        while firsts != 0 {
            out[start + at + firsts.trailing_zeros() as usize].make_ascii_uppercase();
            firsts &= firsts - 1;
        }
        starts_word = spaces >> (Chunk::LEN - 1);
    }
}

fn initcap_characters(text: &str) -> String {
    let mut starts_word = true;
    let lower = text.to_lowercase();
    let letters = lower.chars().map(|c| {
        // Java's white space leaves out the spaces that do not break a line.
        let space =
            c.is_whitespace() && !matches!(c, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}');
        let upper = std::mem::replace(&mut starts_word, space).then(|| c.to_uppercase());
        upper.filter(|upper| upper.len() == 1).and_then(|mut upper| upper.next()).unwrap_or(c)
    });
    letters.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_character_gets_the_case_that_the_library_gives_it() {
        for c in ('\0'..'\u{3100}').chain('\u{A000}'..'\u{20000}') {
            for (case, text) in [Case::Upper, Case::Lower].map(|case| (case, format!("aÉ{c}é{c}Z")))
            {
                let (mut fast, mut plain) = (Vec::new(), Vec::new());
                case.append_plainly(&text, &mut plain);
                assert!(
                    case.try_append(Chars::new(&text), &mut fast).is_none() || fast == plain,
                    "{c}"
                );
            }
        }
    }
}
