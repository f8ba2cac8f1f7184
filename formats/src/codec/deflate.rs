//! Deflates and inflates whole buffers. The states are costly to set up, and a buffer may be as
//! small as one row, so each thread keeps its last.

use std::cell::RefCell;
use std::io;

use sirocco::Format;
use sirocco::deflate::{Encoder, Flush, Level, compress_bound};
use sirocco::inflate::Decoder;

/// With what it was made for.
type KeptEncoder = ((Format, Level), Box<Encoder>);

thread_local! {
    static ENCODER: RefCell<Option<KeptEncoder>> = const { RefCell::new(None) };
    static DECODER: RefCell<Option<Box<Decoder>>> = const { RefCell::new(None) };
}

pub fn deflate(format: Format, level: Level, bytes: &[u8]) -> Vec<u8> {
    let mut stored = vec![0; compress_bound(format, bytes.len())];
    let length = ENCODER.with_borrow_mut(|kept| {
        kept.take_if(|(way, _)| *way != (format, level));
        let (_, encoder) =
            kept.get_or_insert_with(|| ((format, level), Encoder::new(format, level).into()));
        let progress = encoder.compress(bytes, &mut stored, Flush::Finish);
        assert!(progress.done, "the buffer has room for any stream");
        progress.output.len()
    });
    stored.truncate(length);
    stored.shrink_to_fit();
    stored
}

/// Appends the stream at the front of `stored`, and moves past it. False if it holds more than
/// `most` bytes.
pub fn inflate(
    format: Format,
    stored: &mut &[u8],
    most: usize,
    out: &mut Vec<u8>,
) -> io::Result<bool> {
    /// More than the longest match, so that a stream of `most` bytes ends before it is full.
    const SPARE: usize = 512;
    DECODER.with_borrow_mut(|kept| {
        kept.take_if(|decoder| decoder.format() != format);
        let decoder = kept.get_or_insert_with(|| Decoder::new(format).into());
        decoder.reset();
        let (start, mut length, mut room) = (out.len(), 0, 4 * stored.len());
        loop {
            out.resize(start + room.min(most) + SPARE, 0);
            let progress = decoder.decompress(stored, &mut out[start..], true)?;
            (*stored, length) = (&stored[progress.consumed..], length + progress.output.len());
            if progress.done || room >= most {
                let is_whole = progress.done && length <= most;
                out.truncate(start + length);
                return Ok(is_whole);
            }
            room = 2 * room + SPARE;
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inflates_up_to_the_limit_and_no_further() {
        for (format, length) in [(Format::Zlib, 0), (Format::Deflate, 9), (Format::Gzip, 300_000)] {
            let bytes: Vec<u8> = (0..length).map(|at| (at / 1000) as u8).collect();
            let stored = [deflate(format, Level::DEFAULT, &bytes), vec![7]].concat();
            let (mut rest, mut out) = (&stored[..], vec![1]);
            assert!(inflate(format, &mut rest, length, &mut out).unwrap());
            assert_eq!((rest, &out[1..]), (&[7][..], &bytes[..]));
            for most in [length / 2, length.saturating_sub(1)].into_iter().filter(|_| length > 0) {
                assert!(!inflate(format, &mut &stored[..], most, &mut out).unwrap());
            }
            assert!(inflate(format, &mut &stored[..stored.len() - 2], length, &mut out).is_err());
        }
    }
}
