//! Statements that write rows.

use super::{
    Cte, Expr, Hint, Ident, ObjectName, PartitionSpec, Properties, Query, Span, Storage, TableRef,
};

/// Every form of INSERT. `FROM t INSERT ... SELECT a` with one branch gives the same tree as
/// `INSERT ... SELECT a FROM t`.
#[derive(Clone, Debug, PartialEq)]
pub struct Insert {
    /// The WITH before INSERT or FROM, which all branches see.
    pub with: Vec<Cte>,
    /// The FROM of two or more branches. Each reads it as [`super::TableKind::SharedSource`].
    pub shared_source: Option<TableRef>,
    pub branches: Vec<InsertBranch>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct InsertBranch {
    pub destination: Destination,
    pub query: Query,
    /// The span of the destination.
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    Table(TableDestination),
    /// `INSERT OVERWRITE [LOCAL] DIRECTORY 'path'`.
    Directory {
        path: String,
        local: bool,
        storage: Storage,
    },
    /// A branch of a multi-insert that is a bare SELECT.
    Client,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TableDestination {
    pub table: ObjectName,
    pub partition: Option<PartitionSpec>,
    /// `INSERT INTO t (a, b)`; empty without a list.
    pub columns: Vec<Ident>,
    pub overwrite: bool,
    /// `INSERT OVERWRITE ... IF NOT EXISTS`.
    pub if_not_exists: bool,
}

/// `COPY (query) TO 'path' [WITH] (options)`.
#[derive(Clone, Debug, PartialEq)]
pub struct CopyTo {
    pub query: Box<Query>,
    pub path: String,
    pub options: Properties,
}

/// `LOAD DATA [LOCAL] INPATH 'path' [OVERWRITE] INTO TABLE table`.
#[derive(Clone, Debug, PartialEq)]
pub struct Load {
    pub path: String,
    pub local: bool,
    pub overwrite: bool,
    pub table: ObjectName,
    pub partition: Option<PartitionSpec>,
    /// The classes in `INPUTFORMAT 'a' SERDE 'b'`.
    pub input_format: Option<(String, String)>,
}

/// `EXPORT TABLE table [PARTITION (...)] TO 'path'`.
#[derive(Clone, Debug, PartialEq)]
pub struct Export {
    pub table: ObjectName,
    pub partition: Option<PartitionSpec>,
    pub path: String,
}

/// `IMPORT [[EXTERNAL] TABLE table [PARTITION (...)]] FROM 'path' [LOCATION 'location']`.
#[derive(Clone, Debug, PartialEq)]
pub struct Import {
    pub external: bool,
    pub table: Option<ObjectName>,
    pub partition: Option<PartitionSpec>,
    pub path: String,
    pub location: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    pub table: ObjectName,
    pub assignments: Vec<Assignment>,
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub column: Ident,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Delete {
    pub table: ObjectName,
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Merge {
    pub hints: Vec<Hint>,
    pub table: ObjectName,
    pub alias: Option<Ident>,
    pub source: TableRef,
    pub on: Expr,
    /// At least one, and at most one for each action. An insert comes last.
    pub clauses: Vec<MergeClause>,
}

/// `WHEN [NOT] MATCHED [AND condition] THEN action`.
#[derive(Clone, Debug, PartialEq)]
pub struct MergeClause {
    pub condition: Option<Expr>,
    pub action: MergeAction,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MergeAction {
    Update(Vec<Assignment>),
    Delete,
    /// The action for rows that are not matched.
    Insert {
        columns: Vec<Ident>,
        /// `None` for `INSERT *`, which takes the source's columns of the same names.
        values: Option<Vec<Expr>>,
    },
}
