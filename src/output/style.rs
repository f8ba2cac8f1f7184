//! The choices that say how a result is printed.

use skep_functions::NumberPattern;

use crate::settings::{ESCAPE_LINE_ENDS, OUTPUT_DELIMITER, OUTPUT_ROWS, PRINT_HEADER, Settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Hive,
    Box,
    Table,
    Vertical,
    Csv2,
    Tsv2,
    Dsv,
    Csv,
    Tsv,
    XmlAttributes,
    XmlElements,
    Json,
    JsonLines,
}

impl Format {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "hive" => Self::Hive,
            "box" => Self::Box,
            "table" => Self::Table,
            "vertical" => Self::Vertical,
            "csv2" => Self::Csv2,
            "tsv2" => Self::Tsv2,
            "dsv" => Self::Dsv,
            "csv" => Self::Csv,
            "tsv" => Self::Tsv,
            "xmlattr" => Self::XmlAttributes,
            "xmlelements" => Self::XmlElements,
            "json" => Self::Json,
            "jsonfile" => Self::JsonLines,
            _ => return None,
        })
    }
}

#[derive(Clone)]
pub struct Style {
    pub format: Format,
    pub header: bool,
    /// Of the `dsv` format.
    pub delimiter: String,
    /// Separated values are quoted so that they can be read back, which Beeline's are not.
    pub quotes: bool,
    pub spelling: Spelling,
    pub grid: Grid,
    /// How many rows the `box` format shows, or 0 for all.
    pub box_rows: usize,
}

/// How values differ from the Hive CLI's.
#[derive(Clone, Default)]
pub struct Spelling {
    /// Timestamps and decimals are as Java prints what the JDBC driver gives.
    pub as_java: bool,
    pub null_as_empty: bool,
    pub escapes_line_ends: bool,
    /// A BINARY is a list such as `[1, -1]`.
    pub bytes_as_numbers: bool,
    pub numbers: Option<NumberPattern>,
}

/// Of the `table` and `vertical` formats.
#[derive(Clone, Copy)]
pub struct Grid {
    /// So many rows at a time are held to find the widths.
    pub held_rows: usize,
    pub widths: Widths,
    /// No column is padded to more.
    pub widest_column: usize,
    /// The header comes again after so many rows.
    pub header_interval: Option<usize>,
    /// Lines are cut to this length.
    pub longest_line: Option<usize>,
    pub coloured: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Widths {
    /// In a terminal's cells, and a column never gets narrower again.
    Seen,
    /// Beeline's: in Java's characters, and found anew for the rows that are held.
    Counted,
}

impl Style {
    /// What a session's settings ask for.
    pub fn of(format: Format, settings: &Settings) -> Self {
        let header = match settings.get(PRINT_HEADER.key) {
            None => format != Format::Hive,
            Some(_) => settings.boolean(&PRINT_HEADER),
        };
        let escapes_line_ends = format == Format::Hive && settings.boolean(&ESCAPE_LINE_ENDS);
        Self {
            format,
            header,
            delimiter: settings.text(&OUTPUT_DELIMITER).into(),
            quotes: true,
            spelling: Spelling { escapes_line_ends, ..Spelling::default() },
            grid: Grid {
                held_rows: 1000,
                widths: Widths::Seen,
                widest_column: usize::MAX,
                header_interval: None,
                longest_line: None,
                coloured: false,
            },
            box_rows: settings.integer(&OUTPUT_ROWS).max(0) as usize,
        }
    }

    /// Whether the layout itself escapes values for a terminal, as it must before it measures them.
    pub fn escapes_values(&self) -> bool {
        matches!(self.format, Format::Box | Format::Table | Format::Vertical)
    }
}
