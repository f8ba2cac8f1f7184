//! Gathers the values of a column, and of those under it, until their stripe ends.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder};
use arrow::compute::filter;
use arrow::datatypes::*;
use skep_types::decimal::Decimals;
use skep_types::text::{Padded, Texts};
use skep_types::{Batch, HiveType, Result};

use crate::orc::types;

pub struct Column {
    pub ty: HiveType,
    /// A bit for each row.
    pub present: BooleanBufferBuilder,
    /// Integers, booleans, days, short decimals, tags, lengths, or the bits of doubles.
    pub narrow: Vec<i64>,
    /// Timestamps or long decimals.
    pub wide: Vec<i128>,
    /// Strings or binaries, end to end.
    pub bytes: Vec<u8>,
    /// How many rows were not NULL.
    values: usize,
    groups: Vec<Group>,
    children: Vec<Column>,
}

/// A column's part of a row group.
#[derive(Clone, Default)]
pub struct Group {
    pub rows: Range<usize>,
    pub values: Range<usize>,
    pub bytes: Range<usize>,
}

impl Column {
    pub fn new(ty: &HiveType) -> Self {
        Self {
            ty: ty.clone(),
            present: BooleanBufferBuilder::new(0),
            narrow: Vec::new(),
            wide: Vec::new(),
            bytes: Vec::new(),
            values: 0,
            groups: Vec::new(),
            children: types::children(ty).into_iter().map(Self::new).collect(),
        }
    }

    /// In memory.
    pub fn bytes(&self) -> usize {
        let own = self.present.len() / 8 + 8 * self.narrow.len() + 16 * self.wide.len();
        own + self.bytes.len() + self.children.iter().map(Self::bytes).sum::<usize>()
    }

    pub fn has_nulls(&self) -> bool {
        self.values < self.present.len()
    }

    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.groups.iter()
    }

    /// The strings or binaries of a group.
    pub fn strings(&self, group: &Group) -> impl Iterator<Item = Padded<'_>> {
        let mut end = group.bytes.start;
        self.narrow[group.values.clone()].iter().map(move |&length| {
            end += length as usize;
            Padded::within(&self.bytes, end - length as usize..end)
        })
    }

    /// This column and all under it, by id.
    pub fn into_list(mut self) -> Vec<Self> {
        let below = std::mem::take(&mut self.children).into_iter().flat_map(Self::into_list);
        std::iter::once(self).chain(below).collect()
    }

    /// For the root.
    pub fn append_rows(&mut self, batch: &Batch) -> Result<()> {
        self.present.append_n(batch.rows, true);
        self.values += batch.rows;
        self.append_members(&batch.columns)
    }

    /// For the root. It does nothing if the group has no rows.
    pub fn end_group(&mut self) {
        if self.groups.last().is_none_or(|last| last.rows.end < self.present.len()) {
            self.mark_group();
        }
    }

    fn mark_group(&mut self) {
        let last = self.groups.last().cloned().unwrap_or_default();
        self.groups.push(Group {
            rows: last.rows.end..self.present.len(),
            values: last.values.end..self.values,
            bytes: last.bytes.end..self.bytes.len(),
        });
        self.children.iter_mut().for_each(Self::mark_group);
    }

    fn append_members(&mut self, arrays: &[ArrayRef]) -> Result<()> {
        self.children.iter_mut().zip(arrays).try_for_each(|(child, array)| child.append(array))
    }

    fn append(&mut self, array: &ArrayRef) -> Result<()> {
        let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) else {
            self.present.append_n(array.len(), true);
            return self.append_values(array);
        };
        self.present.append_buffer(nulls.inner());
        self.append_values(&filter(array, &BooleanArray::new(nulls.inner().clone(), None))?)
    }

    fn append_numbers<T: ArrowPrimitiveType>(
        &mut self,
        array: &dyn Array,
        widen: fn(T::Native) -> i64,
    ) {
        self.narrow.extend(array.as_primitive::<T>().values().iter().map(|&value| widen(value)));
    }

    fn append_bytes(&mut self, value: &[u8], padding: usize) {
        self.bytes.extend_from_slice(value);
        self.bytes.resize(self.bytes.len() + padding, b' ');
        self.narrow.push((value.len() + padding) as i64);
    }

    fn append_values(&mut self, array: &ArrayRef) -> Result<()> {
        self.values += array.len();
        match self.ty {
            HiveType::Boolean => {
                self.narrow.extend(array.as_boolean().values().iter().map(i64::from))
            }
            HiveType::TinyInt => self.append_numbers::<Int8Type>(array, i64::from),
            HiveType::SmallInt => self.append_numbers::<Int16Type>(array, i64::from),
            HiveType::Int => self.append_numbers::<Int32Type>(array, i64::from),
            HiveType::BigInt => self.append_numbers::<Int64Type>(array, i64::from),
            HiveType::Date => self.append_numbers::<Date32Type>(array, i64::from),
            HiveType::Float => {
                self.append_numbers::<Float32Type>(array, |v| f64::from(v).to_bits() as i64);
            }
            HiveType::Double => self.append_numbers::<Float64Type>(array, |v| v.to_bits() as i64),
            HiveType::String | HiveType::Varchar(_) | HiveType::Binary => {
                let (first, values) = (self.narrow.len(), array.as_binary_view());
                self.narrow.extend(values.lengths().map(i64::from));
                self.bytes.reserve(self.narrow[first..].iter().sum::<i64>() as usize);
                let texts = Texts::of(values);
                (0..array.len()).for_each(|row| texts.value(row).append_to(&mut self.bytes));
            }
            // Hive stores CHAR padded, and prunes by padded statistics.
            HiveType::Char(length) => {
                for text in array.as_binary_view().iter().flatten() {
                    self.append_bytes(text, skep_types::text::padding(text, length));
                }
            }
            HiveType::Struct(_) => self.append_members(array.as_struct().columns())?,
            HiveType::Array(_) | HiveType::Map(..) => {
                let (offsets, items) =
                    (array.as_list::<i32>().offsets(), array.as_list::<i32>().values());
                self.narrow.extend(offsets.lengths().map(|length| length as i64));
                let (start, end) = (offsets[0] as usize, offsets[array.len()] as usize);
                let items = items.slice(start, end - start);
                match self.ty {
                    HiveType::Map(..) => self.append_members(items.as_struct().columns())?,
                    _ => self.append_members(&[items])?,
                }
            }
            HiveType::Union(_) => {
                let members = array.as_struct().columns();
                self.append_numbers::<Int8Type>(&members[0], i64::from);
                let tags = members[0].as_primitive::<Int8Type>();
                for (own, (child, member)) in
                    self.children.iter_mut().zip(&members[1..]).enumerate()
                {
                    let is_own = BooleanArray::from_unary(tags, |tag| tag as usize == own);
                    child.append(&filter(member, &is_own)?)?;
                }
            }
            _ => match Decimals::of(array) {
                Decimals::Narrow(values) => self.narrow.extend_from_slice(values),
                Decimals::Wide(values) => self.wide.extend_from_slice(values),
            },
        }
        Ok(())
    }
}
