//! A string that is known to be UTF-8, and perhaps to be ASCII.

use std::ops::{Deref, Range};

use super::padded::Padded;

#[derive(Clone, Copy)]
pub struct Chars<'a> {
    bytes: Padded<'a>,
    /// If so, a character is a byte. If not, it still may be.
    is_known_ascii: bool,
}

impl<'a> Chars<'a> {
    #[inline(always)]
    pub fn new(text: &'a str) -> Self {
        Self { bytes: Padded::new(text.as_bytes()), is_known_ascii: false }
    }

    /// # Safety
    ///
    /// The bytes are UTF-8, and ASCII if that is claimed.
    #[inline(always)]
    pub(super) unsafe fn trusting(bytes: Padded<'a>, is_known_ascii: bool) -> Self {
        Self { bytes, is_known_ascii }
    }

    #[inline(always)]
    pub fn as_str(self) -> &'a str {
        // SAFETY: it was made of UTF-8, and `slice` cuts no character.
        unsafe { str::from_utf8_unchecked(self.bytes.bytes()) }
    }

    #[inline(always)]
    pub fn is_ascii(self) -> bool {
        self.is_known_ascii || self.bytes.is_ascii()
    }

    #[inline(always)]
    pub fn slice(self, range: Range<usize>) -> Self {
        let is_boundary = |at: usize| self.get(at).is_none_or(|byte| byte & 0xC0 != 0x80);
        assert!(self.is_known_ascii || is_boundary(range.start) && is_boundary(range.end));
        Self { bytes: self.bytes.slice(range), ..self }
    }

    #[inline(always)]
    pub fn after(self, start: usize) -> Self {
        self.slice(start..self.len())
    }

    #[inline(always)]
    pub fn before(self, end: usize) -> Self {
        self.slice(0..end)
    }

    #[inline(always)]
    pub fn char_count(self) -> usize {
        if self.is_known_ascii { self.len() } else { self.bytes.char_count() }
    }

    /// The byte at which the character after `skipped` others starts, or else the end.
    #[inline(always)]
    pub fn char_offset(self, skipped: usize) -> usize {
        if self.is_known_ascii { skipped.min(self.len()) } else { self.bytes.char_offset(skipped) }
    }
}

impl<'a> Deref for Chars<'a> {
    type Target = Padded<'a>;

    #[inline(always)]
    fn deref(&self) -> &Padded<'a> {
        &self.bytes
    }
}
