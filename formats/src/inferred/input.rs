//! A file as UTF-8 text, in blocks of whole rows, and the way back from a position to its line.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr2, memrchr2};
use skep_store::{StoredFile, Stream};
use skep_types::{Error, QueryContext, Result};

use super::sheet;
use crate::codec::{BLOCK_BYTES, Codec, block_bytes};
use crate::file_options::FileOptions;
use crate::row_limit::RowLimit;

type Text = Box<dyn Read + Send>;

#[derive(Clone)]
pub struct Input {
    pub file: StoredFile,
    form: Form,
}

#[derive(Clone)]
enum Form {
    /// Without an encoding, it is UTF-8 or what its byte order mark says.
    Text(Option<&'static Encoding>),
    /// By its name or number.
    Sheet(Option<String>),
}

impl Input {
    pub fn text(file: &StoredFile, options: &FileOptions) -> Self {
        Self { file: file.clone(), form: Form::Text(options.encoding) }
    }

    pub fn sheet(file: &StoredFile, options: &FileOptions) -> Self {
        Self { file: file.clone(), form: Form::Sheet(options.sheet.clone()) }
    }

    pub fn is_sheet(&self) -> bool {
        matches!(self.form, Form::Sheet(_))
    }

    pub fn blocks(&self, context: &QueryContext) -> Result<Blocks> {
        let text: Text = match &self.form {
            Form::Sheet(wanted) => {
                Box::new(sheet::as_csv(&self.file, wanted.as_deref(), &context.warnings)?)
            }
            Form::Text(encoding) => {
                let bytes = decompressed(&self.file).map_err(|cause| self.failure(cause))?;
                let mut decoder = DecodeReaderBytesBuilder::new();
                let encoding = encoding.filter(|encoding| *encoding != encoding_rs::UTF_8);
                Box::new(
                    decoder
                        .encoding(encoding)
                        .bom_override(true)
                        .utf8_passthru(true)
                        .strip_bom(true)
                        .build(bytes),
                )
            }
        };
        Ok(Blocks {
            input: self.clone(),
            text,
            unread: Vec::new(),
            offset: 0,
            has_ended: false,
            block_bytes: block_bytes(context, BLOCK_BYTES),
            limit: RowLimit::of(context),
        })
    }

    pub fn failure(&self, cause: impl std::fmt::Display) -> Error {
        Error::file("read", &self.file, cause)
    }

    /// The number of the line, or of a sheet's row, that holds `offset`. This reads the file again,
    /// so that a scan that finds nothing wrong need not count.
    pub fn line(&self, offset: u64) -> usize {
        let Ok(blocks) = self.blocks(&QueryContext::default()) else { return 1 };
        let bytes = BufReader::new(blocks.text.take(offset)).bytes().map_while(Result::ok);
        let (mut line, mut previous, mut is_in_cell) = (1, 0, false);
        for byte in bytes {
            is_in_cell ^= byte == b'"' && self.is_sheet();
            line +=
                usize::from(!is_in_cell && (byte == b'\r' || byte == b'\n' && previous != b'\r'));
            previous = byte;
        }
        line
    }

    /// `line 7`, or `row 7`.
    pub fn place(&self, offset: u64) -> String {
        format!("{} {}", if self.is_sheet() { "row" } else { "line" }, self.line(offset))
    }

    /// `problem` continues "line 7".
    pub fn fault(&self, offset: u64, problem: impl std::fmt::Display) -> Error {
        self.failure(format_args!("{} {problem}", self.place(offset)))
    }

    /// Without a byte order mark, UTF-16 would pass for UTF-8.
    pub fn check_is_text(&self, head: &[u8]) -> Result<()> {
        if self.is_sheet() || 4 * memchr::memchr_iter(0, head).count() <= head.len() {
            return Ok(());
        }
        let label = if head[0] == 0 { "utf-16be" } else { "utf-16le" };
        Err(self.failure(format_args!(
            "it is full of NULs. If it is UTF-16, add the option (encoding='{label}')"
        )))
    }

    /// `bytes` start at `offset`.
    pub fn check_encoding(&self, bytes: &[u8], offset: u64) -> Result<()> {
        if simdutf8::basic::from_utf8(bytes).is_ok() {
            return Ok(());
        }
        simdutf8::compat::from_utf8(bytes).map(drop).map_err(|error| {
            let problem = "is not UTF-8. Name the file's encoding with an option, such as (encoding='windows-1252')";
            self.fault(offset + error.valid_up_to() as u64, problem)
        })
    }
}

/// The first bytes tell the codecs that have a signature, whatever the file is called.
fn decompressed(file: &StoredFile) -> io::Result<Text> {
    let stream = file.stream()?;
    let length = (stream.length()? as usize).clamp(1, BLOCK_BYTES);
    let mut stored = BufReader::with_capacity(length.min(BLOCK_BYTES / 8), stream);
    let codec = match stored.fill_buf()? {
        [0x1F, 0x8B, ..] => Some(Codec::Gzip),
        [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Some(Codec::Zstd),
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..]
        | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, ..] => Some(Codec::Bzip2),
        [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => {
            return Ok(Box::new(lzma_rust2::XzReader::new(stored, true)));
        }
        [0x04, 0x22, 0x4D, 0x18, ..] => {
            return Ok(Box::new(lz4_flex::frame::FrameDecoder::new(stored)));
        }
        [0xFF, 6, 0, 0, b's', b'N', b'a', ..] => {
            return Ok(Box::new(snap::read::FrameDecoder::new(stored)));
        }
        [] => None,
        _ => Codec::of_file(&file.path)
            .filter(|codec| !matches!(codec, Codec::Gzip | Codec::Zstd | Codec::Bzip2)),
    };
    Ok(match codec {
        Some(codec) => Box::new(codec.reader(stored, BLOCK_BYTES.min(16 * length))?),
        None => Box::new(stored),
    })
}

/// Whole rows.
pub struct Block {
    pub bytes: Vec<u8>,
    /// Where they start in the text.
    pub offset: u64,
    pub is_last: bool,
}

pub struct Blocks {
    pub input: Input,
    text: Text,
    /// What has been read, and belongs to no block yet.
    unread: Vec<u8>,
    pub offset: u64,
    has_ended: bool,
    pub block_bytes: usize,
    limit: RowLimit,
}

impl Blocks {
    /// At least `bytes` of what comes next, unless the text ends sooner. They stay unread.
    pub fn head(&mut self, bytes: usize) -> Result<&[u8]> {
        let mut filled = self.unread.len();
        while filled < bytes && !self.has_ended {
            // A small file does not pay for clearing a whole block.
            let room = if self.offset == 0 { bytes.min(4 * filled.max(4096)) } else { bytes };
            self.unread.resize(room.max(self.unread.len()), 0);
            match self.text.read(&mut self.unread[filled..]) {
                Ok(read) => (filled, self.has_ended) = (filled + read, read == 0),
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) if Stream::has_failed(&cause) => return Err(self.input.failure(cause)),
                Err(cause) => {
                    return Err(self
                        .input
                        .failure(format_args!("it is truncated or corrupt: {cause}")));
                }
            }
        }
        self.unread.truncate(filled);
        Ok(&self.unread)
    }

    /// Whether [`Self::head`] has all that is left.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Passes over bytes of the head.
    pub fn skip(&mut self, bytes: usize) {
        let bytes = bytes.min(self.unread.len());
        self.unread.drain(..bytes);
        self.offset += bytes as u64;
    }

    pub fn skip_lines(&mut self, mut lines: usize) -> Result<()> {
        let (is_sheet, mut is_in_cell) = (self.input.is_sheet(), false);
        while lines > 0
            && let head @ [_, ..] = self.head(BLOCK_BYTES / 4)?
        {
            // The last byte waits for the next, which may be the rest of its CRLF.
            let (mut at, end) = (0, (head.len() - 1).max(1));
            while lines > 0 && at < end {
                is_in_cell ^= is_sheet && head[at] == b'"';
                let is_end =
                    head[at] == b'\n' || head[at] == b'\r' && head.get(at + 1) != Some(&b'\n');
                lines -= usize::from(is_end && !is_in_cell);
                at += 1;
            }
            self.skip(at);
        }
        Ok(())
    }

    /// `cut` says where the last whole row of a text ends.
    pub fn next(&mut self, cut: &dyn Fn(&[u8]) -> Option<usize>) -> Result<Option<Block>> {
        // The last block is not tiny, so that it shows what the rows before a total look like.
        let (mut wanted, margin) = (self.block_bytes, self.block_bytes.min(4096));
        let end = loop {
            if self.head(wanted + margin)?.len() < wanted + margin {
                break self.unread.len();
            } else if let Some(end) = cut(&self.unread[..wanted]) {
                break end;
            } else if wanted >= self.limit.bytes {
                let passed =
                    self.limit.passed_by(&format!("the row at {}", self.input.place(self.offset)));
                return Err(self.input.failure(format_args!(
                    "{passed}; is a quote or a bracket in it never closed?"
                )));
            }
            wanted = (2 * wanted).min(self.limit.bytes);
        };
        let mut rest =
            Vec::with_capacity(if self.has_ended { 0 } else { self.block_bytes + margin });
        rest.extend_from_slice(&self.unread[end..]);
        let mut bytes = std::mem::replace(&mut self.unread, rest);
        bytes.truncate(end);
        let block =
            Block { bytes, offset: self.offset, is_last: self.has_ended && self.unread.is_empty() };
        self.offset += end as u64;
        Ok((end > 0).then_some(block))
    }
}

/// Where the last line that has surely ended does.
pub fn last_line_end(text: &[u8]) -> Option<usize> {
    memrchr2(b'\n', b'\r', text.strip_suffix(b"\r").unwrap_or(text)).map(|at| at + 1)
}

pub fn first_line(text: &[u8]) -> &[u8] {
    &text[..memchr2(b'\n', b'\r', text).unwrap_or(text.len())]
}
