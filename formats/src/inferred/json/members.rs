//! Finds the wanted members of objects, column by column.
//!
//! Objects of one file mostly have their keys in one order. So each key remembers which came after it
//! last time, and what stood between their values. That is tried first, without parsing or hashing.

use foldhash::HashMap;
use skep_types::json::{self, Gap, Invalid, Reader};

use crate::serdes::Span;

/// More ways to spell keys than this are not remembered.
const MOST_KEYS: usize = 4096;

/// A key as some object has written it.
struct Key {
    member: Option<usize>,
    next: usize,
    /// All from this key's value to that of the next.
    gap: Gap,
}

pub struct Members<'a> {
    /// The keys of the members, which also match in another letter case.
    wanted: &'a [&'a str],
    /// The first stands for the start of an object.
    keys: Vec<Key>,
    by_text: HashMap<&'a [u8], usize>,
    /// For each member that is read, its value in each object so far.
    pub values: Vec<Option<Vec<Span>>>,
    pub rows: usize,
    /// The first key that is no member's, and has a value.
    pub stranger: Option<Span>,
}

/// The characters of a string, given with its quotes.
pub fn unescaped(quoted: &[u8]) -> String {
    let mut text = Vec::new();
    json::unescape(&quoted[1..quoted.len() - 1], &mut text);
    String::from_utf8_lossy(&text).into_owned()
}

/// What keys that stand for one member have in common.
pub fn folded(key: &str) -> String {
    key.trim().to_lowercase()
}

/// Reads any value.
#[inline(always)]
pub fn value(reader: &mut Reader) -> Result<Span, Invalid> {
    let is_null = reader.peek() == Some(b'n');
    let range = reader.value()?;
    Ok(if is_null { Span::NULL } else { Span::new(range.start, range.end) })
}

impl<'a> Members<'a> {
    pub fn new(wanted: &'a [&'a str], read: impl Iterator<Item = usize>, rows: usize) -> Self {
        let mut values = vec![None; wanted.len()];
        read.for_each(|member| values[member] = Some(Vec::with_capacity(rows)));
        let keys = vec![Key { member: None, next: 0, gap: Gap::new(&[]) }];
        Self { wanted, keys, by_text: HashMap::default(), values, rows: 0, stranger: None }
    }

    /// Reads one object.
    #[inline(always)]
    pub fn add(&mut self, bytes: &'a [u8], reader: &mut Reader) -> Result<(), Invalid> {
        let (mut last, row) = (0, self.rows);
        self.rows += 1;
        *reader = reader.clone().at_depth(1);
        loop {
            let start = reader.position();
            last = if reader.take_gap(&self.keys[last].gap) {
                self.keys[last].next
            } else if let Some(name) = reader.next_member(last == 0)? {
                self.follow(last, &bytes[name], &bytes[start..reader.position()])
            } else {
                return Ok(());
            };
            let span = value(reader)?;
            match self.keys[last].member.map(|member| &mut self.values[member]) {
                Some(Some(values)) => {
                    if values.len() != row {
                        values.resize(row, Span::NULL);
                    }
                    values.push(span);
                }
                None if self.stranger.is_none() && !span.is_null() => {
                    let quote = memchr::memchr(b'"', &bytes[start..]).unwrap_or(0);
                    self.stranger = Some(Span::new(start + quote, span.start as usize))
                }
                _ => {}
            }
        }
    }

    /// Gives the key that is written so, and expects it after `last` from now on.
    #[inline(never)]
    fn follow(&mut self, last: usize, quoted: &'a [u8], gap: &[u8]) -> usize {
        let next = self.key(quoted);
        if next < MOST_KEYS {
            (self.keys[last].next, self.keys[last].gap) = (next, Gap::new(gap));
        }
        next
    }

    fn key(&mut self, quoted: &'a [u8]) -> usize {
        if let Some(&known) = self.by_text.get(quoted) {
            return known;
        }
        let text = unescaped(quoted);
        let alike = || {
            let text = folded(&text);
            self.wanted.iter().position(|key| folded(key) == text)
        };
        let member = self.wanted.iter().position(|key| *key == text).or_else(alike);
        let key = Key { member, next: 0, gap: Gap::new(&[]) };
        if self.keys.len() < MOST_KEYS {
            self.by_text.insert(quoted, self.keys.len());
        } else {
            self.keys.truncate(MOST_KEYS);
        }
        self.keys.push(key);
        self.keys.len() - 1
    }

    /// A member's value in each object.
    pub fn column(&mut self, member: usize) -> &[Span] {
        let values = self.values[member].get_or_insert_default();
        values.resize(self.rows, Span::NULL);
        values
    }
}
