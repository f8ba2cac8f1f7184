//! Time zones under the names that Java knows, and the way between UTC and their clocks.

use jiff::Timestamp;
use jiff::tz::AmbiguousOffset::{self, Fold, Gap, Unambiguous};
use jiff::tz::{Offset, TimeZone};

use super::{DAYS_PER_ERA, NANOS_PER_SECOND, SECONDS_PER_DAY, split_seconds};
use crate::shortcuts::Shortcut;

/// In seconds.
const ERA: i64 = DAYS_PER_ERA * SECONDS_PER_DAY;

/// Java's three-letter names.
const SHORT_NAMES: [(&str, &str); 25] = [
    ("ACT", "Australia/Darwin"),
    ("AET", "Australia/Sydney"),
    ("AGT", "America/Argentina/Buenos_Aires"),
    ("ART", "Africa/Cairo"),
    ("AST", "America/Anchorage"),
    ("BET", "America/Sao_Paulo"),
    ("BST", "Asia/Dhaka"),
    ("CAT", "Africa/Harare"),
    ("CNT", "America/St_Johns"),
    ("CST", "America/Chicago"),
    ("CTT", "Asia/Shanghai"),
    ("EAT", "Africa/Addis_Ababa"),
    ("ECT", "Europe/Paris"),
    ("IET", "America/Indiana/Indianapolis"),
    ("IST", "Asia/Kolkata"),
    ("JST", "Asia/Tokyo"),
    ("MIT", "Pacific/Apia"),
    ("NET", "Asia/Yerevan"),
    ("NST", "Pacific/Auckland"),
    ("PLT", "Asia/Karachi"),
    ("PNT", "America/Phoenix"),
    ("PRT", "America/Puerto_Rico"),
    ("PST", "America/Los_Angeles"),
    ("SST", "Pacific/Guadalcanal"),
    ("VST", "Asia/Ho_Chi_Minh"),
];

/// Takes `Europe/Rome`, `PST`, `Z`, and offsets such as `+08:00`, `-0530` and `GMT+8`.
pub fn zone(name: &str) -> Option<TimeZone> {
    if matches!(name, "Z" | "UT" | "UTC") {
        return Some(TimeZone::UTC);
    }
    let offset = ["GMT", "UTC", "UT", ""].iter().find_map(|p| parse_offset(name.strip_prefix(p)?));
    let long = SHORT_NAMES.iter().find(|(short, _)| *short == name).map_or(name, |entry| entry.1);
    offset.map(TimeZone::fixed).or_else(|| TimeZone::get(long).ok())
}

fn parse_offset(text: &str) -> Option<Offset> {
    let digits = text.strip_prefix(['+', '-'])?.replace(':', "");
    if !(1..=6).contains(&digits.len()) || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let packed = digits.parse::<i32>().ok()? * 100i32.pow(3 - digits.len().div_ceil(2) as u32);
    let (hours, minutes, seconds) = (packed / 10_000, packed / 100 % 100, packed % 100);
    let total = hours * 3600 + minutes * 60 + seconds;
    let sign = if text.starts_with('-') { -1 } else { 1 };
    Offset::from_seconds(sign * total).ok().filter(|_| hours < 24 && minutes < 60 && seconds < 60)
}

/// The name that a TIMESTAMP WITH LOCAL TIME ZONE is printed with.
pub fn zone_name(zone: &TimeZone) -> String {
    zone.iana_name().map(str::to_owned).unwrap_or_else(|| {
        let seconds = zone.to_offset(Timestamp::UNIX_EPOCH).seconds();
        let (sign, minutes) = (if seconds < 0 { '-' } else { '+' }, seconds.abs() / 60);
        format!("GMT{sign}{:02}:{:02}", minutes / 60, minutes % 60)
    })
}

/// What the zone's clocks show at an instant.
pub fn to_local(utc: i128, zone: &TimeZone) -> i128 {
    utc.wrapping_add(nanos(zone.to_offset(within_rules(utc))))
}

/// The instant at which the zone's clocks show `local`. As in Java, a time that was shown twice is
/// the first of them, and one that was skipped moves forward.
pub fn to_utc(local: i128, zone: &TimeZone) -> i128 {
    let (Unambiguous { offset } | Gap { before: offset, .. } | Fold { before: offset, .. }) =
        offsets(local, zone);
    local.wrapping_sub(nanos(offset))
}

/// Like `to_utc`, but as in `java.sql.Timestamp`, a time that was shown twice is the second.
pub fn to_later_utc(local: i128, zone: &TimeZone) -> i128 {
    let (Unambiguous { offset } | Gap { before: offset, .. } | Fold { after: offset, .. }) =
        offsets(local, zone);
    local.wrapping_sub(nanos(offset))
}

/// A way between UTC and the clocks of a zone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shift {
    ToLocal,
    ToUtc,
}

impl Shift {
    pub fn one(self, time: i128, zone: &TimeZone) -> i128 {
        match self {
            Self::ToLocal => to_local(time, zone),
            Self::ToUtc => to_utc(time, zone),
        }
    }

    /// The zone is only asked how its offset changes between the earliest time and the latest.
    pub fn each(self, times: &[i128], zone: &TimeZone) -> Vec<i128> {
        let seconds = Vec::from_iter(times.iter().map(|&time| split_seconds(time).0));
        let Some((changes, shifts)) = self.changes_among(&seconds, zone) else {
            return times.iter().map(|&time| self.one(time, zone)).collect();
        };
        let shift = |second: i64| shifts[changes.partition_point(|&change| change <= second)];
        times.iter().zip(seconds).map(|(time, second)| time.wrapping_add(shift(second))).collect()
    }

    /// The seconds at which what is to be added changes, and that before, between and after them.
    fn changes_among(self, seconds: &[i64], zone: &TimeZone) -> Option<(Vec<i64>, Vec<i128>)> {
        // No offset is as large.
        const MARGIN: i64 = 2 * SECONDS_PER_DAY;
        let first = seconds.iter().min()?.saturating_sub(MARGIN);
        let last = seconds.iter().max()?.saturating_add(MARGIN);
        if first < -ERA || last >= 2 * ERA || !Shortcut::NearbyTimes.is_on() {
            return None;
        }
        let start = Timestamp::from_second(first).ok()?;
        let signed = |offset| if self == Self::ToLocal { nanos(offset) } else { -nanos(offset) };
        let mut before = zone.to_offset(start);
        let (mut changes, mut shifts) = (Vec::new(), vec![signed(before)]);
        for change in zone.following(start).take_while(|next| next.timestamp().as_second() <= last)
        {
            let (at, after) = (change.timestamp().as_second(), change.offset());
            // A time that is skipped or shown twice has the earlier offset.
            let at = match self {
                Self::ToLocal => at,
                Self::ToUtc => at + i64::from(before.max(after).seconds()),
            };
            if changes.len() > seconds.len() || changes.last() > Some(&at) {
                return None;
            }
            changes.push(at);
            shifts.push(signed(after));
            before = after;
        }
        Some((changes, shifts))
    }
}

fn offsets(local: i128, zone: &TimeZone) -> AmbiguousOffset {
    zone.to_ambiguous_timestamp(Offset::UTC.to_datetime(within_rules(local))).offset()
}

fn nanos(offset: Offset) -> i128 {
    i128::from(i64::from(offset.seconds()) * NANOS_PER_SECOND)
}

/// A moment with the same offset, in the years that the zone rules can be asked about.
fn within_rules(nanos: i128) -> Timestamp {
    let seconds = split_seconds(nanos).0.max(-ERA);
    let seconds = if seconds < 2 * ERA { seconds } else { ERA + seconds % ERA };
    Timestamp::from_second(seconds).unwrap_or(Timestamp::UNIX_EPOCH)
}
