//! A decoded chunk, in a form that is small and quick to pick rows from.
//!
//! Integers, dates and narrow decimals are kept as their distance from the least, and codes as they
//! are, both in as few whole bytes as they need. A scan is bound by the speed of memory.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::{Buffer, NullBuffer};
use arrow::datatypes::{ArrowNativeType, DataType};
use skep_types::Result;
use skep_types::encoded::{Coded, Dictionary, Encoded};
use skep_types::gather::{fixed_width, gather, gather_nulls, value_buffer};
use skep_types::simd::vectorized;

use crate::selection::Selection;

pub enum Kept {
    Plain(ArrayRef),
    Numbers {
        ty: DataType,
        least: i64,
        distances: Narrow,
        nulls: Option<NullBuffer>,
    },
    /// Each code plus one, so that NULL's is zero.
    Texts {
        dictionary: Dictionary,
        codes: Narrow,
        nullable: bool,
    },
}

pub enum Narrow {
    Bytes(Vec<u8>),
    Shorts(Vec<u16>),
    Words(Vec<u32>),
}

impl Narrow {
    fn new(numbers: impl Iterator<Item = u32>, largest: u32) -> Self {
        match largest {
            ..=0xFF => Self::Bytes(numbers.map(|number| number as u8).collect()),
            0x100..=0xFFFF => Self::Shorts(numbers.map(|number| number as u16).collect()),
            _ => Self::Words(numbers.collect()),
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Bytes(numbers) => numbers.len(),
            Self::Shorts(numbers) => 2 * numbers.len(),
            Self::Words(numbers) => 4 * numbers.len(),
        }
    }

    /// What `widen` makes of the selected rows from `start` on.
    #[inline(always)]
    fn take<T>(&self, start: usize, selection: &Selection, widen: impl Fn(u32) -> T) -> Vec<T> {
        let rows = start..start + selection.rows();
        match self {
            Self::Bytes(numbers) => take(&numbers[rows], selection, widen),
            Self::Shorts(numbers) => take(&numbers[rows], selection, widen),
            Self::Words(numbers) => take(&numbers[rows], selection, widen),
        }
    }
}

#[inline(always)]
fn take<N: Copy + Into<u32>, T>(
    numbers: &[N],
    selection: &Selection,
    widen: impl Fn(u32) -> T,
) -> Vec<T> {
    if !selection.is_all() {
        return selection
            .positions()
            .iter()
            .map(|&row| widen(numbers[row as usize].into()))
            .collect();
    }
    let mut values = Vec::with_capacity(numbers.len());
    vectorized(
        #[inline(always)]
        || {
            for (value, &number) in values.spare_capacity_mut().iter_mut().zip(numbers) {
                value.write(widen(number.into()));
            }
        },
    );
    // SAFETY: a value has been written for each number.
    unsafe { values.set_len(numbers.len()) };
    values
}

impl Kept {
    pub fn new(column: Encoded) -> Result<Self> {
        if let Encoded::Coded(Coded { dictionary, codes, nullable }) = column {
            let largest = dictionary.values().len() as u32;
            let codes = Narrow::new(codes.iter().map(|code| code.wrapping_add(1)), largest);
            return Ok(Self::Texts { dictionary, codes, nullable });
        }
        let array = column.to_array()?;
        let numbers = match array.data_type() {
            DataType::Int32 | DataType::Date32 => Self::of_numbers::<i32>(&array, u16::MAX.into()),
            DataType::Int64 | DataType::Decimal64(..) => Self::of_numbers::<i64>(&array, u32::MAX),
            _ => None,
        };
        Ok(numbers.unwrap_or_else(|| Self::Plain(without_waste(array))))
    }

    fn of_numbers<T: ArrowNativeType + Ord + Into<i64>>(
        array: &ArrayRef,
        widest: u32,
    ) -> Option<Self> {
        let buffer = value_buffer(array);
        let values = buffer.typed_data::<T>();
        let (least, greatest) = ((*values.iter().min()?).into(), (*values.iter().max()?).into());
        let largest =
            u32::try_from(i64::abs_diff(greatest, least)).ok().filter(|span| *span <= widest)?;
        let distances =
            Narrow::new(values.iter().map(|&value| (value.into() - least) as u32), largest);
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0).cloned();
        Some(Self::Numbers { ty: array.data_type().clone(), least, distances, nulls })
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Plain(array) => array.get_array_memory_size(),
            Self::Numbers { distances, nulls, .. } => {
                distances.bytes() + nulls.as_ref().map_or(0, |nulls| nulls.buffer().capacity())
            }
            Self::Texts { dictionary, codes, .. } => {
                codes.bytes() + dictionary.values().get_array_memory_size()
            }
        }
    }

    /// The selected ones of the rows from `start` on.
    pub fn take(&self, start: usize, selection: &Selection) -> Result<Encoded> {
        match self {
            Self::Plain(array) => {
                let rows = array.slice(start, selection.rows());
                Ok(Encoded::Plain(if selection.is_all() {
                    rows
                } else {
                    gather(&rows, selection.positions())?
                }))
            }
            Self::Numbers { ty, least, distances, nulls } => {
                let least = *least;
                let values = match ty.primitive_width() {
                    Some(4) => Buffer::from_vec(
                        distances.take(start, selection, |n| least as i32 + n as i32),
                    ),
                    _ => {
                        Buffer::from_vec(distances.take(start, selection, |n| least + i64::from(n)))
                    }
                };
                let mut nulls = nulls.as_ref().map(|nulls| nulls.slice(start, selection.rows()));
                if nulls.is_some() && !selection.is_all() {
                    nulls = gather_nulls(nulls.as_ref(), selection.positions());
                }
                fixed_width(ty, values, nulls).map(Encoded::Plain)
            }
            Self::Texts { dictionary, codes, nullable } => {
                let codes = codes.take(start, selection, |code| code.wrapping_sub(1)).into();
                Ok(Encoded::Coded(Coded {
                    dictionary: dictionary.clone(),
                    codes,
                    nullable: *nullable,
                }))
            }
        }
    }
}

/// Texts point into their pages, which may hold much else.
fn without_waste(array: ArrayRef) -> ArrayRef {
    let Some(texts) = array.as_binary_view_opt() else { return array };
    let held: usize = texts.data_buffers().iter().map(Buffer::capacity).sum();
    if held > texts.total_buffer_bytes_used() / 4 * 5 {
        std::sync::Arc::new(texts.gc())
    } else {
        array
    }
}
