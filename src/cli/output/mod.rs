//! The ways of printing a result.

mod aligned;
mod boxed;
mod delimited;
mod json;

use std::borrow::Cow;

use jiff::tz::TimeZone;
use skep_types::text::{Printer, printer};

use self::delimited::{Delimited, Quoting};
use crate::settings::{OUTPUT_DELIMITER, OUTPUT_ROWS, PRINT_HEADER};
use crate::{Batch, Field, QueryContext};

/// Appends the text of one result to a buffer.
pub trait Layout: Send {
    fn rows(&mut self, batch: &Batch, out: &mut Vec<u8>);

    fn finish(&mut self, _out: &mut Vec<u8>) {}
}

/// Starts a result in one of [`crate::settings::OUTPUT_FORMATS`].
pub fn layout(
    format: &str,
    fields: &[Field],
    context: &QueryContext,
    out: &mut Vec<u8>,
) -> Box<dyn Layout> {
    let settings = &context.settings;
    let columns = Columns { fields: fields.to_vec(), zone: context.time_zone.clone() };
    let header = match settings.get(PRINT_HEADER.key) {
        None => !matches!(format, "auto" | "hive"),
        Some(_) => settings.boolean(&PRINT_HEADER),
    };
    let (separator, quoting) = match format {
        "box" => return Box::new(boxed::Boxed::new(columns, settings.integer(&OUTPUT_ROWS))),
        "table" => return Box::new(aligned::Table::new(columns, header)),
        "vertical" => return Box::new(aligned::Vertical(columns)),
        "json" | "jsonfile" => return Box::new(json::Json::new(columns, format == "json", out)),
        "csv2" => (",", Quoting::WhereNeeded),
        "tsv2" => ("\t", Quoting::WhereNeeded),
        "dsv" => (settings.text(&OUTPUT_DELIMITER), Quoting::WhereNeeded),
        "csv" => (",", Quoting::Single),
        "tsv" => ("\t", Quoting::Single),
        _ => ("\t", Quoting::None),
    };
    Box::new(Delimited::new(columns, separator, quoting, header, out))
}

struct Columns {
    fields: Vec<Field>,
    zone: TimeZone,
}

impl Columns {
    fn printers<'a>(&'a self, batch: &'a Batch) -> Vec<Printer<'a>> {
        let columns = batch.columns.iter().zip(&self.fields);
        columns.map(|(array, field)| printer(array, &field.ty, &self.zone)).collect()
    }

    /// The rows as text, with `None` for NULL.
    fn texts(&self, batch: &Batch) -> Vec<Vec<Option<String>>> {
        let printers = self.printers(batch);
        let text = |column: usize, row: usize| {
            let mut bytes = Vec::new();
            printers[column](row, &mut bytes);
            batch.columns[column]
                .is_valid(row)
                .then(|| String::from_utf8_lossy(&bytes).into_owned())
        };
        (0..batch.rows)
            .map(|row| (0..printers.len()).map(|column| text(column, row)).collect())
            .collect()
    }
}

/// Data must not be able to drive the terminal.
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    let escape = |c: char| match c {
        '\t' | '\n' | '\r' => c.escape_default().to_string(),
        _ if c.is_control() => format!("\\x{:02x}", c as u32),
        _ => c.into(),
    };
    text.chars().map(escape).collect::<String>().into()
}

/// `1 row`, `2 rows`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Columns and lines.
pub fn terminal_size() -> (usize, usize) {
    let size = crossterm::terminal::window_size().ok().filter(|size| size.columns > 0);
    size.map_or((80, 24), |size| (size.columns.into(), size.rows.into()))
}
