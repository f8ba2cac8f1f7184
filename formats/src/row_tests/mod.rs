//! Tests of the formats that hold the rows of a SerDe: text, SequenceFile and RCFile.

mod lines;
mod pipe;
mod random;
mod splitting;

use std::sync::Arc;

use skep_types::{QueryContext, Storage};

use crate::contract::Format;

/// `pairs` are both the table's properties and the settings.
fn storage_with(stored_as: &str, serde: &str, pairs: &[(&str, &str)]) -> (Storage, QueryContext) {
    let (mut storage, mut context) =
        (Storage::stored_as(stored_as).unwrap(), QueryContext::default());
    storage.serde = format!("org.apache.hadoop.hive.serde2.{serde}");
    storage.properties.extend(pairs.iter().map(|&(key, value)| (key.into(), value.into())));
    Arc::make_mut(&mut context.settings).0 = storage.properties.clone();
    (storage, context)
}

fn format_with(stored_as: &str, serde: &str, pairs: &[(&str, &str)]) -> Arc<dyn Format> {
    let (storage, context) = storage_with(stored_as, serde, pairs);
    crate::format(&storage, &context).unwrap()
}
