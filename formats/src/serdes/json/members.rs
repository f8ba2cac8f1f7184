//! Finds the members of JSON objects and arrays, without decoding them. A `null` is a NULL span.

use std::ops::Range;

use foldhash::HashMap;
use skep_types::Field;
use skep_types::json::{self, Invalid, Name, Reader, Syntax};
use skep_types::shortcuts::Shortcut;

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
/// expected to start with `"a":`, and that to be followed by `"b":`, which takes one comparison each.
pub struct FieldFinder<'a> {
    bytes: &'a [u8],
    fields: &'a [Field],
    /// The first stands for the start of an object too.
    known: Vec<Known>,
    /// The place in `known` of a name as it is written.
    places: HashMap<&'a [u8], usize>,
    expects: bool,
    naming: Option<&'a dyn Naming>,
}

struct Known {
    name: Name,
    field: Option<usize>,
    /// In place of `field`, if it is more than that.
    meaning: Option<Meaning>,
    next: usize,
}

impl<'a> FieldFinder<'a> {
    pub fn new(bytes: &'a [u8], fields: &'a [Field], naming: Option<&'a dyn Naming>) -> Self {
        let (places, expects) = (HashMap::default(), Shortcut::ExpectedNames.is_on());
        let mut finder = Self { bytes, fields, known: Vec::new(), places, expects, naming };
        finder.place_of(b"\"\"");
        finder
    }

    /// Sets those of `found` that the object has, and gives where it ends.
    pub fn find(&mut self, object: Span, found: &mut [Span]) -> Result<usize, Invalid> {
        let (bytes, mut last) = (self.bytes, 0);
        let mut reader = Reader::within(bytes, object.range(), Syntax::Strict);
        reader.members(
            #[inline(always)]
            |reader| {
                let mut place = self.known[last].next;
                if !(self.expects && reader.take_name(&self.known[place].name)) {
                    place = self.place_of(&bytes[reader.name()?]);
                    self.known[last].next = place;
                }
                let value = span(bytes, reader.value()?);
                if let Some(field) = self.known[place].field {
                    found[field] = value;
                } else if let Some(meaning) = &self.known[place].meaning {
                    let lacking = meaning.unless_named.filter(|field| found[*field].is_null());
                    meaning.fields.iter().chain(&lacking).for_each(|field| found[*field] = value);
                }
                last = place;
                Ok(())
            },
        )?;
        Ok(reader.position())
    }

    #[inline(never)]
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
            self.known.push(Known { name: Name::new(quoted), field, meaning, next: 0 });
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
