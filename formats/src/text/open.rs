//! Opens a text file from its start, and finds the number of a line in it.

use std::io::{self, BufRead, BufReader};

use skep_store::StoredFile;

use super::lines::{BYTE_ORDER_MARK, Blocks, Terminator};
use crate::codec::{BLOCK_BYTES, Codec};

pub type Text = Box<dyn BufRead + Send>;

/// The decompressed content of a file.
pub fn open_text(path: &StoredFile) -> io::Result<Text> {
    let file = path.stream()?;
    let length = file.length()?.min(BLOCK_BYTES as u64) as usize;
    match Codec::of_file(&path.path).filter(|_| length > 0) {
        Some(codec) => {
            let stored = BufReader::with_capacity(length.min(BLOCK_BYTES / 2), file);
            codec.reader(stored, BLOCK_BYTES.min(length * 16))
        }
        None => Ok(Box::new(BufReader::with_capacity(length.max(1), file))),
    }
}

/// The number of the line that starts at `offset`. This reads the file again, so that a scan that
/// finds nothing wrong need not number its lines.
pub fn line_number(path: &StoredFile, terminator: &Terminator, offset: u64) -> io::Result<usize> {
    let mut blocks = Blocks::new(io::Read::take(open_text(path)?, offset), terminator.clone(), 0);
    let mut line = 1;
    while let Some(block) = blocks.next(BLOCK_BYTES / 2)? {
        let text = block.text();
        line += terminator.count(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text));
    }
    Ok(line)
}

pub fn describe_place(path: &StoredFile, terminator: &Terminator, offset: u64) -> String {
    line_number(path, terminator, offset)
        .map_or_else(|_| format!("byte {offset}"), |line| format!("line {line}"))
}
