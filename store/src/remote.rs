//! What S3 and HDFS each provide. No error names the file: the caller does.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use skep_types::{DataFile, Error, Location, Result};

use crate::{Entry, Status};

/// One bucket, or one HDFS cluster.
pub(crate) trait Remote: Send + Sync {
    fn status(&self, path: &Location) -> Result<Option<Status>>;

    /// In any order. `None` if there is no such directory.
    fn list(&self, directory: &Location) -> Result<Option<Vec<Entry>>>;

    /// With its parents.
    fn create_directory(&self, path: &Location) -> Result<()>;

    /// Fails if it holds anything.
    fn remove_directory(&self, path: &Location) -> Result<()>;

    /// Deletes the directory's marker, if the store has such things, and nothing in it.
    fn unmark(&self, _directory: &Location) -> Result<()> {
        Ok(())
    }

    /// Those that are missing already are no error.
    fn remove_files(&self, files: &[Location]) -> Result<()>;

    fn remove_all(&self, path: &Location) -> Result<()>;

    fn rename(&self, _from: &Location, _to: &Location) -> Result<()> {
        Err(Error::internal("this store has no renames"))
    }

    /// False if the store cannot copy by itself.
    fn copy(&self, _from: &DataFile, _to: &Location) -> Result<bool> {
        Ok(false)
    }

    fn set_mode(&self, _path: &Location, _mode: u32) -> Result<()> {
        Ok(())
    }

    fn open(&self, file: &DataFile) -> Result<Fetch>;

    fn create(&self, path: &Location) -> Result<Box<dyn Upload>>;
}

/// Gets some bytes of one version of a file, or fails if another has taken its place.
pub(crate) type Fetch = Arc<dyn Fn(Range<u64>) -> BoxFuture<'static, Result<Bytes>> + Send + Sync>;

/// A file being written. Dropping it unfinished gives it up.
pub(crate) trait Upload: Send {
    /// How many bytes the next part should have.
    fn part_bytes(&self) -> usize;

    /// May return before the part has arrived.
    fn send(&mut self, part: Bytes) -> Result<()>;

    fn finish(self: Box<Self>, last: Bytes) -> Result<()>;
}

pub(crate) fn replaced() -> Error {
    Error::conflict("it was replaced or removed after the statement had listed it")
}
