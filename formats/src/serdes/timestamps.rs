//! Timestamps in text: the patterns of `timestamp.formats`, and then Hive's own form.

use jiff::tz::Offset;
use skep_types::text::{Dialect, parse_integer, parse_timestamp};
use skep_types::{Error, Result, time};

use super::joda::{JodaPattern, NANOS_PER_MILLI};
use super::table::Table;

pub struct TimestampFormats(Vec<Pattern>);

enum Pattern {
    Millis,
    Joda(JodaPattern),
}

impl TimestampFormats {
    /// Commas separate the patterns, unless a backslash comes first.
    pub fn new(table: &Table) -> Result<Self> {
        let list = table.property("timestamp.formats").unwrap_or_default().replace("\\,", "\0");
        let pattern = |text: &str| {
            let text = text.replace('\0', ",");
            if text.eq_ignore_ascii_case("millis") {
                return Ok(Pattern::Millis);
            }
            let this_year = Offset::UTC.to_datetime(table.context.now).year();
            JodaPattern::new(&text, this_year.into()).map(Pattern::Joda).ok_or_else(|| {
                Error::unsupported(format_args!("the pattern {text} in timestamp.formats"))
            })
        };
        list.split(',')
            .filter(|text| !text.is_empty())
            .map(pattern)
            .collect::<Result<_>>()
            .map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// As in Hive, the first pattern that takes the whole text decides, even if it finds no date.
    pub fn parse(&self, text: &[u8]) -> Option<i128> {
        let by_pattern = |pattern: &Pattern| match pattern {
            Pattern::Millis => parse_integer(text, Dialect::Stored)
                .map(|millis| Some(i128::from(millis) * NANOS_PER_MILLI)),
            Pattern::Joda(pattern) => pattern.read(text).map(|fields| fields.instant()),
        };
        match self.0.iter().find_map(by_pattern) {
            Some(instant) => instant.and_then(time::checked),
            // To Hive, a date alone is no timestamp.
            None => parse_timestamp(text, Dialect::Stored)
                .filter(|_| text.get(13) == Some(&b':') || text.contains(&b':')),
        }
    }
}
