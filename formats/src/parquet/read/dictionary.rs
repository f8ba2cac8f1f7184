//! A chunk's dictionary, whose values are decoded only if enough of them are wanted.

use std::sync::OnceLock;

use arrow::array::{ArrayRef, new_null_array};
use arrow::buffer::Buffer;
use skep_types::{BATCH_ROWS, QueryContext, Result};

use super::leaf::LeafType;
use super::plain::Plain;
use crate::Predicate;
use crate::kernels::gather;
use crate::parquet::schema::Physical;
use crate::parquet::thrift::corrupt;

pub struct Dictionary {
    plain: Buffer,
    pub length: usize,
    values: OnceLock<Result<ArrayRef>>,
}

impl Dictionary {
    pub fn new(plain: Buffer, length: usize, physical: Physical) -> Result<Self> {
        if length > plain.len() / physical.width().unwrap_or(4) {
            return Err(corrupt("a dictionary has too few values"));
        }
        Ok(Self { plain, length, values: OnceLock::new() })
    }

    /// All of them, in the table's type.
    pub fn values(&self, ty: &LeafType, context: &QueryContext) -> Result<&ArrayRef> {
        let values =
            self.values.get_or_init(|| decode(self.plain.clone(), self.length, ty, context));
        values.as_ref().map_err(Clone::clone)
    }

    /// As [`gather`], without decoding the other values.
    pub fn take_few(
        &self,
        ty: &LeafType,
        context: &QueryContext,
        codes: &[u32],
        nullable: bool,
    ) -> Result<ArrayRef> {
        let width = ty.physical.width().filter(|_| self.values.get().is_none());
        let Some(width) = width else { return gather(self.values(ty, context)?, codes, nullable) };
        let mut plain = Vec::<u8>::with_capacity(codes.len() * width);
        let positions = codes.iter().map(|&code| match code as usize {
            code if code < self.length => {
                plain.extend(&self.plain[code * width..][..width]);
                (plain.len() / width - 1) as u32
            }
            _ => u32::MAX,
        });
        let positions: Vec<u32> = positions.collect();
        let count = plain.len() / width;
        gather(&decode(Buffer::from_vec(plain), count, ty, context)?, &positions, nullable)
    }
}

fn decode(plain: Buffer, count: usize, ty: &LeafType, context: &QueryContext) -> Result<ArrayRef> {
    ty.convert(Plain::new(plain, ty.physical).read(count, &ty.stored)?, context)
}

/// What a predicate says of each code of a dictionary.
pub struct Verdicts {
    /// A bit for each value, and then one for NULL.
    pub bitmap: Vec<u64>,
    pub none_pass: bool,
}

impl Verdicts {
    /// `None` if the predicate fails on a value, which perhaps no row that it must test has.
    pub fn new(predicate: &dyn Predicate, dictionary: &ArrayRef, nullable: bool) -> Option<Self> {
        let length = dictionary.len();
        let mut bitmap = Vec::with_capacity(length / 64 + 1);
        for start in (0..length).step_by(BATCH_ROWS) {
            let values = dictionary.slice(start, BATCH_ROWS.min(length - start));
            let passed = predicate.evaluate(&[values]).ok()?;
            bitmap.extend(passed.bit_chunks().iter_padded().take(passed.len().div_ceil(64)));
        }
        bitmap.resize(length / 64 + 1, 0);
        if nullable {
            let null = predicate.evaluate(&[new_null_array(dictionary.data_type(), 1)]).ok()?;
            bitmap[length / 64] |= u64::from(null.value(0)) << (length % 64);
        }
        Some(Self { none_pass: bitmap.iter().all(|&word| word == 0), bitmap })
    }
}
