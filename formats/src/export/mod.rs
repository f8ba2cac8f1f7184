//! The files that COPY writes, for other programs and people. Unlike a table's, they have a header,
//! quotes and valid JSON.

mod csv;
mod in_order;
mod rows;
mod xlsx;

use std::sync::Arc;

use skep_dag::{DataFile, FileSummary};
use skep_store::OutputFile;
use skep_types::json::object_encoder;
use skep_types::{Batch, Error, Field, Location, QueryContext, Result, Storage};

use self::csv::Csv;
pub use self::in_order::write_in_order;
use crate::codec::Codec;
use crate::contract::{Format, Scanner};
use crate::file_options::FileOptions;
use crate::inferred::Kind;
use crate::read::ReadRequest;
use crate::write::FileWriter;

const SERDE: &str = "skep.ExportSerDe";
const FORMAT: &str = "format";
const CODEC: &str = "codec";
const OPTIONS: &str = "options";

/// How to write the file at `path`, by its name and the options.
pub fn export_storage(path: &Location, options: &[(String, String)]) -> Result<Storage> {
    let options = FileOptions::new(options)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let kind = options.format.as_deref().map_or_else(|| Kind::of_path(path), Kind::named);
    let (format, takes): (_, &[_]) = match kind {
        Some(Kind::Parquet) => ("parquet", &["parquet."]),
        Some(Kind::Orc) => ("orc", &["orc."]),
        Some(Kind::Avro) => ("avro", &[]),
        Some(Kind::Csv) => ("csv", &["delimiter", "header", "null"]),
        Some(Kind::Tsv) => ("tsv", &["delimiter", "header", "null"]),
        Some(Kind::Json) => ("json", &[]),
        Some(Kind::Sheet) => ("xlsx", &["sheet", "header"]),
        Some(Kind::Lines | Kind::Text) | None => {
            return Err(Error::semantic(format!(
                "COPY cannot tell in which format to write {path}. End its name in .parquet, .orc, .avro, .csv, .tsv, .jsonl or .xlsx, or name one of these with an option such as (format='csv')"
            )));
        }
    };
    options.check_apply(takes, &format!("COPY to {format}"))?;
    if options.header.is_some_and(|rows| rows > 1) || options.nulls.len() > 1 {
        return Err(Error::semantic("COPY writes at most one header row, and NULL in one way"));
    }
    // As in `a.csv.gz`, and in `a.snappy.parquet`.
    let ending = name
        .rsplit('.')
        .take(if matches!(format, "parquet" | "orc") { 2 } else { 1 })
        .take(name.matches('.').count());
    let codec = ending.into_iter().find_map(|ending| match ending {
        "gz" | "gzip" => Some("gz"),
        "zst" | "zstd" => Some("zst"),
        "zlib" | "deflate" => Some("deflate"),
        "bz2" | "snappy" | "lz4" | "lzo" | "lzo_deflate" | "xz" | "zip" | "br" => Some(ending),
        _ => None,
    });
    let refusal = |codec: &str| {
        Error::unsupported(format_args!("writing {format} with the codec of .{codec}"))
    };
    let mut storage = Storage::stored_as(format)
        .or_else(|| Storage::stored_as("textfile"))
        .ok_or_else(|| Error::internal("no such format"))?;
    let property = match (format, codec) {
        (_, None) => None,
        ("parquet", Some("gz")) => Some(("parquet.compression", "GZIP")),
        ("parquet", Some("zst")) => Some(("parquet.compression", "ZSTD")),
        ("parquet", Some("snappy")) => Some(("parquet.compression", "SNAPPY")),
        ("parquet", Some("lz4")) => Some(("parquet.compression", "LZ4_RAW")),
        ("orc", Some("gz" | "deflate")) => Some(("orc.compress", "ZLIB")),
        ("orc", Some("zst")) => Some(("orc.compress", "ZSTD")),
        ("orc", Some("snappy")) => Some(("orc.compress", "SNAPPY")),
        ("orc", Some("lz4")) => Some(("orc.compress", "LZ4")),
        (
            "csv" | "tsv" | "json",
            Some(codec @ ("gz" | "zst" | "deflate" | "bz2" | "snappy" | "lz4")),
        ) => Some((CODEC, codec)),
        (_, Some(codec)) => return Err(refusal(codec)),
    };
    storage.properties.extend(property.map(|(key, value)| (key.into(), value.into())));
    storage.properties.extend(options.properties());
    if !matches!(format, "parquet" | "orc" | "avro") {
        storage.serde = SERDE.into();
        storage.properties.insert(FORMAT.into(), format.into());
        storage.properties.insert(
            OPTIONS.into(),
            serde_json::to_string(&options.given).map_err(Error::internal)?,
        );
    }
    Ok(storage)
}

/// `None` if `storage` is not one of [`export_storage`]'s own.
pub fn format(storage: &Storage, context: &QueryContext) -> Result<Option<Arc<dyn Format>>> {
    let property = |key: &str| storage.properties.get(key).map_or("", String::as_str);
    let Some(kind) = Kind::named(property(FORMAT)).filter(|_| storage.serde == SERDE) else {
        return Ok(None);
    };
    let options =
        FileOptions::new(&serde_json::from_str::<Vec<_>>(property(OPTIONS)).unwrap_or_default())?;
    let codec =
        Codec::of_file(&std::path::PathBuf::from(format!("file.{}", property(CODEC))).into());
    Ok(Some(Arc::new(Export { kind, codec, options, context: context.clone() })))
}

struct Export {
    kind: Kind,
    codec: Option<Codec>,
    options: FileOptions,
    context: QueryContext,
}

fn only_written() -> Error {
    Error::unsupported(format_args!("reading with {SERDE}"))
}

impl Format for Export {
    fn create(&self, file: OutputFile, schema: &[Field]) -> Result<Box<dyn FileWriter>> {
        let (fields, zone, has_header) =
            (schema.to_vec(), self.context.time_zone.clone(), self.options.header != Some(0));
        match self.kind {
            Kind::Sheet => xlsx::create(
                file,
                fields,
                zone,
                self.options.sheet.as_deref().unwrap_or("Sheet1"),
                has_header,
            ),
            Kind::Json => {
                let encode = move |batch: &Batch, out: &mut Vec<u8>| {
                    let object = object_encoder(&batch.columns, &fields, &zone);
                    for row in 0..batch.rows {
                        object(row, out);
                        out.push(b'\n');
                    }
                };
                Ok(rows::writer(file, Vec::new(), Arc::new(encode), self.codec))
            }
            _ => {
                let delimiter = self.options.delimiter.unwrap_or(if self.kind == Kind::Tsv {
                    b'\t'
                } else {
                    b','
                });
                let csv = Csv { fields, zone, delimiter, null: self.options.nulls.concat().into() };
                let header = if has_header { csv.header() } else { Vec::new() };
                Ok(rows::writer(
                    file,
                    header,
                    Arc::new(move |batch, out| csv.rows(batch, out)),
                    self.codec,
                ))
            }
        }
    }

    fn scanner(&self, _: ReadRequest) -> Result<Box<dyn Scanner>> {
        Err(only_written())
    }

    fn summary(&self, _: &DataFile, _: &[Field], _: &[usize]) -> Result<FileSummary> {
        Err(only_written())
    }

    fn check(&self, _: &DataFile) -> Result<()> {
        Err(only_written())
    }
}
