//! The shift that Hive 3's ORC reader gives a time whose column has changed its type.
//!
//! It takes a stored time for an instant in UTC, and converts it through `java.sql.Timestamp`, which
//! shows instants in the machine's zone and the old calendar. In Los Angeles, the TIMESTAMP
//! `2020-01-02 03:00:00` becomes the STRING `2020-01-01 19:00:00.0`. A table must read alike in both.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{Date32Type, Decimal128Type};
use jiff::tz::TimeZone;
use skep_types::{HiveType, time};

use crate::orc::clock::Clock;

/// What is done to the date or timestamp on one side of a conversion.
#[derive(Clone, Copy)]
pub enum Shift {
    TimeToText,
    TimeToDate,
    DateToText,
    TextToTime,
    DateToTime,
    TextToDate,
}

impl Shift {
    pub fn between(from: &HiveType, to: &HiveType) -> Option<Self> {
        use HiveType::{Date, Timestamp};
        Some(match (from, to) {
            (Timestamp, Date) => Self::TimeToDate,
            (Date, Timestamp) => Self::DateToTime,
            (Timestamp, text) if text.is_text() => Self::TimeToText,
            (Date, text) if text.is_text() => Self::DateToText,
            (text, Timestamp) if text.is_text() => Self::TextToTime,
            (text, Date) if text.is_text() => Self::TextToDate,
            _ => return None,
        })
    }

    /// Whether it applies to the stored values, and not to the converted ones.
    pub fn comes_first(self) -> bool {
        matches!(self, Self::TimeToText | Self::TimeToDate | Self::DateToText)
    }

    pub fn apply(self, values: &ArrayRef, zone: &TimeZone) -> ArrayRef {
        let clock = Clock::new(zone.clone());
        let dates = |shift: fn(i32) -> Option<i32>| -> ArrayRef {
            Arc::new(values.as_primitive::<Date32Type>().unary_opt::<_, Date32Type>(shift))
        };
        let times = |shift: &dyn Fn(i128) -> Option<i128>| {
            let stored = values.as_primitive::<Decimal128Type>();
            time::nanos_array(stored.unary_opt(|nanos| shift(nanos).and_then(time::checked)))
        };
        match self {
            Self::DateToText => dates(time::to_julian),
            Self::TextToDate => dates(time::from_julian),
            Self::TimeToDate => times(&|utc| Some(clock.shown_at(utc))),
            Self::DateToTime => times(&|shown| Some(clock.instant_of(shown))),
            Self::TimeToText => times(&|utc| on_day(clock.shown_at(utc), time::to_julian)),
            Self::TextToTime => {
                times(&|shown| Some(clock.instant_of(on_day(shown, time::from_julian)?)))
            }
        }
    }
}

/// The same time of day, on another.
fn on_day(nanos: i128, other: fn(i32) -> Option<i32>) -> Option<i128> {
    let (days, rest) = time::split_days(time::checked(nanos)?);
    Some(time::midnight(other(days)?) + i128::from(rest))
}
