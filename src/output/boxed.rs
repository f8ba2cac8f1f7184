//! The table for people: fitted to the terminal, with the middle of a long or wide result left out.

use std::collections::VecDeque;
use std::io::{self, Write};

use comfy_table::{
    Attribute, Cell, CellAlignment, ColumnConstraint, ContentArrangement, ContentLineStyle,
    LineStyle, Row, Table, TableStyle, presets,
};
use unicode_width::UnicodeWidthStr;

use super::layout::{Columns, Layout};
use crate::screen::{counted, has_colour, terminal_size};
use crate::{Batch, terminal};

/// Columns are left out rather than made narrower than this.
const NARROWEST: usize = 16;
const LONGEST_TYPE: usize = NARROWEST;
/// What the padding and the rule add to a column.
const MARGIN: usize = 3;
/// The most of one value that any terminal could show.
const LONGEST: usize = 4000;

const STYLE: TableStyle = presets::UTF8_FULL_CONDENSED
    .header_lines(ContentLineStyle::new('│', '│', '│'))
    .header_separator(LineStyle::new('├', '─', '┼', '┤'))
    .content_lines(ContentLineStyle::new('│', '│', '│'));

type Cells = Vec<Option<String>>;

pub struct Boxed {
    columns: Columns,
    /// How many rows are kept at each end.
    kept: [usize; 2],
    first: Vec<Cells>,
    last: VecDeque<Cells>,
    rows: usize,
}

impl Boxed {
    pub(super) fn new(columns: Columns, max_rows: usize) -> Self {
        let max_rows = if max_rows > 0 { max_rows } else { usize::MAX };
        let kept = [max_rows.div_ceil(2), max_rows / 2];
        Self { columns, kept, first: Vec::new(), last: VecDeque::new(), rows: 0 }
    }

    fn cells(&self, batch: &Batch) -> Vec<Cells> {
        let mut rows = self.columns.texts(batch);
        for text in rows.iter_mut().flatten().flatten() {
            let cut = text.floor_char_boundary(LONGEST);
            let mark = if cut < text.len() { "…" } else { "" };
            *text = format!("{}{mark}", terminal::escape(&text[..cut]));
        }
        rows
    }

    /// Without their table's alias, where that leaves no doubt.
    fn names(&self) -> Vec<String> {
        let names = || self.columns.fields.iter().map(|field| field.name.as_str());
        let bare: Vec<_> =
            names().map(|name| name.split_once('.').map_or(name, |(_, n)| n)).collect();
        let unique = |short: &str| bare.iter().filter(|other| **other == short).count() == 1;
        let chosen =
            names().zip(&bare).map(|(name, short)| if unique(short) { short } else { name });
        chosen.map(|name| terminal::escape(name).into()).collect()
    }

    /// Cut short, so that a nested type does not widen its column.
    fn type_of(&self, column: usize) -> String {
        let name = terminal::escape(&self.columns.fields[column].ty.to_string()).into_owned();
        if name.chars().count() > LONGEST_TYPE {
            format!("{name:.0$}…", LONGEST_TYPE - 1)
        } else {
            name
        }
    }

    /// The columns that fit, taken from both ends in turn. `None` stands for those between.
    fn fitting(&self, names: &[String], mut room: usize) -> Vec<Option<usize>> {
        let needs = |column: usize| {
            let cells = self.first.iter().chain(&self.last).map(|row| &row[column]);
            let widths = cells.map(|cell| cell.as_deref().unwrap_or("NULL").width());
            let widest =
                widths.fold(names[column].width().max(self.type_of(column).width()), usize::max);
            let is_number = self.columns.fields[column].ty.is_numeric();
            MARGIN + if is_number { widest } else { widest.min(NARROWEST) }
        };
        let (mut left, mut right) = (0, names.len());
        if (left..right).map(needs).sum::<usize>() < room {
            return (left..right).map(Some).collect();
        }
        room = room.saturating_sub(2 + MARGIN);
        while left < right {
            let from_left = left <= names.len() - right;
            let needed = needs(if from_left { left } else { right - 1 });
            if needed > room && left > 0 {
                break;
            }
            room = room.saturating_sub(needed);
            if from_left { left += 1 } else { right -= 1 }
        }
        let gap = (left < right).then_some(None);
        (0..left).map(Some).chain(gap).chain((right..names.len()).map(Some)).collect()
    }
}

impl Layout for Boxed {
    fn rows(&mut self, batch: &Batch, _: &mut Vec<u8>) {
        let first = (self.kept[0] - self.first.len()).min(batch.rows);
        let last = self.kept[1].min(batch.rows - first);
        self.first.extend(self.cells(&batch.slice(0, first)));
        self.last.extend(self.cells(&batch.slice(batch.rows - last, last)));
        self.last.drain(..self.last.len().saturating_sub(self.kept[1]));
        self.rows += batch.rows;
    }

    fn finish(&mut self, out: &mut Vec<u8>) {
        let (names, (width, height)) = (self.names(), terminal_size());
        let shown = self.fitting(&names, width);
        let shown_rows = self.first.len() + self.last.len();
        let dim = |text: &str| Cell::new(text).add_attribute(Attribute::Dim);
        let row = |cell: &dyn Fn(usize) -> Cell| {
            let mut row =
                Row::from(shown.iter().map(|column| column.map_or_else(|| dim("…"), cell)));
            // Long values wrap while the table fits the screen, and are cut otherwise.
            row.max_height((height.saturating_sub(7) / shown_rows.max(1)).max(1));
            row
        };
        let values =
            |cells: &Cells| row(&|c| cells[c].as_ref().map_or_else(|| dim("NULL"), Cell::new));

        let mut table = Table::new();
        table.load_style(STYLE);
        table.set_content_arrangement(ContentArrangement::Dynamic).set_width(width as u16);
        table.set_delimiter('\0').set_truncation_indicator("…");
        if !has_colour(&io::stdout()) {
            table.force_no_tty();
        }
        let heading = |c: usize| format!("{}\n{}", names[c], self.type_of(c));
        let mut header = row(&|c| Cell::new(heading(c)).add_attribute(Attribute::Bold));
        header.max_height(usize::MAX);
        table.set_header(header);
        table.add_rows(self.first.iter().map(values));
        table.add_rows((shown_rows < self.rows).then(|| row(&|_| dim("⋮"))));
        table.add_rows(self.last.iter().map(values));
        for (column, index) in table.column_iter_mut().zip(&shown) {
            if index.is_some_and(|index| self.columns.fields[index].ty.is_numeric()) {
                column.set_cell_alignment(CellAlignment::Right);
                column.set_constraint(ColumnConstraint::ContentWidth);
            }
        }
        let mut lines: Vec<_> = table.lines().collect();
        // A cell has one style, so the types under the names get theirs here.
        if let Some(rule) = lines.iter().position(|line| line.starts_with('├')) {
            lines[rule - 1] = lines[rule - 1].replace("\x1b[1m", "\x1b[2m");
        }
        _ = writeln!(out, "{}", lines.join("\n"));
        if shown_rows < self.rows {
            let rows = counted(self.rows, "row");
            _ = writeln!(out, "{shown_rows} of {rows} shown; SET skep.output.max.rows=0 shows all");
        }
        if shown.contains(&None) {
            let (count, columns) = (shown.len() - 1, counted(names.len(), "column"));
            _ = writeln!(
                out,
                "{count} of {columns} shown; SET skep.output.format=vertical shows all"
            );
        }
    }
}
