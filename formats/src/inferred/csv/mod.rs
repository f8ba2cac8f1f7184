//! CSV and TSV, and sheets in the form of CSV. Each file finds its own dialect and header, and its
//! columns are matched to the table's by name.

mod dialect;
mod file;
mod header;
mod infer;
mod read;
mod sniff;
mod split;

pub use self::infer::{infer, looks_like_a_table};
pub use self::read::{check, open};
