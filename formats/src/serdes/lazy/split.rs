//! Finds the fields of delimited rows, and the members of their values.

use memchr::memmem;
use skep_types::lanes::{self, Lanes};
use skep_types::shortcuts::Shortcut;

use super::Lazy;
use crate::kernels::positions;
use crate::selection::Selection;
use crate::serdes::contract::{Fields, rows_with_common_delimiters};
use crate::serdes::{Cells, Span};

/// Rows, and where their delimiters are. A field is looked up only when it is asked for.
pub struct Delimited<'a> {
    rows: Cells<'a>,
    /// In order, and then enough positions past every row that no lookup runs out.
    delimiters: Vec<u32>,
    delimiter_bytes: u32,
    /// For each row, the first of `delimiters` that is not before it.
    firsts: Vec<u32>,
    /// The column that runs to the end of its row.
    takes_rest: Option<usize>,
    unsplit: Vec<usize>,
}

/// Past every row, and safe to add to.
const BEYOND: u32 = u32::MAX / 2 + (1 << 30);

impl Lazy {
    pub(super) fn find_delimiters<'a>(&self, rows: Cells<'a>) -> Delimited<'a> {
        let (bytes, width) = (&*rows.bytes, self.table.schema.len());
        let mut delimiters = match (&self.delimiter[..], self.escape) {
            (&[delimiter], None) => {
                positions(bytes, delimiter, bytes.len().min(rows.spans.len() * width))
            }
            (&[delimiter], Some(escape))
                if escape != delimiter && Shortcut::PlainFields.is_on() =>
            {
                let all = positions(bytes, delimiter, bytes.len().min(rows.spans.len() * width));
                unescaped(all, &rows, escape)
            }
            (&[delimiter], Some(_)) => {
                // The end of a row is none: the next row may start right there.
                let in_row = |&row: &Span| {
                    let ends = self.pieces(bytes, row, delimiter).map(|field| field.end);
                    ends.filter(move |&end| end < row.end)
                };
                rows.spans.iter().flat_map(in_row).collect()
            }
            (delimiter, _) => {
                let finder = memmem::Finder::new(delimiter);
                let in_row = |row: &Span| {
                    let start = row.start;
                    finder.find_iter(&bytes[row.range()]).map(move |at| start + at as u32)
                };
                rows.spans.iter().flat_map(in_row).collect()
            }
        };
        let unsplit = match delimiters.is_empty() && width > 1 {
            true => rows_with_common_delimiters(&rows),
            false => Vec::new(),
        };
        delimiters.resize(delimiters.len() + width + 1, BEYOND);
        Delimited {
            firsts: firsts(&rows.spans, &delimiters),
            rows,
            delimiters,
            delimiter_bytes: self.delimiter.len() as u32,
            takes_rest: self.last_takes_rest.then(|| width - 1),
            unsplit,
        }
    }

    /// Where `separator` first stands unescaped in `text`.
    #[inline]
    pub(super) fn find(&self, text: &[u8], separator: u8) -> Option<usize> {
        let mut escaped = false;
        text.iter().position(|&byte| {
            let found = byte == separator && !escaped;
            escaped = !escaped && Some(byte) == self.escape;
            found
        })
    }

    /// What comes before the first `separator` of a value, and what follows it, or NULL.
    #[inline]
    pub(super) fn cut(&self, bytes: &[u8], value: Span, separator: u8) -> (Span, Span) {
        let found = value.of(bytes).and_then(|text| {
            let is_mark = |lanes: Lanes| {
                lanes.equal(separator) | lanes.equal(self.escape.unwrap_or(separator))
            };
            let plain = lanes::find(bytes, value.range(), is_mark) - value.start as usize;
            Some(plain + self.find(&text[plain..], separator)?)
        });
        match found {
            Some(at) => {
                let end = value.start + at as u32;
                (Span { end, ..value }, Span { start: end + 1, ..value })
            }
            None => (value, Span::NULL),
        }
    }

    /// The members of a value. An empty one has one, and NULL has none.
    pub(super) fn pieces(
        &self,
        bytes: &[u8],
        mut rest: Span,
        separator: u8,
    ) -> impl Iterator<Item = Span> {
        std::iter::from_fn(move || {
            let piece;
            (piece, rest) = self.cut(bytes, rest, separator);
            (!piece.is_null()).then_some(piece)
        })
    }
}

/// Those of the `positions` that are in a row, and not after an odd number of its escapes.
fn unescaped(mut positions: Vec<u32>, rows: &Cells, escape: u8) -> Vec<u32> {
    let (bytes, mut rows) = (&*rows.bytes, &rows.spans[..]);
    positions.retain(|&at| {
        while rows.first().is_some_and(|row| row.end <= at) {
            rows = &rows[1..];
        }
        let before = rows.first().and_then(|row| bytes.get(row.start as usize..at as usize));
        before.is_some_and(|text| text.iter().rev().take_while(|&&b| b == escape).count() % 2 == 0)
    });
    positions
}

fn firsts(rows: &[Span], delimiters: &[u32]) -> Vec<u32> {
    let (mut first, mut stride) = (0usize, 0usize);
    let find = |row: &Span| {
        // Most rows have as many fields as the one before.
        let guess = delimiters.get((first + stride).wrapping_sub(1)..first + stride + 1);
        if !guess.is_some_and(|pair| pair[0] < row.start && row.start <= pair[1]) {
            stride = delimiters[first..].iter().take_while(|&&at| at < row.start).count();
        }
        first += stride;
        first as u32
    };
    rows.iter().map(find).collect()
}

impl Fields for Delimited<'_> {
    fn cells(&self, column: usize, selection: &Selection) -> Cells<'_> {
        let least_end = if self.takes_rest == Some(column) { BEYOND } else { 0 };
        // A field that its row lacks starts after the row's end, which makes it NULL.
        let field = |(row, first): (&Span, &u32)| {
            let index = *first as usize + column;
            let start = match column {
                0 => row.start,
                _ => self.delimiters[index - 1] + self.delimiter_bytes,
            };
            Span { start, end: self.delimiters[index].max(least_end).min(row.end) }
        };
        let spans = match selection.is_all() {
            true => self.rows.spans.iter().zip(&self.firsts).map(field).collect(),
            false => selection
                .indices()
                .map(|row| field((&self.rows.spans[row], &self.firsts[row])))
                .collect(),
        };
        Cells::new(&self.rows.bytes, spans)
    }

    fn unsplit_rows(&self) -> &[usize] {
        &self.unsplit
    }
}
