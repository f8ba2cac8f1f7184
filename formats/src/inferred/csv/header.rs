//! Tells the header from the titles above it, and data from the totals below it.
//!
//! The evidence is how many cells a row fills, and whether it has words above columns of numbers or
//! dates. Where that does not settle it, the statement fails and names the options that do.

use skep_types::Result;

use super::sniff::commonest;
use crate::file_options::FileOptions;
use crate::inferred::input::Input;
use crate::inferred::values::Class;

/// How far below the first wide row the header may be.
const MOST_LATER_ROWS: usize = 15;
const TOTALS: [&str; 14] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "summe",
    "gesamt",
    "gesamtergebnis",
    "total général",
    "total general",
    "totale",
    "totaal",
    "итого",
    "合計",
    "合计",
];

/// A row that is not blank, with its cells as text.
pub struct Line {
    /// Where it starts and ends in the file's text.
    pub start: u64,
    pub end: u64,
    pub cells: Vec<String>,
    pub classes: Vec<Class>,
    pub follows_blank: bool,
}

impl Line {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }

    fn has_typed(&self) -> bool {
        self.classes.iter().any(|class| class.is_typed())
    }

    /// As pandas writes one column beside its unnamed index.
    fn is_indexed(&self) -> bool {
        self.cells.len() == 2 && self.cells[0].is_empty() && self.filled() == 1
    }

    fn class(&self, column: usize) -> Class {
        self.classes.get(column).copied().unwrap_or(Class::Empty)
    }

    /// A word such as `Total`, and then only numbers.
    pub fn is_total(&self) -> bool {
        let mut filled =
            self.cells.iter().zip(&self.classes).filter(|(_, class)| **class != Class::Empty);
        let is_label = |(cell, _): (&String, _)| {
            TOTALS.contains(&cell.trim().trim_end_matches(':').to_lowercase().as_str())
        };
        filled.next().is_some_and(is_label)
            && self.has_typed()
            && filled.all(|(_, class)| *class == Class::Number)
    }

    /// Words in the first cell, and nothing else.
    pub fn is_note(&self) -> bool {
        self.filled() == 1 && self.class(0) == Class::Text
    }
}

pub struct Search<'a> {
    pub lines: &'a [Line],
    pub options: &'a FileOptions,
    pub input: &'a Input,
    /// A delimiter that the file does not have.
    pub unused_delimiter: &'a str,
}

pub enum Header {
    /// The first line is data.
    None,
    At(usize),
}

impl Search<'_> {
    /// The class of nearly all the values below `row`, if that is not text, and how many there are.
    fn class_below(&self, row: usize, column: usize) -> Option<(Class, usize)> {
        let below = self.lines[row + 1..]
            .iter()
            .filter(|line| line.has_typed() || line.cells != self.lines[row].cells);
        let classes =
            || below.clone().map(|line| line.class(column)).filter(|class| *class != Class::Empty);
        let typed = classes().find(|class| class.is_typed())?;
        let count = classes().filter(|class| *class == typed).count();
        (4 * count >= 3 * classes().count()).then_some((typed, count))
    }

    /// In how many columns `row` has a word above at least `least` typed values.
    pub fn evidence(&self, row: usize, least: usize) -> usize {
        let line = &self.lines[row];
        let is_named = |column: &usize| {
            line.classes[*column] == Class::Text
                && self.class_below(row, *column).is_some_and(|(_, count)| count >= least)
        };
        (0..line.classes.len()).filter(is_named).count()
    }

    fn before(&self, row: usize) -> usize {
        self.input.line(self.lines[row].start) - 1
    }

    fn place(&self, row: usize) -> String {
        self.input.place(self.lines[row].start)
    }

    /// There is at least one line.
    pub fn header(&self, warn: &dyn Fn(String)) -> Result<Header> {
        let FileOptions { header, skip, .. } = *self.options;
        if header == Some(0) {
            return Ok(Header::None);
        }
        let row = match (skip, header) {
            (Some(_), _) => 0,
            (None, Some(_)) => self.first_wide(),
            (None, None) => self.reconsidered(self.first_wide())?,
        };
        let is_data = header.is_none() && self.is_data(row, warn);
        let file = &self.input.file.path;
        if row == 0 {
            if is_data {
                warn(format!(
                    "the first row of {file} looks like data, so its columns are _c0, _c1 and so on; the option (header=true) takes it for the header"
                ));
            }
            return Ok(if is_data { Header::None } else { Header::At(0) });
        }
        let line = &self.lines[row];
        let is_evident = self.evidence(row, 1) > 0
            || line.follows_blank
            || line.filled() > 2
            || header.is_some();
        if is_data || !is_evident {
            let as_title = format!(
                "(skip={}{})",
                self.before(row),
                if is_data { ", header=false" } else { "" }
            );
            let as_header = match self.lines[0].cells.len() < line.cells.len()
                && !self.input.is_sheet()
            {
                true => format!("(delimiter={}) if the file has one column", self.unused_delimiter),
                false => format!("(skip={}) if it is the header", self.before(0)),
            };
            let problem = format!(
                "has fewer values than {}. Add the option {as_title} if it is a title, or {as_header}",
                self.place(row)
            );
            return Err(self.input.fault(self.lines[0].start, problem));
        }
        warn(format!(
            "the header of {file} is taken to be {}, and what is above it is left out; the option skip sets that",
            self.place(row)
        ));
        Ok(Header::At(row))
    }

    /// The first row that fills more than half as many cells as most do.
    fn first_wide(&self) -> usize {
        let (typical, _) = commonest(&Vec::from_iter(self.lines.iter().map(Line::filled)));
        let is_narrow = self.lines.iter().all(|line| line.cells.len() <= 2);
        self.lines
            .iter()
            .position(|line| 2 * line.filled() > typical || is_narrow && line.is_indexed())
            .unwrap_or(0)
    }

    /// A later row of words above typed values is the header, if it is wider than all before it.
    fn reconsidered(&self, mut first: usize) -> Result<usize> {
        let later = (first + 1..self.lines.len()).take(MOST_LATER_ROWS);
        for row in later.filter(|row| !self.lines[*row].has_typed()) {
            let line = &self.lines[row];
            let is_wider =
                self.lines[first..row].iter().all(|earlier| earlier.filled() < line.filled());
            let evidence = self.evidence(row, if is_wider { 1 } else { 2 });
            let is_second = row == first + 1 && !self.lines[first].has_typed();
            let is_sparse = line.classes.iter().filter(|class| **class != Class::Empty).count()
                == 1
                && self.lines[first].filled() > 1;
            let options = match evidence {
                0 => continue,
                _ if is_wider => {
                    first = row;
                    continue;
                }
                _ if is_second && !line.follows_blank && (evidence > 1 || is_sparse) => format!(
                    "looks like a second row of the header. Add the option (header=2) to keep the names in {}, (skip={}) to take its own, or (header=1) if it is data",
                    self.place(first),
                    self.before(row)
                ),
                _ if line.follows_blank && !is_sparse => format!(
                    "looks like a header, and so does {}. Add the option (skip={}) or (skip={}) to choose",
                    self.place(first),
                    self.before(row),
                    self.before(first)
                ),
                _ => continue,
            };
            return Err(self.input.fault(line.start, options));
        }
        Ok(first)
    }

    /// Whether its values are of the kinds of those below it.
    fn is_data(&self, row: usize, warn: &dyn Fn(String)) -> bool {
        let line = &self.lines[row];
        let typed: Vec<_> =
            (0..line.cells.len()).filter(|column| line.classes[*column].is_typed()).collect();
        let is_alike = |column: &usize| {
            row + 1 == self.lines.len()
                || self
                    .class_below(row, *column)
                    .is_some_and(|(class, _)| class == line.classes[*column])
        };
        if typed.is_empty() || self.evidence(row, 1) > 0 || !typed.iter().all(is_alike) {
            return false;
        }
        let number =
            |line: &Line, column: usize| line.cells.get(column)?.trim().parse::<usize>().ok();
        let is_year = |line: &Line, column: usize| {
            number(line, column).is_some_and(|year| (1900..2100).contains(&year))
        };
        let has_years = typed.iter().all(|column| {
            is_year(line, *column)
                && !self.lines[row + 1..].iter().all(|below| is_year(below, *column))
        });
        // pandas numbers the columns that have no names.
        let is_numbered = typed.len() == line.filled()
            && line.cells.len() > 1
            && typed.iter().enumerate().all(|(place, column)| number(line, *column) == Some(place));
        if is_numbered || has_years && typed.len() == 1 {
            warn(format!(
                "the first row of {} is taken for its header, though it looks like data; the option (header=false) reads it too",
                self.input.file.path
            ));
        }
        !has_years && !is_numbered
    }
}
