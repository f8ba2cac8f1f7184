//! Kernels that work row by row.

use arrow::array::{Array, ArrayRef};
use arrow::buffer::NullBuffer;
use skep_types::{Datum, Result};

use super::output::Output;

/// The rows in which any of `args` is NULL.
pub fn nulls(args: &[Datum], rows: usize) -> Option<NullBuffer> {
    args.iter().fold(None, |all, arg| match arg {
        Datum::Scalar(value) if value.is_null(0) => Some(NullBuffer::new_null(rows)),
        Datum::Scalar(_) => all,
        Datum::Array(array) => NullBuffer::union(all.as_ref(), array.nulls()),
    })
}

/// An array of `value(row)`, which is NULL without a call wherever one of `strict_args` is.
pub fn collect<R: Output>(
    strict_args: &[Datum],
    rows: usize,
    mut value: impl FnMut(usize) -> R,
) -> Result<ArrayRef> {
    let nulls = nulls(strict_args, rows);
    let mut builder = R::builder(rows);
    for row in 0..rows {
        match &nulls {
            Some(nulls) if nulls.is_null(row) => R::append_null_to(&mut builder),
            _ => value(row).append_to(&mut builder)?,
        }
    }
    Ok(R::finish(builder))
}

/// Binds `call` to a closure over one row, which is not called where an argument is NULL.
///
/// The closure's types give the signature. Its parameters are [`super::Input`]s, of which `Option`s may
/// be left out of the call. Its result is an [`Output`], in which `None` is NULL. It may change
/// what it captures, of which each thread has a clone.
///
/// ```text
/// row_function!(call, |text: &str, times: Option<i32>| -> String { ... })
/// ```
#[macro_export]
macro_rules! row_function {
    ($call:expr, |$($name:ident: $ty:ty),*| -> $returns:ty $body:block) => {{
        use $crate::kernel::{Input, Output};
        let required = 0 $(+ usize::from(<$ty as Input>::REQUIRED))*;
        let types = [$(<$ty as Input>::TYPE),*];
        $crate::arguments::Arguments::takes($call, &types, required).and_then(|parameters| {
            $crate::kernel::strict(parameters, <$returns as Output>::ty(), move |args, rows| {
                let mut each = args.iter();
                $(let $name = <$ty as Input>::column(each.next());)*
                $crate::kernel::collect(args, rows, |row| -> $returns {
                    $(let $name = <$ty as Input>::at(&$name, row);)*
                    $body
                })
            })
        })
    }};
}
