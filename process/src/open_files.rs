//! The limit on open files, which macOS starts at 256.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// What Linux starts with, and what scans and writes are sized for.
pub const USUAL: u64 = 1024;

/// macOS calls its hard limit infinite, and may refuse a soft one over this.
const MOST_ON_MACOS: u64 = 10240;

/// Raises the soft limit to `wanted`, or as near to it as the system allows.
pub fn allow(wanted: u64) {
    let limit = getrlimit(Resource::Nofile);
    let raise = |files: u64| {
        limit.current.is_none_or(|current| current >= files)
            || setrlimit(Resource::Nofile, Rlimit { current: Some(files), ..limit }).is_ok()
    };
    let allowed = wanted.min(limit.maximum.unwrap_or(u64::MAX));
    if !raise(allowed) {
        raise(allowed.min(MOST_ON_MACOS));
    }
}
