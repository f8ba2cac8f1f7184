//! Which files in a directory are a table's data.

pub use skep_catalog::names::{is_hidden, is_hidden_name};
use skep_store::Store;
use skep_types::{DataFile, Error, Location, Result};

use crate::acid::folder::Folder;

/// The files in a directory and its subdirectories that are not hidden, in the order of their
/// names. Links are followed. As in Hive, a location may also be one file.
pub fn data_files(store: &Store, directory: &Location) -> Result<Vec<DataFile>> {
    let (mut entries, mut files) = match store.entries(directory) {
        Ok(entries) => (entries, Vec::new()),
        Err(error) if !store.is_at_hand(directory) => return Err(error),
        Err(error) => {
            return lone_file(store, directory).ok().flatten().map(|f| vec![f]).ok_or(error);
        }
    };
    entries.retain(|entry| !is_hidden(&entry.path));
    let remote = entries.iter().filter(|entry| entry.path.is_remote() && entry.is_directory());
    let _ahead = store.list_ahead(remote.map(|entry| entry.path.clone()))?;
    for entry in entries {
        store.policy().check_found(&entry.path, directory)?;
        // The system refuses a path through too many links, which ends a circle of them.
        let (status, path) = (entry.status()?, entry.path);
        if status.is_special {
            return Err(Error::file("read", &path, "it is not a regular file"));
        } else if !status.is_directory {
            files.push(status.file(path));
        } else if Folder::parse(&path).is_some() {
            return Err(Error::unsupported(format_args!(
                "Hive's transactional table layout, found in {path}, for a table that is not \
                 transactional"
            )));
        } else {
            files.extend(data_files(store, &path)?);
        }
    }
    Ok(files)
}

/// The regular file at a location, if that is what it names.
pub(crate) fn lone_file(store: &Store, location: &Location) -> Result<Option<DataFile>> {
    let status = store.status(location)?.filter(|s| !s.is_directory && !s.is_special);
    Ok(status.map(|status| status.file(location.clone())))
}

/// The files that a path or pattern names. Empty ones are left out, as are
/// the markers and checksums that folders hold.
pub fn matching(store: &Store, pattern: &Location) -> Result<Vec<DataFile>> {
    let (mut entries, mut files) = (store.glob(pattern)?, Vec::new());
    entries.retain(|entry| !is_hidden_match(&entry.path, pattern));
    let folders = entries.iter().filter(|entry| entry.path.is_remote() && entry.is_directory());
    let _ahead = store.list_ahead(folders.map(|folder| folder.path.clone()))?;
    for entry in entries {
        store.check_cancelled()?;
        match entry.status()? {
            status if status.is_directory => files.extend(data_files(store, &entry.path)?),
            status if !status.is_special => files.push(status.file(entry.path)),
            _ => return Err(Error::file("read", &entry.path, "it is not a regular file")),
        }
    }
    files.retain(|file| file.bytes > 0);
    Ok(files)
}

/// Whether a wildcard of `pattern`, and not a name in it, matched something such as `_SUCCESS`.
fn is_hidden_match(path: &Location, pattern: &Location) -> bool {
    let mut names = path.within_root().iter().zip(pattern.within_root());
    names.any(|(name, written)| is_hidden_name(name) && !is_hidden_name(written))
        || (is_hidden(path) && !is_hidden(pattern))
}

/// The innermost path that holds all that a pattern matches.
pub(crate) fn before_wildcards(pattern: &Location) -> Location {
    let is_literal = |path: &Location| {
        !path.as_bytes().iter().any(|byte| b"*?[{".contains(byte))
            || path.local().is_some_and(|path| path.exists())
    };
    pattern.ancestors().find(is_literal).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn hidden_names_are_skipped_and_transactional_tables_refused() {
        let directory = tempfile::TempDir::new().unwrap();
        for file in ["b", "_SUCCESS", ".b.crc", "_tmp/x", "a/y", "base_rates/z"] {
            let path = directory.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        let root = Location::from(directory.path());
        let listed = data_files(&Store::default(), &root).unwrap().into_iter().map(|f| f.path);
        assert_eq!(Vec::from_iter(listed), ["a/y", "b", "base_rates/z"].map(|f| root.join(f)));
        fs::create_dir(directory.path().join("delta_0000002_0000002_0000")).unwrap();
        let error = data_files(&Store::default(), &root).unwrap_err();
        assert!(error.message.starts_with("not supported"));
    }
}
