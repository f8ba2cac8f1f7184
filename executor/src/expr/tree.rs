//! An expression whose columns are positions and whose functions are bound.

use std::cell::RefCell;
use std::sync::Arc;

use arrow::array::ArrayRef;
use skep_types::encoded::EncodedBatch;
use skep_types::{HiveType, Result};
use thread_local::ThreadLocal;

use super::growth::Growth;
use super::memo::{Allowance, Memo};
use super::operation::Operation;
use super::rows::{Rows, Subset};
use super::search::Search;

pub struct Expression {
    pub(super) node: Node,
    /// The positions that it reads, in order.
    pub(super) reads: Vec<usize>,
    /// It cannot fail, and costs less than picking out the rows that need it.
    pub(super) cheap: bool,
    /// It, or a part of it.
    pub(super) volatile: bool,
    pub(super) growth: Growth,
    /// Unless it is a leaf or a volatile call, or must remember nothing.
    memos: Option<Box<(ThreadLocal<Memos>, Arc<Allowance>)>>,
}

pub(super) enum Node {
    Column(usize),
    Constant(ArrayRef),
    /// It needs all of its arguments, for every row.
    Apply(Operation, Vec<Expression>),
    /// AND if the value that decides it is false, OR if it is true.
    Connective {
        deciding: bool,
        terms: Vec<Expression>,
    },
    IsNull(Box<Expression>),
    Case(Vec<(Expression, Expression)>, Box<Expression>),
    Coalesce(Vec<Expression>),
}

/// What one thread remembers of a node's results.
pub(super) struct Memos {
    pub by_columns: RefCell<Memo>,
    pub by_arguments: RefCell<Memo>,
    pub search: RefCell<Search>,
}

impl Expression {
    pub(super) fn new(node: Node, allowance: Option<&Arc<Allowance>>) -> Self {
        let (parts, cheap): (Vec<&Self>, bool) = match &node {
            Node::Column(_) | Node::Constant(_) => (Vec::new(), true),
            Node::Apply(operation, args) => (args.iter().collect(), operation.is_cheap()),
            Node::Connective { terms, .. } => (terms.iter().collect(), terms.len() <= 4),
            Node::IsNull(inner) => (vec![inner], true),
            Node::Case(branches, otherwise) => {
                let branches = branches.iter().flat_map(|(when, then)| [when, then]);
                (branches.chain([&**otherwise]).collect(), false)
            }
            Node::Coalesce(parts) => (parts.iter().collect(), false),
        };
        let mut reads: Vec<usize> = parts.iter().flat_map(|part| &part.reads).copied().collect();
        reads.sort_unstable();
        reads.dedup();
        if let Node::Column(position) = node {
            reads.push(position);
        }
        let is_volatile = matches!(node, Node::Apply(Operation::Call { volatile: true, .. }, _));
        let allowance = allowance.filter(|_| !parts.is_empty() && !is_volatile);
        Self {
            reads,
            cheap: cheap && parts.iter().all(|part| part.cheap),
            volatile: is_volatile || parts.iter().any(|part| part.volatile),
            growth: Growth::of_parts(parts.iter().map(|part| &part.growth)),
            memos: allowance.map(|allowance| Box::new((ThreadLocal::new(), allowance.clone()))),
            node,
        }
    }

    /// It makes new values of this type.
    pub(super) fn making(mut self, ty: &HiveType) -> Self {
        self.growth.watch(ty);
        self
    }

    pub(super) fn is_leaf(&self) -> bool {
        matches!(self.node, Node::Column(_) | Node::Constant(_))
    }

    /// This thread's.
    pub(super) fn memos(&self) -> Option<&Memos> {
        let (memos, allowance) = self.memos.as_deref()?;
        Some(memos.get_or(|| Memos {
            by_columns: Memo::new(allowance).into(),
            by_arguments: Memo::new(allowance).into(),
            search: Search::new(allowance).into(),
        }))
    }

    /// The given rows of `batch`, with only the columns that this expression reads.
    pub(super) fn inputs_at(&self, batch: &dyn Rows, rows: &[u32]) -> Result<Subset<'_>> {
        let columns = self.reads.iter().map(|&position| batch.column(position).pick(rows));
        let batch = EncodedBatch::new(columns.collect::<Result<_>>()?, rows.len());
        Ok(Subset { positions: &self.reads, batch })
    }
}
