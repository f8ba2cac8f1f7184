//! ROW FORMAT, of a table or of a TRANSFORM.

use super::Properties;

#[derive(Clone, Debug, PartialEq)]
pub enum RowFormat {
    Delimited(Delimiters),
    Serde { class: String, properties: Properties },
}

/// The strings of `ROW FORMAT DELIMITED`, with escapes resolved.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Delimiters {
    pub fields: Option<String>,
    pub escape: Option<String>,
    pub collection_items: Option<String>,
    pub map_keys: Option<String>,
    pub lines: Option<String>,
    pub null: Option<String>,
}
