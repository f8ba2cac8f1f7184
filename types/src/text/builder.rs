//! Builds an array of strings with no allocation for a row.
//!
//! A string is either a part of one that is there already, whose bytes it shares, or is written to
//! the end of one buffer. The view of a written string holds its first bytes, and reading those
//! right after they were written would stall the processor, so such views are completed last.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryViewArray, MAX_INLINE_VIEW_LEN};
use arrow::buffer::{Buffer, NullBuffer};

use super::chunk::Chunk;
use super::padded::Padded;
use super::texts::Texts;
use crate::error::{Error, Result};
use crate::lanes::padded;
use crate::null_rows::NullRows;

/// Views address a buffer with 32 bits.
const FULL: usize = 1 << 30;
const INLINE: usize = MAX_INLINE_VIEW_LEN as usize;

/// Marks, in the length of a view, that it only has its string's length and offset yet.
const INCOMPLETE: u128 = 1 << 31;

/// After so many rows, room is made for all as if they were like those.
const SAMPLED_ROWS: usize = 32;
const MOST_GUESSED_BYTES: usize = 1 << 20;

/// For each length, the bits of each half of a view that hold bytes of the string.
static HELD_BYTES: [[u64; 2]; INLINE + 2] = {
    let (mut masks, mut length) = ([[(u32::MAX as u64) << 32, 0]; INLINE + 2], 0);
    while length <= INLINE {
        let mask = ((1u128 << (8 * length)) - 1) << 32;
        masks[length] = [mask as u64, (mask >> 64) as u64];
        length += 1;
    }
    masks
};

/// Refuses a string of so many bytes that a view could not address it.
#[inline]
pub fn check_length(bytes: usize) -> Result<()> {
    match bytes > FULL {
        true => Err(Error::execution("a string would be longer than the limit of 1 GiB")),
        false => Ok(()),
    }
}

pub struct TextBuilder {
    views: Vec<u128>,
    source: Option<Texts>,
    /// Those of the source, and then those that have been written.
    buffers: Vec<Buffer>,
    written: Vec<u8>,
    /// The views before this one are complete.
    complete: usize,
    nulls: NullRows,
}

impl TextBuilder {
    pub fn new(rows: usize) -> Self {
        Self {
            views: Vec::with_capacity(rows),
            source: None,
            buffers: Vec::new(),
            written: Vec::new(),
            complete: 0,
            nulls: NullRows::default(),
        }
    }

    /// One that also takes parts of the strings of `source`.
    pub fn sharing(source: &Texts, rows: usize) -> Self {
        let buffers = source.buffers[1..].to_vec();
        Self { source: Some(source.clone()), buffers, ..Self::new(rows) }
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.views.len()
    }

    /// Adds some bytes of the source's string in `row`.
    #[inline(always)]
    pub fn push_part(&mut self, row: usize, part: Range<usize>) {
        self.push_parts(row, std::iter::once(Some(part)));
    }

    /// [`Self::push_part`] for each, or NULL for `None`.
    #[inline(always)]
    pub fn push_parts(&mut self, row: usize, parts: impl Iterator<Item = Option<Range<usize>>>) {
        let source = self.source.as_ref().expect("a builder of parts has a source");
        let ((buffer, whole), text) = (source.address(row), source.value(row));
        for part in parts {
            let Some(Range { start, end }) = part else {
                self.nulls.add(self.views.len());
                self.views.push(0);
                continue;
            };
            // A part of an inline string is inline too, and so names no buffer.
            let view = view(text.slice(start..end), buffer.wrapping_sub(1), whole.start + start);
            self.views.push(view);
        }
    }

    /// Adds `text`. It shares the bytes if it is a slice of the source's string in `row`.
    #[inline(always)]
    pub fn push_from(&mut self, row: usize, text: &[u8]) -> Result<()> {
        if let Some(source) = &self.source {
            let whole = source.value(row);
            let start = text.as_ptr().addr().wrapping_sub(whole.bytes().as_ptr().addr());
            if start <= whole.len() && start + text.len() <= whole.len() {
                self.push_part(row, start..start + text.len());
                return Ok(());
            }
        }
        self.push(text)
    }

    /// Adds the string that `write` appends.
    #[inline(always)]
    pub fn write(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        self.try_write(
            #[inline(always)]
            |out| {
                write(out);
                Ok(true)
            },
        )
    }

    /// Adds the string that `write` appends, or NULL if it gives false.
    #[inline(always)]
    pub fn try_write(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<bool>) -> Result<()> {
        let start = self.written.len();
        if !write(&mut self.written)? {
            self.written.truncate(start);
            self.push_null();
            return Ok(());
        }
        let length = self.written.len() - start;
        check_length(length)?;
        self.views.push(incomplete_view(start, length));
        if self.written.len() > FULL {
            self.close_buffer();
        } else if self.views.len() == SAMPLED_ROWS {
            self.make_room();
        }
        Ok(())
    }

    #[cold]
    fn make_room(&mut self) {
        let expected = self.written.len() * self.views.capacity() / SAMPLED_ROWS;
        self.written.reserve((expected + expected / 16 + 2 * Chunk::LEN).min(MOST_GUESSED_BYTES));
    }

    #[inline(always)]
    pub fn push(&mut self, text: &[u8]) -> Result<()> {
        self.write(|out| out.extend_from_slice(text))
    }

    /// The strings of `parts` in each row, one after the other. Their lengths are known beforehand,
    /// so none needs to be checked.
    pub fn joined(parts: &[&Texts], rows: usize) -> Result<Self> {
        let mut texts = Self::new(rows);
        let (totals, longest): (Vec<_>, Vec<_>) = parts.iter().map(|p| p.lengths(rows)).unzip();
        let total: usize = totals.iter().sum();
        if total > FULL {
            for row in 0..rows {
                texts.write(|out| parts.iter().for_each(|part| part.value(row).append_to(out)))?;
            }
            return Ok(texts);
        }
        const WIDEST: usize = 4 * Chunk::LEN;
        let (mut views, mut written, mut end) = (texts.views, vec![0; total + WIDEST], 0);
        for row in 0..rows {
            let start = end;
            for (part, longest) in parts.iter().zip(&longest) {
                // A part's strings are all copied alike, so that no length has to be guessed.
                let (text, out) = (part.value(row), &mut written[end..]);
                match longest {
                    0..=16 => copy_with_room::<16>(text, out),
                    17..=32 => copy_with_room::<32>(text, out),
                    33..=64 => copy_with_room::<64>(text, out),
                    _ => copy_with_room::<WIDEST>(text, out),
                }
                end += text.len();
            }
            views.push(incomplete_view(start, end - start));
        }
        written.truncate(total);
        Ok(Self { views, written, ..texts })
    }

    /// `rows` strings of one length, which lie end to end in `written`.
    pub fn of_one_length(written: Vec<u8>, rows: usize) -> Result<Self> {
        let length = written.len() / rows.max(1);
        check_length(written.len())?;
        let views = (0..rows).map(|row| incomplete_view(row * length, length)).collect();
        Ok(Self { views, written, ..Self::new(0) })
    }

    /// Adds the last string again, which was not NULL.
    #[inline(always)]
    pub fn repeat_last(&mut self) {
        self.views.push(self.views[self.views.len() - 1]);
    }

    #[inline(always)]
    pub fn push_null(&mut self) {
        self.nulls.add(self.views.len());
        self.views.push(0);
    }

    #[inline(never)]
    fn close_buffer(&mut self) {
        let (mut written, buffer) = (std::mem::take(&mut self.written), self.buffers.len());
        written.reserve_exact(Chunk::LEN);
        written.extend_from_slice(&[0; Chunk::LEN]);
        for slot in &mut self.views[self.complete..] {
            if *slot & INCOMPLETE != 0 {
                let (start, length) =
                    ((*slot >> 96) as usize, (*slot ^ INCOMPLETE) as u32 as usize);
                *slot = view(Padded::within(&written, start..start + length), buffer, start);
            }
        }
        self.complete = self.views.len();
        self.buffers.push(Buffer::from_vec(written));
    }

    pub fn finish(self) -> ArrayRef {
        self.finish_with(None)
    }

    /// The rows of `also_null` are NULL, whatever was added for them.
    pub fn finish_with(mut self, also_null: Option<NullBuffer>) -> ArrayRef {
        // Adding this to the length of a long string gives it a bit that no short one has.
        const TO_NEXT_POWER: u32 = 15 - MAX_INLINE_VIEW_LEN;
        let lengths = self.views.iter().fold(0, |all, &view| all | (view as u32 + TO_NEXT_POWER));
        if lengths & INCOMPLETE as u32 != 0 {
            self.close_buffer();
        }
        if lengths & !(INCOMPLETE as u32) <= 15 {
            self.buffers.clear();
        }
        let rows = self.views.len();
        assert!(also_null.as_ref().is_none_or(|nulls| nulls.len() == rows));
        let nulls = NullBuffer::union(self.nulls.finish(rows).as_ref(), also_null.as_ref());
        // SAFETY: each view was made by `view` of bytes that were checked to lie in its buffer.
        Arc::new(unsafe { BinaryViewArray::new_unchecked(self.views.into(), self.buffers, nulls) })
    }
}

#[inline(always)]
fn incomplete_view(start: usize, length: usize) -> u128 {
    (start as u128) << 96 | INCOMPLETE | length as u128
}

/// The view of `text`, which lies at `offset` in that buffer. It is made without a branch.
#[inline(always)]
pub fn view(text: Padded, buffer: usize, offset: usize) -> u128 {
    let [a, b, c, d, rest @ ..] = padded::<INLINE>(text.room(), 0);
    let first = u32::from_le_bytes([a, b, c, d]);
    let [held_first, held_rest] = HELD_BYTES[text.len().min(INLINE + 1)];
    let address = u64::from(buffer as u32) | (offset as u64) << 32;
    let low = u64::from(first) << 32 & held_first | text.len() as u64;
    let high =
        select_unpredictable(text.len() > INLINE, address, u64::from_le_bytes(rest) & held_rest);
    u128::from(high) << 64 | u128::from(low)
}

/// Copies a text, and what follows it up to `N` bytes.
#[inline(always)]
fn copy_with_room<const N: usize>(text: Padded, out: &mut [u8]) {
    match text.room().first_chunk::<N>() {
        Some(bytes) if text.len() <= N => out[..N].copy_from_slice(bytes),
        _ => out[..text.len()].copy_from_slice(text.bytes()),
    }
}
