//! Decodes cells of text as values that are not complex.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::NullBuffer;
use arrow::datatypes::*;
use jiff::tz::TimeZone;
use skep_types::decimal::Shape;
use skep_types::shortcuts::Shortcut;
use skep_types::text::{
    Dialect, parse_column, parse_decimal, parse_double, parse_integer, parse_timestamp,
    plain_numbers,
};
use skep_types::{HiveType, Result, simd};

use super::contract::Misfits;
use super::loss::Loss;
use super::numbers;
use super::strings::strings;
use super::table::Table;
use super::timestamps::TimestampFormats;
use super::{Cells, Guard};

pub struct Scalars {
    pub zone: TimeZone,
    timestamps: TimestampFormats,
}

impl Scalars {
    pub fn new(table: &Table) -> Result<Self> {
        let timestamps = TimestampFormats::new(table)?;
        Ok(Self { zone: table.context.time_zone.clone(), timestamps })
    }

    /// Whether what is written needs [`Self::check_timestamp`].
    pub fn may_misread(&self, ty: &HiveType, guard: &Guard) -> bool {
        guard.lossless && *ty == HiveType::Timestamp && !self.timestamps.is_empty()
    }

    /// Timestamps are written in Hive's own form, which a pattern may read otherwise.
    pub fn check_timestamp(&self, text: &[u8]) -> Result<(), Loss> {
        match self.timestamps.parse(text) == parse_timestamp(text, Dialect::Stored) {
            true => Ok(()),
            false => {
                Err(Loss::Inexpressible("a timestamp that timestamp.formats reads as another"))
            }
        }
    }

    pub fn decode(&self, cells: &Cells, ty: &HiveType, misfits: &mut Misfits) -> ArrayRef {
        let array = match *ty {
            _ if ty.is_text() => return strings(cells, ty, Some(misfits)),
            HiveType::Void => return new_null_array(&ty.carrier_type(), cells.spans.len()),
            _ if ty.is_numeric() && !Shortcut::PlainNumbers.is_on() => {
                parse_column(cells.texts(), ty, Dialect::Stored, &self.zone)
            }
            HiveType::TinyInt => integers::<Int8Type>(cells, ty),
            HiveType::SmallInt => integers::<Int16Type>(cells, ty),
            HiveType::Int => integers::<Int32Type>(cells, ty),
            HiveType::BigInt => integers::<Int64Type>(cells, ty),
            HiveType::Double => each::<Float64Type>(cells, ty, plain_numbers::double, parse_double),
            HiveType::Decimal { precision, scale } if precision <= HiveType::NARROW_PRECISION => {
                decimals(cells, ty, Shape::new(precision, scale))
            }
            HiveType::Timestamp => {
                each::<Decimal128Type>(cells, ty, |_, _| None, |text| self.timestamps.parse(text))
            }
            _ => parse_column(cells.texts(), ty, Dialect::Stored, &self.zone),
        };
        note_unparsed(&array, cells, misfits);
        array
    }
}

/// An empty field is a fair way to write NULL.
pub fn note_unparsed(array: &dyn Array, cells: &Cells, misfits: &mut Misfits) {
    if let Some(nulls) = array.nulls() {
        let missing = !nulls.inner();
        let spans = missing.set_indices().map(|row| cells.spans[row]);
        misfits.unparsed.extend(spans.filter(|span| !span.is_empty()));
    }
}

/// Reads each cell with `plain`, and those that it refuses with `full`.
fn each<T: ArrowPrimitiveType>(
    cells: &Cells,
    ty: &HiveType,
    plain: impl Fn(&[u8], Range<usize>) -> Option<T::Native>,
    full: impl Fn(&[u8]) -> Option<T::Native>,
) -> ArrayRef {
    let (bytes, rows) = (&*cells.bytes, cells.spans.len());
    let (mut values, mut refused) = (vec![T::Native::default(); rows], Vec::new());
    simd::vectorized(
        #[inline(always)]
        || {
            for (row, (value, &span)) in values.iter_mut().zip(&cells.spans).enumerate() {
                match plain(bytes, span.range()) {
                    Some(read) => *value = read,
                    None => refused.push(row),
                }
            }
        },
    );
    complete::<T>(values, refused.into_iter(), ty, |row| cells.spans[row].of(bytes).and_then(&full))
}

/// An array of `values`, in which those of the `refused` rows are what `read` gives.
fn complete<T: ArrowPrimitiveType>(
    mut values: Vec<T::Native>,
    refused: impl Iterator<Item = usize>,
    ty: &HiveType,
    read: impl Fn(usize) -> Option<T::Native>,
) -> ArrayRef {
    let mut valid = BooleanBufferBuilder::new(values.len());
    valid.append_n(values.len(), true);
    for row in refused {
        match read(row) {
            Some(value) => values[row] = value,
            None => valid.set_bit(row, false),
        }
    }
    let nulls = Some(NullBuffer::new(valid.finish())).filter(|nulls| nulls.null_count() > 0);
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(ty.carrier_type()))
}

fn integers<T: ArrowPrimitiveType<Native: TryFrom<i64>>>(cells: &Cells, ty: &HiveType) -> ArrayRef {
    let (bytes, naturals) = (&*cells.bytes, numbers::naturals(&cells.bytes, &cells.spans));
    let refused =
        simd::test_each(&naturals, |value| value >> (8 * size_of::<T::Native>() - 1) != 0);
    let values = naturals.into_iter().map(|value| T::Native::usize_as(value as usize)).collect();
    complete::<T>(values, refused.set_indices(), ty, |row| {
        let span = cells.spans[row];
        let full = || parse_integer(span.of(bytes)?, Dialect::Stored);
        plain_numbers::integer(bytes, span.range()).or_else(full)?.try_into().ok()
    })
}

fn decimals(cells: &Cells, ty: &HiveType, shape: Shape) -> ArrayRef {
    each::<Decimal64Type>(
        cells,
        ty,
        #[inline(always)]
        |bytes, span| plain_numbers::narrow_decimal(bytes, span, shape),
        |text| parse_decimal(text, shape, Dialect::Stored).map(|value| value as i64),
    )
}
