//! Finds the members of JSON objects and arrays, without decoding them. A `null` is a NULL span.

use std::ops::Range;

use foldhash::HashMap;
use skep_types::Field;
use skep_types::json::{self, Gap, Invalid, Reader, Syntax};
use skep_types::shortcuts::Shortcut;
use skep_types::simd::vectorized;

use crate::serdes::cells::Span;

#[inline(always)]
fn span(bytes: &[u8], value: Range<usize>) -> Span {
    if bytes[value.start] == b'n' { Span::NULL } else { Span::new(value.start, value.end) }
}

#[inline(always)]
pub fn elements(bytes: &[u8], array: Span, mut each: impl FnMut(Span)) -> Result<(), Invalid> {
    Reader::within(bytes, array.range(), Syntax::Strict).array(
        #[inline(always)]
        |reader| reader.value().map(|value| each(span(bytes, value))),
    )
}

/// Calls `each` with the spans of a name, in its quotes, and of its value.
#[inline(always)]
pub fn entries(
    bytes: &[u8],
    object: Span,
    mut each: impl FnMut(Span, Span),
) -> Result<(), Invalid> {
    Reader::within(bytes, object.range(), Syntax::Strict).object(
        #[inline(always)]
        |reader, name| reader.value().map(|value| each(span(bytes, name), span(bytes, value))),
    )
}

/// Another rule than Hive's for which fields a key fills.
pub trait Naming {
    fn meaning(&self, key: &str, fields: &[Field]) -> Meaning;
}

pub struct Meaning {
    pub fields: Vec<usize>,
    /// A field that it fills if no other key does.
    pub unless_named: Option<usize>,
}

/// Finds the fields of a struct, or the columns of a table, in the objects of one buffer.
///
/// Each name remembers the one that followed it last. After `{"a": 1, "b": 2}`, an object is
/// expected to start with `{"a": `, and its value to be followed by `, "b": `. Each is one comparison.
pub struct FieldFinder<'a> {
    bytes: &'a [u8],
    fields: &'a [Field],
    known: Vec<Known>,
    /// The place in `known` of a name as it is written.
    places: HashMap<&'a [u8], usize>,
    expects: bool,
    naming: Option<&'a dyn Naming>,
}

/// The place of what stands for the start of an object.
const START: usize = 0;

struct Known {
    /// What came between its last value and the next, whose name is at `next`.
    gap: Gap,
    field: Option<usize>,
    /// In place of `field`, if it is more than that.
    meaning: Option<Meaning>,
    next: usize,
}

impl<'a> FieldFinder<'a> {
    pub fn new(bytes: &'a [u8], fields: &'a [Field], naming: Option<&'a dyn Naming>) -> Self {
        let (places, expects) = (HashMap::default(), Shortcut::ExpectedNames.is_on());
        let start = Known { gap: Gap::new(&[]), field: None, meaning: None, next: START };
        Self { bytes, fields, known: vec![start], places, expects, naming }
    }

    /// Sets those of `found` that the object has, and gives where it ends.
    pub fn find(&mut self, object: Span, found: &mut [Span]) -> Result<usize, Invalid> {
        vectorized(
            #[inline(always)]
            || self.walk(object, found),
        )
    }

    #[inline(always)]
    fn walk(&mut self, object: Span, found: &mut [Span]) -> Result<usize, Invalid> {
        let (bytes, mut place) = (self.bytes, START);
        let mut reader = Reader::within(bytes, object.range(), Syntax::Strict);
        loop {
            let last = &self.known[place];
            if reader.take_gap(&last.gap) {
                place = last.next;
            } else {
                let start = reader.position();
                let Some(name) = reader.next_member(place == START)? else {
                    return Ok(reader.position());
                };
                place = self.follow(place, &bytes[name], &bytes[start..reader.position()]);
            }
            let value = span(bytes, reader.value()?);
            if let Some(field) = self.known[place].field {
                found[field] = value;
            } else if let Some(meaning) = &self.known[place].meaning {
                let lacking = meaning.unless_named.filter(|field| found[*field].is_null());
                meaning.fields.iter().chain(&lacking).for_each(|field| found[*field] = value);
            }
        }
    }

    /// Notes that a name has followed the one at `last`, and gives its place.
    #[inline(never)]
    fn follow(&mut self, last: usize, quoted: &'a [u8], gap: &[u8]) -> usize {
        let next = self.place_of(quoted);
        if self.expects {
            (self.known[last].gap, self.known[last].next) = (Gap::new(gap), next);
        }
        next
    }

    fn place_of(&mut self, quoted: &'a [u8]) -> usize {
        *self.places.entry(quoted).or_insert_with(|| {
            let likeliest = self.known.iter().rev().take(8).find_map(|known| known.field);
            let meaning = self.naming.map(|naming| {
                let mut key = Vec::new();
                text(quoted, &mut key);
                naming.meaning(&String::from_utf8_lossy(&key), self.fields)
            });
            let (field, meaning) = match meaning {
                None => (field_named(quoted, self.fields, likeliest.unwrap_or(0)), None),
                Some(Meaning { fields, unless_named: None }) if fields.len() < 2 => {
                    (fields.first().copied(), None)
                }
                meaning => (None, meaning),
            };
            self.known.push(Known { gap: Gap::new(&[]), field, meaning, next: 0 });
            self.known.len() - 1
        })
    }
}

/// Names match in any case, and `_col0` stands for the first field. The search starts at `first`.
fn field_named(quoted: &[u8], fields: &[Field], first: usize) -> Option<usize> {
    let mut name = Vec::new();
    text(quoted, &mut name);
    name.make_ascii_lowercase();
    if !name.is_ascii() {
        name = String::from_utf8_lossy(&name).to_lowercase().into();
    }
    let is_named = |index: &usize| fields[*index].name.as_bytes() == name;
    let numbered = || str::from_utf8(name.strip_prefix(b"_col")?).ok()?.parse().ok();
    let index = (first..fields.len()).chain(0..first).find(is_named).or_else(numbered);
    index.filter(|index| *index < fields.len())
}

/// Appends the content of a string, or any other value as it is written.
pub fn text(value: &[u8], out: &mut Vec<u8>) {
    match value {
        [b'"', content @ .., b'"'] => json::unescape(content, out),
        _ => out.extend_from_slice(value),
    }
}
