//! Which kind of file a path holds, by its first bytes and its name.

use std::io::Read;

use skep_store::StoredFile;
use skep_types::{Error, Location, Place, QueryContext, Result};

use super::input::Input;
use crate::codec::Codec;
use crate::file_options::{FileOptions, literal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Parquet,
    Orc,
    Avro,
    Csv,
    Tsv,
    Json,
    Lines,
    Sheet,
    /// A table if its lines look like one, and else lines.
    Text,
}

const NAMES: [(Kind, &[&str]); 8] = [
    (Kind::Parquet, &["parquet", "parq", "pq"]),
    (Kind::Orc, &["orc"]),
    (Kind::Avro, &["avro"]),
    (Kind::Csv, &["csv", "psv"]),
    (Kind::Tsv, &["tsv", "tab"]),
    (Kind::Json, &["json", "jsonl", "ndjson", "jsonfile"]),
    (Kind::Lines, &["lines", "log"]),
    (Kind::Sheet, &["xlsx", "xlsm"]),
];

impl Kind {
    pub fn named(name: &str) -> Option<Self> {
        NAMES.iter().find(|(_, names)| names.contains(&name)).map(|(kind, _)| *kind)
    }

    /// What the name ends in, before any codec's extension.
    pub fn of_path(path: &Location) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
        let codec = Codec::of_file(path).map(Codec::extension);
        let plain = codec
            .into_iter()
            .chain([".xz", ".gzip", ".zstd"])
            .find_map(|end| name.strip_suffix(end));
        Self::named(plain.unwrap_or(&name).rsplit_once('.')?.1)
    }

    pub fn of(file: &StoredFile, options: &FileOptions, context: &QueryContext) -> Result<Self> {
        if let Some(name) = &options.format {
            return Self::named(name).ok_or_else(|| {
                let name = literal(name);
                Error::semantic(format!("format is {name}, but must be parquet, orc, avro, csv, tsv, json, lines or xlsx"))
            });
        }
        let mut start = Vec::new();
        let read = file.stream().and_then(|stream| stream.take(32).read_to_end(&mut start));
        read.map_err(|cause| Error::file("read", file, cause))?;
        match (Self::of_signature(&start, file)?, Self::of_path(&file.path)) {
            (Some(kind), _) | (None, Some(kind)) => Ok(kind),
            (None, None) => Self::of_text(file, options, context),
        }
    }

    fn of_signature(start: &[u8], file: &StoredFile) -> Result<Option<Self>> {
        let is_binary = start.iter().any(|byte| matches!(byte, 0 | 2..=8 | 0x0E..=0x1A))
            || str::from_utf8(start).is_err_and(|error| error.error_len().is_some());
        let name = file.path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let load = |format: &str| {
            format!(
                "without DDL; declare it with CREATE TEMPORARY TABLE t (columns) STORED AS {format}; LOAD DATA LOCAL INPATH {} INTO TABLE t",
                literal(&file.shown())
            )
        };
        let what = match start {
            _ if !is_binary => return Ok(None),
            [b'P', b'A', b'R', b'1', ..] => return Ok(Some(Self::Parquet)),
            [b'O', b'R', b'C', ..]
                if !matches!(Self::of_path(&file.path), Some(Self::Csv | Self::Tsv)) =>
            {
                return Ok(Some(Self::Orc));
            }
            [b'O', b'b', b'j', 1, ..] => return Ok(Some(Self::Avro)),
            [b'P', b'K', 3, 4, ..] if name.ends_with(".zip") => {
                "as it is a zip archive; unpack it".into()
            }
            [b'P', b'K', 3, 4, ..] if !name.ends_with(".ods") && !name.ends_with(".xlsb") => {
                return Ok(Some(Self::Sheet));
            }
            [b'P', b'K', 3, 4, ..] => "as it is another kind of workbook; save it as .xlsx".into(),
            [0xD0, 0xCF, 0x11, 0xE0, ..] => {
                "as it is an old or encrypted workbook; save it as .xlsx, without a password".into()
            }
            [b'S', b'E', b'Q', 6, ..] => load("SEQUENCEFILE"),
            [b'R', b'C', b'F', 1, ..] => load("RCFILE"),
            _ => return Ok(None),
        };
        Err(Error::unsupported(format_args!("reading {} {what}", file.shown())))
    }

    /// For a name that says nothing.
    fn of_text(file: &StoredFile, options: &FileOptions, context: &QueryContext) -> Result<Self> {
        let mut blocks = Input::text(file, options).blocks(context)?;
        blocks.skip_lines(options.skip.unwrap_or(0))?;
        let head = blocks.head(4096)?;
        let mut signs = head.iter().filter(|byte| !byte.is_ascii_whitespace());
        Ok(match [signs.next(), signs.next(), signs.next()] {
            _ if options.delimiter.is_some() || options.header.is_some() => Self::Csv,
            [Some(b'{'), Some(b'"'), _] | [Some(b'['), Some(b'{'), Some(b'"')] => Self::Json,
            _ if head.contains(&0) => {
                return Err(Error::unsupported(format_args!(
                    "reading {}, which is neither text nor Parquet, ORC, Avro or .xlsx. If it is UTF-16, add the option (encoding='utf-16le')",
                    file.shown()
                )));
            }
            _ => Self::Text,
        })
    }
}
