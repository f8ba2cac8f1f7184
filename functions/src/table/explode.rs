//! `explode`, `posexplode` and `inline`: a row for each member of a collection.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, UInt32Array};
use arrow::compute::{is_null, nullif, take};
use skep_types::function::{BoundTable, Call, Generated};
use skep_types::{Datum, Field, HiveType, Result};

use crate::arguments::Arguments;
use crate::kernel::Lists;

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
        let mut sources = Vec::with_capacity(lists.members().len());
        (0..rows)
            .for_each(|row| sources.resize(sources.len() + lists.range(row).len(), row as u32));
        let mut members = lists.members().clone();
        // A NULL list may still have members beneath it.
        if members.len() != sources.len() {
            let kept = (0..rows).flat_map(|row| lists.range(row)).map(|at| at as u32);
            members = take(&members, &UInt32Array::from_iter_values(kept), None)?;
        }
        let mut columns = if by_field { fields_of(&members)? } else { vec![members] };
        if numbers {
            let positions = (0..rows).flat_map(|row| 0..lists.range(row).len() as i32);
            columns.insert(0, Arc::new(Int32Array::from_iter_values(positions)));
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
