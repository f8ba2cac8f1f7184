//! Takes a column apart into its leaves, with the levels that tell how to put it together again.

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::compute::filter;
use skep_types::{Error, Field, HiveType, Result};

use crate::kernels::gather;

/// Whole rows of one leaf.
pub struct LeafRows<'a> {
    pub ty: &'a HiveType,
    /// Empty unless the leaf is within a list or a map.
    pub repetitions: Vec<u8>,
    pub definitions: Vec<u8>,
    /// Those that are not NULL.
    pub values: ArrayRef,
}

/// A value, or the NULL or empty collection that stands in its place.
#[derive(Clone, Copy)]
struct Entry {
    repetition: u8,
    definition: u8,
    /// The position in the array at hand. `None` once something that encloses it is NULL or empty.
    index: Option<u32>,
}

pub fn shred<'a>(array: &ArrayRef, field: &'a Field, leaves: &mut Vec<LeafRows<'a>>) -> Result<()> {
    if field.ty.is_complex() {
        let rows = (0..array.len() as u32).map(|row| Entry {
            repetition: 0,
            definition: 0,
            index: Some(row),
        });
        return Shredder { column: &field.name, leaves }.optional(
            array,
            &field.ty,
            rows.collect(),
            0,
        );
    }
    let (definitions, values) = match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        Some(nulls) => {
            let present = BooleanArray::new(nulls.inner().clone(), None);
            (nulls.iter().map(u8::from).collect(), filter(array, &present)?)
        }
        None => (vec![1; array.len()], array.clone()),
    };
    leaves.push(LeafRows { ty: &field.ty, repetitions: Vec::new(), definitions, values });
    Ok(())
}

struct Shredder<'a, 'b> {
    column: &'a str,
    leaves: &'b mut Vec<LeafRows<'a>>,
}

impl<'a> Shredder<'a, '_> {
    /// `lists` is how many lists and maps enclose the values.
    fn optional(
        &mut self,
        array: &ArrayRef,
        ty: &'a HiveType,
        mut entries: Vec<Entry>,
        lists: u8,
    ) -> Result<()> {
        if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
            for entry in &mut entries {
                entry.index = entry.index.filter(|&index| nulls.is_valid(index as usize));
            }
        }
        entries.iter_mut().for_each(|entry| entry.definition += u8::from(entry.index.is_some()));
        self.required(array, ty, entries, lists)
    }

    fn required(
        &mut self,
        array: &ArrayRef,
        ty: &'a HiveType,
        entries: Vec<Entry>,
        lists: u8,
    ) -> Result<()> {
        match ty {
            HiveType::Struct(fields) => {
                let mut members = array.as_struct().columns().iter().zip(fields.iter());
                members.try_for_each(|(array, field)| {
                    self.optional(array, &field.ty, entries.clone(), lists)
                })
            }
            HiveType::Array(element) => {
                let list = array.as_list::<i32>();
                self.optional(
                    list.values(),
                    element,
                    elements(list.offsets(), &entries, lists + 1),
                    lists + 1,
                )
            }
            HiveType::Map(key, value) => {
                let list = array.as_list::<i32>();
                let (pairs, entries) =
                    (list.values().as_struct(), elements(list.offsets(), &entries, lists + 1));
                let keys = pairs.column(0);
                let mut indices = entries.iter().filter_map(|entry| entry.index);
                if keys.nulls().is_some_and(|nulls| indices.any(|at| nulls.is_null(at as usize))) {
                    let message = format!(
                        "a map in column {} has a NULL key, which Parquet cannot store",
                        self.column
                    );
                    return Err(Error::execution(message));
                }
                self.required(keys, key, entries.clone(), lists + 1)?;
                self.optional(pairs.column(1), value, entries, lists + 1)
            }
            _ => {
                let repeated = if lists > 0 { &entries[..] } else { &[] };
                self.leaves.push(LeafRows {
                    ty,
                    repetitions: repeated.iter().map(|entry| entry.repetition).collect(),
                    definitions: entries.iter().map(|entry| entry.definition).collect(),
                    values: values(array, &entries)?,
                });
                Ok(())
            }
        }
    }
}

/// Those that the entries stand for. They come in the array's order, and mostly without a gap.
fn values(array: &ArrayRef, entries: &[Entry]) -> Result<ArrayRef> {
    let indices = || entries.iter().filter_map(|entry| entry.index);
    let first = indices().next().unwrap_or(0);
    let length = indices().next_back().map_or(0, |last| last + 1 - first) as usize;
    match indices().count() == length {
        true => Ok(array.slice(first as usize, length)),
        false => gather(array, &Vec::from_iter(indices()), false),
    }
}

/// Replaces the entry of each list that has elements by theirs.
fn elements(offsets: &[i32], lists: &[Entry], level: u8) -> Vec<Entry> {
    let most = (offsets[offsets.len() - 1] - offsets[0]) as usize + lists.len();
    let mut elements = Vec::with_capacity(most.min(16 * lists.len()));
    for &list in lists {
        let range =
            list.index.map_or(0..0, |index| offsets[index as usize]..offsets[index as usize + 1]);
        if range.is_empty() {
            elements.push(Entry { index: None, ..list });
        }
        elements.extend(range.clone().map(|index| Entry {
            repetition: if index == range.start { list.repetition } else { level },
            definition: list.definition + 1,
            index: Some(index as u32),
        }));
    }
    elements
}
