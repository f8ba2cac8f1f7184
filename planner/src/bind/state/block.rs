//! The state of one SELECT while its clauses are bound, and what each clause allows.

use std::collections::HashMap;

use skep_dag::ColumnId;
use skep_parser::ast::Span;

use super::{Aggregates, Deferrals, Grouping, SelectList, Windows};
use crate::bind::scope::Scope;

pub struct Block {
    pub scope: Scope,
    /// The block of which this one is a subquery in an expression.
    pub parent: Option<usize>,
    pub clause: Clause,
    pub select_list: SelectList,
    pub grouping: Grouping,
    pub aggregates: Aggregates,
    pub windows: Windows,
    pub deferrals: Deferrals,
    /// Where each column is first named in a place where it would have to be grouped.
    pub references: HashMap<ColumnId, Span>,
}

/// A place where an expression stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Clause {
    /// For messages.
    pub name: &'static str,
    pub aggregates: bool,
    pub windows: bool,
    pub subqueries: bool,
    pub aliases: Aliases,
}

/// When a name means an alias of the select list, and not a column of FROM.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aliases {
    Never,
    /// After GROUP BY, this too counts only the columns that are grouped by.
    UnlessColumn,
    UnlessGroupedColumn,
    Always,
}

impl Clause {
    pub const LONE: Self = Self {
        name: "this place",
        aggregates: false,
        windows: false,
        subqueries: false,
        aliases: Aliases::Never,
    };
    pub const OUTER_JOIN: Self = Self { name: "the ON of an outer or semi join", ..Self::LONE };
    pub const MACRO: Self = Self { name: "a macro", ..Self::LONE };
    pub const WHERE: Self = Self { name: "WHERE", subqueries: true, ..Self::LONE };
    pub const INNER_JOIN: Self = Self { name: "ON", ..Self::WHERE };
    pub const SET: Self = Self { name: "SET", ..Self::WHERE };
    pub const WHEN: Self = Self { name: "WHEN", ..Self::WHERE };
    pub const VALUES: Self = Self { name: "VALUES", ..Self::WHERE };
    pub const LATERAL_VIEW: Self = Self { name: "LATERAL VIEW", ..Self::WHERE };
    pub const GROUP_BY: Self = Self { name: "GROUP BY", ..Self::WHERE };
    pub const AGGREGATE: Self = Self { name: "an aggregate's argument", ..Self::WHERE };
    pub const HAVING: Self = Self {
        name: "HAVING",
        aggregates: true,
        aliases: Aliases::UnlessGroupedColumn,
        ..Self::WHERE
    };
    pub const SELECT: Self =
        Self { name: "SELECT", aggregates: true, windows: true, ..Self::WHERE };
    pub const WINDOW: Self =
        Self { name: "a window", aliases: Aliases::UnlessColumn, ..Self::SELECT };
    pub const QUALIFY: Self = Self { name: "QUALIFY", ..Self::WINDOW };
    pub const ORDER_BY: Self = Self { name: "ORDER BY", aliases: Aliases::Always, ..Self::SELECT };
}
