//! Which files, and how much of each, decide the columns and their types.

use skep_store::StoredFile;
use skep_types::Place;

use crate::codec::Codec;
use crate::file_options::{FileOptions, Sample};

/// Text up to this size is examined whole.
const WHOLE_BYTES: u64 = 8 << 20;
/// Of more, this much is taken from the starts of a few files.
const SAMPLE_BYTES: usize = 2 << 20;
const SAMPLE_FILES: usize = 16;
/// Opening more local files than this takes too long, however small they are.
const WHOLE_FILES: usize = 256;
const TYPICAL_COMPRESSION: u64 = 4;

/// What is still to be examined of one file.
#[derive(Clone, Copy)]
pub struct Share {
    bytes: usize,
    pub rows: usize,
}

impl Share {
    pub const NONE: Self = Self { bytes: 0, rows: 0 };
    const ALL: Self = Self { bytes: usize::MAX, rows: usize::MAX };

    pub fn is_spent(self) -> bool {
        self.bytes == 0 || self.rows == 0
    }

    pub fn spend(&mut self, bytes: usize, rows: usize) {
        *self =
            Self { bytes: self.bytes.saturating_sub(bytes), rows: self.rows.saturating_sub(rows) };
    }
}

/// About how long a file's text is.
pub fn text_bytes(file: &skep_dag::DataFile) -> u64 {
    file.bytes * if Codec::of_file(&file.path).is_some() { TYPICAL_COMPRESSION } else { 1 }
}

/// All the files, those with a share first. The others are read only to settle an ambiguity.
pub fn shares<'a>(files: &'a [StoredFile], options: &FileOptions) -> Vec<(&'a StoredFile, Share)> {
    let is_remote = files.iter().any(|file| file.path.is_remote());
    let is_small = files.iter().map(|file| text_bytes(file)).sum::<u64>() <= WHOLE_BYTES
        && files.len() <= if is_remote { SAMPLE_FILES } else { WHOLE_FILES };
    let is_whole = options.sample == Sample::All || options.sample == Sample::Usual && is_small;
    let step = if is_whole || options.union { 1 } else { files.len().div_ceil(SAMPLE_FILES) };
    let sampled = files.len().div_ceil(step);
    let share = match options.sample {
        Sample::Rows(rows) => Share { rows: rows.div_ceil(sampled).max(1), ..Share::ALL },
        Sample::All => Share::ALL,
        // A size that is known only roughly is no reason to read without an end.
        Sample::Usual if is_whole => Share { bytes: 2 * WHOLE_BYTES as usize, ..Share::ALL },
        Sample::Usual => Share { bytes: (SAMPLE_BYTES / sampled).max(1), ..Share::ALL },
    };
    let share_of = |(index, file)| (file, if index % step == 0 { share } else { Share::NONE });
    let mut shares: Vec<_> = files.iter().enumerate().map(share_of).collect();
    shares.sort_by_key(|(_, share)| share.is_spent());
    shares
}

/// What messages call the files.
pub fn described(files: &[StoredFile]) -> String {
    match files.len() {
        1 => files[0].shown(),
        count => format!("{} and {} more", files[0].shown(), count - 1),
    }
}
