//! Targets that read a file. The first three bytes of an input pick the way in which it is stored,
//! the table's columns and what is asked of it. The rest is the file.

use std::fs;
use std::sync::Arc;

use skep_formats::Format;
use skep_store::{OutputFile, Store};
use skep_types::{Field, QueryContext, Result, Storage};

use crate::sample::{self, SCHEMAS};
use crate::scan::{self, Scratch};

/// What follows STORED AS, a SerDe unless it is that format's own, and pairs that are both the
/// table's properties and the settings.
pub struct Way(&'static str, Option<&'static str>, &'static [(&'static str, &'static str)]);

const COMPRESS: (&str, &str) = ("hive.exec.compress.output", "true");
const CODEC: &str = "mapreduce.output.fileoutputformat.compress.codec";
const COMPRESSED_UNIT: &str = "mapreduce.output.fileoutputformat.compress.type";
const COMMAS: (&str, &str) = ("field.delim", ",");
const ESCAPES: (&str, &str) = ("escape.delim", "\\");

pub const TEXT: &[Way] = &[
    Way("textfile", None, &[]),
    Way("textfile", None, &[COMMAS, ESCAPES, ("serialization.escape.crlf", "true")]),
    Way("textfile", None, &[("field.delim", "|"), ESCAPES, ("serialization.encoding", "GBK")]),
    Way("textfile", None, &[("skip.header.line.count", "2"), ("skip.footer.line.count", "1")]),
    Way("textfile", None, &[("textinputformat.record.delimiter", "\t\t")]),
    Way("textfile", None, &[("serialization.last.column.takes.rest", "true")]),
    Way("textfile", None, &[("timestamp.formats", "yyyy-MM-dd'T'HH:mm:ss.SSSZ,millis")]),
    Way("textfile", None, &[COMPRESS, (CODEC, "SnappyCodec")]),
    Way("textfile", None, &[COMPRESS, (CODEC, "Lz4Codec")]),
    Way("textfile", None, &[COMPRESS, (CODEC, "GzipCodec")]),
    Way("textfile", Some("MultiDelimitSerDe"), &[("field.delim", "|~|")]),
    Way("textfile", Some("JsonSerDe"), &[]),
    Way("textfile", Some("OpenCSVSerde"), &[]),
    Way("textfile", Some("OpenCSVSerde"), &[("separatorChar", "é"), ("escapeChar", "\"")]),
    Way("textfile", Some("RegexSerDe"), &[("input.regex", "([^,]*),(.*?)(?:,(.*))?")]),
];

pub const PARQUET: &[Way] = &[
    Way("parquet", None, &[("parquet.compression", "UNCOMPRESSED"), ("parquet.page.size", "64")]),
    Way("parquet", None, &[("parquet.compression", "SNAPPY")]),
    Way(
        "parquet",
        None,
        &[("parquet.compression", "LZ4"), ("parquet.column.index.access", "true")],
    ),
];

pub const ORC: &[Way] = &[
    Way("orc", None, &[("orc.compress", "NONE")]),
    Way("orc", None, &[("orc.compress", "NONE"), ("orc.row.index.stride", "8")]),
    Way("orc", None, &[("orc.compress", "NONE"), ("orc.force.positional.evolution", "true")]),
    Way("orc", None, &[("orc.compress", "SNAPPY"), ("orc.row.index.stride", "8")]),
    Way("orc", None, &[("orc.compress", "ZLIB"), ("orc.compress.size", "64")]),
];

pub const AVRO: &[Way] = &[
    Way("avro", None, &[]),
    Way("avro", None, &[COMPRESS, ("avro.output.codec", "snappy")]),
    Way("avro", None, &[COMPRESS, ("avro.output.codec", "deflate")]),
];

pub const SEQUENCE_FILE: &[Way] = &[
    Way("sequencefile", None, &[COMMAS, ESCAPES]),
    Way("sequencefile", Some("LazyBinarySerDe"), &[]),
    Way("sequencefile", None, &[COMPRESS, (CODEC, "SnappyCodec"), (COMPRESSED_UNIT, "BLOCK")]),
    Way("sequencefile", None, &[COMPRESS, (CODEC, "Lz4Codec"), (COMPRESSED_UNIT, "RECORD")]),
];

pub const RC_FILE: &[Way] = &[
    Way("rcfile", None, &[]),
    Way("rcfile", Some("ColumnarSerDe"), &[]),
    Way("rcfile", None, &[COMPRESS, (CODEC, "SnappyCodec")]),
];

impl Way {
    pub fn format(&self) -> Result<Arc<dyn Format>> {
        let Self(stored_as, serde, pairs) = *self;
        let (mut storage, mut context) =
            (Storage::stored_as(stored_as).unwrap(), QueryContext::default());
        if let Some(serde) = serde {
            storage.serde = format!("org.apache.hadoop.hive.serde2.{serde}");
        }
        storage.properties.extend(pairs.iter().map(|&(key, value)| (key.into(), value.into())));
        let settings = &mut Arc::make_mut(&mut context.settings).0;
        settings.clone_from(&storage.properties);
        // Asking the system for this would take longer than most inputs do.
        settings.insert("skep.threads".into(), "2".into());
        skep_formats::format(&storage, &context)
    }

    fn written(&self, schema: &[Field], rows: usize) -> Result<Vec<u8>> {
        let file = Scratch::named("");
        let output = OutputFile::create(&Store::default(), &file.0.as_path().into())?;
        let mut writer = self.format()?.create(output, schema)?;
        for batch in sample::batches(schema, rows) {
            writer.write(&batch.slice(0, batch.rows - 1))?;
            writer.flush()?;
            writer.write(&batch.slice(batch.rows - 1, 1))?;
        }
        writer.finish()?.close()?;
        Ok(fs::read(&file.0).unwrap())
    }
}

/// The inputs that hold `file`: one reads it all, and the others filter it.
pub fn inputs(way: usize, schema: usize, file: &[u8]) -> [Vec<u8>; 3] {
    [0, 0b1_0001, 0b10_0001].map(|choice| [&[way as u8, schema as u8, choice], file].concat())
}

pub fn seeds(ways: &[Way]) -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (number, way) in ways.iter().enumerate() {
        let before = seeds.len();
        for (index, schema) in SCHEMAS.iter().enumerate() {
            for rows in [3, 40] {
                let file = way.written(schema, rows).ok().or_else(|| {
                    let text = sample::text(schema, rows).replace('\u{1}', ",");
                    (way.0 == "textfile").then(|| text.into_bytes())
                });
                seeds.extend(file.iter().flat_map(|file| inputs(number, index, file)));
            }
        }
        assert!(seeds.len() > before, "no table can be written as {} with {:?}", way.0, way.2);
    }
    seeds
}

pub fn run(ways: &[Way], input: &[u8]) {
    let Some((&[way, schema, choice], bytes)) = input.split_first_chunk() else { return };
    let way = &ways[usize::from(way) % ways.len()];
    let format = way.format().unwrap();
    let file = Scratch::holding(bytes, format.extension());
    scan::exercise(&*format, &file.listed(), &SCHEMAS[usize::from(schema) % SCHEMAS.len()], choice);
}
