//! What a column is judged with, and what comes of that.

use skep_types::HiveType;

use super::moment::Order;
use super::spelling::Spelling;
use crate::caveats::Caveat;
use crate::file_options::{FileOptions, Mark, literal};

pub struct Customs<'a> {
    pub options: &'a FileOptions,
    /// The mark that other columns show, or else the one that the kind of file suggests.
    pub mark: Option<Mark>,
    /// Whether other columns showed it.
    pub is_mark_shown: bool,
    pub order: Option<Order>,
    /// The files, for messages.
    pub place: &'a str,
}

pub struct Verdict {
    pub ty: HiveType,
    pub spelling: Spelling,
    pub caveat: Option<Caveat>,
    /// Further rows might settle it.
    pub is_open: bool,
}

/// The first value of some kind.
pub type Example = Option<String>;

pub fn note(example: &mut Example, text: &str) {
    example.get_or_insert_with(|| literal(&format!("{text:.40}")));
}
