//! The Rust types that stand for Hive types in the signature of a kernel.

/// A STRING as its bytes, for what Hive does on them. A `&str` has U+FFFD for what is not UTF-8.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Text<'a>(pub &'a [u8]);

/// A STRING made of any bytes.
pub struct OwnedText(pub Vec<u8>);

/// A DATE, in days since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Date(pub i32);

/// A TIMESTAMP, in nanoseconds since 1970 on the wall clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timestamp(pub i128);
