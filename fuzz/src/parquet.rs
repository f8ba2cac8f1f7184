//! Parquet's targets. One alters whole files. The other alters only the pages under a sound footer,
//! so that every input reaches the decoders.

use std::sync::LazyLock;

use arrow::array::{ArrayRef, Int32Array, RecordBatch, new_null_array};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Encoding;
use parquet::file::properties::{WriterProperties, WriterVersion};
use skep_store::Store;
use skep_types::QueryContext;

use crate::files::{self, PARQUET};
use crate::sample::{self, SCHEMAS};
use crate::scan::{self, Scratch, accepted};

/// The bytes before a file in an input, as in [`files`].
const CHOICES: usize = 3;
/// A choice of columns from here on stands for the file's own.
const OWN_COLUMNS: u8 = 128;
const ROWS: usize = 24;

static SEEDS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let mut seeds = files::seeds(PARQUET);
    let ours = SCHEMAS.iter().map(|schema| sample::batches(schema, ROWS).remove(0).columns);
    for (index, columns) in ours.chain([foreign_numbers()]).enumerate() {
        for file in (0..3).map(|style| by_the_library(&columns, style)) {
            seeds.extend(files::inputs(0, index, &file));
            seeds.extend(files::inputs(0, OWN_COLUMNS.into(), &file));
        }
    }
    seeds
});

/// Columns of the types that Hive lacks.
fn foreign_numbers() -> Vec<ArrayRef> {
    use DataType::*;
    let numbers = Int32Array::from_iter_values(0..ROWS as i32);
    let cast = [UInt64, Decimal256(76, 38), Float16, UInt32].map(|ty| cast(&numbers, &ty).unwrap());
    cast.into_iter().chain([new_null_array(&Null, ROWS)]).collect()
}

/// A file with what skep reads but does not write: version 2 pages, more encodings, Bloom filters.
fn by_the_library(columns: &[ArrayRef], style: usize) -> Vec<u8> {
    let named = columns.iter().enumerate().map(|(at, column)| (format!("c{at}"), column.clone()));
    let batch = RecordBatch::try_from_iter(named).unwrap();
    let mut properties = WriterProperties::builder()
        .set_writer_version([WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0][style.min(1)])
        .set_dictionary_enabled(style == 0)
        .set_write_batch_size(16)
        .set_data_page_row_count_limit(16)
        .set_column_bloom_filter_fpp("c0".into(), 0.5);
    for field in batch.schema_ref().fields().iter().filter(|_| style == 2) {
        let encoding = match field.data_type() {
            DataType::BinaryView => Encoding::DELTA_LENGTH_BYTE_ARRAY,
            ty if ty.is_numeric() => Encoding::BYTE_STREAM_SPLIT,
            _ => continue,
        };
        properties = properties.set_column_encoding(field.name().as_str().into(), encoding);
    }
    let options = ArrowWriterOptions::new()
        .with_properties(properties.build())
        .with_skip_arrow_metadata(true);
    let mut writer =
        ArrowWriter::try_new_with_options(Vec::new(), batch.schema(), options).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn file_seeds() -> Vec<Vec<u8>> {
    SEEDS.clone()
}

pub fn run_file(input: &[u8]) {
    let Some((&[_, OWN_COLUMNS..=u8::MAX, choice], bytes)) = input.split_first_chunk() else {
        return files::run(PARQUET, input);
    };
    let file = Scratch::holding(bytes, "");
    let stored = Store::default().file(&file.listed());
    if let Some((schema, storage)) = accepted(skep_formats::infer(
        &[stored],
        &[("format".into(), "parquet".into())],
        &QueryContext::default(),
    )) {
        let format = skep_formats::format(&storage, &QueryContext::default()).unwrap();
        scan::exercise(&*format, &file.listed(), &schema, choice);
    }
}

/// Where a seed has its pages and indexes.
fn body(seed: &[u8]) -> std::ops::Range<usize> {
    let (before, tail) = seed.split_last_chunk::<8>().unwrap();
    CHOICES + b"PAR1".len()
        ..before.len() - u32::from_le_bytes(*tail.first_chunk().unwrap()) as usize
}

pub fn page_seeds() -> Vec<Vec<u8>> {
    let input = |(number, seed): (usize, &Vec<u8>)| [&[number as u8], &seed[body(seed)]].concat();
    assert!(SEEDS.len() <= 256, "one byte picks a seed");
    SEEDS.iter().enumerate().map(input).collect()
}

pub fn run_pages(input: &[u8]) {
    let Some((&number, pages)) = input.split_first() else { return };
    let mut seed = SEEDS[usize::from(number) % SEEDS.len()].clone();
    let body = body(&seed);
    let length = body.len().min(pages.len());
    seed[body][..length].copy_from_slice(&pages[..length]);
    run_file(&seed);
}
