//! Turns the planner's expressions into ones that run.

use std::sync::Arc;

use skep_dag::{Column, ColumnId, Expr, ExprKind};
use skep_types::function::{Argument, Call, Functions};
use skep_types::{Error, HiveType, QueryContext, Result};

use super::access::Access;
use super::in_list::ValueSet;
use super::memo::Allowance;
use super::operation::Operation;
use super::tree::{Expression, Node};
use crate::per_thread::PerThread;

#[derive(Clone, Copy)]
pub struct Compiler<'a> {
    pub functions: &'a dyn Functions,
    pub context: &'a Arc<QueryContext>,
    /// Without it, expressions remember no results.
    pub memos: Option<&'a Arc<Allowance>>,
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
        Ok(self.node(Node::Connective { deciding: false, terms }))
    }

    pub fn compile(&self, expr: &Expr, input: &[Column]) -> Result<Expression> {
        let compile = |expr: &Expr| self.compile(expr, input);
        let apply = |operation| {
            self.compile_all(expr.children(), input).map(|args| Node::Apply(operation, args))
        };
        Ok(self.node(match &expr.kind {
            ExprKind::Column(id) => Node::Column(position(input, *id)?),
            ExprKind::Literal(value) => Node::Constant(value.to_array(&expr.ty)),
            ExprKind::Cast(inner) => return Ok(self.cast(compile(inner)?, &inner.ty, &expr.ty)),
            ExprKind::Compare(comparison, ..) => apply(Operation::Compare(*comparison))?,
            ExprKind::And(terms) => return self.condition(terms, input),
            ExprKind::Or(terms) => {
                Node::Connective { deciding: true, terms: self.compile_all(terms, input)? }
            }
            ExprKind::Not(_) => apply(Operation::Not)?,
            ExprKind::IsNull(inner) => Node::IsNull(Box::new(compile(inner)?)),
            ExprKind::InList(operand, values) => {
                apply(Operation::InList(ValueSet::new(values, &operand.ty)?))?
            }
            ExprKind::Case(branches, otherwise) => {
                let branches =
                    branches.iter().map(|(when, then)| Ok((compile(when)?, compile(then)?)));
                let node =
                    Node::Case(branches.collect::<Result<_>>()?, Box::new(compile(otherwise)?));
                return Ok(self.node(node).making(&expr.ty));
            }
            ExprKind::Coalesce(choices) => {
                let node = Node::Coalesce(self.compile_all(choices, input)?);
                return Ok(self.node(node).making(&expr.ty));
            }
            ExprKind::Call { name, args, .. } => return self.call(name, args, &expr.ty, input),
        }))
    }

    fn call(
        &self,
        name: &str,
        args: &[Expr],
        ty: &HiveType,
        input: &[Column],
    ) -> Result<Expression> {
        let bound = self.bind(name, args, |call| self.functions.scalar(call))?;
        let args = cast_arguments(args, &bound.parameters);
        let (kernel, access) = (PerThread::new(bound.open), Access::of(name, &args));
        let call = Operation::Call { kernel, volatile: bound.volatile, access };
        let call = self.node(Node::Apply(call, self.compile_all(args.iter(), input)?));
        // An argument that has become a constant since binding can narrow the result.
        Ok(self.cast(call.making(&bound.returns), &bound.returns, ty))
    }

    fn node(&self, node: Node) -> Expression {
        Expression::new(node, self.memos)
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
        let cast = Operation::Cast(from.clone(), to.clone(), self.context.clone());
        self.node(Node::Apply(cast, vec![value]))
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
