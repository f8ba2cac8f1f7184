//! Numbers and bytes as digits in other bases.

use skep_types::function::{BoundScalar, Call};
use skep_types::text::{Padded, write_hex, write_integer};
use skep_types::{HiveType, Result};

use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Bytes, Text};
use crate::writing_function;

const DIGITS: &[u8; 36] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["bin"],
        "bin(n)",
        "The integer in binary. A negative one has 64 digits.",
        ("bin(10)", "1010"),
        |call| writing_function!(call, String, |out, n: i64| { write_binary(n as u64, out) }),
    ),
    scalar(
        &["hex"],
        "hex(x)",
        "An integer in hexadecimal, or two digits for each byte of a text or binary.",
        ("hex('Hi')", "4869"),
        hex,
    ),
    scalar(
        &["unhex"],
        "unhex(digits)",
        "The bytes that hexadecimal digits stand for, or NULL if there is another character.",
        ("unhex('4869')", "Hi"),
        |call| {
            writing_function!(call, Binary, |out, digits: Text| -> Option<()> {
                unhex(digits.0, out)
            })
        },
    ),
    scalar(
        &["conv"],
        "conv(digits, from, to)",
        "Converts a 64-bit number between bases from 2 to 36. It is unsigned, unless `to` is \
         negative.",
        ("conv('ff', 16, 2)", "11111111"),
        |call| {
            writing_function!(call, String, |out, digits: Text, from: i32, to: i32| -> Option<()> {
                convert(digits.0.bytes(), from, to, out)
            })
        },
    ),
];

fn hex(call: &Call) -> Result<BoundScalar> {
    call.count(1..=1)?;
    call.require(0, "a number, text or binary", |ty| !ty.is_complex() && *ty != HiveType::Boolean)?;
    match call.ty(0) {
        ty if ty.is_integer() => {
            writing_function!(call, String, |out, n: i64| { write_hexadecimal(n as u64, out) })
        }
        HiveType::Binary => {
            writing_function!(call, String, |out, bytes: Bytes| { write_hex(bytes.0, b'A', out) })
        }
        _ => writing_function!(call, String, |out, text: Text| { write_hex(text.0, b'A', out) }),
    }
}

fn write_hexadecimal(number: u64, out: &mut Vec<u8>) {
    let zeros = (number | 1).leading_zeros() as usize / 4;
    let (end, top) = (out.len() + 16 - zeros, u128::from(number) << (64 + 4 * zeros));
    write_hex(Padded::new(&top.to_be_bytes()), b'A', out);
    out.truncate(end);
}

fn write_binary(number: u64, out: &mut Vec<u8>) {
    let zeros = (number | 1).leading_zeros() as usize;
    let (end, mut digits) = (out.len() + 64 - zeros, [[0; 8]; 8]);
    for (eight, byte) in digits.iter_mut().zip((number << zeros).to_be_bytes()) {
        // The product has a copy of the byte at every ninth bit.
        let bits = u64::from(byte).wrapping_mul(0x8040_2010_0804_0201) >> 7 & 0x0101_0101_0101_0101;
        *eight = (bits | u64::from_ne_bytes([b'0'; 8])).to_le_bytes();
    }
    out.extend_from_slice(digits.as_flattened());
    out.truncate(end);
}

/// The value of each byte as a digit, which is above 36 if it is none.
static VALUES: [u8; 256] = {
    let (mut values, mut value) = ([u8::MAX; 256], 0);
    while value < DIGITS.len() {
        values[DIGITS[value] as usize] = value as u8;
        values[DIGITS[value].to_ascii_lowercase() as usize] = value as u8;
        value += 1;
    }
    values
};

/// An odd number of digits has a zero put before it.
fn unhex(digits: Padded, out: &mut Vec<u8>) -> Option<()> {
    let (odd, pairs) = digits.bytes().as_rchunks();
    let mut seen = 0;
    let mut byte = |pair: [u8; 2]| {
        let [high, low] = pair.map(|digit| VALUES[usize::from(digit)]);
        seen |= high | low;
        high << 4 | low
    };
    out.extend(odd.iter().map(|&digit| byte([b'0', digit])));
    out.extend(pairs.iter().map(|&pair| byte(pair)));
    (seen < 16).then_some(())
}

/// Reads up to the first character that is no digit. A number that is too large has all bits set.
fn convert(text: &[u8], from: i32, to: i32, out: &mut Vec<u8>) -> Option<()> {
    let (base, signed) = (u64::from(to.unsigned_abs()), to < 0);
    if !(2..=36).contains(&from) || !(2..=36).contains(&base) || text.is_empty() {
        return None;
    }
    let (minus, digits) = text.strip_prefix(b"-").map_or((false, text), |digits| (true, digits));
    let read = digits
        .iter()
        .map(|&digit| VALUES[usize::from(digit)])
        .take_while(|&value| i32::from(value) < from)
        .fold(0u64, |all, digit| all.saturating_mul(from as u64).saturating_add(digit.into()));
    let top_bit = (read as i64) < 0;
    let (mut value, minus) = match (signed, minus, top_bit) {
        (true, _, true) => (read.wrapping_neg(), true),
        (false, true, true) => (u64::MAX, false),
        (false, true, false) => (read.wrapping_neg(), false),
        _ => (read, minus),
    };
    out.extend(minus.then_some(b'-'));
    match base {
        2 => write_binary(value, out),
        10 => write_integer(value, out),
        16 => write_hexadecimal(value, out),
        _ => {
            let start = out.len();
            while value > 0 || out.len() == start {
                out.push(DIGITS[(value % base) as usize]);
                value /= base;
            }
            out[start..].reverse();
        }
    }
    Some(())
}
