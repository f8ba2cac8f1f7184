//! Typed expressions, shared by the logical plan and the DAG. Every conversion is an explicit cast.

use serde::{Deserialize, Serialize};
use skep_types::function::Argument;
use skep_types::{HiveType, Value};

/// A column's name within one statement. Each is defined in one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ColumnId(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Column {
    pub id: ColumnId,
    pub ty: HiveType,
}

impl Column {
    pub fn expr(&self) -> Expr {
        Expr { kind: ExprKind::Column(self.id), ty: self.ty.clone() }
    }
}

/// An expression and the column that holds its result. A column that is passed on unchanged may
/// keep its id.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Named {
    pub id: ColumnId,
    pub expr: Expr,
}

impl Named {
    pub fn column(&self) -> Column {
        Column { id: self.id, ty: self.expr.ty.clone() }
    }
}

impl From<&Column> for Named {
    fn from(column: &Column) -> Self {
        Self { id: column.id, expr: column.expr() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: HiveType,
}

/// Only what needs lazy evaluation, or what the planner reasons about, is more than a `Call`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ExprKind {
    Column(ColumnId),
    Literal(Value),
    /// To the type of this expression.
    Cast(Box<Expr>),
    /// Both sides are of one type.
    Compare(Comparison, Box<Expr>, Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    IsNull(Box<Expr>),
    /// The values are of the operand's type, and may include NULL.
    InList(Box<Expr>, Vec<Value>),
    /// Conditions and results, then the ELSE result. A result is evaluated only for its rows.
    Case(Vec<(Expr, Expr)>, Box<Expr>),
    Coalesce(Vec<Expr>),
    /// A function or an operator, with `strict` and `volatile` as its binding gave them.
    Call {
        name: String,
        args: Vec<Expr>,
        strict: bool,
        volatile: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// `<=>`
    NullSafeEqual,
}

impl Comparison {
    /// The comparison that holds with the operands swapped.
    pub fn swapped(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            symmetric => symmetric,
        }
    }
}

impl Expr {
    pub fn literal(value: Value, ty: HiveType) -> Self {
        Self { kind: ExprKind::Literal(value), ty }
    }

    pub fn null(ty: HiveType) -> Self {
        Self::literal(Value::Null, ty)
    }

    pub fn boolean(value: bool) -> Self {
        Self::literal(Value::Boolean(value), HiveType::Boolean)
    }

    pub fn predicate(kind: ExprKind) -> Self {
        Self { kind, ty: HiveType::Boolean }
    }

    pub fn compare(comparison: Comparison, left: Expr, right: Expr) -> Self {
        Self::predicate(ExprKind::Compare(comparison, Box::new(left), Box::new(right)))
    }

    /// True if there are no terms.
    pub fn and(mut terms: Vec<Expr>) -> Self {
        match terms.len() {
            0 => Self::boolean(true),
            1 => terms.remove(0),
            _ => Self::predicate(ExprKind::And(terms)),
        }
    }

    /// False if there are no terms.
    pub fn or(mut terms: Vec<Expr>) -> Self {
        match terms.len() {
            0 => Self::boolean(false),
            1 => terms.remove(0),
            _ => Self::predicate(ExprKind::Or(terms)),
        }
    }

    pub fn negated(self) -> Self {
        Self::predicate(ExprKind::Not(Box::new(self)))
    }

    pub fn null_test(self) -> Self {
        Self::predicate(ExprKind::IsNull(Box::new(self)))
    }

    pub fn cast(self, ty: &HiveType) -> Self {
        if self.ty == *ty {
            self
        } else {
            Self { kind: ExprKind::Cast(Box::new(self)), ty: ty.clone() }
        }
    }

    pub fn as_column(&self) -> Option<ColumnId> {
        if let ExprKind::Column(id) = self.kind { Some(id) } else { None }
    }

    pub fn as_literal(&self) -> Option<&Value> {
        if let ExprKind::Literal(value) = &self.kind { Some(value) } else { None }
    }

    pub fn to_argument(&self) -> Argument {
        Argument { ty: self.ty.clone(), constant: self.as_literal().cloned() }
    }

    pub fn children(&self) -> Vec<&Expr> {
        use ExprKind::*;
        match &self.kind {
            Column(_) | Literal(_) => Vec::new(),
            Cast(inner) | Not(inner) | IsNull(inner) | InList(inner, _) => vec![inner],
            Compare(_, left, right) => vec![left, right],
            And(args) | Or(args) | Coalesce(args) | Call { args, .. } => args.iter().collect(),
            Case(branches, otherwise) => branches
                .iter()
                .flat_map(|(when, then)| [when, then])
                .chain([&**otherwise])
                .collect(),
        }
    }

    pub fn children_mut(&mut self) -> Vec<&mut Expr> {
        use ExprKind::*;
        match &mut self.kind {
            Column(_) | Literal(_) => Vec::new(),
            Cast(inner) | Not(inner) | IsNull(inner) | InList(inner, _) => vec![inner],
            Compare(_, left, right) => vec![left, right],
            And(args) | Or(args) | Coalesce(args) | Call { args, .. } => args.iter_mut().collect(),
            Case(branches, otherwise) => {
                let branches = branches.iter_mut().flat_map(|(when, then)| [when, then]);
                branches.chain([&mut **otherwise]).collect()
            }
        }
    }

    /// Calls `visit` on this expression and then on everything inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        for child in self.children() {
            child.walk(visit);
        }
    }

    /// The columns read, each once, in the order of their ids.
    pub fn columns(&self) -> Vec<ColumnId> {
        let mut columns = Vec::new();
        self.walk(&mut |expr| columns.extend(expr.as_column()));
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    pub fn is_volatile(&self) -> bool {
        matches!(self.kind, ExprKind::Call { volatile: true, .. })
            || self.children().into_iter().any(Expr::is_volatile)
    }

    /// Whether it may give other values in a later statement, so that none may be kept for that.
    pub fn may_change(&self, functions: &dyn skep_types::function::Functions) -> bool {
        let mut may_change = self.is_volatile();
        self.walk(&mut |part| {
            may_change |=
                matches!(&part.kind, ExprKind::Call { name, .. } if functions.may_change(name));
        });
        may_change
    }

    /// Replaces each column for which `replacement` gives an expression.
    pub fn substitute(&mut self, replacement: &impl Fn(ColumnId) -> Option<Expr>) {
        if let Some(expr) = self.as_column().and_then(replacement) {
            *self = expr;
            return;
        }
        for child in self.children_mut() {
            child.substitute(replacement);
        }
    }
}
