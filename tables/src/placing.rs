//! Moving new files into a directory, under Hive's names, and the old ones out of it.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;

use skep_catalog::Statistics;
use skep_dag::WrittenFile;
use skep_store::has_renames;
use skep_types::{Location, Result};

use crate::Commit;
use crate::listing::is_hidden;
use crate::trash::is_trash;

/// A file on its way into a directory.
pub(crate) struct Incoming {
    pub path: Location,
    /// Its name there, unless that is taken.
    pub name: OsString,
    pub staged: bool,
    /// Its rows and bytes, if skep wrote it.
    pub counts: Option<(u64, u64)>,
}

/// What becomes of the other files of a directory that gets new ones.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OldFiles {
    Keep,
    Trash,
    Purge,
}

impl Commit<'_> {
    pub(crate) fn place(
        &mut self,
        directory: &Location,
        files: Vec<Incoming>,
        old_files: OldFiles,
    ) -> Result<()> {
        // LOAD DATA may name files that are in the directory already. On another file system than
        // the warehouse's, the trash may be in there too.
        let stays = |file: &Incoming| {
            !file.staged
                && file.path.starts_with(directory)
                && (!is_trash(&file.path) || is_trash(directory))
        };
        let (staying, moving): (Vec<_>, Vec<_>) = files.into_iter().partition(stays);
        let staying: Vec<_> = staying.iter().map(|file| &file.path).collect();
        let mut taken: HashSet<_> =
            self.site.store.entries(directory)?.into_iter().map(|entry| entry.path).collect();
        if old_files != OldFiles::Keep {
            self.empty_directory(directory, &staying, old_files == OldFiles::Purge)?;
            taken.retain(|entry| staying.iter().any(|kept| kept.starts_with(entry)));
        }
        self.files.create_directory(directory.clone());
        // S3 cannot refuse a name that is taken, and the old files stay until the new have landed.
        let unique = (!has_renames(directory)).then(|| format!("_{:016x}", fastrand::u64(..)));
        for file in moving {
            let mut candidates = (0..).map(|copy| {
                let copy = if copy == 0 { String::new() } else { format!("_copy_{copy}") };
                directory.join(with_suffix(&file.name, &(copy + unique.as_deref().unwrap_or(""))))
            });
            let free = candidates.find(|path| !taken.contains(path)).unwrap_or_default();
            taken.insert(free.clone());
            match file.staged {
                true => self.files.publish(file.path, free),
                false => self.files.rename(file.path, free),
            }
        }
        Ok(())
    }

    /// What lies in a directory that may be emptied may be so too, which saves a check for each of
    /// a table's partitions. In a Metastore, a table's own directory is the dearer one to check.
    pub(crate) fn check_expendable(&mut self, directory: &Location) -> Result<()> {
        let site = self.site;
        let is_plain =
            !site.catalog.is_metastore() && directory.local().is_some_and(|d| !d.is_symlink());
        let is_partition =
            directory.file_name().is_some_and(|name| name.as_encoded_bytes().contains(&b'='));
        if let Some(parent) = directory.parent().filter(|_| is_plain && is_partition) {
            let known = self.expendable.entry(parent);
            if *known.or_insert_with_key(|parent| site.check_expendable(parent).is_ok()) {
                return Ok(());
            }
        }
        site.check_expendable(directory)
    }

    /// Discards the data in a directory, except for the files in `keep`. Hidden files stay, but
    /// for Hadoop's checksums, which would no longer match.
    pub(crate) fn empty_directory(
        &mut self,
        directory: &Location,
        keep: &[&Location],
        purge: bool,
    ) -> Result<()> {
        self.check_expendable(directory)?;
        if !has_renames(directory) {
            // It would vanish with its last object.
            self.files.create_directory(directory.clone());
        }
        for entry in self.site.store.entries(directory)? {
            let is_checksum = entry.path.within_root().extension().is_some_and(|e| e == "crc");
            let stale = is_checksum || !is_hidden(&entry.path);
            if keep.iter().any(|kept| kept.starts_with(&entry.path)) && entry.is_directory() {
                self.empty_directory(&entry.path, keep, purge)?;
            } else if stale && !keep.contains(&&entry.path) {
                self.files.discard(entry.path, purge);
            }
        }
        Ok(())
    }
}

/// Hive names a file for its bucket, or else for the task that wrote it.
pub(crate) fn incoming(file: &WrittenFile, index: usize) -> Incoming {
    let number = file.bucket.map_or(index, |bucket| bucket as usize);
    Incoming {
        path: file.path.clone(),
        name: format!("{number:06}_0{}", file.extension).into(),
        staged: true,
        counts: Some((file.rows, file.bytes)),
    }
}

/// The rows and bytes of them all, if skep wrote them all.
pub(crate) fn counts(files: &[Incoming]) -> Option<(u64, u64)> {
    files.iter().try_fold((0, 0), |(rows, bytes), file| {
        file.counts.map(|(more_rows, more_bytes)| (rows + more_rows, bytes + more_bytes))
    })
}

/// The statistics once so many rows and bytes have been added.
pub(crate) fn grown(mut before: Statistics, (rows, bytes): (u64, u64)) -> Statistics {
    // A few more rows leave the columns' figures good enough for estimates.
    if rows > before.rows / 10 {
        before.columns.clear();
    }
    Statistics { rows: before.rows + rows, bytes: before.bytes + bytes, ..before }
}

/// Whether it is named as [`incoming`] names a file.
pub(crate) fn has_written_name(path: &Location) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.split_at_checked(6).is_some_and(|(number, rest)| {
        number.iter().all(u8::is_ascii_digit) && rest.starts_with(b"_0")
    })
}

/// `a.gz` and `_copy_1` make `a_copy_1.gz`.
fn with_suffix(name: &OsString, suffix: &str) -> OsString {
    let path = Path::new(name);
    let mut name = path.file_stem().unwrap_or(name).to_owned();
    name.push(suffix);
    if let Some(extension) = path.extension() {
        name.extend([".".as_ref(), extension]);
    }
    name
}
