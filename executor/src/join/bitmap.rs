//! A set of integers as one bit for each in their range.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use arrow::buffer::BooleanBuffer;
use skep_types::simd::{test_bits, vectorized};

use crate::keys::{Key, Values};
use crate::stripes::{self, Places};

/// A range this wide is always worth a bitmap. A wider one needs a value for so many of its bits.
const FREE_BITS: u64 = 1 << 23;
const BITS_PER_VALUE: u64 = 256;

pub struct Bitmap {
    least: i64,
    /// The last word is zero, and stands for everything out of range.
    words: Vec<u64>,
}

impl Bitmap {
    /// An empty set for `values` values in this range, unless they are too sparse for `memory`.
    pub fn for_range((least, greatest): (i64, i64), values: usize, memory: usize) -> Option<Self> {
        let most =
            FREE_BITS.max(BITS_PER_VALUE * values as u64).min(8 * memory as u64).min(1 << 31);
        let span = greatest.abs_diff(least);
        (span < most).then(|| Self { least, words: vec![0; span as usize / 64 + 2] })
    }

    pub fn memory(&self) -> usize {
        8 * self.words.len()
    }

    /// A set of the integers that `fill` gives, from any threads, to the function that it is lent.
    pub fn filled_by<E>(
        self,
        fill: impl FnOnce(&(dyn Fn(&Key) + Sync)) -> Result<(), E>,
    ) -> Result<Self, E> {
        let (least, words) = (self.least, SharedWords::from(self.words));
        fill(&|key| {
            let set = |value: i64| {
                let bit = value.wrapping_sub(least) as usize;
                words.set(bit / 64, 1 << (bit % 64));
            };
            match &key.values {
                Values::Narrow(values) => values.iter().for_each(|&value| set(value.into())),
                Values::Long(values) => values.iter().for_each(|&value| set(value)),
                _ => unreachable!("only integers have a range"),
            }
        })?;
        Ok(Self { least, words: words.into() })
    }

    /// The key has no NULL, and lies in the range.
    fn insert(&mut self, key: &Key) {
        let mut set = |value: i64| {
            let bit = value.wrapping_sub(self.least) as usize;
            self.words[bit / 64] |= 1 << (bit % 64);
        };
        match &key.values {
            Values::Narrow(values) => values.iter().for_each(|&value| set(value.into())),
            Values::Long(values) => values.iter().for_each(|&value| set(value)),
            _ => unreachable!("only integers have a range"),
        }
    }

    /// [`Self::insert`], on this many threads.
    pub fn insert_all(&mut self, key: &Key, threads: usize) {
        if threads == 1 {
            return self.insert(key);
        }
        let bits = Places::new(key.len(), threads, |start, bits| {
            map_integers(&key.slice(start, bits.len()), bits, |v| v.wrapping_sub(self.least) as u32)
        });
        let dealt = bits.deal(self.words.len(), 6);
        stripes::map(threads, dealt.stripes(&mut self.words), |(words, stripe)| {
            stripe.for_each(|_, bit| words[bit as usize / 64 - stripe.first] |= 1 << (bit % 64));
        });
    }

    /// The answer for a NULL is arbitrary.
    pub fn contains(&self, key: &Key) -> BooleanBuffer {
        let (least, words) = (self.least, &self.words[..]);
        let bit = move |value: i64| value.wrapping_sub(least) as u64;
        match &key.values {
            Values::Narrow(values) => test_bits(words, values, |value| bit(value.into())),
            Values::Long(values) => test_bits(words, values, bit),
            _ => unreachable!("only integers have a range"),
        }
    }

    /// Whether any member lies between `low` and `high`, both included.
    pub fn any_within(&self, low: i128, high: i128) -> bool {
        let bits = 64 * self.words.len() as i128;
        let bit = |value: i128| value.saturating_sub(self.least.into()).clamp(0, bits) as usize;
        let (start, end) = (bit(low), bit(high.saturating_add(1)));
        (start / 64..end.div_ceil(64)).any(|index| {
            let from_start = if index == start / 64 { u64::MAX << (start % 64) } else { u64::MAX };
            let before_end = if index == end / 64 { (1 << (end % 64)) - 1 } else { u64::MAX };
            self.words[index] & from_start & before_end != 0
        })
    }

    /// For each word, how many members come before it.
    pub fn prefix_counts(&self) -> Vec<u32> {
        let mut total = 0;
        let counts = self.words.iter().map(|word| {
            total += word.count_ones();
            total - word.count_ones()
        });
        vectorized(
            #[inline(always)]
            || counts.collect(),
        )
    }

    /// How many members are less than each value of `key`, which has only members.
    pub fn rank(&self, prefix_counts: &[u32], key: &Key, ranks: &mut [u32]) {
        let (least, words) = (self.least, &self.words[..prefix_counts.len()]);
        map_integers(
            key,
            ranks,
            #[inline(always)]
            move |value| {
                let bit = value.wrapping_sub(least) as usize;
                let before = words[bit / 64] & ((1 << (bit % 64)) - 1);
                prefix_counts[bit / 64] + before.count_ones()
            },
        );
    }
}

/// Words in which several threads set bits.
pub struct SharedWords(Vec<AtomicU64>);

impl SharedWords {
    #[inline(always)]
    pub fn set(&self, word: usize, bits: u64) {
        // Reading leaves the word in the other cores' caches.
        if self.0[word].load(Relaxed) & bits != bits {
            self.0[word].fetch_or(bits, Relaxed);
        }
    }
}

impl From<Vec<u64>> for SharedWords {
    fn from(words: Vec<u64>) -> Self {
        Self(words.into_iter().map(AtomicU64::new).collect())
    }
}

impl From<SharedWords> for Vec<u64> {
    fn from(words: SharedWords) -> Self {
        words.0.into_iter().map(AtomicU64::into_inner).collect()
    }
}

#[inline(always)]
fn map_integers(key: &Key, results: &mut [u32], map: impl Fn(i64) -> u32) {
    vectorized(
        #[inline(always)]
        || match &key.values {
            Values::Narrow(values) => {
                for (result, &value) in results.iter_mut().zip(&values[..]) {
                    *result = map(value.into());
                }
            }
            Values::Long(values) => {
                for (result, &value) in results.iter_mut().zip(&values[..]) {
                    *result = map(value);
                }
            }
            _ => unreachable!("only integers have a range"),
        },
    );
}
