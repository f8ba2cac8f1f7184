//! Finds where the fields of a block end.
//!
//! 64 bytes are tested at once. The parity of the quotes before a byte tells whether it is inside
//! them, so in `a,"b,c",d` the second comma drops out. That holds only while every quote opens or
//! closes a field, or is doubled, which is checked alongside. A block with any other, as in `5" nails`,
//! is split again field by field.

use skep_types::lanes::{self, prefix_xor};
use skep_types::shortcuts::Shortcut;
use skep_types::simd;

use super::dialect::Dialect;
use crate::inferred::values::{Escapes, Source, Syntax, Texts};
use crate::serdes::Span;

/// Its fields end at `ends[first + 1..=first + fields]`.
#[derive(Clone, Copy)]
pub struct Row {
    first: u32,
    pub fields: u32,
}

/// Where a quote is at fault.
#[derive(Clone, Copy)]
pub enum BadQuote {
    NeverClosed(usize),
    /// More follows it in its field.
    ClosesEarly(usize),
}

/// CRLF ends a row and then an empty one.
pub struct Split<'a> {
    bytes: &'a [u8],
    dialect: Dialect,
    /// After one entry for what precedes the block.
    ends: Vec<u32>,
    pub rows: Vec<Row>,
    has_quotes: bool,
    has_escapes: bool,
    /// Blanks may stand around the quotes.
    is_loose: bool,
}

impl<'a> Split<'a> {
    /// `bytes` end with a line end.
    pub fn new(bytes: &'a [u8], dialect: Dialect) -> Result<Self, BadQuote> {
        let (ends, rows) = (Vec::new(), Vec::with_capacity(bytes.len() / 32));
        let mut split = Self {
            bytes,
            dialect,
            ends,
            rows,
            has_quotes: false,
            has_escapes: false,
            is_loose: false,
        };
        let is_done = dialect.escape.is_none()
            && Shortcut::QuoteParity.is_on()
            && simd::vectorized(
                #[inline(always)]
                || split.by_parity(),
            );
        if !is_done {
            split.field_by_field()?;
        }
        Ok(split)
    }

    /// False if some quote is irregular.
    #[inline(always)]
    fn by_parity(&mut self) -> bool {
        let Dialect { delimiter, quote, .. } = self.dialect;
        let mut ends = vec![u32::MAX; self.bytes.len() / 6 + 128];
        let (mut count, mut first) = (1, 0);
        // Each says something of the last byte before a stretch, the first in all its bits.
        let (mut was_inside, mut had_ended, mut had_closed) = (0u64, 1u64, 0u64);
        let (mut all_quotes, mut doubled) = (0, 0);
        for start in (0..self.bytes.len()).step_by(64) {
            let stretch = lanes::Block::at(self.bytes, start);
            let mut breaks = stretch.test(|lanes| lanes.equal(b'\n') | lanes.equal(b'\r'));
            let mut separators = breaks | stretch.equal(delimiter);
            let quotes = if let Some(quote) = quote { stretch.equal(quote) } else { 0 };
            if quotes | was_inside | had_closed != 0 {
                let inside = prefix_xor(quotes) ^ was_inside;
                let (opens, closes) = (quotes & inside, quotes & !inside);
                (breaks, separators) = (breaks & !inside, separators & !inside);
                let (after_end, after_close) =
                    (separators << 1 | had_ended, closes << 1 | had_closed);
                if opens & !(after_end | after_close) | after_close & !(separators | opens) != 0 {
                    return false;
                }
                (all_quotes, doubled) = (all_quotes | quotes, doubled | opens & after_close);
                (was_inside, had_closed) = ((inside as i64 >> 63) as u64, closes >> 63);
            }
            had_ended = separators >> 63;
            while breaks != 0 {
                let last = count as u32 + (separators & (breaks - 1) & !breaks).count_ones();
                self.rows.push(Row { first, fields: last - first });
                (first, breaks) = (last, breaks & (breaks - 1));
            }
            if ends.len() < count + 64 {
                ends.resize(2 * ends.len(), 0);
            }
            let found = separators.count_ones() as usize;
            // Writing more than were found saves a branch for each.
            for eight in ends[count..count + 64].as_chunks_mut::<8>().0 {
                for end in eight {
                    *end = start as u32 + separators.trailing_zeros();
                    separators &= separators.wrapping_sub(1);
                }
                if separators == 0 {
                    break;
                }
            }
            count += found;
        }
        (self.ends, self.has_quotes, self.has_escapes) = (ends, all_quotes != 0, doubled != 0);
        was_inside == 0
    }

    fn field_by_field(&mut self) -> Result<(), BadQuote> {
        let (bytes, dialect) = (self.bytes, self.dialect);
        (self.ends, self.has_escapes, self.is_loose) = (vec![u32::MAX], true, true);
        self.rows.clear();
        let (mut at, mut first) = (0, 0);
        while at < bytes.len() {
            let open = at + if dialect.is_padded { dialect.blanks(bytes[at..].iter()) } else { 0 };
            if dialect.quote.is_some() && bytes.get(open).copied() == dialect.quote {
                let close = dialect.closing(bytes, open).ok_or(BadQuote::NeverClosed(open))?;
                at = close + 1 + dialect.blanks(bytes[close + 1..].iter());
                if !bytes.get(at).is_some_and(|byte| dialect.ends_field(*byte)) {
                    return Err(BadQuote::ClosesEarly(open));
                }
                self.has_quotes = true;
            } else {
                let ends = |lanes: lanes::Lanes| {
                    lanes.equal(dialect.delimiter) | lanes.equal(b'\n') | lanes.equal(b'\r')
                };
                at = lanes::find(bytes, at..bytes.len(), ends);
            }
            self.ends.push(at as u32);
            if bytes.get(at) != Some(&dialect.delimiter) {
                let last = self.ends.len() as u32 - 1;
                self.rows.push(Row { first, fields: last - first });
                first = last;
            }
            at += 1;
        }
        Ok(())
    }

    /// Without its line end.
    #[inline]
    pub fn extent(&self, row: Row) -> Span {
        Span {
            start: self.ends[row.first as usize].wrapping_add(1),
            end: self.ends[(row.first + row.fields) as usize],
        }
    }

    /// With its quotes. NULL if the row is too short.
    #[inline(always)]
    fn field(&self, row: Row, position: usize) -> Span {
        match self.ends.get(row.first as usize + position..).and_then(<[u32]>::first_chunk) {
            Some(&[before, end]) if position < row.fields as usize => {
                Span { start: before.wrapping_add(1), end }
            }
            _ => Span::NULL,
        }
    }

    #[inline(always)]
    fn unquoted(&self, span: Span, quote: u8) -> Span {
        if !self.is_loose {
            // Quoted and bare fields come mixed, so neither takes a branch of its own.
            let is_quoted =
                !span.is_empty() & (self.bytes.get(span.start as usize) == Some(&quote));
            return Span {
                start: span.start + u32::from(is_quoted),
                end: span.end - u32::from(is_quoted),
            };
        }
        let text = span.of(self.bytes).unwrap_or_default();
        let before = if self.dialect.is_padded { self.dialect.blanks(text.iter()) } else { 0 };
        let text = text[before..].trim_ascii_end();
        match text {
            [first, inside @ .., _] if *first == quote => Span::within(self.bytes, inside),
            _ => span,
        }
    }

    fn with_spans(&self, mut spans: Vec<Span>, source: Source) -> Texts<'a> {
        let quote = self.dialect.quote.filter(|_| self.has_quotes);
        if let Some(quote) = quote {
            spans.iter_mut().for_each(|span| *span = self.unquoted(*span, quote));
        }
        let escape =
            quote.filter(|_| self.has_escapes).map(|quote| self.dialect.escape.unwrap_or(quote));
        let syntax = Syntax { source, quote, escapes: escape.map_or(Escapes::None, Escapes::Csv) };
        Texts { bytes: self.bytes, spans, syntax }
    }

    /// One field of each of `rows`.
    #[inline]
    pub fn column(
        &self,
        rows: impl Iterator<Item = Row>,
        position: usize,
        source: Source,
    ) -> Texts<'a> {
        self.with_spans(rows.map(|row| self.field(row, position)).collect(), source)
    }

    pub fn fields(&self, row: Row, source: Source) -> Texts<'a> {
        self.with_spans(
            (0..row.fields as usize).map(|position| self.field(row, position)).collect(),
            source,
        )
    }

    /// Whether the fields from `position` on hold nothing.
    #[inline]
    pub fn is_blank_from(&self, row: Row, position: usize, source: Source) -> bool {
        (position..row.fields as usize).all(|position| {
            match self.field(row, position).of(self.bytes).unwrap_or_default() {
                [] => true,
                [first, second] if Some(*first) == self.dialect.quote => {
                    first == second && source == Source::QuotedCsv
                }
                text => text[0] <= b' ' && text.trim_ascii().is_empty(),
            }
        })
    }
}
