//! Which tables may be transactional, which become so by default, and that they stay so.

use skep_catalog::{Table, TableKind, Transactional};
use skep_tables::{Change, Commit};
use skep_types::settings::{Setting, Settings};
use skep_types::{Error, Result, Storage, codes};

use super::settings::{
    CONCURRENCY, CREATE_AS_ACID, CREATE_AS_INSERT_ONLY, STRICT_MANAGED, TRANSACTION_MANAGER,
};
use super::{Command, storage};

const SWITCH: &str = "transactional";
const KIND: &str = "transactional_properties";
const FULL: &str = "default";
const INSERT_ONLY: &str = "insert_only";

/// What a statement says of its new table's transactions, besides its properties.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    /// `CREATE TRANSACTIONAL TABLE`: as far as its format allows.
    Transactional,
    AsSettingsSay,
}

impl Command<'_> {
    /// Decides whether a new table is transactional, once all else about it is known.
    pub(super) fn settle_transactions(&self, table: &mut Table, wanted: Wanted) -> Result<()> {
        respell(table)?;
        if !table.properties.contains_key(SWITCH)
            && let Some(kind) = self.default_kind(table, wanted)
        {
            table.properties.insert(SWITCH.into(), "true".into());
            table.properties.entry(KIND.into()).or_insert_with(|| kind.into());
        }
        // Hive does not keep `false`. A Metastore must see it, or it would apply its own default.
        if !table.flag(SWITCH) && !self.catalog.is_metastore() {
            table.properties.remove(SWITCH);
        }
        self.check_definition(table)?;
        self.check_manager(table)
    }

    fn default_kind(&self, table: &Table, wanted: Wanted) -> Option<&'static str> {
        let is_asked = wanted == Wanted::Transactional;
        let is_open = table.kind == TableKind::Managed && !table.temporary;
        let settings = &self.context.settings;
        let as_full = either(settings, &CREATE_AS_ACID)
            && self.flag(&CONCURRENCY)
            && has_transaction_manager(settings);
        if (is_asked || is_open && as_full) && obstacle_to_full(table).is_none() {
            return Some(FULL);
        }
        (is_asked || is_open && self.flag(&CREATE_AS_INSERT_ONLY)).then_some(INSERT_ONLY)
    }

    /// Stores an altered table, which may be converting.
    pub(super) fn put_altered(
        &self,
        commit: &mut Commit,
        old: &Table,
        mut new: Table,
    ) -> Result<()> {
        respell(&mut new)?;
        let name = &old.name;
        match (old.transactional(), new.transactional()) {
            (Some(_), None) => Err(Error::semantic(format!(
                "'{SWITCH}'='true' cannot be unset; copy the rows of {name} to a new table instead"
            ))),
            (Some(before), Some(after)) if before != after => Err(Error::semantic(format!(
                "'{KIND}' cannot be altered; copy the rows of {name} to a new table instead"
            ))),
            (None, Some(_)) => {
                self.check_definition(&mut new)?;
                self.check_manager(&new)?;
                self.change(commit, &new, Change::Convert(old))
            }
            _ => self.check_definition(&mut new).map(|()| commit.put_table(&new)),
        }
    }

    /// It also spells out the kind of a transactional table, as Hive does.
    fn check_definition(&self, table: &mut Table) -> Result<()> {
        let name = table.name.clone();
        self.check_strictly_managed(table)?;
        let Some(kind) = table.transactional() else { return Ok(()) };
        if table.kind == TableKind::External {
            return Err(Error::semantic(format!(
                "{name} is external, so it cannot be transactional"
            )));
        }
        match table.properties.entry(KIND.into()).or_insert_with(|| FULL.into()).as_str() {
            FULL | INSERT_ONLY => {}
            other => {
                let message = format!("'{KIND}' is '{FULL}' or '{INSERT_ONLY}', not '{other}'");
                return Err(Error::semantic(message));
            }
        }
        match obstacle_to_full(table).filter(|_| kind == Transactional::Full) {
            Some(obstacle) => Err(not_full(table, obstacle)),
            None => Ok(()),
        }
    }

    fn check_strictly_managed(&self, table: &Table) -> Result<()> {
        let is_managed =
            table.kind == TableKind::Managed && !table.temporary && !table.is_materialized_view();
        if !is_managed || !either(&self.context.settings, &STRICT_MANAGED) {
            return Ok(());
        }
        let fault = if table.transactional().is_none() {
            "is not transactional"
        } else if storage::schema_file(table, self.job)?.is_some() {
            "takes its columns from a file"
        } else {
            return Ok(());
        };
        let (name, key) = (&table.name, STRICT_MANAGED[0].key);
        Err(Error::semantic(format!(
            "{name} is managed but {fault}, which {key} forbids; make it external"
        )))
    }

    pub(super) fn check_manager(&self, table: &Table) -> Result<()> {
        check_manager(table, &self.context.settings)
    }
}

/// Fails for a transactional table if the session has chosen to do without transactions.
pub(super) fn check_manager(table: &Table, settings: &Settings) -> Result<()> {
    if table.transactional().is_none() || has_transaction_manager(settings) {
        return Ok(());
    }
    let (name, Setting { key, default, .. }) = (&table.name, &TRANSACTION_MANAGER);
    let chosen = settings.text(&TRANSACTION_MANAGER);
    let message = format!("{name} is transactional, but {key} is {chosen}; SET {key}={default}");
    Err(Error::semantic(message).with_code(codes::TXNMGR_NOT_ACID))
}

fn has_transaction_manager(settings: &Settings) -> bool {
    !settings.text(&TRANSACTION_MANAGER).trim().ends_with(".DummyTxnManager")
}

/// A setting of the Metastore's, under its own name or else under Hive's.
fn either(settings: &Settings, [own, other]: &[Setting; 2]) -> bool {
    settings.boolean(if settings.get(own.key).is_some() { own } else { other })
}

/// Hive takes the two properties in any letter case, and stores them in lower case.
fn respell(table: &mut Table) -> Result<()> {
    for key in [SWITCH, KIND] {
        // What is spelled otherwise is what the statement has just set.
        let others =
            table.properties.extract_if(.., |k, _| k != key && k.eq_ignore_ascii_case(key));
        if let Some((_, value)) = others.last() {
            table.properties.insert(key.into(), value);
        }
        table.properties.entry(key.into()).and_modify(|value| value.make_ascii_lowercase());
    }
    match table.properties.get(SWITCH).map(String::as_str) {
        None | Some("true" | "false") => Ok(()),
        Some(other) => {
            Err(Error::semantic(format!("'{SWITCH}' is 'true' or 'false', not '{other}'")))
        }
    }
}

fn is_orc_throughout(storage: &Storage) -> bool {
    storage::is_orc(storage)
        && storage.input_format.ends_with(".OrcInputFormat")
        && storage.output_format.ends_with(".OrcOutputFormat")
}

/// Why the table's rows could not be updated and deleted.
fn obstacle_to_full(table: &Table) -> Option<&'static str> {
    if !is_orc_throughout(&table.storage) {
        return Some("it is not STORED AS ORC");
    }
    let is_sorted = table.bucketing.as_ref().is_some_and(|buckets| !buckets.sorted_by.is_empty());
    is_sorted.then_some("it has SORTED BY")
}

fn not_full(table: &Table, obstacle: &str) -> Error {
    Error::semantic(format!(
        "{} cannot be fully transactional, as {obstacle}; '{KIND}'='{INSERT_ONLY}' allows that, but \
         no UPDATE, DELETE or MERGE",
        table.name
    ))
}

/// The plain table that has the same files, if those are only rows.
pub(super) fn without_transactions(table: &Table) -> Table {
    let mut plain = table.clone();
    plain.properties.retain(|key, _| ![SWITCH, KIND].iter().any(|k| k.eq_ignore_ascii_case(key)));
    plain
}
