//! What is kept while one statement is bound. Each file beside this one gives it the methods for one
//! part of the syntax.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use skep_catalog::TableName;
use skep_dag::Column;
use skep_parser::ast;
use skep_types::settings::Setting;
use skep_types::{HiveType, Result};

use super::state::{Block, Expansion, SharedSelection, SharedSource, With};
use crate::decorrelate::Decorrelator;
use crate::plan::Query;
use crate::{Environment, UserFunction};

pub(super) struct Binder<'a> {
    pub env: Environment<'a>,
    pub query: Query,
    pub tables: BTreeSet<TableName>,
    /// By where they start.
    pub unqualified: BTreeMap<usize, (ast::Span, TableName)>,
    /// The blocks being bound, outermost first.
    pub blocks: Vec<Block>,
    /// The block whose columns a block that is opened now may read.
    pub parent: Option<usize>,
    /// The database of unqualified names, which is another inside a view.
    pub database: String,
    pub with: Option<Rc<With>>,
    pub views: HashMap<TableName, SharedSelection>,
    /// The views being bound, outermost first.
    pub open_views: Vec<TableName>,
    /// The FROM of a multi-insert.
    pub shared_source: Option<SharedSource>,
    pub user_functions: HashMap<String, Option<UserFunction>>,
    pub macros: Expansion,
    pub virtual_columns: VirtualColumns,
}

/// Scans get virtual columns only once the statement has turned out to name one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum VirtualColumns {
    Absent,
    Wanted,
    Present,
}

impl<'a> Binder<'a> {
    pub fn new(env: Environment<'a>) -> Self {
        Self {
            env,
            query: Query::default(),
            tables: BTreeSet::new(),
            unqualified: BTreeMap::new(),
            blocks: Vec::new(),
            parent: None,
            database: env.context.database.clone(),
            with: None,
            views: HashMap::new(),
            open_views: Vec::new(),
            shared_source: None,
            user_functions: HashMap::new(),
            macros: Expansion::default(),
            virtual_columns: VirtualColumns::Absent,
        }
    }

    /// Binds a statement, a second time if it needs virtual columns.
    pub fn run<T>(
        env: Environment<'a>,
        bind: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<(Self, T)> {
        let mut binder = Self::new(env);
        let mut bound = bind(&mut binder);
        if binder.virtual_columns == VirtualColumns::Wanted {
            binder = Self { virtual_columns: VirtualColumns::Present, ..Self::new(env) };
            bound = bind(&mut binder);
        }
        Ok((binder, bound?))
    }

    pub fn fresh(&mut self, name: &str, ty: &HiveType) -> Column {
        self.query.names.fresh(name, ty.clone())
    }

    pub fn is_set(&self, setting: &Setting) -> bool {
        self.env.context.settings.boolean(setting)
    }

    pub fn decorrelator(&mut self) -> Decorrelator<'_> {
        Decorrelator { env: self.env, query: &mut self.query }
    }
}
