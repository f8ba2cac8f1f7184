//! Digests and checksums.

use std::sync::Arc;

use sha2::Digest;
use skep_types::function::{BoundScalar, Call};
use skep_types::shortcuts::Shortcut;
use skep_types::text::{Padded, Texts, write_hex};
use skep_types::{HiveType, Result};

use super::md5::{Digests, LANES};
use crate::arguments::{Arguments, is_primitive};
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Bytes, collect, converting_text, strict, write_each};
use crate::writing_function;

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["md5"],
        "md5(data)",
        "The MD5 digest of a text or a binary, in hexadecimal.",
        ("substr(md5('bee'), 1, 8)", "9dfd70fd"),
        bind_md5,
    ),
    scalar(
        &["sha1", "sha"],
        "sha1(data)",
        "The SHA-1 digest, in hexadecimal.",
        ("substr(sha1('bee'), 1, 8)", "917ee46d"),
        |call| {
            strict(bytes_parameter(call)?, HiveType::String, |args, rows| {
                let data = Texts::new(&args[0]);
                write_each(args, rows, |row, out| {
                    write_digest::<sha1::Sha1>(data.value(row).bytes(), out)
                })
            })
        },
    ),
    scalar(
        &["sha2"],
        "sha2(data, bits)",
        "The SHA-2 digest of 224, 256 (or 0), 384 or 512 bits, in hexadecimal. NULL for other \
         sizes.",
        ("substr(sha2('bee', 256), 1, 8)", "62cb81b5"),
        |call| {
            let function =
                writing_function!(call, String, |out, data: Bytes, bits: i32| -> Option<()> {
                    let write = match bits {
                        // Hive pastes the number into the algorithm's name.
                        1 => write_digest::<sha1::Sha1>,
                        224 => write_digest::<sha2::Sha224>,
                        0 | 256 => write_digest::<sha2::Sha256>,
                        384 => write_digest::<sha2::Sha384>,
                        512 => write_digest::<sha2::Sha512>,
                        _ => return None,
                    };
                    write(data.0.bytes(), out);
                    Some(())
                });
            Ok(unpadded(call, function?))
        },
    ),
    scalar(
        &["crc32"],
        "crc32(data)",
        "The CRC-32 checksum.",
        ("crc32('bee')", "2436942953"),
        |call| {
            strict(bytes_parameter(call)?, HiveType::BigInt, |args, rows| {
                let (data, fresh) = (Texts::new(&args[0]), crc32fast::Hasher::new());
                collect(args, rows, |row| {
                    let mut hasher = fresh.clone();
                    hasher.update(data.value(row).bytes());
                    i64::from(hasher.finalize())
                })
            })
        },
    ),
];

/// A binary's bytes, or those of any other primitive as text.
fn bytes_parameter(call: &Call) -> Result<Vec<HiveType>> {
    call.count(1..=1)?;
    call.require(0, "text or binary", is_primitive)?;
    Ok(vec![if *call.ty(0) == HiveType::Binary { HiveType::Binary } else { HiveType::String }])
}

/// Unlike a cast to BINARY, Hive's functions leave out the padding of a CHAR.
pub fn unpadded(call: &Call, function: BoundScalar) -> BoundScalar {
    converting_text(call, function, HiveType::Binary, |texts| Arc::new(texts.clone()))
}

pub fn write_digest<D: Digest>(data: &[u8], out: &mut Vec<u8>) {
    let mut room = [0; 64];
    let digest = D::digest(data);
    room[..digest.len()].copy_from_slice(&digest);
    write_hex(Padded::within(&room, 0..digest.len()), b'a', out);
}

fn bind_md5(call: &Call) -> Result<BoundScalar> {
    /// All lanes work for as long as the longest needs.
    const LONGEST_IN_A_LANE: usize = 4096;
    strict(bytes_parameter(call)?, HiveType::String, |args, rows| {
        let data = Texts::new(&args[0]);
        let in_lane = |row| Some(data.value(row)).filter(|text| text.len() <= LONGEST_IN_A_LANE);
        let has_lanes = rows >= LANES / 4 && Shortcut::ParallelDigests.is_on();
        let mut done: Option<(usize, Digests)> = None;
        write_each(args, rows, |row, out| {
            if !has_lanes || in_lane(row).is_none() {
                return write_digest::<md5::Md5>(data.value(row).bytes(), out);
            }
            let first = row - row % LANES;
            let (_, digests) = match &mut done {
                Some(known) if known.0 == first => known,
                stale => {
                    let text =
                        |lane: usize| in_lane((first + lane).min(rows - 1)).unwrap_or_default();
                    stale.insert((first, Digests::of(&std::array::from_fn(text))))
                }
            };
            write_hex(Padded::new(&digests.get(row - first)), b'a', out);
        })
    })
}
