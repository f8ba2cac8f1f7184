//! Arrow batches on their way to Python, through Arrow's C stream interface.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, RecordBatch, RecordBatchIterator, RecordBatchOptions, new_empty_array,
};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{Field as ArrowField, Schema, SchemaRef};
use arrow::error::ArrowError;
use arrow::ffi_stream::FFI_ArrowArrayStream;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use skep_types::{Batch, Field};

use crate::arrays::outgoing::{Form, Misfit, Texts, Unit, exported};

pub const STREAM: &std::ffi::CStr = c"arrow_array_stream";

/// All of some rows, which can be read any number of times.
#[pyclass(frozen, module = "skep._native")]
pub struct Batches {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

#[pymethods]
impl Batches {
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The protocol leaves it to the reader to cast.
        drop(requested_schema);
        capsule(py, self.schema.clone(), self.batches.clone().into_iter().map(Ok))
    }
}

pub fn capsule(
    py: Python<'_>,
    schema: SchemaRef,
    batches: impl Iterator<Item = Result<RecordBatch, String>> + Send + 'static,
) -> PyResult<Bound<'_, PyCapsule>> {
    // The message becomes a C string.
    let error = |message: String| ArrowError::ExternalError(message.replace('\0', "\\0").into());
    let reader = RecordBatchIterator::new(batches.map(move |batch| batch.map_err(error)), schema);
    PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), STREAM)
}

/// A data frame's columns need distinct names, so a second `k` is `k_1`.
pub fn schema(columns: &[Field], forms: &[Form]) -> Result<SchemaRef, Misfit> {
    let mut taken: HashSet<String> = columns.iter().map(|column| column.name.clone()).collect();
    let (mut seen, mut fields) = (HashSet::new(), Vec::new());
    for (Field { name, ty }, form) in columns.iter().zip(forms) {
        let mut numbered = (1..).map(|number| format!("{name}_{number}"));
        let name = match seen.insert(name) {
            true => name.clone(),
            false => numbered.find(|name| taken.insert(name.clone())).unwrap_or_default(),
        };
        let empty = exported(&new_empty_array(&ty.carrier_type()), ty, *form)?;
        fields.push(ArrowField::new(name, empty.data_type().clone(), true));
    }
    Ok(Arc::new(Schema::new(fields)))
}

pub fn record_batch(
    schema: &SchemaRef,
    batch: &Batch,
    columns: &[Field],
    forms: &[Form],
) -> Result<RecordBatch, Misfit> {
    let arrays = batch.columns.iter().zip(columns).zip(forms).map(|((array, column), form)| {
        exported(array, &column.ty, *form).map_err(|misfit| misfit.within(&column.name))
    });
    assemble(schema, arrays.collect::<Result<_, _>>()?, batch.rows)
}

fn assemble(schema: &SchemaRef, arrays: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch, Misfit> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema.clone(), arrays, &options)?)
}

/// Converts batches as they come. A column's times are in microseconds, which reach all of Hive's
/// years, until one has nanoseconds.
pub struct Collector<'a> {
    columns: &'a [Field],
    forms: Vec<Form>,
    batches: Vec<Batch>,
}

impl<'a> Collector<'a> {
    pub fn new(columns: &'a [Field], texts: Texts) -> Self {
        let forms = vec![Form { texts, unit: Unit::Microseconds }; columns.len()];
        Self { columns, forms, batches: Vec::new() }
    }

    pub fn push(&mut self, batch: &Batch) -> Result<(), Misfit> {
        let mut arrays = Vec::with_capacity(batch.columns.len());
        for (place, (array, column)) in batch.columns.iter().zip(self.columns).enumerate() {
            let array = match exported(array, &column.ty, self.forms[place]) {
                Err(Misfit::Nanoseconds) => self.refine(place, array),
                other => other,
            };
            arrays.push(array.map_err(|misfit| misfit.within(&column.name))?);
        }
        self.batches.push(Batch::new(arrays, batch.rows));
        Ok(())
    }

    pub fn finish(self) -> Result<Batches, Misfit> {
        let schema = schema(self.columns, &self.forms)?;
        let batches = self.batches.into_iter().map(|b| assemble(&schema, b.columns, b.rows));
        Ok(Batches { batches: batches.collect::<Result<_, _>>()?, schema })
    }

    /// Changes a column to nanoseconds, and gives `array` so.
    fn refine(&mut self, place: usize, array: &ArrayRef) -> Result<ArrayRef, Misfit> {
        self.forms[place].unit = Unit::Nanoseconds;
        let array = exported(array, &self.columns[place].ty, self.forms[place])?;
        let strictly = CastOptions { safe: false, ..CastOptions::default() };
        for earlier in self.batches.iter_mut().map(|batch| &mut batch.columns[place]) {
            let finer = cast_with_options(earlier, array.data_type(), &strictly);
            *earlier = finer.map_err(|_| Misfit::OutOfRange)?;
        }
        Ok(array)
    }
}
