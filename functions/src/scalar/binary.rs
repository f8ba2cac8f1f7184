//! Digests, ciphers and encodings.

use std::sync::Arc;

use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit, consts::U16};
use aes::{Aes128, Aes192, Aes256, Block};
use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD, STANDARD};
use sha2::Digest;
use skep_types::function::{BoundScalar, Call};
use skep_types::text::Charset;
use skep_types::{Error, HiveType, Result};

use crate::arguments::{Arguments, is_primitive};
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Compiled, Output, Text, converting_text};
use crate::row_function;

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["md5"],
        "md5(data)",
        "The MD5 digest of a text or a binary, in hexadecimal.",
        ("substr(md5('bee'), 1, 8)", "9dfd70fd"),
        |call| of_bytes(call, hex_digest::<md5::Md5>),
    ),
    scalar(
        &["sha1", "sha"],
        "sha1(data)",
        "The SHA-1 digest, in hexadecimal.",
        ("substr(sha1('bee'), 1, 8)", "917ee46d"),
        |call| of_bytes(call, hex_digest::<sha1::Sha1>),
    ),
    scalar(
        &["sha2"],
        "sha2(data, bits)",
        "The SHA-2 digest of 224, 256 (or 0), 384 or 512 bits, in hexadecimal. NULL for other \
         sizes.",
        ("substr(sha2('bee', 256), 1, 8)", "62cb81b5"),
        |call| {
            let function = row_function!(call, |data: &[u8], bits: i32| -> Option<String> {
                Some(match bits {
                    // Hive pastes the number into the algorithm's name.
                    1 => hex_digest::<sha1::Sha1>(data),
                    224 => hex_digest::<sha2::Sha224>(data),
                    0 | 256 => hex_digest::<sha2::Sha256>(data),
                    384 => hex_digest::<sha2::Sha384>(data),
                    512 => hex_digest::<sha2::Sha512>(data),
                    _ => return None,
                })
            });
            Ok(unpadded(call, function?))
        },
    ),
    scalar(
        &["crc32"],
        "crc32(data)",
        "The CRC-32 checksum.",
        ("crc32('bee')", "2436942953"),
        |call| of_bytes(call, |data| i64::from(crc32fast::hash(data))),
    ),
    scalar(
        &["aes_encrypt"],
        "aes_encrypt(data, key)",
        "Encrypted with AES in ECB mode and PKCS #5 padding. NULL unless the key has 16, 24 or 32 \
         bytes.",
        ("base64(aes_encrypt('bee', '0123456789abcdef'))", "i4mhiv9LcQULFcvpGA7d+Q=="),
        |call| bind_aes(call, true),
    ),
    scalar(
        &["aes_decrypt"],
        "aes_decrypt(data, key)",
        "Undoes aes_encrypt. NULL if the key or the data does not fit.",
        ("aes_decrypt(unbase64('i4mhiv9LcQULFcvpGA7d+Q=='), '0123456789abcdef')", "bee"),
        |call| bind_aes(call, false),
    ),
    scalar(&["base64"], "base64(data)", "In Base64.", ("base64(binary('bee'))", "YmVl"), |call| {
        row_function!(call, |data: &[u8]| -> String { STANDARD.encode(data) })
    }),
    scalar(
        &["unbase64"],
        "unbase64(text)",
        "The bytes of Base64 text. Characters that are not Base64 are skipped.",
        ("unbase64('YmVl')", "bee"),
        |call| row_function!(call, |text: &str| -> Option<Vec<u8>> { unbase64(text) }),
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
            row_function!(call, |bytes: &[u8], name: &str| -> Result<String> {
                let (text, malformed) = charset.with(name, |charset| charset.decode(bytes))?;
                (!malformed).then(|| text.into_owned()).ok_or_else(|| {
                    Error::execution(format!("decode: the bytes are not valid {name}"))
                })
            })
        },
    ),
];

/// A function of a binary's bytes, or of those of any other primitive as text.
fn of_bytes<R: Output + 'static>(call: &Call, function: fn(&[u8]) -> R) -> Result<BoundScalar> {
    call.count(1..=1)?;
    call.require(0, "text or binary", is_primitive)?;
    if *call.ty(0) == HiveType::Binary {
        return row_function!(call, |data: &[u8]| -> R { function(data) });
    }
    row_function!(call, |text: Text| -> R { function(text.0) })
}

/// Unlike a cast to BINARY, Hive's functions leave out the padding of a CHAR.
fn unpadded(call: &Call, function: BoundScalar) -> BoundScalar {
    converting_text(call, function, HiveType::Binary, |texts| Arc::new(texts.clone()))
}

pub fn hex_digest<D: Digest>(data: &[u8]) -> String {
    let digits = D::digest(data).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect()
}

fn bind_aes(call: &Call, encrypt: bool) -> Result<BoundScalar> {
    let function = row_function!(call, |data: &[u8], key: &[u8]| -> Option<Vec<u8>> {
        aes(data, key, encrypt)
    });
    Ok(unpadded(call, function?))
}

fn aes(data: &[u8], key: &[u8], encrypt: bool) -> Option<Vec<u8>> {
    let mut data = data.to_vec();
    if encrypt {
        let padding = 16 - data.len() % 16;
        data.resize(data.len() + padding, padding as u8);
    }
    let (blocks, []) = Block::slice_as_chunks_mut(&mut data) else { return None };
    match key.len() {
        16 => run_cipher::<Aes128>(blocks, key, encrypt)?,
        24 => run_cipher::<Aes192>(blocks, key, encrypt)?,
        _ => run_cipher::<Aes256>(blocks, key, encrypt)?,
    }
    if !encrypt && let Some(&padding) = data.last() {
        let length = data.len().checked_sub(padding.into())?;
        if !(1..=16).contains(&padding) || data[length..].iter().any(|&byte| byte != padding) {
            return None;
        }
        data.truncate(length);
    }
    Some(data)
}

fn run_cipher<C>(blocks: &mut [Block], key: &[u8], encrypt: bool) -> Option<()>
where
    C: KeyInit + BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt,
{
    let cipher = C::new_from_slice(key).ok()?;
    if encrypt {
        cipher.encrypt_blocks(blocks)
    } else {
        cipher.decrypt_blocks(blocks)
    };
    Some(())
}

/// As lenient as Hive: both alphabets count, and the first `=` ends the text.
fn unbase64(text: &str) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        NO_PAD.with_decode_allow_trailing_bits(true),
    );
    let digits = text.bytes().take_while(|&byte| byte != b'=').filter_map(|byte| match byte {
        b'+' | b'-' => Some(b'+'),
        b'/' | b'_' => Some(b'/'),
        _ => byte.is_ascii_alphanumeric().then_some(byte),
    });
    let digits: Vec<u8> = digits.collect();
    LENIENT.decode(&digits[..digits.len() - usize::from(digits.len() % 4 == 1)]).ok()
}

fn charset(name: &str) -> Result<Charset> {
    Charset::named(name)
        .ok_or_else(|| Error::semantic(format!("unknown character set '{name:.40}'")))
}
