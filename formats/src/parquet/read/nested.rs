//! Reads a column of arrays, maps or structs, by assembling it from the levels of its leaves.
//!
//! Each entry of a leaf has two levels. Its repetition level says how deep the list is that it
//! continues, and its definition level how many of the things around it are there. The rows
//! `[a, b]`, `[]` and NULL of an array of strings are the entries (0, 3), (1, 3), (0, 1) and (0, 0).
//! So a bitmap of the entries that start a row, and one of those that are a member, give the offsets.

use std::ops::Range;

use arrow::array::{AsArray, BooleanArray};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::compute::filter;
use arrow::datatypes::DataType;
use skep_types::Result;
use skep_types::encoded::{Encoded, Lists, Structs};
use skep_types::gather::{NO_ROW, set_rows};
use skep_types::simd::{test_each, vectorized};

use super::chunk::ChunkReader;
use super::columns::{Shape, ShapeKind};
use super::levels::{Entries, LeafCursor};
use super::open_page::Scratch;
use crate::parquet::thrift::corrupt;

#[derive(Default)]
pub struct NestedColumn {
    cursors: Vec<LeafCursor>,
}

impl NestedColumn {
    /// Rows of the group, after those of the last call. `readers` are those of the shape's leaves.
    pub fn read(
        &mut self,
        shape: &Shape,
        readers: &[ChunkReader],
        rows: Range<usize>,
        scratch: &mut Scratch,
    ) -> Result<Encoded> {
        self.cursors.resize_with(readers.len(), LeafCursor::default);
        let (first_leaf, mut leaves) = (shape.leaves.start, Vec::<Leaf>::new());
        for (place, (cursor, reader)) in self.cursors.iter_mut().zip(readers).enumerate() {
            let (mut entries, leader) =
                (Entries::default(), reader.ty.leader.map(|at| at - first_leaf));
            let known = match leader {
                Some(leader) => Some(leaves[leader].range.clone()),
                None => (reader.leaf.repetition == 0).then(|| rows.clone()),
            };
            let range = match known {
                Some(range) => cursor
                    .read_entries(reader, range.clone(), &mut entries, scratch)
                    .map(|()| range)?,
                None => cursor.read_rows(reader, rows.clone(), &mut entries, scratch)?,
            };
            let least_definition = vectorized(
                #[inline(always)]
                || entries.definitions.iter().fold(u32::MAX, |least, &level| least.min(level)),
            );
            leaves.push(Leaf {
                values: entries.take_values(reader)?,
                entries,
                range,
                leader: leader.unwrap_or(place),
                highest_repetition: reader.leaf.repetition,
                least_definition,
            });
        }
        let slots = Slots { repetition: 0, definition: 0, count: rows.len() };
        Assembly { leaves, first_leaf }.column(shape, slots)
    }
}

struct Leaf {
    entries: Entries,
    range: Range<usize>,
    /// One for each entry of the highest definition level.
    values: Encoded,
    /// The leaf that has its repetition levels.
    leader: usize,
    highest_repetition: u32,
    least_definition: u32,
}

/// Some of a leaf's entries. `None` is all.
type Among = Option<BooleanBuffer>;

impl Leaf {
    fn defined(&self, level: u32) -> Among {
        (level > self.least_definition)
            .then(|| test_each(&self.entries.definitions, |own| own >= level))
    }
}

/// The rows, or the members of the nearest enclosing list. One starts at each entry whose levels
/// are at most `repetition` and at least `definition`.
#[derive(Clone, Copy)]
struct Slots {
    repetition: u32,
    definition: u32,
    count: usize,
}

struct Assembly {
    leaves: Vec<Leaf>,
    first_leaf: usize,
}

impl Assembly {
    fn starts(&self, leaf: &Leaf, slots: Slots) -> Among {
        let repetitions = &self.leaves[leaf.leader].entries.repetitions;
        let shallow = (slots.repetition < leaf.highest_repetition)
            .then(|| test_each(repetitions, |level| level <= slots.repetition));
        match (shallow, leaf.defined(slots.definition)) {
            (Some(shallow), Some(defined)) => Some(&shallow & &defined),
            (shallow, defined) => shallow.or(defined),
        }
    }

    /// The slots in which the definition level is below `level`.
    fn nulls(&self, leaf: &Leaf, level: u32, slots: Slots) -> Result<Option<NullBuffer>> {
        let may_be_null = level > slots.definition;
        let Some(mut valid) = may_be_null.then(|| leaf.defined(level)).flatten() else {
            return Ok(None);
        };
        if let Some(starts) = self.starts(leaf, slots) {
            if !(&starts & &!&valid).has_true() {
                return Ok(None);
            }
            let of_slots =
                filter(&BooleanArray::new(valid, None), &BooleanArray::new(starts, None));
            valid = of_slots?.as_boolean().values().clone();
        }
        check_count(valid.len(), slots)?;
        Ok(Some(NullBuffer::new(valid)))
    }

    fn column(&self, shape: &Shape, slots: Slots) -> Result<Encoded> {
        if matches!(shape.kind, ShapeKind::Missing) {
            return Ok(Encoded::null(&shape.data_type, slots.count));
        }
        let leaf = &self.leaves[shape.leaves.start - self.first_leaf];
        let nulls = self.nulls(leaf, shape.definition, slots)?;
        match (&shape.kind, &shape.data_type) {
            (ShapeKind::Struct(members), DataType::Struct(fields)) => {
                let columns = members.iter().map(|member| self.column(member, slots));
                let (fields, columns) = (fields.clone(), columns.collect::<Result<_>>()?);
                Ok(Structs { fields, columns, nulls, rows: slots.count }.into())
            }
            (&ShapeKind::List { ref element, repetition, filled }, DataType::List(field)) => {
                let mut inner = Slots { repetition, definition: filled, count: 0 };
                let (starts, members) = (self.starts(leaf, slots), self.starts(leaf, inner));
                let offsets = offsets(starts, members, leaf.range.len())?;
                check_count(offsets.len() - 1, slots)?;
                inner.count = offsets[slots.count] as usize;
                let members = self.column(element, inner)?;
                Ok(Lists { field: field.clone(), offsets, members, nulls }.into())
            }
            _ => {
                check_count(
                    leaf.values.rows() + nulls.as_ref().map_or(0, |n| n.null_count()),
                    slots,
                )?;
                let Some(nulls) = nulls else { return Ok(leaf.values.clone()) };
                let mut places = vec![NO_ROW; slots.count];
                nulls.valid_indices().zip(0..).for_each(|(slot, place)| places[slot] = place);
                leaf.values.pick_or_null(&places)
            }
        }
    }
}

fn check_count(count: usize, slots: Slots) -> Result<()> {
    match count == slots.count {
        true => Ok(()),
        false => Err(corrupt("the members of a nested column differ in length")),
    }
}

/// How many `members` come before each of the `starts`, and in all.
fn offsets(starts: Among, members: Among, entries: usize) -> Result<OffsetBuffer<i32>> {
    i32::try_from(entries).map_err(|_| corrupt("lists are too long"))?;
    let mut offsets = starts.map_or_else(|| Vec::from_iter(0..entries as u32), |s| set_rows(&s));
    offsets.push(entries as u32);
    if let Some(members) = members {
        vectorized(
            #[inline(always)]
            || {
                let words = members.bit_chunks();
                let words = words.iter_padded().chain([0]).scan(0, |before, word| {
                    Some((word, std::mem::replace(before, *before + word.count_ones())))
                });
                let words = Vec::from_iter(words);
                for offset in &mut offsets {
                    let (word, before) = words[*offset as usize / 64];
                    *offset = before + (word & ((1 << (*offset % 64)) - 1)).count_ones();
                }
            },
        );
    }
    Ok(OffsetBuffer::new(offsets.into_iter().map(|offset| offset as i32).collect()))
}
