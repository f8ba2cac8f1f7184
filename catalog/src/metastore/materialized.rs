//! Materialized views, as Hive stores them: a table with texts and a `CreationMetadata`.
//!
//! Hive has no place for a [`Basis`], so that is a property. It counts only beside the write ids
//! that it was stored with: when Hive rebuilds the view, it replaces those and leaves the property.

use skep_types::Properties;
use skep_wire::{Node, Record, record};
use thrift::protocol::TType;

use super::fields::{creation, table};
use crate::{Basis, Built, Materialization, TableName};

pub(super) const TYPE: &str = "MATERIALIZED_VIEW";
const BASIS: &str = "skep.materialized.basis";
const DEFAULT_CATALOG: &str = "hive";

/// It takes its own property out of the table's.
pub(super) fn read(stored: &Record, properties: &mut Properties) -> Option<Materialization> {
    let noted = properties.remove(BASIS).and_then(|text| serde_json::from_str(&text).ok());
    if stored.text(table::TYPE) != TYPE {
        return None;
    }
    let creation = stored.record(table::CREATION);
    let write_ids = creation.optional_text(creation::WRITE_IDS);
    let basis =
        noted.and_then(|(ids, basis): (Option<String>, Basis)| (ids == write_ids).then_some(basis));
    let name = |text: &String| {
        text.split_once('.').map(|(database, table)| TableName::new(database, table))
    };
    let mut sources = Vec::from_iter(creation.texts(creation::SOURCES).iter().filter_map(name));
    sources.sort();
    Some(Materialization {
        query: stored.text(table::ORIGINAL_TEXT),
        expanded: stored.text(table::EXPANDED_TEXT),
        rewrites: stored.flag(table::REWRITES),
        sources,
        built: Built {
            time: creation.integer(creation::TIME).unwrap_or_default(),
            write_ids,
            basis,
        },
    })
}

/// Only a new table takes its `CreationMetadata` from this: see [`update`].
pub(super) fn patch(stored: &mut Record, name: &TableName, view: &Materialization) {
    stored.set(table::TYPE, TYPE);
    stored.set(table::ORIGINAL_TEXT, &view.query);
    stored.set(table::EXPANDED_TEXT, &view.expanded);
    stored.set(table::REWRITES, view.rewrites);
    let Built { write_ids, basis, time } = &view.built;
    let sources = view.sources.iter().map(|source| source.to_string().into());
    let mut creation = record! {
        creation::CATALOG => catalog(stored),
        creation::DATABASE => &name.database,
        creation::TABLE => &name.table,
        creation::SOURCES => Node::Set(TType::String, sources.collect()),
        creation::TIME => *time,
    };
    creation.set_or_clear(creation::WRITE_IDS, write_ids.as_ref());
    stored.set(table::CREATION, creation);
    stored.edit_properties(table::PARAMETERS, |stored| match basis {
        Some(basis) => {
            _ = stored.insert(BASIS.into(), serde_json::json!((write_ids, basis)).to_string())
        }
        None => _ = stored.remove(BASIS),
    });
}

/// The arguments of `update_creation_metadata`, for a table that has been patched.
pub(super) fn update(stored: &Record) -> Record {
    let (database, name) = (stored.text(table::DATABASE), stored.text(table::NAME));
    skep_wire::arguments![catalog(stored), database, name, stored.record(table::CREATION).clone()]
}

/// Whether Hive's own record of the view differs between the two.
pub(super) fn is_rebuilt(before: &Materialization, after: &Materialization) -> bool {
    (&before.sources, &before.built.write_ids, before.built.time)
        != (&after.sources, &after.built.write_ids, after.built.time)
}

fn catalog(stored: &Record) -> String {
    stored.optional_text(table::CATALOG).unwrap_or_else(|| DEFAULT_CATALOG.into())
}
