//! Numbers as people write them: `1,234.50`, `1.234,50 €`, `(12)`, `7 %`.
//!
//! [`Written::new`] takes off the signs and units. What is left may be a number under either decimal
//! mark, and [`Written::read`] tries one: `1.200` is 1.2 under a point, and 1200 under a comma.

use crate::file_options::Mark;

const SIGNS: [&str; 13] = ["%", "$", "€", "£", "¥", "￥", "₹", "₩", "₽", "₺", "R$", "US$", "zł"];
/// These need a blank between them and the digits, or `USD100` would be no code.
const CURRENCIES: [&str; 7] = ["EUR", "USD", "GBP", "CHF", "kr.", "kr", "Kč"];
const MINUSES: [char; 3] = ['-', '−', '–'];
const GROUPERS: [&str; 5] = [" ", "\u{a0}", "\u{202f}", "'", "’"];
const DIGITS_OF_A_DOUBLE: usize = 15;
const MOST_PRINTED_DIGITS: usize = 17;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    None,
    Plus,
    Minus,
    /// In brackets, or with the minus last.
    Accountant,
}

pub struct Written<'a> {
    pub sign: Sign,
    /// Empty if it has none.
    pub unit: &'static str,
    body: &'a [u8],
}

/// What [`Written::read`] found.
#[derive(Clone, Copy, Default)]
pub struct Form {
    pub has_mark: bool,
    pub has_exponent: bool,
    pub is_grouped: bool,
    pub has_leading_zero: bool,
    /// As `192.168.100.200` and `555 123 456` are.
    pub is_like_a_code: bool,
    whole_digits: usize,
    significant_digits: usize,
}

impl Form {
    pub fn is_whole(self) -> bool {
        !self.has_mark && !self.has_exponent
    }

    /// With an exponent, a number is taken to be approximate, as `%.18e` prints a double.
    pub fn fits_a_double(self) -> bool {
        match self.is_whole() {
            true => self.whole_digits <= DIGITS_OF_A_DOUBLE,
            false => self.has_exponent || self.significant_digits <= MOST_PRINTED_DIGITS,
        }
    }
}

fn unit_before(text: &str) -> Option<(&'static str, &str)> {
    let sign = SIGNS.iter().find_map(|unit| Some((*unit, text.strip_prefix(unit)?)));
    let name = |unit: &&'static str| {
        Some((*unit, text.strip_prefix(unit)?.strip_prefix(char::is_whitespace)?))
    };
    sign.or_else(|| CURRENCIES.iter().find_map(name)).map(|(unit, rest)| (unit, rest.trim_start()))
}

fn unit_after(text: &str) -> Option<(&'static str, &str)> {
    let sign = SIGNS.iter().find_map(|unit| Some((*unit, text.strip_suffix(unit)?)));
    let name = |unit: &&'static str| {
        Some((*unit, text.strip_suffix(unit)?.strip_suffix(char::is_whitespace)?))
    };
    sign.or_else(|| CURRENCIES.iter().find_map(name)).map(|(unit, rest)| (unit, rest.trim_end()))
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len()))
}

impl<'a> Written<'a> {
    /// `None` if no digit is left at either end.
    pub fn new(mut text: &'a str) -> Option<Self> {
        let (mut sign, mut unit) = (Sign::None, "");
        loop {
            let starts = text.starts_with(|c: char| c.is_ascii_digit() || c == '.' || c == ',');
            if starts && text.ends_with(|c: char| c.is_ascii_digit()) {
                break;
            }
            let bracketed = || text.strip_prefix('(')?.strip_suffix(')');
            let signed = (text.strip_prefix(MINUSES).map(|rest| (Sign::Minus, rest)))
                .or_else(|| Some((Sign::Plus, text.strip_prefix('+')?)))
                .or_else(|| Some((Sign::Accountant, bracketed().or(text.strip_suffix(MINUSES))?)));
            if let Some((found, rest)) = signed.filter(|_| sign == Sign::None) {
                (sign, text) = (found, rest.trim());
            } else if unit.is_empty()
                && let Some(found) = unit_before(text).or_else(|| unit_after(text))
            {
                (unit, text) = found;
            } else if starts && text.ends_with('.') {
                break;
            } else {
                return None;
            }
        }
        Some(Self { sign, unit, body: text.as_bytes() })
    }

    /// Whether the decimal mark could matter.
    pub fn has_mark_or_grouper(&self) -> bool {
        self.body.iter().any(|byte| matches!(byte, b'.' | b','))
    }

    /// Leaves in `plain` the number as a program would write it, if it is one under `mark`.
    pub fn read(&self, mark: Mark, plain: &mut Vec<u8>) -> Option<Form> {
        let (point, other) = if mark == Mark::Point { (b'.', ",") } else { (b',', ".") };
        let mut form = Form::default();
        plain.clear();
        plain.extend(matches!(self.sign, Sign::Minus | Sign::Accountant).then_some(b'-'));
        let (start, (first, mut rest)) = (plain.len(), split_digits(self.body));
        plain.extend_from_slice(first);
        let mut groupers = [other].into_iter().chain(GROUPERS);
        if !rest.is_empty()
            && rest[0] != point
            && let Some(grouper) = groupers.find(|g| rest.starts_with(g.as_bytes()))
        {
            let (mut groups, mut last) = (0, 0);
            while let Some(after) = rest.strip_prefix(grouper.as_bytes()) {
                let group;
                (group, rest) = split_digits(after);
                // India groups by two, except at the end.
                if group.len() != 3 && (group.len(), grouper) != (2, ",") {
                    return None;
                }
                plain.extend_from_slice(group);
                (groups, last) = (groups + 1, group.len());
            }
            if last != 3 || !matches!(first, [b'1'..=b'9', more @ ..] if more.len() < 3) {
                return None;
            }
            form.is_grouped = true;
            form.is_like_a_code = groups > 1
                && first.len() == 3
                && grouper != ","
                && rest.is_empty()
                && self.unit.is_empty();
        }
        form.whole_digits = plain.len() - start;
        form.has_leading_zero = first.len() > 1 && first[0] == b'0';
        if let Some(after) = rest.strip_prefix(&[point]) {
            let fraction;
            (fraction, rest) = split_digits(after);
            if first.is_empty() {
                fraction.first()?;
                plain.push(b'0');
            }
            plain.push(b'.');
            plain.extend_from_slice(fraction);
            form.has_mark = true;
        } else if first.is_empty() {
            return None;
        }
        let is_significant = |byte: &u8| matches!(byte, b'1'..=b'9');
        if let Some(from) = plain.iter().position(is_significant) {
            let to = plain.iter().rposition(is_significant).unwrap_or(from);
            form.significant_digits = plain[from..=to].iter().filter(|byte| **byte != b'.').count();
        }
        match rest {
            [] if self.unit == "%" => plain.extend_from_slice(b"e-2"),
            [] => return Some(form),
            [b'e' | b'E', b'+' | b'-', power @ ..] | [b'e' | b'E', power @ ..]
                if self.unit != "%"
                    && matches!(split_digits(power), ([_] | [_, _] | [b'0'..=b'3', _, _], [])) =>
            {
                plain.extend_from_slice(rest);
                str::from_utf8(plain)
                    .ok()?
                    .parse::<f64>()
                    .ok()
                    .filter(|value| value.is_finite())?;
            }
            _ => return None,
        }
        Some(Form { has_exponent: true, ..form })
    }
}

/// NaN or an infinity, as programs print them.
pub fn not_finite(text: &str) -> Option<f64> {
    let is_word =
        text.len() <= "+Infinity".len() && text.ends_with(|c: char| c.is_ascii_alphabetic());
    is_word.then(|| text.parse().ok()).flatten()
}

/// The whole number that [`Written::read`] left. It may have a fraction of zeros.
pub fn whole(plain: &[u8]) -> Option<i64> {
    let text = str::from_utf8(plain).ok()?;
    let (digits, fraction) = text.split_once('.').unwrap_or((text, ""));
    digits.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
}
