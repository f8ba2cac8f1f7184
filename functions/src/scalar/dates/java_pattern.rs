//! The patterns of Java's `SimpleDateFormat`, for English and UTC.

use skep_types::{Error, Result, time};

use super::moment::{Moment, american_week, days_since_sunday, ordinal, push_padded};

#[derive(Clone)]
pub enum Token {
    Literal(char),
    /// A letter, and how often it is repeated.
    Field(char, usize),
}

#[derive(Clone)]
pub struct JavaPattern(pub Vec<Token>);

impl JavaPattern {
    pub fn new(pattern: &str) -> Result<Self> {
        let invalid = |problem: String| {
            Error::semantic(format!("invalid date pattern '{pattern:.80}': {problem}"))
        };
        let (mut tokens, mut quoted) = (Vec::new(), false);
        let mut chars = pattern.chars().peekable();
        while let Some(c) = chars.next() {
            if c == '\'' && chars.next_if_eq(&c).is_none() {
                quoted = !quoted;
            } else if quoted || !c.is_ascii_alphabetic() {
                tokens.push(Token::Literal(c));
            } else {
                let count = 1 + std::iter::from_fn(|| chars.next_if_eq(&c)).count();
                if !"GyYMLwWDdFEuaHkKhmsSzZX".contains(c) || (c == 'X' && count > 3) {
                    return Err(invalid(format!("{c} is no field; quote it to mean the letter")));
                }
                tokens.push(Token::Field(c, count));
            }
        }
        if quoted { Err(invalid("a quote is not closed".into())) } else { Ok(Self(tokens)) }
    }

    pub fn write(&self, timestamp: i128, out: &mut String) {
        let moment = Moment::new(timestamp);
        for token in &self.0 {
            match *token {
                Token::Literal(c) => out.push(c),
                Token::Field(letter, count) => match text_field(&moment, letter, count) {
                    Some(text) => out.push_str(text),
                    None => push_padded(out, number_field(&moment, letter, count), count),
                },
            }
        }
    }
}

fn text_field(moment: &Moment, letter: char, count: usize) -> Option<&'static str> {
    Some(match (letter, count) {
        ('G', _) => ["BC", "AD"][usize::from(moment.year > 0)],
        ('M' | 'L', 3) => &moment.month_name()[..3],
        ('M' | 'L', 4..) => moment.month_name(),
        ('E', ..4) => &moment.weekday_name()[..3],
        ('E', _) => moment.weekday_name(),
        ('a', _) => ["AM", "PM"][usize::from(moment.hour() >= 12)],
        ('z', ..4) => "UTC",
        ('z', _) => "Coordinated Universal Time",
        ('Z', _) => "+0000",
        ('X', _) => "Z",
        _ => return None,
    })
}

fn number_field(moment: &Moment, letter: char, count: usize) -> i32 {
    let shortened = |year: i32| if count == 2 { year % 100 } else { year };
    match letter {
        'y' => shortened(if moment.year > 0 { moment.year } else { 1 - moment.year }),
        'Y' => shortened(american_week(moment.days).0),
        'M' | 'L' => moment.month,
        'w' => american_week(moment.days).1,
        'W' => (moment.day + 12 - days_since_sunday(moment.days)) / 7,
        'D' => ordinal(moment.days).1,
        'd' => moment.day,
        'F' => (moment.day + 6) / 7,
        'u' => time::weekday(moment.days).into(),
        'H' => moment.hour(),
        'k' => (moment.hour() + 23) % 24 + 1,
        'K' => moment.hour() % 12,
        'h' => moment.clock_hour(),
        'm' => moment.second_of_day / 60 % 60,
        's' => moment.second_of_day % 60,
        _ => moment.nanos / 1_000_000,
    }
}
