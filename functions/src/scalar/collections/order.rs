//! The order in which Hive sorts values that hold maps.

use arrow::array::{Array, ArrayRef, AsArray};
use skep_types::{Datum, HiveType, Result};

use super::access::with_members;
use super::comparer::Comparer;
use crate::kernel::{Lists, collect, list_array, pick, struct_array};

/// An array that Arrow orders as Hive orders `values`: a map by its size, and then by its entries
/// in the order of the keys.
pub fn sort_key(values: &ArrayRef, ty: &HiveType) -> Result<ArrayRef> {
    let nulls = values.nulls().cloned();
    match ty {
        HiveType::Array(member) => with_members(values, |members| sort_key(members, member)),
        HiveType::Struct(fields) if !fields.is_empty() => {
            let columns = values.as_struct().columns().iter().zip(fields.iter());
            let keys = columns.map(|(column, field)| sort_key(column, &field.ty));
            let names = fields.iter().map(|field| &field.name);
            Ok(struct_array(names, keys.collect::<Result<_>>()?, nulls))
        }
        HiveType::Map(_, value) => {
            let (rows, maps) = (values.len(), Datum::Array(values.clone()));
            let maps = Lists::new(&maps);
            let entries = maps.members().as_struct();
            let sides = vec![entries.column(0).clone(), sort_key(entries.column(1), value)?];
            let keys = Comparer::new(&sides[0])?;
            let places = (0..rows).flat_map(|row| {
                let mut places: Vec<_> = maps.range(row).collect();
                places.sort_by(|&a, &b| keys.compare(a, b));
                places
            });
            let sorted = pick(&struct_array(["key", "value"], sides, None), places.map(Some))?;
            let sorted = list_array(sorted, (0..rows).map(|row| maps.range(row).len()), None);
            let sizes = collect(&[], rows, |row| maps.range(row).len() as i32)?;
            Ok(struct_array(["size", "entries"], vec![sizes, sorted], nulls))
        }
        _ => Ok(values.clone()),
    }
}
