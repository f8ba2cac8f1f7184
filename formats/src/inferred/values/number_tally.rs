//! Which decimal mark, unit and type fit all the numbers of a column.

use skep_types::HiveType;

use super::number::{self, Sign, Written};
use super::texts::{Cell, Source};
use super::verdict::{Customs, Example, Verdict, note};
use crate::caveats::Caveat;
use crate::file_options::Mark;

/// The numbers of a column, under one mark.
#[derive(Default)]
struct Reading {
    misfit: Example,
    has_fraction: bool,
    overflows_bigint: bool,
    overflows_double: bool,
}

#[derive(Default)]
pub struct Numbers {
    pub count: usize,
    readings: [Reading; 2],
    /// One that the two marks read differently.
    ambiguous: Example,
    /// How many are plain numbers in a string of JSON.
    quoted: usize,
    /// How many look like codes: `192.168.100.200`, `(12)`.
    codes: usize,
    pub has_leading_zero: bool,
    has_plus: bool,
    has_minus: bool,
    unit: &'static str,
    other_unit: Example,
    /// One other than zero that has no unit.
    bare: Example,
    pub not_finite: usize,
}

impl Numbers {
    /// The only decimal mark that fits them all.
    pub fn shown_mark(&self) -> Option<Mark> {
        let [point, comma] = self.readings.each_ref().map(|reading| reading.misfit.is_none());
        (point != comma).then_some(if point { Mark::Point } else { Mark::Comma })
    }

    /// `None` if it is no number.
    pub fn add(&mut self, cell: Cell, text: &str, plain: &mut Vec<u8>) -> Option<()> {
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

    pub fn judge(&self, customs: &Customs, verdict: &mut Verdict) -> Option<Caveat> {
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
