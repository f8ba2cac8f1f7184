//! Builds a kernel's result from the Rust values of its rows.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, PrimitiveArray};
use arrow::datatypes::*;
use skep_types::simd::test_each;
use skep_types::text::{Chars, TextBuilder, Texts};
use skep_types::{HiveType, NullRows, Result};

use super::lists::list_array;
use super::values::{Bytes, Date, Text, Timestamp};

/// The Rust type of one row of a result.
pub trait Output {
    type Builder;

    fn ty() -> HiveType;
    /// A string that is a slice of its row of `source` shares the bytes.
    fn builder(rows: usize, source: Option<&Texts>) -> Self::Builder;
    fn append_to(self, builder: &mut Self::Builder, row: usize) -> Result<()>;
    fn append_null_to(builder: &mut Self::Builder);
    fn finish(builder: Self::Builder) -> ArrayRef;
}

macro_rules! fixed_outputs {
    ($($rust:ty: $hive:ident, $native:ty $(, .$field:tt)?, $finish:expr;)*) => {$(
        impl Output for $rust {
            type Builder = (Vec<$native>, NullRows);

            fn ty() -> HiveType {
                HiveType::$hive
            }

            fn builder(rows: usize, _: Option<&Texts>) -> Self::Builder {
                (Vec::with_capacity(rows), NullRows::default())
            }

            #[inline(always)]
            fn append_to(self, (values, _): &mut Self::Builder, _: usize) -> Result<()> {
                values.push(self$(.$field)?);
                Ok(())
            }

            #[inline]
            fn append_null_to((values, nulls): &mut Self::Builder) {
                nulls.add(values.len());
                values.push(Default::default());
            }

            fn finish((values, nulls): Self::Builder) -> ArrayRef {
                $finish(values, nulls, Self::ty())
            }
        }
    )*};
}

fixed_outputs! {
    bool: Boolean, bool, booleans;
    i16: SmallInt, i16, numbers::<Int16Type>;
    i32: Int, i32, numbers::<Int32Type>;
    i64: BigInt, i64, numbers::<Int64Type>;
    f32: Float, f32, numbers::<Float32Type>;
    f64: Double, f64, numbers::<Float64Type>;
    Date: Date, i32, .0, numbers::<Date32Type>;
    Timestamp: Timestamp, i128, .0, numbers::<Decimal128Type>;
}

fn booleans(values: Vec<bool>, nulls: NullRows, _: HiveType) -> ArrayRef {
    Arc::new(BooleanArray::new(test_each(&values, |value| value), nulls.finish(values.len())))
}

fn numbers<T: ArrowPrimitiveType>(
    values: Vec<T::Native>,
    nulls: NullRows,
    ty: HiveType,
) -> ArrayRef {
    let nulls = nulls.finish(values.len());
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(ty.carrier_type()))
}

macro_rules! text_outputs {
    ($($rust:ty: $hive:ident, $may_share:literal, |$value:ident| $bytes:expr;)*) => {$(
        impl Output for $rust {
            type Builder = TextBuilder;

            fn ty() -> HiveType {
                HiveType::$hive
            }

            fn builder(rows: usize, source: Option<&Texts>) -> TextBuilder {
                match source.filter(|_| $may_share) {
                    Some(source) => TextBuilder::sharing(source, rows),
                    None => TextBuilder::new(rows),
                }
            }

            #[inline(always)]
            fn append_to(self, builder: &mut TextBuilder, row: usize) -> Result<()> {
                let $value = self;
                builder.push_from(row, $bytes)
            }

            #[inline]
            fn append_null_to(builder: &mut TextBuilder) {
                builder.push_null();
            }

            fn finish(builder: TextBuilder) -> ArrayRef {
                builder.finish()
            }
        }
    )*};
}

text_outputs! {
    &str: String, true, |text| text.as_bytes();
    Chars<'_>: String, true, |text| text.bytes();
    Cow<'_, str>: String, true, |text| text.as_bytes();
    Text<'_>: String, true, |text| text.0.bytes();
    Bytes<'_>: Binary, true, |bytes| bytes.0.bytes();
    String: String, false, |text| text.as_bytes();
    Vec<u8>: Binary, false, |bytes| &bytes;
}

macro_rules! like_inner {
    ($inner:ty) => {
        type Builder = <$inner as Output>::Builder;

        fn ty() -> HiveType {
            <$inner>::ty()
        }

        fn builder(rows: usize, source: Option<&Texts>) -> Self::Builder {
            <$inner>::builder(rows, source)
        }

        #[inline]
        fn append_null_to(builder: &mut Self::Builder) {
            <$inner>::append_null_to(builder);
        }

        fn finish(builder: Self::Builder) -> ArrayRef {
            <$inner>::finish(builder)
        }
    };
}

/// `None` is NULL.
impl<T: Output> Output for Option<T> {
    like_inner!(T);

    #[inline(always)]
    fn append_to(self, builder: &mut Self::Builder, row: usize) -> Result<()> {
        match self {
            Some(value) => return value.append_to(builder, row),
            None => T::append_null_to(builder),
        }
        Ok(())
    }
}

/// An error fails the statement.
impl<T: Output> Output for Result<T> {
    like_inner!(T);

    #[inline(always)]
    fn append_to(self, builder: &mut Self::Builder, row: usize) -> Result<()> {
        self?.append_to(builder, row)
    }
}

/// An ARRAY.
impl<T: Output> Output for Vec<T> {
    /// The members, each row's length and which rows are NULL.
    type Builder = (T::Builder, Vec<usize>, NullRows);

    fn ty() -> HiveType {
        HiveType::array(T::ty())
    }

    fn builder(rows: usize, source: Option<&Texts>) -> Self::Builder {
        (T::builder(rows, source), Vec::with_capacity(rows), NullRows::default())
    }

    fn append_to(self, (members, lengths, _): &mut Self::Builder, row: usize) -> Result<()> {
        lengths.push(self.len());
        self.into_iter().try_for_each(|member| member.append_to(members, row))
    }

    fn append_null_to((_, lengths, nulls): &mut Self::Builder) {
        nulls.add(lengths.len());
        lengths.push(0);
    }

    fn finish((members, lengths, nulls): Self::Builder) -> ArrayRef {
        let nulls = nulls.finish(lengths.len());
        list_array(T::finish(members), lengths, nulls)
    }
}
