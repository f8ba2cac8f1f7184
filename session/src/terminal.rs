//! Data must not be able to drive a terminal, or to make text read otherwise than it is.

use std::borrow::Cow;
use std::io::Write;

/// Control characters, and those that change the direction of text or break its line.
pub fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A value that must stay on its line.
pub fn escape(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    text.chars().map(spelled).collect::<String>().into()
}

/// Escapes whole lines, but for the tabs and line feeds that lay it out.
pub fn escape_all(out: &mut Vec<u8>) {
    let is_plain = |byte: &u8| matches!(byte, b' '..=b'~' | b'\t' | b'\n');
    let Some(first) = out.iter().position(|byte| !is_plain(byte)) else { return };
    for chunk in out.split_off(first).utf8_chunks() {
        for c in chunk.valid().chars() {
            _ = match is_unsafe(c) && !matches!(c, '\t' | '\n') {
                true => write!(out, "{}", spelled(c)),
                false => write!(out, "{c}"),
            };
        }
        chunk.invalid().iter().for_each(|byte| _ = write!(out, "\\x{byte:02x}"));
    }
}

/// Beyond ASCII it is JSON's spelling, since JSON leaves those characters raw.
fn spelled(c: char) -> String {
    match c {
        '\t' | '\n' | '\r' => c.escape_default().to_string(),
        _ if c.is_ascii_control() => format!("\\x{:02x}", c as u32),
        _ if is_unsafe(c) => format!("\\u{:04x}", c as u32),
        _ => c.into(),
    }
}
