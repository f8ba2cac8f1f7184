//! Scans a file. One pass checks a block and finds the wanted members, which are then decoded.

use std::sync::Arc;

use skep_store::StoredFile;
use skep_types::{Batch, Field, Result};

use super::decode::{Values, keys, late_key};
use super::members::{self, Members};
use super::records::{self, Records};
use crate::inferred::input::Block;
use crate::inferred::scan::{self, Scan};
use crate::read::FileReader;

/// A row may be short and still have a value for every column, so a wide table takes small blocks.
const BYTES_TIMES_COLUMNS: usize = 16 << 20;

pub fn open(scan: Arc<Scan>, file: &StoredFile) -> Result<Box<dyn FileReader>> {
    let (records, mut blocks) = records::open(file, &scan.table)?;
    blocks.block_bytes =
        blocks.block_bytes.min(BYTES_TIMES_COLUMNS / scan.request.columns().len().max(1)).max(1);
    let cutter = records.clone();
    Ok(scan::reader(move || cutter.next(&mut blocks), move |block| batch(&scan, &records, &block)))
}

fn batch(scan: &Scan, records: &Records, block: &Block) -> Result<Batch> {
    let (table, schema, bytes) = (&*scan.table, &scan.request.schema, &block.bytes[..]);
    let (keys, read) = (keys(schema, &table.spellings), scan.request.columns());
    let mut found = Members::new(
        &keys,
        read.iter().copied(),
        bytes.len() / table.row_bytes.max(16) as usize + 16,
    );
    // Records that are no objects are the one column, which has no key.
    if scan.spelling(0).key.is_none() {
        let mut whole = Vec::new();
        records.walk(block, false, |reader| {
            whole.push(members::value(reader)?);
            Ok(true)
        })?;
        (found.rows, found.values[0]) = (whole.len(), Some(whole));
    } else {
        records.walk(
            block,
            true,
            #[inline(always)]
            |reader| Ok(found.add(bytes, reader).map(|()| true)?),
        )?;
    }
    if let Some(key) = found.stranger.filter(|_| table.is_sampled && read.len() == schema.len()) {
        return Err(records.failure(block, late_key(bytes, key)));
    }
    let has_escapes = !read.is_empty() && memchr::memchr(b'\\', bytes).is_some();
    scan.batch(found.rows, &mut |column, selection| {
        let (Field { name, ty }, all) = (&schema[column], found.column(column));
        let spans = if selection.is_all() {
            all.into()
        } else {
            selection.indices().map(|row| all[row]).collect()
        };
        let values = Values {
            bytes,
            has_escapes,
            decoder: table.decoder(name),
            is_sampled: table.is_sampled,
        };
        values.decode(spans, ty, scan.spelling(column)).map_err(|stop| records.failure(block, stop))
    })
}
