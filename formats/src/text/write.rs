//! Writes a text file. A compressed one is a series of streams, so that no encoder's state is held
//! and several threads can compress it.

use std::io::{self, Write};
use std::sync::Arc;

use memchr::memmem::Finder;
use skep_store::OutputFile;
use skep_types::{Batch, Error, Field, Result};

use super::layout::Layout;
use super::lines::BYTE_ORDER_MARK;
use crate::codec::Codec;
use crate::serdes::{Guard, LOSSY_WRITES, SerDe, Table, literal};
use crate::write::{FilePart, FileWriter, own_part};

const PLAIN_BYTES: usize = 256 << 10;
/// How much text makes one compressed stream.
const STREAM_BYTES: usize = 4 << 20;

pub struct Writer {
    file: OutputFile,
    lines: Lines,
    footer_lines: usize,
}

/// Rows as text, in memory.
struct Lines {
    serde: Arc<dyn SerDe>,
    guard: Guard,
    terminator: Vec<u8>,
    codec: Option<Codec>,
    /// What is ready for the file, and then the text that follows it.
    stored: Vec<Vec<u8>>,
    text: Vec<u8>,
    /// Whether `stored` starts with a byte order mark.
    has_mark: bool,
}

impl Writer {
    pub fn create(
        layout: &Layout,
        terminator: Vec<u8>,
        table: &Table,
        file: OutputFile,
    ) -> Result<Self> {
        let (serde, mut text) = (table.serde()?, Vec::new());
        // Hive writes no header, and so loses the first rows of what it wrote.
        if layout.header_lines > 0 {
            let name = |field: &Field| field.name.replace(['\r', '\n'], " ").into_bytes();
            let names = Vec::from_iter(table.schema.iter().map(name));
            text = names.join(serde.delimiter().unwrap_or(b"\t"));
            text.extend(terminator.repeat(layout.header_lines));
        }
        let is_line_end = matches!(terminator[..], [b'\n' | b'\r']);
        let lines = Lines {
            serde: serde.into(),
            guard: Guard::new(&table.context, Some(if is_line_end { b"\n" } else { &terminator })),
            terminator,
            codec: Codec::for_output(&table.context)?,
            stored: Vec::new(),
            text,
            has_mark: false,
        };
        Ok(Self { file, lines, footer_lines: layout.footer_lines })
    }

    /// Gives the last buffer that it wrote.
    fn write_stored(&mut self) -> Result<Vec<u8>> {
        let mut stored = std::mem::take(&mut self.lines.stored);
        // Readers drop a file's first mark, so a value that begins with one needs another.
        if std::mem::take(&mut self.lines.has_mark) && self.file.position() == 0 {
            stored.insert(0, self.lines.compressed(BYTE_ORDER_MARK.into())?);
        }
        let written = stored.iter().try_for_each(|bytes| self.file.write_all(bytes));
        written.and_then(|()| self.file.flush()).map_err(|cause| self.failure(cause))?;
        Ok(stored.pop().unwrap_or_default())
    }

    fn failure(&self, cause: io::Error) -> Error {
        Error::file("write", self.file.path(), cause)
    }
}

impl Lines {
    fn compressed(&self, text: Vec<u8>) -> Result<Vec<u8>> {
        let Some(codec) = self.codec else { return Ok(text) };
        codec.compress(&text).map_err(|cause| Error::execution(format!("cannot compress: {cause}")))
    }

    fn add(&mut self, batch: &Batch) -> Result<()> {
        let write = self.serde.writer(batch, &self.guard)?;
        // Values are checked one by one, but another end can also come of a delimiter beside a
        // value, or of the bytes of an encoded character.
        let end = self.guard.terminator.as_ref().filter(|end| *end != b"\n").map(Finder::new);
        for row in 0..batch.rows {
            let start = self.text.len();
            write(row, &mut self.text)?;
            let length = self.text.len() - start;
            match self.terminator[..] {
                [byte] => self.text.push(byte),
                _ => self.text.extend_from_slice(&self.terminator),
            }
            if end.as_ref().is_some_and(|end| end.find(&self.text[start..]) != Some(length)) {
                return Err(ends_early(&self.terminator));
            }
        }
        Ok(())
    }
}

fn ends_early(terminator: &[u8]) -> Error {
    Error::execution(format!(
        "a row as it is written holds the record delimiter {}, and would read back as two. Choose \
         another, store the rows as PARQUET, or SET {}=true to write them as Hive does",
        literal(terminator),
        LOSSY_WRITES.key
    ))
}

impl FilePart for Lines {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        self.add(batch)?;
        let limit = if self.codec.is_some() { STREAM_BYTES } else { PLAIN_BYTES };
        if self.text.len() >= limit { self.seal() } else { Ok(()) }
    }

    fn seal(&mut self) -> Result<()> {
        if !self.text.is_empty() {
            let text = std::mem::take(&mut self.text);
            self.has_mark |= self.stored.is_empty() && text.starts_with(BYTE_ORDER_MARK);
            self.stored.push(self.compressed(text)?);
        }
        Ok(())
    }

    fn buffered_bytes(&self) -> usize {
        self.stored.iter().chain([&self.text]).map(Vec::capacity).sum()
    }
}

impl FileWriter for Writer {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        self.lines.write(batch)?;
        if !self.lines.stored.is_empty() {
            self.lines.text = self.write_stored()?;
            self.lines.text.clear();
        }
        Ok(())
    }

    fn buffered_bytes(&self) -> usize {
        self.lines.buffered_bytes()
    }

    fn flush(&mut self) -> Result<()> {
        self.lines.seal()?;
        self.lines.text = Vec::new();
        self.write_stored().map(drop)
    }

    fn part(&self) -> Option<Box<dyn FilePart>> {
        let Lines { serde, guard, terminator, codec, .. } = &self.lines;
        Some(Box::new(Lines {
            serde: serde.clone(),
            guard: guard.clone(),
            terminator: terminator.clone(),
            codec: *codec,
            stored: Vec::new(),
            text: Vec::new(),
            has_mark: false,
        }))
    }

    fn append(&mut self, part: Box<dyn FilePart>) -> Result<()> {
        self.flush()?;
        self.lines = *own_part(part)?;
        self.flush()
    }

    fn finish(mut self: Box<Self>) -> Result<OutputFile> {
        self.lines.text.extend(self.lines.terminator.repeat(self.footer_lines));
        // Even an empty file must be a valid stream.
        if self.file.position() == 0 && self.lines.text.is_empty() {
            self.lines.stored.push(self.lines.compressed(Vec::new())?);
        }
        self.flush().map(|()| self.file)
    }
}
