//! What was decided about text files and sheets, as a [`Storage`] carries it to their scans.

use std::collections::HashSet;

use serde::de::DeserializeOwned;
use skep_store::Store;
use skep_types::{Error, Field, QueryContext, Result, Storage};

use super::kind::Kind;
use super::values::{Calendar, Decoder, Spelling, Verdict};
use crate::caveats;
use crate::file_options::FileOptions;

const SERDES: [(Kind, &str); 4] = [
    (Kind::Csv, "skep.CsvSerDe"),
    (Kind::Json, "skep.JsonRecordSerDe"),
    (Kind::Lines, "skep.LineSerDe"),
    (Kind::Sheet, "skep.SheetSerDe"),
];
const DELIMITER: &str = "field.delim";
const NAMES: &str = "header";
const OPTIONS: &str = "options";
const SPELLINGS: &str = "spellings";
const DROPS_REPEATS: &str = "header.repeats";
const ROW_BYTES: &str = "row.bytes";

pub struct Table {
    /// One of [`SERDES`].
    pub kind: Kind,
    pub options: FileOptions,
    pub calendar: Calendar,
    /// The one that is tried first.
    pub delimiter: u8,
    /// What the files call the columns.
    pub names: Vec<String>,
    pub spellings: Vec<Spelling>,
    /// The header is plainly no row of data, so a line like it is left out wherever it stands.
    pub drops_repeats: bool,
    /// How long a typical row is.
    pub row_bytes: u64,
    /// A query for all columns expects to be told of any that the sample missed.
    pub is_sampled: bool,
    pub context: QueryContext,
    pub store: Store,
}

impl Table {
    pub fn new(kind: Kind, options: FileOptions, context: &QueryContext) -> Result<Self> {
        Ok(Self {
            kind: if kind == Kind::Tsv { Kind::Csv } else { kind },
            calendar: Calendar::new(&options, context)?,
            options,
            delimiter: if kind == Kind::Tsv { b'\t' } else { b',' },
            names: Vec::new(),
            spellings: Vec::new(),
            drops_repeats: false,
            row_bytes: 100,
            is_sampled: false,
            context: context.clone(),
            store: Store::new(context),
        })
    }

    /// `None` if the storage is of another format.
    pub fn of(storage: &Storage, context: &QueryContext) -> Result<Option<Self>> {
        fn parsed<T: DeserializeOwned + Default>(storage: &Storage, key: &str) -> Result<T> {
            let value = storage.properties.get(key).map(|json| serde_json::from_str(json));
            let value = value.transpose().map_err(|cause| {
                Error::semantic(format!("the property {key} is malformed: {cause}"))
            });
            Ok(value?.unwrap_or_default())
        }
        let Some(&(kind, _)) = SERDES.iter().find(|(_, serde)| *serde == storage.serde) else {
            return Ok(None);
        };
        let property = |key: &str| storage.properties.get(key).map_or("", String::as_str);
        let options = FileOptions::new(&parsed::<Vec<_>>(storage, OPTIONS)?)?;
        Ok(Some(Self {
            delimiter: property(DELIMITER).bytes().next().filter(u8::is_ascii).unwrap_or(b','),
            names: property(NAMES).split('\n').map(Into::into).collect(),
            spellings: parsed(storage, SPELLINGS)?,
            drops_repeats: property(DROPS_REPEATS) == "true",
            row_bytes: property(ROW_BYTES).parse().unwrap_or(100),
            is_sampled: caveats::is_sampled(storage),
            ..Self::new(kind, options, context)?
        }))
    }

    /// The columns that `verdicts` make of [`Self::names`], and how to read them.
    pub fn finish(self, verdicts: Vec<Verdict>) -> Result<(Vec<Field>, Storage)> {
        let mut storage =
            Storage::stored_as("textfile").ok_or_else(|| Error::internal("no text format"))?;
        storage.serde = SERDES
            .iter()
            .find(|(kind, _)| *kind == self.kind)
            .map_or("", |(_, serde)| serde)
            .into();
        let (mut fields, mut spellings) = (Vec::new(), Vec::new());
        for (name, verdict) in self.names.iter().zip(verdicts) {
            verdict.caveat.into_iter().for_each(|caveat| caveat.attach(name, &mut storage));
            fields.push(Field::new(name, verdict.ty));
            spellings.push(verdict.spelling);
        }
        let properties = [
            (DELIMITER, char::from(self.delimiter).into()),
            (NAMES, self.names.join("\n")),
            (OPTIONS, serde_json::to_string(&self.options.given).map_err(Error::internal)?),
            (SPELLINGS, serde_json::to_string(&spellings).map_err(Error::internal)?),
            (DROPS_REPEATS, self.drops_repeats.to_string()),
            (ROW_BYTES, self.row_bytes.to_string()),
        ];
        storage.properties.extend(properties.map(|(key, value)| (key.into(), value)));
        caveats::note_sampled(&mut storage);
        Ok((fields, storage))
    }

    pub fn decoder<'a>(&'a self, column: &'a str) -> Decoder<'a> {
        Decoder {
            options: &self.options,
            calendar: &self.calendar,
            warnings: &self.context.warnings,
            column,
            is_nested: false,
        }
    }
}

/// The name of the column at `index` that has none.
pub fn numbered(index: usize) -> String {
    format!("_c{index}")
}

pub fn is_numbered(name: &str) -> bool {
    name.strip_prefix("_c").is_some_and(|number| number.parse::<usize>().is_ok())
}

/// Distinct names, in lower case, without the characters that Hive forbids in them.
pub fn column_names<'a>(written: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut taken = HashSet::new();
    let name = |(index, written): (usize, &str)| {
        let name =
            written.trim_matches(|c: char| c.is_whitespace() || c == '\u{FEFF}').to_lowercase();
        let name = name.replace("\r\n", "\n").replace('\u{a0}', " ");
        let name = name.replace(|c: char| c.is_control() || ".:".contains(c), "_");
        let mut name = if name.is_empty() { numbered(index) } else { name };
        while !taken.insert(name.clone()) {
            name = format!("{name}_{index}");
        }
        name
    };
    written.enumerate().map(name).collect()
}
