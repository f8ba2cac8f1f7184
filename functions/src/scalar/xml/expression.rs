//! An XPath that has been read.

use super::axis::Axis;
use super::document::Kind;
use super::value::Function;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Union,
}

#[derive(Clone)]
pub enum Expression {
    Number(f64),
    Text(String),
    Root,
    Context,
    Call(Function, Vec<Expression>),
    Negative(Box<Expression>),
    /// Operators of one level, applied from the left.
    Chain(Box<Expression>, Vec<(Operator, Expression)>),
    /// Nodes, and predicates on them.
    Filter(Box<Expression>, Vec<Expression>),
    Path(Box<Expression>, Vec<Step>),
}

#[derive(Clone)]
pub struct Step {
    pub axis: Axis,
    pub test: Test,
    pub predicates: Vec<Expression>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Test {
    AnyNode,
    Kind(Kind),
    Instruction(String),
    AnyName,
    /// A name after any prefix.
    LocalName(String),
    WholeName(String),
    /// Hive gives a path's prefixes no meaning, so a name with one matches nothing.
    Prefixed,
}
