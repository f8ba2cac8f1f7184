//! Everything outside the statement that planning looks at. The session supplies it.

use std::path::PathBuf;
use std::sync::Arc;

use skep_catalog::{Partition, Table, TableName};
use skep_dag::{DataFile, Evaluator, FileInspector};
use skep_types::function::Functions;
use skep_types::{Field, QueryContext, Result, Value};

#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub context: &'a QueryContext,
    pub tables: &'a dyn Tables,
    pub functions: &'a dyn Functions,
    pub evaluator: &'a dyn Evaluator,
    pub files: &'a dyn FileInspector,
}

/// The catalog as one statement sees it, with the session's temporary objects.
pub trait Tables {
    fn table(&self, name: &TableName) -> Result<Option<Arc<Table>>>;

    fn table_names(&self, database: &str) -> Result<Vec<String>>;

    /// The values of every partition, in Hive's order.
    fn partition_values(&self, table: &Table) -> Result<Vec<Vec<String>>>;

    /// [`Self::partition_values`], less any number of those whose value for a key, read as the
    /// key's type, is not among the values `allowed` for that key.
    fn partition_values_among(
        &self,
        table: &Table,
        _allowed: &[Option<Vec<Value>>],
    ) -> Result<Vec<Vec<String>>> {
        self.partition_values(table)
    }

    fn partitions(&self, table: &Table, values: &[Vec<String>]) -> Result<Vec<Partition>>;

    /// The files of a partition, or of an unpartitioned table, in the order of their names.
    fn files(&self, table: &Table, partition: Option<&Partition>) -> Result<Vec<DataFile>>;

    /// [`Self::files`] for many partitions, which a remote store lists concurrently.
    fn files_of_each(
        &self,
        table: &Table,
        partitions: &[Option<&Partition>],
    ) -> Result<Vec<Vec<DataFile>>> {
        partitions.iter().map(|partition| self.files(table, *partition)).collect()
    }

    /// What `CREATE TEMPORARY MACRO` or `CREATE FUNCTION` defined under this name.
    fn user_function(&self, name: &str) -> Result<Option<UserFunction>>;

    /// What `ADD FILE` added.
    fn added_files(&self) -> Vec<PathBuf>;
}

#[derive(Clone, Debug)]
pub enum UserFunction {
    /// `body` is the text of an expression.
    Macro { parameters: Vec<Field>, body: String },
    /// Another name for a built-in, whose Java class was named.
    BuiltIn(String),
    /// A Java class, which cannot run.
    Java(String),
}
