//! Functions of one row.

mod binary;
mod collections;
mod dates;
mod digest;
pub(crate) mod format;
pub(crate) mod json;
mod logic;
mod math;
mod md5;
pub(crate) mod operators;
mod pattern;
mod reflect;
mod session;
mod sha256;
mod text;
pub(crate) mod url;
mod url_coding;
mod uuid;
mod xml;

use skep_types::function::{BoundScalar, Call};
use skep_types::{Result, fused};

use crate::declaration::Group;

pub const GROUPS: &[Group] = &[
    ("Operators", operators::FUNCTIONS),
    ("Conditions", logic::FUNCTIONS),
    ("Powers, logarithms and angles", math::real::FUNCTIONS),
    ("Rounding", math::rounding::FUNCTIONS),
    ("Comparing numbers", math::choice::FUNCTIONS),
    ("Number bases", math::radix::FUNCTIONS),
    ("Random numbers and hashes", math::scatter::FUNCTIONS),
    ("Text", text::search::FUNCTIONS),
    ("Text", text::slice::FUNCTIONS),
    ("Text", text::join::FUNCTIONS),
    ("Text", text::case::FUNCTIONS),
    ("Text", text::edit::FUNCTIONS),
    ("Text", text::language::FUNCTIONS),
    ("Text", format::printf::FUNCTIONS),
    ("Text", format::number::FUNCTIONS),
    ("Patterns", pattern::like::FUNCTIONS),
    ("Patterns", pattern::regex::FUNCTIONS),
    ("Patterns", pattern::split::FUNCTIONS),
    ("Fields of dates and times", dates::parts::FUNCTIONS),
    ("Date arithmetic", dates::arithmetic::FUNCTIONS),
    ("Converting dates and times", dates::convert::FUNCTIONS),
    ("Arrays, maps, structs and unions", collections::construct::FUNCTIONS),
    ("Arrays, maps, structs and unions", collections::access::FUNCTIONS),
    ("Arrays, maps, structs and unions", collections::arrays::FUNCTIONS),
    ("JSON, URLs and XML", json::FUNCTIONS),
    ("JSON, URLs and XML", url::FUNCTIONS),
    ("JSON, URLs and XML", url_coding::FUNCTIONS),
    ("JSON, URLs and XML", xml::FUNCTIONS),
    ("Digests, ciphers and encodings", digest::FUNCTIONS),
    ("Digests, ciphers and encodings", binary::FUNCTIONS),
    ("Masks", text::mask::FUNCTIONS),
    ("In place of Java", reflect::FUNCTIONS),
    ("The session", session::FUNCTIONS),
];

/// How to bind a call that the planner has made of several.
pub fn fused(name: &str) -> Option<fn(&Call) -> Result<BoundScalar>> {
    Some(match name {
        fused::SPLIT_AT => pattern::split::split_at,
        fused::SPLIT_SIZE => pattern::split::split_size,
        fused::STR_TO_MAP_AT => pattern::split::str_to_map_at,
        fused::GET_JSON_OBJECTS => json::get_json_objects,
        _ => return None,
    })
}
