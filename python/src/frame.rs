//! A data frame as a table. Its batches stay as Python gave them, and a scan converts what it reads.

use std::ops::Range;
use std::sync::OnceLock;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, RecordBatchReader};
use arrow::compute::cast;
use arrow::datatypes::{DataType, UInt32Type};
use arrow::ffi_stream::{ArrowArrayStreamReader, FFI_ArrowArrayStream};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use skep_types::encoded::{Coded, Dictionary, Encoded};
use skep_types::gather::NO_ROW;
use skep_types::{Error, Field, MemoryTable, Result};

use crate::arrays::incoming::{hive_fields, imported};
use crate::batches::STREAM;
use crate::errors;
use crate::process::detached;
use crate::watch::Watch;

pub struct Frame {
    fields: Vec<Field>,
    batches: Vec<RecordBatch>,
    batch_rows: Vec<usize>,
    /// By batch and column, the values of a categorical one, once they have been converted.
    dictionaries: Vec<Vec<OnceLock<Result<ArrayRef>>>>,
}

/// The stream of anything that has `__arrow_c_stream__`.
pub fn stream_of(source: &Bound<'_, PyAny>) -> PyResult<FFI_ArrowArrayStream> {
    let capsule = source.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(STREAM))?;
    // SAFETY: a capsule of this name holds a stream. It is moved out, and left marked as released.
    Ok(unsafe { FFI_ArrowArrayStream::from_raw(stream.as_ptr().cast()) })
}

impl Frame {
    pub fn read(source: &Bound<'_, PyAny>) -> PyResult<Self> {
        let stream = stream_of(source)?;
        let unreadable =
            |cause| errors::of(Error::execution(format!("cannot read the rows: {cause}")));
        detached(source.py(), || {
            let reader = ArrowArrayStreamReader::try_new(stream).map_err(unreadable)?;
            let fields = hive_fields(reader.schema().fields()).map_err(errors::of)?;
            if fields.is_empty() {
                return Err(errors::of(Error::semantic("a table needs at least one column")));
            }
            let (mut batches, mut watch) = (Vec::new(), Watch::new(None));
            for batch in reader {
                watch.tick(None)?;
                batches.push(batch.map_err(unreadable)?);
            }
            let batch_rows = batches.iter().map(RecordBatch::num_rows).collect();
            let dictionaries = vec![vec![OnceLock::new(); fields.len()]; batches.len()];
            Ok(Self { fields, batches, batch_rows, dictionaries })
        })
    }

    fn convert(&self, batch: usize, column: usize, rows: Range<usize>) -> Result<Encoded> {
        let (whole, ty) = (self.batches[batch].column(column), &self.fields[column].ty);
        let array = whole.slice(rows.start, rows.len());
        let categories = array.as_any_dictionary_opt().filter(|coded| {
            ty.is_text()
                && !coded.values().is_empty()
                && Dictionary::pays(coded.values().len(), whole.len())
        });
        let Some(coded) = categories else { return imported(&array, ty).map(Encoded::Plain) };
        let values = self.dictionaries[batch][column].get_or_init(|| imported(coded.values(), ty));
        let keys = cast(coded.keys(), &DataType::UInt32)?;
        let codes = keys.as_primitive::<UInt32Type>().iter().map(|key| key.unwrap_or(NO_ROW));
        let dictionary = Dictionary::new(values.clone()?);
        Ok(Encoded::Coded(Coded {
            dictionary,
            codes: codes.collect(),
            nullable: keys.null_count() > 0,
        }))
    }
}

impl MemoryTable for Frame {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn batch_rows(&self) -> &[usize] {
        &self.batch_rows
    }

    fn bytes(&self, column: usize) -> u64 {
        const OTHER_WIDTH: usize = 24;
        let width = self.fields[column].ty.carrier_type().primitive_width().unwrap_or(OTHER_WIDTH);
        (width * self.batch_rows.iter().sum::<usize>()) as u64
    }

    fn read(&self, batch: usize, column: usize, rows: Range<usize>) -> Result<Encoded> {
        let name = &self.fields[column].name;
        let named = |error| Error::execution(format!("cannot read the column {name}: {error}"));
        self.convert(batch, column, rows).map_err(named)
    }
}
