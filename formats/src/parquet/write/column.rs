//! Encodes one leaf column of a row group, page by page.

use arrow::buffer::BooleanBuffer;
use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::basic::Type as Physical;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::schema::types::ColumnDescPtr;
use skep_types::HiveType;

use super::encoder::{Encoder, widen};
use super::levels::LeafRows;
use super::numbers::{Layout, Numbers};
use super::pages::{PageFacts, Pages};
use super::schema::decimal_width;
use super::strings::Strings;
use crate::kernels::word_at;
use crate::parquet::codec::Codec;
use crate::parquet::hybrid::{self, width_of};

/// Small pages let page indexes prune finely.
const PAGE_ROWS: usize = 20 << 10;
/// A chunk turns plain when its dictionary reaches this size.
const DICTIONARY_BYTES: usize = 1 << 20;
/// So many values at the start of a chunk tell whether its first page would gain by a dictionary.
const TRIAL_VALUES: usize = 2 << 10;

pub trait ColumnWriter: Send {
    fn write(&mut self, leaf: &LeafRows) -> Result<()>;

    /// About how large the chunk is so far.
    fn encoded_bytes(&self) -> usize;

    fn memory(&self) -> usize;

    /// The chunk, and its metadata with offsets from its start.
    fn finish(self: Box<Self>) -> Result<(Bytes, ColumnCloseResult)>;
}

pub fn writer(leaf: &ColumnDescPtr, ty: &HiveType, options: Options) -> Box<dyn ColumnWriter> {
    let narrow = |layout| Column::boxed(Numbers::<i64>::new(layout), leaf, options);
    let wide = |layout| Column::boxed(Numbers::<i128>::new(layout), leaf, options);
    match *ty {
        HiveType::Boolean => narrow(Layout::Boolean),
        HiveType::TinyInt | HiveType::SmallInt | HiveType::Int | HiveType::Date => {
            narrow(Layout::Int32)
        }
        HiveType::BigInt => narrow(Layout::Int64),
        HiveType::Float => narrow(Layout::Float),
        HiveType::Double => narrow(Layout::Double),
        HiveType::Decimal { .. } if leaf.physical_type() == Physical::INT32 => {
            narrow(Layout::Int32)
        }
        HiveType::Decimal { .. } if leaf.physical_type() == Physical::INT64 => {
            narrow(Layout::Int64)
        }
        HiveType::Decimal { precision: digits @ ..=HiveType::NARROW_PRECISION, .. } => {
            narrow(Layout::Decimal(decimal_width(digits)))
        }
        HiveType::Decimal { precision, .. } => wide(Layout::Decimal(decimal_width(precision))),
        HiveType::Timestamp | HiveType::TimestampLocalTz => wide(Layout::Int96),
        _ => Column::boxed(
            Strings::new(ty.is_text(), leaf.physical_type() != Physical::BYTE_ARRAY),
            leaf,
            options,
        ),
    }
}

struct Column<E: Encoder> {
    encoder: E,
    leaf: ColumnDescPtr,
    page_bytes: usize,
    table_bytes: usize,
    /// Whether the open page holds codes.
    is_coded: bool,
    dictionary: Vec<u8>,
    page: OpenPage,
    pages: Pages,
    bounds: Option<[E::Bound; 2]>,
}

#[derive(Default)]
struct OpenPage {
    rows: usize,
    repetitions: Vec<u8>,
    definitions: Vec<u8>,
    codes: Vec<u32>,
    plain: Vec<u8>,
    values: usize,
    /// The size that the values have, or would have, when plain.
    plain_size: usize,
    /// How much they have added to the dictionary.
    dictionary_size: usize,
}

impl<E: Encoder> Column<E> {
    fn boxed(encoder: E, leaf: &ColumnDescPtr, options: Options) -> Box<dyn ColumnWriter> {
        Box::new(Self {
            encoder,
            leaf: leaf.clone(),
            page_bytes: options.page_bytes,
            table_bytes: options.table_bytes,
            is_coded: options.dictionary && !is_boolean(leaf),
            dictionary: Vec::new(),
            page: OpenPage::default(),
            pages: Pages::new(leaf.clone(), options.codec),
            bounds: None,
        })
    }

    /// Adds at most `rows` rows, from the entry and the value at `start`, and gives their end.
    fn write_rows(
        &mut self,
        leaf: &LeafRows,
        start: (usize, usize),
        mut rows: usize,
    ) -> (usize, usize) {
        let (repetitions, definitions) =
            (leaf.repetitions.get(start.0..).unwrap_or_default(), &leaf.definitions[start.0..]);
        let highest = self.leaf.max_def_level() as u8;
        let (entries, values, size) = loop {
            let mut row_starts = (0..repetitions.len()).filter(|&entry| repetitions[entry] == 0);
            let entries = match repetitions {
                [] => rows.min(definitions.len()),
                _ if rows >= repetitions.len() => definitions.len(),
                _ => row_starts.nth(rows).unwrap_or(definitions.len()),
            };
            let count = match leaf.values.len() == leaf.definitions.len() {
                true => entries,
                false => definitions[..entries].iter().filter(|&&level| level == highest).count(),
            };
            let values = leaf.values.slice(start.1, count);
            let size = self.encoder.plain_size(&values);
            if size <= self.page_bytes || rows == 1 {
                break (entries, values, size);
            }
            rows = rows.min(entries).div_ceil(2);
        };
        let is_on_trial = self.page.values < TRIAL_VALUES && self.pages.bytes() == 0;
        let page = &mut self.page;
        let repetitions = repetitions.get(..entries).unwrap_or_default();
        page.rows += entries - repetitions.iter().filter(|&&level| level > 0).count();
        page.repetitions.extend(repetitions);
        page.definitions.extend(&definitions[..entries]);
        page.values += values.len();
        page.plain_size += size;
        if self.is_coded {
            let dictionary_size = self.dictionary.len();
            self.encoder.write_codes(&values, &mut page.codes, &mut self.dictionary);
            page.dictionary_size += self.dictionary.len() - dictionary_size;
            let distinct = self.encoder.dictionary_length();
            if is_on_trial && repeats_too_little(page.values, distinct, page.plain_size) {
                self.drop_dictionary();
            }
        } else {
            self.encoder.write_plain(&values, &mut page.plain);
        }
        (start.0 + entries, start.1 + values.len())
    }

    /// Makes the first page plain after all, and so the whole chunk.
    fn drop_dictionary(&mut self) {
        let (dictionary, length) =
            (std::mem::take(&mut self.dictionary), self.encoder.dictionary_length());
        let (has_lengths, mut rest) =
            (self.leaf.physical_type() == Physical::BYTE_ARRAY, &dictionary[..]);
        let values = Vec::from_iter((0..length).map_while(|_| match has_lengths {
            true => rest.split_off(..4 + word_at(rest, 0) as u32 as usize),
            false => rest.split_off(..dictionary.len() / length),
        }));
        for code in std::mem::take(&mut self.page.codes) {
            self.page.plain.extend_from_slice(values[code as usize]);
        }
        self.is_coded = false;
        self.encoder.close_dictionary();
    }

    fn open_page_bytes(&self) -> usize {
        self.page.plain.len()
            + (self.page.codes.len() * self.code_width() + self.page.definitions.len()) / 8
    }

    fn dictionary_is_full(&self) -> bool {
        let is_large = self.dictionary.len() >= DICTIONARY_BYTES;
        self.is_coded && (is_large || self.encoder.memory() > self.table_bytes)
    }

    fn code_width(&self) -> usize {
        width_of(self.encoder.dictionary_length().saturating_sub(1) as u32).max(1)
    }

    fn end_page(&mut self) -> Result<()> {
        let (width, is_full) = (self.code_width(), self.dictionary_is_full());
        let OpenPage { dictionary_size, codes, plain_size, .. } = &self.page;
        let saves_nothing = dictionary_size + codes.len() * width / 8 > *plain_size;
        if self.is_coded && saves_nothing && self.pages.bytes() == 0 {
            self.drop_dictionary();
        }
        let page = &mut self.page;
        let mut bytes = Vec::with_capacity(page.plain.len() + page.codes.len() * width / 8 + 64);
        let (repetition, definition) = (self.leaf.max_rep_level(), self.leaf.max_def_level());
        for (levels, highest) in [(&page.repetitions, repetition), (&page.definitions, definition)]
        {
            if highest > 0 {
                let start = bytes.len() + 4;
                bytes.extend([0; 4]);
                hybrid::encode(levels, width_of(highest as u32), &mut bytes);
                let length = (bytes.len() - start) as u32;
                bytes[start - 4..start].copy_from_slice(&length.to_le_bytes());
            }
        }
        // Before there is a dictionary, a page of only NULLs must not refer to one.
        let is_coded = self.is_coded && !self.dictionary.is_empty();
        if is_coded {
            bytes.push(width as u8);
            hybrid::encode(&page.codes, width, &mut bytes);
        } else if is_boolean(&self.leaf) {
            let bits =
                BooleanBuffer::collect_bool(page.plain.len(), |index| page.plain[index] != 0);
            bytes.extend(&bits.values()[..page.plain.len().div_ceil(8)]);
        } else {
            bytes.extend_from_slice(&page.plain);
        }
        if is_coded && (saves_nothing || is_full) {
            self.is_coded = false;
            self.encoder.close_dictionary();
            page.codes = Vec::new();
        }
        let bounds = self.encoder.take_bounds();
        let facts = PageFacts {
            encoding: if is_coded { Encoding::PLAIN_DICTIONARY } else { Encoding::PLAIN },
            rows: page.rows,
            entries: page.definitions.len(),
            values: page.values,
            bounds: bounds.as_ref().map(|bounds| self.encoder.store_bounds(bounds)),
        };
        bounds.into_iter().for_each(|bounds| widen(&mut self.bounds, bounds));
        page.clear();
        self.pages.add(&bytes, facts)
    }
}

/// Whether the codes of a whole page would take more than its repeats save, judging by its first
/// values, which are `bytes` long. Among random values, repeats grow with the square of their number.
fn repeats_too_little(values: usize, distinct: usize, bytes: usize) -> bool {
    let growth = PAGE_ROWS as f64 / values as f64;
    let saved_bytes = (values - distinct) as f64 * growth * growth * bytes as f64 / values as f64;
    values >= TRIAL_VALUES && saved_bytes < (PAGE_ROWS * width_of(PAGE_ROWS as u32) / 8) as f64
}

fn is_boolean(leaf: &ColumnDescPtr) -> bool {
    leaf.physical_type() == parquet::basic::Type::BOOLEAN
}

impl OpenPage {
    fn clear(&mut self) {
        self.repetitions.clear();
        self.definitions.clear();
        self.codes.clear();
        self.plain.clear();
        (self.rows, self.values, self.plain_size, self.dictionary_size) = (0, 0, 0, 0);
    }
}

impl<E: Encoder> ColumnWriter for Column<E> {
    fn write(&mut self, leaf: &LeafRows) -> Result<()> {
        let mut position = (0, 0);
        while position.0 < leaf.definitions.len() {
            position = self.write_rows(leaf, position, PAGE_ROWS - self.page.rows);
            if self.page.rows == PAGE_ROWS
                || self.open_page_bytes() >= self.page_bytes
                || self.dictionary_is_full()
            {
                self.end_page()?;
            }
        }
        Ok(())
    }

    fn encoded_bytes(&self) -> usize {
        self.pages.bytes() + self.dictionary.len() + self.open_page_bytes()
    }

    fn memory(&self) -> usize {
        let OpenPage { repetitions, definitions, codes, plain, .. } = &self.page;
        let bytes = [repetitions, definitions, plain, &self.dictionary].map(Vec::capacity);
        bytes.iter().sum::<usize>()
            + 4 * codes.capacity()
            + self.pages.bytes()
            + self.encoder.memory()
    }

    fn finish(mut self: Box<Self>) -> Result<(Bytes, ColumnCloseResult)> {
        if self.page.rows > 0 {
            self.end_page()?;
        }
        let bounds = self.bounds.as_ref().map(|bounds| self.encoder.store_bounds(bounds));
        self.pages.finish(&self.dictionary, self.encoder.dictionary_length(), bounds)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Options {
    pub(super) codec: Codec,
    pub(super) page_bytes: usize,
    pub(super) dictionary: bool,
    /// The most that a column may take to find its values in its dictionary.
    pub(super) table_bytes: usize,
}
