//! Beeline's `table` and `vertical` formats.

use unicode_width::UnicodeWidthStr;

use super::layout::{Columns, Layout};
use super::style::{Grid, Style, Widths};
use crate::{Batch, terminal};

const GREEN: &str = "\x1b[1;32m";
const BOLD: &str = "\x1b[1m";
const PLAIN: &str = "\x1b[m";

/// Values as text, one after another.
#[derive(Default)]
struct Cells {
    text: Vec<u8>,
    /// Where each ends, and its width.
    ends: Vec<(usize, usize)>,
}

impl Cells {
    fn iter(&self) -> impl Iterator<Item = (&[u8], usize)> {
        let mut start = 0;
        let ends = self.ends.iter();
        ends.map(move |&(end, width)| (&self.text[std::mem::replace(&mut start, end)..end], width))
    }
}

/// Measures and paints.
#[derive(Clone, Copy)]
struct Pen {
    grid: Grid,
    on_terminal: bool,
}

impl Pen {
    /// Makes what `out` holds from `start` on fit to be shown, and gives its width.
    #[inline]
    fn settle(&self, out: &mut Vec<u8>, start: usize) -> usize {
        if out[start..].iter().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~')) {
            return out.len() - start;
        }
        let bytes = out.split_off(start);
        let text = String::from_utf8_lossy(&bytes);
        let text = if self.on_terminal { terminal::escape(&text) } else { (*text).into() };
        out.extend_from_slice(text.as_bytes());
        match self.grid.widths {
            Widths::Counted if !self.on_terminal => text.encode_utf16().count(),
            _ => text.width(),
        }
    }

    fn names(&self, columns: &Columns) -> Cells {
        let mut names = Cells::default();
        for field in &columns.fields {
            let start = names.text.len();
            names.text.extend_from_slice(field.name.as_bytes());
            let width = self.settle(&mut names.text, start);
            names.ends.push((names.text.len(), width));
        }
        names
    }

    #[inline]
    fn paint(&self, colour: &str, text: &[u8], out: &mut Vec<u8>) {
        match self.grid.coloured {
            true => out.extend([colour.as_bytes(), text, PLAIN.as_bytes()].concat()),
            false => out.extend_from_slice(text),
        }
    }
}

#[inline]
fn pad(count: usize, out: &mut Vec<u8>) {
    out.resize(out.len() + count, b' ');
}

pub struct Table {
    columns: Columns,
    pen: Pen,
    has_header: bool,
    names: Cells,
    held: Cells,
    widths: Vec<usize>,
    /// The rule and the header keep the widths of the first rows. Empty until those are known.
    rule: Vec<u8>,
    header: Vec<u8>,
    printed_rows: usize,
}

impl Table {
    pub fn new(columns: Columns, style: &Style, on_terminal: bool) -> Self {
        let coloured = style.grid.coloured && style.grid.longest_line.is_none();
        let pen = Pen { grid: Grid { coloured, ..style.grid }, on_terminal };
        let (held, rule, header) = Default::default();
        let (names, widths) = (pen.names(&columns), vec![0; columns.fields.len()]);
        let has_header = style.header;
        Self { columns, pen, has_header, names, held, widths, rule, header, printed_rows: 0 }
    }

    fn release(&mut self, out: &mut Vec<u8>) {
        if self.pen.grid.widths == Widths::Counted {
            self.widths.fill(0);
        }
        let count = self.widths.len().max(1);
        for row in [&self.names.ends[..]].into_iter().chain(self.held.ends.chunks(count)) {
            for (width, (_, needed)) in self.widths.iter_mut().zip(row) {
                *width = (needed + 1).max(*width).min(self.pen.grid.widest_column);
            }
        }
        if self.rule.is_empty() {
            self.draw_header();
            out.extend_from_slice(if self.has_header { &self.header } else { &self.rule });
        }
        let interval = self.pen.grid.header_interval.filter(|_| self.has_header);
        let (mut cells, rows) = (self.held.iter(), self.held.ends.len() / count);
        for row in self.printed_rows..self.printed_rows + rows {
            if row > 0 && interval.is_some_and(|interval| row.is_multiple_of(interval)) {
                out.extend_from_slice(&self.header);
            }
            self.line(&mut cells, out, |text, spare, out| {
                out.extend_from_slice(text);
                pad(spare, out);
            });
        }
        drop(cells);
        self.printed_rows += rows;
        self.held.text.clear();
        self.held.ends.clear();
    }

    fn draw_header(&mut self) {
        let mut names = Vec::new();
        self.line(&mut self.names.iter(), &mut names, |text, spare, out| {
            let blanks = vec![b' '; spare];
            let (left, right) = blanks.split_at(spare / 2);
            self.pen.paint(BOLD, &[left, text, right].concat(), out);
        });
        let dashes: Vec<_> = self.widths.iter().map(|width| "-".repeat(*width)).collect();
        let mut dashes = dashes.join("-+-").into_bytes();
        self.cut(&mut dashes, 0);
        for part in [&b"+-"[..], &dashes, b"-+"] {
            self.pen.paint(GREEN, part, &mut self.rule);
        }
        self.rule.push(b'\n');
        self.header = [&self.rule[..], &names, &self.rule].concat();
    }

    /// `fill` gets each cell, and by how much it is too narrow.
    #[inline]
    fn line<'a>(
        &self,
        cells: &mut impl Iterator<Item = (&'a [u8], usize)>,
        out: &mut Vec<u8>,
        fill: impl Fn(&[u8], usize, &mut Vec<u8>),
    ) {
        self.pen.paint(GREEN, b"| ", out);
        let start = out.len();
        for (index, (width, (text, needed))) in self.widths.iter().zip(cells).enumerate() {
            if index > 0 {
                self.pen.paint(GREEN, b" | ", out);
            }
            fill(text, width.saturating_sub(needed), out);
        }
        self.cut(out, start);
        self.pen.paint(GREEN, b" |", out);
        out.push(b'\n');
    }

    /// Shortens what stands between a line's edges.
    fn cut(&self, out: &mut Vec<u8>, start: usize) {
        let Some(longest) = self.pen.grid.longest_line else { return };
        let mut characters = (start..out.len()).filter(|at| !matches!(out[*at], 0x80..0xc0));
        if let Some(end) = characters.nth(longest.saturating_sub("|  |".len())) {
            out.truncate(end);
        }
    }
}

impl Layout for Table {
    fn rows(&mut self, batch: &Batch, out: &mut Vec<u8>) {
        let columns = self.columns.clone();
        let printers = columns.printers(batch);
        let most_cells = self.pen.grid.held_rows.saturating_mul(printers.len());
        for row in 0..batch.rows {
            for print in &printers {
                let start = self.held.text.len();
                print(row, &mut self.held.text);
                let width = self.pen.settle(&mut self.held.text, start);
                self.held.ends.push((self.held.text.len(), width));
            }
            if self.held.ends.len() >= most_cells {
                self.release(out);
            }
        }
    }

    fn finish(&mut self, out: &mut Vec<u8>) {
        self.release(out);
        out.extend_from_slice(&self.rule);
    }

    fn break_off(&mut self, out: &mut Vec<u8>) {
        if !self.held.ends.is_empty() {
            self.release(out);
        }
    }
}

#[derive(Clone)]
pub struct Vertical {
    columns: Columns,
    pen: Pen,
    /// Each column's name, padded.
    labels: Vec<Vec<u8>>,
}

impl Vertical {
    pub fn new(columns: Columns, style: &Style, on_terminal: bool) -> Self {
        let pen = Pen { grid: style.grid, on_terminal };
        let names = pen.names(&columns);
        let widest = names.iter().map(|(_, width)| width).max().unwrap_or(0);
        let label = |(name, width): (&[u8], usize)| {
            let (mut padded, mut label) = (name.to_vec(), Vec::new());
            pad(widest + 2 - width, &mut padded);
            pen.paint(BOLD, &padded, &mut label);
            label
        };
        let labels = names.iter().map(label).collect();
        Self { columns, pen, labels }
    }
}

impl Layout for Vertical {
    fn rows(&mut self, batch: &Batch, out: &mut Vec<u8>) {
        let printers = self.columns.printers(batch);
        for row in 0..batch.rows {
            for (label, print) in self.labels.iter().zip(&printers) {
                out.extend_from_slice(label);
                let start = out.len();
                print(row, out);
                self.pen.settle(out, start);
                out.push(b'\n');
            }
            out.push(b'\n');
        }
    }

    fn fork(&self) -> Option<Box<dyn Layout>> {
        Some(Box::new(self.clone()))
    }
}
