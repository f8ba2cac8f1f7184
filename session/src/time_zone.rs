//! Finds the session's time zone.

use std::fs;
use std::path::Path;
use std::sync::OnceLock;

use jiff::tz::TimeZone;
use skep_types::{Error, Result};

/// The zone that `hive.local.time.zone` names: `LOCAL`, a region, or an offset as in `GMT-07:00`.
pub(crate) fn named(name: &str) -> Result<TimeZone> {
    let name = name.trim_matches(['\'', '"']);
    if name.is_empty() || name.eq_ignore_ascii_case("local") {
        return Ok(system());
    }
    skep_types::time::zone(name)
        .ok_or_else(|| Error::semantic(format!("unknown time zone '{name}'")))
}

fn system() -> TimeZone {
    static ZONE: OnceLock<TimeZone> = OnceLock::new();
    ZONE.get_or_init(|| read_directly().unwrap_or_else(TimeZone::system)).clone()
}

/// jiff lists every zone on the machine before it reads one, which takes longer than a small query.
fn read_directly() -> Option<TimeZone> {
    let name = match std::env::var("TZ") {
        Ok(name) => name,
        Err(_) => fs::read_link("/etc/localtime").ok()?.to_str()?.split_once("zoneinfo/")?.1.into(),
    };
    if matches!(name.as_str(), "UTC" | "Etc/UTC") {
        return Some(TimeZone::UTC);
    }
    TimeZone::tzif(&name, &fs::read(Path::new("/usr/share/zoneinfo").join(&name)).ok()?).ok()
}
