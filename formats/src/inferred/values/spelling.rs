//! How the values of one column are written, which its type alone does not say.

use serde::{Deserialize, Serialize};

use super::moment::Order;
use crate::file_options::Mark;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Spelling {
    /// The name that a JSON member has in the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The user gave the type, so `007` may be 7 and `yes` may be true.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_declared: bool,
    /// Blanks around a string are layout.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_padded: bool,
    /// `None` if no value has shown it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mark: Option<Mark>,
    /// A currency, or `%`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub unit: String,
    /// `None` if no value has shown it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<Order>,
    /// Those of a struct, or the one of the values of an array or a map.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<Spelling>,
}
