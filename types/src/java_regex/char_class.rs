//! A set of characters that is matched against the bytes of UTF-8.

use std::ops::RangeInclusive;

use regex_syntax::hir::ClassUnicode;

use crate::text::{ByteSet, Chunk, Padded};

const CONTINUATIONS: RangeInclusive<u8> = 0x80..=0xBF;
/// The first bytes of the characters beyond ASCII.
const LEADS: RangeInclusive<u8> = 0xC2..=0xF4;

#[derive(Clone)]
pub struct CharClass {
    /// The bytes with which a member may start.
    pub first_bytes: ByteSet,
    /// The bytes that only members start with, and those that go on with a member.
    pub sure_bytes: ByteSet,
    /// The members beyond ASCII.
    wide: Vec<(char, char)>,
    /// Those are all such characters, or none.
    pub is_decided_by_bytes: bool,
}

impl CharClass {
    pub fn new(class: &ClassUnicode) -> Self {
        let ranges =
            || class.iter().map(|range| (u32::from(range.start()), u32::from(range.end())));
        let ascii = || ranges().flat_map(|(first, last)| first..=last.min(0x7F)).map(|c| c as u8);
        let has_some = |&lead: &u8| {
            let (from, to) = codes_after(lead);
            ranges().any(|(first, last)| first <= to && from <= last)
        };
        let has_all = |&lead: &u8| {
            let (from, to) = codes_after(lead);
            ranges().any(|(first, last)| first <= from && to <= last)
        };
        let wide = class.iter().map(|range| (range.start(), range.end()));
        let wide = Vec::from_iter(wide.filter(|(_, last)| !last.is_ascii()));
        let continuations = CONTINUATIONS.filter(|_| !wide.is_empty());
        Self {
            first_bytes: ByteSet::new(ascii().chain(LEADS.filter(has_some))),
            sure_bytes: ByteSet::new(ascii().chain(LEADS.filter(has_all)).chain(continuations)),
            is_decided_by_bytes: wide.is_empty() || LEADS.into_iter().all(|lead| has_all(&lead)),
            wide,
        }
    }

    pub fn is_ascii(&self) -> bool {
        self.wide.is_empty()
    }

    /// Where the character at `at` ends, if it is a member.
    #[inline(always)]
    pub fn take_one(&self, text: Padded, at: usize) -> Option<usize> {
        let byte = text.get(at).filter(|&byte| self.first_bytes.contains(byte))?;
        if byte.is_ascii() { Some(at + 1) } else { self.take_wide(text, at) }
    }

    fn take_wide(&self, text: Padded, at: usize) -> Option<usize> {
        let c = text.char_at(at);
        let (first, _) = self.wide.get(self.wide.partition_point(|&(_, last)| last < c))?;
        (*first <= c).then(|| at + c.len_utf8())
    }

    /// Where the members from `at` on end, or the first of them that `stops` marks starts.
    #[inline(always)]
    pub fn take_until(&self, text: Padded, mut at: usize, stops: impl Fn(Chunk) -> u32) -> usize {
        loop {
            let doubtful = text.position(
                at,
                #[inline(always)]
                |chunk| !self.sure_bytes.members(chunk) | stops(chunk),
            );
            at = doubtful.unwrap_or(text.len());
            if self.is_decided_by_bytes || stops(text.chunk(at)) & 1 != 0 {
                return at;
            }
            match self.take_one(text, at) {
                Some(end) => at = end,
                None => return at,
            }
        }
    }

    /// Where the members from `at` on end, or the first `most` of them, and how many they are.
    #[inline(always)]
    pub fn take_counted(&self, text: Padded, at: usize, most: usize) -> (usize, usize) {
        if self.is_ascii() {
            let room = text.slice(0..text.len().min(at.saturating_add(most)));
            let end = self.take_until(room, at, |_| 0);
            return (end, end - at);
        }
        let (mut end, mut count) = (at, 0);
        while count < most
            && let Some(next) = self.take_one(text, end)
        {
            (end, count) = (next, count + 1);
        }
        (end, count)
    }
}

/// The first and the last character that start with a byte.
fn codes_after(lead: u8) -> (u32, u32) {
    let (bits, least, most) = match lead {
        ..0xE0 => (6, 0x80, 0x7FF),
        0xED => (12, 0x800, 0xD7FF),
        0xE0..0xF0 => (12, 0x800, 0xFFFF),
        _ => (18, 0x1_0000, u32::from(char::MAX)),
    };
    let first = (u32::from(lead) & 0x7F >> lead.leading_ones()) << bits;
    (first.max(least), (first + (1 << bits) - 1).min(most))
}
