//! What tells one state of a table's rows from another.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use skep_types::Error;

/// It means something only to the format that gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Version {
    /// The last of the table's writes.
    pub(crate) sequence: i64,
    pub(crate) digest: u64,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:016x}", self.sequence, self.digest)
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = |(sequence, digest): (&str, &str)| {
            let digest = u64::from_str_radix(digest, 16).ok()?;
            Some(Self { sequence: sequence.parse().ok()?, digest })
        };
        let version = text.split_once('.').and_then(parse);
        version.ok_or_else(|| Error::execution(format!("'{text}' is no version of a table")))
    }
}
