//! UUIDs.

use std::hash::{BuildHasher, RandomState};

pub type Uuid = [u8; 36];

pub fn random() -> Uuid {
    // The standard library's hashers are keyed by the operating system's random numbers.
    let hasher = RandomState::new();
    let half = |salt: u8| u128::from(hasher.hash_one(salt));
    of_version(4, half(0) << 64 | half(1))
}

/// Sets the bits of the version, and of variant 1.
pub fn of_version(version: u128, bits: u128) -> Uuid {
    spelled(bits & !(0xF << 76 | 0x3 << 62) | version << 76 | 0x2 << 62)
}

pub fn spelled(bits: u128) -> Uuid {
    const PLACES: [usize; 16] = [0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34];
    let (mut uuid, digit) = ([b'-'; 36], |half: u8| b"0123456789abcdef"[usize::from(half)]);
    for (place, byte) in PLACES.into_iter().zip(bits.to_be_bytes()) {
        (uuid[place], uuid[place + 1]) = (digit(byte >> 4), digit(byte & 15));
    }
    uuid
}
