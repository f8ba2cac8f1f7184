//! The value of an expression for a batch.

use arrow::array::{ArrayRef, AsArray};
use arrow::buffer::BooleanBuffer;
use skep_types::Result;
use skep_types::encoded::{Encoded, EncodedBatch};
use skep_types::shortcuts::Shortcut;

use super::operation::{Operation, booleans};
use super::rows::{Rows, Subset};
use super::search::Search;
use super::shared_arrays::without_copies;
use super::tree::{Expression, Node};
use crate::code_map::CodeMap;
use crate::kernels::and_valid;

impl Expression {
    pub fn all(expressions: &[Self], batch: &dyn Rows) -> Result<Vec<ArrayRef>> {
        expressions.iter().map(|expression| expression.array(batch)).collect()
    }

    pub fn all_encoded(expressions: &[Self], batch: &dyn Rows) -> Result<Vec<Encoded>> {
        expressions.iter().map(|expression| expression.evaluate(batch)).collect()
    }

    pub fn array(&self, batch: &dyn Rows) -> Result<ArrayRef> {
        self.evaluate(batch)?.to_array()
    }

    /// The rows for which a condition is true.
    pub fn select(&self, batch: &dyn Rows) -> Result<BooleanBuffer> {
        self.rows_equal_to(true, batch)
    }

    /// The rows for which a condition is `wanted`, and so not NULL.
    pub(super) fn rows_equal_to(&self, wanted: bool, batch: &dyn Rows) -> Result<BooleanBuffer> {
        match &self.node {
            Node::Apply(Operation::Not, inner) => inner[0].rows_equal_to(!wanted, batch),
            Node::Connective { deciding, terms } => {
                Self::combine(terms, wanted, wanted == *deciding, batch)
            }
            _ => {
                let (values, nulls) = self.array(batch)?.as_boolean().clone().into_parts();
                Ok(and_valid(if wanted { values } else { !&values }, nulls.as_ref()))
            }
        }
    }

    pub fn evaluate(&self, batch: &dyn Rows) -> Result<Encoded> {
        if !self.volatile
            && batch.rows() > 0
            && self.reads.iter().all(|&position| batch.repeats(position))
            && let Some(memos) = self.memos()
        {
            let columns = Vec::from_iter(self.reads.iter().map(|&position| batch.column(position)));
            if CodeMap::suits(&columns) {
                let compute = |batch| self.compute(&Subset { positions: &self.reads, batch });
                return memos.by_columns.borrow_mut().evaluate(&columns, batch.rows(), &compute);
            }
        }
        self.compute(batch)
    }

    fn compute(&self, batch: &dyn Rows) -> Result<Encoded> {
        let values = match &self.node {
            Node::Column(position) => return Ok(batch.column(*position)),
            Node::Constant(value) => return Ok(Encoded::Constant(value.clone(), batch.rows())),
            Node::Apply(operation, args) => {
                let args = EncodedBatch::new(Self::all_encoded(args, batch)?, batch.rows());
                return self.apply(operation, args);
            }
            Node::Connective { deciding, terms } => {
                booleans(Self::connective(terms, *deciding, batch)?)
            }
            Node::IsNull(inner) => booleans((!&inner.evaluate(batch)?.validity(), None)),
            Node::Case(branches, otherwise) => Self::case(branches, otherwise, batch)?,
            Node::Coalesce(choices) => Self::coalesce(choices, batch)?,
        };
        self.growth.observe(&values);
        Ok(values)
    }

    fn apply(&self, operation: &Operation, args: EncodedBatch) -> Result<Encoded> {
        if let Operation::Call { access: Some(access), .. } = operation
            && let Some(part) = access.apply(&args.columns[0])?
        {
            return Ok(part);
        }
        let run = |args: EncodedBatch| {
            operation.run(args.columns, args.rows).inspect(|values| self.growth.observe(values))
        };
        let compute = |args| without_copies(args, &run);
        let Some(memos) = self.memos().filter(|_| args.rows > 0) else { return compute(args) };
        if CodeMap::suits(&args.columns) {
            return memos.by_arguments.borrow_mut().evaluate(&args.columns, args.rows, &compute);
        }
        match Search::subject(&args.columns) {
            Some(subject) if !operation.is_cheap() && Shortcut::FewValues.is_on() => {
                memos.search.borrow_mut().evaluate(args, subject, &compute)
            }
            _ => compute(args),
        }
    }
}
