//! What an expression does with the values of its arguments.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use skep_dag::Comparison;
use skep_types::cast::cast;
use skep_types::encoded::Encoded;
use skep_types::function::ScalarKernel;
use skep_types::{Datum, HiveType, QueryContext, Result};

use super::access::Access;
use super::in_list::ValueSet;
use crate::kernels::and_valid;
use crate::keys::{Key, compare};
use crate::per_thread::PerThread;

pub enum Operation {
    Cast(HiveType, HiveType, Arc<QueryContext>),
    Compare(Comparison),
    Not,
    InList(ValueSet),
    Call { kernel: PerThread<ScalarKernel>, volatile: bool, access: Option<Access> },
}

pub fn booleans((values, nulls): (BooleanBuffer, Option<NullBuffer>)) -> Encoded {
    Encoded::Plain(Arc::new(BooleanArray::new(values, nulls)))
}

impl Operation {
    /// It cannot fail, and costs less than picking out the rows that need it.
    pub fn is_cheap(&self) -> bool {
        match self {
            Self::Cast(from, to, _) => from.is_integer() && to.is_numeric(),
            Self::Compare(_) | Self::Not => true,
            Self::InList(set) => set.is_small(),
            Self::Call { .. } => false,
        }
    }

    /// The result is plain, or constant.
    pub fn run(&self, args: Vec<Encoded>, rows: usize) -> Result<Encoded> {
        Ok(match self {
            Self::Cast(from, to, context) => match &args[0] {
                Encoded::Constant(value, _) => {
                    Encoded::Constant(cast(value, from, to, context)?, rows)
                }
                values => Encoded::Plain(cast(&values.to_array()?, from, to, context)?),
            },
            Self::Compare(comparison) => booleans(match &args[0] {
                Encoded::Constant(..) => compare_sides(comparison.swapped(), &args[1], &args[0])?,
                _ => compare_sides(*comparison, &args[0], &args[1])?,
            }),
            Self::Not => {
                let (values, nulls) = args[0].to_array()?.as_boolean().clone().into_parts();
                booleans((!&values, nulls))
            }
            Self::InList(set) => booleans(set.contains(&Key::new(&args[0].to_array()?)?)),
            Self::Call { kernel, .. } => {
                let args = args.into_iter().map(Encoded::into_datum);
                let args: Vec<Datum> = args.collect::<Result<_>>()?;
                Encoded::Plain(kernel.with(|kernel| kernel(&args, rows))?)
            }
        })
    }
}

fn compare_sides(
    comparison: Comparison,
    left: &Encoded,
    right: &Encoded,
) -> Result<(BooleanBuffer, Option<NullBuffer>)> {
    let is_null_safe = comparison == Comparison::NullSafeEqual;
    let right_values: ArrayRef = match right {
        Encoded::Constant(value, _) if value.is_valid(0) => value.clone(),
        _ => right.to_array()?,
    };
    let (left_key, right_key) = (Key::new(&left.to_array()?)?, Key::new(&right_values)?);
    let values = compare(comparison, &left_key, &right_key);
    let nulls = NullBuffer::union(left_key.nulls.as_ref(), right_key.nulls.as_ref());
    if !is_null_safe {
        return Ok((values, nulls));
    }
    let both_null = !&(&left.validity() | &right.validity());
    Ok((&and_valid(values, nulls.as_ref()) | &both_null, None))
}
