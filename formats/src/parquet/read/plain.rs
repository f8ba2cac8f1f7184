//! Decodes plain values into arrays of the type that the file holds.

use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{Buffer, ScalarBuffer};
use arrow::datatypes::*;
use skep_types::lanes::padded;
use skep_types::simd::prefetch;
use skep_types::time::NANOS_PER_DAY;
use skep_types::{Error, HiveType, Result};

use crate::kernels::word_at;
use crate::parquet::schema::Physical;
use crate::parquet::table::JULIAN_EPOCH;
use crate::parquet::thrift::corrupt;

/// The longest string that lies within its view.
const INLINE_BYTES: usize = 12;
/// Each length leads to the next, so the processor does not load ahead by itself.
const AHEAD_BYTES: usize = 1 << 10;

#[derive(Clone)]
pub struct Plain {
    bytes: Buffer,
    physical: Physical,
    position: usize,
}

impl Plain {
    /// A boolean takes a byte here, as it does in statistics.
    pub fn new(bytes: Buffer, physical: Physical) -> Self {
        Self::at(bytes, 0, physical)
    }

    /// The values start at `position`, which is within the bytes.
    pub fn at(bytes: Buffer, position: usize, physical: Physical) -> Self {
        Self { bytes, physical, position }
    }

    /// All of them, read or not.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn unread(&self) -> usize {
        self.bytes.len() - self.position
    }

    pub fn physical(&self) -> Physical {
        self.physical
    }

    pub fn skip(&mut self, count: usize) -> Result<()> {
        match self.physical.width() {
            Some(width) => self.fixed(count, width).map(drop),
            None => {
                let (bytes, mut position) = (self.bytes.as_slice(), self.position);
                for _ in 0..count {
                    let length = bytes.get(position..).and_then(<[u8]>::first_chunk);
                    position += 4 + u32::from_le_bytes(*length.ok_or_else(too_short)?) as usize;
                }
                self.fixed(1, position - self.position).map(drop)
            }
        }
    }

    /// The next `count` values as `ty`, which is the physical type's own or the annotation's. An
    /// INT64 timestamp stays in its unit.
    pub fn read(&mut self, count: usize, ty: &HiveType) -> Result<ArrayRef> {
        let Some(width) = self.physical.width() else { return self.read_bytes(count, ty) };
        let bytes = self.fixed(count, width)?;
        let int32s = || bytes.as_chunks().0.iter().map(|bytes| i32::from_le_bytes(*bytes));
        let int64s = || bytes.as_chunks().0.iter().map(|bytes| i64::from_le_bytes(*bytes));
        let data_type = ty.carrier_type();
        Ok(match (self.physical, &data_type) {
            (Physical::Boolean, _) => {
                Arc::new(BooleanArray::new(bytes.iter().map(|&b| b != 0).collect(), None))
            }
            (Physical::Float, _) => array::<Float32Type>(self.natives(&bytes), data_type),
            (Physical::Double, _) => array::<Float64Type>(self.natives(&bytes), data_type),
            (Physical::Int32, DataType::Int32) => {
                array::<Int32Type>(self.natives(&bytes), data_type)
            }
            (Physical::Int32, DataType::Date32) => {
                array::<Date32Type>(self.natives(&bytes), data_type)
            }
            (Physical::Int32, DataType::Decimal64(..)) => {
                array::<Decimal64Type>(int32s().map(i64::from).collect(), data_type)
            }
            (Physical::Int32, _) => {
                array::<Decimal128Type>(int32s().map(i128::from).collect(), data_type)
            }
            (Physical::Int64, DataType::Int64) => {
                array::<Int64Type>(self.natives(&bytes), data_type)
            }
            (Physical::Int64, DataType::Decimal64(..)) => {
                array::<Decimal64Type>(self.natives(&bytes), data_type)
            }
            (Physical::Int64, _) => {
                array::<Decimal128Type>(int64s().map(i128::from).collect(), data_type)
            }
            (Physical::Int96, _) => array::<Decimal128Type>(
                bytes.as_chunks().0.iter().map(int96_nanos).collect(),
                data_type,
            ),
            (_, DataType::Decimal64(..)) if width <= 8 => {
                let value =
                    |index| word_at(&bytes, index * width).swap_bytes() as i64 >> (64 - 8 * width);
                array::<Decimal64Type>((0..count).map(value).collect(), data_type)
            }
            _ if ty.is_decimal() => decimals(bytes.chunks_exact(width), ty)?,
            _ => Arc::new(BinaryViewArray::from_iter_values(bytes.chunks_exact(width))),
        })
    }

    fn fixed(&mut self, count: usize, width: usize) -> Result<Buffer> {
        let fits = |&length: &usize| length <= self.bytes.len() - self.position;
        let length = count.checked_mul(width).filter(fits).ok_or_else(too_short)?;
        self.position += length;
        Ok(self.bytes.slice_with_length(self.position - length, length))
    }

    /// Shares the page only if `bytes` are all of it, lest a few values keep it alive.
    fn natives<T: ArrowNativeType>(&self, bytes: &Buffer) -> ScalarBuffer<T> {
        if bytes.len() == self.bytes.len() && bytes.as_ptr().cast::<T>().is_aligned() {
            return bytes.clone().into();
        }
        Buffer::from_slice_ref(bytes.as_slice()).into()
    }

    fn read_bytes(&mut self, count: usize, ty: &HiveType) -> Result<ArrayRef> {
        let (views, longest) = self.read_views(count).ok_or_else(too_short)?;
        let buffers = if longest > INLINE_BYTES { vec![self.bytes.clone()] } else { Vec::new() };
        // SAFETY: `read_views` gives only views that lie in `bytes`, inline ones padded with zeros.
        let binary = unsafe { BinaryViewArray::new_unchecked(views.into(), buffers, None) };
        if ty.is_decimal() { decimals(binary.bytes_iter(), ty) } else { Ok(Arc::new(binary)) }
    }

    /// The views of the next `count` values, and the greatest length.
    #[inline(never)]
    fn read_views(&mut self, count: usize) -> Option<(Vec<u128>, usize)> {
        let (bytes, mut position, mut longest) = (self.bytes.as_slice(), self.position, 0);
        if count > (bytes.len() - position) / 4 {
            return None;
        }
        let mut views = Vec::with_capacity(count);
        for _ in 0..count {
            // A view starts as a plain value does: with the length, and then the first bytes.
            let head = padded::<16>(bytes, position);
            let (low, high) = (word_at(&head, 0), word_at(&head, 8));
            let length = low as u32 as usize;
            prefetch(bytes, position + AHEAD_BYTES);
            let [kept_low, kept_high] = KEPT_OF_HEAD[length.min(INLINE_BYTES + 1)];
            let offset = (position as u64 + 4) << 32;
            let high = select_unpredictable(length > INLINE_BYTES, offset, high & kept_high);
            (longest, position) = (longest.max(length), position + 4 + length);
            views.push(u128::from(high) << 64 | u128::from(low & kept_low));
        }
        // A value that runs past the end leaves the position there too.
        self.position = Some(position).filter(|&end| end <= bytes.len())?;
        Some((views, longest))
    }
}

/// By length, the bits of a value's first two words that its view keeps. The last is for long ones.
static KEPT_OF_HEAD: [[u64; 2]; INLINE_BYTES + 2] = {
    let (mut masks, mut length) = ([[u64::MAX, 0]; INLINE_BYTES + 2], 0);
    while length <= INLINE_BYTES {
        let mask = u128::MAX >> (8 * (INLINE_BYTES - length));
        masks[length] = [mask as u64, (mask >> 64) as u64];
        length += 1;
    }
    masks
};

fn too_short() -> Error {
    corrupt("a page has too few values")
}

fn array<T: ArrowPrimitiveType>(values: ScalarBuffer<T::Native>, ty: DataType) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::new(values, None).with_data_type(ty))
}

fn int96_nanos(bytes: &[u8; 12]) -> i128 {
    let day = i64::from(word_at(bytes, 8) as i32) - JULIAN_EPOCH;
    i128::from(day) * i128::from(NANOS_PER_DAY) + i128::from(word_at(bytes, 0) as i64)
}

/// From big-endian two's complement.
fn decimals<'a>(values: impl Iterator<Item = &'a [u8]>, ty: &HiveType) -> Result<ArrayRef> {
    let &HiveType::Decimal { precision, .. } = ty else { unreachable!("the type is a decimal") };
    let limit = 10u128.pow(precision.into());
    let digits = values.map(|bytes| {
        let sign = if bytes.first().is_some_and(|&byte| byte > 127) { 255 } else { 0 };
        let (excess, bytes) = bytes.split_at(bytes.len().saturating_sub(16));
        let mut wide = [sign; 16];
        wide[16 - bytes.len()..].copy_from_slice(bytes);
        let value = i128::from_be_bytes(wide);
        let whole = excess.iter().all(|&byte| byte == sign) && (value < 0) == (sign != 0);
        (whole && value.unsigned_abs() < limit).then_some(value)
    });
    let digits = digits.collect::<Option<Vec<i128>>>();
    let digits = digits.ok_or_else(|| corrupt("a decimal has more digits than its type"))?;
    Ok(match precision > HiveType::NARROW_PRECISION {
        true => array::<Decimal128Type>(digits.into(), ty.carrier_type()),
        false => {
            array::<Decimal64Type>(digits.iter().map(|&v| v as i64).collect(), ty.carrier_type())
        }
    })
}
