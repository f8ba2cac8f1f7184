//! Folders for files that do not outlast a statement or a session.

use skep_types::{Error, Host, Result};
use tempfile::TempDir;

/// It is removed when it is dropped.
pub(crate) fn temp_folder(host: &Host, prefix: &str) -> Result<TempDir> {
    let folder = TempDir::with_prefix_in(prefix, &host.temp_folder);
    folder.map_err(|cause| Error::file("use", &host.temp_folder, cause))
}
