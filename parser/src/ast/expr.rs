//! Expressions, literals and windows.

use super::{Ident, ObjectName, Query, Span, TypeName};

/// Parentheses leave no node, but the span covers them.
#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Literal(Literal),
    /// `a`, `t.a`, `t.a.field`: one or more names. Only the scope can tell tables from fields.
    Column(Vec<Ident>),
    /// `*`, `t.*` or `db.t.*`, with the names before the star. Only a select item or an argument.
    Star(Vec<Ident>),
    /// `DEFAULT`, as a whole cell of VALUES or the whole value of an assignment.
    Default,
    /// `base.name`, where `base` is not a plain name.
    Field {
        base: Box<Expr>,
        name: Ident,
    },
    /// `base[index]`.
    Index {
        base: Box<Expr>,
        index: Box<Expr>,
    },
    Unary {
        op: UnaryOp,
        operand: Box<Expr>,
    },
    Binary {
        op: BinaryOp,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// Two or more terms.
    And(Vec<Expr>),
    /// Two or more terms.
    Or(Vec<Expr>),
    /// `IS [NOT] NULL | TRUE | FALSE`. `IS UNKNOWN` is `IS NULL`.
    Is {
        operand: Box<Expr>,
        test: IsTest,
        negated: bool,
    },
    Between {
        operand: Box<Expr>,
        low: Box<Expr>,
        high: Box<Expr>,
        negated: bool,
    },
    InList {
        operand: Box<Expr>,
        list: Vec<Expr>,
        negated: bool,
    },
    InSubquery {
        operand: Box<Expr>,
        query: Box<Query>,
        negated: bool,
    },
    /// `operand LIKE ANY | ALL (patterns)`. A NOT before LIKE is a [`UnaryOp::Not`] around it.
    LikeQuantified {
        operand: Box<Expr>,
        quantifier: Quantifier,
        patterns: Vec<Expr>,
    },
    /// `operand > ALL (query)`; `op` is one of the six plain comparisons.
    Quantified {
        operand: Box<Expr>,
        op: BinaryOp,
        quantifier: Quantifier,
        query: Box<Query>,
    },
    /// `NOT EXISTS` is a [`UnaryOp::Not`] around it.
    Exists(Box<Query>),
    Subquery(Box<Query>),
    /// `(a, b)`: two or more values, which Hive reads as `struct(a, b)`.
    Tuple(Vec<Expr>),
    Case {
        operand: Option<Box<Expr>>,
        branches: Vec<(Expr, Expr)>,
        otherwise: Option<Box<Expr>>,
    },
    /// `CAST(operand AS data_type [FORMAT 'pattern'])`.
    Cast {
        operand: Box<Expr>,
        data_type: TypeName,
        format: Option<String>,
    },
    /// `INTERVAL '1-2' YEAR TO MONTH`, `INTERVAL (n) DAY`, `3 days`.
    Interval {
        value: Box<Expr>,
        unit: IntervalUnit,
    },
    Call(Box<Call>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Boolean(bool),
    /// `text` has no suffix. It has no sign either, except in a partition spec or a skewed value:
    /// elsewhere `-1` is a [`UnaryOp::Minus`].
    Number {
        text: String,
        kind: NumberKind,
    },
    /// With escapes resolved and adjacent strings joined; also `_UTF-8 0x41`, decoded.
    String(String),
    /// `DATE '...'`. The text of this and the next two is not checked.
    Date(String),
    Timestamp(String),
    TimestampLocalTz(String),
}

/// The value for a `?`. A number may have a sign.
#[derive(Clone, Debug, PartialEq)]
pub enum Parameter {
    Literal(Literal),
    /// For a value that has no literal: what a function such as `array` makes of others.
    Call(String, Vec<Parameter>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberKind {
    /// Digits alone: the first of int, bigint and decimal that holds them.
    Integer,
    /// `1Y`.
    TinyInt,
    /// `1S`.
    SmallInt,
    /// `1L`.
    BigInt,
    /// `1.5`: a decimal, or a double if no decimal holds it.
    Fraction,
    /// `1.5BD`; the text may have an exponent.
    Decimal,
    /// `1.5D` or `1e3`.
    Double,
    /// `1.5F`.
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Plus,
    Minus,
    BitNot,
    /// `NOT` or `!`.
    Not,
}

/// `NOT LIKE`, `NOT RLIKE` and `IS DISTINCT FROM` are a [`UnaryOp::Not`] around `Like`, `Rlike` and
/// `NullSafeEq`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// `DIV`.
    IntDivide,
    Modulo,
    BitAnd,
    BitOr,
    BitXor,
    /// `||`.
    Concat,
    Eq,
    NotEq,
    Lt,
    LtEq,
    Gt,
    GtEq,
    /// `<=>` or `IS NOT DISTINCT FROM`.
    NullSafeEq,
    Like,
    /// `RLIKE` or `REGEXP`.
    Rlike,
}

impl BinaryOp {
    /// The name of the operator among Hive's functions.
    pub fn name(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::IntDivide => "div",
            Self::Modulo => "%",
            Self::BitAnd => "&",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::Concat => "concat",
            Self::Eq => "=",
            Self::NotEq => "<>",
            Self::Lt => "<",
            Self::LtEq => "<=",
            Self::Gt => ">",
            Self::GtEq => ">=",
            Self::NullSafeEq => "<=>",
            Self::Like => "like",
            Self::Rlike => "rlike",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IsTest {
    Null,
    True,
    False,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    /// `ANY` or `SOME`.
    Any,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntervalUnit {
    YearToMonth,
    DayToSecond,
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

/// A call of any kind of function. As in Hive, some syntax is only a spelling of a call:
///
/// | Written | Call |
/// |---|---|
/// | `CURRENT_DATE`, `CURRENT_TIMESTAMP` | `current_date()`, `current_timestamp()` |
/// | `EXTRACT(unit FROM x)` | `year`, `quarter`, `month`, `weekofyear`, `day`, `dayofweek`, `hour`, `minute` or `second` of `x` |
/// | `FLOOR(x TO DAY)` | `floor_day(x)`, and likewise for other units |
/// | `TRIM(LEADING c FROM x)` | `ltrim(x, c)`, and likewise `rtrim` and `trim` |
/// | `SUBSTRING(x FROM a FOR b)` | `substring(x, a, b)` |
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub name: ObjectName,
    /// `count(*)` has the one argument [`ExprKind::Star`].
    pub args: Vec<Expr>,
    pub distinct: bool,
    /// `IGNORE NULLS` is `Some(true)`, `RESPECT NULLS` is `Some(false)`.
    pub ignore_nulls: Option<bool>,
    /// `WITHIN GROUP (ORDER BY ...)`.
    pub within_group: Vec<OrderItem>,
    /// `FILTER (WHERE ...)`.
    pub filter: Option<Expr>,
    pub over: Option<Window>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OrderItem {
    pub expr: Expr,
    pub descending: bool,
    /// `None` when neither NULLS FIRST nor NULLS LAST is written.
    pub nulls_first: Option<bool>,
}

/// What follows OVER, or AS in a WINDOW clause. DISTRIBUTE BY and SORT BY are read as PARTITION BY
/// and ORDER BY, and CLUSTER BY as both.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    /// The named window that supplies the parts left out here.
    pub base: Option<Ident>,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<OrderItem>,
    pub frame: Option<Frame>,
    pub span: Span,
}

/// The order of the bounds is not checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    pub units: FrameUnits,
    pub start: FrameBound,
    /// `None` without BETWEEN.
    pub end: Option<FrameBound>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameUnits {
    Rows,
    Range,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameBound {
    UnboundedPreceding,
    Preceding(u64),
    CurrentRow,
    Following(u64),
    UnboundedFollowing,
}
