//! What tasks send each other. To Ballista, a parcel is one row, which it shuffles by its address.

use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, AsArray, LargeBinaryArray, RecordBatch, UInt64Array};
use arrow::buffer::{Buffer, OffsetBuffer};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::hash_utils::create_hashes;
use datafusion::physical_plan::repartition::REPARTITION_RANDOM_STATE;
use serde::{Deserialize, Serialize};
use skep_types::{Error, Result};

use crate::wire;

/// The address is the first column.
pub static SCHEMA: LazyLock<SchemaRef> = LazyLock::new(|| {
    let bytes = |name| Field::new(name, DataType::LargeBinary, false);
    Schema::new(vec![Field::new("address", DataType::UInt64, false), bytes("label"), bytes("load")])
        .into()
});

/// A stage, and one of its tasks.
pub type TaskId = (usize, usize);

#[derive(Serialize, Deserialize)]
pub enum Label {
    /// Rows, numbered from zero for each partition. `are_few` tells that a `Copy` has them too.
    Rows { number: u32, are_few: bool },
    /// All the sender's rows.
    Copy,
    /// The sender's last parcel for a partition. The first partition's has the sender's report.
    End { parcels: u32, digest: u32, were_few: bool },
}

pub fn pack(address: u64, sender: TaskId, label: Label, load: Vec<u8>) -> Result<RecordBatch> {
    let one_value = |bytes: Vec<u8>| -> ArrayRef {
        let offsets = OffsetBuffer::from_lengths([bytes.len()]);
        Arc::new(LargeBinaryArray::new(offsets, Buffer::from_vec(bytes), None))
    };
    let address = Arc::new(UInt64Array::from(vec![address]));
    let columns = vec![address, one_value(wire::encode(&(sender, label))?), one_value(load)];
    Ok(RecordBatch::try_new(SCHEMA.clone(), columns)?)
}

pub fn unpack(batch: &RecordBatch) -> impl Iterator<Item = Result<(TaskId, Label, &[u8])>> {
    let [labels, loads] = [1, 2].map(|column| batch.column(column).as_binary::<i64>());
    (0..batch.num_rows()).map(move |row| {
        let (sender, label) = wire::decode(labels.value(row))?;
        Ok((sender, label, loads.value(row)))
    })
}

/// For each of so many partitions, an address that Ballista's hash takes there.
pub fn addresses(partitions: usize) -> Result<Vec<u64>> {
    const TRIED_AT_ONCE: u64 = 1024;
    let mut found = vec![None; partitions];
    let mut first = 0;
    while found.contains(&None) {
        let tried: ArrayRef = Arc::new(UInt64Array::from_iter_values(first..first + TRIED_AT_ONCE));
        let mut hashes = vec![0; tried.len()];
        create_hashes(&[tried], REPARTITION_RANDOM_STATE.random_state(), &mut hashes)
            .map_err(Error::internal)?;
        for (hash, address) in hashes.into_iter().zip(first..) {
            found[(hash % partitions as u64) as usize].get_or_insert(address);
        }
        first += TRIED_AT_ONCE;
    }
    Ok(found.into_iter().flatten().collect())
}
