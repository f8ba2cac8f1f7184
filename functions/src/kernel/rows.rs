//! Kernels that work row by row.

use arrow::array::{Array, ArrayRef};
use arrow::buffer::NullBuffer;
use skep_types::text::{TextBuilder, Texts};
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
#[inline(always)]
pub fn collect<R: Output>(
    strict_args: &[Datum],
    rows: usize,
    value: impl FnMut(usize) -> R,
) -> Result<ArrayRef> {
    collect_sharing(None, strict_args, rows, value)
}

/// [`collect`] for results that may be slices of the strings of `source`.
#[inline(always)]
pub fn collect_sharing<R: Output>(
    source: Option<&Texts>,
    strict_args: &[Datum],
    rows: usize,
    mut value: impl FnMut(usize) -> R,
) -> Result<ArrayRef> {
    let nulls = nulls(strict_args, rows);
    let mut builder = R::builder(rows, source);
    for row in 0..rows {
        match &nulls {
            Some(nulls) if nulls.is_null(row) => R::append_null_to(&mut builder),
            _ => value(row).append_to(&mut builder, row)?,
        }
    }
    Ok(R::finish(builder))
}

/// How the writing of a string ended. `None` makes it NULL, and an error fails the statement.
pub trait Written {
    fn has_value(self) -> Result<bool>;
}

impl Written for () {
    #[inline(always)]
    fn has_value(self) -> Result<bool> {
        Ok(true)
    }
}

impl Written for Option<()> {
    #[inline(always)]
    fn has_value(self) -> Result<bool> {
        Ok(self.is_some())
    }
}

impl<T: Written> Written for Result<T> {
    #[inline(always)]
    fn has_value(self) -> Result<bool> {
        self?.has_value()
    }
}

/// [`collect`] for strings, of which `write` appends each row's to a buffer.
#[inline(always)]
pub fn write_each<R: Written>(
    strict_args: &[Datum],
    rows: usize,
    mut write: impl FnMut(usize, &mut Vec<u8>) -> R,
) -> Result<ArrayRef> {
    let (nulls, mut texts) = (nulls(strict_args, rows), TextBuilder::new(rows));
    for row in 0..rows {
        match &nulls {
            Some(nulls) if nulls.is_null(row) => texts.push_null(),
            _ => texts.try_write(
                #[inline(always)]
                |out| write(row, out).has_value(),
            )?,
        }
    }
    Ok(texts.finish())
}

/// Binds `call` to a closure over one row, which is not called where an argument is NULL.
///
/// The closure's types give the signature. Its parameters are [`super::Input`]s, of which `Option`s
/// may be left out of the call. Its result is an [`Output`], in which `None` is NULL. It may change
/// what it captures, of which each thread has a clone. A slice of the first argument is not copied.
///
/// ```text
/// row_function!(call, |text: &str, times: Option<i32>| -> String { ... })
/// ```
#[macro_export]
macro_rules! row_function {
    ($call:expr, |$($name:ident: $ty:ty),*| -> $returns:ty $body:block) => {{
        use $crate::kernel::{Input, Output, collect_sharing};
        $crate::typed_function!($call, <$returns as Output>::ty(), |args, rows, $($name: $ty),*| {
            let source = [$(<$ty as Input>::texts(&$name)),*][0];
            collect_sharing(source, args, rows, #[inline(always)] |row| -> $returns {
                $(let $name = <$ty as Input>::at(&$name, row);)*
                $body
            })
        })
    }};
}

/// Like [`row_function`], for a closure that appends a STRING or a BINARY to `out`, and gives a
/// [`Written`].
///
/// ```text
/// writing_function!(call, String, |out, text: Chars| -> Option<()> { ... })
/// ```
#[macro_export]
macro_rules! writing_function {
    ($call:expr, $hive:ident, |$out:ident, $($name:ident: $ty:ty),*| $body:block) => {
        $crate::writing_function!($call, $hive, |$out, $($name: $ty),*| -> () $body)
    };
    ($call:expr, $hive:ident, |$out:ident, $($name:ident: $ty:ty),*| -> $end:ty $body:block) => {{
        use $crate::kernel::{Input, write_each};
        $crate::typed_function!($call, skep_types::HiveType::$hive, |args, rows, $($name: $ty),*| {
            write_each(args, rows, #[inline(always)] |row, $out: &mut Vec<u8>| -> $end {
                $(let $name = <$ty as Input>::at(&$name, row);)*
                $body
            })
        })
    }};
}

/// Binds `call` to a strict kernel over a batch. Each typed name is the column of such arguments.
#[macro_export]
macro_rules! typed_function {
    ($call:expr, $hive:expr, |$args:ident, $rows:ident, $($name:ident: $ty:ty),*| $body:block) => {{
        let required = 0 $(+ usize::from(<$ty as $crate::kernel::Input>::REQUIRED))*;
        let types = [$(<$ty as $crate::kernel::Input>::TYPE),*];
        $crate::arguments::Arguments::takes($call, &types, required).and_then(|parameters| {
            $crate::kernel::strict(parameters, $hive, move |$args, $rows| {
                let mut each = $args.iter();
                $(let $name = <$ty as $crate::kernel::Input>::column(each.next());)*
                $body
            })
        })
    }};
}
