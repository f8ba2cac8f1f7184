//! Writes characters and ranges as the members of a class.

/// The members of an empty class.
pub const NOTHING: &str = r"[^\x00-\x{10FFFF}]";

pub const FIRST_SURROGATE: u32 = 0xD800;
pub const FIRST_LOW_SURROGATE: u32 = 0xDC00;
pub const AFTER_SURROGATES: u32 = 0xE000;

/// The characters that end a line.
pub const LINE_ENDS: &str = r"\n\r\x{85}\x{2028}\x{2029}";

pub fn escaped(code: u32) -> String {
    format!(r"\x{{{code:X}}}")
}

/// A range, as members of a class.
pub fn range(first: u32, last: u32) -> String {
    // Halves of UTF-16 pairs are no characters here. Java never sees a first half alone, but its
    // search does stop on the second, so people use those to find the characters that need a pair.
    match (char::from_u32(first), char::from_u32(last)) {
        (None, None) if last >= FIRST_LOW_SURROGATE => r"\x{10000}-\x{10FFFF}".into(),
        (None, None) => NOTHING.into(),
        (None, _) => range(AFTER_SURROGATES, last),
        (_, None) => range(first, FIRST_SURROGATE - 1),
        _ => format!("{}-{}", escaped(first), escaped(last)),
    }
}
