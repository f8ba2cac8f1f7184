//! Any set of bytes, whose members are found in a chunk at once.
//!
//! The set is a table of 32 rows of 8 bits. A byte's top bit and low half choose the row, and its
//! other three bits the column, so that two vector shuffles look up 16 bytes.

use super::chunk::Chunk;

#[derive(Clone, Copy)]
pub struct ByteSet {
    table: Chunk,
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    can_shuffle: bool,
}

impl ByteSet {
    pub fn new(members: impl IntoIterator<Item = u8>) -> Self {
        let mut table = Chunk([0; Chunk::LEN]);
        for (row, bit) in members.into_iter().map(place) {
            table.0[row] |= bit;
        }
        Self {
            table,
            #[cfg(target_arch = "x86_64")]
            can_shuffle: is_x86_feature_detected!("ssse3")
                && crate::shortcuts::Shortcut::VectorInstructions.is_on(),
            #[cfg(target_arch = "aarch64")]
            can_shuffle: crate::shortcuts::Shortcut::VectorInstructions.is_on(),
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.table.0.iter_mut().zip(other.table.0).for_each(|(row, other)| *row |= other);
    }

    pub fn count(&self) -> u32 {
        self.table.0.iter().map(|row| row.count_ones()).sum()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.table.0.iter().zip(other.table.0).any(|(row, other)| row & other != 0)
    }

    #[inline(always)]
    pub fn contains(&self, byte: u8) -> bool {
        let (row, bit) = place(byte);
        self.table.0[row] & bit != 0
    }

    #[inline(always)]
    pub fn members(&self, chunk: Chunk) -> u32 {
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        #[cfg_attr(target_arch = "aarch64", allow(unused_unsafe))]
        if self.can_shuffle {
            let ([first, second], table) = (chunk.halves(), self.table.halves());
            // SAFETY: an x86 processor has been found to have SSSE3.
            return unsafe { first.look_up(table).mask() | second.look_up(table).mask() << 16 };
        }
        self.members_one_by_one(chunk)
    }

    #[inline(never)]
    fn members_one_by_one(&self, chunk: Chunk) -> u32 {
        chunk.0.iter().rev().fold(0, |bits, &byte| bits << 1 | u32::from(self.contains(byte)))
    }
}

#[inline(always)]
fn place(byte: u8) -> (usize, u8) {
    (usize::from(byte & 15 | byte >> 7 << 4), 1 << (byte >> 4 & 7))
}
