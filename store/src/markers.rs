//! Keeps S3's `dir/` markers as Hadoop does: a directory has one only while it is empty.
//!
//! The Hadoop of Hive 3 takes a marker as proof of that, and then renames or deletes just the marker.
//! What is done here follows a change that is already made, so no failure is reported.

use std::collections::BTreeSet;

use skep_types::Location;

use crate::{Store, concurrently, has_renames};

impl Store {
    /// Deletes the markers of the directories above new files or directories.
    pub fn note_added<'a>(&self, paths: impl IntoIterator<Item = &'a Location>) {
        let on_s3 = paths.into_iter().filter(|path| !has_renames(path));
        let above = BTreeSet::from_iter(on_s3.flat_map(|path| path.ancestors().skip(1)));
        let _ = concurrently(&Vec::from_iter(above), |path| self.remote(path)?.unmark(path));
    }

    /// Marks the directories that have lost their last file or directory, so that they still exist.
    pub fn note_removed<'a>(&self, paths: impl IntoIterator<Item = &'a Location>) {
        let gone = BTreeSet::from_iter(paths.into_iter().filter(|path| !has_renames(path)));
        let parents = gone.iter().filter_map(|path| path.parent());
        let parents = BTreeSet::from_iter(parents.filter(|parent| !gone.contains(parent)));
        let _ = concurrently(&Vec::from_iter(parents), |path| match self.is_directory(path)? {
            true => Ok(()),
            false => self.create_directory(path),
        });
    }
}
