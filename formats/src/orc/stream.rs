//! Reads a stretch of a file, decompressing it a chunk at a time.

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use arrow::buffer::Buffer;
use prost::Message;
use skep_types::{Error, Result};

use super::codec::Codec;
use crate::input_file::InputFile;

/// How much of a stream without chunks is read at a time.
const PLAIN_BYTES: u64 = 64 << 10;
/// Small chunks are read together, up to this much.
const LEAST_READ_BYTES: u64 = 8 << 10;
/// Protocol Buffers' own limit is lower.
const LARGEST_MESSAGE: usize = 1 << 30;

/// A file, and how its streams are compressed.
pub struct Chunked {
    pub file: InputFile,
    pub codec: Codec,
    pub chunk_size: usize,
}

pub struct Stream {
    source: Arc<Chunked>,
    /// The part of the file that has not been decompressed.
    left: Range<u64>,
    /// The start of that part.
    stored: Buffer,
    plain: Vec<u8>,
    position: usize,
}

/// The numbers by which a row index says where a group starts. `None` is the start of the stripe.
pub struct Positions<'a>(pub Option<&'a [u64]>);

impl Positions<'_> {
    pub fn take(&mut self) -> Result<u64> {
        let Some(positions) = &mut self.0 else { return Ok(0) };
        positions.split_off_first().copied().ok_or_else(|| corrupt("a row index lacks positions"))
    }

    /// A position within a run or a byte, which has at most `limit` values.
    pub fn take_at_most(&mut self, limit: usize) -> Result<usize> {
        let position = usize::try_from(self.take()?).ok().filter(|&position| position <= limit);
        position.ok_or_else(|| corrupt("a row index has a wrong position"))
    }
}

impl Stream {
    pub fn new(source: &Arc<Chunked>, left: Range<u64>) -> Self {
        let (stored, plain) = (Buffer::default(), Vec::new());
        Self { source: source.clone(), left, stored, plain, position: 0 }
    }

    /// Moves a new stream to the start of a row group.
    pub fn at(mut self, positions: &mut Positions) -> Result<Self> {
        self.left.start = self.left.start.saturating_add(positions.take()?).min(self.left.end);
        if self.source.codec != Codec::None {
            let skipped = positions.take_at_most(self.source.chunk_size)?;
            if self.peek(skipped)?.len() < skipped {
                return Err(ends_early());
            }
            self.consume(skipped);
        }
        Ok(self)
    }

    /// The next bytes: at least `wanted`, unless the stream ends first.
    #[inline]
    pub fn peek(&mut self, wanted: usize) -> Result<&[u8]> {
        if self.plain.len() - self.position < wanted && !self.left.is_empty() {
            self.refill(wanted)?;
        }
        Ok(&self.plain[self.position..])
    }

    #[inline]
    pub fn consume(&mut self, bytes: usize) {
        self.position += bytes;
    }

    /// Lets `decode` read from the front of at least `wanted` bytes. Its `None` is an error.
    #[inline]
    pub fn decode<T>(
        &mut self,
        wanted: usize,
        decode: impl FnOnce(&mut &[u8]) -> Option<T>,
    ) -> Result<T> {
        let mut bytes = self.peek(wanted)?;
        let (decoded, left) = (decode(&mut bytes), bytes.len());
        self.position = self.plain.len() - left;
        decoded.ok_or_else(ends_early)
    }

    /// Memory grows with what is there, not with `length`.
    pub fn read(&mut self, length: usize) -> Result<Vec<u8>> {
        // Strings are padded when they become views.
        let mut bytes =
            Vec::with_capacity(length.min(1 << 20) + length.min(self.source.chunk_size) + 16);
        let ready = length.min(self.plain.len() - self.position);
        bytes.extend_from_slice(&self.plain[self.position..][..ready]);
        self.consume(ready);
        // Further chunks are decompressed in place, and only what is too much is copied back.
        while bytes.len() < length {
            if self.left.is_empty() {
                return Err(ends_early());
            }
            if length - bytes.len() < self.source.chunk_size / 2 {
                let next = self.peek(1)?;
                let part = next.len().min(length - bytes.len());
                bytes.extend_from_slice(&next[..part]);
                self.consume(part);
            } else {
                self.append_chunk(&mut bytes)?;
            }
        }
        if bytes.len() > length {
            self.plain.clear();
            self.plain.extend_from_slice(&bytes[length..]);
            self.position = 0;
            bytes.truncate(length);
        }
        Ok(bytes)
    }

    /// The whole stream as a message, which `what` names in an error.
    pub fn message<M: Message + Default>(mut self, what: &str) -> Result<M> {
        let _held = self.source.file.hold(std::iter::once(self.left.clone()));
        let message = M::decode(self.peek(LARGEST_MESSAGE)?);
        message.map_err(|_| corrupt(format_args!("{what} does not parse")))
    }

    #[inline(never)]
    fn refill(&mut self, wanted: usize) -> Result<()> {
        let mut plain = std::mem::take(&mut self.plain);
        plain.drain(..std::mem::take(&mut self.position));
        while plain.len() < wanted && !self.left.is_empty() {
            self.append_chunk(&mut plain)?;
        }
        self.plain = plain;
        Ok(())
    }

    fn append_chunk(&mut self, out: &mut Vec<u8>) -> Result<()> {
        let (length, is_plain) = if self.source.codec == Codec::None {
            (PLAIN_BYTES.min(self.left.end - self.left.start) as usize, true)
        } else {
            let header = self.take_stored(3)?;
            let header = u32::from_le_bytes([header[0], header[1], header[2], 0]);
            (header as usize >> 1, header & 1 == 1)
        };
        let (chunk, Chunked { codec, chunk_size, .. }) = (self.take_stored(length)?, &*self.source);
        if is_plain {
            out.extend_from_slice(&chunk);
            return Ok(());
        }
        codec
            .decompress(&chunk, *chunk_size, out)
            .ok_or_else(|| corrupt("a chunk does not decompress"))
    }

    fn take_stored(&mut self, length: usize) -> Result<Buffer> {
        let left = self.left.end - self.left.start;
        if length as u64 > left {
            return Err(ends_early());
        }
        if self.stored.len() < length {
            // With the header of the next chunk.
            let size = LEAST_READ_BYTES.max(length as u64 + 3).min(left);
            self.stored = Buffer::from_vec(self.source.file.read(self.left.start, size)?);
        }
        let taken = self.stored.slice_with_length(0, length);
        self.stored.advance(length);
        self.left.start += length as u64;
        Ok(taken)
    }
}

#[cold]
fn ends_early() -> Error {
    corrupt("a stream is malformed or ends too soon")
}

#[cold]
pub(super) fn corrupt(cause: impl Display) -> Error {
    Error::execution(format!("corrupt ORC file: {cause}"))
}
