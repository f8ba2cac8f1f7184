//! `format_number`, with the patterns of Java's `DecimalFormat`.

use arrow::array::AsArray;
use arrow::datatypes::{Float64Type, Int64Type};
use skep_types::decimal::{Decimals, Shape, pow10};
use skep_types::function::{BoundScalar, Call};
use skep_types::text::Digits;
use skep_types::{Datum, Error, HiveType, Result};

use super::numeral::{Numeral, Tie};
use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Compiled, Input, strict, write_each};

pub const FUNCTIONS: &[Declaration] = &[scalar(
    &["format_number"],
    "format_number(number, places or pattern)",
    "With commas and so many decimal places, or by a pattern of Java's DecimalFormat. Halves go \
     to the even digit.",
    ("format_number(1234567.891, 2)", "1,234,567.89"),
    bind,
)];

/// Java prints no more.
const MOST_PLACES: usize = 340;

/// A pattern of Java's `DecimalFormat`.
#[derive(Clone, Default)]
pub struct Pattern {
    /// What goes before and after a positive number, and a negative one.
    affixes: [(String, String); 2],
    /// The power of ten to multiply by, for percentages.
    shift: i32,
    least_whole: usize,
    most_whole: usize,
    least_places: usize,
    most_places: usize,
    group: Option<usize>,
    always_point: bool,
    exponent_digits: Option<usize>,
}

impl Pattern {
    fn with_places(places: i64) -> Result<Self> {
        let negative = |_| Error::execution("format_number: the number of places is negative");
        let places = usize::try_from(places).map_err(negative)?.min(MOST_PLACES);
        Ok(Self {
            affixes: [Default::default(), ("-".into(), String::new())],
            least_whole: 1,
            least_places: places,
            most_places: places,
            group: Some(3),
            ..Self::default()
        })
    }

    pub fn new(text: &str) -> Result<Self> {
        let invalid = || Error::semantic(format!("invalid number pattern '{text:.80}'"));
        let (mut pattern, mut rest) = (Self::default(), text);
        let (prefix, digits, suffix) = pattern.take_form(&mut rest).ok_or_else(invalid)?;
        let negative = match rest.strip_prefix(';').filter(|rest| !rest.is_empty()) {
            Some(mut rest) => {
                Self::default().take_form(&mut rest).map(|(prefix, _, suffix)| (prefix, suffix))
            }
            None => None,
        };
        let positive = (prefix, suffix);
        let negative = negative.filter(|negative| *negative != positive);
        let negative = negative.unwrap_or_else(|| (format!("-{}", positive.0), positive.1.clone()));
        pattern.affixes = [positive, negative];
        pattern.read_digits(digits).ok_or_else(invalid)?;
        Ok(pattern)
    }

    /// Takes a prefix, the digits' pattern and a suffix.
    fn take_form<'a>(&mut self, rest: &mut &'a str) -> Option<(String, &'a str, String)> {
        let prefix = self.take_affix(rest)?;
        let mut after = rest.trim_start_matches(['#', '0', ',', '.']);
        if after.starts_with("E0") {
            after = after[1..].trim_start_matches('0');
        }
        let digits = &rest[..rest.len() - after.len()];
        *rest = after;
        let suffix = self.take_affix(rest)?;
        (rest.is_empty() || rest.starts_with(';')).then_some((prefix, digits, suffix))
    }

    fn take_affix(&mut self, rest: &mut &str) -> Option<String> {
        let (mut affix, mut quoted) = (String::new(), false);
        while let Some(c) = rest.chars().next().filter(|&c| quoted || !"#0,.;".contains(c)) {
            *rest = &rest[c.len_utf8()..];
            match c {
                '\'' if rest.starts_with(c) => *rest = &rest[1..],
                '\'' => {
                    quoted = !quoted;
                    continue;
                }
                '%' if !quoted => self.shift = 2,
                '‰' if !quoted => self.shift = 3,
                _ => {}
            }
            affix.push(if c == '¤' && !quoted { '$' } else { c });
        }
        (!quoted).then_some(affix)
    }

    fn read_digits(&mut self, digits: &str) -> Option<()> {
        let (digits, exponent) =
            digits.split_once('E').map_or((digits, None), |(a, b)| (a, Some(b.len())));
        let (whole, places) = digits.split_once('.').unwrap_or((digits, ""));
        let in_order = !whole.replace(',', "").contains("0#") && !places.contains("#0");
        if !in_order || whole.ends_with(',') || places.contains(['.', ',']) {
            return None;
        }
        (self.least_whole, self.most_whole) =
            (whole.matches('0').count(), whole.matches(['0', '#']).count());
        (self.least_places, self.most_places) = (places.matches('0').count(), places.len());
        // Java reads `#.#` as `0.#`, and `.#` as `.0`.
        if digits.contains('.') && !digits.contains('0') {
            match whole.is_empty() {
                true => self.least_places = places.len().min(1),
                false => self.least_whole = 1,
            }
        }
        self.group = whole.rsplit_once(',').map(|(_, last)| last.len());
        self.always_point = digits.starts_with('.') || digits.ends_with('.');
        self.exponent_digits = exponent;
        Some(())
    }

    pub fn format_double(&self, value: f64) -> String {
        as_text(|out| self.write_double(value, out))
    }

    pub fn format_exact(&self, digits: i128, scale: u8) -> String {
        as_text(|out| self.write_exact(digits, scale, out))
    }

    fn write_double(&self, value: f64, out: &mut Vec<u8>) {
        let scaled = value * pow10(self.shift as u8) as i64 as f64;
        match Digits::of_double(scaled) {
            Some(digits) => self.affixed(value.is_sign_negative(), out, |out| {
                self.write(digits.into(), |numeral| numeral.tie_of_double(scaled), out);
            }),
            // Java 8's symbols.
            None if value.is_nan() => out.extend("\u{FFFD}".as_bytes()),
            None => self.affixed(value < 0.0, out, |out| out.extend("∞".as_bytes())),
        }
    }

    fn write_exact(&self, digits: i128, scale: u8, out: &mut Vec<u8>) {
        let number = Digits { digits, exponent: self.shift - i32::from(scale) };
        self.affixed(digits < 0, out, |out| self.write(number.into(), |_| Tie::ToEven, out));
    }

    fn affixed(&self, negative: bool, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
        let (prefix, suffix) = &self.affixes[usize::from(negative)];
        prefix.bytes().for_each(|byte| out.push(byte));
        write(out);
        suffix.bytes().for_each(|byte| out.push(byte));
    }

    fn write(&self, mut numeral: Numeral, tie: impl FnOnce(&Numeral) -> Tie, out: &mut Vec<u8>) {
        let Some(width) = self.exponent_digits else {
            numeral.round(self.most_places as i32, tie);
            return self.write_plain(&numeral, self.least_whole, self.least_places, out);
        };
        numeral.round((self.most_whole + self.most_places) as i32 - numeral.point, tie);
        // With optional digits before the point, the exponent is a multiple of their count.
        let (exponent, least_whole) = match self.most_whole > self.least_whole.max(1) {
            _ if numeral.is_zero() => (0, self.least_whole.min(self.most_whole)),
            true => (numeral.point - 1 - (numeral.point - 1).rem_euclid(self.most_whole as i32), 1),
            false => (numeral.point - self.least_whole as i32, self.least_whole),
        };
        numeral.point -= exponent;
        let whole_digits = least_whole.max(numeral.point.max(0) as usize);
        let least_places = (self.least_whole + self.least_places).saturating_sub(whole_digits);
        self.write_plain(&numeral, least_whole, least_places, out);
        let sign = if exponent < 0 { "-" } else { "" };
        out.extend(format!("E{sign}{:01$}", exponent.abs(), width.min(MOST_PLACES)).as_bytes());
    }

    fn write_plain(
        &self,
        numeral: &Numeral,
        least_whole: usize,
        least_places: usize,
        out: &mut Vec<u8>,
    ) {
        let places = numeral.places().max(least_places);
        let group = self.group.filter(|_| self.exponent_digits.is_none());
        numeral.write_whole(least_whole.max((places == 0).into()), group, out);
        if places > 0 || self.always_point {
            out.push(b'.');
        }
        numeral.write_fraction(places, out);
    }
}

fn as_text(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut text = Vec::new();
    write(&mut text);
    String::from_utf8(text).unwrap_or_default()
}

fn bind(call: &Call) -> Result<BoundScalar> {
    call.count(2..=2)?;
    call.require(0, "a number", HiveType::is_numeric)?;
    call.require(1, "an integer or a pattern", |ty| ty.is_integer() || ty.is_text())?;
    let exact = Shape::of(call.ty(0)).filter(|_| !call.ty(0).is_floating());
    let number = match exact {
        None => HiveType::Double,
        Some(_) if matches!(call.ty(0), HiveType::Decimal { .. }) => call.ty(0).clone(),
        Some(_) => HiveType::BigInt,
    };
    let (by_pattern, mut patterns) = (call.ty(1).is_text(), Compiled::new(call, 1, Pattern::new)?);
    let parameters = vec![number, if by_pattern { HiveType::String } else { HiveType::BigInt }];
    let mut by_places = (0, Pattern::with_places(0)?);
    strict(parameters, HiveType::String, move |args: &[Datum], rows| {
        let numbers = args[0].to_array(rows)?;
        let doubles = numbers.as_primitive_opt::<Float64Type>().map(|doubles| doubles.values());
        let digits = exact.map(|shape| match numbers.as_primitive_opt::<Int64Type>() {
            Some(integers) => (Decimals::Narrow(integers.values()), 0),
            None => (Decimals::of(&numbers), shape.scale),
        });
        let texts = by_pattern.then(|| <&str>::column(args.get(1)));
        let places = (!by_pattern).then(|| i64::column(args.get(1)));
        write_each(args, rows, |row, out| -> Result<()> {
            let places = places.as_ref().map_or(0, |places| places.value(row));
            if places != by_places.0 {
                by_places = (places, Pattern::with_places(places)?);
            }
            let pattern = match &texts {
                Some(texts) => patterns.of(texts.value(row))?,
                None => &by_places.1,
            };
            if let Some((digits, scale)) = digits {
                pattern.write_exact(digits.get(row), scale, out);
            } else if let Some(doubles) = doubles {
                pattern.write_double(doubles[row], out);
            }
            Ok(())
        })
    })
}
