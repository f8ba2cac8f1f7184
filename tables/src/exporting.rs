//! The files of EXPORT and IMPORT, which are copied as LOAD DATA LOCAL copies them.

use std::io::Write;

use skep_store::OutputFile;
use skep_types::{Error, Result};

use crate::moves::Named;
use crate::placing::OldFiles;
use crate::{Commit, Contents, Load, Site, Sources};

impl Site<'_> {
    /// The data files at a location, to be copied. There may be none.
    pub fn copies_from(&self, location: &str) -> Result<Sources> {
        Ok(Sources::copies_of(Contents(self.data_files(location)?)))
    }

    /// Makes a small file appear whole.
    pub fn write_file(&self, location: &str, bytes: &[u8]) -> Result<()> {
        let Some(path) = self.directory(location)? else { return Ok(()) };
        self.replace_file(&path, |folder| {
            let staged = folder.join("file");
            let mut file = OutputFile::create(self.store, &staged)?;
            file.write_all(bytes).map_err(|error| Error::file("write", &path, error))?;
            file.close().map(|()| staged)
        })
    }
}

impl Commit<'_> {
    /// Moves the files into their targets' locations, which are no table's.
    pub fn deposit(&mut self, load: Load) -> Result<()> {
        for (target, files) in load.parts {
            if let Some(directory) = self.site.directory(&target.location)? {
                self.files.name(directory.clone(), Named::Output);
                self.place(&directory, files, OldFiles::Keep)?;
            }
        }
        Ok(())
    }
}
