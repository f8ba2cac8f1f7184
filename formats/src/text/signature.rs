//! Recognises files that are not what a text table takes them for.

use std::io::{self, Read};

use skep_store::{StoredFile, Stream};
use skep_types::{Error, Result};

use crate::codec::Codec;

/// How much of a file tells what it is.
pub const SIGNATURE_BYTES: usize = 32;

/// How files start that no text starts like, what they are, and what to do with them.
const SIGNATURES: &[(&[u8], &str, &str)] = &[
    (
        b"\x1F\x8B\x08",
        "compressed with gzip",
        "give it a name that ends in .gz, or gunzip it once if it has one",
    ),
    (b"\x28\xB5\x2F\xFD", "compressed with zstd", "give it a name that ends in .zst"),
    (b"BZh91AY&SY", "compressed with bzip2", "give it a name that ends in .bz2"),
    (b"\xFD7zXZ\0", "compressed with xz", "decompress it, or compress it with gzip"),
    (b"\x04\x22\x4D\x18", "in the lz4 tool's framing, not Hadoop's", "decompress it"),
    (b"\xFF\x06\0\0sNaPpY", "in Snappy's own framing, not Hadoop's", "decompress it"),
    (b"\x89LZO\0", "compressed with lzop", "give it a name that ends in .lzo"),
    (
        b"PK\x03\x04",
        "a zip archive or a workbook",
        "unpack an archive, and read a workbook without DDL, as in SELECT * FROM 'book.xlsx'",
    ),
    (b"\xFF\xFE", "UTF-16 text", "convert it with iconv -f UTF-16 -t UTF-8"),
    (b"\xFE\xFF", "UTF-16 text", "convert it with iconv -f UTF-16 -t UTF-8"),
    (b"PAR1\x15", "a Parquet file", "declare the table STORED AS PARQUET"),
    (b"Obj\x01\x02\x16avro", "an Avro file", "declare the table STORED AS AVRO"),
    (b"Obj\x01\x04\x14avro", "an Avro file", "declare the table STORED AS AVRO"),
    (b"Obj\x01\x04\x16avro", "an Avro file", "declare the table STORED AS AVRO"),
    (b"SEQ\x06", "a SequenceFile", "declare the table STORED AS SEQUENCEFILE"),
    (b"RCF\x01\0", "an RCFile", "declare the table STORED AS RCFILE"),
    (b"RCF\x01\x01", "an RCFile", "declare the table STORED AS RCFILE"),
];

/// Hive would read such a file as rows of noise.
pub fn check_is_text(start: &[u8], path: &StoredFile) -> Result<()> {
    // A text may start with these letters, but has no NUL soon after.
    if start.starts_with(b"ORC") && start.iter().take(SIGNATURE_BYTES).any(|&byte| byte == 0) {
        return Err(Error::file(
            "read",
            path,
            "it is an ORC file; declare the table STORED AS ORC",
        ));
    }
    match SIGNATURES.iter().find(|signature| start.starts_with(signature.0)) {
        Some((_, what, remedy)) => {
            Err(Error::file("read", path, format_args!("it is {what}; {remedy}")))
        }
        None => Ok(()),
    }
}

/// The error for a file that does not decompress.
pub fn explain(path: &StoredFile, cause: io::Error) -> Error {
    let mut start = Vec::new();
    let read =
        path.stream().and_then(|file| file.take(SIGNATURE_BYTES as u64).read_to_end(&mut start));
    let (Some(codec), Ok(_), false) = (
        Codec::of_file(&path.path),
        read,
        Stream::has_failed(&cause) || cause.kind() == io::ErrorKind::OutOfMemory,
    ) else {
        return Error::file("read", path, cause);
    };
    let is_plain = start.len() > 3 && start.iter().all(|byte| (1..=b'~').contains(byte));
    let hint = match SIGNATURES.iter().find(|signature| start.starts_with(signature.0)) {
        Some((_, what, remedy)) if !remedy.contains(codec.extension()) => {
            format!("it is {what}; {remedy}")
        }
        None if is_plain => {
            format!("it is not compressed; take {} off its name", codec.extension())
        }
        _ => format!("it is truncated or corrupt: {cause}"),
    };
    Error::file("read", path, hint)
}
