//! A line for each row: the Hive CLI's format, and Beeline's separated values.

use super::layout::{Columns, Layout};
use crate::Batch;

#[derive(Clone, Copy)]
pub enum Quoting {
    None,
    /// No quotes, but `\r` and `\n` for line ends.
    LineEnds,
    /// Double quotes, around the values that hold the separator, a quote or a line break.
    WhereNeeded,
    /// Single quotes, around every value.
    Single,
}

pub struct Delimited {
    columns: Columns,
    separator: Vec<u8>,
    quoting: Quoting,
}

impl Delimited {
    pub(super) fn new(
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
            write(column, out);
            match self.quoting {
                Quoting::WhereNeeded if self.needs_quotes(&out[start..]) => quote(out, start, b'"'),
                Quoting::Single => quote(out, start, b'\''),
                Quoting::LineEnds => escape_line_ends(out, start),
                _ => {}
            }
        }
        out.push(b'\n');
    }

    fn needs_quotes(&self, value: &[u8]) -> bool {
        let special =
            |byte| matches!(byte, &(b'"' | b'\n' | b'\r')) || Some(byte) == self.separator.first();
        value.iter().any(special)
    }
}

fn escape_line_ends(out: &mut Vec<u8>, start: usize) {
    for byte in out.split_off(start) {
        match byte {
            b'\r' | b'\n' => out.extend(byte.escape_ascii()),
            _ => out.push(byte),
        }
    }
}

/// Quotes what `out` holds from `start` on.
fn quote(out: &mut Vec<u8>, start: usize, mark: u8) {
    let value = out.split_off(start);
    out.push(mark);
    for byte in value {
        out.extend(std::iter::repeat_n(byte, if byte == mark { 2 } else { 1 }));
    }
    out.push(mark);
}

impl Layout for Delimited {
    fn rows(&mut self, batch: &Batch, out: &mut Vec<u8>) {
        let printers = self.columns.printers(batch);
        for row in 0..batch.rows {
            self.line(out, |column, out| printers[column](row, out));
        }
    }
}
