//! The trash: a folder for each statement that discarded files, named `TIME_ID_BYTES`.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use skep_catalog::HOME;
use skep_store::Store;
use skep_types::{Location, QueryContext};

use crate::areas::{areas, is_area};
use crate::records::records;
use crate::settings::{TRASH_HOURS, TRASH_SIZE};

const TRASH: &str = "trash";

/// Names sort as their times do.
fn stamp(time: Timestamp) -> String {
    time.strftime("%Y%m%dT%H%M%S%.6fZ").to_string()
}

pub(crate) fn now() -> String {
    stamp(Timestamp::now())
}

/// Whether the path lies in the trash of any warehouse, or in an area that one may link to.
pub(crate) fn is_trash(path: &Location) -> bool {
    let trash = Path::new(HOME).join(TRASH);
    path.ancestors().any(|folder| is_area(&folder) || folder.within_root().ends_with(&trash))
}

/// The place for a workspace that has discarded so many bytes.
pub(crate) fn new_entry(home: &Path, id: &str, bytes: u64) -> PathBuf {
    home.join(TRASH).join(format!("{}_{id}_{bytes}", now()))
}

/// Deletes the entries that are too old, or beyond the size limit. One with files on a store that
/// is not at hand stays, as does one that a reader may need.
pub(crate) fn expire(home: &Path, context: &QueryContext) {
    let (settings, store) = (&context.settings, Store::new(context));
    let seconds = settings.integer(&TRASH_HOURS).max(0).saturating_mul(3600);
    let now = Timestamp::now();
    let oldest = Timestamp::from_second(now.as_second().saturating_sub(seconds).max(0));
    let oldest = stamp(oldest.ok().filter(|_| seconds > 0).unwrap_or(now));
    let mut total = 0;
    let entries = store.entries(&home.join(TRASH).into()).unwrap_or_default();
    let wanted = Vec::from_iter(records(home).into_iter().filter(|record| record.is_wanted));
    for (index, entry) in entries.iter().filter_map(|entry| entry.path.local()).rev().enumerate() {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        let Some(Ok(bytes)) = name.rsplit_once('_').map(|(_, bytes)| bytes.parse::<u64>()) else {
            continue;
        };
        total += bytes;
        let is_due = *name < *oldest || (index > 0 && total > settings.bytes(&TRASH_SIZE));
        if is_due && !wanted.iter().any(|record| name.split('_').nth(1) == Some(&record.workspace))
        {
            let _ = areas(entry).iter().all(|a| store.is_at_hand(a) && store.remove_all(a).is_ok());
        }
    }
}
