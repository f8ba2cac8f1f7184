//! Columns in the form in which they are compared, hashed and sorted.
//!
//! Every type reduces to signed integers of one of three widths, or to bytes, with the order that
//! Hive gives the type. So grouping, joining and sorting each need four kernels, not twenty.

mod compare;
mod digits;
mod hash;
mod order;
mod view;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, BooleanArray};
use arrow::buffer::{Buffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::{DataType, Float32Type, Float64Type, Int8Type, Int16Type};
use arrow::row::{RowConverter, SortField};
use skep_types::encoded::Encoded;
use skep_types::gather::null_rows;
use skep_types::simd::{test_each, vectorized};
use skep_types::{Batch, Result};

use crate::kernels::{fixed_width, gather_bits, gather_values, value_buffer};

pub use compare::{compare, views_equal};
pub use digits::{Leading, leading_digits};
pub use hash::{hash_rows, partition_of, task_of};
pub use order::{Direction, SortKeys, ordinals};
pub use view::{each_by_length, view_bytes};

#[derive(Clone)]
pub struct Key {
    pub values: Values,
    /// Present only if some row is NULL. The value of such a row is arbitrary.
    pub nulls: Option<NullBuffer>,
}

#[derive(Clone)]
pub enum Values {
    Narrow(ScalarBuffer<i32>),
    Long(ScalarBuffer<i64>),
    Wide(ScalarBuffer<i128>),
    /// Arrow's views, and the buffers that the long ones point into.
    Bytes(ScalarBuffer<u128>, Arc<[Buffer]>),
}

/// Runs `$integers` for any of the three widths, or else the other arm.
macro_rules! by_width {
    ($values:expr, $name:ident => $integers:expr, $bytes:pat => $otherwise:expr) => {
        match $values {
            $crate::keys::Values::Narrow($name) => $integers,
            $crate::keys::Values::Long($name) => $integers,
            $crate::keys::Values::Wide($name) => $integers,
            $bytes => $otherwise,
        }
    };
}

impl Key {
    pub fn new(array: &dyn Array) -> Result<Self> {
        let narrow = |values: Vec<i32>| Values::Narrow(values.into());
        let bytes = |array: BinaryViewArray| {
            let (views, buffers, _) = array.into_parts();
            Values::Bytes(views, buffers)
        };
        let values = match array.data_type() {
            DataType::Boolean => {
                narrow(array.as_boolean().values().iter().map(i32::from).collect())
            }
            DataType::Int8 => narrow(
                array.as_primitive::<Int8Type>().values().iter().map(|&v| v.into()).collect(),
            ),
            DataType::Int16 => narrow(
                array.as_primitive::<Int16Type>().values().iter().map(|&v| v.into()).collect(),
            ),
            DataType::Float32 => {
                let values = array.as_primitive::<Float32Type>().values();
                Values::Long(values.iter().map(|&value| double_ordinal(value.into())).collect())
            }
            DataType::Float64 => {
                let values = array.as_primitive::<Float64Type>().values();
                Values::Long(values.iter().map(|&value| double_ordinal(value)).collect())
            }
            ty => match (ty.primitive_width(), array.as_binary_view_opt().cloned()) {
                (Some(4), _) => Values::Narrow(value_buffer(array).into()),
                (Some(8), _) => Values::Long(value_buffer(array).into()),
                (Some(_), _) => Values::Wide(value_buffer(array).into()),
                (None, Some(text)) => bytes(text),
                (None, None) => {
                    let rows = converter(ty)?.convert_columns(&[array.slice(0, array.len())])?;
                    bytes(BinaryViewArray::from_iter_values(rows.iter().map(|row| row.data())))
                }
            },
        };
        Ok(Self { values, nulls: array.nulls().filter(|nulls| nulls.null_count() > 0).cloned() })
    }

    /// The keys at these positions of a batch.
    pub fn all(batch: &Batch, positions: &[usize]) -> Result<Vec<Self>> {
        positions.iter().map(|&position| Self::new(&batch.columns[position])).collect()
    }

    pub fn of_encoded(columns: &[Encoded]) -> Result<Vec<Self>> {
        columns.iter().map(|column| Self::new(&column.to_array()?)).collect()
    }

    /// The array that this was made from. Its views, if any, are of values of `ty`.
    pub fn into_array(self, ty: &DataType) -> Result<ArrayRef> {
        let Self { values, nulls } = self;
        let buffer = match (values, ty) {
            (Values::Narrow(values), DataType::Boolean) => {
                return Ok(Arc::new(BooleanArray::new(test_each(&values, |v| v != 0), nulls)));
            }
            (Values::Narrow(values), DataType::Int8) => values.iter().map(|&v| v as i8).collect(),
            (Values::Narrow(values), DataType::Int16) => values.iter().map(|&v| v as i16).collect(),
            (Values::Long(values), DataType::Float32) => {
                values.iter().map(|&value| ordinal_double(value) as f32).collect()
            }
            (Values::Long(values), DataType::Float64) => {
                values.iter().map(|&value| ordinal_double(value)).collect()
            }
            (Values::Bytes(views, buffers), _) => return bytes_to_array(views, buffers, nulls, ty),
            (values, _) => by_width!(values, values => values.into_inner(), _ => unreachable!()),
        };
        fixed_width(ty, buffer, nulls)
    }

    pub fn len(&self) -> usize {
        by_width!(&self.values, values => values.len(), Values::Bytes(views, _) => views.len())
    }

    pub fn is_valid(&self, row: usize) -> bool {
        self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))
    }

    pub fn gather(&self, rows: &[u32]) -> Self {
        let values = match &self.values {
            Values::Narrow(values) => Values::Narrow(gather_values(values, rows).into()),
            Values::Long(values) => Values::Long(gather_values(values, rows).into()),
            Values::Wide(values) => Values::Wide(gather_values(values, rows).into()),
            Values::Bytes(views, data) => {
                Values::Bytes(gather_values(views, rows).into(), data.clone())
            }
        };
        let nulls = self.nulls.as_ref().map(|n| NullBuffer::new(gather_bits(n.inner(), rows)));
        Self { values, nulls: nulls.filter(|nulls| nulls.null_count() > 0) }
    }

    pub fn slice(&self, start: usize, rows: usize) -> Self {
        let values = match &self.values {
            Values::Narrow(values) => Values::Narrow(values.slice(start, rows)),
            Values::Long(values) => Values::Long(values.slice(start, rows)),
            Values::Wide(values) => Values::Wide(values.slice(start, rows)),
            Values::Bytes(views, data) => Values::Bytes(views.slice(start, rows), data.clone()),
        };
        let nulls = self.nulls.as_ref().map(|nulls| nulls.slice(start, rows));
        Self { values, nulls: nulls.filter(|nulls| nulls.null_count() > 0) }
    }

    /// Calls `visit` with each row that is NULL.
    pub fn for_each_null(&self, visit: impl FnMut(usize)) {
        if let Some(nulls) = &self.nulls {
            null_rows(nulls).for_each(visit);
        }
    }

    /// The least and greatest value of a key of at most 64 bits, unless every row is NULL.
    pub fn range(&self) -> Option<(i64, i64)> {
        match &self.values {
            Values::Narrow(values) => range(values, self.nulls.as_ref()),
            Values::Long(values) => range(values, self.nulls.as_ref()),
            _ => None,
        }
    }
}

fn range<T: Copy + Ord + Into<i64>>(
    values: &[T],
    nulls: Option<&NullBuffer>,
) -> Option<(i64, i64)> {
    let first = values[nulls.map_or(Some(0), |nulls| nulls.valid_indices().next())?..].first()?;
    let (low, high) = vectorized(
        #[inline(always)]
        || {
            let widen = |(low, high): (T, T), value: T| (low.min(value), high.max(value));
            let Some(nulls) = nulls else {
                return values.iter().copied().fold((*first, *first), widen);
            };
            let chunks = nulls.inner().bit_chunks();
            let mut range = (*first, *first);
            for (values, valid) in values.chunks(64).zip(chunks.iter_padded()) {
                for (bit, value) in values.iter().enumerate() {
                    range = widen(range, if valid >> bit & 1 != 0 { *value } else { *first });
                }
            }
            range
        },
    );
    Some((low.into(), high.into()))
}

/// As Hive compares doubles: the two zeros are equal, and NaN equals itself and is the greatest.
fn double_ordinal(value: f64) -> i64 {
    flip_negative((if value.is_nan() { f64::NAN } else { value + 0.0 }).to_bits() as i64)
}

fn ordinal_double(ordinal: i64) -> f64 {
    f64::from_bits(flip_negative(ordinal) as u64)
}

fn flip_negative(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

fn converter(ty: &DataType) -> Result<RowConverter> {
    Ok(RowConverter::new(vec![SortField::new(ty.clone())])?)
}

fn bytes_to_array(
    views: ScalarBuffer<u128>,
    buffers: Arc<[Buffer]>,
    nulls: Option<NullBuffer>,
    ty: &DataType,
) -> Result<ArrayRef> {
    if ty.is_nested() {
        // The bytes of a NULL row encode a NULL.
        let converter = converter(ty)?;
        let parser = converter.parser();
        let rows = views.iter().map(|view| parser.parse(view_bytes(view, &buffers)));
        return Ok(converter.convert_rows(rows)?.remove(0));
    }
    // SAFETY: the views were copied from valid arrays of this type, with their bytes.
    Ok(Arc::new(unsafe { BinaryViewArray::new_unchecked(views, buffers, nulls) }))
}
