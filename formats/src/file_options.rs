//! The options after a file's path, as in `FROM 'a.csv' (delimiter=';')` and in COPY.

use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};
use skep_types::{Error, HiveType, Result};

const KEYS: [&str; 17] = [
    "format",
    "delimiter",
    "quote",
    "escape",
    "header",
    "skip",
    "footer",
    "encoding",
    "date_format",
    "decimal",
    "null",
    "trim",
    "ragged",
    "sheet",
    "types",
    "sample",
    "union",
];
const MOST_FOOTER_ROWS: usize = 100;

/// What stands before the fraction of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mark {
    Point,
    Comma,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quote {
    None,
    Byte(u8),
}

/// How much is read to find the columns and their types.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Sample {
    #[default]
    Usual,
    Rows(usize),
    All,
}

/// What is `None` is found from the file.
#[derive(Clone, Default)]
pub struct FileOptions {
    /// As they were written, with the keys in lower case.
    pub given: Vec<(String, String)>,
    pub format: Option<String>,
    pub delimiter: Option<u8>,
    pub quote: Option<Quote>,
    pub escape: Option<u8>,
    /// How many rows the header has. The first holds the names.
    pub header: Option<usize>,
    pub skip: Option<usize>,
    pub footer: Option<usize>,
    pub encoding: Option<&'static Encoding>,
    pub date_format: Option<String>,
    pub decimal: Option<Mark>,
    pub nulls: Vec<String>,
    pub trim: Option<bool>,
    pub ragged: bool,
    pub sheet: Option<String>,
    /// By column. One without a name is for all the others.
    pub types: Vec<(Option<String>, HiveType)>,
    pub sample: Sample,
    pub union: bool,
}

impl FileOptions {
    /// A key with a dot is a table property, which is only kept.
    pub fn new(given: &[(String, String)]) -> Result<Self> {
        let mut options = Self::default();
        for (written, value) in given {
            let key = if written.contains('.') { written.clone() } else { written.to_lowercase() };
            if !key.contains('.') && !KEYS.contains(&key.as_str()) {
                let known = KEYS.join(", ");
                return Err(Error::semantic(format!("{written} is no option; they are {known}")));
            }
            options.set(&key, value).map_err(|wanted| {
                Error::semantic(format!("{key} is {}, but must be {wanted}", literal(value)))
            })?;
            options.given.push((key, value.clone()));
        }
        let quote = options.quote.unwrap_or(Quote::Byte(b'"'));
        if options.delimiter.is_some_and(|delimiter| quote == Quote::Byte(delimiter)) {
            return Err(Error::semantic("the delimiter and the quote must differ"));
        }
        Ok(options)
    }

    /// An error says what the value must be.
    fn set(&mut self, key: &str, value: &str) -> Result<(), &'static str> {
        let lower = value.trim().to_ascii_lowercase();
        let flag = || lower.parse::<bool>().map_err(|_| "true or false");
        let count = || lower.parse::<usize>().map_err(|_| "a whole number");
        let sign = || match *value.as_bytes() {
            [byte] if !byte.is_ascii_alphanumeric() && !b"\0\r\n".contains(&byte) => Ok(byte),
            _ if value == "\\t" || lower == "tab" => Ok(b'\t'),
            _ => Err("one ASCII character that is no letter, digit or line end"),
        };
        match key {
            "format" => self.format = Some(lower.trim_start_matches('.').into()),
            "delimiter" => self.delimiter = Some(sign()?),
            "quote" if value.is_empty() => self.quote = Some(Quote::None),
            "quote" => self.quote = Some(Quote::Byte(sign()?)),
            "escape" => self.escape = Some(sign()?),
            "header" => {
                let rows = flag().map(usize::from).or(count());
                self.header = Some(rows.map_err(|_| "true, false or a number of rows")?);
            }
            "skip" => self.skip = Some(count()?),
            "footer" => {
                let rows = count().ok().filter(|rows| *rows <= MOST_FOOTER_ROWS);
                self.footer = Some(rows.ok_or("a number of rows up to 100")?);
            }
            "encoding" => {
                let labels = [lower.replace('_', "-"), lower.replace('-', ""), lower.clone()];
                let mut found =
                    labels.iter().map(|l| Encoding::for_label_no_replacement(l.as_bytes()));
                let found = found.find_map(|encoding| encoding);
                self.encoding = Some(found.ok_or("an encoding such as 'windows-1252'")?);
            }
            "date_format" => self.date_format = Some(value.into()),
            "decimal" if value == "." => self.decimal = Some(Mark::Point),
            "decimal" if value == "," => self.decimal = Some(Mark::Comma),
            "decimal" => return Err("'.' or ','"),
            "null" => self.nulls.push(value.into()),
            "trim" => self.trim = Some(flag()?),
            "ragged" => self.ragged = flag()?,
            "sheet" => self.sheet = Some(value.into()),
            "types" => self.types.extend(types(value).ok_or("like 'id STRING, price DOUBLE'")?),
            "sample" if lower == "all" => self.sample = Sample::All,
            "sample" => {
                self.sample = Sample::Rows(count().map_err(|_| "'all' or a number of rows")?)
            }
            "union" => self.union = flag()?,
            _ => {}
        }
        Ok(())
    }

    /// Fails for an option that would be ignored. `takes` lists keys, and the starts of properties.
    pub fn check_apply(&self, takes: &[&str], what: &str) -> Result<()> {
        let is_taken = |key: &str| {
            takes
                .iter()
                .any(|taken| *taken == key || taken.ends_with('.') && key.starts_with(taken))
        };
        match self.given.iter().find(|(key, _)| key != "format" && !is_taken(key)) {
            None => Ok(()),
            Some((key, _)) => {
                let takes: Vec<_> = takes.iter().map(|key| key.replace('.', ".*")).collect();
                let takes = if takes.is_empty() { "none".into() } else { takes.join(", ") };
                Err(Error::semantic(format!("{key} is no option for {what}, which takes {takes}")))
            }
        }
    }

    /// The given properties of a table.
    pub fn properties(&self) -> impl Iterator<Item = (String, String)> {
        self.given.iter().filter(|(key, _)| key.contains('.')).cloned()
    }

    pub fn type_of(&self, column: &str) -> Option<&HiveType> {
        let last = |name: Option<&str>| self.types.iter().rfind(|(own, _)| own.as_deref() == name);
        last(Some(column)).or_else(|| last(None)).map(|(_, ty)| ty)
    }

    /// The first column that has been given a type, and is not among `names`.
    pub fn check_typed_columns(&self, names: &[String]) -> Result<()> {
        match self.types.iter().flat_map(|(name, _)| name).find(|name| !names.contains(name)) {
            None => Ok(()),
            Some(name) => Err(Error::semantic(format!(
                "types names the column {name}, but the columns are {}",
                names.join(", ")
            ))),
        }
    }
}

/// Reads ``id STRING, `unit price` DECIMAL(9,2)``, or a type alone.
fn types(list: &str) -> Option<Vec<(Option<String>, HiveType)>> {
    let (mut depth, mut is_quoted) = (0, false);
    let items = list.split(|c| {
        is_quoted ^= c == '`';
        if !is_quoted {
            depth += i32::from("<(".contains(c)) - i32::from(">)".contains(c));
        }
        c == ',' && depth == 0 && !is_quoted
    });
    let parse = |name: &str| match name.trim().to_lowercase().as_str() {
        "integer" => Some(HiveType::Int),
        name => name.parse().ok().filter(|ty| *ty != HiveType::Void),
    };
    let item = |item: &str| {
        let item = item.trim();
        if let Some((name, ty)) = item.strip_prefix('`').and_then(|rest| rest.rsplit_once('`')) {
            return Some((Some(name.replace("``", "`").to_lowercase()), parse(ty)?));
        }
        let named = |(at, _)| Some((Some(item[..at].trim().to_lowercase()), parse(&item[at..])?));
        item.match_indices(char::is_whitespace)
            .find_map(named)
            .or_else(|| Some((None, parse(item)?)))
    };
    items.map(item).collect()
}

/// `text` as a statement would have it, for advice that can be pasted.
pub fn literal(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('\'', "\\'");
    let escaped = escaped.replace('\t', "\\t").replace('\n', "\\n").replace('\r', "\\r");
    format!("'{}'", escaped.replace('\u{1}', "\\001"))
}

/// The option that reads `column` as `ty`, in its brackets.
pub fn types_option(column: &str, ty: &str) -> String {
    let name = match column.chars().all(|c| c.is_alphanumeric() || c == '_') {
        true => column.into(),
        false => format!("`{}`", column.replace('`', "``")),
    };
    format!("(types={})", literal(&format!("{name} {ty}")))
}
