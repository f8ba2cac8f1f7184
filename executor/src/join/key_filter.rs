//! What a scan may know of a join's build keys: a runtime filter.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::buffer::BooleanBuffer;
use parking_lot::Mutex;
use skep_formats::Bounds;
use skep_types::simd::test_each;
use skep_types::{HiveType, Result, Value};

use super::bitmap::{Bitmap, SharedWords};
use crate::kernels::{and_valid, set_rows};
use crate::keys::{Key, hash_rows};

/// Calls its argument with each array of the key's values, on several threads if there are several.
pub type EachArray<'a> = &'a dyn Fn(&(dyn Fn(&ArrayRef) -> Result<()> + Sync)) -> Result<()>;

pub struct KeyFilter {
    ty: HiveType,
    members: Members,
    range: Option<(i64, i64)>,
    /// All the values, if they are few.
    values: Option<Vec<Value>>,
    has_null: bool,
}

enum Members {
    Exact(Arc<Bitmap>),
    /// A Bloom filter in which a value's four bits share a word.
    Approximate(Vec<u64>),
}

impl KeyFilter {
    /// So many values are worth looking for one by one in a file's statistics.
    pub const FEW: usize = 32;

    /// `known` is the set of these values, if the join's table already has it as a bitmap.
    pub fn new(
        ty: &HiveType,
        rows: usize,
        each: EachArray,
        known: Option<&Arc<Bitmap>>,
        memory: usize,
    ) -> Result<Self> {
        let are_few = rows <= Self::FEW && !ty.is_floating() && !ty.is_complex();
        let (values, ranges) = (Mutex::new(Vec::new()), Mutex::new(Vec::new()));
        if known.is_none() || are_few {
            each(&|array| {
                if are_few {
                    let all = Value::all_from_array(array, ty).into_iter();
                    values.lock().extend(all.filter(|value| !value.is_null()));
                }
                let range = Key::new(array)?.range();
                ranges.lock().extend(range);
                Ok(())
            })?;
        }
        let range = ranges.into_inner().into_iter().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let members = if let Some(known) = known {
            Members::Exact(known.clone())
        } else if let Some(bitmap) = range.and_then(|range| Bitmap::for_range(range, rows, memory))
        {
            Members::Exact(Arc::new(bitmap.filled_by(|insert| each_valid(each, insert))?))
        } else {
            let length = (rows / 4).min(memory / 8).max(1);
            let words = SharedWords::from(vec![0; length]);
            each_valid(each, &|key| {
                for hash in hash_rows(std::slice::from_ref(key), key.len()) {
                    let (word, bits) = bloom_bits(hash, length);
                    words.set(word, bits);
                }
            })?;
            Members::Approximate(words.into())
        };
        let values = are_few.then(|| values.into_inner());
        Ok(Self { ty: ty.clone(), members, range, values, has_null: false })
    }

    /// For a join in which NULL matches NULL.
    pub fn matching_nulls(self, each: EachArray) -> Result<Self> {
        let has_null = Mutex::new(false);
        each(&|array| {
            *has_null.lock() |= array.null_count() > 0;
            Ok(())
        })?;
        Ok(Self { has_null: has_null.into_inner(), ..self })
    }

    pub fn memory(&self) -> usize {
        match &self.members {
            Members::Exact(bitmap) => bitmap.memory(),
            Members::Approximate(words) => 8 * words.len(),
        }
    }

    /// False only for rows that are not among the keys.
    pub fn test(&self, array: &ArrayRef) -> Result<BooleanBuffer> {
        let key = Key::new(array)?;
        let mask = match &self.members {
            Members::Exact(bitmap) => bitmap.contains(&key),
            Members::Approximate(words) => {
                test_each(&hash_rows(std::slice::from_ref(&key), key.len()), |hash| {
                    let (word, bits) = bloom_bits(hash, words.len());
                    words[word] & bits == bits
                })
            }
        };
        Ok(match &key.nulls {
            Some(nulls) if self.has_null => &mask | &!nulls.inner(),
            nulls => and_valid(mask, nulls.as_ref()),
        })
    }

    /// False only if no key lies within the bounds.
    pub fn overlaps(&self, bounds: &Bounds) -> bool {
        let (min, max) = (bounds.min.as_ref(), bounds.max.as_ref());
        if self.has_null && bounds.may_have_nulls {
            return true;
        }
        if !bounds.may_have_values {
            return false;
        }
        if let Some(values) = &self.values {
            return values
                .iter()
                .any(|v| min.is_none_or(|min| min <= v) && max.is_none_or(|max| v <= max));
        }
        let Some((low, high)) = min.and_then(Value::as_i128).zip(max.and_then(Value::as_i128))
        else {
            return true;
        };
        match &self.members {
            Members::Exact(bitmap) => bitmap.any_within(low, high),
            Members::Approximate(_) => self
                .range
                .is_none_or(|(least, greatest)| low <= greatest.into() && high >= least.into()),
        }
    }

    pub fn few_values(&self) -> Option<(&[Value], &HiveType)> {
        self.values.as_deref().filter(|_| !self.has_null).map(|values| (values, &self.ty))
    }
}

fn each_valid(each: EachArray, visit: &(dyn Fn(&Key) + Sync)) -> Result<()> {
    each(&|array| {
        let key = Key::new(array)?;
        visit(&key.nulls.as_ref().map(|nulls| key.gather(&set_rows(nulls.inner()))).unwrap_or(key));
        Ok(())
    })
}

#[inline(always)]
fn bloom_bits(hash: u64, words: usize) -> (usize, u64) {
    let bits = [0, 6, 12, 18].into_iter().fold(0, |bits, shift| bits | 1 << (hash >> shift & 63));
    ((((hash >> 32) * words as u64) >> 32) as usize, bits)
}
