//! Reads a text file: a compressed one as a stream of blocks, and a plain one by byte ranges.

use std::ops::Range;
use std::sync::Arc;

use skep_dag::DataFile;
use skep_store::StoredFile;
use skep_types::{Batch, Error, Result};

use super::layout::Layout;
use super::lines::{BYTE_ORDER_MARK, Block, Blocks, Terminator, end_of_line};
use super::open::{Text, describe_place, open_text};
use super::sieve::Sieve;
use super::{diagnosis, signature};
use crate::contract::Scanner;
use crate::input_file::InputFile;
use crate::row_limit::RowLimit;
use crate::row_scan::{NoRows, Origin, RowScan};
use crate::serdes::{Cells, Span};
use crate::{FileReader, Morsel};

/// How far past its range a morsel reads at first, to find the end of its last line.
const OVERSHOOT_BYTES: u64 = 1024;

pub struct TextScan {
    pub rows: RowScan,
    pub layout: Layout,
    pub sieve: Option<Sieve>,
}

impl Scanner for Arc<TextScan> {
    fn open(&self, file: &DataFile) -> Result<Box<dyn FileReader>> {
        // hadoop-lzo keeps an index beside each file, which holds no rows.
        if file
            .path
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().ends_with(b".lzo.index"))
        {
            return Ok(Box::new(NoRows));
        }
        let Layout { terminator, header_lines, footer_lines, limit, .. } = self.layout.clone();
        let path = self.rows.table.store.file(file);
        let text = open_text(&path).map_err(|cause| Error::file("read", &path, cause))?;
        // A remote file's stream fetches its ranges in parallel already.
        let splits = self.layout.divides(file) && (!file.path.is_remote() || file.part.of > 1);
        let source = Source::Stream(Blocks::new(text, terminator, footer_lines).within(limit));
        Ok(Box::new(Reader { scan: self.clone(), path, source, header_lines, splits }))
    }

    fn finish(&self) -> Vec<String> {
        self.rows.finish(|finding| {
            let place = describe_place(&finding.path, &self.layout.terminator, finding.place);
            (place, diagnosis::likely_cause(&self.rows, &self.layout, finding))
        })
    }
}

struct Reader {
    scan: Arc<TextScan>,
    path: StoredFile,
    source: Source,
    /// How many are still to be skipped.
    header_lines: usize,
    /// Whether what follows the header can be read by ranges.
    splits: bool,
}

enum Source {
    Stream(Blocks<Text>),
    /// The file, and the bytes in which the lines that are left begin.
    Ranges(Arc<InputFile>, Range<u64>),
}

impl Reader {
    fn skip_preamble(&mut self, block: &mut Block) -> Result<()> {
        if block.offset == 0 {
            signature::check_is_text(&block.bytes, &self.path)?;
            if block.bytes.starts_with(BYTE_ORDER_MARK) {
                block.skipped = BYTE_ORDER_MARK.len();
            }
        }
        if self.header_lines > 0 {
            let lines = self.scan.layout.terminator.lines(block.text());
            block.skipped +=
                lines.get(self.header_lines).map_or(block.text().len(), |line| line.start as usize);
            self.header_lines = self.header_lines.saturating_sub(lines.len());
        }
        Ok(())
    }

    /// The file's part after `block`, which ends the header. That keeps only the part's own lines.
    fn ranges_after(&self, block: &mut Block) -> Result<Source> {
        let file = InputFile::open(&self.path)?;
        let own = self.path.part.within(file.length());
        let start = if own.start > 0 { block.text_offset() } else { block.end_offset() };
        let kept = match own.end.checked_sub(block.text_offset() + 1).filter(|_| own.start == 0) {
            Some(last) => end_of_line(block.text(), block.text().len().min(last as usize)),
            None => Some(0),
        };
        block.bytes.truncate(kept.map_or(usize::MAX, |kept| block.skipped + kept));
        Ok(Source::Ranges(file.into(), own.start.max(start)..own.end))
    }
}

impl FileReader for Reader {
    fn next_morsel(&mut self) -> Result<Option<Box<dyn Morsel>>> {
        let piece = match &mut self.source {
            Source::Ranges(_, left) if left.is_empty() => return Ok(None),
            Source::Ranges(file, left) => {
                let range =
                    left.start..left.end.min(left.start + self.scan.layout.block_bytes as u64);
                left.start = range.end;
                Piece::Range(file.clone(), range)
            }
            Source::Stream(blocks) => {
                let block = blocks
                    .next(self.scan.layout.block_bytes / 2)
                    .map_err(|cause| signature::explain(&self.path, cause))?;
                let Some(mut block) = block else { return Ok(None) };
                self.skip_preamble(&mut block)?;
                if self.splits && self.header_lines == 0 {
                    self.source = self.ranges_after(&mut block)?;
                }
                Piece::Block(block)
            }
        };
        Ok(Some(Box::new(Lines {
            scan: self.scan.clone(),
            path: self.path.clone(),
            piece: Some(piece),
        })))
    }
}

struct Lines {
    scan: Arc<TextScan>,
    path: StoredFile,
    piece: Option<Piece>,
}

enum Piece {
    Block(Block),
    /// The lines that start in this range, which is not the file's first.
    Range(Arc<InputFile>, Range<u64>),
}

fn read_range(file: &InputFile, range: Range<u64>, limit: RowLimit) -> Result<Block> {
    // A line starts in the range if the one before it ends at the byte before, or later.
    let (offset, last) = (range.start - 1, (range.end - range.start) as usize);
    let mut overshoot = OVERSHOOT_BYTES;
    loop {
        let end = file.length().min(range.end + overshoot);
        let mut bytes = file.read(offset, end - offset)?;
        let skipped = end_of_line(&bytes, 0).filter(|&start| start <= last);
        let length = end_of_line(&bytes, last).or((end == file.length()).then_some(bytes.len()));
        match (skipped, length) {
            (None, _) => return Ok(Block { bytes: Vec::new(), skipped: 0, offset }),
            (Some(skipped), Some(length)) => {
                bytes.truncate(length);
                return Ok(Block { bytes, skipped, offset });
            }
            _ if overshoot >= limit.bytes as u64 => {
                return Err(Error::execution(limit.passed_by("a line").to_string()));
            }
            _ => overshoot = (4 * overshoot).min(limit.bytes as u64),
        }
    }
}

impl Morsel for Lines {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let block = match self.piece.take() {
            None => return Ok(None),
            Some(Piece::Block(block)) => block,
            Some(Piece::Range(file, range)) => read_range(&file, range, self.scan.layout.limit)
                .map_err(|error| file.blame(error))?,
        };
        let terminator = &self.scan.layout.terminator;
        if self.scan.rows.only_counts() && !self.scan.rows.serde.checks_rows() {
            return Ok(Some(Batch::new(Vec::new(), terminator.count(block.text()))));
        }
        // The start of a file is read in full, so that what is wrong with its layout is noticed.
        let sieve = self.scan.sieve.as_ref().filter(|_| block.offset > 0);
        let (text, sieved) = (block.text(), sieve.and_then(|sieve| sieve.lines(block.text())));
        let is_sparse = sieved.is_some();
        let mut lines = sieved.unwrap_or_else(|| terminator.lines(text));
        if self.scan.rows.serde.skips_blank_lines() {
            lines.retain(|line| !text[line.range()].trim_ascii().is_empty());
        }
        if lines.is_empty() {
            return Ok(None);
        }
        let mut rows = Cells::new(text, lines.clone());
        if is_sparse {
            rows = rows.rewrite(|line, out| out.extend_from_slice(line));
        }
        let origin =
            Places { path: &self.path, terminator, offset: block.text_offset(), lines: &lines };
        self.scan.rows.read_rows(rows, &origin).map(Some)
    }
}

struct Places<'a> {
    path: &'a StoredFile,
    terminator: &'a Terminator,
    offset: u64,
    lines: &'a [Span],
}

impl Origin for Places<'_> {
    fn path(&self) -> &StoredFile {
        self.path
    }

    fn offset(&self, row: usize) -> u64 {
        self.offset + u64::from(self.lines[row].start)
    }

    fn place(&self, row: usize) -> u64 {
        self.offset(row)
    }

    fn describe(&self, row: usize) -> String {
        describe_place(self.path, self.terminator, self.offset(row))
    }
}
