//! What this machine tells of itself and of its processes, for messages about who holds a lock.

use std::ffi::CStr;
use std::fs;

pub(crate) fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the call writes no more than it is told, which leaves the last byte zero.
    let is_known = unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) } == 0;
    let name = CStr::from_bytes_until_nul(&name).ok().filter(|_| is_known);
    name.map_or("unknown".into(), |name| name.to_string_lossy().into())
}

/// Such as `process 4711 of alice (stopped)`, or without Linux's `/proc` only `process 4711`. Its
/// arguments may hold secrets, and are left out.
pub(crate) fn describe_process(id: u32) -> String {
    if id == std::process::id() {
        return "another session of this process".into();
    }
    let status = fs::read_to_string(format!("/proc/{id}/status")).unwrap_or_default();
    let field = |name| status.lines().find_map(|l| l.strip_prefix(name)?.split_whitespace().next());
    let users = fs::read_to_string("/etc/passwd").unwrap_or_default();
    let user = field("Uid:").map(|number| {
        let line = users.lines().find(|line| line.split(':').nth(2) == Some(number));
        line.and_then(|line| line.split(':').next()).map_or(format!("user {number}"), String::from)
    });
    let user = user.map(|user| format!(" of {user}")).unwrap_or_default();
    let state = if matches!(field("State:"), Some("T" | "t")) { " (stopped)" } else { "" };
    format!("process {id}{user}{state}")
}
