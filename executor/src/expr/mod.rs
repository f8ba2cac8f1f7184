//! Evaluates expressions over batches.

mod branches;
mod compile;
mod growth;
mod in_list;
mod widening;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use skep_dag::Comparison;
use skep_types::function::ScalarKernel;
use skep_types::{Batch, Datum, HiveType, QueryContext, Result};

use crate::kernels::{and_valid, gather};
use crate::keys::{Key, compare};
use crate::per_thread::PerThread;
use growth::Growth;
use in_list::ValueSet;

pub use compile::{Compiler, cast_arguments, position};
pub use widening::Widening;

/// An expression whose columns are positions and whose functions are bound.
pub struct Expression {
    node: Node,
    /// The positions that it reads.
    reads: Vec<usize>,
    /// It cannot fail, and costs less than picking out the rows that need it.
    cheap: bool,
    volatile: bool,
    growth: Growth,
}

enum Node {
    Column(usize),
    Constant(ArrayRef),
    Cast(Box<Expression>, HiveType, HiveType, Arc<QueryContext>),
    /// Only the right side may be a constant.
    Compare(Comparison, Box<Expression>, Box<Expression>),
    /// AND if the value that decides it is false, OR if it is true.
    Connective {
        deciding: bool,
        terms: Vec<Expression>,
    },
    Not(Box<Expression>),
    IsNull(Box<Expression>),
    InList(Box<Expression>, ValueSet),
    Case(Vec<(Expression, Expression)>, Box<Expression>),
    Coalesce(Vec<Expression>),
    Call(PerThread<ScalarKernel>, Vec<Expression>),
}

impl Expression {
    pub fn all(expressions: &[Self], batch: &Batch) -> Result<Vec<ArrayRef>> {
        expressions.iter().map(|expression| expression.array(batch)).collect()
    }

    pub fn array(&self, batch: &Batch) -> Result<ArrayRef> {
        match self.evaluate(batch)? {
            Datum::Scalar(value) if batch.rows != 1 => gather(&value, &vec![0; batch.rows]),
            Datum::Scalar(array) | Datum::Array(array) => Ok(array),
        }
    }

    /// The rows for which a condition is true.
    pub fn select(&self, batch: &Batch) -> Result<BooleanBuffer> {
        self.rows_equal_to(true, batch)
    }

    /// The rows for which a condition is `wanted`, and so not NULL.
    fn rows_equal_to(&self, wanted: bool, batch: &Batch) -> Result<BooleanBuffer> {
        match &self.node {
            Node::Not(inner) => inner.rows_equal_to(!wanted, batch),
            Node::Connective { deciding, terms } => {
                branches::combine(terms, wanted, wanted == *deciding, batch)
            }
            _ => {
                let (values, nulls) = self.array(batch)?.as_boolean().clone().into_parts();
                Ok(and_valid(if wanted { values } else { !&values }, nulls.as_ref()))
            }
        }
    }

    fn evaluate(&self, batch: &Batch) -> Result<Datum> {
        let boolean = |values, nulls| -> ArrayRef { Arc::new(BooleanArray::new(values, nulls)) };
        let values = match &self.node {
            Node::Column(position) => batch.columns[*position].clone(),
            Node::Constant(value) => return Ok(Datum::Scalar(value.clone())),
            Node::Cast(inner, from, to, context) => {
                let value = inner.evaluate(batch)?;
                let cast = skep_types::cast::cast(value.stored(), from, to, context)?;
                return Ok(if value.is_scalar() {
                    Datum::Scalar(cast)
                } else {
                    Datum::Array(cast)
                });
            }
            Node::Compare(comparison, left, right) => {
                let (values, nulls) = compare_sides(*comparison, left, right, batch)?;
                boolean(values, nulls)
            }
            Node::Connective { deciding, terms } => {
                let (values, nulls) = branches::connective(terms, *deciding, batch)?;
                boolean(values, nulls)
            }
            Node::Not(inner) => {
                let (values, nulls) = inner.array(batch)?.as_boolean().clone().into_parts();
                boolean(!&values, nulls)
            }
            Node::IsNull(inner) => boolean(!&validity(&inner.array(batch)?), None),
            Node::InList(operand, set) => {
                let (values, nulls) = set.contains(&Key::new(&operand.array(batch)?)?);
                boolean(values, nulls)
            }
            Node::Case(branches, otherwise) => branches::case(branches, otherwise, batch)?,
            Node::Coalesce(choices) => branches::coalesce(choices, batch)?,
            Node::Call(kernel, args) => {
                let args: Vec<_> =
                    args.iter().map(|arg| arg.evaluate(batch)).collect::<Result<_>>()?;
                kernel.with(|kernel| kernel(&args, batch.rows))?
            }
        };
        self.growth.observe(&values);
        Ok(Datum::Array(values))
    }

    /// The given rows of `batch`, with only the columns that this expression reads.
    fn inputs_at(&self, batch: &Batch, rows: &[u32]) -> Result<Batch> {
        let unread: ArrayRef =
            Arc::new(BooleanArray::new(BooleanBuffer::new_unset(rows.len()), None));
        let mut columns = vec![unread; self.reads.last().map_or(0, |last| last + 1)];
        for &position in &self.reads {
            columns[position] = gather(&batch.columns[position], rows)?;
        }
        Ok(Batch::new(columns, rows.len()))
    }
}

fn validity(array: &dyn Array) -> BooleanBuffer {
    and_valid(BooleanBuffer::new_set(array.len()), array.nulls())
}

fn compare_sides(
    comparison: Comparison,
    left: &Expression,
    right: &Expression,
    batch: &Batch,
) -> Result<(BooleanBuffer, Option<NullBuffer>)> {
    let left = left.array(batch)?;
    let right = match right.evaluate(batch)? {
        Datum::Scalar(value) if value.is_null(0) || comparison == Comparison::NullSafeEqual => {
            right.array(batch)?
        }
        right => right.stored().clone(),
    };
    let (left_key, right_key) = (Key::new(&left)?, Key::new(&right)?);
    let values = compare(comparison, &left_key, &right_key);
    let nulls = NullBuffer::union(left_key.nulls.as_ref(), right_key.nulls.as_ref());
    if comparison != Comparison::NullSafeEqual {
        return Ok((values, nulls));
    }
    let both_null = !&(&validity(&left) | &validity(&right));
    Ok((&and_valid(values, nulls.as_ref()) | &both_null, None))
}
