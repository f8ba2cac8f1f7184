//! Snappy decompression for any processor.
//!
//! A decoder must know how long a tag is to find the next, and that chain limits its speed. Here a
//! vectorized loop first works out, for every byte of a block, how long a tag that began there would
//! be. Finding the next tag is then one load and one addition. A literal and a copy differ only in
//! where their bytes come from, so no branch tells them apart.

use std::hint::{cold_path, select_unpredictable};

use skep_types::simd::vectorized;

use super::snappy_stream::{OVERRUN, Stream, copy};
use super::words::page_buffer;

const BLOCK: usize = 2048;
/// Most tags are no longer.
const USUAL_BYTES: usize = 32;

/// A copy's offset is `base` plus the two bytes after the tag, under `mask`. A literal gets one that
/// passes the checks, and a tag that needs the slow way one that does not.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Tag {
    length: u16,
    mask: u16,
    base: u32,
}

static TAGS: [Tag; 256] = {
    let (mut tags, mut byte) = ([Tag { length: 1, mask: 0, base: 0 }; 256], 0);
    while byte < 256 {
        let upper = byte as u16 >> 2;
        match byte & 3 {
            0 if upper < 60 => {
                tags[byte] = Tag { length: upper + 1, mask: 0, base: OVERRUN as u32 }
            }
            1 => {
                tags[byte] =
                    Tag { length: (upper & 7) + 4, mask: 0xFF, base: (upper as u32 >> 3) << 8 }
            }
            2 => tags[byte] = Tag { length: upper + 1, mask: 0xFFFF, base: 0 },
            _ => {}
        }
        byte += 1;
    }
    tags
};

/// Decodes the tags in `input`. `None` unless they are valid and give `size` bytes.
pub fn decompress(input: &[u8], size: usize) -> Option<Vec<u8>> {
    let mut output = page_buffer(size + OVERRUN);
    let mut stream = Stream { input, read: 0, out: output.as_mut_ptr(), written: 0, size };
    let written = vectorized(
        #[inline(always)]
        move || {
            let mut steps = [0; BLOCK];
            while stream.read < input.len() {
                // A tag in the block has its first byte, and then as many as may be read.
                match (input.len() - stream.read).saturating_sub(1 + OVERRUN).min(BLOCK) {
                    0 => any_tag(&mut stream)?,
                    length => block(&mut stream, &mut steps[..length])?,
                }
            }
            Some(stream.written)
        },
    )?;
    // SAFETY: the first `written` bytes have been written.
    unsafe { output.set_len(written) };
    (written == size).then_some(output)
}

/// Decodes the tags that start within as many bytes as there are `steps`.
#[inline(always)]
fn block(stream: &mut Stream, steps: &mut [u8]) -> Option<()> {
    let (first, out) = (stream.read, stream.out);
    let input = &stream.input[first..first + steps.len() + 1 + OVERRUN];
    for (step, &tag) in steps.iter_mut().zip(input) {
        *step = if tag & 3 == 0 { (tag >> 2) + 2 } else { (tag & 3) + 1 };
    }
    let (mut place, mut written, roomy) = (0, stream.written, stream.size.saturating_sub(OVERRUN));
    while let Some(&step) = steps.get(place) {
        // SAFETY: `place` is in the block, after which the input has `1 + OVERRUN` bytes.
        let (at, word) = unsafe {
            let at = input.as_ptr().add(place);
            (at, u32::from_le_bytes(at.cast::<[u8; 4]>().read()) as usize)
        };
        let tag = TAGS[word & 0xFF];
        let (length, offset) =
            (tag.length as usize, (word >> 8 & tag.mask as usize) + tag.base as usize);
        if offset < length || offset > written || written > roomy {
            cold_path();
            (stream.read, stream.written) = (first + place, written);
            any_tag(stream)?;
            (place, written) = (stream.read - first, stream.written);
            continue;
        }
        // SAFETY: `written` is above zero, so `OVERRUN` bytes of the output are left. A literal has
        // as many in the input. A copy's source lies in what is written, and ends before its target.
        unsafe {
            let target = out.add(written);
            let source =
                select_unpredictable(word & 3 == 0, at.add(1), target.sub(offset).cast_const());
            copy::<USUAL_BYTES>(source, target);
            if length > USUAL_BYTES {
                cold_path();
                copy::<OVERRUN>(source, target);
            }
        }
        (place, written) = (place + usize::from(step), written + length);
    }
    (stream.read, stream.written) = (first + place, written);
    Some(())
}

#[inline(always)]
fn any_tag(stream: &mut Stream) -> Option<()> {
    // SAFETY: both places have `OVERRUN` bytes after any of the first `length`.
    stream.one_tag(|from, to, length| unsafe {
        let offset = to.offset_from_unsigned(from);
        if offset == 1 {
            return to.write_bytes(*from, OVERRUN);
        }
        // If the copy overlaps itself, each round doubles the bytes that there are to repeat.
        let mut done = 0;
        while done < length {
            copy::<OVERRUN>(from, to.add(done));
            done = 2 * done + offset;
        }
    })
}
