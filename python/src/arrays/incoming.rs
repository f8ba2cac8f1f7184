//! From any Arrow array to the carrier of a Hive type. Numbers and the bytes of text are not copied.

use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow::compute::{CastOptions, cast_with_options, is_null, nullif, take};
use arrow::datatypes::*;
use skep_types::text::{Padded, view};
use skep_types::{Error, Field, HiveType, Result, time};

use super::lists::own_members;

/// With their names as a table has them.
pub fn hive_fields(fields: &Fields) -> Result<Vec<Field>> {
    let names = skep_formats::distinct_names(fields.iter().map(|field| field.name().as_str()));
    let field = |(name, field): (String, &FieldRef)| match hive_type(field.data_type()) {
        Ok(ty) => Ok(Field::new(name, ty)),
        Err(error) => Err(Error { message: format!("{error}, in {name}"), ..error }),
    };
    names.into_iter().zip(fields).map(field).collect()
}

/// The narrowest that holds all of its values.
pub fn hive_type(ty: &DataType) -> Result<HiveType> {
    use DataType::*;
    Ok(match ty {
        Null => HiveType::Void,
        Boolean => HiveType::Boolean,
        Int8 => HiveType::TinyInt,
        Int16 | UInt8 => HiveType::SmallInt,
        Int32 | UInt16 => HiveType::Int,
        Int64 | UInt32 => HiveType::BigInt,
        UInt64 => HiveType::decimal(20, 0),
        Float16 | Float32 => HiveType::Float,
        Float64 => HiveType::Double,
        &(Decimal32(digits, scale)
        | Decimal64(digits, scale)
        | Decimal128(digits, scale)
        | Decimal256(digits, scale))
            if digits <= HiveType::MAX_PRECISION && (0..=digits as i8).contains(&scale) =>
        {
            HiveType::decimal(digits, scale as u8)
        }
        Utf8 | LargeUtf8 | Utf8View => HiveType::String,
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => HiveType::Binary,
        Date32 | Date64 => HiveType::Date,
        Timestamp(_, None) => HiveType::Timestamp,
        Timestamp(_, Some(_)) => HiveType::TimestampLocalTz,
        Duration(_) => HiveType::IntervalDayTime,
        List(item)
        | LargeList(item)
        | FixedSizeList(item, _)
        | ListView(item)
        | LargeListView(item) => HiveType::array(hive_type(item.data_type())?),
        Map(entry, _)
            if let Struct(pair) = entry.data_type()
                && let [key, value] = &pair[..]
                && !key.data_type().is_nested() =>
        {
            HiveType::map(hive_type(key.data_type())?, hive_type(value.data_type())?)
        }
        Struct(fields) if !fields.is_empty() => HiveType::Struct(hive_fields(fields)?.into()),
        Dictionary(_, values) => hive_type(values)?,
        RunEndEncoded(_, values) => hive_type(values.data_type())?,
        other => return Err(Error::unsupported(format_args!("the Arrow type {other}"))),
    })
}

/// `ty` is what [`hive_type`] gave for it.
pub fn imported(array: &ArrayRef, ty: &HiveType) -> Result<ArrayRef> {
    use DataType::*;
    let strictly = CastOptions { safe: false, ..CastOptions::default() };
    let cast = |to: &DataType| cast_with_options(array, to, &strictly);
    let (carrier, nulls) = (ty.carrier_type(), array.nulls());
    Ok(match (array.data_type(), ty, &carrier) {
        (Null, ..) => new_null_array(&carrier, array.len()),
        (Dictionary(..), ..) => {
            let coded = array.as_any_dictionary();
            imported(&take(coded.values(), coded.keys(), None)?, ty)?
        }
        (RunEndEncoded(_, values), ..) => imported(&cast(values.data_type())?, ty)?,
        (Utf8, ..) => views(array.as_string::<i32>())?,
        (LargeUtf8, ..) => views(array.as_string::<i64>())?,
        (Binary, ..) => views(array.as_binary::<i32>())?,
        (LargeBinary, ..) => views(array.as_binary::<i64>())?,
        (FixedSizeBinary(_), ..) => imported(&cast(&LargeBinary)?, ty)?,
        (Utf8View, ..) => with_empty_nulls(array.as_string_view().clone().to_binary_view()),
        (BinaryView, ..) => with_empty_nulls(array.as_binary_view().clone()),
        (Timestamp(unit, _) | Duration(unit), ..) => {
            nanoseconds(cast(&Int64)?.as_primitive(), *unit)?
        }
        (FixedSizeList(item, _) | ListView(item) | LargeListView(item), ..) => {
            imported(&cast(&LargeList(item.clone()))?, ty)?
        }
        (own, HiveType::Array(member), List(field)) => {
            let (offsets, members) = match own {
                List(_) => members_of(array.as_list::<i32>())?,
                _ => members_of(array.as_list::<i64>())?,
            };
            let members = imported(&members, member)?;
            Arc::new(ListArray::try_new(field.clone(), offsets, members, nulls.cloned())?)
        }
        (_, HiveType::Map(key, value), List(field)) if let Struct(pair) = field.data_type() => {
            let entries: ArrayRef = Arc::new(array.as_map().entries().clone());
            let (offsets, entries) = own_members(array.as_map().value_offsets(), &entries, nulls)?;
            let entries = structs(entries.as_struct(), pair, [&**key, &**value])?;
            Arc::new(ListArray::try_new(field.clone(), offsets, entries, nulls.cloned())?)
        }
        (_, HiveType::Struct(members), Struct(fields)) => {
            structs(array.as_struct(), fields, members.iter().map(|member| &member.ty))?
        }
        (own, ..) if *own == carrier => array.clone(),
        _ => cast(&carrier)?,
    })
}

fn members_of<O: OffsetSizeTrait>(
    lists: &GenericListArray<O>,
) -> Result<(OffsetBuffer<i32>, ArrayRef)> {
    own_members(lists.value_offsets(), lists.values(), lists.nulls())
}

/// In the engine, the members of a NULL are NULL.
fn structs<'t>(
    array: &StructArray,
    fields: &Fields,
    types: impl IntoIterator<Item = &'t HiveType>,
) -> Result<ArrayRef> {
    let absent = (array.null_count() > 0).then(|| is_null(array)).transpose()?;
    let members = array.columns().iter().zip(types).map(|(member, ty)| match &absent {
        Some(absent) => imported(&nullif(member, absent)?, ty),
        None => imported(member, ty),
    });
    let members = members.collect::<Result<_>>()?;
    Ok(Arc::new(StructArray::try_new(fields.clone(), members, array.nulls().cloned())?))
}

fn views<T: ByteArrayType>(texts: &GenericByteArray<T>) -> Result<ArrayRef> {
    let offsets = texts.value_offsets();
    let (first, end) = (offsets[0].as_usize(), offsets[texts.len()].as_usize());
    if end - first > i32::MAX as usize {
        return Err(Error::execution("a few thousand of its values hold over 2 GB"));
    }
    let bytes = texts.values().slice_with_length(first, end - first);
    let views = offsets.windows(2).map(|pair| {
        let (start, end) = (pair[0].as_usize() - first, pair[1].as_usize() - first);
        view(Padded::within(&bytes, start..end), 0, start)
    });
    let views: ScalarBuffer<u128> = views.collect();
    // SAFETY: `Padded::within` has checked that each value lies in the buffer.
    Ok(Arc::new(unsafe {
        BinaryViewArray::new_unchecked(views, vec![bytes], texts.nulls().cloned())
    }))
}

/// Arrow lets the view of a NULL be anything, and the engine's kernels follow every view.
fn with_empty_nulls(texts: BinaryViewArray) -> ArrayRef {
    let Some(nulls): Option<NullBuffer> = texts.nulls().cloned() else { return Arc::new(texts) };
    let views =
        texts.views().iter().zip(&nulls).map(|(&view, is_valid)| view * u128::from(is_valid));
    let buffers = texts.data_buffers().to_vec();
    // SAFETY: each view is one of a valid array's, or is empty.
    Arc::new(unsafe { BinaryViewArray::new_unchecked(views.collect(), buffers, Some(nulls)) })
}

fn nanoseconds(counts: &Int64Array, unit: TimeUnit) -> Result<ArrayRef> {
    let each: i128 = match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    };
    let far = || Error::execution("a time is over five million years away");
    let nanos =
        counts.try_unary(|count| time::checked(i128::from(count) * each).ok_or_else(far))?;
    Ok(time::nanos_array(nanos))
}
