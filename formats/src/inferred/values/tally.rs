//! Judges a whole column: which type holds all its values, and how they are written.
//!
//! Each value rules out some ways of reading the column. `1.200` allows both decimal marks and `2,50`
//! only the comma, so together they are 1200 and 2.5. If several ways are left and they differ, as
//! for `03/04/2023` alone, the column is unreadable until an option settles it.

use skep_types::HiveType;

use super::moment::Calendar;
use super::moment_tally::Moments;
use super::number::Written;
use super::number_tally::Numbers;
use super::spelling::Spelling;
use super::texts::{Cell, Content, Source, boolean};
use super::verdict::{Customs, Example, Verdict, note};
use crate::caveats::Caveat;
use crate::file_options::{FileOptions, Mark, types_option};

const MARKS: [Mark; 2] = [Mark::Point, Mark::Comma];
/// After this many strings, a column that is mostly strings is no longer examined.
const ENOUGH_STRINGS: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Empty,
    Text,
    Number,
    Moment,
    Boolean,
}

impl Class {
    /// For telling a header from data.
    pub fn of(cell: Cell, options: &FileOptions, calendar: &Calendar) -> Self {
        let Content::Value(text) = cell.content(&options.nulls) else { return Self::Empty };
        let is_number = |written: Written| {
            MARKS.iter().any(|mark| written.read(*mark, &mut Vec::new()).is_some())
        };
        match text {
            _ if calendar.read(text).is_some() => Self::Moment,
            _ if Written::new(text).is_some_and(is_number) => Self::Number,
            _ if boolean(text, false).is_some() => Self::Boolean,
            _ => Self::Text,
        }
    }

    pub fn is_typed(self) -> bool {
        !matches!(self, Self::Empty | Self::Text)
    }
}

#[derive(Default)]
pub struct Tally {
    cells: usize,
    padded: usize,
    padded_example: Example,
    strings: usize,
    string: Example,
    booleans: usize,
    numbers: Numbers,
    moments: Moments,
    /// Why no value of it can be trusted.
    pub fault: Option<String>,
    /// Its file has blanks around all its fields.
    pub is_padded: bool,
    plain: Vec<u8>,
}

impl Tally {
    pub fn is_empty(&self) -> bool {
        self.cells == 0
    }

    pub fn add(&mut self, cell: Cell, options: &FileOptions, calendar: &Calendar) {
        let Some((first, last)) = cell.text.first().zip(cell.text.last()) else { return };
        if *first == b' ' && !cell.is_quoted && cell.text.trim_ascii().is_empty() {
            return;
        }
        self.cells += 1;
        let may_be_layout =
            matches!((cell.source, cell.is_quoted), (Source::Csv, false) | (Source::QuotedCsv, _));
        if (*first == b' ' || *last == b' ') && may_be_layout {
            self.padded += 1;
            if self.padded_example.is_none() {
                note(&mut self.padded_example, &String::from_utf8_lossy(cell.text));
            }
        }
        if self.strings > ENOUGH_STRINGS && 2 * self.strings > self.cells {
            self.strings += 1;
            return;
        }
        let Content::Value(text) = cell.content(&options.nulls) else { return };
        let is_date_likely = self.moments.count > 0 || calendar.has_pattern();
        let moment =
            || calendar.read(text).filter(|_| !cell.is_native() || cell.source == Source::Sheet);
        if let Some(moment) = is_date_likely.then(moment).flatten() {
            self.moments.add(moment, text);
        } else if self.numbers.add(cell, text, &mut self.plain).is_some() {
        } else if boolean(text, false).is_some()
            && (cell.source, cell.is_quoted) != (Source::Json, true)
        {
            self.booleans += 1;
        } else if let Some(moment) = moment() {
            self.moments.add(moment, text);
        } else {
            self.strings += 1;
            note(&mut self.string, text);
        }
    }

    /// The mark that all the columns which show one agree on.
    pub fn common_mark<'a>(tallies: impl Iterator<Item = &'a Self>) -> Option<Mark> {
        let mut marks = tallies
            .filter(|tally| tally.strings == 0)
            .filter_map(|tally| tally.numbers.shown_mark());
        marks.next().filter(|first| marks.all(|mark| mark == *first))
    }

    /// `name` is what messages call the values, which lie in the table's `column`.
    pub fn verdict(
        &self,
        name: &str,
        column: &str,
        declared: Option<&HiveType>,
        customs: &Customs,
    ) -> Verdict {
        let is_padded = customs.options.trim.unwrap_or(2 * self.padded > self.cells);
        let spelling =
            Spelling { is_declared: declared.is_some(), is_padded, ..Spelling::default() };
        let mut verdict = Verdict { ty: HiveType::String, spelling, caveat: None, is_open: false };
        let subject = format!("{name} in {}", customs.place);
        let as_text = format!("{} to read it as it is written", types_option(column, "STRING"));
        let (numbers, moments) = (self.numbers.count, self.moments.count);
        let values = self.strings + self.booleans + numbers + self.numbers.not_finite + moments;
        let problem = match declared {
            Some(ty) if ty.is_numeric() => self.numbers.judge(customs, &mut verdict),
            Some(ty) if ty.is_temporal() => self.moments.judge(customs, &mut verdict),
            Some(_) => None,
            None if numbers > 0 && numbers + self.numbers.not_finite == values => {
                self.numbers.judge(customs, &mut verdict)
            }
            None if moments > 0 && moments == values => self.moments.judge(customs, &mut verdict),
            None if self.booleans > 0 && self.booleans == values => {
                verdict.ty = HiveType::Boolean;
                None
            }
            None => self.doubt(values, customs),
        };
        verdict.ty = declared.cloned().unwrap_or(verdict.ty);
        verdict.caveat = match (&self.fault, problem) {
            (Some(fault), _) => Some(Caveat::Unreadable(format!("cannot read {subject}: {fault}"))),
            (None, Some(Caveat::Unreadable(why))) => {
                Some(Caveat::Unreadable(format!("cannot read {subject}: {why}, or {as_text}")))
            }
            (None, Some(Caveat::Doubt(why))) => {
                declared.is_none().then(|| Caveat::Doubt(format!("{subject} {why}")))
            }
            (None, None) => None,
        };
        verdict
    }

    /// For a column of strings.
    fn doubt(&self, values: usize, customs: &Customs) -> Option<Caveat> {
        let taker = match values {
            _ if 2 * self.numbers.count > values && !self.numbers.has_leading_zero => {
                "arithmetic takes"
            }
            _ if 2 * self.moments.count > values => "date functions take",
            _ => "",
        };
        Some(Caveat::Doubt(match (&self.string, &self.padded_example) {
            (Some(odd), _) if !taker.is_empty() => format!(
                "is a STRING because of values like {odd}, which {taker} for NULL; if they mean NULL, add the option (null={odd})"
            ),
            (None, _) if !taker.is_empty() => {
                "is a STRING because it mixes numbers, dates or booleans".into()
            }
            (_, Some(padded))
                if customs.options.trim.is_none()
                    && !self.is_padded
                    && 2 * self.padded <= self.cells =>
            {
                format!(
                    "has blanks around values like {padded}, which are kept; the option (trim=true) drops them"
                )
            }
            _ => return None,
        }))
    }
}
