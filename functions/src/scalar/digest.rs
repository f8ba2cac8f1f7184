//! Digests and checksums.

use std::sync::Arc;

use arrow::array::ArrayRef;
use sha2::Digest;
use skep_types::function::{BoundScalar, Call};
use skep_types::shortcuts::Shortcut;
use skep_types::simd::vectorized;
use skep_types::text::{Padded, TextBuilder, Texts, write_hex};
use skep_types::{Datum, HiveType, Result};

use super::md5::{Digests, LANES};
use super::sha256;
use crate::arguments::{Arguments, is_primitive};
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Bytes, collect, converting_text, nulls, strict, wrapped, write_each};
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
            let bits = call.args.get(1).and_then(|bits| bits.constant.as_ref()?.as_int());
            let function = wrapped(function?, move |kernel, args, rows| match bits {
                Some(0 | 256) => sha256_of(&Texts::new(&args[0]), args, rows),
                _ => kernel(args, rows),
            });
            Ok(unpadded(call, function))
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

/// The digests of `data`, or NULL where one of `strict_args` is.
pub fn sha256_of(data: &Texts, strict_args: &[Datum], rows: usize) -> Result<ArrayRef> {
    in_hexadecimal::<sha2::Sha256>(data, strict_args, rows, |texts, digests| {
        digests.extend_from_slice(sha256::digests(texts).as_flattened());
    })
}

fn bind_md5(call: &Call) -> Result<BoundScalar> {
    strict(bytes_parameter(call)?, HiveType::String, |args, rows| {
        in_hexadecimal::<md5::Md5>(&Texts::new(&args[0]), args, rows, |texts, digests| {
            digests.extend_from_slice(Digests::of(texts).bytes().as_flattened());
        })
    })
}

/// `together` appends the digests that `D` would give for each of some texts.
fn in_hexadecimal<D: Digest>(
    data: &Texts,
    strict_args: &[Datum],
    rows: usize,
    together: impl Fn(&[Padded; LANES], &mut Vec<u8>),
) -> Result<ArrayRef> {
    /// All lanes work for as long as the longest needs.
    const LONGEST_IN_A_LANE: usize = 4096;
    const MOST_ROWS: usize = 1 << 20;
    if !(LANES / 2..MOST_ROWS).contains(&rows) || !Shortcut::ParallelDigests.is_on() {
        return write_each(strict_args, rows, |row, out| {
            write_digest::<D>(data.value(row).bytes(), out)
        });
    }
    let (size, mut digests) = (<D as Digest>::output_size(), Vec::new());
    let mut digits = Vec::with_capacity(2 * size * (rows + LANES));
    for first in (0..rows).step_by(LANES) {
        let mut texts = [Padded::default(); LANES];
        texts.iter_mut().zip(first..rows).for_each(|(text, row)| *text = data.value(row));
        digests.clear();
        match texts.iter().all(|text| text.len() <= LONGEST_IN_A_LANE) {
            true => together(&texts, &mut digests),
            false => digests.extend(texts.iter().flat_map(|text| D::digest(text.bytes()))),
        }
        vectorized(
            #[inline(always)]
            || write_hex(Padded::new(&digests), b'a', &mut digits),
        );
    }
    digits.truncate(2 * size * rows);
    Ok(TextBuilder::of_one_length(digits, rows)?.finish_with(nulls(strict_args, rows)))
}
