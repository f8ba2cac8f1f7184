//! The encoding of HTML forms, as Java's `URLDecoder` and `URLEncoder` have it.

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

/// What each byte is written as, and then how many bytes that is.
static ENCODED: [[u8; 4]; 256] = {
    let (mut table, digits, mut byte) = ([[0; 4]; 256], b"0123456789ABCDEF", 0);
    while byte < table.len() {
        table[byte] = match byte as u8 {
            b' ' => [b'+', 0, 0, 1],
            kept @ (b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'.' | b'*' | b'_') => {
                [kept, 0, 0, 1]
            }
            _ => [b'%', digits[byte >> 4], digits[byte & 15], 3],
        };
        byte += 1;
    }
    table
};

/// The text is UTF-8. A character that the set lacks becomes `?`.
pub fn encode(text: Padded, charset: Charset, out: &mut Vec<u8>) {
    if charset == Charset::UTF_8 {
        return encode_bytes(text.bytes(), out);
    }
    for c in String::from_utf8_lossy(text.bytes()).chars() {
        if let Some(&[kept, _, _, 1]) = ENCODED.get(c as usize) {
            out.push(kept);
            continue;
        }
        let bytes = charset.encode(c.encode_utf8(&mut [0; 4]));
        for byte in bytes.as_deref().unwrap_or(b"?") {
            out.extend(format!("%{byte:02X}").bytes());
        }
    }
}

fn encode_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    let mut end = out.len();
    out.resize(end + 3 * bytes.len() + 1, 0);
    let room = &mut out[..];
    for encoded in bytes.iter().map(|&byte| &ENCODED[usize::from(byte)]) {
        room[end..end + 4].copy_from_slice(encoded);
        end += usize::from(encoded[3]);
    }
    out.truncate(end);
}
