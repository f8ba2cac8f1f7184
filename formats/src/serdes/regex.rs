//! RegexSerDe: a group of `input.regex` for each column. Only the one in contrib can write.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray};
use fancy_regex::Regex;
use skep_types::java_regex::{Backtracker, Outcome, Scratch};
use skep_types::text::{Dialect, Padded, formatter};
use skep_types::{Batch, Error, HiveType, Result, java_regex};

use super::contract::{Fields, Malformed, Misfits, RowWriter, SerDe};
use super::grid::Grid;
use super::loss::Loss;
use super::scalars::Scalars;
use super::table::Table;
use super::{Cells, Guard, Span};

pub struct RegexRows {
    table: Table,
    regex: Regex,
    /// Faster, for the patterns and the lines that it takes.
    simple: Option<Backtracker>,
    scalars: Scalars,
}

/// A part of `output.format.string`.
enum Part<'a> {
    Text(&'a str),
    Column(usize),
}

impl RegexRows {
    pub fn new(table: &Table) -> Result<Self> {
        let pattern = table.property("input.regex");
        let pattern =
            pattern.ok_or_else(|| Error::semantic("RegexSerDe needs the property input.regex"))?;
        if let Some(field) = table.schema.iter().find(|field| field.ty.is_complex()) {
            return Err(Error::semantic(format!(
                "RegexSerDe cannot read column {}, of type {}",
                field.name, field.ty
            )));
        }
        let flags = if table.flag("input.regex.case.insensitive") { "si" } else { "s" };
        let translated = java_regex::translate(&format!("(?{flags}){pattern}"), false)?;
        let whole = format!(r"\A(?:{translated})\z");
        let regex = Regex::new(&whole).map_err(|problem| java_regex::invalid(pattern, problem))?;
        let simple =
            Backtracker::new(&whole).filter(|_| regex.captures_len() == table.schema.len() + 1);
        Ok(Self { table: table.clone(), regex, simple, scalars: Scalars::new(table)? })
    }

    /// The spans of the groups, if the line matches.
    fn groups(&self, line: &[u8], start: usize) -> Result<Option<Vec<Span>>, String> {
        let (groups, columns) = (self.regex.captures_len() - 1, self.table.schema.len());
        if groups != columns {
            return Err(format!("input.regex has {groups} group(s) for {columns} column(s)"));
        }
        let text = String::from_utf8_lossy(line);
        let place =
            |at| start + if matches!(text, Cow::Owned(_)) { undecoded(line, at) } else { at };
        let span = |group: Option<fancy_regex::Match>| {
            group.map_or(Span::NULL, |g| Span::new(place(g.start()), place(g.end())))
        };
        let captures = self
            .regex
            .captures(&*text)
            .map_err(|problem| format!("input.regex gave up: {problem}"))?;
        Ok(captures.map(|captures| captures.iter().skip(1).map(span).collect()))
    }

    /// Takes `%s`, `%2$s` and `%%`.
    fn output_format(&self) -> Result<Vec<Part<'_>>> {
        let format = self.table.property("output.format.string");
        let mut rest = format.filter(|_| self.table.storage.serde.contains(".contrib.")).ok_or_else(|| {
            Error::semantic("RegexSerDe cannot write, unless it is contrib's and has an output.format.string")
        })?;
        let (mut parts, mut in_turn) = (Vec::new(), 0..);
        while let Some((text, specifier)) = rest.split_once('%') {
            let end = specifier.find(['s', '%']).map_or(0, |at| at + 1);
            let column = match &specifier[..end] {
                "s" => in_turn.next(),
                numbered => numbered
                    .strip_suffix("$s")
                    .and_then(|n| n.parse::<usize>().ok()?.checked_sub(1)),
            };
            parts.push(Part::Text(text));
            parts.push(match column.filter(|column| *column < self.table.schema.len()) {
                Some(column) => Part::Column(column),
                None if &specifier[..end] == "%" => Part::Text("%"),
                None => {
                    return Err(Error::unsupported(format_args!(
                        "%{specifier} in output.format.string"
                    )));
                }
            });
            rest = &specifier[end..];
        }
        parts.push(Part::Text(rest));
        Ok(parts)
    }
}

/// Where in `line` the byte is that lies `at` this place once the line has been decoded.
fn undecoded(line: &[u8], mut at: usize) -> usize {
    let mut before = 0;
    for chunk in line.utf8_chunks() {
        if at <= chunk.valid().len() {
            break;
        }
        at -= chunk.valid().len() + char::REPLACEMENT_CHARACTER.len_utf8();
        before += chunk.valid().len() + chunk.invalid().len();
    }
    before + at
}

impl SerDe for RegexRows {
    fn split<'a>(&self, rows: Cells<'a>) -> Result<Box<dyn Fields + 'a>, Malformed> {
        let (bytes, schema) = (&*rows.bytes, &self.table.schema);
        let is_utf8 = |text| simdutf8::basic::from_utf8(text).is_ok();
        let (all_utf8, mut scratch) = (self.simple.is_some() && is_utf8(bytes), Scratch::default());
        let (mut fields, mut unsplit) =
            (Vec::with_capacity(rows.spans.len() * schema.len()), Vec::new());
        for (row, line) in rows.spans.iter().enumerate() {
            let (text, start) = (Padded::within(bytes, line.range()), line.start as usize);
            // Rows that are not parted by ASCII may be UTF-8 only together.
            let is_whole = |at: usize| bytes.get(at).is_none_or(|byte| byte & 0xC0 != 0x80);
            let simple = self.simple.as_ref().filter(|_| {
                all_utf8 && is_whole(start) && is_whole(line.end as usize) || is_utf8(text.bytes())
            });
            match simple.map_or(Outcome::GaveUp, |simple| simple.search(text, 0, &mut scratch)) {
                Outcome::Found => fields.extend((1..=schema.len()).map(|number| {
                    let span = |g: Range<usize>| Span::new(start + g.start, start + g.end);
                    scratch.group(number).map_or(Span::NULL, span)
                })),
                Outcome::Missed => {}
                Outcome::GaveUp => {
                    let malformed = |problem| Malformed { at: row, problem };
                    // A pattern that backtracks can take long on each line.
                    self.table.context.check_cancelled().map_err(|e| malformed(e.message))?;
                    fields.extend(
                        self.groups(text.bytes(), start).map_err(malformed)?.unwrap_or_default(),
                    );
                }
            }
            if fields.len() == row * schema.len() {
                fields.resize(fields.len() + schema.len(), Span::NULL);
                unsplit.push(row);
            }
        }
        // To Hive, a BOOLEAN whose group took no part is false.
        for column in (0..schema.len()).filter(|&column| schema[column].ty == HiveType::Boolean) {
            for (row, cell) in fields.iter_mut().skip(column).step_by(schema.len()).enumerate() {
                if cell.is_null() && unsplit.binary_search(&row).is_err() {
                    *cell = Span::new(0, 0);
                }
            }
        }
        let mut grid = Grid::within(rows, fields, schema.len());
        grid.unsplit = unsplit;
        Ok(Box::new(grid))
    }

    /// Here Hive takes no fraction in an integer, blanks around a decimal, and all but `true` for false.
    fn decode(
        &self,
        mut cells: Cells,
        ty: &HiveType,
        misfits: &mut Misfits,
    ) -> Result<ArrayRef, Malformed> {
        if *ty == HiveType::Boolean {
            let is_true = |text: Option<&[u8]>| Some(text?.eq_ignore_ascii_case(b"true"));
            return Ok(Arc::new(cells.texts().map(is_true).collect::<BooleanArray>()));
        }
        for span in cells.spans.iter_mut().filter(|_| ty.is_numeric()) {
            match span.of(&cells.bytes) {
                Some(text) if ty.is_decimal() => {
                    *span = Span::within(&cells.bytes, text.trim_ascii())
                }
                Some(_)
                    if ty.is_integer()
                        && Padded::within(&cells.bytes, span.range())
                            .find_byte(0, b'.')
                            .is_some() =>
                {
                    misfits.unparsed.push(std::mem::replace(span, Span::NULL));
                }
                _ => {}
            }
        }
        Ok(self.scalars.decode(&cells, ty, misfits))
    }

    fn writer<'a>(&'a self, batch: &'a Batch, guard: &'a Guard) -> Result<RowWriter<'a>> {
        let (parts, schema) = (self.output_format()?, &self.table.schema);
        let columns = batch.columns.iter().zip(schema.iter());
        let printers: Vec<_> = columns
            .map(|(a, f)| formatter(a, &f.ty, Dialect::Stored, &self.scalars.zone))
            .collect();
        Ok(Box::new(move |row, out| {
            let (start, mut written) = (out.len(), vec![None; schema.len()]);
            for part in &parts {
                let before = out.len();
                match *part {
                    Part::Text(text) => out.extend_from_slice(text.as_bytes()),
                    Part::Column(column) if batch.columns[column].is_null(row) => {
                        out.extend(b"null")
                    }
                    Part::Column(column) => {
                        printers[column](row, out);
                        written[column] = Some(before..out.len());
                    }
                }
            }
            if !guard.lossless {
                return Ok(());
            }
            let read = self.groups(&out[start..], start).map_err(Error::execution)?;
            for (column, range) in written.into_iter().enumerate() {
                let text = range.map(|range| &out[range]);
                let loss = match read.as_ref().and_then(|groups| groups[column].of(out)) {
                    _ if text.is_some_and(|text| guard.breaks_row(text)) => Loss::LineBreak,
                    read if read != text => {
                        Loss::Inexpressible("a value that input.regex does not find again")
                    }
                    _ => continue,
                };
                return Err(loss.in_column(&schema[column].name, false));
            }
            Ok(())
        }))
    }
}
