//! What Hive 4's Metastore demands of those who create and alter transactional tables.

use skep_wire::{Record, arguments, record};

use super::client::{Called, Cause, Client, unless};
use super::descriptor::read_location;
use super::fields::{create_request, database, database_request, reply};
use super::options::CATALOG;
use super::statistics::{ACCURATE, Rows};
use super::{Metastore, constraints, objects};
use crate::{DEFAULT_DATABASE, Database, Table};

const CAPABILITIES: [&str; 4] =
    ["HIVEFULLACIDREAD", "HIVEFULLACIDWRITE", "HIVEMANAGEDINSERTREAD", "HIVEMANAGEDINSERTWRITE"];

impl Metastore {
    /// Creates a table, and says that this client can write it. False if the Metastore is too old
    /// to ask.
    pub(super) fn create_declaring(&self, stored: &Record, new: &Table) -> Called<bool> {
        let listed = constraints::with_table(Record::default(), &new.name, &new.constraints);
        let mut request = record! {
            create_request::TABLE => stored.clone(),
            create_request::CAPABILITIES => &Vec::from(CAPABILITIES.map(String::from)),
            create_request::CLIENT => "skep",
        };
        // The request has the older call's lists of constraints, each one field further on.
        for field in create_request::CONSTRAINTS.filter(|_| !new.constraints.is_empty()) {
            request.set_or_clear(field, listed.get(field - 1).cloned());
        }
        let created = self.client.tell("create_table_req", arguments![request]);
        Ok(unless(Cause::UnknownMethod, created)?.is_some())
    }

    /// From version 4 on, a database's location is for external tables, and managed ones lie apart.
    pub(super) fn managed_folder(&self, own: &Database) -> Called<Option<String>> {
        let Some(stored) = database_of_hive_4(&self.client, &own.name)? else { return Ok(None) };
        let chosen = read_location(&stored, database::MANAGED_LOCATION);
        if !chosen.is_empty() {
            return Ok(Some(chosen));
        }
        let root =
            self.client.ask("get_config_value", arguments!["metastore.warehouse.dir", ""])?;
        let mut root = read_location(&root, reply::RESULT);
        if root.starts_with('/') {
            // It is on the Metastore's default file system, as the default database is.
            let default = self.stored_database(DEFAULT_DATABASE)?.unwrap_or_default();
            root.insert_str(0, file_system(&default.text(database::LOCATION)));
        }
        Ok(Some(if own.name == DEFAULT_DATABASE {
            root
        } else {
            format!("{root}/{}.db", own.name)
        }))
    }
}

/// `None` if the Metastore is of an earlier version.
pub(super) fn database_of_hive_4(client: &Client, name: &str) -> Called<Option<Record>> {
    let request = record! { database_request::NAME => name, database_request::CATALOG => CATALOG };
    let stored = client.ask("get_database_req", arguments![request]);
    Ok(unless(Cause::UnknownMethod, stored)?.map(|mut stored| stored.take_record(reply::RESULT)))
}

/// What stands before a URI's path, such as `hdfs://name:8020` or `file:`.
fn file_system(uri: &str) -> &str {
    let authority = uri.find("://").map_or(0, |at| at + "://".len());
    &uri[..uri[authority..].find('/').map_or(uri.len(), |at| authority + at)]
}

pub(super) fn is_transactional(table: &Record) -> bool {
    objects::read_table(table).transactional().is_some()
}

/// Statistics of a transactional table are accurate only as of a write id, which no ALTER of skep's
/// has. So this takes their mark off, and gives what the Metastore is to be told of the rows.
pub(super) fn vouched_for(
    is_transactional: bool,
    stored: &mut Record,
    parameters: i16,
    rows: Rows,
) -> Rows {
    if !is_transactional {
        return rows;
    }
    stored.edit_properties(parameters, |stored| _ = stored.remove(ACCURATE));
    if rows == Rows::Counted { Rows::Kept } else { rows }
}
