//! Reads some bytes as a table's file, and checks every array that comes out.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fs, process};

use arrow::array::ArrayRef;
use arrow::buffer::BooleanBuffer;
use skep_formats::{Bounds, Format, Predicate, ReadRequest};
use skep_types::{Batch, DataFile, Error, ErrorKind, Field, HiveType, Result, Value};

/// A few bytes of runs may rightly hold billions of rows, so a scan stops after so many batches.
const MOST_BATCHES: usize = 12;

/// A file that lasts for one input. Each has a new name, so that no cache knows it.
pub struct Scratch(pub PathBuf);

impl Scratch {
    pub fn named(extension: &str) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        Self(env::temp_dir().join(format!("skep-fuzz-{}-{number}{extension}", process::id())))
    }

    pub fn holding(bytes: &[u8], extension: &str) -> Self {
        let file = Self::named(extension);
        fs::write(&file.0, bytes).unwrap();
        file
    }

    pub fn listed(&self) -> DataFile {
        let bytes = fs::metadata(&self.0).unwrap().len();
        DataFile { path: self.0.as_path().into(), bytes, ..DataFile::default() }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
    }
}

/// Bad input may be refused, but not as a fault of skep's.
pub fn accepted<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(|error: &Error| assert_ne!(error.kind, ErrorKind::Internal, "{error}")).ok()
}

pub fn check_array(array: &ArrayRef, ty: &HiveType, rows: usize) {
    assert_eq!((array.data_type(), array.len()), (&ty.carrier_type(), rows));
    array.to_data().validate_full().unwrap();
}

/// With a `choice` of zero, it asks for everything. Otherwise the low bits pick a column to test,
/// and the high ones the test and the columns to return.
pub fn request(schema: &[Field], choice: u8) -> ReadRequest {
    let (tested, is_sparse) = (usize::from(choice & 15), choice & 16 != 0);
    let predicate = tested.checked_sub(1).filter(|&column| column < schema.len()).map(|column| {
        let ty = schema[column].ty.clone();
        let required = (choice & 32 != 0 && ty.is_integer()).then_some([Value::Int(3)]);
        Arc::new(Test { column: [column], ty, required }) as Arc<dyn Predicate>
    });
    ReadRequest {
        schema: schema.into(),
        output: (0..schema.len()).filter(|column| !is_sparse || column % 3 == 1).collect(),
        predicates: predicate.into_iter().collect(),
        offsets: choice & 64 != 0,
        ..Default::default()
    }
}

pub fn batches(format: &dyn Format, file: &DataFile, request: &ReadRequest) -> Result<Vec<Batch>> {
    let (scanner, mut batches) = (format.scanner(request.clone())?, Vec::new());
    let mut reader = scanner.open(file)?;
    while batches.len() < MOST_BATCHES
        && let Some(mut morsel) = reader.next_morsel()?
    {
        while batches.len() < MOST_BATCHES
            && let Some(batch) = morsel.next_batch()?
        {
            for (array, &column) in batch.columns.iter().zip(&request.output) {
                check_array(array, &request.schema[column].ty, batch.rows);
            }
            batches.push(batch);
        }
    }
    scanner.finish();
    Ok(batches)
}

/// Does to a file all that LOAD DATA, the planner and a scan do.
pub fn exercise(format: &dyn Format, file: &DataFile, schema: &[Field], choice: u8) {
    let request = request(schema, choice);
    accepted(format.check(file));
    accepted(format.summary(file, schema, &request.output));
    accepted(batches(format, file, &request));
}

/// Passes the one required value, or else all but NULL and the numbers under 20.
struct Test {
    column: [usize; 1],
    ty: HiveType,
    required: Option<[Value; 1]>,
}

impl Test {
    fn passes(&self, value: &Value) -> bool {
        match &self.required {
            Some(required) => required.contains(value),
            None => !value.is_null() && value.as_int().is_none_or(|number| number >= 20),
        }
    }
}

impl Predicate for Test {
    fn columns(&self) -> &[usize] {
        &self.column
    }

    fn evaluate(&self, columns: &[ArrayRef]) -> Result<BooleanBuffer> {
        check_array(&columns[0], &self.ty, columns[0].len());
        Ok(Value::all_from_array(&columns[0], &self.ty).iter().map(|v| self.passes(v)).collect())
    }

    fn may_pass(&self, bounds: &[Bounds]) -> bool {
        let Bounds { max, may_have_values, .. } = &bounds[0];
        *may_have_values && (self.required.is_some() || max.iter().all(|max| self.passes(max)))
    }

    fn required_values(&self) -> Option<(&[Value], &HiveType)> {
        self.required.as_ref().map(|values| (&values[..], &self.ty))
    }

    fn is_optional(&self) -> bool {
        false
    }
}
