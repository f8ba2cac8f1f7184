//! The hidden folders of workspaces and of the trash, on each file system: see `workspace`.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use skep_store::Store;
use skep_types::{Location, Result};

pub(crate) const WORK: &str = "work";
pub(crate) const FOREIGN_PREFIX: &str = ".skep-";
pub(crate) const REMOTE_TRASH: &str = ".skep-trash";

// The folders of an area.
pub(crate) const STAGED: &str = "staged";
pub(crate) const PURGED: &str = "purged";
pub(crate) const KEPT: &str = "files";

/// Where a discarded path lies within an area's folder. It repeats the path, so that it can be put
/// back, and is relative to the warehouse if it can be.
pub(crate) fn resting_path<'p>(home: &Path, path: &'p Location) -> &'p Path {
    let inside = home.parent().and_then(|warehouse| path.strip_prefix(&warehouse.into()));
    inside.unwrap_or(path.within_root())
}

/// The areas that `first` links to, and then itself.
pub(crate) fn areas(first: &Path) -> Vec<Location> {
    let entries = fs::read_dir(first).into_iter().flatten().flatten();
    let links = entries.filter_map(|entry| entry.path().read_link().ok().map(Location::from));
    let is_own = |area: &Location| area.ancestors().take(2).any(|path| is_workspace(&path));
    links.filter(is_own).chain([first.into()]).collect()
}

/// Removes the link to an area that has been deleted. Any other link that leads nowhere shows a loss.
pub(crate) fn unlink(first: &Path, area: &Location) {
    let entries = fs::read_dir(first).into_iter().flatten().flatten().map(|entry| entry.path());
    let links = entries.filter(|path| path.read_link().is_ok_and(|to| Location::from(to) == *area));
    links.for_each(|link| _ = fs::remove_file(link));
}

pub(crate) fn is_workspace(path: &Location) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(FOREIGN_PREFIX))
}

/// Stricter than [`is_workspace`], for a folder that a user may have named.
pub(crate) fn is_area(path: &Location) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let id = name.strip_prefix(FOREIGN_PREFIX).and_then(|id| id.split_once('-'));
    let is_id = |(process, random): (&str, &str)| {
        process.parse::<u32>().is_ok() && u64::from_str_radix(random, 16).is_ok()
    };
    name == REMOTE_TRASH || id.is_some_and(is_id)
}

/// The bytes of the files under a directory, or `None` if there are no files.
pub(crate) fn size(store: &Store, directory: &Location) -> Result<Option<u64>> {
    let bytes = |entry: skep_store::Entry| match entry.path.local() {
        Some(path) => path.symlink_metadata().ok().filter(|m| !m.is_dir()).map(|m| m.len()),
        None => entry.status().ok().filter(|status| !status.is_directory).map(|s| s.bytes),
    };
    match store.walk(directory, &|_| true) {
        // A local directory that may not be listed is kept all the same.
        Err(_) if !directory.is_remote() => Ok(Some(0)),
        entries => Ok(entries?.into_iter().filter_map(bytes).reduce(|a, b| a + b)),
    }
}

/// Whether a file can be moved from one directory into the other without passing through this
/// process. Neither need exist yet.
pub(crate) fn same_mount(store: &Store, one: &Location, other: &Location) -> bool {
    let (Some(one), Some(other)) = (one.local(), other.local()) else {
        return store.is_one(one, other);
    };
    let [one, other] =
        [one, other].map(|path| path.ancestors().find(|a| a.is_dir()).unwrap_or(path));
    let device = |path: &Path| path.metadata().map(|metadata| metadata.dev()).ok();
    // Two mounts may be of one device. Linux says so before it looks for the file to rename.
    let absent = ".skep-absent";
    device(one) == device(other)
        && !fs::rename(one.join(absent), other.join(absent))
            .is_err_and(|e| e.kind() == io::ErrorKind::CrossesDevices)
}
