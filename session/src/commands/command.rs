//! What every command works with.

use skep_catalog::{Catalog, Detail, Table, TableName};
use skep_tables::{Change, Commit, Contents, Site};
use skep_types::settings::Setting;
use skep_types::{QueryContext, Result};

use super::state::State;
use super::tables::StatementTables;
use crate::job::Job;

/// One statement at work. Each file adds the methods of its statements.
#[derive(Clone, Copy)]
pub(super) struct Command<'a> {
    pub job: &'a Job,
    pub context: &'a QueryContext,
    pub state: &'a State,
    pub catalog: &'a Catalog,
    pub site: Site<'a>,
}

impl<'a> Command<'a> {
    pub fn new(state: &'a State, job: &'a Job) -> Result<Self> {
        let site = state.site(job)?;
        Ok(Self { job, context: &job.context, state, catalog: site.catalog, site })
    }

    /// Drop it before [`Self::begin`], which would wait for it, or spare files for it.
    pub fn tables(&self) -> StatementTables<'a> {
        StatementTables::open(self.state, self.job, Detail::Full)
    }

    pub fn begin(&self, tables: &[TableName]) -> Result<Commit<'a>> {
        self.site.begin(tables)
    }

    pub fn change(&self, commit: &mut Commit, table: &Table, change: Change) -> Result<()> {
        self.site.format(table).commit(commit, change)
    }

    /// What is stored at the location of a table, or of one of its partitions.
    pub fn contents(&self, table: &Table, location: &str) -> Result<Contents> {
        Ok(self.site.format(table).contents(&[location])?.remove(0))
    }

    pub fn flag(&self, setting: &Setting) -> bool {
        self.context.settings.boolean(setting)
    }

    /// Seconds since 1970.
    pub fn now(&self) -> i64 {
        self.context.now.as_second()
    }
}

impl State {
    /// For a query.
    pub fn tables<'a>(&'a self, job: &'a Job) -> Result<StatementTables<'a>> {
        Ok(StatementTables::open(self, job, Detail::Query))
    }
}
