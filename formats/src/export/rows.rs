//! Writes rows of text, in parts that any thread can encode and compress.

use std::io::Write;
use std::sync::Arc;

use skep_store::OutputFile;
use skep_types::{Batch, Error, Result};

use crate::codec::Codec;
use crate::write::{FilePart, FileWriter, own_part};

/// How much text makes one piece of the file, and so one compressed stream.
const PIECE_BYTES: usize = 1 << 20;
/// How many rows are encoded between two looks at the size.
const STEP_ROWS: usize = 512;

/// Appends the text of a batch.
pub type Encode = Arc<dyn Fn(&Batch, &mut Vec<u8>) + Send + Sync>;

pub fn writer(
    file: OutputFile,
    header: Vec<u8>,
    encode: Encode,
    codec: Option<Codec>,
) -> Box<dyn FileWriter> {
    Box::new(Writer { file, rows: Rows { encode, codec, pieces: Vec::new(), text: header } })
}

struct Rows {
    encode: Encode,
    codec: Option<Codec>,
    /// What is ready for the file, and then the text that follows it.
    pieces: Vec<Vec<u8>>,
    text: Vec<u8>,
}

impl Rows {
    fn end_piece(&mut self) -> Result<()> {
        let text = std::mem::take(&mut self.text);
        let compressed = self.codec.map(|codec| codec.compress(&text)).transpose();
        let compressed =
            compressed.map_err(|cause| Error::execution(format!("cannot compress: {cause}")))?;
        self.pieces.push(compressed.unwrap_or(text));
        Ok(())
    }
}

impl FilePart for Rows {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        for start in (0..batch.rows).step_by(STEP_ROWS) {
            let (before, rows) = (self.text.len(), STEP_ROWS.min(batch.rows - start));
            (self.encode)(&batch.slice(start, rows), &mut self.text);
            let step_bytes = self.text.len() - before;
            if self.text.len() + 2 * step_bytes > PIECE_BYTES {
                self.end_piece()?;
                self.text.reserve(PIECE_BYTES);
            } else if before == 0 {
                self.text.reserve((step_bytes * batch.rows / rows * 9 / 8).min(PIECE_BYTES));
            }
        }
        Ok(())
    }

    fn seal(&mut self) -> Result<()> {
        if !self.text.is_empty() {
            self.end_piece()?;
        }
        self.text = Vec::new();
        Ok(())
    }

    fn buffered_bytes(&self) -> usize {
        self.pieces.iter().chain([&self.text]).map(Vec::capacity).sum()
    }
}

struct Writer {
    file: OutputFile,
    rows: Rows,
}

impl Writer {
    fn write_pieces(&mut self) -> Result<()> {
        let written = self.rows.pieces.drain(..).try_for_each(|piece| self.file.write_all(&piece));
        written.map_err(|cause| Error::file("write", self.file.path(), cause))
    }
}

impl FileWriter for Writer {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        self.rows.write(batch).and_then(|()| self.write_pieces())
    }

    fn buffered_bytes(&self) -> usize {
        self.rows.buffered_bytes()
    }

    fn flush(&mut self) -> Result<()> {
        self.rows.seal().and_then(|()| self.write_pieces())
    }

    fn part(&self) -> Option<Box<dyn FilePart>> {
        let Rows { encode, codec, .. } = &self.rows;
        Some(Box::new(Rows {
            encode: encode.clone(),
            codec: *codec,
            pieces: Vec::new(),
            text: Vec::new(),
        }))
    }

    fn append(&mut self, part: Box<dyn FilePart>) -> Result<()> {
        self.flush()?;
        self.rows = *own_part(part)?;
        self.flush()
    }

    fn finish(mut self: Box<Self>) -> Result<OutputFile> {
        // Even an empty file must be a valid stream.
        if self.file.position() == 0 {
            self.rows.end_piece()?;
        }
        self.flush().map(|()| self.file)
    }
}
