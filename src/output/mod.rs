//! The ways of printing a result.

mod aligned;
mod boxed;
mod crew;
mod delimited;
mod json;
mod layout;
mod spelling;
mod style;
mod xml;

use jiff::tz::TimeZone;

pub use self::crew::Crew;
use self::delimited::{Delimited, Quoting};
use self::layout::Columns;
pub use self::layout::Layout;
pub use self::style::{Format, Grid, Spelling, Style, Widths};
use self::xml::Xml;
use crate::Field;

/// Starts a result.
pub fn layout(
    style: &Style,
    fields: &[Field],
    zone: &TimeZone,
    on_terminal: bool,
    out: &mut Vec<u8>,
) -> Box<dyn Layout> {
    let (zone, spelling) = (zone.clone(), style.spelling.clone());
    let columns = Columns { fields: fields.to_vec(), zone, spelling };
    let (double, single) = match style.quotes {
        true => (Quoting::WhereNeeded, Quoting::Single),
        false => (Quoting::None, Quoting::Around),
    };
    let (separator, quoting) = match style.format {
        Format::Box => return Box::new(boxed::Boxed::new(columns, style.box_rows)),
        Format::Table => return Box::new(aligned::Table::new(columns, style, on_terminal)),
        Format::Vertical => return Box::new(aligned::Vertical::new(columns, style, on_terminal)),
        Format::XmlAttributes => return Box::new(Xml::with_attributes(columns, out)),
        Format::XmlElements => return Box::new(Xml::with_elements(columns, out)),
        Format::Json => return Box::new(json::Json::new(columns, true, out)),
        Format::JsonLines => return Box::new(json::Json::new(columns, false, out)),
        Format::Csv2 => (",", double),
        Format::Tsv2 => ("\t", double),
        Format::Dsv => (style.delimiter.as_str(), double),
        Format::Csv => (",", single),
        Format::Tsv => ("\t", single),
        Format::Hive => ("\t", Quoting::None),
    };
    Box::new(Delimited::new(columns, separator, quoting, style.header, out))
}
