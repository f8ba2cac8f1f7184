//! One file: its dialect and header, and the rows of data in its blocks.

use skep_store::StoredFile;
use skep_types::{Error, Result};

use super::dialect::Dialect;
use super::header::{Header, Line, Search};
use super::sniff::{self, HEAD_ROWS, Head};
use super::split::{BadQuote, Row, Split};
use crate::file_options::literal;
use crate::inferred::input::{Block, Blocks, Input};
use crate::inferred::kind::Kind;
use crate::inferred::table::{Table, column_names, is_numbered, numbered};
use crate::inferred::values::{Class, Source};

/// How many rows at the end may be taken for totals and notes.
const MOST_CLOSING_ROWS: usize = 20;

pub struct Layout {
    pub input: Input,
    pub dialect: Dialect,
    pub source: Source,
    /// By position. Empty if the file is.
    pub names: Vec<String>,
    pub has_header: bool,
    /// From the first cell that the first row fills to its last.
    pub filled: std::ops::Range<usize>,
    /// The header has blanks around its names, so the values do too.
    pub is_padded: bool,
    /// How many fields a row must have, and may fill.
    least: usize,
    pub most: usize,
    /// The header's line, which files that were joined end to end repeat.
    pub repeated: Option<Vec<u8>>,
}

/// The blocks after the header.
pub struct Body {
    blocks: Blocks,
    dialect: Dialect,
    /// With a footer, the last two blocks are joined, so that one holds all of it.
    looks_ahead: bool,
    ahead: Option<Block>,
}

impl Body {
    /// Its bytes end with a line end.
    pub fn next(&mut self) -> Result<Option<Block>> {
        let dialect = self.dialect;
        let mut next = || self.blocks.next(&|text| dialect.last_row_end(text));
        let Some(mut block) = self.ahead.take().map_or_else(&mut next, |block| Ok(Some(block)))?
        else {
            return Ok(None);
        };
        if self.looks_ahead && !block.is_last {
            self.ahead = next()?;
            if let Some(last) = self.ahead.take_if(|ahead| ahead.is_last) {
                block.bytes.extend(last.bytes);
                block.is_last = true;
            }
        }
        block.bytes.extend(block.is_last.then_some(b'\n'));
        Ok(Some(block))
    }
}

/// The text after the lines that are skipped, and the delimiter that it announces.
pub fn start(file: &StoredFile, table: &Table) -> Result<(Blocks, Option<u8>)> {
    let is_sheet = table.kind == Kind::Sheet;
    let input = if is_sheet {
        Input::sheet(file, &table.options)
    } else {
        Input::text(file, &table.options)
    };
    let mut blocks = input.blocks(&table.context)?;
    let announced =
        if is_sheet { Some(b',') } else { sniff::announced_delimiter(blocks.head(1024)?) };
    blocks.skip_lines(
        table.options.skip.unwrap_or(0).max(usize::from(announced.is_some() && !is_sheet)),
    )?;
    Ok((blocks, announced))
}

/// A row with the table's names is the header, if the table has names yet.
pub fn open(file: &StoredFile, table: &Table) -> Result<(Layout, Body)> {
    let (mut blocks, announced) = start(file, table)?;
    let (head, mut options) = (Head::of(&mut blocks)?, table.options.clone());
    options.delimiter = options.delimiter.or(announced);
    let usual = sniff::usual_dialect(options.delimiter.unwrap_or(table.delimiter), &options);
    let is_sheet = blocks.input.is_sheet();
    let dialect = (!is_sheet)
        .then(|| head.best_fit(table.delimiter, &options))
        .flatten()
        .map_or(usual, |fit| fit.dialect);
    let mut layout = Layout {
        input: blocks.input.clone(),
        dialect,
        source: if is_sheet { Source::Sheet } else { Source::Csv },
        names: Vec::new(),
        has_header: false,
        filled: 0..0,
        is_padded: false,
        least: 0,
        most: 0,
        repeated: None,
    };
    let end = layout.read_head(&head, blocks.offset, table)?;
    blocks.skip((end - blocks.offset) as usize);
    let (dialect, looks_ahead) = (layout.dialect, options.footer.is_some_and(|rows| rows > 0));
    Ok((layout, Body { blocks, dialect, looks_ahead, ahead: None }))
}

impl Layout {
    fn split<'a>(&self, bytes: &'a [u8], offset: u64) -> Result<Split<'a>> {
        self.input.check_encoding(bytes, offset)?;
        Split::new(bytes, self.dialect).map_err(|fault| {
            let (BadQuote::NeverClosed(at) | BadQuote::ClosesEarly(at)) = fault;
            let is_escaped = self.dialect.escape.is_none()
                && memchr::memmem::find(&bytes[at..], b"\\\"").is_some();
            let problem = match fault {
                BadQuote::NeverClosed(_) => "has a quote that is never closed",
                BadQuote::ClosesEarly(_) => {
                    "has a quote that is never closed, or that more text follows in its field"
                }
            };
            let remedy = match is_escaped {
                true => "If a backslash escapes quotes, add the option (escape='\\\\')",
                false => {
                    "If quotes are ordinary characters in this file, add the option (quote='')"
                }
            };
            self.input.fault(offset + at as u64, format_args!("{problem}. {remedy}"))
        })
    }

    /// The rows at `indices` of `rows`. `offset` is that of their block.
    fn lines(
        &self,
        split: &Split,
        rows: &[Row],
        indices: std::ops::Range<usize>,
        offset: u64,
        table: &Table,
    ) -> Vec<Line> {
        let line = |index: usize| {
            let (texts, extent) =
                (split.fields(rows[index], self.source), split.extent(rows[index]));
            let text = |cell| {
                let mut bytes = Vec::new();
                texts.unescape(cell, &mut bytes);
                String::from_utf8_lossy(&bytes).into_owned()
            };
            let gap = index.checked_sub(1).map(|before| {
                &texts.bytes[split.extent(rows[before]).end as usize..extent.start as usize]
            });
            Line {
                start: offset + u64::from(extent.start),
                end: offset + u64::from(extent.end),
                cells: texts.cells().map(text).collect(),
                classes: texts
                    .cells()
                    .map(|cell| Class::of(cell, &table.options, &table.calendar))
                    .collect(),
                follows_blank: gap
                    .is_some_and(|gap| gap.len() > 1 && gap != b"\r\n" && gap != b"\r\r\n"),
            }
        };
        indices.map(line).collect()
    }

    /// Gives where the data starts.
    fn read_head(&mut self, head: &Head, offset: u64, table: &Table) -> Result<u64> {
        let bytes = head.rows(self.dialect);
        self.input.check_is_text(bytes)?;
        let split = self.split(bytes, offset)?;
        let rows = split
            .rows
            .iter()
            .copied()
            .filter(|row| !split.is_blank_from(*row, 0, Source::QuotedCsv));
        let rows: Vec<_> = rows.take(HEAD_ROWS).collect();
        if rows.is_empty() {
            return Ok(offset);
        }
        let header_rows = table.options.header.unwrap_or(1);
        let names = |line: &Line| column_names(line.cells.iter().map(String::as_str));
        let known = Vec::from_iter(table.names.iter().filter(|name| !is_numbered(name)));
        let is_known = |line: &Line| {
            let names = std::collections::HashSet::<String>::from_iter(names(line));
            header_rows > 0 && !known.is_empty() && known.iter().all(|name| names.contains(*name))
        };
        // The rest of the head is examined only if the file does not start as expected.
        let mut lines =
            self.lines(&split, &rows, 0..rows.len().min(header_rows.max(1)), offset, table);
        if !is_known(&lines[0]) || self.input.is_sheet() {
            lines.extend(self.lines(&split, &rows, lines.len()..rows.len(), offset, table));
        }
        let unused = [";", ",", "|", "\t", "\u{1}"]
            .into_iter()
            .find(|sign| !bytes.contains(&sign.as_bytes()[0]));
        let (input, unused_delimiter) = (self.input.clone(), &literal(unused.unwrap_or("\u{1}")));
        let search =
            Search { lines: &lines, options: &table.options, input: &input, unused_delimiter };
        let header = match lines.iter().position(is_known) {
            Some(row) => Header::At(row),
            // Hive's own files have none.
            None if self.dialect.delimiter == 1 && table.options.header.is_none() => Header::None,
            None => search.header(&|warning| table.context.warnings.add(warning))?,
        };
        let first = if let Header::At(row) = header { row } else { 0 };
        let (line, fields) = (&lines[first], split.fields(rows[first], self.source));
        let named =
            line.cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1);
        self.filled = line.cells.iter().take_while(|cell| cell.trim().is_empty()).count()..named;
        let widest = lines[first..].iter().map(|line| line.cells.len()).max().unwrap_or(0);
        let may_grow =
            self.input.is_sheet() || table.options.ragged && matches!(header, Header::None);
        (self.least, self.most) =
            (if may_grow { 0 } else { named }, if may_grow { widest } else { line.cells.len() });
        let has_bare_empty = rows.iter().any(|row| {
            split
                .fields(*row, self.source)
                .cells()
                .take(named)
                .any(|cell| !cell.is_quoted && cell.text.is_empty())
        });
        let is_needless = |name: &String| {
            !name.is_empty()
                && name.chars().all(|c| c.is_alphanumeric() || "_ -".contains(c))
                && name.trim() == name
        };
        if self.source == Source::Csv
            && fields.cells().take(named).all(|cell| cell.is_quoted)
            && line.cells.iter().any(is_needless)
            && !has_bare_empty
        {
            self.source = Source::QuotedCsv;
        }
        let Header::At(_) = header else {
            self.names = (0..self.most).map(numbered).collect();
            return Ok(offset);
        };
        self.names = column_names(
            (0..self.most).map(|position| line.cells.get(position).map_or("", String::as_str)),
        );
        self.has_header = true;
        let raw = &bytes[split.extent(rows[first]).range()];
        let after_delimiters =
            || memchr::memchr_iter(self.dialect.delimiter, raw).filter_map(|at| raw.get(at + 1));
        self.is_padded = self.source != Source::Sheet
            && named > 1
            && after_delimiters().count() + 1 >= named
            && after_delimiters().all(|byte| *byte == b' ');
        let drops_repeats = if table.names.is_empty() {
            search.evidence(first, 1) > 0
        } else {
            table.drops_repeats
        };
        self.repeated = drops_repeats.then(|| raw.into());
        let end = lines[(first + header_rows.max(1) - 1).min(lines.len() - 1)].end;
        if self.is_padded && !self.dialect.is_padded {
            self.dialect.is_padded = true;
            return self.read_head(head, offset, table);
        }
        Ok(end)
    }

    /// The block, with only its rows of data left.
    pub fn data<'a>(&self, block: &'a Block, table: &Table) -> Result<Split<'a>> {
        let mut split = self.split(&block.bytes, block.offset)?;
        let mut rows = std::mem::take(&mut split.rows);
        let (mut is_regular, repeated) = (true, self.repeated.as_deref().unwrap_or_default());
        rows.retain(|row| {
            let text = &block.bytes[split.extent(*row).range()];
            let is_data = match text {
                [] => false,
                [first, ..] if first.is_ascii_alphanumeric() && Some(first) != repeated.first() => {
                    true
                }
                _ => {
                    text.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(text) != repeated
                        && !split.is_blank_from(*row, 0, self.source)
                }
            };
            is_regular &= !is_data || (self.least..=self.most).contains(&(row.fields as usize));
            is_data
        });
        match table.options.footer {
            Some(footer) if block.is_last => rows.truncate(rows.len().saturating_sub(footer)),
            None if block.is_last => self.check_closing_rows(&split, &rows, block.offset, table)?,
            _ => {}
        }
        let is_odd = |row: &Row| {
            (row.fields as usize) < self.least
                || !split.is_blank_from(*row, self.most, Source::QuotedCsv)
        };
        if !is_regular
            && !table.options.ragged
            && let Some(index) = rows.iter().position(is_odd)
        {
            let left = rows.len() - index + table.options.footer.unwrap_or(0);
            let footer =
                (block.is_last && left <= MOST_CLOSING_ROWS && rows[index..].iter().all(is_odd))
                    .then_some(left);
            return Err(self.odd_row(
                rows[index],
                block.offset + u64::from(split.extent(rows[index]).start),
                footer,
            ));
        }
        split.rows = rows;
        Ok(split)
    }

    fn odd_row(&self, row: Row, offset: u64, footer: Option<usize>) -> Error {
        let (fields, width) = (row.fields as usize, self.most);
        let ragged = if fields < width {
            "reads those that it lacks as NULL"
        } else {
            "drops those that are too many"
        };
        let footer =
            footer.map(|rows| format!(", and (footer={rows}) leaves it out")).unwrap_or_default();
        let first = if self.has_header { "header" } else { "first row" };
        self.input.fault(offset, format_args!("has {fields} field(s), and the {first} {width}. The option (ragged=true) {ragged}{footer}"))
    }

    /// A total would be counted twice, and a note as a row.
    fn check_closing_rows(
        &self,
        split: &Split,
        rows: &[Row],
        offset: u64,
        table: &Table,
    ) -> Result<()> {
        let mut closing = Vec::new();
        let mut lines = (1..rows.len())
            .rev()
            .take(MOST_CLOSING_ROWS)
            .flat_map(|row| self.lines(split, rows, row..row + 1, offset, table));
        let last_of_data = loop {
            match lines.next() {
                Some(line) if line.is_total() || line.is_note() && self.most > 1 => {
                    closing.push(line)
                }
                other => break other,
            }
        };
        let is_set_apart = |line: &Line| {
            line.follows_blank && !last_of_data.as_ref().is_some_and(|data| data.follows_blank)
        };
        let Some(place) = closing.iter().rposition(|line| line.is_total() || is_set_apart(line))
        else {
            return Ok(());
        };
        let what = if closing[place].is_total() { "a total" } else { "a note below the table" };
        let problem = format!(
            "looks like {what}. Add the option (footer={}) to leave it out, or (footer=0) to read it",
            place + 1
        );
        Err(self.input.fault(closing[place].start, problem))
    }

    /// Where the file has each of the table's columns. All must be there, and no others.
    pub fn positions(&self, names: &[String], allows_others: bool) -> Result<Vec<Option<usize>>> {
        let own = foldhash::HashMap::<&String, usize>::from_iter(self.names.iter().zip(0..));
        let positions: Vec<_> = names.iter().map(|name| own.get(name).copied()).collect();
        let is_named = |name: &&String| !self.has_header || !is_numbered(name);
        let here = Vec::from_iter(self.names.iter().filter(is_named).map(String::as_str));
        let wanted = Vec::from_iter(names.iter().filter(is_named).map(String::as_str));
        let is_same = here.len() == wanted.len()
            && names.iter().filter(is_named).all(|name| own.contains_key(name));
        if is_same || allows_others || self.names.is_empty() {
            return Ok(positions);
        }
        Err(self.input.failure(format_args!(
            "its header is ({}), not ({}). The option (union=true) takes the columns of all the files, with NULL where one lacks them",
            here.join(", "),
            wanted.join(", ")
        )))
    }
}
