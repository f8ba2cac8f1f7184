//! Reads a kernel's arguments row by row, whether they are constants or arrays.

use arrow::array::*;
use skep_types::text::{Chars, Strings, Texts};
use skep_types::{Datum, HiveType};

use super::values::{Bytes, Date, Text, Timestamp};

/// One argument, as an Arrow array of type `A`.
#[derive(Clone, Copy)]
pub struct Column<'a, A> {
    pub array: &'a A,
    /// Zero for a constant, so that every row reads its one value without a branch.
    mask: usize,
}

impl<'a, A: Array + 'static> Column<'a, A> {
    pub fn new(datum: &'a Datum) -> Self {
        let array = datum.stored().as_any().downcast_ref().expect("arguments have been cast");
        Self { array, mask: if datum.is_scalar() { 0 } else { usize::MAX } }
    }

    /// Where a row's value is in `array`.
    #[inline]
    pub fn index(&self, row: usize) -> usize {
        row & self.mask
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.array.is_null(self.index(row))
    }
}

impl<'a, A: Array + 'static> Column<'a, A>
where
    &'a A: ArrayAccessor,
{
    /// The value in a row, which means nothing if the row is NULL.
    #[inline]
    pub fn value(&self, row: usize) -> <&'a A as ArrayAccessor>::Item {
        ArrayAccessor::value(&self.array, self.index(row))
    }

    #[inline]
    pub fn get(&self, row: usize) -> Option<<&'a A as ArrayAccessor>::Item> {
        (!self.is_null(row)).then(|| self.value(row))
    }
}

/// The Rust type of a parameter of a [`crate::row_function`].
pub trait Input<'a> {
    const TYPE: HiveType;
    const REQUIRED: bool = true;
    type Column;

    fn column(datum: Option<&'a Datum>) -> Self::Column;
    fn at(column: &'a Self::Column, row: usize) -> Self;

    /// The strings of which a result may be a part.
    fn texts(_column: &Self::Column) -> Option<&Texts> {
        None
    }
}

macro_rules! inputs {
    ($($rust:ty: $hive:ident, $array:ty, $wrap:expr;)*) => {$(
        impl<'a> Input<'a> for $rust {
            const TYPE: HiveType = HiveType::$hive;
            type Column = Column<'a, $array>;

            fn column(datum: Option<&'a Datum>) -> Self::Column {
                Column::new(datum.expect("arguments have been counted"))
            }

            #[inline]
            fn at(column: &'a Self::Column, row: usize) -> Self {
                $wrap(column.value(row))
            }
        }
    )*};
}

inputs! {
    bool: Boolean, BooleanArray, Self::from;
    i32: Int, Int32Array, Self::from;
    i64: BigInt, Int64Array, Self::from;
    f64: Double, Float64Array, Self::from;
    Date: Date, Date32Array, Date;
    Timestamp: Timestamp, Decimal128Array, Timestamp;
}

macro_rules! text_inputs {
    ($($rust:ty: $hive:ident, $column:ident, $at:expr, $texts:expr;)*) => {$(
        impl<'a> Input<'a> for $rust {
            const TYPE: HiveType = HiveType::$hive;
            type Column = $column;

            fn column(datum: Option<&'a Datum>) -> $column {
                $column::new(datum.expect("arguments have been counted"))
            }

            #[inline(always)]
            fn at(column: &'a $column, row: usize) -> Self {
                $at(column, row)
            }

            fn texts(column: &$column) -> Option<&Texts> {
                Some($texts(column))
            }
        }
    )*};
}

text_inputs! {
    &'a str: String, Strings, Strings::value, Strings::texts;
    Chars<'a>: String, Strings, Strings::chars, Strings::texts;
    Text<'a>: String, Texts, |texts, row| Text(Texts::value(texts, row)), std::convert::identity;
    Bytes<'a>: Binary, Texts, |texts, row| Bytes(Texts::value(texts, row)), std::convert::identity;
}

/// An argument that the call may leave out.
impl<'a, T: Input<'a>> Input<'a> for Option<T> {
    const TYPE: HiveType = T::TYPE;
    const REQUIRED: bool = false;
    type Column = Option<T::Column>;

    fn column(datum: Option<&'a Datum>) -> Self::Column {
        datum.is_some().then(|| T::column(datum))
    }

    #[inline]
    fn at(column: &'a Self::Column, row: usize) -> Self {
        column.as_ref().map(|column| T::at(column, row))
    }
}
