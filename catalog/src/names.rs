//! Names as directories, escaped as Hive does, so that none leads out of its parent.

use std::fmt::Write;

/// `text` as one component of a path.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(c) {
            let _ = write!(escaped, "%{:02X}", c as u32);
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Undoes [`escape`]. As in Hive, a `%` without two hex digits stands for itself, and each escape
/// is one character rather than one byte.
pub fn unescape(name: &str) -> String {
    let mut pieces = name.split('%');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let digits = piece.get(..2).filter(|d| d.bytes().all(|b| b.is_ascii_hexdigit()));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(code) => text.extend([char::from(code)].into_iter().chain(piece[2..].chars())),
            None => text.extend(["%", piece]),
        }
    }
    text
}

/// `key=value/key=value`.
pub fn partition_name<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let levels: Vec<_> =
        pairs.map(|(key, value)| format!("{}={}", escape(key), escape(value))).collect();
    levels.join("/")
}

/// The values in what [`partition_name`] gave.
pub fn partition_values(name: &str) -> Vec<String> {
    name.split('/').map(|level| unescape(level.split_once('=').unwrap_or_default().1)).collect()
}

/// Both lists as one, sorted and without repeats.
pub(crate) fn merged(
    mut names: Vec<String>,
    more: impl IntoIterator<Item = String>,
) -> Vec<String> {
    names.extend(more);
    names.sort();
    names.dedup();
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_one_directory_and_comes_back() {
        for value in ["../up", "a=b/c", "50%", "%2F", "tab\there", "c++ é}", "%", "%zz%4"] {
            let name = partition_name([("k", value), ("j", "..")].into_iter());
            assert_eq!(name.matches('/').count(), 1, "{name}");
            assert_eq!(partition_values(&name), [value, ".."]);
        }
        assert_eq!(escape("../a b+:"), "..%2Fa b+%3A");
        assert_eq!(unescape("100%-%3a%é"), "100%-:%é");
    }
}
