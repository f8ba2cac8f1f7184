//! Turns the planner's expressions into ones that run.

use std::sync::Arc;

use skep_dag::{Column, ColumnId, Expr, ExprKind};
use skep_types::function::{Argument, Call, Functions};
use skep_types::{Error, HiveType, QueryContext, Result};

use super::growth::Growth;
use super::in_list::ValueSet;
use super::{Expression, Node};
use crate::per_thread::PerThread;

#[derive(Clone, Copy)]
pub struct Compiler<'a> {
    pub functions: &'a dyn Functions,
    pub context: &'a Arc<QueryContext>,
}

pub fn position(columns: &[Column], id: ColumnId) -> Result<usize> {
    let position = columns.iter().position(|column| column.id == id);
    position.ok_or_else(|| Error::internal(format_args!("column {} is not in the input", id.0)))
}

impl Compiler<'_> {
    pub fn compile_all<'e>(
        &self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        input: &[Column],
    ) -> Result<Vec<Expression>> {
        exprs.into_iter().map(|expr| self.compile(expr, input)).collect()
    }

    /// The condition that all `terms` hold.
    pub fn condition(&self, terms: &[Expr], input: &[Column]) -> Result<Expression> {
        let terms = self.compile_all(terms, input)?;
        Ok(Expression::new(Node::Connective { deciding: false, terms }))
    }

    pub fn compile(&self, expr: &Expr, input: &[Column]) -> Result<Expression> {
        let boxed = |expr: &Expr| self.compile(expr, input).map(Box::new);
        Ok(Expression::new(match &expr.kind {
            ExprKind::Column(id) => Node::Column(position(input, *id)?),
            ExprKind::Literal(value) => Node::Constant(value.to_array(&expr.ty)),
            ExprKind::Cast(inner) => return Ok(self.cast(*boxed(inner)?, &inner.ty, &expr.ty)),
            ExprKind::Compare(comparison, left, right) if left.as_literal().is_some() => {
                Node::Compare(comparison.swapped(), boxed(right)?, boxed(left)?)
            }
            ExprKind::Compare(comparison, left, right) => {
                Node::Compare(*comparison, boxed(left)?, boxed(right)?)
            }
            ExprKind::And(terms) => return self.condition(terms, input),
            ExprKind::Or(terms) => {
                Node::Connective { deciding: true, terms: self.compile_all(terms, input)? }
            }
            ExprKind::Not(inner) => Node::Not(boxed(inner)?),
            ExprKind::IsNull(inner) => Node::IsNull(boxed(inner)?),
            ExprKind::InList(operand, values) => {
                Node::InList(boxed(operand)?, ValueSet::new(values, &operand.ty)?)
            }
            ExprKind::Case(branches, otherwise) => {
                let branches =
                    branches.iter().map(|(when, then)| Ok((*boxed(when)?, *boxed(then)?)));
                let node = Node::Case(branches.collect::<Result<_>>()?, boxed(otherwise)?);
                return Ok(Expression::new(node).making(&expr.ty));
            }
            ExprKind::Coalesce(choices) => {
                let node = Node::Coalesce(self.compile_all(choices, input)?);
                return Ok(Expression::new(node).making(&expr.ty));
            }
            ExprKind::Call { name, args, .. } => {
                let bound = self.bind(name, args, |call| self.functions.scalar(call))?;
                let args = cast_arguments(args, &bound.parameters);
                let node =
                    Node::Call(PerThread::new(bound.open), self.compile_all(args.iter(), input)?);
                let mut call = Expression::new(node).making(&bound.returns);
                call.volatile |= bound.volatile;
                // An argument that has become a constant since binding can narrow the result.
                return Ok(self.cast(call, &bound.returns, &expr.ty));
            }
        }))
    }

    /// Binds a call to a function of any kind.
    pub fn bind<R>(
        &self,
        name: &str,
        args: &[Expr],
        bind: impl FnOnce(&Call) -> Result<R>,
    ) -> Result<R> {
        let args: Vec<Argument> = args.iter().map(Expr::to_argument).collect();
        bind(&Call { name, args: &args, context: self.context })
    }

    fn cast(&self, value: Expression, from: &HiveType, to: &HiveType) -> Expression {
        if from == to {
            return value;
        }
        Expression::new(Node::Cast(Box::new(value), from.clone(), to.clone(), self.context.clone()))
    }
}

/// A call's arguments, in the types that its binding asks for.
pub fn cast_arguments<'e>(
    args: &'e [Expr],
    parameters: &[HiveType],
) -> std::borrow::Cow<'e, [Expr]> {
    if args.iter().map(|arg| &arg.ty).eq(parameters) {
        return args.into();
    }
    args.iter().zip(parameters).map(|(arg, ty)| arg.clone().cast(ty)).collect()
}

impl Expression {
    fn new(node: Node) -> Self {
        let (parts, cheap): (Vec<&Self>, bool) = match &node {
            Node::Column(_) | Node::Constant(_) => (Vec::new(), true),
            Node::Cast(inner, from, to, _) => (vec![inner], from.is_integer() && to.is_numeric()),
            Node::Compare(_, left, right) => (vec![left, right], true),
            Node::Connective { terms, .. } => (terms.iter().collect(), terms.len() <= 4),
            Node::Not(inner) | Node::IsNull(inner) => (vec![inner], true),
            Node::InList(operand, set) => (vec![operand], set.is_small()),
            Node::Case(branches, otherwise) => {
                let branches = branches.iter().flat_map(|(when, then)| [when, then]);
                (branches.chain([&**otherwise]).collect(), false)
            }
            Node::Coalesce(parts) | Node::Call(_, parts) => (parts.iter().collect(), false),
        };
        let mut reads: Vec<usize> = parts.iter().flat_map(|part| &part.reads).copied().collect();
        reads.sort_unstable();
        reads.dedup();
        if let Node::Column(position) = node {
            reads.push(position);
        }
        Self {
            reads,
            cheap: cheap && parts.iter().all(|part| part.cheap),
            volatile: parts.iter().any(|part| part.volatile),
            growth: Growth::of_parts(parts.iter().map(|part| &part.growth)),
            node,
        }
    }

    /// It makes new values of this type.
    fn making(mut self, ty: &HiveType) -> Self {
        self.growth.watch(ty);
        self
    }

    pub(super) fn is_leaf(&self) -> bool {
        matches!(self.node, Node::Column(_) | Node::Constant(_))
    }
}
