//! Finds the session's time zone.

use jiff::tz::TimeZone;
use skep_types::{Error, Host, Result};

/// The zone that `hive.local.time.zone` names: `LOCAL`, a region, or an offset as in `GMT-07:00`.
pub(crate) fn named(name: &str, host: &Host) -> Result<TimeZone> {
    let name = name.trim_matches(['\'', '"']);
    if name.is_empty() || name.eq_ignore_ascii_case("local") {
        return Ok(host.time_zone.clone());
    }
    skep_types::time::zone(name)
        .ok_or_else(|| Error::semantic(format!("unknown time zone '{name}'")))
}
