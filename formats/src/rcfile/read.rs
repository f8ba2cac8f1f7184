//! Reads an RCFile, a group of rows at a time, skipping the columns that are not asked for.

use std::sync::Arc;

use skep_store::StoredFile;
use skep_types::{BATCH_ROWS, Batch, Result};

use crate::codec::Codec;
use crate::row_scan::{Numbered, RowScan};
use crate::selection::Selection;
use crate::sequence::header::{Content, Header};
use crate::sequence::stream::{Stream, blame, corrupt, expand};
use crate::serdes::{Cells, Fields, MOST_BYTES, Span};
use crate::writable::ReadWritable;
use crate::{FileReader, Morsel};

pub struct Reader {
    pub scan: Arc<RowScan>,
    pub stream: Stream,
    pub header: Header,
    pub rows_read: u64,
}

pub struct Group {
    pub rows: usize,
    offset: u64,
    /// The file's columns: `None` for one that is not asked for, or was emptied.
    columns: Vec<Option<Column>>,
}

struct Column {
    values: Vec<u8>,
    /// What `values` is still compressed with.
    codec: Option<Codec>,
    plain_bytes: usize,
    /// A length of fields and how many in a row have it, from the last to the next.
    runs: Vec<(u32, u32)>,
    /// The fields of the current batch.
    spans: Vec<Span>,
}

pub fn next_group(
    stream: &mut Stream,
    header: &Header,
    wanted: impl Fn(usize) -> bool,
) -> Result<Option<Group>> {
    let (offset, Content::Columns(count)) = (stream.position(), header.content) else {
        return Ok(None);
    };
    let length = loop {
        if stream.at_end() {
            return Ok(None);
        } else if let Some(length) = header.read_length(stream)? {
            break length;
        }
    };
    let (key_bytes, stored_bytes) = (stream.size()?, stream.size()?);
    let mut key = stream.bytes(stored_bytes)?;
    if let Some(codec) = header.codec {
        expand(codec, &std::mem::take(&mut key), &mut key)?;
    }
    let (mut rest, bad_key) =
        (&key[..], || corrupt("the lengths in a group of rows do not add up"));
    let rows = rest.length().filter(|rows| *rows <= i32::MAX as usize).ok_or_else(bad_key)?;
    let (mut columns, mut total) = (Vec::new(), key_bytes);
    for index in 0..count {
        let sizes = (|| Some((rest.length()?, rest.length()?, rest.text()?)))();
        let (stored_bytes, plain_bytes, lengths) = sizes.ok_or_else(bad_key)?;
        // Hive's TRUNCATE COLUMNS leaves a column without lengths.
        let runs =
            (!lengths.is_empty()).then(|| runs(lengths, rows, plain_bytes).ok_or_else(bad_key));
        columns.push(match runs.transpose()?.filter(|_| wanted(index)) {
            Some(runs) => {
                let values = stream.bytes(stored_bytes)?;
                Some(Column { values, codec: header.codec, plain_bytes, runs, spans: Vec::new() })
            }
            None => stream.skip(stored_bytes).map(|()| None)?,
        });
        total += stored_bytes;
    }
    if total != length || key.len() != key_bytes || !rest.is_empty() {
        return Err(bad_key());
    }
    Ok(Some(Group { rows, offset, columns }))
}

/// A negative number is the complement of how many more fields have the length before it.
fn runs(mut lengths: &[u8], rows: usize, bytes: usize) -> Option<Vec<(u32, u32)>> {
    let mut runs: Vec<(u32, u32)> = Vec::new();
    while !lengths.is_empty() {
        runs.push(match i32::try_from(lengths.vlong()?).ok()? {
            more @ ..0 => (runs.last()?.0, !more as u32),
            length => (length as u32, 1),
        });
    }
    runs.reverse();
    let sum = |of: fn(&(u32, u32)) -> u64| runs.iter().map(of).fold(0, u64::saturating_add);
    let sums = [sum(|run| run.1.into()), sum(|run| u64::from(run.0) * u64::from(run.1))];
    (sums == [rows as u64, bytes as u64] && bytes <= MOST_BYTES).then_some(runs)
}

impl Column {
    /// Moves on to the next `rows` fields.
    fn advance(&mut self, rows: usize) -> Result<()> {
        if let Some(codec) = self.codec.take().filter(|_| self.plain_bytes > 0) {
            expand(codec, &std::mem::take(&mut self.values), &mut self.values)?;
        }
        if self.values.len() != self.plain_bytes && self.plain_bytes > 0 {
            return Err(corrupt("a column is not of the size that its group says"));
        }
        let mut start = self.spans.last().map_or(0, |last| last.end);
        self.spans.clear();
        while self.spans.len() < rows
            && let Some((length, count)) = self.runs.pop()
        {
            let taken = count.min((rows - self.spans.len()) as u32);
            self.runs.extend((taken < count).then_some((length, count - taken)));
            for _ in 0..taken {
                self.spans.push(Span { start, end: start + length });
                start += length;
            }
        }
        Ok(())
    }
}

impl Fields for Group {
    fn cells(&self, column: usize, selection: &Selection) -> Cells<'_> {
        match self.columns.get(column) {
            Some(Some(column)) => Cells::new(
                &column.values,
                selection.indices().map(|row| column.spans[row]).collect(),
            ),
            _ => Cells::new(&[], vec![Span::NULL; selection.count()]),
        }
    }
}

impl FileReader for Reader {
    fn next_morsel(&mut self) -> Result<Option<Box<dyn Morsel>>> {
        let (scan, path, first_row) = (self.scan.clone(), self.stream.path.clone(), self.rows_read);
        let group = next_group(&mut self.stream, &self.header, |column| scan.reads(column));
        let Some(group) = group.map_err(blame(&path))? else { return Ok(None) };
        self.rows_read += group.rows as u64;
        Ok(Some(Box::new(Rows { scan, path, group, first_row })))
    }
}

/// What is left of a group.
struct Rows {
    scan: Arc<RowScan>,
    path: StoredFile,
    group: Group,
    first_row: u64,
}

impl Morsel for Rows {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let rows = self.group.rows.min(BATCH_ROWS);
        if rows == 0 {
            return Ok(None);
        }
        self.group
            .columns
            .iter_mut()
            .flatten()
            .try_for_each(|column| column.advance(rows))
            .map_err(blame(&self.path))?;
        let origin =
            Numbered { path: &self.path, first_row: self.first_row, offsets: &[self.group.offset] };
        let batch = self.scan.read_fields(rows, &self.group, &origin)?;
        self.group.rows -= rows;
        self.first_row += rows as u64;
        Ok(Some(batch))
    }
}
