//! Opens a file by its tail: the stripes' statistics, the footer, the postscript and its length.

use std::ops::Range;
use std::sync::Arc;

use prost::Message;
use skep_store::{Held, StoredFile};
use skep_types::{Error, Field, Result};

use super::codec::{Codec, LARGEST_CHUNK};
use super::proto::{Footer, Metadata, PostScript, Stripe};
use super::stream::{Chunked, Stream, corrupt};
use super::types::{self, Node};
use crate::input_file::InputFile;

/// The columns around each row of a transactional table's files.
pub(super) const EVENT_COLUMNS: [&str; 6] =
    ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"];
/// Two values of `operation`. Before version 3, Hive also wrote 1, for an update.
pub(super) const INSERTS: i32 = 0;
pub(super) const DELETES: i32 = 2;
/// For a postscript that names none.
const DEFAULT_CHUNK_SIZE: u64 = 256 << 10;

pub struct OrcFile {
    source: Arc<Chunked>,
    pub footer: Footer,
    pub columns: Vec<Node>,
    pub writer_version: u32,
    metadata: Range<u64>,
    _tail: Held,
}

impl OrcFile {
    pub fn open(path: &StoredFile) -> Result<Self> {
        Self::read(InputFile::open(path)?)
    }

    /// A file that is being streamed has a tail after each commit, and is read up to one of those.
    pub fn open_as_listed(path: &StoredFile) -> Result<Self> {
        Self::read(InputFile::open(path)?.cut_to(path.bytes))
    }

    fn read(file: InputFile) -> Result<Self> {
        let _tail = file.hold_tail();
        let read = read_postscript(&file).and_then(|(postscript, start)| {
            Ok((Codec::from_id(postscript.compression)?, postscript, start))
        });
        let (codec, postscript, start) = read.map_err(|error| file.blame(error))?;
        let chunk_size = postscript.chunk_size.unwrap_or(DEFAULT_CHUNK_SIZE);
        let chunk_size = chunk_size.min(LARGEST_CHUNK as u64 + 1) as usize;
        let mut file = Self {
            source: Arc::new(Chunked { file, codec, chunk_size }),
            footer: Footer::default(),
            columns: Vec::new(),
            writer_version: postscript.writer_version,
            metadata: 0..0,
            _tail,
        };
        if start > 0 {
            file.read_footer(&postscript, start).map_err(|error| file.blame(error))?;
        }
        Ok(file)
    }

    pub fn stream(&self, range: Range<u64>) -> Stream {
        Stream::new(&self.source, range)
    }

    pub fn input(&self) -> &InputFile {
        &self.source.file
    }

    /// The most that a chunk takes in the file, if streams are compressed.
    pub fn chunk_bytes(&self) -> Option<u64> {
        (self.source.codec != Codec::None).then_some(self.source.chunk_size as u64 + 3)
    }

    /// Fails for a file of a transactional table, unless `schema` declares its very columns.
    pub fn check_plain(&self, schema: &[Field]) -> Result<()> {
        let is_declared = |name: &&str| schema.iter().any(|f| f.name.eq_ignore_ascii_case(name));
        if self.has_events() && !EVENT_COLUMNS.iter().all(is_declared) {
            let feature = "the files of transactional tables, apart from their table's folder";
            return Err(self.blame(Error::unsupported(feature)));
        }
        Ok(())
    }

    pub fn has_events(&self) -> bool {
        self.columns.iter().map(|column| &column.name).eq(EVENT_COLUMNS)
    }

    /// Makes the columns of a file of events those of the rows within them.
    pub fn unwrap_rows(&mut self) {
        if self.has_events() {
            self.columns = self.columns.pop().map(|row| row.children).unwrap_or_default();
        }
    }

    pub fn metadata(&self) -> Result<Metadata> {
        self.stream(self.metadata.clone()).message("the statistics of its stripes")
    }

    /// Names this file in an error.
    pub fn blame(&self, error: Error) -> Error {
        self.source.file.blame(error)
    }

    fn read_footer(&mut self, postscript: &PostScript, end: u64) -> Result<()> {
        if let [major @ (1..), minor, ..] = postscript.version[..] {
            return Err(Error::unsupported(format_args!("version {major}.{minor} of ORC")));
        }
        let before = |end: u64, length| {
            end.checked_sub(length).ok_or_else(|| corrupt("its footer is longer than the file"))
        };
        let start = before(end, postscript.footer_length)?;
        self.metadata = before(start, postscript.metadata_length)?..start;
        self.footer = self.stream(start..end).message("its footer")?;
        if self.footer.encryption.is_some() {
            return Err(Error::unsupported("encrypted ORC files"));
        }
        self.columns = types::columns(&self.footer.types)?;
        let rows = self.footer.stripes.iter().try_fold(0u64, |rows, stripe| {
            let Stripe { offset, index_length, data_length, footer_length, .. } = *stripe;
            let lengths = [index_length, data_length, footer_length];
            let end = lengths.into_iter().try_fold(offset, u64::checked_add)?;
            rows.checked_add(stripe.rows).filter(|_| end <= self.metadata.start)
        });
        if rows != Some(self.footer.rows) || self.footer.rows > 1 << 48 {
            return Err(corrupt("its footer does not agree with its stripes"));
        }
        Ok(())
    }
}

/// The postscript and its offset, which is zero for the empty file that Hive makes of an empty
/// bucket.
fn read_postscript(file: &InputFile) -> Result<(PostScript, u64)> {
    let length = file.length();
    let last = file.read(length.saturating_sub(256), length.min(256))?;
    let Some((&size, before)) = last.split_last().filter(|_| last != MAGIC) else {
        return Ok((PostScript::default(), 0));
    };
    let starts_right = || file.read(0, 3).is_ok_and(|start| start == MAGIC);
    let start = before.len().checked_sub(size.into()).filter(|&start| start > 0 && size > 0);
    match start.and_then(|start| PostScript::decode(&before[start..]).ok()) {
        // Hive 0.11 wrote the magic only at the start.
        Some(postscript) if postscript.magic == MAGIC || starts_right() => {
            Ok((postscript, length - 1 - u64::from(size)))
        }
        _ if starts_right() => Err(corrupt("it has no postscript, so it may be truncated")),
        _ => Err(Error::execution("it is not an ORC file")),
    }
}

/// What a file starts with, and what its postscript ends with.
pub(super) const MAGIC: &[u8] = b"ORC";
