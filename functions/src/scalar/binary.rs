//! Ciphers and encodings.

use std::borrow::Cow;

use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit};
use aes::{Aes128, Aes192, Aes256, Block};
use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD, STANDARD};
use skep_types::function::{BoundScalar, Call};
use skep_types::text::{Charset, Padded, PaddedBuf};
use skep_types::{Error, HiveType, Result};

use super::digest::unpadded;
use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Bytes, Compiled, Text};
use crate::{row_function, writing_function};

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
        writing_function!(call, String, |out, data: Bytes| -> Option<()> {
            let start = out.len();
            out.resize(start + data.0.len().div_ceil(3) * 4, 0);
            STANDARD.encode_slice(data.0.bytes(), &mut out[start..]).ok().map(drop)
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

#[derive(Clone)]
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

    fn append(&self, data: Padded, direction: Direction, out: &mut Vec<u8>) -> Option<()> {
        let start = out.len();
        data.append_to(out);
        if direction == Direction::Encrypt {
            let padding = 16 - data.len() % 16;
            Padded::new(&[padding as u8]).append_times(padding, out);
        }
        let (blocks, []) = Block::slice_as_chunks_mut(&mut out[start..]) else { return None };
        match (self, direction) {
            (Self::Short(cipher), Direction::Encrypt) => cipher.encrypt_blocks(blocks),
            (Self::Middle(cipher), Direction::Encrypt) => cipher.encrypt_blocks(blocks),
            (Self::Long(cipher), Direction::Encrypt) => cipher.encrypt_blocks(blocks),
            (Self::Short(cipher), Direction::Decrypt) => cipher.decrypt_blocks(blocks),
            (Self::Middle(cipher), Direction::Decrypt) => cipher.decrypt_blocks(blocks),
            (Self::Long(cipher), Direction::Decrypt) => cipher.decrypt_blocks(blocks),
        }
        if direction == Direction::Decrypt
            && let Some(&padding) = out[start..].last()
        {
            let end = start + data.len().checked_sub(padding.into())?;
            if !(1..=16).contains(&padding) || out[end..].iter().any(|&byte| byte != padding) {
                return None;
            }
            out.truncate(end);
        }
        Some(())
    }
}

fn bind_aes(call: &Call, direction: Direction) -> Result<BoundScalar> {
    let (mut last_key, mut cipher) = (PaddedBuf::new(b""), None);
    let function = writing_function!(call, Binary, |out, data: Bytes, key: Bytes| -> Option<()> {
        if !key.0.equals(last_key.get()) {
            (last_key, cipher) = (PaddedBuf::new(key.0.bytes()), Cipher::new(key.0.bytes()));
        }
        cipher.as_ref().and_then(|cipher: &Cipher| cipher.append(data.0, direction, out))
    });
    Ok(unpadded(call, function?))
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
