//! SHOW and DESCRIBE. A pattern is the text after `[LIKE]`, quoted or not.

use super::{Expr, Ident, ObjectName, OrderItem, PartitionSpec, Properties, Query, RelationKind};

#[derive(Clone, Debug, PartialEq)]
pub enum Show {
    Databases {
        pattern: Option<String>,
    },
    /// SHOW TABLES (which lists views too), SHOW VIEWS or SHOW MATERIALIZED VIEWS.
    Tables {
        kind: RelationKind,
        database: Option<Ident>,
        pattern: Option<String>,
        /// `SHOW EXTENDED TABLES`.
        extended: bool,
        /// ``WHERE `table_type` = 'EXTERNAL_TABLE'``.
        table_type: Option<String>,
    },
    /// A database written after the table is moved into `table`.
    Columns {
        table: ObjectName,
        pattern: Option<String>,
        sorted: bool,
    },
    Trash {
        pattern: Option<String>,
    },
    Functions {
        pattern: Option<String>,
    },
    Partitions {
        table: ObjectName,
        partition: Option<PartitionSpec>,
        filter: Option<Expr>,
        order_by: Vec<OrderItem>,
        limit: Option<u64>,
    },
    CreateDatabase(Ident),
    CreateTable(ObjectName),
    /// `SHOW TABLE EXTENDED [IN database] LIKE pattern [PARTITION (...)]`.
    TableExtended {
        database: Option<Ident>,
        pattern: String,
        partition: Option<PartitionSpec>,
    },
    TableProperties {
        table: ObjectName,
        key: Option<String>,
    },
    Transactions,
    Compactions,
    /// `SHOW LOCKS [DATABASE database | table [PARTITION (...)]] [EXTENDED]`.
    Locks {
        database: Option<Ident>,
        table: Option<ObjectName>,
        partition: Option<PartitionSpec>,
    },
    /// `SHOW CONF 'key'`.
    Conf(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Describe {
    /// `DESCRIBE 'path' (options)`.
    Files {
        pattern: String,
        options: Properties,
    },
    Query(Box<Query>),
    Database {
        name: Ident,
        extended: bool,
    },
    /// `name` is as typed; it may be an operator, or have a database in front.
    Function {
        name: String,
        extended: bool,
    },
    Table {
        table: ObjectName,
        partition: Option<PartitionSpec>,
        /// A column and a path into it, where `$elem$`, `$key$` and `$value$` are names too.
        column: Vec<Ident>,
        detail: DescribeDetail,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DescribeDetail {
    Plain,
    Extended,
    Formatted,
}
