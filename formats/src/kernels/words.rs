//! What the kernels share: room past their results, and loads past their input.

/// How many values past their results `unpack`, `select` and `spread` need room for, and may
/// overwrite.
pub const SLACK: usize = 64;

/// Room for a page. With few sizes, the allocator can give each page the memory of an earlier one,
/// which is in the cache and takes no page fault.
pub fn page_buffer(bytes: usize) -> Vec<u8> {
    Vec::with_capacity(if bytes <= 1 << 20 { bytes.next_power_of_two() } else { bytes })
}

/// The eight bytes at `position`, as a little-endian word. Bytes past the end read as zero.
#[inline(always)]
pub fn word_at(bytes: &[u8], position: usize) -> u64 {
    u64::from_le_bytes(skep_types::lanes::padded(bytes, position))
}
