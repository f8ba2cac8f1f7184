//! The list of statements.

use super::*;

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StatementKind {
    Query(Box<Query>),
    Insert(Box<Insert>),
    Load(Box<Load>),
    Copy(Box<CopyTo>),
    Export(Box<Export>),
    Import(Box<Import>),
    Update(Box<Update>),
    Delete(Box<Delete>),
    Merge(Box<Merge>),
    Explain(Box<Explain>),

    Use(Ident),
    CreateDatabase(Box<CreateDatabase>),
    AlterDatabase {
        name: Ident,
        action: AlterDatabase,
    },
    DropDatabase {
        name: Ident,
        if_exists: bool,
        cascade: bool,
    },

    CreateTable(Box<CreateTable>),
    /// A view, materialized or not.
    CreateView(Box<CreateView>),
    /// ALTER TABLE, ALTER VIEW or ALTER MATERIALIZED VIEW.
    Alter(Box<Alter>),
    Drop {
        kind: RelationKind,
        name: ObjectName,
        if_exists: bool,
        purge: bool,
    },
    /// `TRUNCATE [TABLE] table [PARTITION (...)] [COLUMNS (...)] [FORCE]`.
    Truncate {
        table: ObjectName,
        partition: Option<PartitionSpec>,
        columns: Vec<Ident>,
        force: bool,
    },
    Recover(Box<Recover>),
    Msck(Box<Msck>),
    Analyze(Box<Analyze>),
    /// `ABORT TRANSACTIONS id ...`.
    AbortTransactions(Vec<i64>),

    CreateMacro(Box<CreateMacro>),
    DropMacro {
        name: Ident,
        if_exists: bool,
    },
    CreateFunction(Box<CreateFunction>),
    DropFunction {
        name: ObjectName,
        temporary: bool,
        if_exists: bool,
    },

    Show(Box<Show>),
    Describe(Box<Describe>),

    /// A statement of Hive's that skep does not run, such as `GRANT`. Only its first words are read.
    Unsupported {
        name: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Explain {
    pub options: Vec<ExplainOption>,
    pub statement: Statement,
}

/// The words that refine an option (`VECTORIZATION ONLY DETAIL`, `CBO COST`) are not kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExplainOption {
    Analyze,
    Ast,
    Authorization,
    Cbo,
    Ddl,
    Debug,
    Dependency,
    Extended,
    Formatted,
    Html,
    Locks,
    Logical,
    Reoptimization,
    Rewrite,
    Vectorization,
}
