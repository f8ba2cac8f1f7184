//! The values that codes stand for, and how to know them again in a later batch.

use std::sync::{Arc, Weak};

use arrow::array::NullBufferBuilder;
use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, MAX_INLINE_VIEW_LEN};
use arrow::buffer::{Buffer, NullBuffer, ScalarBuffer};
use arrow::compute::concat;
use arrow::datatypes::ArrowNativeType;

use crate::Result;
use crate::gather::{fixed_width, value_buffer};

/// Which array something came from. It keeps none of the array's values alive.
#[derive(Clone, Debug)]
pub struct Origin(Weak<dyn Array>);

impl Origin {
    pub fn of(array: &ArrayRef) -> Self {
        Self(Arc::downgrade(array))
    }
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

/// Its values may repeat, be NULL, or be those of no row.
#[derive(Clone, Debug)]
pub struct Dictionary {
    values: ArrayRef,
    origin: Origin,
}

impl Dictionary {
    /// Work is remembered about a dictionary of up to this many values.
    pub const MOST_VALUES: usize = (1 << 18) - 1;

    /// Dictionaries made of clones of one `Arc` are known to be the same.
    pub fn new(values: ArrayRef) -> Self {
        Self { origin: Origin::of(&values), values }
    }

    /// Whether a reader does well to hand on the codes of `rows` rows into `values` texts.
    pub fn pays(values: usize, rows: usize) -> bool {
        values <= Self::MOST_VALUES && 2 * values <= rows
    }

    pub fn values(&self) -> &ArrayRef {
        &self.values
    }

    /// In dictionaries of one origin, a code means the same value.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// With `more` at the end, and the same origin, so only the newest may be extended. Unless a
    /// clone is alive, texts and numbers are added in place.
    pub fn extended(self, more: &ArrayRef) -> Result<Self> {
        let Self { values, origin } = self;
        let (ty, nulls) = (more.data_type(), joined_nulls(&values, more));
        let values = match (more.as_binary_view_opt(), ty.primitive_width()) {
            (Some(texts), _) => joined_texts(values, texts, nulls),
            (_, Some(4)) => fixed_width(ty, joined::<i32>(values, more), nulls)?,
            (_, Some(8)) => fixed_width(ty, joined::<i64>(values, more), nulls)?,
            (_, Some(16)) => fixed_width(ty, joined::<i128>(values, more), nulls)?,
            _ => concat(&[&values, more])?,
        };
        Ok(Self { values, origin })
    }
}

fn joined_nulls(first: &ArrayRef, second: &ArrayRef) -> Option<NullBuffer> {
    let mut nulls = NullBufferBuilder::new(first.len() + second.len());
    for array in [first, second] {
        match array.nulls() {
            Some(own) => nulls.append_buffer(own),
            None => nulls.append_n_non_nulls(array.len()),
        }
    }
    nulls.finish()
}

fn joined<T: ArrowNativeType>(first: ArrayRef, second: &ArrayRef) -> Buffer {
    let values = ScalarBuffer::<T>::from(value_buffer(&first));
    drop(first);
    let mut values = Vec::from(values);
    values.extend_from_slice(value_buffer(second).typed_data());
    Buffer::from_vec(values)
}

fn joined_texts(first: ArrayRef, second: &BinaryViewArray, nulls: Option<NullBuffer>) -> ArrayRef {
    let (views, buffers, _) = first.as_binary_view().clone().into_parts();
    drop(first);
    let (mut views, later_buffer) = (Vec::from(views), (buffers.len() as u128) << 64);
    let moved =
        |&view: &u128| if view as u32 > MAX_INLINE_VIEW_LEN { view + later_buffer } else { view };
    views.extend(second.views().iter().map(moved));
    let buffers = [&buffers[..], second.data_buffers()].concat();
    // SAFETY: the views are those of two valid arrays, with the second's buffers renumbered.
    Arc::new(unsafe { BinaryViewArray::new_unchecked(views.into(), buffers, nulls) })
}
