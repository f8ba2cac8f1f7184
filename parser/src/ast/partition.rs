//! How a statement names partitions.

use super::{BinaryOp, Expr, Ident, Span};

/// `PARTITION (a='x', b)`.
#[derive(Clone, Debug, PartialEq)]
pub struct PartitionSpec {
    pub columns: Vec<PartitionColumn>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PartitionColumn {
    pub name: Ident,
    /// A literal (a number may carry a minus sign in its text), or a call of `current_date` or
    /// `current_timestamp`. `None` leaves the column dynamic.
    pub value: Option<Expr>,
}

/// `PARTITION (a = 1, b < 'x')`: the partitions for which all conditions hold.
#[derive(Clone, Debug, PartialEq)]
pub struct PartitionFilter {
    /// A column, one of the six plain comparisons or `Like`, and a value as in a [`PartitionSpec`].
    pub conditions: Vec<(Ident, BinaryOp, Expr)>,
    pub span: Span,
}
