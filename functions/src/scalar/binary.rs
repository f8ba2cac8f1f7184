//! Ciphers and encodings.

use std::borrow::Cow;

use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit};
use aes::{Aes128, Aes192, Aes256, Block};
use arrow::array::ArrayRef;
use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD, PAD};
use skep_types::function::{BoundScalar, Call};
use skep_types::text::{Charset, Padded, TextBuilder, Texts};
use skep_types::{Datum, Error, HiveType, Result};

use super::digest::unpadded;
use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Bytes, Compiled, Text, nulls, write_each};
use crate::{row_function, typed_function, writing_function};

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["aes_encrypt"],
        "aes_encrypt(data, key)",
        "Encrypted with AES in ECB mode and PKCS #5 padding. NULL unless the key has 16, 24 or 32 \
         bytes.",
        ("base64(aes_encrypt('bee', '0123456789abcdef'))", "i4mhiv9LcQULFcvpGA7d+Q=="),
        |call| bind_aes(call, Direction::Encrypt),
    ),
    scalar(
        &["aes_decrypt"],
        "aes_decrypt(data, key)",
        "Undoes aes_encrypt. NULL if the key or the data does not fit.",
        ("aes_decrypt(unbase64('i4mhiv9LcQULFcvpGA7d+Q=='), '0123456789abcdef')", "bee"),
        |call| bind_aes(call, Direction::Decrypt),
    ),
    scalar(&["base64"], "base64(data)", "In Base64.", ("base64(binary('bee'))", "YmVl"), |call| {
        typed_function!(call, HiveType::String, |args, rows, data: Bytes| {
            base64(&data, args, rows)
        })
    }),
    scalar(
        &["unbase64"],
        "unbase64(text)",
        "The bytes of Base64 text. Characters that are not Base64 are skipped.",
        ("unbase64('YmVl')", "bee"),
        |call| {
            writing_function!(call, Binary, |out, text: Text| -> Option<()> {
                unbase64(text.0, out)
            })
        },
    ),
    scalar(
        &["encode"],
        "encode(text, charset)",
        "The text's bytes in a character set. A character that the set lacks fails the statement.",
        ("hex(encode('é', 'ISO-8859-1'))", "E9"),
        |call| {
            let mut charset = Compiled::new(call, 1, charset)?;
            row_function!(call, |text: &str, name: &str| -> Result<Vec<u8>> {
                charset.with(name, |charset| charset.encode(text))?.ok_or_else(|| {
                    Error::execution(format!("encode: '{text:.40}' cannot be written in {name}"))
                })
            })
        },
    ),
    scalar(
        &["decode"],
        "decode(binary, charset)",
        "The text that bytes spell in a character set. Bytes that spell none fail the statement.",
        ("decode(unhex('E9'), 'ISO-8859-1')", "é"),
        |call| {
            call.require(0, "binary", |ty| *ty == HiveType::Binary)?;
            let mut charset = Compiled::new(call, 1, charset)?;
            row_function!(call, |bytes: Bytes, name: &str| -> Result<Cow<str>> {
                let (text, malformed) = charset.of(name)?.decode(bytes.0.bytes());
                (!malformed).then_some(text).ok_or_else(|| {
                    Error::execution(format!("decode: the bytes are not valid {name}"))
                })
            })
        },
    ),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Encrypt,
    Decrypt,
}

enum Cipher {
    Short(Box<Aes128>),
    Middle(Box<Aes192>),
    Long(Box<Aes256>),
}

impl Cipher {
    fn new(key: &[u8]) -> Option<Self> {
        Some(match key.len() {
            16 => Self::Short(Aes128::new_from_slice(key).ok()?.into()),
            24 => Self::Middle(Aes192::new_from_slice(key).ok()?.into()),
            _ => Self::Long(Aes256::new_from_slice(key).ok()?.into()),
        })
    }

    /// Converts whole blocks.
    fn apply(&self, bytes: &mut [u8], direction: Direction) {
        let (blocks, _) = Block::slice_as_chunks_mut(bytes);
        match (self, direction) {
            (Self::Short(cipher), Direction::Encrypt) => cipher.encrypt_blocks(blocks),
            (Self::Middle(cipher), Direction::Encrypt) => cipher.encrypt_blocks(blocks),
            (Self::Long(cipher), Direction::Encrypt) => cipher.encrypt_blocks(blocks),
            (Self::Short(cipher), Direction::Decrypt) => cipher.decrypt_blocks(blocks),
            (Self::Middle(cipher), Direction::Decrypt) => cipher.decrypt_blocks(blocks),
            (Self::Long(cipher), Direction::Decrypt) => cipher.decrypt_blocks(blocks),
        }
    }
}

const BLOCK_BYTES: usize = size_of::<Block>();

fn bind_aes(call: &Call, direction: Direction) -> Result<BoundScalar> {
    let function =
        typed_function!(call, HiveType::Binary, |args, rows, data: Bytes, keys: Bytes| {
            // The blocks of rows that share a key are converted together, which is several times faster.
            let (mut blocks, mut places, mut row) = (Vec::new(), vec![None; rows], 0);
            while row < rows {
                let (key, first_block) = (keys.value(row), blocks.len());
                let cipher = Cipher::new(key.bytes());
                while row < rows && keys.value(row).equals(key) {
                    let (text, start) = (data.value(row), blocks.len());
                    if cipher.is_some()
                        && (direction == Direction::Encrypt || text.len() % BLOCK_BYTES == 0)
                    {
                        text.append_to(&mut blocks);
                        if direction == Direction::Encrypt {
                            let padding = BLOCK_BYTES - text.len() % BLOCK_BYTES;
                            Padded::new(&[padding as u8]).append_times(padding, &mut blocks);
                        }
                        places[row] = Some(start..blocks.len());
                    }
                    row += 1;
                }
                cipher
                    .iter()
                    .for_each(|cipher| cipher.apply(&mut blocks[first_block..], direction));
            }
            write_each(args, rows, |row, out| {
                let text = Padded::within(&blocks, places[row].clone()?);
                let text =
                    if direction == Direction::Encrypt { text } else { without_padding(text)? };
                text.append_to(out);
                Some(())
            })
        });
    Ok(unpadded(call, function?))
}

fn without_padding(text: Padded) -> Option<Padded> {
    let Some(&padding) = text.bytes().last() else { return Some(text) };
    let end = text.len().checked_sub(padding.into()).filter(|_| (1..=16).contains(&padding))?;
    text.position(end, |chunk| !chunk.equal(padding)).is_none().then(|| text.slice(0..end))
}

/// The library is fastest on a long input, so it gets all rows, each filled up to whole groups.
fn base64(data: &Texts, args: &[Datum], rows: usize) -> Result<ArrayRef> {
    let mut groups = Vec::with_capacity(data.lengths(rows).0 + 2 * rows);
    for text in (0..rows).map(|row| data.value(row)) {
        let end = groups.len() + text.len().next_multiple_of(3);
        text.append_to(&mut groups);
        groups.extend_from_slice(&[0; 2]);
        groups.truncate(end);
    }
    let (digits, mut start) = (standard_engine().encode(groups), 0);
    let mut texts = TextBuilder::new(rows);
    for length in (0..rows).map(|row| data.value(row).len()) {
        let (kept, all) = ((4 * length).div_ceil(3), 4 * length.div_ceil(3));
        texts.write(|out| {
            let end = out.len() + all;
            Padded::within(digits.as_bytes(), start..start + kept).append_to(out);
            out.extend_from_slice(b"==");
            out.truncate(end);
        })?;
        start += all;
    }
    Ok(texts.finish_with(nulls(args, rows)))
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn standard_engine() -> impl Engine {
    base64::engine::Simd::standard(PAD)
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn standard_engine() -> impl Engine {
    GeneralPurpose::new(&base64::alphabet::STANDARD, PAD)
}

/// As lenient as Hive: both alphabets count, and the first `=` ends the text.
fn unbase64(text: Padded, out: &mut Vec<u8>) -> Option<()> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        NO_PAD.with_decode_allow_trailing_bits(true),
    );
    let text = &text.bytes()[..text.find_byte(0, b'=').unwrap_or(text.len())];
    let start = out.len();
    if LENIENT.decode_vec(text, out).is_ok() {
        return Some(());
    }
    out.truncate(start);
    let digits = Vec::from_iter(text.iter().filter_map(|&byte| match byte {
        b'+' | b'-' => Some(b'+'),
        b'/' | b'_' => Some(b'/'),
        _ => byte.is_ascii_alphanumeric().then_some(byte),
    }));
    LENIENT.decode_vec(&digits[..digits.len() - usize::from(digits.len() % 4 == 1)], out).ok()
}

fn charset(name: &str) -> Result<Charset> {
    Charset::named(name)
        .ok_or_else(|| Error::semantic(format!("unknown character set '{name:.40}'")))
}
