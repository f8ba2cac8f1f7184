//! Reads a column of plain whole numbers. Whatever is refused here goes to the full parsers.

use skep_types::simd;
use skep_types::text::plain_numbers::{POWERS_OF_TEN, ZEROS, value_and_flaws};

use super::Span;

/// What [`naturals`] gives for a cell that is not just 1 to 16 digits.
pub const REFUSED: u64 = u64::MAX;

/// Reads a whole column. The loads are kept apart from the arithmetic, which has no branch, so
/// that it runs on several cells at a time.
pub fn naturals(bytes: &[u8], spans: &[Span]) -> Vec<u64> {
    const LANES: usize = 64;
    let mut values = vec![REFUSED; spans.len()];
    let Some(last) = bytes.len().checked_sub(16) else { return values };
    simd::vectorized(
        #[inline(always)]
        || {
            let (mut highs, mut lows) = ([0; LANES], [0; LANES]);
            for (values, spans) in values.chunks_mut(LANES).zip(spans.chunks(LANES)) {
                for ((high, low), span) in highs.iter_mut().zip(&mut lows).zip(spans) {
                    let window = &bytes[(span.end as usize).wrapping_sub(16).min(last)..][..16];
                    let words = window.as_chunks().0;
                    (*high, *low) = (u64::from_le_bytes(words[0]), u64::from_le_bytes(words[1]));
                }
                for (((value, span), high), low) in
                    values.iter_mut().zip(spans).zip(&highs).zip(&lows)
                {
                    let bits = 8 * i64::from(span.end.wrapping_sub(span.start));
                    let top = |word: u64, bits: i64| {
                        (word ^ ZEROS) & !u64::MAX.unbounded_shr(bits.max(0) as u32)
                    };
                    let (high, high_flaws) = value_and_flaws(top(*high, bits - 64));
                    let (low, low_flaws) = value_and_flaws(top(*low, bits));
                    let is_plain = (high_flaws | low_flaws == 0)
                        & (bits > 0)
                        & (bits <= 128)
                        & (span.end >= 16);
                    *value = if is_plain {
                        u64::from(high as u32) * POWERS_OF_TEN[8] + low
                    } else {
                        REFUSED
                    };
                }
            }
        },
    );
    values
}

#[cfg(test)]
mod tests {
    use skep_types::text::plain_numbers::{double, integer};
    use skep_types::text::{Dialect, parse_double, parse_integer};

    use super::*;

    #[test]
    fn what_is_read_here_is_what_the_full_parsers_read() {
        let (mut random, mut read) = (fastrand::Rng::with_seed(7), 0);
        for _ in 0..200_000 {
            let alphabet: &[u8] = if random.bool() { b"0123456789" } else { b"0189..--/: e\xB1" };
            let mut bytes: Vec<u8> = (0..30).map(|_| *random.choice(alphabet).unwrap()).collect();
            bytes[random.usize(..30)] = b'.';
            let span = Span::new(random.usize(..15), random.usize(..=30));
            let text = span.of(&bytes).unwrap_or_default();
            if let [value] = naturals(&bytes, &[span])[..]
                && value != REFUSED
            {
                assert_eq!(Some(value as i64), parse_integer(text, Dialect::Stored));
                read += 1;
            }
            if let Some(value) = integer(&bytes, span.range()) {
                assert_eq!(Some(value), parse_integer(text, Dialect::Stored));
            }
            if let Some(value) = double(&bytes, span.range()) {
                assert_eq!(Some(value), parse_double(text));
                read += 1;
            }
        }
        assert!(read > 40_000);
    }
}
