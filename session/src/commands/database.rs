//! CREATE, ALTER and DROP DATABASE.

use skep_catalog::{DEFAULT_DATABASE, Database, names};
use skep_parser::ast::{self, AlterDatabase, Ident};
use skep_types::{Error, Result};

use super::Command;
use super::names::check_name;

impl Command<'_> {
    pub(super) fn create_database(&self, create: &ast::CreateDatabase) -> Result<()> {
        let name = create.name.lower();
        check_name(&name).map_err(|error| error.at(create.name.span.clone()))?;
        if create.managed_location.is_some() {
            return Err(Error::unsupported("MANAGEDLOCATION"));
        }
        let mut commit = self.begin(&[])?;
        if commit.database(&name)?.is_some() {
            let error = Error::semantic(format!("Database {name} already exists"));
            return if create.if_not_exists { Ok(()) } else { Err(error) };
        }
        let location = match &create.location {
            Some(location) => self.location(location)?,
            // It chooses a place in its own warehouse.
            None if self.catalog.is_metastore() => String::new(),
            None => format!("{}/{}.db", self.job.warehouse, names::escape(&name)),
        };
        commit.create_directory(&location)?;
        commit.put_database(&Database {
            name,
            comment: create.comment.clone(),
            location,
            owner: self.context.user.clone(),
            owner_kind: "USER".into(),
            properties: create.properties.iter().cloned().collect(),
        });
        commit.finish()
    }

    pub(super) fn alter_database(&self, name: &Ident, action: &AlterDatabase) -> Result<()> {
        let mut commit = self.begin(&[])?;
        let mut database = self.existing_database(name)?;
        match action {
            AlterDatabase::SetProperties(pairs) => database.properties.extend(pairs.clone()),
            AlterDatabase::SetOwner(owner) => {
                database.owner = owner.name.text.clone();
                database.owner_kind = format!("{:?}", owner.kind).to_uppercase();
            }
            AlterDatabase::SetLocation(location) => database.location = self.location(location)?,
            AlterDatabase::SetManagedLocation(_) => {
                return Err(Error::unsupported("MANAGEDLOCATION"));
            }
        }
        commit.put_database(&database);
        commit.finish()
    }

    pub(super) fn drop_database(&self, name: &Ident, if_exists: bool, cascade: bool) -> Result<()> {
        let lower = name.lower();
        if lower == DEFAULT_DATABASE {
            return Err(Error::semantic("the default database cannot be dropped"));
        }
        // Tables are locked before the catalog is, so one may appear in between.
        let mut locked = Vec::new();
        let (mut commit, tables) = loop {
            let commit = self.begin(&locked)?;
            let tables = commit.tables(&lower)?;
            if !cascade || tables.iter().all(|table| locked.contains(&table.name)) {
                break (commit, tables);
            }
            locked = tables.into_iter().map(|table| table.name).collect();
        };
        if if_exists && commit.database(&lower)?.is_none() {
            return Ok(());
        }
        let database = self.existing_database(name)?;
        if !cascade && (!tables.is_empty() || !commit.functions(&lower)?.is_empty()) {
            return Err(Error::semantic(format!(
                "Database {lower} is not empty; add CASCADE to drop all that it holds"
            )));
        }
        // A Metastore lists tables without their constraints, which the trash is to keep too.
        let whole = tables.iter().map(|table| commit.table_among(&table.name, table.temporary));
        let tables = whole.filter_map(Result::transpose).collect::<Result<Vec<_>>>()?;
        self.drop_tables(&mut commit, &tables, false)?;
        commit.discard_database(database)?;
        commit.finish()
    }
}
