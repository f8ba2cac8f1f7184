//! Files without DDL: their columns are inferred, and then read. The first two bytes of an input pick
//! the file's name and options, and what is asked of it.

use std::fs;
use std::sync::Arc;

use skep_store::{OutputFile, Store};
use skep_types::{Field, QueryContext, Result};

use crate::sample::{self, SCHEMAS};
use crate::scan::{self, Scratch, accepted};

/// An extension, and options.
pub struct Way(&'static str, &'static [(&'static str, &'static str)]);

pub const WAYS: &[Way] = &[
    Way(".csv", &[]),
    Way(".tsv", &[("sample", "2")]),
    Way(".txt", &[]),
    Way(".csv", &[("skip", "1"), ("footer", "2"), ("ragged", "true"), ("trim", "true")]),
    Way(".csv", &[("header", "false"), ("escape", "\\"), ("encoding", "shift_jis")]),
    Way(".csv", &[("types", "decimal(9,2)"), ("decimal", ","), ("null", "-")]),
    Way(".csv", &[("date_format", "yyyy-dd-MM HH:mmXXX"), ("header", "2")]),
    Way(".json", &[]),
    Way(".json", &[("sample", "1")]),
    Way(".json", &[("types", "map<string,array<struct<a:float>>>")]),
    Way(".log", &[]),
    Way(".xlsx", &[]),
];

/// Spellings that COPY does not write.
const TEXTS: [&str; 3] = [
    "sep=;\r\nTitle\r\n\r\nDay;Price;At\r\n14.09.2023;(1.200,5 €);9/14/23 9:05 PM\r\n2-Oct-23;\"7 %\";n/a\r\n;;\r\n",
    "a, \"b\"\n1, \"x\\\"\ny\"\n2, 5\" nails\nTotal, 3\n",
    "[{\"a\": NaN, \"A\": [{\"b\": \"2024-01-31T10:00:00.5+01:00\"}]},\n {\"a\": \"1,200\\u00e9\"}]",
];

fn written(extension: &str, schema: &[Field]) -> Result<Vec<u8>> {
    let file = Scratch::named(extension);
    let path = file.0.as_path().into();
    let format =
        skep_formats::format(&skep_formats::export_storage(&path, &[])?, &QueryContext::default())?;
    let mut writer = format.create(OutputFile::create(&Store::default(), &path)?, schema)?;
    sample::batches(schema, 12).into_iter().try_for_each(|batch| writer.write(&batch))?;
    writer.finish()?.close()?;
    Ok(fs::read(&file.0).unwrap())
}

pub fn seeds(ways: &[Way]) -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (number, way) in ways.iter().enumerate() {
        let files = SCHEMAS.iter().filter_map(|schema| written(way.0, schema).ok());
        for file in files.chain(TEXTS.map(Vec::from)) {
            seeds.extend([0, 0b1_0001].map(|choice| [&[number as u8, choice], &file[..]].concat()));
        }
    }
    seeds
}

pub fn run(ways: &[Way], input: &[u8]) {
    let Some((&[way, choice], bytes)) = input.split_first_chunk() else { return };
    let Way(extension, options) = ways[usize::from(way) % ways.len()];
    let options = Vec::from_iter(options.iter().map(|&(key, value)| (key.into(), value.into())));
    let (file, mut context) = (Scratch::holding(bytes, extension), QueryContext::default());
    let settings = [("skep.threads", "2"), ("skep.file.block.size", "128")];
    Arc::make_mut(&mut context.settings)
        .0
        .extend(settings.map(|(key, value)| (key.into(), value.into())));
    let stored = [Store::default().file(&file.listed())];
    if let Some((schema, storage)) = accepted(skep_formats::infer(&stored, &options, &context)) {
        let format = skep_formats::format(&storage, &context).unwrap();
        scan::exercise(&*format, &file.listed(), &schema, choice);
    }
}
