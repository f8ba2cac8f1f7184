//! Judges a whole column: which type holds all its values, and how they are written.
//!
//! Each value rules out some ways of reading the column. `1.200` allows both decimal marks and `2,50`
//! only the comma, so together they are 1200 and 2.5. If several ways are left and they differ, as
//! for `03/04/2023` alone, the column is unreadable until an option settles it.

use skep_types::HiveType;

use super::moment::{Calendar, Day, Moment, Order};
use super::number::{self, Sign, Written};
use super::spelling::Spelling;
use super::texts::{Cell, Content, Source, boolean};
use crate::caveats::Caveat;
use crate::file_options::{FileOptions, Mark, literal, types_option};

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

/// What a column is judged with.
pub struct Customs<'a> {
    pub options: &'a FileOptions,
    /// The mark that other columns show, or else the one that the kind of file suggests.
    pub mark: Option<Mark>,
    /// Whether other columns showed it.
    pub is_mark_shown: bool,
    pub order: Option<Order>,
    /// The files, for messages.
    pub place: &'a str,
}

pub struct Verdict {
    pub ty: HiveType,
    pub spelling: Spelling,
    pub caveat: Option<Caveat>,
    /// Further rows might settle it.
    pub is_open: bool,
}

/// The first value of some kind.
type Example = Option<String>;

fn note(example: &mut Example, text: &str) {
    example.get_or_insert_with(|| literal(&format!("{text:.40}")));
}

/// The numbers of a column, under one mark.
#[derive(Default)]
struct Reading {
    misfit: Example,
    has_fraction: bool,
    overflows_bigint: bool,
    overflows_double: bool,
}

#[derive(Default)]
struct Numbers {
    count: usize,
    readings: [Reading; 2],
    /// One that the two marks read differently.
    ambiguous: Example,
    /// How many are plain numbers in a string of JSON.
    quoted: usize,
    /// How many look like codes: `192.168.100.200`, `(12)`.
    codes: usize,
    has_leading_zero: bool,
    has_plus: bool,
    has_minus: bool,
    unit: &'static str,
    other_unit: Example,
    /// One other than zero that has no unit.
    bare: Example,
    not_finite: usize,
}

#[derive(Default)]
struct Moments {
    count: usize,
    has_clock: bool,
    /// For each order, a value that it cannot read.
    misfits: [Example; 3],
    /// One that does not say its order, with its separator and whether its year is short.
    unordered: Option<(String, u8, bool)>,
    /// Whether two orders have read a value differently.
    is_ambiguous: bool,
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

    /// The decimal mark that this column shows, if it is one of numbers.
    fn shown_mark(&self) -> Option<Mark> {
        let [point, comma] =
            self.numbers.readings.each_ref().map(|reading| reading.misfit.is_none());
        (point != comma && self.strings == 0).then_some(if point {
            Mark::Point
        } else {
            Mark::Comma
        })
    }

    /// The mark that all the columns which show one agree on.
    pub fn common_mark<'a>(tallies: impl Iterator<Item = &'a Self>) -> Option<Mark> {
        let mut marks = tallies.filter_map(Self::shown_mark);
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

impl Numbers {
    /// `None` if it is no number.
    fn add(&mut self, cell: Cell, text: &str, plain: &mut Vec<u8>) -> Option<()> {
        const DIGITS_OF_ANY_TYPE: usize = 15;
        let is_quoted = cell.is_quoted && cell.source == Source::Json;
        let is_natural =
            text.len() <= DIGITS_OF_ANY_TYPE && text.bytes().all(|byte| byte.is_ascii_digit());
        if is_natural && !text.starts_with('0') {
            note(&mut self.bare, text);
            (self.count, self.quoted) = (self.count + 1, self.quoted + usize::from(is_quoted));
            return Some(());
        } else if number::not_finite(text).is_some() {
            self.not_finite += 1;
            return Some(());
        }
        let written = Written::new(text)?;
        let mut read = |mark: Mark| {
            let form = written.read(if cell.is_native() { Mark::Point } else { mark }, plain)?;
            Some((
                form,
                !form.is_whole() || number::whole(plain).is_some(),
                plain == text.as_bytes(),
            ))
        };
        let by_point = read(Mark::Point);
        let may_differ = written.has_mark_or_grouper() && !cell.is_native();
        let by_comma = if may_differ { read(Mark::Comma) } else { by_point };
        let (form, _, _) = by_point.or(by_comma)?;
        for (reading, found) in self.readings.iter_mut().zip([by_point, by_comma]) {
            let Some((form, fits_bigint, _)) = found else {
                note(&mut reading.misfit, text);
                continue;
            };
            reading.has_fraction |= !form.is_whole();
            reading.overflows_bigint |= !fits_bigint;
            reading.overflows_double |= !form.fits_a_double() && !cell.is_native();
        }
        if may_differ && by_point.is_some() && by_comma.is_some() {
            note(&mut self.ambiguous, text);
        }
        self.count += 1;
        self.quoted += usize::from(is_quoted && by_point.is_some_and(|(_, _, is_plain)| is_plain));
        self.codes += usize::from(
            form.is_like_a_code
                || written.sign == Sign::Accountant && form.is_whole() && !form.is_grouped,
        );
        self.has_leading_zero |= form.has_leading_zero;
        self.has_plus |= written.sign == Sign::Plus && written.unit.is_empty();
        self.has_minus |= written.sign == Sign::Minus;
        match written.unit {
            "" if text == "0" => {}
            "" => note(&mut self.bare, text),
            unit if self.unit.is_empty() || self.unit == unit => self.unit = unit,
            _ => note(&mut self.other_unit, text),
        }
        Some(())
    }

    fn judge(&self, customs: &Customs, verdict: &mut Verdict) -> Option<Caveat> {
        let [point, comma] = self.readings.each_ref().map(|reading| reading.misfit.as_ref());
        let is_declared = verdict.spelling.is_declared;
        if !is_declared && (self.has_leading_zero || self.codes == self.count) {
            return None;
        } else if !is_declared && self.quoted == self.count {
            return Some(Caveat::Doubt("holds numbers in quotes, so it is a STRING and sorts as text; the option types can make it a number".into()));
        }
        let mut problem = None;
        let mark = match (customs.options.decimal, point, comma, &self.ambiguous) {
            (Some(mark), None, None, _)
            | (Some(mark), Some(_), Some(_), _)
            | (Some(mark), _, _, Some(_)) => Some(mark),
            (None, Some(one), Some(other), _) => {
                problem = Some(format!(
                    "it has both decimal marks, as in {one} and {other}. Mend the file"
                ));
                None
            }
            (_, None, Some(_), _) => Some(Mark::Point),
            (_, Some(_), None, _) => Some(Mark::Comma),
            (None, None, None, Some(value)) => {
                // The kind of file can tell that `1.200` is plain, but not what `1,200` is.
                let mark = customs.mark.filter(|_| customs.is_mark_shown || !value.contains(','));
                verdict.is_open = mark.is_none();
                problem = verdict.is_open.then(|| format!(
                    "{value} is one number with a decimal point and another with a decimal comma. Add the option (decimal='.') or (decimal=',')"
                ));
                mark
            }
            (None, None, None, None) => customs.mark.filter(|_| customs.is_mark_shown),
        };
        let reading = &self.readings[mark.map_or(0, |mark| mark as usize)];
        let is_whole = !reading.has_fraction && self.not_finite == 0 && problem.is_none();
        let overflows = if is_whole {
            reading.overflows_bigint
        } else {
            reading.overflows_double || reading.overflows_bigint
        };
        // `+4712345678` is a telephone number.
        let is_dialled = self.has_plus && !self.has_minus && is_whole;
        (verdict.spelling.mark, verdict.spelling.unit) = (mark, self.unit.into());
        let stray = self.other_unit.as_ref().or(self.bare.as_ref().filter(|_| self.unit == "%"));
        if is_declared {
        } else if overflows || is_dialled {
            verdict.is_open = false;
            return None;
        } else if let Some(stray) = stray {
            let unit = self.unit;
            problem = Some(format!(
                "its values have different units: some have {unit}, and one is {stray}. Mend the file"
            ));
        }
        verdict.ty = if is_whole { HiveType::BigInt } else { HiveType::Double };
        problem.map(Caveat::Unreadable)
    }
}

impl Moments {
    fn add(&mut self, moment: Moment, text: &str) {
        self.count += 1;
        self.has_clock |= moment.clock.is_some();
        let Day::Either { days, separator, has_short_year } = moment.day else { return };
        for (misfit, _) in self.misfits.iter_mut().zip(days).filter(|(_, days)| days.is_none()) {
            note(misfit, text);
        }
        let is_ambiguous = moment.days(None).is_none();
        if self.unordered.is_none() || is_ambiguous && !self.is_ambiguous {
            self.unordered = Some((literal(text), separator, has_short_year));
        }
        self.is_ambiguous |= is_ambiguous;
    }

    fn judge(&self, customs: &Customs, verdict: &mut Verdict) -> Option<Caveat> {
        verdict.ty = if self.has_clock { HiveType::Timestamp } else { HiveType::Date };
        verdict.spelling.order = customs.order;
        let (value, separator, has_short_year) = self.unordered.as_ref()?;
        let option = |order: &Order| {
            let year = if *has_short_year { "yy" } else { "yyyy" };
            let parts = [["dd", "MM", year], ["MM", "dd", year], [year, "MM", "dd"]];
            format!(
                "(date_format='{}')",
                parts[*order as usize].join(&char::from(*separator).to_string())
            )
        };
        let misfit = |order: Order| self.misfits[order as usize].as_deref();
        let fitting: Vec<_> =
            Order::ALL.into_iter().filter(|order| misfit(*order).is_none()).collect();
        let options = fitting.iter().map(option).collect::<Vec<_>>().join(" or ");
        verdict.spelling.order = match (customs.order, &fitting[..]) {
            (_, []) => {
                let [one, other] = [Order::DayFirst, Order::MonthFirst]
                    .map(|order| misfit(order).unwrap_or(value));
                return Some(Caveat::Unreadable(format!(
                    "it has both the month first, as in {one}, and the day first, as in {other}. Mend the file"
                )));
            }
            (Some(order), _) => match misfit(order) {
                Some(misfit) => {
                    return Some(Caveat::Unreadable(format!(
                        "{misfit} does not fit date_format. Make that {options}"
                    )));
                }
                None => Some(order),
            },
            (None, [only]) => Some(*only),
            // Those who write dots put the day first.
            (None, [Order::DayFirst, ..]) if *separator == b'.' => Some(Order::DayFirst),
            (None, _) if !self.is_ambiguous => None,
            (None, _) => {
                verdict.is_open = true;
                return Some(Caveat::Unreadable(format!(
                    "in dates like {value}, nothing tells the day from the month. Add the option {options}"
                )));
            }
        };
        None
    }
}
