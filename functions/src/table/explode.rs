//! `explode`, `posexplode` and `inline`: a row for each member of a collection.

use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array};
use arrow::compute::{is_null, nullif};
use skep_types::function::{BoundTable, Call, Generated};
use skep_types::{Datum, Field, HiveType, Result};

use crate::arguments::Arguments;
use crate::kernel::{Lists, pick};

pub fn explode(call: &Call) -> Result<BoundTable> {
    let (columns, is_map) = member_columns(call, "col")?;
    Ok(unnest(call, columns, is_map, false))
}

pub fn posexplode(call: &Call) -> Result<BoundTable> {
    let (mut columns, is_map) = member_columns(call, "val")?;
    columns.insert(0, Field::new("pos", HiveType::Int));
    Ok(unnest(call, columns, is_map, true))
}

pub fn inline(call: &Call) -> Result<BoundTable> {
    call.count(1..=1)?;
    match call.ty(0) {
        HiveType::Array(member) if let HiveType::Struct(fields) = &**member => {
            Ok(unnest(call, fields.to_vec(), true, false))
        }
        _ => Err(call.wrong_type(0, "an array of structs")),
    }
}

/// The columns for an array's member or a map's entry, and whether it is a map.
fn member_columns(call: &Call, name: &str) -> Result<(Vec<Field>, bool)> {
    call.count(1..=1)?;
    let field = |name: &str, ty: &HiveType| Field::new(name, ty.clone());
    match call.ty(0) {
        HiveType::Array(member) => Ok((vec![field(name, member)], false)),
        HiveType::Map(key, value) => Ok((vec![field("key", key), field("value", value)], true)),
        _ => Err(call.wrong_type(0, "an array or a map")),
    }
}

fn unnest(call: &Call, columns: Vec<Field>, by_field: bool, numbers: bool) -> BoundTable {
    BoundTable::new(call.types(), columns, move |args, rows| {
        let collections = Datum::Array(args[0].clone());
        let lists = Lists::new(&collections);
        let mut members = lists.members().clone();
        if !lists.are_dense(rows) {
            members = pick(&members, (0..rows).flat_map(|row| lists.range(row)).map(Some))?;
        }
        // A loop for each row would end where the processor cannot guess. So each row is only noted
        // at its first member, and then carried on to the others.
        let (mut sources, mut start) = (vec![0; members.len() + 1], 0);
        for row in 0..rows {
            sources[start] = row as u32;
            start += lists.range(row).len();
        }
        sources.pop();
        sources.iter_mut().fold(0, |last, source| {
            *source = last.max(*source);
            *source
        });
        let mut columns = if by_field { fields_of(&members)? } else { vec![members] };
        if numbers {
            let (mut last, mut position) = (u32::MAX, 0);
            let positions = sources.iter().map(|&source| {
                position = select_unpredictable(source == last, position + 1, 0);
                last = source;
                position
            });
            columns.insert(0, Arc::new(Int32Array::from(Vec::from_iter(positions))));
        }
        Ok(Generated::new(columns, sources))
    })
}

/// The fields of a NULL struct are NULL.
fn fields_of(structs: &ArrayRef) -> Result<Vec<ArrayRef>> {
    let fields = structs.as_struct().columns();
    if structs.null_count() == 0 {
        return Ok(fields.to_vec());
    }
    let absent = is_null(structs)?;
    fields.iter().map(|field| Ok(nullif(field, &absent)?)).collect()
}
