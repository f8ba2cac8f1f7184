//! One column, in whichever encoding.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ListArray, StructArray, new_null_array};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::compute::concat;
use arrow::datatypes::{DataType, FieldRef, Fields};

use super::coded::Coded;
use crate::gather::{NO_ROW, gather, gather_nulls, gather_or_null, gather_spans};
use crate::simd::test_each;
use crate::{Datum, Result};

#[derive(Clone, Debug)]
pub enum Encoded {
    Plain(ArrayRef),
    /// An array of one value, and how many rows have it. Clones of one `Arc` are known to be equal.
    Constant(ArrayRef, usize),
    Coded(Coded),
    /// Only readers make this and the next, so that what lies within keeps its encoding.
    Structs(Arc<Structs>),
    Lists(Arc<Lists>),
}

#[derive(Clone, Debug)]
pub struct Structs {
    pub fields: Fields,
    /// Each is NULL where the struct is.
    pub columns: Vec<Encoded>,
    pub nulls: Option<NullBuffer>,
    pub rows: usize,
}

/// Arrays or maps. One that is NULL has no members.
#[derive(Clone, Debug)]
pub struct Lists {
    pub field: FieldRef,
    pub offsets: OffsetBuffer<i32>,
    pub members: Encoded,
    pub nulls: Option<NullBuffer>,
}

impl Lists {
    /// The members of these rows, without those of rows that were sliced away.
    pub fn own_members(&self) -> Encoded {
        let (first, end) = (self.offsets[0], self.offsets[self.offsets.len() - 1]);
        self.members.slice(first as usize, (end - first) as usize)
    }
}

impl From<Structs> for Encoded {
    fn from(structs: Structs) -> Self {
        Self::Structs(Arc::new(structs))
    }
}

impl From<Lists> for Encoded {
    fn from(lists: Lists) -> Self {
        Self::Lists(Arc::new(lists))
    }
}

impl Encoded {
    pub fn null(ty: &DataType, rows: usize) -> Self {
        Self::Constant(new_null_array(ty, 1), rows)
    }

    pub fn rows(&self) -> usize {
        match self {
            Self::Plain(array) => array.len(),
            Self::Constant(_, rows) => *rows,
            Self::Coded(coded) => coded.codes.len(),
            Self::Structs(structs) => structs.rows,
            Self::Lists(lists) => lists.offsets.len() - 1,
        }
    }

    /// For a constant or codes, the values that the rows share.
    pub fn shared_values(&self) -> Option<&ArrayRef> {
        match self {
            Self::Constant(value, _) => Some(value),
            Self::Coded(coded) => Some(coded.dictionary.values()),
            Self::Plain(_) | Self::Structs(_) | Self::Lists(_) => None,
        }
    }

    /// The members of an array that several rows share are copied for each.
    pub fn to_array(&self) -> Result<ArrayRef> {
        Ok(match self {
            Self::Plain(array) | Self::Constant(array, 1) => array.clone(),
            Self::Constant(value, rows) if value.is_null(0) => {
                new_null_array(value.data_type(), *rows)
            }
            Self::Constant(value, rows) => gather(value, &vec![0; *rows])?,
            Self::Coded(coded) => coded.to_array()?,
            Self::Structs(structs) => {
                let Structs { fields, columns, nulls, rows } = &**structs;
                let columns = columns.iter().map(Self::to_array).collect::<Result<_>>()?;
                let (fields, nulls) = (fields.clone(), nulls.clone());
                Arc::new(StructArray::try_new_with_length(fields, columns, nulls, *rows)?)
            }
            Self::Lists(lists) => {
                let offsets = match lists.offsets[0] {
                    0 => lists.offsets.clone(),
                    _ => OffsetBuffer::from_lengths(lists.offsets.lengths()),
                };
                let (field, members) = (lists.field.clone(), lists.own_members().to_array()?);
                Arc::new(ListArray::try_new(field, offsets, members, lists.nulls.clone())?)
            }
        })
    }

    /// As a function takes it.
    pub fn into_datum(self) -> Result<Datum> {
        Ok(match self {
            Self::Plain(array) => Datum::Array(array),
            Self::Constant(value, _) => Datum::Scalar(value),
            other => Datum::Array(other.to_array()?),
        })
    }

    /// The rows that are not NULL.
    pub fn validity(&self) -> BooleanBuffer {
        let nulls = match self {
            Self::Constant(value, rows) => value.is_null(0).then(|| NullBuffer::new_null(*rows)),
            Self::Coded(Coded { dictionary, codes, .. }) => {
                let nulls = dictionary.values().nulls();
                let is_valid = |code: u32| nulls.is_none_or(|nulls| nulls.is_valid(code as usize));
                return test_each(codes, |code| code != NO_ROW && is_valid(code));
            }
            Self::Plain(array) => array.nulls().cloned(),
            Self::Structs(structs) => structs.nulls.clone(),
            Self::Lists(lists) => lists.nulls.clone(),
        };
        nulls.map_or_else(|| BooleanBuffer::new_set(self.rows()), NullBuffer::into_inner)
    }

    pub fn slice(&self, start: usize, rows: usize) -> Self {
        let sliced = |nulls: &Option<NullBuffer>| nulls.as_ref().map(|n| n.slice(start, rows));
        match self {
            _ if start == 0 && rows == self.rows() => self.clone(),
            Self::Plain(array) => Self::Plain(array.slice(start, rows)),
            Self::Constant(value, _) => Self::Constant(value.clone(), rows),
            Self::Coded(coded) => Self::Coded(coded.with_codes(coded.codes.slice(start, rows))),
            Self::Structs(structs) => Self::from(Structs {
                fields: structs.fields.clone(),
                columns: structs.columns.iter().map(|column| column.slice(start, rows)).collect(),
                nulls: sliced(&structs.nulls),
                rows,
            }),
            Self::Lists(lists) => Self::from(Lists {
                offsets: lists.offsets.slice(start, rows),
                nulls: sliced(&lists.nulls),
                ..Lists::clone(lists)
            }),
        }
    }

    pub fn pick(&self, rows: &[u32]) -> Result<Self> {
        let picked = |nulls: &Option<NullBuffer>| gather_nulls(nulls.as_ref(), rows);
        Ok(match self {
            Self::Plain(array) => Self::Plain(gather(array, rows)?),
            Self::Constant(value, _) => Self::Constant(value.clone(), rows.len()),
            Self::Coded(coded) => Self::Coded(coded.pick(rows)),
            Self::Structs(structs) => Self::from(Structs {
                fields: structs.fields.clone(),
                columns: structs.columns.iter().map(|c| c.pick(rows)).collect::<Result<_>>()?,
                nulls: picked(&structs.nulls),
                rows: rows.len(),
            }),
            Self::Lists(lists) => {
                let nulls = picked(&lists.nulls);
                let (offsets, members) = gather_spans(&lists.offsets, rows, nulls.as_ref())?;
                let (field, members) = (lists.field.clone(), lists.members.pick(&members)?);
                Self::from(Lists { field, offsets, members, nulls })
            }
        })
    }

    /// [`NO_ROW`] gives a NULL.
    pub fn pick_or_null(&self, rows: &[u32]) -> Result<Self> {
        Ok(match self {
            Self::Coded(coded) => Self::Coded(coded.pick_or_null(rows)),
            Self::Constant(value, _) if value.is_null(0) => self.pick(rows)?,
            Self::Constant(value, _) => {
                let codes = Vec::from_iter(rows.iter().map(|&row| u32::from(row == NO_ROW)));
                Self::Coded(Coded::read(value, &codes, true))
            }
            other => Self::Plain(gather_or_null(&other.to_array()?, rows)?),
        })
    }

    /// There is at least one part. Codes into one dictionary stay codes.
    pub fn concat(parts: &[&Self]) -> Result<Self> {
        if let Self::Coded(last) = parts[parts.len() - 1]
            && let Some(all) =
                parts.iter().map(|part| part.coded_like(last)).collect::<Option<Vec<_>>>()
        {
            let codes = all.iter().flat_map(|coded| coded.codes.iter().copied()).collect();
            let nullable = all.iter().any(|coded| coded.nullable);
            return Ok(Self::Coded(Coded { nullable, ..last.with_codes(codes) }));
        }
        let arrays = parts.iter().map(|part| part.to_array()).collect::<Result<Vec<_>>>()?;
        Ok(Self::Plain(concat(&Vec::from_iter(arrays.iter().map(AsRef::as_ref)))?))
    }

    fn coded_like(&self, other: &Coded) -> Option<&Coded> {
        let Self::Coded(coded) = self else { return None };
        Arc::ptr_eq(coded.dictionary.values(), other.dictionary.values()).then_some(coded)
    }
}
