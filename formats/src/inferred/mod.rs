//! Files that are read without DDL, as people save them.
//!
//! Hive's SerDes read what does not fit as NULL, since a user has declared the types. Here the
//! columns are only inferred, so what does not fit is an error that names the option to give.

mod columnar;
mod csv;
mod input;
mod json;
mod kind;
mod lines;
mod sample;
mod scan;
mod sheet;
mod table;
mod values;

use std::sync::Arc;

use skep_dag::{DataFile, FileSummary};
use skep_store::{OutputFile, StoredFile};
use skep_types::{Error, Field, Place, QueryContext, Result, Storage};

pub use self::kind::Kind;
use self::scan::Scan;
use self::table::Table;
use crate::contract::{Format, Scanner};
use crate::file_options::FileOptions;
use crate::read::{FileReader, ReadRequest};
use crate::row_scan::even_summary;
use crate::write::FileWriter;

/// The columns of `files`, of which there is at least one, and how to read them.
pub fn infer(
    files: &[StoredFile],
    options: &[(String, String)],
    context: &QueryContext,
) -> Result<(Vec<Field>, Storage)> {
    let options = FileOptions::new(options)?;
    let mut kind = Kind::of(&files[0], &options, context)?;
    if options.format.is_none() && !matches!(kind, Kind::Parquet | Kind::Orc | Kind::Avro) {
        check_are_alike(files)?;
    }
    if kind == Kind::Text {
        let table = Table::new(Kind::Tsv, options.clone(), context)?;
        kind = if csv::looks_like_a_table(&files[0], &table)? { Kind::Tsv } else { Kind::Lines };
    }
    match kind {
        Kind::Parquet | Kind::Orc | Kind::Avro => columnar::infer(kind, files, &options),
        Kind::Csv | Kind::Tsv | Kind::Sheet => {
            csv::infer(files, Table::new(kind, options, context)?)
        }
        Kind::Json => json::infer(files, Table::new(kind, options, context)?),
        Kind::Lines | Kind::Text => lines::infer(Table::new(Kind::Lines, options, context)?),
    }
}

/// Text of one kind could be read as another, and give rows of noise.
fn check_are_alike(files: &[StoredFile]) -> Result<()> {
    let kind = |file: &StoredFile| {
        Kind::of_path(&file.path).map(|kind| if kind == Kind::Tsv { Kind::Csv } else { kind })
    };
    let first = kind(&files[0]);
    match files.iter().find(|file| kind(file).is_some() && kind(file) != first) {
        None => Ok(()),
        Some(other) => Err(Error::file(
            "read",
            other,
            format_args!(
                "it is another kind of file than {}. Name the files of one kind, with a pattern such as '*.csv'",
                files[0].shown()
            ),
        )),
    }
}

/// `None` if `storage` is not that of text files or sheets without DDL.
pub fn format(storage: &Storage, context: &QueryContext) -> Result<Option<Arc<dyn Format>>> {
    Ok(Table::of(storage, context)?.map(|table| Arc::new(Inferred(Arc::new(table))) as _))
}

struct Inferred(Arc<Table>);

impl Format for Inferred {
    fn scanner(&self, request: ReadRequest) -> Result<Box<dyn Scanner>> {
        if request.offsets {
            return Err(Error::unsupported("BLOCK__OFFSET__INSIDE__FILE of files without DDL"));
        }
        Ok(Box::new(Files(Arc::new(Scan::new(self.0.clone(), request)))))
    }

    fn create(&self, _: OutputFile, _: &[Field]) -> Result<Box<dyn FileWriter>> {
        Err(Error::unsupported(
            "writing to a table whose format was inferred from text files or sheets",
        ))
    }

    fn summary(&self, file: &DataFile, schema: &[Field], columns: &[usize]) -> Result<FileSummary> {
        let rows = sample::text_bytes(file) / self.0.row_bytes.max(1);
        Ok(even_summary(rows.max(1), file, schema, columns))
    }

    fn check(&self, file: &DataFile) -> Result<()> {
        match self.0.kind {
            Kind::Csv | Kind::Sheet => csv::check(&self.0.store.sample(file), &self.0),
            _ => Ok(()),
        }
    }
}

struct Files(Arc<Scan>);

impl Scanner for Files {
    fn open(&self, file: &DataFile) -> Result<Box<dyn FileReader>> {
        let (scan, file) = (self.0.clone(), self.0.table.store.file(file));
        match scan.table.kind {
            Kind::Json => json::open(scan, &file),
            Kind::Lines => lines::open(scan, &file),
            _ => csv::open(scan, &file),
        }
    }
}
