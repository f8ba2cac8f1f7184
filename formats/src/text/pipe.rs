//! Rows on their way to and from a program that TRANSFORM runs.

use std::io::{BufReader, Read};
use std::path::Path;

use skep_dag::RowFormat;
use skep_types::settings::{Kind, Setting};
use skep_types::{Batch, DataFile, Error, Field, QueryContext, Result};

use super::lines::{Blocks, Terminator};
use crate::ReadRequest;
use crate::contract::class_name;
use crate::row_limit::RowLimit;
use crate::row_scan::{Numbered, RowScan};
use crate::serdes::{Cells, Guard, SerDe, Span, Table};

pub const ESCAPE_INPUT: Setting = Setting::new(
    "hive.transform.escape.input",
    Kind::Boolean,
    "false",
    "Escape tabs, line ends and backslashes in the values that pass through a TRANSFORM.",
);
pub const BINARY_RECORD_BYTES: Setting = Setting::new(
    "hive.binary.record.max.length",
    Kind::Integer,
    "1000",
    "How many bytes of a program's output BinaryRecordReader takes for a row.",
);

const PIPE_BYTES: usize = 64 << 10;
const ESCAPES: [(u8, u8); 4] = [(b'\\', b'\\'), (b'\n', b'n'), (b'\r', b'r'), (b'\t', b't')];

/// With escapes, Hive separates fields by ^A, and swaps that for a tab on the way.
fn table(format: &RowFormat, schema: &[Field], context: &QueryContext, escapes: bool) -> Table {
    let mut table = Table::new(&format.storage, schema, context);
    if escapes && table.serde().is_ok_and(|serde| serde.delimiter() == Some(b"\t")) {
        table.storage.properties.insert("field.delim".into(), "\x01".into());
    }
    table
}

pub struct RowEncoder {
    serde: Box<dyn SerDe>,
    escapes: bool,
}

impl RowEncoder {
    pub fn new(format: &RowFormat, schema: &[Field], context: &QueryContext) -> Result<Self> {
        if let Some(class) =
            format.records.as_deref().filter(|class| class_name(class) != "TextRecordWriter")
        {
            return Err(Error::unsupported(format_args!("RECORDWRITER {class}")));
        }
        let escapes = context.settings.boolean(&ESCAPE_INPUT);
        Ok(Self { serde: table(format, schema, context, escapes).serde()?, escapes })
    }

    /// Appends a line for each row. A delimiter in a value is the program's to make sense of.
    pub fn encode(&self, batch: &Batch, out: &mut Vec<u8>) -> Result<()> {
        let guard = Guard::default();
        let write = self.serde.writer(batch, &guard)?;
        for row in 0..batch.rows {
            let start = out.len();
            write(row, out)?;
            for byte in if self.escapes { out.split_off(start) } else { Vec::new() } {
                match ESCAPES.iter().find(|escape| escape.0 == byte) {
                    Some(escape) => out.extend([b'\\', escape.1]),
                    None => out.push(if byte == 1 { b'\t' } else { byte }),
                }
            }
            out.push(b'\n');
        }
        Ok(())
    }
}

pub struct RowDecoder<R> {
    scan: RowScan,
    records: Records<R>,
    escapes: bool,
    rows_read: u64,
}

enum Records<R> {
    Lines(Blocks<BufReader<R>>),
    /// Rows of this many bytes.
    Binary(R, usize),
}

impl<R: Read> RowDecoder<R> {
    pub fn new(
        format: &RowFormat,
        schema: &[Field],
        context: &QueryContext,
        pipe: R,
    ) -> Result<Self> {
        let records = match format.records.as_deref() {
            Some(class) if class_name(class) == "BinaryRecordReader" => Records::Binary(
                pipe,
                context.settings.integer(&BINARY_RECORD_BYTES).clamp(1, 1 << 28) as usize,
            ),
            Some(class) if class_name(class) != "TextRecordReader" => {
                return Err(Error::unsupported(format_args!("RECORDREADER {class}")));
            }
            _ => Records::Lines(
                Blocks::new(BufReader::with_capacity(PIPE_BYTES, pipe), Terminator::Newline, 0)
                    .within(RowLimit::of(context)),
            ),
        };
        let escapes =
            context.settings.boolean(&ESCAPE_INPUT) && matches!(records, Records::Lines(_));
        let output = (0..schema.len()).collect();
        let request = ReadRequest {
            schema: schema.into(),
            output,
            predicates: Vec::new(),
            offsets: false,
            ..Default::default()
        };
        Ok(Self {
            scan: RowScan::new(&table(format, schema, context, escapes), request)?,
            records,
            escapes,
            rows_read: 0,
        })
    }

    /// Waits for the program to write some more rows, or to close its output.
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        let name = Path::new("the program's output").into();
        let path = self.scan.table.store.file(&DataFile { path: name, ..DataFile::default() });
        let Some(mut rows) = self.next_rows().map_err(|cause| Error::file("read", &path, cause))?
        else {
            return Ok(None);
        };
        if self.escapes {
            rows = rows.rewrite(unescape);
        }
        let origin = Numbered { path: &path, first_row: self.rows_read, offsets: &[0] };
        self.rows_read += rows.spans.len() as u64;
        self.scan.read_rows(rows, &origin).map(Some)
    }

    fn next_rows(&mut self) -> std::io::Result<Option<Cells<'static>>> {
        let (spans, bytes) = match &mut self.records {
            Records::Lines(blocks) => {
                let bytes = blocks.next(PIPE_BYTES / 16)?.map_or(Vec::new(), |block| block.bytes);
                (Terminator::Newline.lines(&bytes), bytes)
            }
            Records::Binary(pipe, row_bytes) => {
                let mut bytes = Vec::new();
                pipe.take(PIPE_BYTES.next_multiple_of(*row_bytes) as u64)
                    .read_to_end(&mut bytes)?;
                (bytes.chunks(*row_bytes).map(|row| Span::within(&bytes, row)).collect(), bytes)
            }
        };
        Ok((!bytes.is_empty()).then_some(Cells { bytes: bytes.into(), spans }))
    }
}

fn unescape(mut line: &[u8], out: &mut Vec<u8>) {
    while let [first, rest @ ..] = line {
        let escape = ESCAPES.iter().find(|escape| line.starts_with(&[b'\\', escape.1]));
        out.push(escape.map_or(if *first == b'\t' { 1 } else { *first }, |escape| escape.0));
        line = &rest[usize::from(escape.is_some())..];
    }
}
