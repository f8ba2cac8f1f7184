//! Values of any type as bytes, which aggregates keep in large blocks and not one by one.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, BinaryViewArray, ListArray, StructArray, make_array,
    new_null_array,
};
use arrow::buffer::{Buffer, NullBuffer};
use arrow::compute::SortOptions;
use arrow::datatypes::{ArrowNativeType, DataType, Float32Type, Float64Type};
use arrow::row::{RowConverter, SortField};
use skep_types::Result;
use skep_types::simd::prefetch;

/// A value of up to this many bytes lies within its view.
pub const INLINE_BYTES: usize = 12;
/// Blocks double from the one size to the other.
const BLOCK_BYTES: (usize, usize) = (1 << 10, 1 << 20);

#[derive(Clone)]
pub enum Packing {
    /// Text and binary values are bytes already.
    Bytes,
    /// A number of up to 8 bytes, as it lies in memory.
    Number(DataType),
    /// Arrow's row format, whose bytes sort as the values do.
    Rows(DataType, Arc<RowConverter>),
}

impl Packing {
    /// Values are equal if their bytes are.
    pub fn plain(ty: DataType) -> Result<Self> {
        match ty.primitive_width() {
            Some(..=8) => Ok(Self::Number(ty)),
            _ => Self::ordered(ty, SortOptions::default()),
        }
    }

    /// Values sort as their bytes do.
    pub fn ordered(ty: DataType, options: SortOptions) -> Result<Self> {
        if ty == DataType::BinaryView {
            return Ok(Self::Bytes);
        }
        let converter = RowConverter::new(vec![SortField::new_with_options(ty.clone(), options)])?;
        Ok(Self::Rows(ty, Arc::new(converter)))
    }

    pub fn pack(&self, values: &ArrayRef) -> Result<BinaryViewArray> {
        fn inline<T: ArrowNativeType + Into<u128>>(values: &Buffer) -> Vec<u128> {
            let view = |value: &T| (*value).into() << 32 | size_of::<T>() as u128;
            values.typed_data().iter().map(view).collect()
        }
        let (views, blocks) = match self {
            Self::Bytes => return Ok(values.as_binary_view().clone()),
            Self::Number(ty) => {
                let numbers = values.to_data().buffers()[0].clone();
                let views = match ty.primitive_width() {
                    Some(1) => inline::<u8>(&numbers),
                    Some(2) => inline::<u16>(&numbers),
                    Some(4) => inline::<u32>(&numbers),
                    _ => inline::<u64>(&numbers),
                };
                (views.into(), Arc::default())
            }
            Self::Rows(_, converter) => {
                let rows = converter.convert_columns(std::slice::from_ref(values))?;
                let (views, blocks, _) =
                    BinaryViewArray::from(&rows.try_into_binary()?).into_parts();
                (views, blocks)
            }
        };
        // SAFETY: each view holds its own bytes, or is of a valid array over the same blocks.
        Ok(unsafe { BinaryViewArray::new_unchecked(views, blocks, values.logical_nulls()) })
    }

    pub fn unpack(&self, packed: BinaryViewArray) -> Result<ArrayRef> {
        match self {
            Self::Bytes => Ok(Arc::new(packed)),
            Self::Number(ty) => {
                let numbers = packed.views().iter().map(|view| view >> 32);
                let numbers: Buffer = match ty.primitive_width() {
                    Some(1) => numbers.map(|number| number as u8).collect(),
                    Some(2) => numbers.map(|number| number as u16).collect(),
                    Some(4) => numbers.map(|number| number as u32).collect(),
                    _ => numbers.map(|number| number as u64).collect(),
                };
                let data = ArrayData::builder(ty.clone()).len(packed.len()).add_buffer(numbers);
                Ok(make_array(data.nulls(packed.nulls().cloned()).build()?))
            }
            Self::Rows(ty, converter) => {
                let null = converter.convert_columns(&[new_null_array(ty, 1)])?;
                let parser = converter.parser();
                let rows =
                    packed.iter().map(|bytes| bytes.map_or(null.row(0), |b| parser.parse(b)));
                Ok(converter.convert_rows(rows)?.remove(0))
            }
        }
    }
}

/// Hive orders every NaN last, and Arrow only those without a sign.
pub fn with_positive_nans(values: &ArrayRef) -> Result<ArrayRef> {
    Ok(match values.data_type() {
        DataType::Float32 => {
            let positive = |value: f32| if value.is_nan() { f32::NAN } else { value };
            Arc::new(values.as_primitive::<Float32Type>().unary::<_, Float32Type>(positive))
        }
        DataType::Float64 => {
            let positive = |value: f64| if value.is_nan() { f64::NAN } else { value };
            Arc::new(values.as_primitive::<Float64Type>().unary::<_, Float64Type>(positive))
        }
        DataType::List(_) => {
            let (field, offsets, members, nulls) = values.as_list::<i32>().clone().into_parts();
            Arc::new(ListArray::try_new(field, offsets, with_positive_nans(&members)?, nulls)?)
        }
        DataType::Struct(fields) if !fields.is_empty() => {
            let members = values.as_struct().columns().iter().map(with_positive_nans);
            let members = members.collect::<Result<_>>()?;
            Arc::new(StructArray::try_new(fields.clone(), members, values.nulls().cloned())?)
        }
        _ => values.clone(),
    })
}

pub fn length(view: u128) -> usize {
    view as u32 as usize
}

/// The bytes that long views point to.
#[derive(Default)]
pub struct Blocks {
    blocks: Vec<Vec<u8>>,
    memory: usize,
}

fn place(view: u128) -> (usize, usize) {
    ((view >> 64) as u32 as usize, (view >> 96) as usize)
}

impl Blocks {
    pub fn memory(&self) -> usize {
        self.memory
    }

    /// The last block, which has room for so many bytes, and the high half of a view of its end.
    fn room_for(&mut self, bytes: usize) -> (&mut Vec<u8>, u128) {
        if self.blocks.last().is_none_or(|block| block.capacity() - block.len() < bytes) {
            let size = self.memory.clamp(BLOCK_BYTES.0, BLOCK_BYTES.1).max(bytes);
            self.blocks.push(Vec::with_capacity(size));
            self.memory += size;
        }
        let number = self.blocks.len() - 1;
        let block = &mut self.blocks[number];
        let end = (block.len() as u128) << 96 | (number as u128) << 64;
        (block, end)
    }

    /// A view of a copy of the long `value`, which has `view`.
    #[inline]
    pub fn add(&mut self, view: u128, value: &[u8]) -> u128 {
        let (block, end) = self.room_for(value.len());
        block.extend_from_slice(value);
        end | u128::from(view as u64)
    }

    /// Like [`Self::add`], in `room` bytes which [`Self::replace`] may use again.
    pub fn add_replaceable(&mut self, view: u128, value: &[u8], room: usize) -> u128 {
        const HEADER: usize = size_of::<u32>();
        let (block, end) = self.room_for(HEADER + room);
        block.extend_from_slice(&(room as u32).to_le_bytes());
        block.extend_from_slice(value);
        block.resize(block.len() + room - value.len(), 0);
        (end + ((HEADER as u128) << 96)) | u128::from(view as u64)
    }

    /// Of a value that [`Self::add_replaceable`] added.
    #[inline]
    pub fn room(&self, view: u128) -> usize {
        let (block, offset) = place(view);
        let header = self.blocks[block][..offset].last_chunk();
        header.map_or(0, |room| u32::from_le_bytes(*room) as usize)
    }

    /// Puts `value`, which has `view`, in the room of `old`.
    #[inline]
    pub fn replace(&mut self, old: u128, view: u128, value: &[u8]) -> u128 {
        let (block, offset) = place(old);
        self.blocks[block][offset..offset + value.len()].copy_from_slice(value);
        old >> 64 << 64 | u128::from(view as u64)
    }

    /// Of a long value.
    #[inline]
    pub fn bytes(&self, view: u128) -> &[u8] {
        let (block, offset) = place(view);
        &self.blocks[block][offset..offset + length(view)]
    }

    /// Starts loading a value that [`Self::add_replaceable`] added.
    #[inline]
    pub fn fetch(&self, view: u128) {
        let (block, offset) = place(view);
        // Its room is noted just before it.
        for byte in
            [offset - size_of::<u32>(), offset + length(view) / 2, offset + length(view) - 1]
        {
            prefetch(&self.blocks[block], byte);
        }
    }

    /// # Safety
    ///
    /// Each view is a valid short one, or one that these blocks gave.
    pub unsafe fn into_array(self, views: Vec<u128>, nulls: Option<NullBuffer>) -> BinaryViewArray {
        let blocks: Vec<Buffer> = self.blocks.into_iter().map(Buffer::from_vec).collect();
        // SAFETY: the caller has seen to it.
        unsafe { BinaryViewArray::new_unchecked(views.into(), blocks, nulls) }
    }
}
