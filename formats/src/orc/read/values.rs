//! Decodes the values of a column of a primitive type. NULLs have none.

use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::Buffer;
use skep_types::decimal::{self, Shape};
use skep_types::simd::vectorized;
use skep_types::text::without_padding;
use skep_types::{Error, HiveType, Result, time};

use crate::kernels::{self, unpack_varints};
use crate::orc::clock::Clock;
use crate::orc::runs::{Bits, Runs};
use crate::orc::stream::{Stream, corrupt};
use crate::varint;

pub enum Values {
    Booleans(Bits),
    Bytes(Runs<u8>),
    Integers(Runs<i64>),
    Floats(Stream),
    Decimals { digits: Stream, scales: Runs<i64>, shape: Shape },
    Timestamps { seconds: Runs<i64>, nanos: Runs<i64>, clock: Clock },
    Strings { bytes: Stream, lengths: Runs<i64> },
}

impl Values {
    /// The next `count` values, which are of type `ty`.
    pub fn read(&mut self, count: usize, ty: &HiveType) -> Result<ArrayRef> {
        Ok(match self {
            Self::Booleans(bits) => Arc::new(BooleanArray::new(bits.read(count)?, None)),
            Self::Bytes(bytes) => {
                Arc::new(Int8Array::new(Buffer::from_vec(bytes.read(count)?).into(), None))
            }
            Self::Integers(runs) => match (runs.read(count)?, ty) {
                (wide, HiveType::BigInt) => Arc::new(Int64Array::from(wide)),
                (wide, HiveType::Int) => Arc::new(Int32Array::from(map(&wide, |v| v as i32))),
                (wide, HiveType::Date) => Arc::new(Date32Array::from(map(&wide, |v| v as i32))),
                (wide, _) => Arc::new(Int16Array::from(map(&wide, |v| v as i16))),
            },
            Self::Floats(stream) if *ty == HiveType::Float => {
                let bytes = stream.read(4 * count)?;
                Arc::new(Float32Array::from(map(bytes.as_chunks().0, f32::from_le_bytes)))
            }
            Self::Floats(stream) => {
                let bytes = stream.read(8 * count)?;
                Arc::new(Float64Array::from(map(bytes.as_chunks().0, f64::from_le_bytes)))
            }
            Self::Decimals { digits, scales, shape } => {
                decimals(digits, &scales.read(count)?, *shape)?
            }
            Self::Timestamps { seconds, nanos, clock } => {
                let times = clock.read(&seconds.read(count)?, &nanos.read(count)?);
                time::nanos_array(
                    times.ok_or_else(|| corrupt("a timestamp is out of range"))?.into(),
                )
            }
            Self::Strings { bytes, lengths } => {
                let lengths = lengths.read(count)?;
                let array = kernels::views(bytes.read(total(&lengths)?)?, &lengths);
                let HiveType::Char(_) = ty else { return Ok(array) };
                let padded = (0..count).map(|row| array.as_binary_view().value(row));
                Arc::new(BinaryViewArray::from_iter_values(padded.map(without_padding)))
            }
        })
    }
}

#[inline(always)]
fn map<T: Copy, U: Copy + Default>(values: &[T], convert: impl Fn(T) -> U) -> Vec<U> {
    let mut converted = vec![U::default(); values.len()];
    vectorized(
        #[inline(always)]
        || converted.iter_mut().zip(values).for_each(|(slot, &value)| *slot = convert(value)),
    );
    converted
}

/// Whether all the values are from `least` to `most`.
pub fn all_within(values: &[i64], least: i64, most: i64) -> bool {
    let outside = |v: i64| v.wrapping_sub(least) | most.wrapping_sub(v);
    vectorized(
        #[inline(always)]
        || values.iter().fold(0, |signs, &value| signs | outside(value)) >= 0,
    )
}

/// The sum of the lengths of some strings or lists.
pub fn total(lengths: &[i64]) -> Result<usize> {
    if !all_within(lengths, 0, i32::MAX.into()) {
        return Err(corrupt("a length is out of range"));
    }
    let too_long = |_| Error::execution("it is corrupt, or a few of its rows take over 2 GB");
    Ok(i32::try_from(lengths.iter().sum::<i64>()).map_err(too_long)? as usize)
}

/// Each decimal has its own scale. What does not fit `shape` is NULL.
fn decimals(stream: &mut Stream, scales: &[i64], shape: Shape) -> Result<ArrayRef> {
    let (mut digits, mut long_ones) = (Vec::with_capacity(scales.len() + 8), Vec::new());
    while digits.len() < scales.len() {
        let used = unpack_varints(stream.peek(64)?, scales.len() - digits.len(), &mut digits);
        stream.consume(used);
        if used == 0 {
            long_ones.push((digits.len(), stream.decode(19, varint::read_wide)?));
            digits.push(0);
        }
    }
    let scale = i64::from(shape.scale);
    if shape.is_narrow() && long_ones.is_empty() {
        let most = decimal::pow10(shape.precision) as i64 - 1;
        if all_within(scales, scale, scale) {
            if all_within(&digits, -most, most) {
                return Ok(decimal::narrow_array(digits, None, shape));
            }
        } else if all_within(scales, 0, scale) {
            // Hive leaves out trailing zeros.
            let factor = |own: i64| decimal::pow10((scale - own) as u8) as i64;
            let scaled = digits.iter().zip(scales).map(|(v, &own)| v.saturating_mul(factor(own)));
            let scaled: Vec<i64> = scaled.collect();
            if all_within(&scaled, -most, most) {
                return Ok(decimal::narrow_array(scaled, None, shape));
            }
        }
    }
    let mut digits: Vec<i128> = digits.into_iter().map(i128::from).collect();
    long_ones.into_iter().for_each(|(index, value)| digits[index] = value);
    let values = digits.into_iter().zip(scales).map(|(value, &own)| {
        let exponent = scale.saturating_sub(own).clamp(-100, 100) as i32;
        let value = Some(value).filter(|&value| decimal::fits(value, HiveType::MAX_PRECISION))?;
        decimal::shift(value, exponent).filter(|&value| decimal::fits(value, shape.precision))
    });
    Ok(decimal::array(values, shape))
}
