//! A line for each row: the Hive CLI's format, and Beeline's separated values.

use super::layout::{Columns, Layout};
use super::spelling::replace_bytes;
use crate::Batch;

#[derive(Clone, Copy)]
pub enum Quoting {
    None,
    /// Double quotes, around the values that hold the separator, a quote or a line break.
    WhereNeeded,
    /// Single quotes around every value, and doubled within it.
    Single,
    /// Single quotes around every value, which stays as it is.
    Around,
}

#[derive(Clone)]
pub struct Delimited {
    columns: Columns,
    separator: Vec<u8>,
    quoting: Quoting,
}

impl Delimited {
    pub fn new(
        columns: Columns,
        separator: &str,
        quoting: Quoting,
        header: bool,
        out: &mut Vec<u8>,
    ) -> Self {
        let layout = Self { columns, separator: separator.into(), quoting };
        if header {
            layout.line(out, |column, out| out.extend(layout.columns.fields[column].name.bytes()));
        }
        layout
    }

    #[inline]
    fn line(&self, out: &mut Vec<u8>, write: impl Fn(usize, &mut Vec<u8>)) {
        for column in 0..self.columns.fields.len() {
            match self.separator[..] {
                _ if column == 0 => {}
                [byte] => out.push(byte),
                _ => out.extend_from_slice(&self.separator),
            }
            let start = out.len();
            match self.quoting {
                Quoting::None => write(column, out),
                Quoting::WhereNeeded => {
                    write(column, out);
                    if self.needs_quotes(&out[start..]) {
                        replace_bytes(out, start, |byte| (byte == b'"').then_some("\"\""));
                        out.insert(start, b'"');
                        out.push(b'"');
                    }
                }
                Quoting::Single | Quoting::Around => {
                    out.push(b'\'');
                    write(column, out);
                    if matches!(self.quoting, Quoting::Single) {
                        replace_bytes(out, start + 1, |byte| (byte == b'\'').then_some("''"));
                    }
                    out.push(b'\'');
                }
            }
        }
        out.push(b'\n');
    }

    /// With no early exit, many bytes are compared at once.
    fn needs_quotes(&self, value: &[u8]) -> bool {
        let separator = self.separator.first().copied().unwrap_or(b'"');
        let is_special = |b: u8| (b == b'"') | (b == b'\n') | (b == b'\r') | (b == separator);
        value.iter().fold(false, |found, byte| found | is_special(*byte))
    }
}

impl Layout for Delimited {
    fn rows(&mut self, batch: &Batch, out: &mut Vec<u8>) {
        let printers = self.columns.printers(batch);
        for row in 0..batch.rows {
            self.line(out, |column, out| printers[column](row, out));
        }
    }

    fn fork(&self) -> Option<Box<dyn Layout>> {
        Some(Box::new(self.clone()))
    }
}
