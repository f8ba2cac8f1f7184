//! Reads the strings of an array, or a constant, row by row.

use std::hint::select_unpredictable;
use std::ops::Range;

use arrow::array::{Array, AsArray, BinaryViewArray, ByteView, MAX_INLINE_VIEW_LEN};
use arrow::buffer::{Buffer, NullBuffer, ScalarBuffer};

use super::chars::Chars;
use super::chunk::Chunk;
use super::padded::Padded;
use super::unicode::{Encoding, encoding, with_replacements};
use crate::batch::Datum;
use crate::simd::prefetch;

/// A view starts with its string's length.
const LENGTH_BYTES: usize = size_of::<u32>();

/// Strings as bytes.
#[derive(Clone)]
pub struct Texts {
    views: ScalarBuffer<u128>,
    /// The views, which hold the short strings, and then the array's buffers.
    pub(super) buffers: Vec<Buffer>,
    nulls: Option<NullBuffer>,
    /// Zero for a constant, so that every row reads its one value without a branch.
    mask: usize,
}

impl Texts {
    pub fn new(datum: &Datum) -> Self {
        Self::repeated_if(datum.stored().as_binary_view(), datum.is_scalar())
    }

    pub fn of(array: &BinaryViewArray) -> Self {
        Self::repeated_if(array, false)
    }

    fn repeated_if(array: &BinaryViewArray, is_constant: bool) -> Self {
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0).cloned();
        if !is_constant {
            let views = array.views().clone();
            let buffers = [views.inner()].into_iter().chain(array.data_buffers().iter());
            return Self { buffers: buffers.cloned().collect(), views, nulls, mask: usize::MAX };
        }
        // A constant gets padding. Short or long, its view leads to the same place in the copy.
        let text = array.value(0);
        let copy = Buffer::from_vec([&[0; LENGTH_BYTES], text, &[0; 2 * Chunk::LEN]].concat());
        let view = ByteView { length: text.len() as u32, offset: LENGTH_BYTES as u32, ..0.into() };
        Self { views: vec![view.as_u128()].into(), buffers: vec![copy; 2], nulls, mask: 0 }
    }

    /// Which of `buffers` holds a row's string, and where.
    #[inline(always)]
    pub(super) fn address(&self, row: usize) -> (usize, Range<usize>) {
        let row = row & self.mask;
        let ByteView { length, buffer_index, offset, .. } = self.views[row].into();
        let is_inline = length <= MAX_INLINE_VIEW_LEN;
        let buffer = select_unpredictable(is_inline, 0, buffer_index as usize + 1);
        let inline_start = row * size_of::<u128>() + LENGTH_BYTES;
        let start = select_unpredictable(is_inline, inline_start, offset as usize);
        (buffer, start..start + length as usize)
    }

    /// The length of the strings of the first `rows` rows together, and that of the longest.
    pub fn lengths(&self, rows: usize) -> (usize, usize) {
        let lengths = self.views.iter().take(rows).map(|&view| view as u32 as usize);
        let (sum, longest) = lengths.fold((0, 0), |(sum, most), one| (sum + one, one.max(most)));
        (sum * if self.mask == 0 { rows } else { 1 }, longest)
    }

    /// The bytes around a row's string, and its place among them.
    #[inline(always)]
    pub fn surroundings(&self, row: usize) -> (&[u8], Range<usize>) {
        let (buffer, range) = self.address(row);
        // SAFETY: Arrow requires every view, also under a NULL, to name one of its array's buffers.
        (unsafe { self.buffers.get_unchecked(buffer) }.as_slice(), range)
    }

    /// The value in a row, which means nothing if the row is NULL.
    #[inline(always)]
    pub fn value(&self, row: usize) -> Padded<'_> {
        let (buffer, range) = self.surroundings(row);
        // SAFETY: Arrow requires every view to lie in its buffer, as a constant's does in its copy.
        unsafe { Padded::trusting(buffer, range) }
    }

    /// As [`Self::value`], for whoever takes a row of many columns at a time. The processor cannot
    /// follow so many, so this starts to load a later row.
    #[inline(always)]
    pub fn value_in_turn(&self, row: usize) -> Padded<'_> {
        const ROWS_AHEAD: usize = 8;
        if row + ROWS_AHEAD < self.views.len() {
            let (buffer, range) = self.surroundings(row + ROWS_AHEAD);
            prefetch(buffer, range.start);
            prefetch(buffer, range.end);
        }
        self.value(row)
    }

    #[inline(always)]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row & self.mask))
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Option<Padded<'_>> {
        if self.is_null(row) { None } else { Some(self.value(row)) }
    }
}

/// Strings as Java has them, with U+FFFD for what is not UTF-8. Making them reads every row.
pub struct Strings {
    texts: Texts,
    is_ascii: bool,
}

impl Strings {
    pub fn new(datum: &Datum) -> Self {
        let array = datum.stored().as_binary_view();
        let encoding = encoding(array);
        let texts = match encoding {
            Encoding::Other => Texts::repeated_if(&with_replacements(array), datum.is_scalar()),
            _ => Texts::new(datum),
        };
        Self { texts, is_ascii: encoding == Encoding::Ascii }
    }

    /// Their bytes, which are UTF-8.
    #[inline(always)]
    pub fn texts(&self) -> &Texts {
        &self.texts
    }

    /// If so, all of them are ASCII. If not, they still may be.
    #[inline(always)]
    pub fn are_ascii(&self) -> bool {
        self.is_ascii
    }

    /// The value in a row, which means nothing if the row is NULL.
    #[inline(always)]
    pub fn chars(&self, row: usize) -> Chars<'_> {
        // SAFETY: every value, also those under NULLs, has been found or made to be UTF-8.
        unsafe { Chars::trusting(self.texts.value(row), self.is_ascii) }
    }

    #[inline(always)]
    pub fn value(&self, row: usize) -> &str {
        self.chars(row).as_str()
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Option<&str> {
        (!self.texts.is_null(row)).then(|| self.value(row))
    }
}
