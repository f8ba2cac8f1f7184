//! What was found wrong with the columns of files without DDL. It travels in their [`Storage`], so
//! that only a scan which reads such a column fails or warns.

use skep_types::{Error, QueryContext, Result, Storage};

use crate::read::ReadRequest;

const PREFIX: &str = "skep.caveat.";

#[derive(Clone)]
pub enum Caveat {
    /// Why the column cannot be read, and what to do.
    Unreadable(String),
    /// A warning.
    Doubt(String),
}

impl Caveat {
    pub fn attach(self, column: &str, storage: &mut Storage) {
        let (kind, text) = match self {
            Self::Unreadable(text) => ("unreadable", text),
            Self::Doubt(text) => ("doubt", text),
        };
        storage.properties.entry(format!("{PREFIX}{kind}.{column}")).or_insert(text);
    }
}

/// Notes that the files may have columns which the table lacks.
pub fn note_sampled(storage: &mut Storage) {
    storage.properties.insert(format!("{PREFIX}sampled"), "true".into());
}

pub fn is_sampled(storage: &Storage) -> bool {
    storage.properties.contains_key(&format!("{PREFIX}sampled"))
}

pub fn heed(storage: &Storage, request: &ReadRequest, context: &QueryContext) -> Result<()> {
    if !storage.properties.keys().any(|key| key.starts_with(PREFIX)) {
        return Ok(());
    }
    for column in request.columns() {
        let name = &request.schema[column].name;
        let text = |kind: &str| storage.properties.get(&format!("{PREFIX}{kind}.{name}"));
        if let Some(text) = text("unreadable") {
            return Err(Error::execution(text));
        }
        text("doubt").into_iter().for_each(|text| context.warnings.add(text));
    }
    Ok(())
}

/// For a table that outlasts the statement, and so needs all its columns.
pub fn settle_caveats(storage: &mut Storage, context: &QueryContext) -> Result<()> {
    for (key, text) in storage.properties.extract_if(.., |key, _| key.starts_with(PREFIX)) {
        match key[PREFIX.len()..].split_once('.') {
            Some(("unreadable", _)) => return Err(Error::execution(text)),
            Some(_) => context.warnings.add(text),
            None => {}
        }
    }
    Ok(())
}
