//! Cuts a stream of text into blocks of whole lines, and a block into its lines.

use std::io::{self, BufRead};
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memchr2, memchr2_iter, memmem, memrchr2};

use crate::kernels::positions;
use crate::row_limit::RowLimit;
use crate::serdes::Span;

pub const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// What ends a line.
#[derive(Clone)]
pub enum Terminator {
    /// LF, CRLF or a lone CR.
    Newline,
    Custom(Arc<[u8]>),
}

impl Terminator {
    /// The lines of a block, without their ends. The last may lack one.
    pub fn lines(&self, block: &[u8]) -> Vec<Span> {
        let mut start = 0;
        let mut line =
            |end: usize, next: usize| Span::new(std::mem::replace(&mut start, next), end);
        let mut lines: Vec<Span> = match self {
            Self::Custom(end) => {
                memmem::find_iter(block, end).map(|at| line(at, at + end.len())).collect()
            }
            Self::Newline if memchr(b'\r', block).is_none() => {
                let ends = positions(block, b'\n', block.len() / 32);
                ends.into_iter().map(|at| line(at as usize, at as usize + 1)).collect()
            }
            Self::Newline => {
                let ends = memchr2_iter(b'\r', b'\n', block)
                    .filter(|&at| !block[..=at].ends_with(b"\r\n"));
                ends.map(|at| line(at, after_newline(block, at))).collect()
            }
        };
        lines.extend((start < block.len()).then(|| Span::new(start, block.len())));
        lines
    }

    pub fn count(&self, block: &[u8]) -> usize {
        match self {
            Self::Newline if block.ends_with(b"\n") && memchr(b'\r', block).is_none() => {
                memchr_iter(b'\n', block).count()
            }
            _ => self.lines(block).len(),
        }
    }

    /// Where the last line that has surely ended does. None does before `from`.
    fn last_end(&self, text: &[u8], from: usize) -> Option<usize> {
        match self {
            Self::Newline => {
                let (from, sure) =
                    (from.saturating_sub(1), text.strip_suffix(b"\r").unwrap_or(text));
                memrchr2(b'\r', b'\n', &sure[from..]).map(|at| from + at + 1)
            }
            Self::Custom(end) => {
                let from = from.saturating_sub(end.len());
                memmem::find_iter(&text[from..], end).last().map(|at| from + at + end.len())
            }
        }
    }
}

fn after_newline(text: &[u8], at: usize) -> usize {
    at + if text[at..].starts_with(b"\r\n") { 2 } else { 1 }
}

/// Where the line that holds the byte at `from` ends, if the text is long enough to tell.
pub fn end_of_line(text: &[u8], from: usize) -> Option<usize> {
    let at = from + memchr2(b'\r', b'\n', text.get(from..)?)?;
    (text[at..] != *b"\r").then(|| after_newline(text, at))
}

/// Whole lines.
pub struct Block {
    pub bytes: Vec<u8>,
    /// How many of the bytes belong to earlier lines.
    pub skipped: usize,
    /// Where the bytes start in their file, once that is decompressed.
    pub offset: u64,
}

impl Block {
    pub fn text(&self) -> &[u8] {
        &self.bytes[self.skipped..]
    }

    pub fn text_offset(&self) -> u64 {
        self.offset + self.skipped as u64
    }

    pub fn end_offset(&self) -> u64 {
        self.offset + self.bytes.len() as u64
    }
}

pub struct Blocks<R> {
    source: R,
    terminator: Terminator,
    /// What was read after the last block.
    carried: Vec<u8>,
    offset: u64,
    /// How many lines at the end belong to no block.
    footer_lines: usize,
    limit: RowLimit,
}

impl<R: BufRead> Blocks<R> {
    pub fn new(source: R, terminator: Terminator, footer_lines: usize) -> Self {
        Self {
            source,
            terminator,
            carried: Vec::new(),
            offset: 0,
            footer_lines,
            limit: RowLimit::HIGHEST,
        }
    }

    pub fn within(self, limit: RowLimit) -> Self {
        Self { limit, ..self }
    }

    /// Reads `least_bytes`, unless the text ends, and on until a line does.
    pub fn next(&mut self, least_bytes: usize) -> io::Result<Option<Block>> {
        let (mut bytes, mut searched) = (std::mem::take(&mut self.carried), 0);
        let end = loop {
            let more = self.source.fill_buf()?;
            let read = more.len().min(4 * least_bytes);
            if read == 0 {
                break self.before_footer(&bytes);
            } else if bytes.len() > self.limit.bytes {
                return Err(self.limit.passed_by("a line"));
            }
            bytes.reserve(read.max(least_bytes));
            bytes.extend_from_slice(&more[..read]);
            self.source.consume(read);
            if bytes.len() >= least_bytes {
                let end = self.terminator.last_end(&bytes, searched);
                match end.map(|end| self.before_footer(&bytes[..end])) {
                    Some(0) => {}
                    Some(end) => break end,
                    None => searched = bytes.len(),
                }
            }
        };
        self.carried = bytes[end..].into();
        bytes.truncate(end);
        let block = Block { bytes, skipped: 0, offset: self.offset };
        self.offset = block.end_offset();
        Ok((end > 0).then_some(block))
    }

    /// Where the lines start that would be the footer if the text ended here.
    fn before_footer(&self, text: &[u8]) -> usize {
        if self.footer_lines == 0 {
            return text.len();
        }
        let lines = self.terminator.lines(text);
        lines.iter().nth_back(self.footer_lines - 1).map_or(0, |line| line.start as usize)
    }
}
