//! Timestamps, which are seconds since 2015 began in the writer's zone, and nanoseconds.
//!
//! Before 1970 the seconds are rounded up if there is a millisecond or more, so a time in the last
//! second before 1970 in UTC looks like one in the first second after.

use jiff::tz::TimeZone;
use skep_types::time::{self, NANOS_PER_SECOND, SECONDS_PER_DAY};

const SECOND: i128 = NANOS_PER_SECOND as i128;
const MILLISECOND: i64 = 1_000_000;
const YEAR_2015: i64 = 1_420_070_400;
const YEAR_1900: i64 = -2_208_988_800;

/// How to read the timestamps of a stripe.
pub struct Clock {
    /// `None` if the offset never changes.
    zone: Option<TimeZone>,
    /// In seconds, at the start of 2015.
    offset: i64,
    standard_offset: i64,
}

impl Clock {
    pub fn new(zone: TimeZone) -> Self {
        let offset_at = |seconds: i64| {
            let local = i128::from(seconds) * SECOND;
            ((local - time::to_utc(local, &zone)) / SECOND) as i64
        };
        let (offset, in_july) =
            (offset_at(YEAR_2015), offset_at(YEAR_2015 + 181 * SECONDS_PER_DAY));
        let is_fixed = zone.to_fixed_offset().is_ok();
        Self { zone: (!is_fixed).then_some(zone), offset, standard_offset: offset.min(in_july) }
    }

    /// What the writer's clock showed. `None` if one is no time.
    pub fn read(&self, seconds: &[i64], nanos: &[i64]) -> Option<Vec<i128>> {
        let mut times = vec![0; seconds.len()];
        for ((time, &seconds), &nanos) in times.iter_mut().zip(seconds).zip(nanos) {
            *time = time::checked(self.instant(seconds, nanos)?)?;
        }
        let standard = |utc: i128| utc + i128::from(self.standard_offset) * SECOND;
        match &self.zone {
            None if self.standard_offset == 0 => return Some(times),
            None => times.iter_mut().for_each(|time| *time = standard(*time)),
            Some(zone) => {
                let local = time::Shift::ToLocal.each(&times, zone);
                for ((time, local), seconds) in times.iter_mut().zip(local).zip(seconds) {
                    // Java's old time zones know nothing before 1900.
                    let is_known = seconds + (YEAR_2015 - self.offset) >= YEAR_1900;
                    *time = if is_known { local } else { standard(*time) };
                }
            }
        }
        times.iter().all(|&time| time::checked(time).is_some()).then_some(times)
    }

    /// What Java's old classes show of an instant.
    pub fn shown_at(&self, utc: i128) -> i128 {
        let standard = utc + i128::from(self.standard_offset) * SECOND;
        self.zone_at(utc).map_or(standard, |zone| time::to_local(utc, zone))
    }

    /// The instant that they mean by a time.
    pub fn instant_of(&self, shown: i128) -> i128 {
        let standard = shown - i128::from(self.standard_offset) * SECOND;
        self.zone_at(standard).map_or(standard, |zone| time::to_later_utc(shown, zone))
    }

    fn zone_at(&self, utc: i128) -> Option<&TimeZone> {
        self.zone.as_ref().filter(|_| utc >= i128::from(YEAR_1900) * SECOND)
    }

    #[inline(always)]
    fn instant(&self, seconds: i64, nanos: i64) -> Option<i128> {
        const UNITS: [i64; 8] = [1, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
        let nanos = (nanos >> 3).checked_mul(UNITS[nanos as usize & 7])?;
        let seconds = seconds.checked_add(YEAR_2015 - self.offset)?;
        let whole = i128::from(seconds) - i128::from(seconds < 0 && nanos >= MILLISECOND);
        Some(whole * SECOND + i128::from(nanos))
    }
}

/// A zone that is a whole number of hours behind UTC, for writing.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct WriterZone(i64);

impl WriterZone {
    const HOURS: i64 = 12;

    pub fn name(self) -> String {
        if self.0 == 0 { "UTC".into() } else { format!("Etc/GMT+{}", self.0) }
    }

    /// The first zone from this one on in which none of the `times` is in that last second. Hive
    /// misreads a file that returns to the zone of an earlier stripe.
    pub fn fitting(self, times: &[&[i128]]) -> Self {
        let fits = |zone: &Self| {
            let end = -i128::from(zone.0) * 3600 * SECOND;
            let ambiguous = end - SECOND + i128::from(MILLISECOND)..end;
            !times.iter().copied().flatten().any(|time| ambiguous.contains(time))
        };
        (self.0..=Self::HOURS).map(Self).find(fits).unwrap_or(self)
    }

    /// The stored seconds and nanoseconds of a time on this zone's clocks.
    pub fn write(self, time: i128) -> (i64, i64) {
        let (seconds, nanos) = time::split_seconds(time);
        let (utc, mut nanos) = (seconds + self.0 * 3600, i64::from(nanos));
        let is_rounded_up = utc < 0 && nanos >= MILLISECOND;
        if is_rounded_up && utc == -1 {
            // No zone could help. The C++ library reads this too.
            nanos -= NANOS_PER_SECOND;
        }
        let mut zeros = 0;
        if nanos != 0 && nanos % 100 == 0 {
            (nanos, zeros) = (nanos / 100, 1);
            while nanos % 10 == 0 && zeros < 7 {
                (nanos, zeros) = (nanos / 10, zeros + 1);
            }
        }
        (seconds + i64::from(is_rounded_up) - YEAR_2015, nanos << 3 | zeros)
    }
}
