//! A scan's filters, in the form in which file readers apply them.

use arrow::array::ArrayRef;
use arrow::buffer::BooleanBuffer;
use skep_dag::{Column, Comparison, Expr, ExprKind, may_be};
use skep_formats::{Bounds, Predicate};
use skep_types::encoded::{Encoded, EncodedBatch};
use skep_types::shortcuts::Shortcut;
use skep_types::{Batch, HiveType, Result, Value};

use super::monotone::Bounded;
use crate::expr::Expression;
use crate::join::KeyFilter;
use crate::runtime::Runtime;

/// Terms of the query.
pub struct FilterPredicate {
    terms: Vec<Expr>,
    columns: Vec<Column>,
    positions: Vec<usize>,
    condition: Expression,
    bounded: Bounded,
    /// What the condition may make at a time.
    most_bytes: usize,
}

impl FilterPredicate {
    pub fn new(
        terms: Vec<Expr>,
        columns: Vec<Column>,
        positions: Vec<usize>,
        runtime: &Runtime,
    ) -> Result<Self> {
        let condition = runtime.compiler().condition(&terms, &columns)?;
        let bounded = Bounded::new(&terms, &columns, runtime.compiler())?;
        let most_bytes = runtime.memory.batch_bytes();
        Ok(Self { terms, columns, positions, condition, bounded, most_bytes })
    }
}

impl Predicate for FilterPredicate {
    fn columns(&self) -> &[usize] {
        &self.positions
    }

    fn evaluate(&self, columns: &[ArrayRef]) -> Result<BooleanBuffer> {
        self.condition
            .select_in_parts(Batch::new(columns.to_vec(), columns[0].len()), self.most_bytes)
    }

    fn evaluate_encoded(&self, columns: Vec<Encoded>) -> Result<BooleanBuffer> {
        self.condition
            .select_in_parts(EncodedBatch { rows: columns[0].rows(), columns }, self.most_bytes)
    }

    fn may_pass(&self, bounds: &[Bounds]) -> bool {
        let of_functions = self.bounded.of_functions(bounds);
        let bounds_of =
            |expr: &Expr| bounds.iter().chain(&of_functions).nth(self.bounded.position(expr)?);
        !Shortcut::BoundsPruning.is_on()
            || self.terms.iter().all(|term| may_be(true, term, &bounds_of))
    }

    fn required_values(&self) -> Option<(&[Value], &HiveType)> {
        let [column] = &self.columns[..] else { return None };
        let values = self.terms.iter().find_map(|term| match &term.kind {
            ExprKind::Compare(Comparison::Equal, left, right) => {
                left.as_column().and(right.as_literal()).map(std::slice::from_ref)
            }
            ExprKind::InList(operand, values) => operand.as_column().map(|_| &values[..]),
            _ => None,
        });
        let usable = |values: &&[Value]| {
            values.len() <= KeyFilter::FEW && !values.iter().any(Value::is_null)
        };
        values
            .filter(usable)
            .filter(|_| !column.ty.is_floating())
            .map(|values| (values, &column.ty))
    }

    fn is_optional(&self) -> bool {
        false
    }
}

/// The keys of a join's other side.
pub struct KeyPredicate {
    pub position: [usize; 1],
    pub filter: std::sync::Arc<KeyFilter>,
}

impl Predicate for KeyPredicate {
    fn columns(&self) -> &[usize] {
        &self.position
    }

    fn evaluate(&self, columns: &[ArrayRef]) -> Result<BooleanBuffer> {
        self.filter.test(&columns[0])
    }

    fn may_pass(&self, bounds: &[Bounds]) -> bool {
        !Shortcut::BoundsPruning.is_on() || self.filter.overlaps(&bounds[0])
    }

    fn required_values(&self) -> Option<(&[Value], &HiveType)> {
        self.filter.few_values()
    }

    fn is_optional(&self) -> bool {
        true
    }
}
