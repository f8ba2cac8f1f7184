//! Makes bound functions of closures.
//!
//! A function is opened by cloning its closure, so whatever that captures is one thread's own. It
//! may change it without a lock: a buffer, the last day that it printed, a [`super::Compiled`].
//! What is large, or must be shared, is captured in an `Arc`.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryViewArray};
use skep_types::function::{BoundScalar, Call, Open, ScalarKernel};
use skep_types::{Datum, HiveType, Result, Value};

/// A function whose result is NULL whenever an argument is. The kernel has to see to that.
pub fn strict(
    parameters: Vec<HiveType>,
    returns: HiveType,
    kernel: impl FnMut(&[Datum], usize) -> Result<ArrayRef> + Clone + Send + Sync + 'static,
) -> Result<BoundScalar> {
    let open: Open<ScalarKernel> = Arc::new(move || Ok(Box::new(kernel.clone())));
    Ok(BoundScalar { parameters, returns, strict: true, volatile: false, open })
}

/// A function that may give a value although an argument is NULL.
pub fn null_aware(
    parameters: Vec<HiveType>,
    returns: HiveType,
    kernel: impl FnMut(&[Datum], usize) -> Result<ArrayRef> + Clone + Send + Sync + 'static,
) -> Result<BoundScalar> {
    Ok(BoundScalar { strict: false, ..strict(parameters, returns, kernel)? })
}

pub fn volatile(function: BoundScalar) -> BoundScalar {
    BoundScalar { volatile: true, ..function }
}

/// `function`, with `around` in charge of calling its kernel.
pub fn wrapped<F>(function: BoundScalar, around: F) -> BoundScalar
where
    F: FnMut(&mut ScalarKernel, &[Datum], usize) -> Result<ArrayRef>,
    F: Clone + Send + Sync + 'static,
{
    let inner = function.open;
    let open: Open<ScalarKernel> = Arc::new(move || {
        let (mut kernel, mut around) = (inner()?, around.clone());
        Ok(Box::new(move |args, rows| around(&mut kernel, args, rows)))
    });
    BoundScalar { open, ..function }
}

/// Takes the arguments that are text as STRINGs, and gives `function` what `convert` makes of
/// them, in place of a cast to `ty`.
pub fn converting_text(
    call: &Call,
    mut function: BoundScalar,
    ty: HiveType,
    convert: fn(&BinaryViewArray) -> ArrayRef,
) -> BoundScalar {
    let converts =
        |index: &usize| call.args[*index].ty.is_text() && function.parameters[*index] == ty;
    let indices: Vec<_> = (0..call.args.len()).filter(converts).collect();
    indices.iter().for_each(|&index| function.parameters[index] = HiveType::String);
    wrapped(function, move |kernel, args, rows| {
        let mut args = args.to_vec();
        for &index in &indices {
            let (Datum::Array(array) | Datum::Scalar(array)) = &mut args[index];
            *array = convert(array.as_binary_view());
        }
        kernel(&args, rows)
    })
}

/// A function that gives `value` whatever its arguments.
pub fn constant(parameters: Vec<HiveType>, value: Value, ty: HiveType) -> Result<BoundScalar> {
    let value = Datum::Scalar(value.to_array(&ty));
    null_aware(parameters, ty, move |_, rows| value.to_array(rows))
}
