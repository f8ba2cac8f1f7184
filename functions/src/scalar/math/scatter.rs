//! Random numbers and hashes, which scatter rows.

use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::{Float64Array, Int32Array, Int64Array};
use skep_types::function::{BoundScalar, Call};
use skep_types::hash::bucket_hashes;
use skep_types::{HiveType, Result};

use crate::arguments::Arguments;
use crate::declaration::{Declaration, VARIES, scalar};
use crate::kernel::{Column, null_aware, volatile};

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["rand"],
        "rand([seed])",
        "A random double from 0 up to 1. A seed fixes the sequence, which is that of Java.",
        ("rand()", VARIES),
        rand,
    ),
    scalar(
        &["hash"],
        "hash(a, ...)",
        "The hash that places rows in the buckets of a table of bucketing version 1.",
        ("hash('a', 1)", "3008"),
        |call| hash(call, 1),
    ),
    scalar(
        &["murmur_hash"],
        "murmur_hash(a, ...)",
        "The hash that places rows in the buckets of a table of bucketing version 2.",
        ("murmur_hash('a')", "1086686554"),
        |call| hash(call, 2),
    ),
];

fn hash(call: &Call, version: u8) -> Result<BoundScalar> {
    let (types, zone) = (call.types(), call.context.host.time_zone.clone());
    null_aware(call.types(), HiveType::Int, move |args, rows| {
        let columns = args.iter().map(|arg| arg.to_array(rows)).collect::<Result<Vec<_>>>()?;
        Ok(Arc::new(Int32Array::from(bucket_hashes(&columns, &types, rows, version, &zone))))
    })
}

fn rand(call: &Call) -> Result<BoundScalar> {
    // The threads draw from one sequence, or a seed would give each the same numbers.
    let generator = Arc::new(Mutex::new(None));
    null_aware(call.takes(&[HiveType::BigInt], 0)?, HiveType::Double, move |args, rows| {
        // Only the first row's seed counts, and NULL is zero.
        let seed = || match args.first() {
            Some(seeds) => Column::<Int64Array>::new(seeds).get(0).unwrap_or(0),
            None => fastrand::i64(..),
        };
        let mut generator = generator.lock().unwrap_or_else(PoisonError::into_inner);
        let next = |_| generator.get_or_insert_with(|| JavaRandom::new(seed())).next_double();
        Ok(Arc::new(Float64Array::from_iter_values((0..rows).map(next))))
    })
    .map(volatile)
}

/// The 48-bit linear congruential generator that `java.util.Random` specifies.
struct JavaRandom(u64);

impl JavaRandom {
    const MULTIPLIER: u64 = 0x5_DEEC_E66D;

    fn new(seed: i64) -> Self {
        Self(seed as u64 ^ Self::MULTIPLIER)
    }

    fn next_bits(&mut self, count: u32) -> u64 {
        self.0 = self.0.wrapping_mul(Self::MULTIPLIER).wrapping_add(11) % (1 << 48);
        self.0 >> (48 - count)
    }

    fn next_double(&mut self) -> f64 {
        (self.next_bits(26) << 27 | self.next_bits(27)) as f64 / (1u64 << 53) as f64
    }
}
