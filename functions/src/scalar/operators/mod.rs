//! The arithmetic and bitwise operators.

mod bitwise;
mod decimal;
mod decimal_operands;
pub(super) mod elementwise;
mod numeric;
mod operator;
mod temporal;

use skep_types::Result;
use skep_types::function::{BoundScalar, Call};

pub use self::numeric::is_operand;
use self::operator::Operator;
use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["+"],
        "a + b",
        "Adds numbers or intervals, or moves a date or timestamp forward. Integers wrap around.",
        ("DATE '2024-01-31' + INTERVAL '1' MONTH", "2024-02-29"),
        |call| arithmetic(call, Operator::Add),
    ),
    scalar(
        &["-"],
        "a - b",
        "Subtracts numbers or intervals, moves a date or timestamp back, or gives the interval \
         between two of them.",
        ("DATE '2024-03-01' - DATE '2024-02-01'", "29 00:00:00.000000000"),
        |call| arithmetic(call, Operator::Subtract),
    ),
    scalar(&["*"], "a * b", "The product. Integers wrap around.", ("1.5 * 3", "4.5"), |call| {
        arithmetic(call, Operator::Multiply)
    }),
    scalar(
        &["/"],
        "a / b",
        "The quotient, or NULL if b is zero. Two integers give a DOUBLE.",
        ("7 / 2", "3.5"),
        |call| arithmetic(call, Operator::Divide),
    ),
    scalar(
        &["%", "mod"],
        "a % b",
        "The remainder, with the sign of a, or NULL if b is zero.",
        ("-7 % 3", "-1"),
        |call| arithmetic(call, Operator::Remainder),
    ),
    scalar(
        &["pmod"],
        "pmod(a, b)",
        "The remainder, with the sign of b, or NULL if b is zero.",
        ("pmod(-7, 3)", "2"),
        |call| arithmetic(call, Operator::Modulo),
    ),
    scalar(
        &["div"],
        "a DIV b",
        "The quotient of two integers without its fraction, or NULL if b is zero.",
        ("7 DIV 2", "3"),
        numeric::integer_quotient,
    ),
    scalar(
        &["negative"],
        "negative(a)",
        "The number or interval with the opposite sign, as `-a`.",
        ("negative(3)", "-3"),
        numeric::negative,
    ),
    scalar(
        &["positive"],
        "positive(a)",
        "The number or interval itself, as `+a`.",
        ("positive(3)", "3"),
        numeric::positive,
    ),
    scalar(
        &["decimal_compare"],
        "decimal_compare(a, b)",
        "-1, 0 or 1 as the decimal a is below, equal to or above b, whatever their scales.",
        ("decimal_compare(1.25, 1.3)", "-1"),
        decimal::compare,
    ),
    scalar(
        &["decimal_divide"],
        "decimal_divide(a, b, places)",
        "a / b for decimals and integers, rounded to a constant number of places.",
        ("decimal_divide(2.0, 3, 10)", "0.6666666667"),
        decimal::divide_to_places,
    ),
    scalar(&["&"], "a & b", "The bits set in both integers.", ("12 & 10", "8"), bitwise::and),
    scalar(&["|"], "a | b", "The bits set in either integer.", ("12 | 10", "14"), bitwise::or),
    scalar(&["^"], "a ^ b", "The bits set in just one integer.", ("12 ^ 10", "6"), bitwise::xor),
    scalar(&["~"], "~a", "The integer with every bit flipped.", ("~12", "-13"), bitwise::not),
    scalar(
        &["shiftleft"],
        "shiftleft(a, n)",
        "Moves the bits of an integer left.",
        ("shiftleft(3, 2)", "12"),
        bitwise::shift_left,
    ),
    scalar(
        &["shiftright"],
        "shiftright(a, n)",
        "Moves the bits of an integer right, and keeps its sign.",
        ("shiftright(-12, 2)", "-3"),
        bitwise::shift_right,
    ),
    scalar(
        &["shiftrightunsigned"],
        "shiftrightunsigned(a, n)",
        "Moves the bits of an integer right, and fills with zeros.",
        ("shiftrightunsigned(-1, 28)", "15"),
        bitwise::shift_right_unsigned,
    ),
];

fn arithmetic(call: &Call, operator: Operator) -> Result<BoundScalar> {
    call.count(2..=2)?;
    let (left, right) = (call.ty(0), call.ty(1));
    if is_operand(left) && is_operand(right) {
        return numeric::bind(call, operator);
    }
    temporal::bind(left, right, operator)
        .unwrap_or_else(|| Err(call.invalid(format!("cannot be applied to {left} and {right}"))))
}
