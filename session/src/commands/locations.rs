//! The locations that statements write, as the catalog stores them.

use skep_types::{Access, Error, Result};

use super::Command;
use crate::mounts::check_has_no_keys;

impl Command<'_> {
    /// What to store for a LOCATION. A URI or an absolute path stays, for mounts to apply to.
    pub(super) fn location(&self, written: &str) -> Result<String> {
        let stored = self.stored_location(written, false)?;
        // A Metastore would take a bare path to be on its own default file system.
        let is_bare = self.catalog.is_metastore() && stored.starts_with('/');
        Ok(if is_bare { self.job.mounts.resolve(&stored)?.uri() } else { stored })
    }

    pub(super) fn stored_location(&self, written: &str, is_local: bool) -> Result<String> {
        if written.trim().is_empty() {
            return Err(Error::semantic("a LOCATION cannot be empty"));
        }
        check_has_no_keys(written)?;
        self.context.check_substituted(written, "a path")?;
        let written = &*if is_local { written.into() } else { self.job.qualify(written) };
        self.job.check_named(written, Access::Read)?;
        if !is_relative(written)
            && !written.starts_with("file:")
            && !written.split('/').any(|name| name == "." || name == "..")
        {
            let trimmed = written.trim_end_matches('/');
            return Ok(if trimmed.is_empty() { written } else { trimmed }.into());
        }
        Ok(self.job.mounts.resolve(written)?.to_string())
    }
}

pub(super) fn is_relative(location: &str) -> bool {
    !location.starts_with('/') && !location.contains(":/")
}
