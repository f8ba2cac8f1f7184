//! Avro's object container files, with the types that Hive's AvroSerDe gives their schemas.

mod container;
mod datum;
mod decode;
mod derive;
mod encode;
mod own_types;
mod read;
mod schema;
mod table;
mod write;

use skep_dag::{DataFile, FileSummary};
use skep_store::{OutputFile, StoredFile};
use skep_types::{Error, Field, QueryContext, Result, Storage};

use self::container::Container;
use self::table::given_schema;
use crate::contract::{Format, Scanner};
use crate::row_scan::even_summary;
use crate::{FileWriter, ReadRequest};

pub use self::table::{Avro, OUTPUT_CODEC, SKIP_CONVERSION};

impl Format for Avro {
    fn scanner(&self, request: ReadRequest) -> Result<Box<dyn Scanner>> {
        Ok(read::scanner(self, request))
    }

    fn create(&self, file: OutputFile, schema: &[Field]) -> Result<Box<dyn FileWriter>> {
        write::create(self, file, schema)
    }

    /// Judges by the first block.
    fn summary(&self, file: &DataFile, schema: &[Field], columns: &[usize]) -> Result<FileSummary> {
        let mut container = Container::open(&self.store.sample(file))?;
        let rows = container.next_block()?.map_or(0.0, |block| {
            let share =
                block.stored.len().max(1) as f64 / (file.bytes as f64 - block.offset as f64);
            block.rows as f64 / share
        });
        Ok(even_summary(rows as u64, file, schema, columns))
    }

    fn check(&self, file: &DataFile) -> Result<()> {
        Container::open(&self.store.sample(file)).map(drop)
    }
}

/// The columns of the table's schema, or else the declared ones as Avro holds them.
pub fn declared_columns(
    storage: &Storage,
    columns: &[Field],
    context: &QueryContext,
) -> Result<Vec<Field>> {
    let schema = match given_schema(&storage.properties, context)? {
        Some(given) => given.schema,
        None if columns.is_empty() => {
            let message = "an Avro table needs columns, avro.schema.literal or avro.schema.url";
            return Err(Error::semantic(message));
        }
        None => derive::schema(columns, &storage.properties)?.schema,
    };
    Ok(schema.fields())
}

/// For a file that is read without DDL. Names are as it spells them.
pub fn file_columns(file: &StoredFile) -> Result<Vec<Field>> {
    Ok(Container::open(file)?.schema.as_ref().map(own_types::fields).unwrap_or_default())
}

#[cfg(test)]
mod tests;
