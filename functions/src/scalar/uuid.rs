//! UUIDs.

use std::hash::{BuildHasher, Hasher, RandomState};

use skep_types::text::hex_digits;

pub type Uuid = [u8; 36];

#[inline(always)]
pub fn random() -> Uuid {
    // The standard library's hashers are keyed by the operating system's random numbers, each differently.
    let half = || u128::from(RandomState::new().build_hasher().finish());
    of_version(4, half() << 64 | half())
}

/// Sets the bits of the version, and of variant 1.
#[inline(always)]
pub fn of_version(version: u128, bits: u128) -> Uuid {
    spelled(bits & !(0xF << 76 | 0x3 << 62) | version << 76 | 0x2 << 62)
}

#[inline(always)]
pub fn spelled(bits: u128) -> Uuid {
    let (mut uuid, digits) = ([b'-'; 36], hex_digits(bits.to_be_bytes(), b'a'));
    let digits = digits.as_flattened();
    uuid[..8].copy_from_slice(&digits[..8]);
    uuid[9..13].copy_from_slice(&digits[8..12]);
    uuid[14..18].copy_from_slice(&digits[12..16]);
    uuid[19..23].copy_from_slice(&digits[16..20]);
    uuid[24..].copy_from_slice(&digits[20..]);
    uuid
}
