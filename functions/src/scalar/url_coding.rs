//! The encoding of HTML forms, as Java's `URLDecoder` and `URLEncoder` have it.

use skep_types::lanes::Lanes;
use skep_types::text::{Chars, Charset, Padded};

use crate::declaration::{Declaration, scalar};
use crate::writing_function;

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["url_decode"],
        "url_decode(text)",
        "Turns `+` into a blank, and each `%` with two hexadecimal digits into a byte of UTF-8. NULL \
         if a `%` lacks them.",
        ("url_decode('caf%C3%A9+noir')", "café noir"),
        |call| {
            writing_function!(call, String, |out, text: Chars| -> Option<()> {
                decode(text.as_str(), Charset::UTF_8, out)
            })
        },
    ),
    scalar(
        &["url_encode"],
        "url_encode(text)",
        "The reverse of `url_decode`. Only ASCII letters, digits and `.-*_` stay as they are.",
        ("url_encode('café noir')", "caf%C3%A9+noir"),
        |call| {
            writing_function!(call, String, |out, text: Chars| {
                encode(*text, Charset::UTF_8, out)
            })
        },
    ),
];

/// Appends UTF-8.
pub fn decode(text: &str, charset: Charset, out: &mut Vec<u8>) -> Option<()> {
    let mut rest = text.as_bytes();
    while let Some(at) = memchr::memchr2(b'%', b'+', rest) {
        out.extend_from_slice(&rest[..at]);
        rest = &rest[at..];
        if rest[0] == b'+' {
            out.push(b' ');
            rest = &rest[1..];
            continue;
        }
        let start = out.len();
        while let [b'%', digits @ ..] = rest {
            let digit = |index: usize| char::from(*digits.get(index)?).to_digit(16);
            out.push((digit(0)? << 4 | digit(1)?) as u8);
            rest = &digits[2..];
        }
        if charset != Charset::UTF_8 || !out[start..].is_ascii() {
            let bytes = out.split_off(start);
            out.extend_from_slice(charset.decode(&bytes).0.as_bytes());
        }
    }
    out.extend_from_slice(rest);
    Some(())
}

/// The text is UTF-8. A character that the set lacks becomes `?`.
pub fn encode(text: Padded, charset: Charset, out: &mut Vec<u8>) {
    let escape = |bytes: &[u8], out: &mut Vec<u8>| {
        let digit = |half: u8| b"0123456789ABCDEF"[usize::from(half)];
        bytes.iter().for_each(|byte| out.extend([b'%', digit(byte >> 4), digit(byte & 15)]));
    };
    let is_kept = |lanes: Lanes| {
        let signs = lanes.between(b'-', b'.') | lanes.equal(b'*') | lanes.equal(b'_');
        lanes.between(b'a', b'z') | lanes.between(b'A', b'Z') | lanes.between(b'0', b'9') | signs
    };
    let mut at = 0;
    loop {
        let end = text.position(at, |chunk| !chunk.test(is_kept)).unwrap_or(text.len());
        Padded::slice(text, at..end).append_to(out);
        if end == text.len() {
            return;
        }
        let (c, mut room) = (text.char_at(end), [0; 4]);
        at = end + c.len_utf8();
        match c {
            ' ' => out.push(b'+'),
            _ if charset == Charset::UTF_8 => escape(c.encode_utf8(&mut room).as_bytes(), out),
            _ => escape(charset.encode(c.encode_utf8(&mut room)).as_deref().unwrap_or(b"?"), out),
        }
    }
}
