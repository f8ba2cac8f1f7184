//! What every way of printing a result has in common.

use jiff::tz::TimeZone;
use skep_types::text::Printer;

use super::style::Spelling;
use crate::{Batch, Field};

/// Appends the text of one result to a buffer.
pub trait Layout: Send {
    fn rows(&mut self, batch: &Batch, out: &mut Vec<u8>);

    fn finish(&mut self, _out: &mut Vec<u8>) {}

    /// The statement failed. Rows that are held back are printed, but not the result's end.
    fn break_off(&mut self, _out: &mut Vec<u8>) {}

    /// A copy for another thread, if the text of further rows depends on no other rows.
    fn fork(&self) -> Option<Box<dyn Layout>> {
        None
    }
}

#[derive(Clone)]
pub struct Columns {
    pub fields: Vec<Field>,
    pub zone: TimeZone,
    pub spelling: Spelling,
}

impl Columns {
    pub fn printers<'a>(&'a self, batch: &'a Batch) -> Vec<Printer<'a>> {
        let columns = batch.columns.iter().zip(&self.fields);
        columns.map(|(array, field)| self.spelling.printer(array, &field.ty, &self.zone)).collect()
    }

    /// The rows as text, with `None` for NULL.
    pub fn texts(&self, batch: &Batch) -> Vec<Vec<Option<String>>> {
        let printers = self.printers(batch);
        let text = |column: usize, row: usize| {
            let mut bytes = Vec::new();
            printers[column](row, &mut bytes);
            batch.columns[column].is_valid(row).then(|| String::from_utf8_lossy(&bytes).into())
        };
        (0..batch.rows)
            .map(|row| (0..printers.len()).map(|column| text(column, row)).collect())
            .collect()
    }
}
