//! The Rust types that stand for Hive types in the signature of a kernel.

use skep_types::text::Padded;

/// A STRING as its bytes, for what Hive does on them. A `&str` or `Chars` has U+FFFD for what is
/// not UTF-8.
#[derive(Clone, Copy)]
pub struct Text<'a>(pub Padded<'a>);

/// A BINARY.
#[derive(Clone, Copy)]
pub struct Bytes<'a>(pub Padded<'a>);

/// A DATE, in days since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Date(pub i32);

/// A TIMESTAMP, in nanoseconds since 1970 on the wall clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timestamp(pub i128);
