//! Plans, reports and faults as bytes.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use skep_types::{Error, Result};

/// Around a fault in the text by which Ballista reports a failed task.
const MARK: &str = "<skep-fault>";

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).map_err(Error::internal)?;
    Ok(bytes)
}

/// An expression is as deep as the parser lets it be, so this needs a statement's stack.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    ciborium::de::from_reader_with_recursion_limit(bytes, 1 << 15).map_err(|cause| {
        Error::execution(format!(
            "the client and the executors must be the same build of skep-cluster: {cause}"
        ))
    })
}

/// Why a job gave no answer.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Fault {
    /// It would fail again.
    Statement(Error),
    /// Rows went with an executor, in a way that Ballista cannot make up for.
    Lost(String),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Statement(error)
    }
}

impl Fault {
    /// Readable in a log, and whole however often it is quoted.
    pub fn to_text(&self) -> String {
        let (Self::Statement(Error { message, .. }) | Self::Lost(message)) = self;
        format!("{message} {MARK}{}{MARK}", hex::encode(encode(self).unwrap_or_default()))
    }

    pub fn within(text: &str) -> Option<Self> {
        decode(&hex::decode(text.rsplit(MARK).nth(1)?).ok()?).ok()
    }
}
