//! Keeps partitions apart on a disk that takes `a` and `A` for one name, as a Mac's does.
//!
//! A new partition whose folder would be another's gets a name in which the value is escaped. If
//! `k=a` is there, `A` goes to `k=%41`, which Hive and every other reader take to mean `A`.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use skep_catalog::{Partition, names};
use skep_types::{Location, Result};

use super::Directory;

impl Directory<'_, '_> {
    /// The partitions are new, and in their usual places.
    pub(super) fn keep_apart<'p>(
        &self,
        new: impl IntoIterator<Item = &'p mut Partition>,
    ) -> Result<()> {
        let mut new = new.into_iter().peekable();
        let root = if new.peek().is_some() { self.directory(&self.table.location)? } else { None };
        let Some(root) = root.as_ref().and_then(Location::local).filter(|at| ignores_case(at))
        else {
            return Ok(());
        };
        let (start, mut folders) = (self.table.location.trim_end_matches('/'), Folders::default());
        for partition in new {
            let Some(levels) = partition.location.strip_prefix(&format!("{start}/")) else {
                continue;
            };
            let (mut location, mut parent) = (start.to_owned(), root.to_owned());
            for level in levels.split('/') {
                let name = folders.claim(&parent, level, |path| path.exists());
                location = format!("{location}/{name}");
                parent.push(name);
            }
            partition.location = location;
        }
        Ok(())
    }
}

/// Looks for a name in the other case: one in the nearest folder that exists, or else that folder's.
fn ignores_case(folder: &Path) -> bool {
    let identity = |path: &Path| path.symlink_metadata().ok().map(|file| (file.dev(), file.ino()));
    let test = |path: &Path| {
        let name = path.file_name()?;
        let mut others = [name.to_ascii_uppercase(), name.to_ascii_lowercase()].into_iter();
        let other = path.with_file_name(others.find(|other| other != name)?);
        Some(identity(path)?).map(|own| identity(&other) == Some(own))
    };
    let within =
        |folder: &Path| fs::read_dir(folder).ok()?.flatten().find_map(|entry| test(&entry.path()));
    folder.ancestors().find_map(|folder| within(folder).or_else(|| test(folder))).unwrap_or(false)
}

#[derive(Default)]
struct Folders {
    listed: HashMap<PathBuf, HashSet<OsString>>,
    /// The names that this statement has given, by their folders and their lower case.
    given: HashMap<(PathBuf, String), String>,
}

impl Folders {
    /// `name`, which is `key=value`, or its escaped form if it would lead to another's folder.
    fn claim(&mut self, parent: &Path, name: &str, exists: impl Fn(&Path) -> bool) -> String {
        let listed = self.listed.entry(parent.into()).or_insert_with(|| {
            fs::read_dir(parent).into_iter().flatten().flatten().map(|e| e.file_name()).collect()
        });
        if listed.contains(&OsString::from(name)) {
            return name.into();
        }
        let folded = (parent.to_owned(), name.to_uppercase().to_lowercase());
        let is_own = !exists(&parent.join(name))
            && !name.chars().any(is_combining)
            && self.given.entry(folded).or_insert_with(|| name.into()) == name;
        if is_own { name.into() } else { escaped(name) }
    }
}

/// Such a disk also takes `é` and `e` with a combining accent for one name.
fn is_combining(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}' | '\u{1100}'..='\u{11ff}' | '\u{3099}' | '\u{309a}')
}

fn escaped(name: &str) -> String {
    let (key, value) = name.split_once('=').unwrap_or_default();
    let byte = |byte: u8| match byte {
        b'0'..=b'9' | b'-' | b'_' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    format!("{key}={}", String::from_iter(names::unescape(value).bytes().map(byte)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_that_differ_in_case_get_folders_that_differ_in_more() {
        let table = tempfile::tempdir().unwrap();
        fs::create_dir(table.path().join("k=a")).unwrap();
        let exists = |path: &Path| path.file_name().unwrap().eq_ignore_ascii_case("k=a");
        let mut folders = Folders::default();
        let names = ["k=A", "k=a", "k=B-1", "k=b-1", "k=B-1", "k=é", "k=É", "k=e\u{301}"];
        let given = names.map(|name| folders.claim(table.path(), name, exists));
        assert_eq!(
            given,
            ["k=%41", "k=a", "k=B-1", "k=%62-1", "k=B-1", "k=é", "k=%C3%89", "k=%65%CC%81"]
        );
        assert_eq!(given.map(|name| names::unescape(&name)), names);
    }
}
