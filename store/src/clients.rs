//! The kinds of stores, and the process's clients for them.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use skep_types::settings::Settings;
use skep_types::{Error, Location, Result};

use crate::remote::Remote;

const S3_SCHEMES: [&str; 3] = ["s3a", "s3", "s3n"];

pub fn is_supported(scheme: &str) -> bool {
    scheme == "hdfs" || S3_SCHEMES.contains(&scheme)
}

/// S3 has no renames, and its directories are only the common starts of its objects' names.
pub fn has_renames(path: &Location) -> bool {
    path.parts().is_none_or(|(scheme, ..)| !S3_SCHEMES.contains(&scheme))
}

/// The same for all the spellings of a location: links in its existing part are followed.
pub fn canonical(location: &Location) -> Location {
    if let Some((scheme, authority, path)) = location.parts() {
        let scheme = if has_renames(location) { scheme } else { S3_SCHEMES[0] };
        return Location::remote(scheme, authority.trim_end_matches(":8020"), path);
    }
    let resolve = |ancestor: Location| {
        let real = Location::from(ancestor.local()?.canonicalize().ok()?);
        Some(real.join(location.strip_prefix(&ancestor)?))
    };
    location.ancestors().find_map(resolve).unwrap_or_else(|| location.clone())
}

pub(crate) fn connect(
    path: &Location,
    _settings: &Settings,
    _cancelled: &Arc<AtomicBool>,
) -> Result<Arc<dyn Remote>> {
    Err(Error::unsupported(format_args!("the file system of {path}")))
}

pub(crate) fn has_answered(_path: &Location, _settings: &Settings) -> bool {
    false
}
