//! Decodes binary values, a column and a level of nesting at a time.

use std::sync::Arc;

use arrow::array::*;
use arrow::datatypes::*;
use skep_types::decimal::{self, Shape};
use skep_types::time::{self, NANOS_PER_SECOND};
use skep_types::{Field, HiveType};

use super::timestamp;
use crate::serdes::cells::{list_array, nulls_of, struct_array};
use crate::serdes::contract::{Malformed, Misfits};
use crate::serdes::strings::strings;
use crate::serdes::{Cells, Span};
use crate::writable::ReadWritable;

/// Takes a value off the front of `rest`, a part of `bytes`, and gives its cell.
fn next_cell(bytes: &[u8], rest: &mut &[u8], ty: &HiveType) -> Option<Span> {
    use HiveType::*;
    let before = *rest;
    match ty {
        String | Char(_) | Varchar(_) | Binary => return Some(Span::within(bytes, rest.text()?)),
        Array(_) | Map(..) | Struct(_) | Union(_) => {
            return Some(Span::within(bytes, rest.sized()?));
        }
        Void => return Some(Span::NULL),
        Boolean | TinyInt => rest.bytes(1).map(drop),
        SmallInt => rest.bytes(2).map(drop),
        Float => rest.bytes(4).map(drop),
        Double => rest.bytes(8).map(drop),
        Int | BigInt | Date | IntervalYearMonth => rest.vlong().map(drop),
        IntervalDayTime => rest.vlong().and(rest.vlong()).map(drop),
        Decimal { .. } => rest.vlong().and(rest.text()).map(drop),
        Timestamp | TimestampLocalTz => timestamp::read(rest).map(drop),
    }?;
    Some(Span::within(bytes, &before[..before.len() - rest.len()]))
}

/// Adds a cell for each field of a row or a struct. One that was added after the writing is NULL.
pub fn find_fields(
    bytes: &[u8],
    value: Span,
    fields: &[Field],
    cells: &mut Vec<Span>,
) -> Option<()> {
    let mut rest = value.of(bytes).unwrap_or_default();
    for eight in fields.chunks(8) {
        let [flags] = rest.array().unwrap_or([0]);
        for (index, field) in eight.iter().enumerate() {
            cells.push(if flags >> index & 1 == 1 {
                next_cell(bytes, &mut rest, &field.ty)?
            } else {
                Span::NULL
            });
        }
    }
    Some(())
}

/// Adds the cells of an array's elements, or of a map's keys and values, and gives their number.
fn find_items(
    bytes: &[u8],
    mut list: &[u8],
    types: &[&HiveType],
    cells: &mut [Vec<Span>],
) -> Option<usize> {
    let length = list.length()?;
    let count = length.checked_mul(types.len())?;
    let flags = list.bytes(count.div_ceil(8))?;
    for (index, part) in (0..count).zip((0..types.len()).cycle()) {
        let present = flags[index / 8] >> (index % 8) & 1 == 1;
        cells[part].push(if present {
            next_cell(bytes, &mut list, types[part])?
        } else {
            Span::NULL
        });
    }
    Some(length)
}

fn unfit(ty: &HiveType, cell: Span) -> Malformed {
    Malformed { at: cell.start as usize, problem: format!("the stored bytes are no {ty}") }
}

pub fn values(
    bytes: &[u8],
    spans: Vec<Span>,
    ty: &HiveType,
    misfits: &mut Misfits,
) -> Result<ArrayRef, Malformed> {
    let mut decode_all = |cells: Vec<Vec<Span>>, types: &[&HiveType]| {
        cells
            .into_iter()
            .zip(types)
            .map(|(cells, ty)| values(bytes, cells, ty, misfits))
            .collect::<Result<Vec<_>, _>>()
    };
    let types: Vec<&HiveType> = match ty {
        HiveType::Array(element) => vec![element],
        HiveType::Map(key, value) => vec![key, value],
        HiveType::Struct(fields) => fields.iter().map(|field| &field.ty).collect(),
        HiveType::Union(variants) => {
            [&HiveType::TinyInt].into_iter().chain(variants.iter()).collect()
        }
        _ => return scalars(&Cells::new(bytes, spans), ty, misfits),
    };
    let (mut cells, mut lengths, mut members) =
        (vec![Vec::new(); types.len()], Vec::new(), Vec::new());
    for &span in &spans {
        let found = match (ty, span.of(bytes)) {
            (HiveType::Struct(fields), _) => find_fields(bytes, span, fields, &mut members),
            (HiveType::Union(variants), _) => find_variant(bytes, span, variants, &mut members),
            (_, Some(list)) => {
                find_items(bytes, list, &types, &mut cells).map(|length| lengths.push(length))
            }
            (_, None) => Some(0).map(|length| lengths.push(length)),
        };
        found.ok_or_else(|| unfit(ty, span))?;
        members.drain(..).zip(&mut cells).for_each(|(member, cells)| cells.push(member));
    }
    let columns = decode_all(cells, &types)?;
    Ok(match ty {
        HiveType::Array(_) | HiveType::Map(..) => {
            list_array(ty, lengths, columns, nulls_of(&spans))
        }
        _ => struct_array(ty, columns, &spans),
    })
}

/// Adds a cell for the tag and for each variant.
fn find_variant(
    bytes: &[u8],
    union: Span,
    variants: &[HiveType],
    cells: &mut Vec<Span>,
) -> Option<()> {
    cells.resize(variants.len() + 1, Span::NULL);
    if let Some(mut rest) = union.of(bytes) {
        let tag = rest.bytes(1)?;
        let variant = variants.get(usize::from(tag[0]))?;
        cells[0] = Span::within(bytes, tag);
        if !rest.is_empty() {
            cells[usize::from(tag[0]) + 1] = next_cell(bytes, &mut rest, variant)?;
        }
    }
    Some(())
}

fn scalars(cells: &Cells, ty: &HiveType, misfits: &mut Misfits) -> Result<ArrayRef, Malformed> {
    use HiveType::*;
    let int = |bytes: &mut &[u8]| bytes.vlong()?.try_into().ok();
    match ty {
        String | Char(_) | Varchar(_) => Ok(strings(cells, ty, Some(misfits))),
        Binary => Ok(Arc::new(cells.texts().collect::<BinaryViewArray>())),
        Boolean => Ok(Arc::new(BooleanArray::from(each(cells, ty, |b| Some(b.array()? != [0]))?))),
        TinyInt => primitives::<Int8Type>(cells, ty, |b| b.array().map(i8::from_be_bytes)),
        SmallInt => primitives::<Int16Type>(cells, ty, |b| b.array().map(i16::from_be_bytes)),
        Int | IntervalYearMonth => primitives::<Int32Type>(cells, ty, int),
        BigInt => primitives::<Int64Type>(cells, ty, |b| b.vlong()),
        Float => primitives::<Float32Type>(cells, ty, |b| b.array().map(f32::from_be_bytes)),
        Double => primitives::<Float64Type>(cells, ty, |b| b.array().map(f64::from_be_bytes)),
        Date => primitives::<Date32Type>(cells, ty, int),
        Timestamp | TimestampLocalTz => {
            primitives::<Decimal128Type>(cells, ty, |b| time::checked(timestamp::read(b)?))
        }
        IntervalDayTime => primitives::<Decimal128Type>(cells, ty, |b| {
            Some(i128::from(b.vlong()?) * i128::from(NANOS_PER_SECOND) + i128::from(b.vlong()?))
        }),
        &Decimal { precision, scale } => {
            let shape = Shape::new(precision, scale);
            let rescale = |stored: Option<_>| {
                stored.and_then(|(digits, scale)| decimal::rescale(digits, scale, shape))
            };
            Ok(decimal::array(each(cells, ty, digits_and_scale)?.into_iter().map(rescale), shape))
        }
        _ => Ok(new_null_array(&ty.carrier_type(), cells.spans.len())),
    }
}

fn digits_and_scale(bytes: &mut &[u8]) -> Option<(i128, u8)> {
    let scale = bytes.vlong()?.try_into().ok().filter(|scale| *scale <= HiveType::MAX_PRECISION)?;
    let (first, rest) = bytes.text()?.split_first().filter(|(_, rest)| rest.len() < 16)?;
    let digits =
        rest.iter().fold(i128::from(*first as i8), |sum, &byte| sum << 8 | i128::from(byte));
    decimal::fits(digits, HiveType::MAX_PRECISION).then_some((digits, scale))
}

/// `read` must take the whole of a cell.
fn each<T>(
    cells: &Cells,
    ty: &HiveType,
    read: impl Fn(&mut &[u8]) -> Option<T>,
) -> Result<Vec<Option<T>>, Malformed> {
    let whole = |mut cell: &[u8]| read(&mut cell).filter(|_| cell.is_empty());
    let values = cells.texts().zip(&cells.spans);
    values
        .map(|(cell, &span)| {
            cell.map(|cell| whole(cell).ok_or_else(|| unfit(ty, span))).transpose()
        })
        .collect()
}

fn primitives<T: ArrowPrimitiveType>(
    cells: &Cells,
    ty: &HiveType,
    read: fn(&mut &[u8]) -> Option<T::Native>,
) -> Result<ArrayRef, Malformed> {
    Ok(Arc::new(
        PrimitiveArray::<T>::from_iter(each(cells, ty, read)?).with_data_type(ty.carrier_type()),
    ))
}
