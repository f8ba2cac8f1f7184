//! The ways of printing a result.

mod aligned;
mod boxed;
mod delimited;
mod json;
mod layout;

use self::delimited::{Delimited, Quoting};
use self::layout::Columns;
pub use self::layout::Layout;
use crate::settings::{ESCAPE_LINE_ENDS, OUTPUT_DELIMITER, OUTPUT_ROWS, PRINT_HEADER};
use crate::{Field, QueryContext, terminal};

/// Starts a result in one of [`crate::settings::OUTPUT_FORMATS`].
pub fn layout(
    format: &str,
    fields: &[Field],
    context: &QueryContext,
    on_terminal: bool,
    out: &mut Vec<u8>,
) -> Box<dyn Layout> {
    let settings = &context.settings;
    // Values that are lined up are escaped before they are measured. The console escapes the rest.
    let escapes = on_terminal && matches!(format, "table" | "vertical");
    let mut columns = Columns { fields: fields.to_vec(), zone: context.time_zone.clone(), escapes };
    for field in columns.fields.iter_mut().filter(|_| escapes) {
        field.name = terminal::escape(&field.name).into();
    }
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
        _ if settings.boolean(&ESCAPE_LINE_ENDS) => ("\t", Quoting::LineEnds),
        _ => ("\t", Quoting::None),
    };
    Box::new(Delimited::new(columns, separator, quoting, header, out))
}
