//! Base-128 varints, lowest digit first, as ORC and Avro write them. Signed ones are zigzagged.

use crate::kernels::{unzigzag, zigzag};

/// Reads from the front of a slice. `None` if it is cut short or too long.
#[inline(always)]
pub fn read(bytes: &mut &[u8]) -> Option<u64> {
    if let [only @ ..0x80, rest @ ..] = *bytes {
        *bytes = rest;
        return Some((*only).into());
    }
    let mut value = 0;
    for (index, &byte) in bytes.iter().take(10).enumerate() {
        value |= u64::from(byte & 0x7F) << (7 * index);
        if byte < 0x80 {
            *bytes = &bytes[index + 1..];
            return Some(value);
        }
    }
    None
}

/// How many bytes the one at the front of a slice has.
#[inline(always)]
pub fn length(bytes: &[u8]) -> Option<usize> {
    let ends = bytes.first_chunk().map_or(0, |word| !u64::from_le_bytes(*word));
    match ends & u64::from_ne_bytes([0x80; 8]) {
        0 => Some(bytes.iter().take(10).position(|&byte| byte < 0x80)? + 1),
        ends => Some(ends.trailing_zeros() as usize / 8 + 1),
    }
}

#[inline(always)]
pub fn read_signed(bytes: &mut &[u8]) -> Option<i64> {
    read(bytes).map(unzigzag)
}

#[inline]
pub fn write(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline]
pub fn write_signed(value: i64, out: &mut Vec<u8>) {
    write(zigzag(value), out);
}

pub fn read_wide(bytes: &mut &[u8]) -> Option<i128> {
    let length = bytes.iter().take(19).position(|&byte| byte < 0x80)? + 1;
    let digits = bytes.split_off(..length)?.iter().rev();
    let value = digits.fold(0u128, |value, &byte| value << 7 | u128::from(byte & 0x7F));
    Some((value >> 1) as i128 ^ -((value & 1) as i128))
}

pub fn write_wide(value: i128, out: &mut Vec<u8>) {
    let mut value = (value << 1 ^ value >> 127) as u128;
    while value > u64::MAX.into() {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    write(value as u64, out);
}
