//! One column of the rows that are being filtered, read in the way that its shape allows.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::DataType;
use skep_types::Result;
use skep_types::encoded::{Encoded, Structs};

use super::columns::{Shape, ShapeKind};
use super::flat::FlatColumn;
use super::group::GroupScan;
use super::nested::NestedColumn;
use super::open_page::Scratch;
use crate::selection::Selection;
use crate::warm::Kept;

pub enum Column {
    Missing,
    Flat(FlatColumn),
    /// A flat column that an earlier statement has decoded, and the first row of the window.
    Kept(Arc<Kept>, usize),
    /// A struct of which only fields are wanted. Each is read like a column of its own.
    Fields(Vec<Column>),
    /// With the rows of the window from the first that was selected to the last.
    Nested(NestedColumn, Option<(Encoded, Range<usize>)>),
}

/// Where a column's leaves are read from.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub group: &'a GroupScan,
    pub slot: usize,
}

impl Column {
    pub fn new(shape: &Shape) -> Self {
        match &shape.kind {
            ShapeKind::Missing => Self::Missing,
            ShapeKind::Leaf => Self::Flat(FlatColumn::default()),
            ShapeKind::Fields(fields) => Self::Fields(fields.iter().map(Self::new).collect()),
            ShapeKind::Struct(_) | ShapeKind::List { .. } => {
                Self::Nested(NestedColumn::default(), None)
            }
        }
    }

    /// Decodes the window that starts at row `start` of the group.
    pub fn load(
        &mut self,
        shape: &Shape,
        place @ Place { group, slot }: Place,
        start: usize,
        selection: &Selection,
        scratch: &mut Scratch,
    ) -> Result<()> {
        if let Self::Flat(_) = self
            && let Some(kept) = group.kept(group.reader(slot, shape.leaves.start), selection.rows())
        {
            *self = Self::Kept(kept.clone(), start);
        }
        match (self, &shape.kind) {
            (Self::Kept(_, first), _) => {
                *first = start;
                Ok(())
            }
            (Self::Flat(flat), _) => {
                let reader = group.reader(slot, shape.leaves.start);
                group.help_while_busy(&reader);
                flat.load(&reader, start, selection, scratch)
            }
            (Self::Fields(fields), ShapeKind::Fields(shapes)) => (fields.iter_mut().zip(shapes))
                .try_for_each(|(field, shape)| field.load(shape, place, start, selection, scratch)),
            (Self::Nested(nested, assembled), _) => {
                *assembled = None;
                let Some(span) = selection.span(0..selection.rows()) else { return Ok(()) };
                let readers = Vec::from_iter(shape.leaves.clone().map(|at| group.reader(slot, at)));
                let rows =
                    nested.read(shape, &readers, start + span.start..start + span.end, scratch);
                *assembled = Some((rows?, span));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// The selected rows, of which there are some, of those that were loaded.
    pub fn take(
        &self,
        shape: &Shape,
        place @ Place { group, slot }: Place,
        selection: &Selection,
        scratch: &mut Scratch,
    ) -> Result<Encoded> {
        let rows = selection.count();
        match (self, &shape.kind, &shape.data_type) {
            (Self::Kept(kept, start), ..) => kept.take(*start, selection),
            (Self::Flat(flat), ..) => {
                flat.take(&group.reader(slot, shape.leaves.start), selection, scratch)
            }
            (Self::Fields(own), ShapeKind::Fields(shapes), DataType::Struct(fields)) => {
                let each = own.iter().zip(shapes);
                let columns =
                    each.map(|(field, shape)| field.take(shape, place, selection, scratch));
                let (fields, columns) = (fields.clone(), columns.collect::<Result<_>>()?);
                Ok(Structs { fields, columns, nulls: None, rows }.into())
            }
            (Self::Nested(_, Some((all, span))), ..) if rows == span.len() => Ok(all.clone()),
            (Self::Nested(_, Some((all, span))), ..) => {
                all.pick(&Vec::from_iter(selection.indices().map(|row| (row - span.start) as u32)))
            }
            _ => Ok(Encoded::null(&shape.data_type, rows)),
        }
    }
}
