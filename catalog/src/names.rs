//! Names as directories, escaped as Hive does, so that none leads out of its parent.

use std::ffi::OsStr;
use std::fmt::Write;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, utf8_percent_encode};
use skep_types::{Error, Location, Result};

/// The folder within the warehouse that holds the catalog, locks, staged files and the trash.
pub const HOME: &str = ".skep";

/// Hive reads nothing whose name starts with `_` or `.`.
pub fn is_hidden(path: &Location) -> bool {
    path.file_name().is_some_and(is_hidden_name)
}

/// Older clients of S3 mark a directory `d` with an object `d_$folder$`.
pub fn is_hidden_name(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    matches!(name, [b'_' | b'.', ..]) || name.ends_with(b"_$folder$")
}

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

/// `text` as pyarrow and DuckDB name a folder for it: as in a URL.
pub fn url_escape(text: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// Undoes [`escape`]. As in Hive, a `%` without two hex digits stands for itself.
pub fn unescape(name: &str) -> String {
    percent_decode(name.as_bytes()).decode_utf8_lossy().into_owned()
}

/// The key, in lower case, and the value of a folder `key=value`, whichever program escaped them.
/// The escapes are bytes of UTF-8, where Hive takes each for a character.
pub fn folder_pair(name: &OsStr) -> Result<Option<(String, String)>> {
    let mut halves = name.as_encoded_bytes().splitn(2, |byte| *byte == b'=');
    let (Some(key @ [_, ..]), Some(value)) = (halves.next(), halves.next()) else {
        return Ok(None);
    };
    let text = |half| {
        percent_decode(half).decode_utf8().map_err(|_| {
            Error::execution(format!("the folder {} does not stand for UTF-8", name.display()))
        })
    };
    Ok(Some((text(key)?.to_lowercase(), text(value)?.into_owned())))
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
