//! Wraps rows, or the keys of deleted ones, in the columns of a transactional table's files.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, Int64Array, StructArray, new_null_array};
use arrow::datatypes::{DataType, Fields};
use skep_dag::events::{EventKind, Events, MOST_BUCKETS, bucket_field};
use skep_store::OutputFile;
use skep_types::{Batch, Error, Field, HiveType, Result};

use crate::orc::tail::{DELETES, EVENT_COLUMNS, INSERTS};
use crate::write::{FilePart, FileWriter, own_part};

/// A file, or a part of one, that takes what a sink is given.
struct Wrapping<Inner: ?Sized>(Box<Inner>, Wrapper);

#[derive(Clone)]
struct Wrapper {
    kind: EventKind,
    bucket: u32,
    row: Fields,
    next_row: i64,
}

pub fn event_schema(events: &Events) -> Vec<Field> {
    use HiveType::{BigInt, Int, Struct};
    let types = [Int, BigInt, Int, BigInt, BigInt, Struct(events.row[..].into())];
    EVENT_COLUMNS.into_iter().zip(types).map(|(name, ty)| Field::new(name, ty)).collect()
}

/// `file` has the [`event_schema`].
pub fn as_events(
    file: Box<dyn FileWriter>,
    events: &Events,
    bucket: u32,
) -> Result<Box<dyn FileWriter>> {
    if bucket >= MOST_BUCKETS {
        return Err(Error::unsupported(format_args!(
            "more than {MOST_BUCKETS} buckets or files in one write to a transactional partition"
        )));
    }
    let DataType::Struct(row) = HiveType::Struct(events.row[..].into()).carrier_type() else {
        return Err(Error::internal("a row is no struct"));
    };
    Ok(Box::new(Wrapping(file, Wrapper { kind: events.kind, bucket, row, next_row: 0 })))
}

impl Wrapper {
    fn wrap(&mut self, Batch { columns, rows, .. }: &Batch) -> Result<Batch> {
        let int = |value| Arc::new(Int32Array::from_value(value, *rows)) as ArrayRef;
        let long = |value| Arc::new(Int64Array::from_value(value, *rows)) as ArrayRef;
        let row = |from: usize| {
            let members = columns[from..][..self.row.len()].to_vec();
            StructArray::try_new(self.row.clone(), members, None).map(|row| Arc::new(row) as _)
        };
        let no_row = || new_null_array(&DataType::Struct(self.row.clone()), *rows);
        let given = || [0, 1, 2].map(|part| columns[part].clone());
        let (operation, key, write, row) = match self.kind {
            EventKind::Insert { write, statement } => {
                let numbers = self.next_row..self.next_row + *rows as i64;
                let numbers = Arc::new(Int64Array::from_iter_values(numbers));
                let (write, bucket) = (long(write), int(bucket_field(self.bucket, statement)));
                (INSERTS, [write.clone(), bucket, numbers], write, row(0)?)
            }
            EventKind::Delete { write } => (DELETES, given(), long(write), no_row()),
            EventKind::KeepRows => (INSERTS, given(), columns[0].clone(), row(3)?),
            EventKind::KeepDeletions => (DELETES, given(), columns[3].clone(), no_row()),
        };
        self.next_row += *rows as i64;
        Ok(Batch::new([int(operation)].into_iter().chain(key).chain([write, row]).collect(), *rows))
    }
}

impl FileWriter for Wrapping<dyn FileWriter> {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        self.0.write(&self.1.wrap(batch)?)
    }

    fn buffered_bytes(&self) -> usize {
        self.0.buffered_bytes()
    }

    fn footer_bytes(&self) -> usize {
        self.0.footer_bytes()
    }

    fn flush(&mut self) -> Result<()> {
        self.0.flush()
    }

    /// A part of new rows would not know their numbers.
    fn part(&self) -> Option<Box<dyn FilePart>> {
        let part = self.0.part().filter(|_| !matches!(self.1.kind, EventKind::Insert { .. }))?;
        Some(Box::new(Wrapping(part, self.1.clone())))
    }

    fn append(&mut self, part: Box<dyn FilePart>) -> Result<()> {
        self.0.append(own_part::<Wrapping<dyn FilePart>>(part)?.0)
    }

    fn finish(self: Box<Self>) -> Result<OutputFile> {
        self.0.finish()
    }
}

impl FilePart for Wrapping<dyn FilePart> {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        self.0.write(&self.1.wrap(batch)?)
    }

    fn seal(&mut self) -> Result<()> {
        self.0.seal()
    }

    fn buffered_bytes(&self) -> usize {
        self.0.buffered_bytes()
    }
}
