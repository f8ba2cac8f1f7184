//! A batch as bytes, in Arrow's stream format.

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::buffer::Buffer;
use arrow::datatypes::{Field, Schema};
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::StreamWriter;
use skep_types::{Batch, Error, Result};

pub fn encode(batch: &Batch) -> Result<Vec<u8>> {
    let fields = batch.columns.iter().map(|c| Field::new("", c.data_type().clone(), true));
    let schema = Schema::new(fields.collect::<Vec<_>>());
    let options = RecordBatchOptions::new().with_row_count(Some(batch.rows));
    let capacity = crate::kernels::batch_bytes(batch) + 1024;
    let mut writer = StreamWriter::try_new(Vec::with_capacity(capacity), &schema)?;
    let columns = batch.columns.clone();
    writer.write(&RecordBatch::try_new_with_options(schema.into(), columns, &options)?)?;
    Ok(writer.into_inner()?)
}

/// Validates the arrays.
pub fn decode(bytes: &[u8]) -> Result<Batch> {
    decode_with(StreamDecoder::new(), Buffer::from_slice_ref(bytes))
}

pub fn decode_with(mut decoder: StreamDecoder, mut bytes: Buffer) -> Result<Batch> {
    let batch = decoder.decode(&mut bytes)?;
    let batch = batch.ok_or_else(|| Error::internal("a stored batch is incomplete"))?;
    Ok(Batch::new(batch.columns().to_vec(), batch.num_rows()))
}
