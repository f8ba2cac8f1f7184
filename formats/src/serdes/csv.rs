//! OpenCSVSerde, with the ways of the opencsv 2.3 that Hive uses. Every column is a string.

use arrow::array::{Array, ArrayRef, AsArray};
use skep_types::lanes::{Lanes, find};
use skep_types::shortcuts::Shortcut;
use skep_types::text::{Dialect, Texts, formatter};
use skep_types::{Batch, Error, Field, HiveType, Result};

use super::contract::{Fields, Malformed, Misfits, RowWriter, SerDe, rows_with_common_delimiters};
use super::grid::Grid;
use super::loss::Loss;
use super::scalars::Scalars;
use super::table::Table;
use super::{Cells, Guard, Span};

pub struct OpenCsv {
    table: Table,
    separator: Vec<u8>,
    quote: Vec<u8>,
    /// What escapes when reading.
    escape: Vec<u8>,
    /// What escapes a quote when writing. By default that is another quote.
    written_escape: Vec<u8>,
    scalars: Scalars,
}

impl OpenCsv {
    pub fn new(table: &Table) -> Result<Self> {
        let character = |key, default| {
            let first = table.property(key).and_then(|value| value.chars().next());
            first.unwrap_or(default).to_string().into_bytes()
        };
        let (separator, quote) = (character("separatorChar", ','), character("quoteChar", '"'));
        let written_escape = character("escapeChar", '"');
        let escape = if written_escape == b"\"" { b"\\".into() } else { written_escape.clone() };
        if separator == quote || separator == escape || quote == escape && quote != [0] {
            return Err(Error::semantic("separatorChar, quoteChar and escapeChar must differ"));
        }
        let (scalars, table) = (Scalars::new(table)?, table.clone());
        Ok(Self { table, separator, quote, escape, written_escape, scalars })
    }

    /// Adds the fields of a line to `fields`, but for one whose quote is left open, which makes
    /// this false.
    fn split_line(&self, line: &[u8], fields: &mut Cells) -> bool {
        let (separator, quote, escape) = (&*self.separator, &*self.quote, &*self.escape);
        let (out, spans) = (fields.bytes.to_mut(), &mut fields.spans);
        let (mut rest, mut start, mut in_quotes, mut in_field) = (line, out.len(), false, false);
        while !rest.is_empty() {
            let is_marker = |byte: &u8| [separator[0], quote[0], escape[0]].contains(byte);
            let before = &line[..line.len() - rest.len()];
            let escaped =
                |rest: &[u8], mark: &[u8]| (in_quotes || in_field) && rest.starts_with(mark);
            if let Some(after) = rest.strip_prefix(escape) {
                // An escape before any other character is dropped.
                let literal = [quote, escape]
                    .into_iter()
                    .find(|mark| escaped(after, mark))
                    .unwrap_or_default();
                out.extend_from_slice(literal);
                rest = &after[literal.len()..];
            } else if let Some(after) = rest.strip_prefix(quote) {
                if escaped(after, quote) {
                    out.extend_from_slice(quote);
                    rest = &after[quote.len()..];
                } else {
                    // A quote in the middle of a field is kept, unless only blanks come before it.
                    let is_edge = before.ends_with(separator)
                        || after.is_empty()
                        || after.starts_with(separator);
                    let is_early =
                        before.iter().filter(|&&byte| byte as i8 >= -0x40).nth(2).is_none();
                    match &out[start..] {
                        _ if is_edge || is_early => {}
                        blanks @ [_, ..] if blanks.trim_ascii().is_empty() => out.truncate(start),
                        _ => out.extend_from_slice(quote),
                    }
                    (rest, in_quotes) = (after, !in_quotes);
                }
                in_field = !in_field;
            } else if let Some(after) = rest.strip_prefix(separator).filter(|_| !in_quotes) {
                spans.push(Span::new(start, out.len()));
                (rest, start, in_field) = (after, out.len(), false);
            } else {
                let plain = 1 + rest[1..].iter().position(is_marker).unwrap_or(rest.len() - 1);
                out.extend_from_slice(&rest[..plain]);
                (rest, in_field) = (&rest[plain..], true);
            }
        }
        spans.extend((!in_quotes && !line.is_empty()).then(|| Span::new(start, out.len())));
        !in_quotes
    }

    /// The separator, the quote and the escape, if a line may be split by [`split_plainly`].
    fn plain_marks(&self) -> Option<[u8; 3]> {
        match (&self.separator[..], &self.quote[..], &self.escape[..]) {
            (&[separator], &[quote], &[escape]) if quote != escape => {
                Shortcut::PlainFields.is_on().then_some([separator, quote, escape])
            }
            _ => None,
        }
    }

    fn write_field(&self, mut text: &[u8], guard: &Guard, out: &mut Vec<u8>) {
        // A NUL for a quote or an escape means that there is none.
        let [quote, escape] =
            [&self.quote, &self.written_escape].map(|mark| mark.strip_prefix(&[0]).unwrap_or(mark));
        out.extend_from_slice(quote);
        let marks = [&self.quote, &self.written_escape, &self.escape].map(|mark| mark[0]);
        while let [first, rest @ ..] = text {
            let starts_with = |mark: &[u8]| marks.contains(first) && text.starts_with(mark);
            if starts_with(&self.quote) || starts_with(&self.written_escape) {
                out.extend_from_slice(escape);
            } else if starts_with(&self.escape) && guard.lossless {
                // Hive leaves a backslash single, and then drops it when it reads.
                out.extend_from_slice(&self.escape);
            }
            out.push(*first);
            text = rest;
        }
        out.extend_from_slice(quote);
    }
}

/// Splits a line each of whose fields either has no marks, or is in quotes from end to end. False
/// for any other. A field with escapes is written to `extra`, which will follow `bytes`.
#[inline(always)]
fn split_plainly(
    bytes: &[u8],
    line: Span,
    [separator, quote, escape]: [u8; 3],
    fields: &mut Vec<Span>,
    extra: &mut Vec<u8>,
) -> bool {
    let (text, mut at) = (&bytes[..line.end as usize], line.start as usize);
    let is_mark = |lanes: Lanes| lanes.equal(quote) | lanes.equal(escape);
    loop {
        let start = at;
        if text.get(start) == Some(&quote) {
            at = find(bytes, start + 1..text.len(), is_mark);
            let ends = |at: usize| text.get(at) == Some(&quote) && text.get(at + 1) != Some(&quote);
            let mut field = Span::new(start + 1, at);
            if !ends(at) {
                let first = bytes.len() + extra.len();
                extra.extend_from_slice(&text[field.range()]);
                while !ends(at) {
                    let Some(&next) = text.get(at + 1) else { return false };
                    // An escape before any other character is dropped.
                    let is_literal = next == quote || next == escape;
                    let end = find(bytes, at + 1 + usize::from(is_literal)..text.len(), is_mark);
                    extra.extend_from_slice(&text[at + 1..end]);
                    at = end;
                }
                field = Span::new(first, bytes.len() + extra.len());
            }
            fields.push(field);
            at += 1;
        } else {
            at = find(bytes, start..text.len(), |lanes| is_mark(lanes) | lanes.equal(separator));
            fields.push(Span::new(start, at));
        }
        match text.get(at) {
            Some(&byte) if byte == separator => at += 1,
            other => return other.is_none(),
        }
    }
}

impl SerDe for OpenCsv {
    fn split<'a>(&self, mut rows: Cells<'a>) -> Result<Box<dyn Fields + 'a>, Malformed> {
        let (bytes, width, marks) = (&*rows.bytes, self.table.schema.len(), self.plain_marks());
        let mut fields = Vec::with_capacity((rows.spans.len() + 1) * width);
        let (mut extra, mut unsplit, mut widest) = (Cells::default(), Vec::new(), 0);
        for (row, &line) in rows.spans.iter().enumerate() {
            let (first, written) = (fields.len(), extra.bytes.to_mut());
            let before = written.len();
            let is_split = line.is_empty()
                || marks.is_some_and(|m| split_plainly(bytes, line, m, &mut fields, written));
            if !is_split {
                fields.truncate(first);
                written.truncate(before);
                if !self.split_line(&bytes[line.range()], &mut extra) {
                    unsplit.push(row);
                }
                let (shift, spans) = (bytes.len() as u32, extra.spans.drain(..));
                fields.extend(spans.map(|s| Span { start: s.start + shift, end: s.end + shift }));
            }
            widest = widest.max(fields.len() - first);
            fields.resize(first + width, Span::NULL);
        }
        if widest == 1 && width > 1 {
            unsplit = rows_with_common_delimiters(&rows);
        }
        if !extra.bytes.is_empty() {
            rows.bytes = [bytes, &extra.bytes].concat().into();
        }
        let mut grid = Grid::within(rows, fields, width);
        grid.unsplit = unsplit;
        Ok(Box::new(grid))
    }

    fn decode(
        &self,
        cells: Cells,
        ty: &HiveType,
        misfits: &mut Misfits,
    ) -> Result<ArrayRef, Malformed> {
        Ok(self.scalars.decode(&cells, ty, misfits))
    }

    fn writer<'a>(&'a self, batch: &'a Batch, guard: &'a Guard) -> Result<RowWriter<'a>> {
        let columns = || batch.columns.iter().zip(self.table.schema.iter());
        if let Some((_, field)) =
            columns().find(|(array, _)| array.null_count() > 0 && guard.lossless)
        {
            let warning =
                format!("OpenCSVSerde has no NULL: those of column {} will read as ''", field.name);
            self.table.context.warnings.add(warning);
        }
        let printers: Vec<_> = columns()
            .map(|(a, f)| formatter(a, &f.ty, Dialect::Stored, &self.scalars.zone))
            .collect();
        let is_usual = self.quote == b"\"" && self.written_escape != [0];
        let marks = self.plain_marks().filter(|_| is_usual && guard.ends_by_line());
        let texts = |(array, field): (&ArrayRef, &Field)| {
            (field.ty == HiveType::String).then(|| Texts::of(array.as_binary_view()))
        };
        let texts = Vec::from_iter(columns().map(texts));
        Ok(Box::new(move |row, out| {
            for (index, ((array, field), print)) in columns().zip(&printers).enumerate() {
                match self.separator[..] {
                    _ if index == 0 => {}
                    [byte] => out.push(byte),
                    _ => out.extend_from_slice(&self.separator),
                }
                let start = out.len();
                if let Some([_, quote, escape]) = marks
                    && let Some(texts) = texts[index].as_ref().filter(|texts| !texts.is_null(row))
                {
                    let text = texts.value_in_turn(row);
                    out.push(quote);
                    let is_special = |lanes: Lanes| {
                        lanes.equal(quote) | lanes.equal(escape) | lanes.between(b'\n', b'\r')
                    };
                    if text.append_until(out, is_special) == text.len() {
                        out.push(quote);
                        continue;
                    }
                    out.truncate(start);
                } else if array.is_null(row) {
                    continue;
                }
                print(row, out);
                let text = out.split_off(start);
                self.write_field(&text, guard, out);
                let mut read = Cells::default();
                if guard.breaks_row(&text) {
                    return Err(Loss::LineBreak.in_column(&field.name, false));
                } else if guard.lossless && !is_usual && !text.is_empty() {
                    self.split_line(&out[start..], &mut read);
                    if !read.texts().eq([Some(&text[..])]) {
                        let loss = Loss::Inexpressible("a separator, quote or escape");
                        return Err(loss.in_column(&field.name, false));
                    }
                }
            }
            Ok(())
        }))
    }

    fn delimiter(&self) -> Option<&[u8]> {
        Some(&self.separator)
    }
}
