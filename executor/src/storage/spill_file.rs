//! A file of spilled batches. It has no name, so it is private, and goes when the process does.
//!
//! A batch is compressed only if that makes it far shorter, since that is then faster than the page
//! cache. It is followed by its length before compression, or else by zero.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use arrow::buffer::MutableBuffer;
use arrow::ipc::reader::StreamDecoder;
use skep_types::shortcuts::Shortcut;
use skep_types::{Batch, Error, QueryContext, Result};

use super::ipc;
use crate::settings::SPILL_DIRECTORY;

const ZSTD_LEVEL: i32 = 1;
const LEAST_RATIO: usize = 8;
/// After a batch that was not worth compressing, so many are not tried.
const UNTRIED: usize = 63;

pub struct SpillFile {
    file: File,
    directory: PathBuf,
    length: AtomicU64,
    untried: AtomicUsize,
}

impl SpillFile {
    pub fn create(context: &QueryContext) -> Result<Self> {
        let directory = match context.settings.text(&SPILL_DIRECTORY) {
            "" => context.host.temp_folder.clone(),
            path => context.host.absolute(path.as_ref())?,
        };
        let file = tempfile::tempfile_in(&directory).map_err(|cause| failure(&directory, cause))?;
        Ok(Self { file, directory, length: 0.into(), untried: 0.into() })
    }

    pub(crate) fn length(&self) -> u64 {
        self.length.load(Ordering::Relaxed)
    }

    pub fn write(&self, batch: &Batch) -> Result<Range<u64>> {
        let plain = ipc::encode(batch)?;
        let length = plain.len();
        let (mut bytes, length) = self.compressed(&plain).map_or((plain, 0), |own| (own, length));
        bytes.extend(length.to_ne_bytes());
        let start = self.length.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.file.write_all_at(&bytes, start).map_err(|cause| failure(&self.directory, cause))?;
        Ok(start..start + bytes.len() as u64)
    }

    pub fn read(&self, range: Range<u64>) -> Result<Batch> {
        let mut bytes = MutableBuffer::from_len_zeroed((range.end - range.start) as usize);
        let read = self.file.read_exact_at(&mut bytes, range.start);
        read.map_err(|cause| failure(&self.directory, cause))?;
        let (stored, length) = bytes.split_last_chunk().unwrap_or((&[], &[0; _]));
        let (end, length) = (stored.len(), usize::from_ne_bytes(*length));
        bytes.truncate(end);
        if length > 0 {
            let stored = std::mem::replace(&mut bytes, MutableBuffer::from_len_zeroed(length));
            zstd::bulk::decompress_to_buffer(&stored, &mut bytes).map_err(Error::internal)?;
        }
        // SAFETY: these are valid arrays that this process wrote, to a file that no other can open.
        let decoder = unsafe { StreamDecoder::new().with_skip_validation(true) };
        ipc::decode_with(decoder, bytes.into())
    }

    fn compressed(&self, plain: &[u8]) -> Option<Vec<u8>> {
        let one_fewer = |count: usize| count.checked_sub(1);
        let is_skipped = self.untried.try_update(Ordering::Relaxed, Ordering::Relaxed, one_fewer);
        if is_skipped.is_ok() || !Shortcut::CompressedSpills.is_on() {
            return None;
        }
        let bytes = zstd::bulk::compress(plain, ZSTD_LEVEL).ok()?;
        let pays = bytes.len() * LEAST_RATIO <= plain.len();
        self.untried.store(if pays { 0 } else { UNTRIED }, Ordering::Relaxed);
        pays.then_some(bytes)
    }
}

fn failure(directory: &std::path::Path, cause: std::io::Error) -> Error {
    let remedy = format!("{cause}; set {} to a folder with room", SPILL_DIRECTORY.key);
    Error::file("spill to", directory, remedy)
}
