//! The catalog as the planner sees it.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use skep_catalog::{Catalog, Detail, Partition, Reader, Table, TableName, listing};
use skep_dag::DataFile;
use skep_planner::Tables;
use skep_types::{Error, Result, Value};

use super::{State, storage};
use crate::files::{WithFiles, listed_in};
use crate::job::Job;

/// The catalog's tables, and those that stand for files.
pub(crate) type StatementTables<'a> = WithFiles<'a, CatalogTables<'a>>;

pub(crate) struct CatalogTables<'a> {
    state: &'a State,
    job: &'a Job,
    detail: Detail,
    reader: OnceCell<Reader<'a>>,
    found: RefCell<HashMap<TableName, Arc<Table>>>,
    /// The files of a table that [`Self::substitute`] made up.
    substituted: RefCell<HashMap<TableName, Vec<DataFile>>>,
}

impl<'a> CatalogTables<'a> {
    pub(super) fn open(state: &'a State, job: &'a Job, detail: Detail) -> StatementTables<'a> {
        let (reader, found, substituted) = Default::default();
        WithFiles::new(job, Self { state, job, detail, reader, found, substituted })
    }

    /// From now on the name stands for this unpartitioned table of these files.
    pub(super) fn substitute(&self, table: Table, files: Vec<DataFile>) {
        self.substituted.borrow_mut().insert(table.name.clone(), files);
        self.found.borrow_mut().insert(table.name.clone(), Arc::new(table));
    }

    fn catalog(&self) -> Result<&'a Catalog> {
        self.state.catalog(self.job)
    }
}

fn of_table(error: Error, table: &Table) -> Error {
    Error { message: format!("{error} (table {})", table.name), ..error }
}

impl Tables for CatalogTables<'_> {
    fn table(&self, name: &TableName) -> Result<Option<Arc<Table>>> {
        if let Some(table) = self.found.borrow().get(name) {
            return Ok(Some(table.clone()));
        }
        let catalog = self.catalog()?;
        let reader = self.reader.get_or_init(|| catalog.reader(&self.job.context, self.detail));
        let Some(mut table) = reader.table(name)? else { return Ok(None) };
        storage::refresh_columns(&mut table, self.job)?;
        let schema_file = storage::schema_file(&table, self.job)?;
        table.properties.extend(schema_file);
        Ok(Some(self.found.borrow_mut().entry(name.clone()).or_insert(Arc::new(table)).clone()))
    }

    fn table_names(&self, database: &str) -> Result<Vec<String>> {
        self.catalog()?.table_names(database)
    }

    fn partition_values(&self, table: &Table) -> Result<Vec<Vec<String>>> {
        self.partition_values_among(table, &[])
    }

    fn partition_values_among(
        &self,
        table: &Table,
        allowed: &[Option<Vec<Value>>],
    ) -> Result<Vec<Vec<String>>> {
        self.catalog()?.partition_values(table, allowed)
    }

    fn partitions(&self, table: &Table, values: &[Vec<String>]) -> Result<Vec<Partition>> {
        self.catalog()?.partitions_in(Detail::Query, table, values)
    }

    fn files(&self, table: &Table, partition: Option<&Partition>) -> Result<Vec<DataFile>> {
        if let Some(files) = self.substituted.borrow().get(&table.name) {
            return Ok(files.clone());
        }
        if self.job.checking {
            self.job.check_path(partition.map_or(&table.location, |p| &p.location))?;
            let format =
                skep_formats::format(&table.effective_storage(partition), &self.job.context);
            format.map_err(|error| of_table(error, table))?;
            return Ok(Vec::new());
        }
        let directory = self.job.resolve(partition.map_or(&table.location, |p| &p.location))?;
        let mut files = self
            .job
            .listed(&directory, |at| listing::data_files(&self.job.store, at))
            .map_err(|error| of_table(error, table))?;
        let is_missing = files.is_empty() && !self.job.store.is_directory(&directory)?;
        if is_missing {
            // S3 lists an object as it does a missing directory.
            files.extend(listing::lone_file(&self.job.store, &directory)?);
        }
        if is_missing && files.is_empty() {
            let what = if partition.is_some() { "a partition of " } else { "" };
            self.job.context.warnings.add(format!(
                "{what}{} reads as empty, because {directory} does not exist",
                table.name
            ));
        }
        if partition.map_or(&table.storage, |p| &p.storage).has_manifests() {
            return listed_in(&files, self.job).map_err(|error| of_table(error, table));
        }
        Ok(files)
    }

    fn files_of_each(
        &self,
        table: &Table,
        partitions: &[Option<&Partition>],
    ) -> Result<Vec<Vec<DataFile>>> {
        let is_listed = !self.job.checking && !self.substituted.borrow().contains_key(&table.name);
        let locations = partitions.iter().map(|p| p.map_or(&table.location, |p| &p.location));
        let remote = locations.filter(|location| is_listed && !location.starts_with('/'));
        let ahead = self.job.store.list_ahead(remote.filter_map(|at| self.job.resolve(at).ok()));
        let _ahead = ahead.map_err(|error| of_table(error, table))?;
        let files = partitions.iter().map(|partition| self.files(table, *partition));
        let files: Vec<Vec<DataFile>> = files.collect::<Result<_>>()?;
        if let Some((partition, [first, ..])) =
            partitions.first().zip(files.first().map(|f| &f[..]))
        {
            self.job.open_ahead(first, &table.effective_storage(*partition));
        }
        Ok(files)
    }

    fn function_class(&self, database: &str, name: &str) -> Result<Option<String>> {
        Ok(self.catalog()?.function(database, name)?.map(|function| function.class))
    }

    fn added_files(&self) -> Vec<PathBuf> {
        self.job.added_files.clone()
    }
}
