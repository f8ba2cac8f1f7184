//! Refuses to write text that would not read back as the same rows.

use std::cell::Cell;

use memchr::{memchr2, memmem};
use skep_types::settings::{Kind, Setting};
use skep_types::{Error, QueryContext};

pub const LOSSY_WRITES: Setting = Setting::new(
    "skep.text.lossy.writes",
    Kind::Boolean,
    "false",
    "Write a line break, a delimiter or the NULL marker in a value as Hive does, though it will \
     not read back.",
);

/// Appends the value at a row of one array.
pub type ValueWriter<'a> = Box<dyn Fn(usize, &mut Vec<u8>) -> Result<(), Loss> + 'a>;

/// What the values of a write may not hold.
#[derive(Clone, Default)]
pub struct Guard {
    /// False to write what Hive writes, whatever becomes of it.
    pub lossless: bool,
    /// What ends a row, where a length does not. A line feed stands for a carriage return too.
    pub terminator: Option<Vec<u8>>,
    /// Set on writing a lone member that is empty or NULL, which text cannot tell from no member.
    pub blurred: Cell<bool>,
}

impl Guard {
    pub fn new(context: &QueryContext, terminator: Option<&[u8]>) -> Self {
        let lossless = !context.settings.boolean(&LOSSY_WRITES);
        Self {
            lossless,
            terminator: terminator.filter(|_| lossless).map(Vec::from),
            blurred: false.into(),
        }
    }

    /// Whether nothing but a line break can end a row too soon.
    pub fn ends_by_line(&self) -> bool {
        matches!(self.terminator.as_deref(), None | Some(b"\n"))
    }

    pub fn check_row(&self, text: &[u8]) -> Result<(), Loss> {
        if self.breaks_row(text) { Err(Loss::LineBreak) } else { Ok(()) }
    }

    /// Whether a row with this text in it would read as two.
    #[inline]
    pub fn breaks_row(&self, text: &[u8]) -> bool {
        match self.terminator.as_deref() {
            None => false,
            Some(b"\n") => memchr2(b'\n', b'\r', text).is_some(),
            Some(terminator) => memmem::find(text, terminator).is_some(),
        }
    }
}

/// Why a value would not read back.
pub enum Loss {
    LineBreak,
    Delimiter(Vec<u8>),
    /// It is written as NULL is.
    NullMarker,
    /// Only another format can hold it.
    Inexpressible(&'static str),
    Encoding(String),
}

impl Loss {
    /// `escapes` says whether ESCAPED BY would help.
    pub fn in_column(self, column: &str, escapes: bool) -> Error {
        let escape =
            if escapes { r"Add ESCAPED BY '\\' to the row format, store" } else { "Store" };
        let (value, remedy) = match self {
            Self::LineBreak => ("a line break".into(), escape),
            Self::Delimiter(bytes) => (format!("the delimiter {}", literal(&bytes)), escape),
            Self::NullMarker => (
                "a value that is written as NULL is".into(),
                "Choose another NULL DEFINED AS, store",
            ),
            Self::Inexpressible(what) => (what.into(), "Store"),
            Self::Encoding(name) => {
                (format!("a character that {name} lacks"), "Change serialization.encoding, store")
            }
        };
        Error::execution(format!(
            "column {column} holds {value}, which would not read back in this format. {remedy} \
             the rows as PARQUET, or SET {}=true to write them as Hive does",
            LOSSY_WRITES.key
        ))
    }
}

/// Bytes as a HiveQL string.
pub fn literal(bytes: &[u8]) -> String {
    let escape = |character: char| match character {
        '\t' | '\n' | '\r' | '\\' | '\'' => character.escape_default().to_string(),
        '\0'..' ' => format!("\\{:03o}", character as u8),
        _ => character.to_string(),
    };
    format!("'{}'", String::from_utf8_lossy(bytes).chars().map(escape).collect::<String>())
}
