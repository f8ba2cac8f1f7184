//! The names that a session knows, for completion. What cannot be looked up is left out.

use skep_catalog::TableName;
use skep_planner::Tables;
use skep_types::{QueryContext, Result};

use super::handle::Session;
use crate::job::Job;
use crate::metadata::{Listing, Question};

impl Session {
    pub fn database_names(&self) -> Vec<String> {
        self.names(|job| self.core().state.database_names(job))
    }

    pub fn table_names(&self, database: &str) -> Vec<String> {
        self.names(|job| self.core().state.tables(job)?.table_names(database))
    }

    /// Names are in lower case. Without a database, `table` is a pattern of files.
    pub fn column_names(&self, database: &str, table: &str) -> Vec<String> {
        let name = TableName { database: database.into(), table: table.into() };
        self.names(|job| {
            let table = self.core().state.tables(job)?.table(&name)?;
            let columns = table.iter().flat_map(|t| t.columns.iter().chain(&t.partition_keys));
            Ok(columns.map(|column| column.name.clone()).collect())
        })
    }

    pub fn function_names(&self) -> Vec<String> {
        self.names(|job| {
            Ok([job.functions.names(), self.core().state.permanent_function_names(job)?].concat())
        })
    }

    /// Answers one of JDBC's catalog calls.
    pub fn list(&self, question: &Question) -> Result<Listing> {
        question.answer(&self.core().state, &self.job()?)
    }

    fn job(&self) -> Result<Job> {
        self.core().job("", QueryContext { cancelled: self.cancel_flag(), ..Default::default() })
    }

    fn names(&self, list: impl FnOnce(&Job) -> Result<Vec<String>>) -> Vec<String> {
        self.job().and_then(|job| list(&job)).unwrap_or_default()
    }
}
