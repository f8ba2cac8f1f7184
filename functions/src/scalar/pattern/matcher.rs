//! A compiled regular expression that searches, splits and replaces as Java does.
//!
//! The matches of a literal or of a lone class are read off bit masks. Other patterns go to the
//! backtracker, and what that refuses or gives up on goes to the library.

use std::ops::Range;

use skep_types::Result;
use skep_types::java_regex::{self, Backtracker, Outcome, Scratch, Simple};
use skep_types::lanes::Block;
use skep_types::simd::vectorized;
use skep_types::text::{Chars, Chunk, Padded};

use super::library::{Library, Wanted};
use super::replacement::{self, Part};

#[derive(Clone)]
pub struct JavaRegex {
    library: Library,
    backtracker: Option<Box<Backtracker>>,
    simple: Option<Simple>,
    /// The byte, if it matches just that.
    lone_byte: Option<u8>,
    /// With the whole match.
    groups: usize,
    /// The pattern has a `$`, which also matches before a final line end.
    minds_final_line_end: bool,
    may_use_previous_match: bool,
    scratch: Scratch,
    /// The matches in the last text, each perhaps followed by its groups.
    found: Vec<Range<usize>>,
    /// The last replacement with a `$` or a backslash, and its parts.
    replacement: (String, Vec<Part>),
}

impl JavaRegex {
    pub fn new(pattern: &str) -> Result<Self> {
        let (library, translated) = (Library::new(pattern), java_regex::translate(pattern, false)?);
        let backtracker = Backtracker::new(&translated).map(Box::new);
        let simple = backtracker.as_ref().and_then(|backtracker| backtracker.simple());
        Ok(Self {
            lone_byte: match &simple {
                Some(Simple::Byte(set)) if set.count() == 1 => (0..128).find(|&b| set.contains(b)),
                _ => None,
            },
            simple,
            groups: match &backtracker {
                Some(backtracker) => backtracker.groups(),
                None => library.usual()?.captures_len(),
            },
            minds_final_line_end: translated != java_regex::translate(pattern, true)?,
            may_use_previous_match: pattern.contains(r"\G"),
            library,
            backtracker,
            scratch: Scratch::default(),
            found: Vec::new(),
            replacement: Default::default(),
        })
    }

    /// Whether the backtracker finds a match, unless it cannot say.
    #[inline(always)]
    fn backtrack(&mut self, text: Chars, from: usize) -> Option<bool> {
        let backtracker = self.backtracker.as_ref()?;
        if self.minds_final_line_end && java_regex::has_final_line_end(text.as_str()) {
            return None;
        }
        let outcome = backtracker.search(*text, from, &mut self.scratch);
        (outcome != Outcome::GaveUp).then_some(outcome == Outcome::Found)
    }

    #[inline(always)]
    fn find_first(&mut self, text: Chars, wanted: Wanted) -> Result<bool> {
        match self.backtrack(text, 0) {
            Some(is_found) => Ok(is_found),
            None => self.library.search(text.as_str(), 0, false, wanted, &mut self.scratch),
        }
    }

    #[inline]
    pub fn is_match(&mut self, text: Chars) -> Result<bool> {
        self.find_first(text, Wanted::Whether)
    }

    /// If there is a match, what a group of the first one took, if it took part.
    #[inline]
    pub fn extract<'a>(
        &mut self,
        text: Chars<'a>,
        group: i32,
    ) -> Result<Option<Option<Chars<'a>>>> {
        if !self.find_first(text, Wanted::Groups)? {
            return Ok(None);
        }
        match usize::try_from(group) {
            Ok(group) if group < self.groups => {
                Ok(Some(self.scratch.group(group).map(|place| text.slice(place))))
            }
            _ => Err(self.library.failure(format!("there is no group {group}"))),
        }
    }

    /// Leaves the first `most` matches in `found`, or perhaps more.
    #[inline(always)]
    fn find_all(&mut self, text: Chars, most: usize, wanted: Wanted) -> Result<()> {
        self.found.clear();
        match &self.simple {
            Some(simple) => find_simple(simple, *text, most, &mut self.found),
            None => self.find_one_by_one(text, most, wanted)?,
        }
        Ok(())
    }

    /// Unlike Rust, Java also finds an empty match right after another match.
    fn find_one_by_one(&mut self, text: Chars, most: usize, wanted: Wanted) -> Result<()> {
        let (mut from, mut skips_start, mut may_backtrack) = (0, false, true);
        for _ in 0..most {
            let is_found = match may_backtrack.then(|| self.backtrack(text, from)).flatten() {
                Some(is_found) => is_found,
                None => {
                    may_backtrack = false;
                    self.library.search(
                        text.as_str(),
                        from,
                        skips_start,
                        wanted,
                        &mut self.scratch,
                    )?
                }
            };
            let Some(place) = is_found.then(|| self.scratch.group(0)).flatten() else { break };
            self.found.push(place.clone());
            if wanted == Wanted::Groups {
                let groups = (1..self.groups).map(|group| self.scratch.group(group));
                self.found.extend(groups.map(Option::unwrap_or_default));
            }
            (from, skips_start) = match place.is_empty() {
                false => (place.end, false),
                // To the library `\G` is where a search starts, which must stay the match's end.
                true if self.may_use_previous_match => (place.end, true),
                true if place.end == text.len() => break,
                true => (place.end + text.char_width(place.end), false),
            };
        }
        Ok(())
    }

    /// The pieces between the matches. Of those after the first `most`, some may still be joined.
    #[inline(always)]
    pub fn split(&mut self, text: Chars, most: usize) -> Result<Pieces<'_>> {
        let (start, end) = (0, text.len());
        if let Some(byte) = self.lone_byte.filter(|_| end < 64) {
            let bits = Block::at(text.room(), 0).equal(byte) & ((1 << end) - 1);
            return Ok(Pieces { bits, delimiters: &[], start, end });
        }
        Ok(Pieces { bits: 0, delimiters: self.delimiters(text, most)?, start, end })
    }

    #[inline(never)]
    fn delimiters(&mut self, text: Chars, most: usize) -> Result<&[Range<usize>]> {
        // An empty match at the start makes no piece.
        let spare = usize::from(self.simple.is_none());
        self.find_all(text, most.saturating_add(spare), Wanted::Place)?;
        Ok(&self.found[usize::from(self.found.first() == Some(&(0..0)))..])
    }

    #[inline]
    pub fn replace(&mut self, text: Chars, with: Chars, out: &mut Vec<u8>) -> Result<()> {
        let mut copied = 0;
        let mut copy_up_to = |place: &Range<usize>, out: &mut Vec<u8>| {
            Padded::slice(*text, copied..place.start).append_to(out);
            copied = place.end;
        };
        if with.position(0, |chunk| chunk.equal(b'$') | chunk.equal(b'\\')).is_none() {
            self.find_all(text, usize::MAX, Wanted::Place)?;
            check_growth(self.found.len(), with.len())?;
            for place in &self.found {
                copy_up_to(place, out);
                with.append_to(out);
            }
        } else {
            self.find_all(text, usize::MAX, Wanted::Groups)?;
            // Java only reads the replacement once there is a match.
            if !self.found.is_empty() && self.replacement.0 != with.as_str() {
                let parts = replacement::parse(with.as_str(), self.groups, &self.library)?;
                self.replacement = (with.as_str().into(), parts);
            }
            for groups in self.found.chunks(self.groups) {
                copy_up_to(&groups[0], out);
                for part in &self.replacement.1 {
                    match part {
                        Part::Text(text) => text.get(),
                        Part::Group(group) => Padded::slice(*text, groups[*group].clone()),
                    }
                    .append_to(out);
                }
            }
        }
        Padded::after(*text, copied).append_to(out);
        Ok(())
    }
}

#[inline(always)]
fn check_growth(matches: usize, bytes: usize) -> Result<()> {
    skep_types::text::check_length(matches.saturating_mul(bytes))
}

/// The places of the pieces of a text. There is at least one.
#[derive(Clone)]
pub struct Pieces<'a> {
    /// The delimiters that are left, as a bit for each or else as a list.
    bits: u64,
    delimiters: &'a [Range<usize>],
    /// Of the next piece. It is past the end once there is none.
    start: usize,
    end: usize,
}

impl Pieces<'_> {
    /// Where the next piece starts, if there is one.
    #[inline(always)]
    pub fn start(&self) -> Option<usize> {
        (self.start <= self.end).then_some(self.start)
    }

    /// Drops the empty pieces at the end, unless the text itself is empty.
    #[inline(always)]
    pub fn without_empty_last(mut self) -> Self {
        while self.end > 0 {
            let last = self.bits.checked_ilog2().map(|at| at as usize..at as usize + 1);
            let last = last.or_else(|| self.delimiters.last().cloned());
            let Some(last) = last.filter(|last| last.end == self.end) else { break };
            self.bits &= !1u64.unbounded_shl(last.start as u32);
            self.delimiters = self.delimiters.split_last().map_or(&[], |(_, others)| others);
            (self.start, self.end) = (usize::from(last.start == 0), last.start);
        }
        self
    }
}

impl Iterator for Pieces<'_> {
    type Item = Range<usize>;

    #[inline(always)]
    fn next(&mut self) -> Option<Range<usize>> {
        let delimiter = match (self.bits, self.delimiters) {
            (0, []) => self.start().map(|_| self.end..self.end + 1)?,
            (0, [first, rest @ ..]) => {
                self.delimiters = rest;
                first.clone()
            }
            (bits, _) => {
                self.bits &= bits - 1;
                bits.trailing_zeros() as usize..bits.trailing_zeros() as usize + 1
            }
        };
        Some(std::mem::replace(&mut self.start, delimiter.end)..delimiter.start)
    }

    #[inline(always)]
    fn count(self) -> usize {
        self.start().map_or(0, |_| self.bits.count_ones() as usize + self.delimiters.len() + 1)
    }
}

#[inline(never)]
pub fn find_simple(simple: &Simple, text: Padded, most: usize, found: &mut Vec<Range<usize>>) {
    vectorized(
        #[inline(always)]
        || {
            let mut at = 0;
            match simple {
                Simple::Byte(set) => {
                    while at < text.len() && found.len() < most {
                        let mut bits = set.members(text.chunk(at)) & Chunk::first(text.len() - at);
                        while bits != 0 {
                            let start = at + bits.trailing_zeros() as usize;
                            found.push(start..start + 1);
                            bits &= bits - 1;
                        }
                        at += Chunk::LEN;
                    }
                }
                Simple::Bytes(set) => {
                    while at < text.len() && found.len() <= most {
                        let half = |at: usize| Chunk::first(text.len().saturating_sub(at));
                        let next = at + Chunk::LEN;
                        let bits = u64::from(set.members(text.chunk(at)) & half(at))
                            | u64::from(set.members(text.chunk(next)) & half(next)) << Chunk::LEN;
                        let (mut starts, mut lasts) = (bits & !(bits << 1), bits & !(bits >> 1));
                        // A run may go on from the bytes before.
                        if let Some(run) =
                            found.last_mut().filter(|run| run.end == at && bits & 1 == 1)
                        {
                            run.end = at + lasts.trailing_zeros() as usize + 1;
                            (starts, lasts) = (starts & (starts - 1), lasts & (lasts - 1));
                        }
                        while starts != 0 {
                            let [start, last] = [starts, lasts].map(|bits| bits.trailing_zeros());
                            found.push(at + start as usize..at + last as usize + 1);
                            (starts, lasts) = (starts & (starts - 1), lasts & (lasts - 1));
                        }
                        at += 2 * Chunk::LEN;
                    }
                }
                Simple::Literal(literal) => {
                    while found.len() < most
                        && let Some(start) = text.find(at, literal.get())
                    {
                        at = start + literal.get().len();
                        found.push(start..at);
                    }
                }
            }
        },
    );
}
