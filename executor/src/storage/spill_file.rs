//! A file of spilled batches. It has no name, so it is private, and goes when the process does.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::buffer::MutableBuffer;
use arrow::ipc::reader::StreamDecoder;
use skep_types::{Batch, Error, QueryContext, Result};

use super::ipc;
use crate::settings::SPILL_DIRECTORY;

pub struct SpillFile {
    file: File,
    directory: PathBuf,
    length: AtomicU64,
}

impl SpillFile {
    pub fn create(context: &QueryContext) -> Result<Self> {
        let directory = match context.settings.text(&SPILL_DIRECTORY) {
            "" => context.host.temp_folder.clone(),
            path => context.host.absolute(path.as_ref())?,
        };
        let file = tempfile::tempfile_in(&directory).map_err(|cause| failure(&directory, cause))?;
        Ok(Self { file, directory, length: 0.into() })
    }

    pub fn write(&self, batch: &Batch) -> Result<Range<u64>> {
        let bytes = ipc::encode(batch)?;
        let start = self.length.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.file.write_all_at(&bytes, start).map_err(|cause| failure(&self.directory, cause))?;
        Ok(start..start + bytes.len() as u64)
    }

    pub fn read(&self, range: Range<u64>) -> Result<Batch> {
        let mut bytes = MutableBuffer::from_len_zeroed((range.end - range.start) as usize);
        let read = self.file.read_exact_at(&mut bytes, range.start);
        read.map_err(|cause| failure(&self.directory, cause))?;
        // SAFETY: these are valid arrays that this process wrote, to a file that no other can open.
        let decoder = unsafe { StreamDecoder::new().with_skip_validation(true) };
        ipc::decode_with(decoder, bytes.into())
    }
}

fn failure(directory: &std::path::Path, cause: std::io::Error) -> Error {
    let remedy = format!("{cause}; set {} to a folder with room", SPILL_DIRECTORY.key);
    Error::file("spill to", directory, remedy)
}
