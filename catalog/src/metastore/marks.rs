//! The table properties that hold a commit while it is under way, where every client finds it.
//!
//! Each of the commit's tables has a [`Mark`], and one of them, its anchor, also has the journal.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use skep_types::{Error, Properties, Result};
use skep_wire::Record;

use super::fields::table::PARAMETERS;
use crate::TableName;

pub(super) const MARK: &str = "skep.commit";

/// What every Metastore's database takes as the value of a property.
const PIECE_BYTES: usize = 4000;

const MAX_JOURNAL_BYTES: u64 = 4 << 30;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Mark {
    /// That of the commit's workspace.
    pub id: String,
    /// The anchor's name, and its new one if it is renamed.
    pub anchor: Vec<TableName>,
}

impl Mark {
    pub fn of(table: &Record) -> Option<Self> {
        serde_json::from_str(table.properties(PARAMETERS).get(MARK)?).ok()
    }

    pub fn properties(&self) -> Properties {
        Properties::from([(MARK.into(), serde_json::json!(self).to_string())])
    }

    /// The properties of the anchor.
    pub fn with_journal(&self, journal: &impl Serialize) -> Result<Properties> {
        let json = serde_json::to_vec(journal).map_err(Error::internal)?;
        let text = BASE64_STANDARD.encode(zstd::encode_all(&*json, 0).map_err(Error::internal)?);
        let pieces = text.as_bytes().chunks(PIECE_BYTES).map(|p| String::from_utf8_lossy(p).into());
        Ok(piece_keys().zip(pieces).chain(self.properties()).collect())
    }
}

fn piece_keys() -> impl Iterator<Item = String> {
    (0..).map(|number| format!("{MARK}.{number}"))
}

pub(super) fn is_marked(table: &Record) -> bool {
    Mark::of(table).is_some()
}

pub(super) fn journal<T: DeserializeOwned>(anchor: &Record) -> Result<T> {
    let mut properties = anchor.properties(PARAMETERS);
    let text: String = piece_keys().map_while(|key| properties.remove(&key)).collect();
    let read = || -> Result<T, Box<dyn std::error::Error>> {
        let packed = BASE64_STANDARD.decode(text)?;
        let json = std::io::Read::take(zstd::Decoder::new(&*packed)?, MAX_JOURNAL_BYTES);
        Ok(serde_json::from_reader(std::io::BufReader::new(json))?)
    };
    read().map_err(|cause| Error::execution(format!("its journal cannot be read: {cause}")))
}

pub(super) fn erase(properties: &mut Properties) {
    properties.retain(|key, _| {
        !key.strip_prefix(MARK).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    });
}
