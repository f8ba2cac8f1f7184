//! Tests against the `parquet` crate's reader and writer, and against damaged files.

mod dictionaries;
mod layouts;
mod pruning;
mod random;

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow::array::RecordBatch;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use skep_types::{QueryContext, Storage};

use super::table::Parquet;
use crate::testing::Table;

/// The format with these table properties and settings.
fn format_with(pairs: &[(&str, &str)]) -> Parquet {
    let (mut storage, mut context) =
        (Storage::stored_as("parquet").unwrap(), QueryContext::default());
    storage.properties.extend(pairs.iter().map(|&(key, value)| (key.into(), value.into())));
    Arc::make_mut(&mut context.settings).0 = storage.properties.clone();
    Parquet::new(&storage, &context).unwrap()
}

fn library_write(path: &Path, table: &Table, properties: WriterProperties) {
    let names = table.schema.iter().map(|field| &field.name);
    let batch = RecordBatch::try_from_iter(names.zip(table.batch().columns)).unwrap();
    let file = File::create(path).unwrap();
    let mut writer = ArrowWriter::try_new(file, batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
}
