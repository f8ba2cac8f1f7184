//! A workbook of one sheet, streamed into its zip archive.
//!
//! Strings are inline text cells, which no spreadsheet evaluates. So is whatever a number cell would
//! change: more than 15 digits, a day before March 1900, a time finer than a millisecond. The crates
//! that write workbooks leave out the cell of an empty string, which would make it NULL.

use std::fmt::Write as _;
use std::io::Write;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{Date32Type, Decimal128Type};
use jiff::tz::TimeZone;
use skep_store::OutputFile;
use skep_types::time::{self, NANOS_PER_DAY};
use skep_types::{Batch, Error, Field, HiveType, Location, Result};
use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, ZipWriter};

use super::csv::as_text;
use crate::file_options::literal;
use crate::write::FileWriter;

const MOST_ROWS: usize = 1 << 20;
const MOST_COLUMNS: usize = 1 << 14;
const MOST_CHARACTERS: usize = 32_767;
const MOST_DIGITS: usize = 15;
/// The numbers of 1970-01-01, of 1900-03-01, before which spreadsheets disagree, and of 10000-01-01.
const EPOCH: i32 = 25_569;
const DAYS: std::ops::Range<i32> = 61..2_958_466;

const PROLOGUE: &str = r#"<?xml version="1.0" encoding="UTF-8" standalone="yes"?>"#;
const MAIN: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
const PACKAGE: &str = "http://schemas.openxmlformats.org/package/2006";
const RELATIONS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const CONTENT: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml";

/// Places in the `cellXfs` of [`STYLES`].
#[derive(Clone, Copy)]
enum Style {
    Date = 1,
    Timestamp,
    /// A text that stays one when it is edited.
    Text,
    Header,
}

const STYLES: &str = r#"<numFmts count="2"><numFmt numFmtId="164" formatCode="yyyy\-mm\-dd"/>
<numFmt numFmtId="165" formatCode="yyyy\-mm\-dd\ hh:mm:ss"/></numFmts>
<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="11"/><name val="Calibri"/></font></fonts>
<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>
<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
<cellXfs count="5"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>
<xf numFmtId="164" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="165" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0" quotePrefix="1"/>
<xf numFmtId="0" fontId="1" fillId="0" borderId="0" xfId="0" quotePrefix="1" applyFont="1"/></cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>"#;

struct Workbook {
    archive: ZipWriter<StreamWriter<OutputFile>>,
    path: Location,
    fields: Vec<Field>,
    /// `A`, `B` and so on.
    letters: Vec<String>,
    zone: TimeZone,
    rows: usize,
}

pub fn create(
    file: OutputFile,
    fields: Vec<Field>,
    zone: TimeZone,
    sheet: &str,
    has_header: bool,
) -> Result<Box<dyn FileWriter>> {
    let is_forbidden = |c: char| c.is_control() || "[]:*?/\\".contains(c);
    if !(1..=31).contains(&sheet.encode_utf16().count())
        || sheet.contains(is_forbidden)
        || sheet.trim_matches('\'') != sheet
    {
        let sheet = literal(sheet);
        return Err(Error::semantic(format!(
            "sheet is {sheet}, but must have 1 to 31 characters, and none of [ ] : * ? / \\"
        )));
    } else if fields.len() > MOST_COLUMNS {
        return Err(Error::semantic(format!("a sheet holds at most {MOST_COLUMNS} columns")));
    }
    let (path, letters) = (file.path().clone(), (0..fields.len()).map(letters).collect());
    let mut workbook =
        Workbook { archive: ZipWriter::new_stream(file), path, fields, letters, zone, rows: 0 };
    for (name, xml) in other_parts(sheet) {
        workbook.begin_part(name, &xml)?;
    }
    let mut xml = format!(r#"<worksheet xmlns="{MAIN}"><cols>"#);
    for (number, field) in (1..).zip(&workbook.fields) {
        let width = (field.name.chars().count() + 2)
            .clamp(if field.ty == HiveType::Timestamp { 20 } else { 12 }, 60);
        _ = write!(xml, r#"<col min="{number}" max="{number}" width="{width}" customWidth="1"/>"#);
    }
    xml += "</cols><sheetData>";
    if has_header {
        workbook.rows = 1;
        xml += r#"<row r="1">"#;
        for (field, letters) in workbook.fields.iter().zip(&workbook.letters) {
            _ = write!(xml, r#"<c r="{letters}1""#);
            write_text(&field.name, Some(Style::Header), &mut xml);
        }
        xml += "</row>";
    }
    workbook.begin_part("xl/worksheets/sheet1.xml", &xml)?;
    Ok(Box::new(workbook))
}

fn other_parts(sheet: &str) -> [(&'static str, String); 5] {
    let related = |parts: &[(&str, &str)]| {
        let each = (1..).zip(parts).map(|(id, (kind, target))| {
            format!(r#"<Relationship Id="rId{id}" Type="{RELATIONS}/{kind}" Target="{target}"/>"#)
        });
        format!(
            r#"<Relationships xmlns="{PACKAGE}/relationships">{}</Relationships>"#,
            String::from_iter(each)
        )
    };
    let typed =
        [("workbook", "sheet.main"), ("worksheets/sheet1", "worksheet"), ("styles", "styles")];
    let typed = typed
        .map(|(part, kind)| {
            format!(r#"<Override PartName="/xl/{part}.xml" ContentType="{CONTENT}.{kind}+xml"/>"#)
        })
        .concat();
    let relations = r#"<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>"#;
    let mut name = String::new();
    write_escaped(sheet, &mut name);
    let sheets = format!(r#"<sheets><sheet name="{name}" sheetId="1" r:id="rId1"/></sheets>"#);
    [
        (
            "[Content_Types].xml",
            format!(
                r#"<Types xmlns="{PACKAGE}/content-types">{relations}<Default Extension="xml" ContentType="application/xml"/>{typed}</Types>"#
            ),
        ),
        ("_rels/.rels", related(&[("officeDocument", "xl/workbook.xml")])),
        (
            "xl/workbook.xml",
            format!(r#"<workbook xmlns="{MAIN}" xmlns:r="{RELATIONS}">{sheets}</workbook>"#),
        ),
        (
            "xl/_rels/workbook.xml.rels",
            related(&[("worksheet", "worksheets/sheet1.xml"), ("styles", "styles.xml")]),
        ),
        ("xl/styles.xml", format!(r#"<styleSheet xmlns="{MAIN}">{STYLES}</styleSheet>"#)),
    ]
}

fn letters(column: usize) -> String {
    let before = (column / 26).checked_sub(1).map(letters).unwrap_or_default();
    format!("{before}{}", char::from(b'A' + (column % 26) as u8))
}

/// What XML cannot hold is written as `_x0001_`, and so is a `_` that would look like that.
fn write_escaped(text: &str, xml: &mut String) {
    for (at, c) in text.char_indices() {
        match c {
            '&' => *xml += "&amp;",
            '<' => *xml += "&lt;",
            '>' => *xml += "&gt;",
            '"' => *xml += "&quot;",
            '\t' | '\n' => xml.push(c),
            '_' if text[at..].starts_with("_x") && text.as_bytes().get(at + 6) == Some(&b'_') => {
                *xml += "_x005F_"
            }
            ..' ' | '\u{FFFE}' | '\u{FFFF}' => _ = write!(xml, "_x{:04X}_", u32::from(c)),
            _ => xml.push(c),
        }
    }
}

/// The rest of a cell, after its reference.
fn write_text(text: &str, style: Option<Style>, xml: &mut String) {
    if let Some(style) = style {
        _ = write!(xml, r#" s="{}""#, style as u8);
    }
    *xml += r#" t="inlineStr"><is><t xml:space="preserve">"#;
    write_escaped(text, xml);
    *xml += "</t></is></c>";
}

/// The number that a spreadsheet has for a date or a timestamp, if it has one.
fn serial(array: &ArrayRef, ty: &HiveType, row: usize) -> Option<(f64, Style)> {
    const NANOS_PER_MILLI: i64 = 1_000_000;
    let ((days, nanos), style) = match ty {
        HiveType::Date => ((array.as_primitive::<Date32Type>().value(row), 0), Style::Date),
        HiveType::Timestamp => {
            (time::split_days(array.as_primitive::<Decimal128Type>().value(row)), Style::Timestamp)
        }
        _ => return None,
    };
    let days = days
        .checked_add(EPOCH)
        .filter(|days| DAYS.contains(days) && nanos % NANOS_PER_MILLI == 0)?;
    Some((f64::from(days) + nanos as f64 / NANOS_PER_DAY as f64, style))
}

fn is_exact_number(text: &str, ty: &HiveType) -> bool {
    let digits = if text.contains('.') { text.trim_end_matches('0') } else { text };
    let digits = digits.trim_start_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit);
    ty.is_numeric()
        && text.ends_with(|c: char| c.is_ascii_digit())
        && (ty.is_floating() || digits.count() <= MOST_DIGITS)
}

impl Workbook {
    fn begin_part(&mut self, name: &str, xml: &str) -> Result<()> {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .compression_level(Some(3));
        self.archive
            .start_file(name, options)
            .map_err(|cause| Error::file("write", &self.path, cause))?;
        self.add(PROLOGUE).and_then(|()| self.add(xml))
    }

    fn add(&mut self, xml: &str) -> Result<()> {
        self.archive
            .write_all(xml.as_bytes())
            .map_err(|cause| Error::file("write", &self.path, cause))
    }

    fn encode(&self, batch: &Batch) -> Result<String> {
        let columns = batch.columns.iter().zip(&self.fields).zip(&self.letters);
        let columns = Vec::from_iter(columns.map(|((array, field), letters)| {
            (array, field, letters, as_text(array, &field.ty, &self.zone))
        }));
        let (mut xml, mut bytes) = (String::new(), Vec::new());
        for (row, number) in (0..batch.rows).zip(self.rows + 1..) {
            _ = write!(xml, r#"<row r="{number}">"#);
            let start = xml.len();
            for (array, Field { name, ty }, letters, print) in
                columns.iter().filter(|column| column.0.is_valid(row))
            {
                _ = write!(xml, r#"<c r="{letters}{number}""#);
                bytes.clear();
                print(row, &mut bytes);
                let text = String::from_utf8_lossy(&bytes);
                if let Some((serial, style)) = serial(array, ty, row) {
                    _ = write!(xml, r#" s="{}"><v>{serial}</v></c>"#, style as u8);
                } else if *ty == HiveType::Boolean {
                    _ = write!(xml, r#" t="b"><v>{}</v></c>"#, u8::from(text == "true"));
                } else if is_exact_number(&text, ty) {
                    _ = write!(xml, "><v>{text}</v></c>");
                } else if text.len() <= MOST_CHARACTERS
                    || text.encode_utf16().count() <= MOST_CHARACTERS
                {
                    write_text(
                        &text,
                        text.starts_with(['=', '+', '-', '@']).then_some(Style::Text),
                        &mut xml,
                    );
                } else {
                    return Err(Error::execution(format!(
                        "{name} in row {number} is longer than the {MOST_CHARACTERS} characters that a cell holds. Cut it with substr, or COPY to a .csv"
                    )));
                }
            }
            // An empty row would be no row, so one of only NULLs gets a spreadsheet's own word for NULL.
            if xml.len() == start {
                _ = write!(xml, r#"<c r="A{number}" t="e"><v>#N/A</v></c>"#);
            }
            xml += "</row>";
        }
        Ok(xml)
    }
}

impl FileWriter for Workbook {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        if self.rows + batch.rows > MOST_ROWS {
            return Err(Error::execution(format!(
                "a sheet holds at most {MOST_ROWS} rows, its header included. Add a LIMIT, or COPY to a .csv"
            )));
        }
        self.add(&self.encode(batch)?)?;
        self.rows += batch.rows;
        Ok(())
    }

    fn buffered_bytes(&self) -> usize {
        0
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<OutputFile> {
        self.add("</sheetData></worksheet>")?;
        self.archive
            .finish()
            .map(StreamWriter::into_inner)
            .map_err(|cause| Error::file("write", &self.path, cause))
    }
}
