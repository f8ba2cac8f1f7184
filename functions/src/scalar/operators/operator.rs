//! The arithmetic operators, whatever the type of their operands.

use arrow::array::ArrowNativeTypeOp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    /// The remainder that has the sign of the divisor.
    Modulo,
}

/// The remainder of whole numbers that has the sign of the divisor, which is not zero.
pub fn modulo<T: ArrowNativeTypeOp>(a: T, b: T) -> T {
    let rest = a.mod_wrapping(b);
    let opposite = !rest.is_zero() && rest.is_lt(T::ZERO) != b.is_lt(T::ZERO);
    if opposite { rest.add_wrapping(b) } else { rest }
}
