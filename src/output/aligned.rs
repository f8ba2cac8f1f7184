//! Beeline's `table` and `vertical` formats.

use std::io::Write;

use unicode_width::UnicodeWidthStr;

use super::layout::{Columns, Layout};
use crate::Batch;

/// As in Beeline, this many rows are held to find the widths, which later rows may widen.
const HELD_ROWS: usize = 1000;

pub struct Table {
    columns: Columns,
    header: bool,
    held: Vec<Vec<Option<String>>>,
    /// Empty until the top is printed.
    widths: Vec<usize>,
}

impl Table {
    pub(super) fn new(columns: Columns, header: bool) -> Self {
        Self { columns, header, held: Vec::new(), widths: Vec::new() }
    }

    fn release(&mut self, out: &mut Vec<u8>) {
        let (at_top, fields) = (self.widths.is_empty(), &self.columns.fields);
        if at_top {
            self.widths = fields.iter().map(|field| field.name.width() + 1).collect();
        }
        for row in &self.held {
            for (width, cell) in self.widths.iter_mut().zip(row) {
                *width = (text(cell).width() + 1).max(*width);
            }
        }
        if at_top && self.header {
            self.rule(out);
            self.line(fields.iter().map(|field| field.name.as_str()), true, out);
        }
        if at_top {
            self.rule(out);
        }
        for row in std::mem::take(&mut self.held) {
            self.line(row.iter().map(text), false, out);
        }
    }

    fn rule(&self, out: &mut Vec<u8>) {
        self.widths.iter().for_each(|width| _ = write!(out, "+{}", "-".repeat(width + 2)));
        out.extend(b"+\n");
    }

    fn line<'a>(&self, cells: impl Iterator<Item = &'a str>, centred: bool, out: &mut Vec<u8>) {
        for (cell, width) in cells.zip(&self.widths) {
            let spare = width - cell.width();
            let left = if centred { spare / 2 } else { 0 };
            _ = write!(out, "| {}{cell}{} ", " ".repeat(left), " ".repeat(spare - left));
        }
        out.extend(b"|\n");
    }
}

impl Layout for Table {
    fn rows(&mut self, batch: &Batch, out: &mut Vec<u8>) {
        self.held.extend(self.columns.texts(batch));
        if self.held.len() >= HELD_ROWS {
            self.release(out);
        }
    }

    fn finish(&mut self, out: &mut Vec<u8>) {
        self.release(out);
        self.rule(out);
    }
}

pub struct Vertical(pub(super) Columns);

impl Layout for Vertical {
    fn rows(&mut self, batch: &Batch, out: &mut Vec<u8>) {
        let names = || self.0.fields.iter().map(|field| &field.name);
        let width = names().map(|name| name.width()).max().unwrap_or(0) + 2;
        for row in self.0.texts(batch) {
            for (name, cell) in names().zip(&row) {
                _ = writeln!(out, "{name}{}{}", " ".repeat(width - name.width()), text(cell));
            }
            out.push(b'\n');
        }
    }
}

fn text(cell: &Option<String>) -> &str {
    cell.as_deref().unwrap_or("NULL")
}
