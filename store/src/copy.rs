//! Copying a file, within a store or from one to another.

use std::fs::File;
use std::io::{self, Read, Write};

use skep_types::{DataFile, Error, Location, Result};

use crate::remote::Remote;
use crate::{OutputFile, Store};

impl Store {
    /// Makes a new, durable file of the same bytes. The permissions are not copied, since they
    /// might forbid the next write.
    pub fn copy(&self, from: &DataFile, to: &Location) -> Result<()> {
        let failed = |e| Error::file("copy", &from.path, e);
        if let (Some(from), Some(to)) = (from.path.local(), to.local()) {
            let source = File::open(from).map_err(|e| Error::file("read", from, e))?;
            let mut copy = File::create_new(to).map_err(failed)?;
            self.pour(&source, &mut copy, failed)?;
            return copy.sync_all().map_err(failed);
        }
        let by_itself = |remote: &dyn Remote| remote.copy(from, to);
        if self.is_one(&from.path, to) && self.on("copy", &from.path, |_| Ok(false), by_itself)? {
            return Ok(());
        }
        let mut copy = OutputFile::create(self, to)?;
        self.pour(self.file(from).stream().map_err(failed)?, &mut copy, failed)?;
        copy.close()
    }

    fn pour(
        &self,
        mut source: impl Read,
        target: &mut impl Write,
        failed: impl Fn(io::Error) -> Error,
    ) -> Result<()> {
        const PIECE_BYTES: u64 = 32 << 20;
        while io::copy(&mut (&mut source).take(PIECE_BYTES), target).map_err(&failed)? > 0 {
            self.check_cancelled()?;
        }
        Ok(())
    }
}
