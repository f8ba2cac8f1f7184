//! Rows that were split into all their fields at once.

use super::contract::Fields;
use super::{Cells, Span};
use crate::selection::Selection;

pub struct Grid<'a> {
    /// Row after row.
    cells: Cells<'a>,
    pub unsplit: Vec<usize>,
    width: usize,
}

impl<'a> Grid<'a> {
    /// For fields that lie within their `rows`.
    pub fn within(rows: Cells<'a>, fields: Vec<Span>, width: usize) -> Self {
        Self { cells: Cells { bytes: rows.bytes, spans: fields }, unsplit: Vec::new(), width }
    }
}

impl Fields for Grid<'_> {
    fn cells(&self, column: usize, selection: &Selection) -> Cells<'_> {
        let span = |row: usize| self.cells.spans[row * self.width + column];
        let spans = match selection.is_all() {
            true => (0..selection.rows()).map(span).collect(),
            false => selection.indices().map(span).collect(),
        };
        Cells::new(&self.cells.bytes, spans)
    }

    fn unsplit_rows(&self) -> &[usize] {
        &self.unsplit
    }
}
