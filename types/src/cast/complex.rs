//! Casts arrays, maps, structs and unions, member by member.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, StructArray};
use arrow::datatypes::DataType;

use crate::{Error, Field, HiveType, Result};

pub(super) fn cast(
    array: &ArrayRef,
    from: &HiveType,
    to: &HiveType,
    cast_members: &dyn Fn(&ArrayRef, &HiveType, &HiveType) -> Result<ArrayRef>,
) -> Result<ArrayRef> {
    let (from_members, to_members) = (members(from), members(to));
    let convert =
        |index: usize, column| cast_members(column, &from_members[index], &to_members[index]);
    let nulls = array.nulls().cloned();
    match to.carrier_type() {
        DataType::List(item) => {
            let list = array.as_list::<i32>();
            let items = convert(0, list.values())?;
            Ok(Arc::new(ListArray::try_new(item, list.offsets().clone(), items, nulls)?))
        }
        DataType::Struct(fields) => {
            let columns = array.as_struct().columns().iter().enumerate();
            let columns = columns.map(|(i, column)| convert(i, column)).collect::<Result<_>>()?;
            Ok(Arc::new(StructArray::try_new_with_length(fields, columns, nulls, array.len())?))
        }
        _ => Err(Error::internal(format!("{to} has no members"))),
    }
}

/// The types of the child arrays.
fn members(ty: &HiveType) -> Vec<HiveType> {
    match ty {
        HiveType::Array(element) => vec![(**element).clone()],
        HiveType::Map(key, value) => {
            let field = |name, ty: &HiveType| Field::new(name, ty.clone());
            vec![HiveType::Struct([field("key", key), field("value", value)].into())]
        }
        HiveType::Struct(fields) => fields.iter().map(|field| field.ty.clone()).collect(),
        HiveType::Union(variants) => [&[HiveType::TinyInt], &variants[..]].concat(),
        _ => Vec::new(),
    }
}
