//! The SQL:2016 patterns of `CAST ... FORMAT`.

use skep_types::time::{self, Civil, MONTHS, NANOS_PER_SECOND, WEEKDAYS};

use super::java_pattern::Token as JavaToken;
use super::moment::*;

/// Each field's name and width. A name comes before any that it starts with.
const FIELDS: [(&str, usize); 36] = [
    ("YYYY", 4),
    ("YYY", 3),
    ("YY", 2),
    ("Y", 1),
    ("RRRR", 4),
    ("RR", 2),
    ("IYYY", 4),
    ("IYY", 3),
    ("IY", 2),
    ("IW", 2),
    ("ID", 1),
    ("I", 1),
    ("MONTH", 9),
    ("MON", 3),
    ("MM", 2),
    ("MI", 2),
    ("DDD", 3),
    ("DD", 2),
    ("DAY", 9),
    ("DY", 3),
    ("D", 1),
    ("HH24", 2),
    ("HH12", 2),
    ("HH", 2),
    ("SSSSS", 5),
    ("SS", 2),
    ("FF", 0),
    ("Q", 1),
    ("WW", 2),
    ("W", 1),
    ("AM", 2),
    ("PM", 2),
    ("A.M.", 4),
    ("P.M.", 4),
    ("TZH", 3),
    ("TZM", 2),
];

const SEPARATORS: [char; 8] = ['-', '.', '/', ',', '\'', ';', ':', ' '];

#[derive(Clone)]
enum Token {
    Separators(String),
    Text(String),
    Field(Field),
}

#[derive(Clone)]
struct Field {
    name: &'static str,
    part: Part,
    /// As the pattern has it, which gives the letter case of a name.
    spelling: String,
    /// Zero for a fraction with as many digits as it needs.
    width: usize,
    padded: bool,
}

/// What the fields of a pattern tell. To read text, each may be told only once.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Year,
    IsoYear,
    IsoWeek,
    Weekday,
    Month,
    Day,
    DayOfYear,
    Hour,
    ClockHour,
    Meridiem,
    Minute,
    Second,
    SecondOfDay,
    Fraction,
    ZoneHour,
    ZoneMinute,
    /// Can only be printed.
    Derived,
}

#[derive(Clone)]
pub struct SqlPattern {
    tokens: Vec<Token>,
    exact: bool,
}

impl SqlPattern {
    /// A pattern to read text with, or to print with. The error says what is wrong with it.
    pub fn new(mut rest: &str, reads: bool) -> Result<Self, String> {
        let mut pattern = Self { tokens: Vec::new(), exact: false };
        while !rest.is_empty() {
            if take_name(&mut rest, ["FX"]).is_some() {
                pattern.exact = true;
                continue;
            }
            let padded = take_name(&mut rest, ["FM"]).is_none();
            let start = rest;
            pattern.tokens.push(match take_name(&mut rest, FIELDS.map(|(name, _)| name)) {
                Some(known) => {
                    let (name, mut width) = FIELDS[known as usize];
                    if name == "FF" {
                        width = take_digits(&mut rest, 1).parse().unwrap_or(0);
                    }
                    Token::Field(Field {
                        name,
                        part: Field::part_of(name),
                        spelling: start[..name.len()].into(),
                        width,
                        padded,
                    })
                }
                None if !padded => return Err("FM must come before a field".into()),
                None => take_delimiter(&mut rest)?,
            });
        }
        pattern.check(reads).map(|()| pattern).map_err(String::from)
    }

    fn check(&self, reads: bool) -> Result<(), &'static str> {
        use Part::*;
        let parts = self.tokens.iter().filter_map(|token| match token {
            Token::Field(field) => Some(field.part),
            _ => None,
        });
        let parts: Vec<_> = parts.collect();
        let count = |wanted: &[Part]| parts.iter().filter(|part| wanted.contains(part)).count();
        let has = |wanted: &[Part]| count(wanted) > 0;
        let (iso, usual) =
            (count(&[IsoYear, IsoWeek, Weekday]), count(&[Year, Month, Day, DayOfYear]));
        let whole_date = match has(&[DayOfYear]) {
            _ if iso > 0 => iso == 3 && usual == 0,
            true => has(&[Year]) && usual == 2,
            false => usual == 3,
        };
        let two_clocks = has(&[Hour]) && has(&[ClockHour, Meridiem])
            || has(&[SecondOfDay]) && has(&[Hour, ClockHour, Meridiem, Minute, Second]);
        Err(match () {
            _ if self.tokens.is_empty() => "it is empty",
            _ if !reads && has(&[ZoneHour, ZoneMinute]) => {
                "a date or timestamp has no zone to print"
            }
            _ if !reads => return Ok(()),
            _ if has(&[Derived]) => "D, Q, W and WW can only be printed",
            _ if two_clocks || parts.iter().any(|&part| count(&[part]) > 1) => {
                "two of its fields conflict"
            }
            _ if !whole_date => {
                "it needs a year with a month and day, with DDD, or as IYYY, IW and ID"
            }
            _ if has(&[ZoneMinute]) && !has(&[ZoneHour]) => "TZM needs TZH",
            _ => return Ok(()),
        })
    }

    /// Java's pattern that prints the same in the years 1 to 9999, if all its fields are plain numbers.
    pub fn as_java(&self) -> Option<Vec<JavaToken>> {
        let mut java = Vec::new();
        for token in &self.tokens {
            match token {
                Token::Separators(text) | Token::Text(text) => {
                    java.extend(text.chars().map(JavaToken::Literal))
                }
                Token::Field(Field { padded: false, .. }) => return None,
                Token::Field(field) => java.push(match field.name {
                    "YYYY" => JavaToken::Field('y', 4),
                    "MM" => JavaToken::Field('M', 2),
                    "DD" => JavaToken::Field('d', 2),
                    "HH24" => JavaToken::Field('H', 2),
                    "MI" => JavaToken::Field('m', 2),
                    "SS" => JavaToken::Field('s', 2),
                    _ => return None,
                }),
            }
        }
        Some(java)
    }

    pub fn write(&self, timestamp: i128, out: &mut String) {
        let moment = Moment::new(timestamp);
        for token in &self.tokens {
            match token {
                Token::Separators(text) | Token::Text(text) => out.push_str(text),
                Token::Field(field) => field.write(&moment, out),
            }
        }
    }

    /// The digits that a year leaves out are those of the year of `today`.
    pub fn parse(&self, mut text: &str, today: i32) -> Option<i128> {
        let mut parts = [None; Part::Derived as usize];
        for token in &self.tokens {
            match token {
                Token::Text(expected) => take_name(&mut text, [&**expected]).map(drop)?,
                Token::Separators(expected) if self.exact => text = text.strip_prefix(expected)?,
                Token::Separators(_) => {
                    text = text.strip_prefix(SEPARATORS)?.trim_start_matches(SEPARATORS)
                }
                Token::Field(field) => {
                    parts[field.part as usize] = Some(field.read(&mut text, self.exact, today)?);
                }
            }
        }
        let part = |part: Part| parts[part as usize];
        let days = if let Some(year) = part(Part::IsoYear) {
            let (week, january_4) = (part(Part::IsoWeek)?, time::days_from_civil(year, 1, 4)?);
            let days = january_4 - i32::from(time::weekday(january_4))
                + 7 * (week - 1)
                + part(Part::Weekday)?;
            (iso_week(days) == (year, week)).then_some(days)?
        } else {
            let (year, month) = (part(Part::Year)?, part(Part::Month));
            let days = time::days_from_civil(
                year,
                month.unwrap_or(1),
                part(Part::Day).or(part(Part::DayOfYear))?,
            )?;
            let date = Civil::from_days(days);
            (date.year == year && month.is_none_or(|month| month == i32::from(date.month)))
                .then_some(days)?
        };
        // Hive reads a zone, and then ignores it.
        let part = |wanted| i64::from(part(wanted).unwrap_or(0));
        let hour = part(Part::Hour) + part(Part::ClockHour) % 12 + 12 * part(Part::Meridiem);
        let seconds =
            hour * 3600 + part(Part::Minute) * 60 + part(Part::Second) + part(Part::SecondOfDay);
        let nanos = seconds * NANOS_PER_SECOND + part(Part::Fraction);
        text.is_empty().then(|| time::midnight(days) + i128::from(nanos))
    }
}

fn take_delimiter(rest: &mut &str) -> Result<Token, String> {
    if let Some(letter) = take_name(rest, ["T", "Z"]) {
        return Ok(Token::Text(["T", "Z"][letter as usize].into()));
    }
    if let Some(quoted) = rest.strip_prefix('"') {
        let end = quoted.match_indices('"').find(|(at, _)| !quoted[..*at].ends_with('\\'));
        let (end, _) = end.ok_or("a quote is not closed")?;
        *rest = &quoted[end + 1..];
        return Ok(Token::Text(quoted[..end].replace("\\\"", "\"")));
    }
    let separators;
    (separators, *rest) = rest.split_at(rest.len() - rest.trim_start_matches(SEPARATORS).len());
    match separators {
        "" => Err(format!("no field starts at '{rest:.20}'")),
        _ => Ok(Token::Separators(separators.into())),
    }
}

impl Field {
    fn part_of(name: &str) -> Part {
        match name {
            "YYYY" | "YYY" | "YY" | "Y" | "RRRR" | "RR" => Part::Year,
            "IYYY" | "IYY" | "IY" | "I" => Part::IsoYear,
            "IW" => Part::IsoWeek,
            "ID" | "DAY" | "DY" => Part::Weekday,
            "MONTH" | "MON" | "MM" => Part::Month,
            "DD" => Part::Day,
            "DDD" => Part::DayOfYear,
            "HH24" => Part::Hour,
            "HH12" | "HH" => Part::ClockHour,
            "AM" | "PM" | "A.M." | "P.M." => Part::Meridiem,
            "MI" => Part::Minute,
            "SS" => Part::Second,
            "SSSSS" => Part::SecondOfDay,
            "FF" => Part::Fraction,
            "TZH" => Part::ZoneHour,
            "TZM" => Part::ZoneMinute,
            _ => Part::Derived,
        }
    }

    fn write(&self, moment: &Moment, out: &mut String) {
        let last_digits = |year: i32| year % 10i32.pow(self.width as u32);
        let number = match (self.name, self.part) {
            (_, Part::Month) if self.name != "MM" => {
                return self.write_name(moment.month_name(), out);
            }
            (_, Part::Weekday) if self.name != "ID" => {
                return self.write_name(moment.weekday_name(), out);
            }
            (_, Part::Meridiem) => {
                let name =
                    ["AM", "PM", "A.M.", "P.M."][self.width - 2 + usize::from(moment.hour() >= 12)];
                let upper = self.spelling.starts_with(char::is_uppercase);
                return out.push_str(&if upper { name.into() } else { name.to_lowercase() });
            }
            (_, Part::Fraction) => {
                let digits = format!("{:09}", moment.nanos);
                let needed = digits.trim_end_matches('0').len().max(1);
                return out.push_str(&digits[..if self.width == 0 { needed } else { self.width }]);
            }
            ("D", Part::Derived) => days_since_sunday(moment.days) + 1,
            ("Q", Part::Derived) => (moment.month + 2) / 3,
            ("WW", Part::Derived) => (ordinal(moment.days).1 + 6) / 7,
            ("W", Part::Derived) => (moment.day + 6) / 7,
            (_, Part::Year) => last_digits(moment.year),
            (_, Part::IsoYear) => last_digits(iso_week(moment.days).0),
            (_, Part::IsoWeek) => iso_week(moment.days).1,
            (_, Part::Weekday) => time::weekday(moment.days).into(),
            (_, Part::Month) => moment.month,
            (_, Part::Day) => moment.day,
            (_, Part::DayOfYear) => ordinal(moment.days).1,
            (_, Part::Hour) => moment.hour(),
            (_, Part::ClockHour) => moment.clock_hour(),
            (_, Part::Minute) => moment.second_of_day / 60 % 60,
            (_, Part::Second) => moment.second_of_day % 60,
            _ => moment.second_of_day,
        };
        push_padded(out, number, if self.padded { self.width } else { 1 });
    }

    fn write_name(&self, name: &str, out: &mut String) {
        let name = match self.spelling.as_bytes() {
            [b'a'..=b'z', ..] => name.to_lowercase(),
            [_, b'A'..=b'Z', ..] => name.to_uppercase(),
            _ => name.into(),
        };
        *out += &format!("{name:0$.1$}", if self.padded { self.width } else { 0 }, self.width);
    }

    fn read(&self, text: &mut &str, exact: bool, today: i32) -> Option<i32> {
        let mut name = |names: &[&'static str]| {
            let shortened = names.iter().map(|name| &name[..name.len().min(self.width)]);
            Some(take_name(text, shortened)? + 1)
        };
        let part = self.part;
        match (self.name, part) {
            (_, Part::Month) if self.name != "MM" => return name(&MONTHS),
            (_, Part::Weekday) if self.name != "ID" => return name(&WEEKDAYS),
            (_, Part::Meridiem) => {
                let found = take_name(text, ["AM", "PM", "A.M.", "P.M."])?;
                return (!exact || (found < 2) == (self.width == 2)).then_some(found % 2);
            }
            (_, Part::ZoneHour) => {
                take_name(text, ["+", "-"]);
                return take_digits(text, 2).parse().ok().filter(|&hours| hours <= 15);
            }
            _ => {}
        }
        let digits = take_digits(text, if self.width == 0 { 9 } else { self.width });
        let (number, scale) = (digits.parse::<i32>().ok()?, 10i32.pow(digits.len() as u32));
        if exact && self.padded && digits.len() < self.width {
            return None;
        }
        let allowed = match part {
            Part::Year | Part::IsoYear => {
                let now = if part == Part::Year { ordinal(today).0 } else { iso_week(today).0 };
                // RR takes the century that puts the year nearest to now.
                let rounded = self.name.starts_with('R') && digits.len() == 2;
                let centuries = if rounded { now % 100 / 50 - number / 50 } else { 0 };
                return Some(now / scale * scale + number + 100 * centuries);
            }
            Part::Fraction => return Some(number * (1_000_000_000 / scale)),
            Part::Weekday => 1..=7,
            Part::Month | Part::ClockHour => 1..=12,
            Part::Hour => 0..=23,
            Part::Minute | Part::Second | Part::ZoneMinute => 0..=59,
            Part::SecondOfDay => 0..=86_399,
            _ => 1..=366,
        };
        allowed.contains(&number).then_some(number)
    }
}
