//! Reads a binary file from start to end, trusting no length that it holds.

use std::io::{self, BufRead, BufReader, Read};

use skep_store::StoredFile;
use skep_types::{Error, Result};

use crate::codec::Codec;
use crate::serdes::MOST_BYTES;
use crate::writable::{ReadWritable, vlong_tail};

pub fn corrupt(problem: impl std::fmt::Display) -> Error {
    Error::execution(format!("the file is truncated or corrupt: {problem}"))
}

/// Names the file in an error.
pub fn blame(path: &StoredFile) -> impl Fn(Error) -> Error {
    move |error| error.of("read", path)
}

/// Appends what `stored` decompresses to.
pub fn expand(codec: Codec, stored: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let fits = codec.expand(stored, MOST_BYTES.saturating_sub(out.len()), out).map_err(corrupt)?;
    if fits { Ok(()) } else { Err(too_large()) }
}

fn too_large() -> Error {
    Error::execution(format!("a record is larger than {} MiB", MOST_BYTES >> 20))
}

/// Its errors do not name the file: see [`blame`].
pub struct Stream {
    pub path: StoredFile,
    file: BufReader<skep_store::Stream>,
    position: u64,
    length: u64,
}

impl Stream {
    pub fn open(path: &StoredFile) -> Result<Self> {
        let file = path.stream().map_err(failed)?;
        let length = file.length().map_err(failed)?;
        Ok(Self {
            path: path.clone(),
            file: BufReader::with_capacity(32 << 10, file),
            position: 0,
            length,
        })
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn at_end(&self) -> bool {
        self.position == self.length
    }

    #[inline]
    fn advance(&mut self, length: usize) -> Result<()> {
        if length as u64 > self.length - self.position {
            return Err(corrupt("it ends too soon"));
        }
        self.position += length as u64;
        Ok(())
    }

    pub fn skip(&mut self, length: usize) -> Result<()> {
        self.advance(length)?;
        self.file.seek_relative(length as i64).map_err(failed)
    }

    #[inline]
    fn fill(&mut self, out: &mut [u8]) -> Result<()> {
        self.advance(out.len())?;
        self.file.read_exact(out).map_err(failed)
    }

    pub fn append(&mut self, length: usize, out: &mut Vec<u8>) -> Result<()> {
        self.advance(length)?;
        let start = out.len();
        if start + length > MOST_BYTES {
            return Err(too_large());
        }
        if let Some(buffered) = self.file.buffer().get(..length) {
            out.extend_from_slice(buffered);
            self.file.consume(length);
            return Ok(());
        }
        out.resize(start + length, 0);
        self.file.read_exact(&mut out[start..]).map_err(failed)
    }

    pub fn bytes(&mut self, length: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.append(length, &mut bytes).map(|()| bytes)
    }

    pub fn byte(&mut self) -> Result<u8> {
        let mut byte = [0];
        self.fill(&mut byte).map(|()| byte[0])
    }

    #[inline]
    pub fn int(&mut self) -> Result<i32> {
        let mut bytes = [0; 4];
        self.fill(&mut bytes).map(|()| i32::from_be_bytes(bytes))
    }

    /// A number of four bytes that cannot be negative.
    pub fn size(&mut self) -> Result<usize> {
        self.int()?.try_into().map_err(|_| corrupt("a length is negative"))
    }

    /// A variable-length number that cannot be negative.
    pub fn length(&mut self) -> Result<usize> {
        let mut bytes = [self.byte()?; 9];
        let tail = vlong_tail(bytes[0]);
        self.fill(&mut bytes[1..=tail])?;
        (&bytes[..]).length().ok_or_else(|| corrupt("a length is negative"))
    }

    pub fn text(&mut self) -> Result<Vec<u8>> {
        let length = self.length()?;
        self.bytes(length)
    }
}

fn failed(cause: io::Error) -> Error {
    Error::execution(cause.to_string())
}
