//! Lets a statement name files where it names a table: a [`TableName`] without a database.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use skep_catalog::{Partition, Table, TableName};
use skep_dag::DataFile;
use skep_planner::Tables;
use skep_types::{Result, Value};

use super::{FileTable, infer};
use crate::job::Job;

pub(crate) struct WithFiles<'a, T> {
    pub catalog: T,
    job: &'a Job,
    /// By pattern, so that a statement lists its files once.
    inferred: RefCell<HashMap<String, Rc<FileTable>>>,
}

impl<'a, T> WithFiles<'a, T> {
    pub fn new(job: &'a Job, catalog: T) -> Self {
        Self { catalog, job, inferred: RefCell::default() }
    }

    fn file_table(&self, name: &TableName) -> Result<Option<Rc<FileTable>>> {
        if !name.database.is_empty() {
            return Ok(None);
        }
        let mut inferred = self.inferred.borrow_mut();
        if !inferred.contains_key(&name.table) {
            inferred.insert(name.table.clone(), Rc::new(infer(&name.table, None, self.job)?));
        }
        Ok(inferred.get(&name.table).cloned())
    }
}

impl<T: Tables> Tables for WithFiles<'_, T> {
    fn table(&self, name: &TableName) -> Result<Option<Arc<Table>>> {
        match self.file_table(name)? {
            Some(files) => Ok(Some(Arc::new(files.table.clone()))),
            None => self.catalog.table(name),
        }
    }

    fn table_names(&self, database: &str) -> Result<Vec<String>> {
        self.catalog.table_names(database)
    }

    fn partition_values(&self, table: &Table) -> Result<Vec<Vec<String>>> {
        match self.file_table(&table.name)? {
            Some(files) => Ok(files.partitions.keys().cloned().collect()),
            None => self.catalog.partition_values(table),
        }
    }

    fn partition_values_among(
        &self,
        table: &Table,
        allowed: &[Option<Vec<Value>>],
    ) -> Result<Vec<Vec<String>>> {
        match self.file_table(&table.name)? {
            Some(_) => self.partition_values(table),
            None => self.catalog.partition_values_among(table, allowed),
        }
    }

    fn partitions(&self, table: &Table, values: &[Vec<String>]) -> Result<Vec<Partition>> {
        match self.file_table(&table.name)? {
            Some(_) => {
                Ok(values.iter().map(|values| table.new_partition(values.clone(), 0)).collect())
            }
            None => self.catalog.partitions(table, values),
        }
    }

    fn files(&self, table: &Table, partition: Option<&Partition>) -> Result<Vec<DataFile>> {
        let values = partition.map_or(&[][..], |partition| &partition.values);
        match self.file_table(&table.name)? {
            Some(files) => Ok(files.partitions.get(values).cloned().unwrap_or_default()),
            None => self.catalog.files(table, partition),
        }
    }

    fn files_of_each(
        &self,
        table: &Table,
        partitions: &[Option<&Partition>],
    ) -> Result<Vec<Vec<DataFile>>> {
        match self.file_table(&table.name)? {
            Some(_) => partitions.iter().map(|partition| self.files(table, *partition)).collect(),
            None => self.catalog.files_of_each(table, partitions),
        }
    }

    fn function_class(&self, database: &str, name: &str) -> Result<Option<String>> {
        self.catalog.function_class(database, name)
    }

    fn added_files(&self) -> Vec<PathBuf> {
        self.catalog.added_files()
    }
}
