//! Reads the files of `lzop` and of Hadoop's LzopCodec.

use std::io::{self, BufRead, Read};

use super::blocks::{Chunks, LZO, expand_chunk, read_bytes, read_size};

const MAGIC: &[u8] = b"\x89LZO\0\r\n\x1A\n";
type Checksum = fn(&[u8]) -> u32;
/// The flags that ask for a checksum of a block's text, and how to compute each.
const CHECKSUMS: [(usize, Checksum); 2] =
    [(0x1, |bytes| zlib_rs::adler32::adler32(1, bytes)), (0x100, crc32fast::hash)];
/// The flags that ask for a checksum of a compressed block.
const STORED_CHECKSUMS: usize = 0x2 | 0x200;
const EXTRA_FIELD_OR_FILTER: usize = 0x40 | 0x800;

pub fn reader(mut stored: impl BufRead) -> impl Read {
    let mut flags_of_file = None;
    Chunks::new(move || {
        let flags = match flags_of_file {
            Some(flags) => flags,
            None if stored.fill_buf()?.is_empty() => return Ok(None),
            None => read_header(&mut stored)?,
        };
        let size = read_size(&mut stored)?;
        // An empty block ends a file, which another may follow.
        flags_of_file = (size > 0).then_some(flags);
        if size == 0 { Ok(Vec::new()) } else { read_block(&mut stored, size, flags) }.map(Some)
    })
}

/// Gives the flags.
fn read_header(stored: &mut dyn Read) -> io::Result<usize> {
    let start = read_bytes(stored, MAGIC.len() + 8)?;
    let flags = read_size(stored)?;
    let is_known = start.starts_with(MAGIC) && start[MAGIC.len()..] >= b"\x09\x40"[..];
    if !is_known || flags & EXTRA_FIELD_OR_FILTER != 0 {
        return Err(io::Error::other("not a header that lzop writes by default"));
    }
    // The mode and the time, the length of the name, the name, and a checksum.
    let name_bytes = read_bytes(stored, 13)?[12];
    read_bytes(stored, usize::from(name_bytes) + 4).map(|_| flags)
}

fn read_block(stored: &mut dyn Read, size: usize, flags: usize) -> io::Result<Vec<u8>> {
    let stored_size = read_size(stored)?;
    let checksums = CHECKSUMS.iter().filter(|(flag, _)| flags & flag != 0);
    let checksums = checksums
        .map(|(_, compute)| Ok((compute, read_size(stored)?)))
        .collect::<io::Result<Vec<_>>>()?;
    let block = if stored_size < size {
        read_bytes(stored, 4 * (flags & STORED_CHECKSUMS).count_ones() as usize)?;
        expand_chunk(&read_bytes(stored, stored_size)?, size, LZO)?
    } else {
        read_bytes(stored, stored_size)?
    };
    match block.len() == size
        && checksums.iter().all(|(compute, sum)| compute(&block) as usize == *sum)
    {
        true => Ok(block),
        false => Err(io::Error::other("checksum mismatch in compressed data")),
    }
}
