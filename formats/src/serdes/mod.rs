//! Hive's SerDes, which turn the bytes of rows into batches and back, whatever file holds them.
//!
//! Reading has two steps, so that only the fields that a query needs are converted: a SerDe first
//! splits rows into cells, and then decodes the cells of one column at a time.

mod binary;
pub(crate) mod cells;
mod charset;
mod contract;
mod csv;
mod grid;
pub(crate) mod joda;
pub(crate) mod json;
mod lazy;
mod loss;
pub(crate) mod numbers;
mod regex;
mod scalars;
pub(crate) mod strings;
mod table;
mod timestamps;

use skep_types::{Error, Result};

pub use self::cells::{Cells, MOST_BYTES, Span};
pub use self::charset::RowEncoding;
pub use self::contract::{COMMON_DELIMITERS, Fields, Malformed, Misfits, SerDe};
pub use self::lazy::EXTENDED_BOOLEANS;
pub use self::loss::{Guard, LOSSY_WRITES, literal};
pub use self::table::Table;
use crate::contract::class_name;

impl Table {
    pub fn serde(&self) -> Result<Box<dyn SerDe>> {
        Ok(match class_name(&self.storage.serde) {
            "LazySimpleSerDe"
            | "MultiDelimitSerDe"
            | "MetadataTypedColumnsetSerDe"
            | "DelimitedJSONSerDe"
            | "ColumnarSerDe" => Box::new(lazy::Lazy::new(self)?),
            "LazyBinarySerDe" | "LazyBinaryColumnarSerDe" => {
                Box::new(binary::LazyBinary::new(self))
            }
            "OpenCSVSerde" => Box::new(csv::OpenCsv::new(self)?),
            "RegexSerDe" => Box::new(regex::RegexRows::new(self)?),
            // Other projects have a class of this name, with other properties and answers.
            "JsonSerDe"
                if self.storage.serde.starts_with("org.apache.")
                    || self.storage.serde == json::openx::CLASS =>
            {
                Box::new(json::Json::new(self)?)
            }
            other => {
                let remedy = match other.to_ascii_lowercase().contains("json") {
                    true => "; STORED AS JSONFILE reads one JSON object on each line",
                    false => "",
                };
                return Err(Error::unsupported(format_args!(
                    "SerDe {}{remedy}",
                    self.storage.serde
                )));
            }
        })
    }
}
