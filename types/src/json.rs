//! Walks and checks JSON text without building a tree. Values are given as ranges of the text.
//!
//! A caller descends only into what it wants, and skips the rest with [`Reader::value`]. To get
//! `a.b` from `{"x": [1], "a": {"b": 2}}`, it walks the outer object, skips the value of `"x"`, walks
//! that of `"a"`, and is given the range of `2`. So any number of paths take one pass.

mod encode;
mod invalid;

use std::ops::Range;

pub use self::encode::{encoder, object_encoder};
pub use self::invalid::{DEEPEST, Invalid, Problem};
use crate::lanes::{self, Lanes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Strict,
    /// That of Hive's functions: strings may hold control characters, and escape anything.
    Lenient,
    /// Strict, but for the `NaN`, `Infinity` and `-Infinity` that Python writes.
    NotFinite,
}

type Result<T = ()> = std::result::Result<T, Invalid>;

/// All that is expected between one value of an object and the next, such as `, "id": `.
#[derive(Clone)]
pub struct Gap {
    text: [u8; 32],
    length: usize,
    /// A bit for each byte that counts. One that is too long has a bit that never matches.
    mask: u64,
}

impl Gap {
    /// It matches nothing if it is empty or long.
    pub fn new(text: &[u8]) -> Self {
        let length = if text.is_empty() { 33 } else { text.len().min(33) };
        Self { text: lanes::padded(text, 0), length, mask: (1 << length) - 1 }
    }
}

/// It does not check that the text is UTF-8, nor look at what follows a value.
#[derive(Clone)]
pub struct Reader<'a> {
    buffer: &'a [u8],
    /// The buffer up to the end of the document.
    text: &'a [u8],
    at: usize,
    depth: usize,
    syntax: Syntax,
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn new(text: &'a [u8], syntax: Syntax) -> Self {
        Self::within(text, 0..text.len(), syntax)
    }

    /// A document in a larger buffer, which lets it load whole vectors up to its end.
    #[inline]
    pub fn within(buffer: &'a [u8], range: Range<usize>, syntax: Syntax) -> Self {
        Self { buffer, text: &buffer[..range.end], at: range.start, depth: 0, syntax }
    }

    /// For a value that lies inside so many arrays and objects.
    #[inline]
    pub fn at_depth(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    #[inline]
    pub fn position(&self) -> usize {
        self.at
    }

    /// Skips white space, and gives the byte after it.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = self.byte()?;
            if byte > b' ' || !matches!(byte, b' ' | b'\t' | b'\n' | b'\r') {
                return Some(byte);
            }
            self.at += 1;
        }
    }

    /// Checks and skips any value.
    #[inline(always)]
    pub fn value(&mut self) -> Result<Range<usize>> {
        let (first, start) = (self.peek(), self.at);
        match first {
            Some(b'"') => self.string()?,
            Some(b'-' | b'0'..=b'9') => self.number()?,
            // A copy goes, so that this reader can stay in registers.
            _ => self.at = self.clone().other_value()?,
        }
        Ok(start..self.at)
    }

    /// Gives `member` the range of each name, with its quotes. It must read the value.
    #[inline(always)]
    pub fn object(&mut self, mut member: impl FnMut(&mut Self, Range<usize>) -> Result) -> Result {
        self.list(
            *b"{}",
            Problem::NoObject,
            #[inline(always)]
            |reader| {
                let name = reader.name()?;
                member(reader, name)
            },
        )
    }

    /// `element` must read each.
    #[inline(always)]
    pub fn array(&mut self, element: impl FnMut(&mut Self) -> Result) -> Result {
        self.list(*b"[]", Problem::NoArray, element)
    }

    /// Reads a member's name and colon. The range has the quotes.
    #[inline(always)]
    pub fn name(&mut self) -> Result<Range<usize>> {
        if self.peek() != Some(b'"') {
            return Err(self.invalid(Problem::NoName));
        }
        let start = self.at;
        self.string()?;
        let name = start..self.at;
        self.take(b':', Problem::NoColon).map(|()| name)
    }

    /// Reads up to the value of an object's first member, or of the one after the last value, and
    /// gives its name. `None` once it has read the object's end.
    #[inline(always)]
    pub fn next_member(&mut self, is_first: bool) -> Result<Option<Range<usize>>> {
        if is_first {
            self.take(b'{', Problem::NoObject)?;
        }
        if self.peek() == Some(b'}') {
            self.at += 1;
            return Ok(None);
        } else if !is_first {
            self.take(b',', Problem::NoComma)?;
        }
        let name = self.name()?;
        self.peek();
        Ok(Some(name))
    }

    /// Reads up to the next member's value if the text is just so. False says nothing.
    #[inline(always)]
    pub fn take_gap(&mut self, gap: &Gap) -> bool {
        let Some(window) = self.buffer.get(self.at..self.at + 32) else { return false };
        let same = |half: usize| {
            let [ours, theirs] =
                [&gap.text, window].map(|all| Lanes::load(&all.as_chunks().0[half]));
            u64::from(ours.same_as(theirs).mask()) << (16 * half)
        };
        let end = self.at + gap.length;
        if !(same(0) | same(1)) & gap.mask != 0 || end > self.text.len() {
            return false;
        }
        self.at = end;
        true
    }

    #[inline(always)]
    fn byte(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    #[inline(always)]
    fn invalid(&self, problem: Problem) -> Invalid {
        std::hint::cold_path();
        let problem = if self.at < self.text.len() { problem } else { Problem::Ends };
        Invalid { at: self.at.min(self.text.len()), problem }
    }

    #[inline(always)]
    fn take(&mut self, expected: u8, otherwise: Problem) -> Result {
        if self.byte() != Some(expected) && self.peek() != Some(expected) {
            return Err(self.invalid(otherwise));
        }
        self.at += 1;
        Ok(())
    }

    #[inline(always)]
    fn list(
        &mut self,
        [open, close]: [u8; 2],
        otherwise: Problem,
        mut item: impl FnMut(&mut Self) -> Result,
    ) -> Result {
        if self.depth == DEEPEST {
            return Err(self.invalid(Problem::TooDeep));
        }
        self.take(open, otherwise)?;
        if self.peek() != Some(close) {
            self.depth += 1;
            loop {
                item(self)?;
                if self.byte() != Some(b',') && self.peek() != Some(b',') {
                    break;
                }
                self.at += 1;
            }
            self.depth -= 1;
        }
        self.take(close, Problem::NoComma)
    }

    /// Gives where a value that is no string or number ends.
    #[inline(never)]
    fn other_value(mut self) -> Result<usize> {
        match self.byte() {
            Some(b'{') => self.object(
                #[inline(always)]
                |reader, _| reader.value().map(drop),
            )?,
            Some(b'[') => self.array(
                #[inline(always)]
                |reader| reader.value().map(drop),
            )?,
            Some(b't') => self.word(b"true")?,
            Some(b'f') => self.word(b"false")?,
            Some(b'N') if self.syntax == Syntax::NotFinite => self.word(b"NaN")?,
            Some(b'I') if self.syntax == Syntax::NotFinite => self.word(b"Infinity")?,
            _ => self.word(b"null")?,
        }
        Ok(self.at)
    }

    #[inline(always)]
    fn word<const N: usize>(&mut self, word: &[u8; N]) -> Result {
        let rest = &self.text[self.at..];
        if rest.first_chunk() == Some(word) {
            self.at += N;
            return Ok(());
        } else if word.starts_with(rest) {
            self.at = self.text.len();
        }
        Err(self.invalid(Problem::NoValue))
    }

    #[inline(always)]
    fn string(&mut self) -> Result {
        self.at = lanes::find(self.buffer, self.at + 1..self.text.len(), Lanes::special_in_json);
        if self.byte() != Some(b'"') {
            self.at = self.clone().closing_quote()?;
        }
        self.at += 1;
        Ok(())
    }

    /// From an escape or a control character on.
    #[inline(never)]
    fn closing_quote(mut self) -> Result<usize> {
        let is_lenient = self.syntax == Syntax::Lenient;
        loop {
            self.at += match self.text[self.at..] {
                [b'"', ..] => return Ok(self.at),
                [b'\\', b'u', ref rest @ ..] => {
                    let digits = rest.iter().take(4).take_while(|b| b.is_ascii_hexdigit()).count();
                    if digits < 4 {
                        self.at += 2 + digits;
                        return Err(self.invalid(Problem::BadEscape));
                    }
                    6
                }
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [b'\\', _, ..] if is_lenient => 2,
                [b'\\', ..] => {
                    self.at += 1;
                    return Err(self.invalid(Problem::BadEscape));
                }
                [_, ..] if is_lenient => 1,
                _ => return Err(self.invalid(Problem::ControlCharacter)),
            };
            self.at = lanes::find(self.buffer, self.at..self.text.len(), Lanes::special_in_json);
        }
    }

    #[inline(always)]
    fn digits(&mut self) -> Result {
        let rest = self.at..self.text.len();
        let end = lanes::find(self.buffer, rest, |lanes| !lanes.between(b'0', b'9'));
        if end == self.at {
            return Err(self.invalid(Problem::BadNumber));
        }
        self.at = end;
        Ok(())
    }

    #[inline(always)]
    fn number(&mut self) -> Result {
        self.at += usize::from(self.byte() == Some(b'-'));
        let (is_zero, start) = (self.byte() == Some(b'0'), self.at);
        if let Err(invalid) = self.digits() {
            let is_allowed = self.syntax == Syntax::NotFinite && self.byte() == Some(b'I');
            return if is_allowed { self.word(b"Infinity") } else { Err(invalid) };
        }
        self.at = if is_zero { start + 1 } else { self.at };
        if self.byte() == Some(b'.') {
            self.at += 1;
            self.digits()?;
        }
        if let Some(b'e' | b'E') = self.byte() {
            self.at += 1;
            self.at += usize::from(matches!(self.byte(), Some(b'+' | b'-')));
            self.digits()?;
        }
        Ok(())
    }
}

/// Appends the characters of a valid string, given what is between its quotes. Half of a surrogate
/// pair becomes `?`, as in Java.
pub fn unescape(mut inside: &[u8], out: &mut Vec<u8>) {
    let unit = |text: &[u8]| {
        let digits = text.strip_prefix(b"\\u")?.get(..4)?;
        digits.iter().try_fold(0, |unit, &byte| Some(unit << 4 | char::from(byte).to_digit(16)?))
    };
    while let Some(at) = memchr::memchr(b'\\', inside).filter(|at| at + 1 < inside.len()) {
        out.extend_from_slice(&inside[..at]);
        inside = &inside[at..];
        let Some(first) = unit(inside) else {
            out.push(match inside[1] {
                b'b' => 0x08,
                b'f' => 0x0C,
                b'n' => b'\n',
                b'r' => b'\r',
                b't' => b'\t',
                other => other,
            });
            inside = &inside[2..];
            continue;
        };
        let (code, length) = match (first, unit(&inside[6..])) {
            (0xD800..0xDC00, Some(low @ 0xDC00..0xE000)) => {
                (0x10000 + ((first - 0xD800) << 10) + (low - 0xDC00), 12)
            }
            _ => (first, 6),
        };
        out.extend(char::from_u32(code).unwrap_or('?').encode_utf8(&mut [0; 4]).as_bytes());
        inside = &inside[length..];
    }
    out.extend_from_slice(inside);
}
