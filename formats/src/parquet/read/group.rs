//! One row group of a scan, shared by the morsels that it is cut into.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use skep_store::Held;
use skep_types::Result;

use super::chunk::{ChunkReader, Shared};
use super::dictionary::Verdicts;
use super::prune::{bloom_excludes, failing_pages};
use super::scan::{FileScan, MORSEL_ROWS, Scan};
use crate::Predicate;

/// About how much a thread decodes at a time, at most, however wide the rows are.
const WINDOW_BYTES: usize = 8 << 20;
const CACHED_BYTES: usize = 512 << 10;

pub struct GroupScan {
    pub file: Arc<FileScan>,
    pub index: usize,
    /// The number of its first row in the file.
    pub first_row: usize,
    /// For each slot, one for each of its leaves.
    chunks: Vec<Vec<Shared>>,
    /// For each predicate, once it has been applied to the dictionary of its column.
    pub verdicts: Vec<OnceLock<Option<Verdicts>>>,
    candidates: OnceLock<Result<Vec<Range<usize>>>>,
    ruled_out: AtomicBool,
    pub fetched: Fetched,
}

impl GroupScan {
    pub fn new(file: Arc<FileScan>, index: usize, first_row: usize) -> Self {
        let shared = |leaves: usize| (0..leaves).map(|_| Shared::default()).collect();
        Self {
            chunks: file.sources.iter().map(|source| shared(source.leaves.len())).collect(),
            verdicts: file.scan.request.predicates.iter().map(|_| OnceLock::new()).collect(),
            candidates: OnceLock::new(),
            ruled_out: AtomicBool::new(false),
            fetched: Fetched::default(),
            file,
            index,
            first_row,
        }
    }

    pub fn scan(&self) -> &Scan {
        &self.file.scan
    }

    pub fn rows(&self) -> usize {
        self.file.footer.groups[self.index].rows
    }

    /// `leaf` is a position among the leaves of the slot's source.
    pub fn reader(&self, slot: usize, leaf: usize) -> ChunkReader<'_> {
        let FileScan { scan, file, footer, sources, .. } = &*self.file;
        let ty = &sources[slot].leaves[leaf];
        ChunkReader {
            file,
            chunk: &footer.groups[self.index].chunks[ty.index],
            leaf: &footer.schema.leaves[ty.index],
            ty,
            shared: &self.chunks[slot][leaf],
            context: &scan.format.context,
        }
    }

    pub fn leaves(&self, slot: usize) -> impl Iterator<Item = ChunkReader<'_>> {
        (0..self.chunks[slot].len()).map(move |leaf| self.reader(slot, leaf))
    }

    pub fn readers(&self) -> impl Iterator<Item = ChunkReader<'_>> {
        (0..self.chunks.len()).flat_map(|slot| self.leaves(slot))
    }

    /// Whether several threads can read it faster than one. Without an index, the rows of a list
    /// can only be found by reading those before them.
    pub fn is_divisible(&self) -> bool {
        self.readers().next().is_some()
            && self.readers().all(|r| r.leaf.repetition == 0 || r.chunk.has_offset_index())
    }

    /// Where to end a morsel of about these rows. Two threads would both decompress a page that
    /// was cut, so it is the end of a page of the largest column, if one is near.
    pub fn cut_near(&self, rows: Range<usize>) -> usize {
        let indexed = |r: &ChunkReader| r.leaf.repetition == 0 && r.chunk.has_offset_index();
        let largest = self.readers().max_by_key(|reader| reader.chunk.decompressed_bytes);
        let largest = largest.filter(|reader| indexed(reader) && !reader.file.is_remote());
        let Some(Ok(pages)) = largest.map(|reader| reader.pages()) else { return rows.end };
        let ends = pages.data.iter().map(|page| page.entries.end);
        let near =
            ends.filter(|&end| end > rows.start && end <= self.rows().min(rows.end + rows.len()));
        near.min_by_key(|end| end.abs_diff(rows.end)).unwrap_or(rows.end)
    }

    /// The most rows of which [`WINDOW_BYTES`] hold all the columns.
    pub fn rows_that_fit(&self) -> usize {
        let row_bytes = self.readers().map(|ChunkReader { chunk, .. }| {
            (chunk.decompressed_bytes as f64 + 16.0 * chunk.entries as f64) / self.rows() as f64
        });
        (WINDOW_BYTES as f64 / row_bytes.sum::<f64>().max(1.0)).ceil() as usize
    }

    /// The most rows whose values, other than codes, stay in the cache while they are filtered.
    pub fn rows_in_cache(&self) -> usize {
        let plain = self.readers().filter(|reader| !reader.chunk.only_codes);
        let bytes = plain.map(|reader| reader.chunk.decompressed_bytes as f64).sum::<f64>();
        (CACHED_BYTES as f64 * self.rows() as f64 / bytes.max(1.0)) as usize
    }

    /// The flat columns, with their positions in the schema.
    fn flat_readers(&self) -> impl Iterator<Item = (usize, ChunkReader<'_>)> {
        let flat = (0..self.chunks.len()).filter(|&slot| self.file.sources[slot].flat().is_some());
        flat.map(|slot| (self.scan().columns[slot], self.reader(slot, 0)))
    }

    /// The rows that the morsel for about the rows `nominal` must read.
    pub fn rows_to_read(&self, nominal: Range<usize>) -> Result<Vec<Range<usize>>> {
        if self.file.file.is_remote() {
            self.fetch()?;
        }
        let candidates = self.candidates()?;
        if candidates.is_empty() {
            return Ok(Vec::new());
        }
        let (start, end) = (self.border_near(nominal.start)?, self.border_near(nominal.end)?);
        let within = candidates.iter().map(|rows| rows.start.max(start)..rows.end.min(end));
        Ok(within.filter(|rows| !rows.is_empty()).collect())
    }

    pub fn candidates(&self) -> Result<&[Range<usize>]> {
        self.candidates.get_or_init(|| self.find_candidates()).as_deref().map_err(Clone::clone)
    }

    /// Morsels meet where pages of the largest column do, so that none is decompressed twice.
    fn border_near(&self, row: usize) -> Result<usize> {
        if row == 0 || row == self.rows() {
            return Ok(row);
        }
        // Without an index, a remote chunk's pages are found only by fetching it.
        let is_at_hand = |r: &ChunkReader| !r.file.is_remote() || r.chunk.has_offset_index();
        let readers = self.readers().filter(|r| r.leaf.repetition == 0 && is_at_hand(r));
        let Some(reader) = readers.max_by_key(|reader| reader.chunk.stored_bytes) else {
            return Ok(row);
        };
        let page = &reader.pages()?.find(row).entries;
        Ok(match row - page.start < page.end - row {
            _ if page.len() > 2 * MORSEL_ROWS.1 => row,
            true => page.start,
            false => page.end,
        })
    }

    /// The rows that Bloom filters and page indexes do not rule out, in order.
    fn find_candidates(&self) -> Result<Vec<Range<usize>>> {
        let scan = self.scan();
        let mut failing = Vec::new();
        for (column, reader) in self.flat_readers() {
            let all = scan.request.predicates.iter().map(AsRef::as_ref);
            let predicates: Vec<&dyn Predicate> = all.filter(|p| p.columns() == [column]).collect();
            for &predicate in &predicates {
                if bloom_excludes(&reader, predicate)? {
                    scan.counts.groups_by_bloom.fetch_add(1, Ordering::Relaxed);
                    return Ok(Vec::new());
                }
            }
            if !predicates.is_empty() {
                failing.extend(failing_pages(&reader, &predicates)?);
            }
        }
        failing.sort_unstable_by_key(|rows| rows.start);
        failing.push(self.rows()..self.rows());
        let (mut candidates, mut start) = (Vec::new(), 0);
        for rows in failing {
            candidates.extend((start < rows.start).then_some(start..rows.start));
            start = start.max(rows.end);
        }
        let kept: usize = candidates.iter().map(Range::len).sum();
        scan.counts.rows_by_page_index.fetch_add(self.rows() - kept, Ordering::Relaxed);
        Ok(candidates)
    }

    /// Records that no value of a dictionary passes, in a chunk that has only codes.
    pub fn rule_out(&self) {
        if !self.ruled_out.swap(true, Ordering::Relaxed) {
            self.scan().counts.groups_by_dictionary.fetch_add(1, Ordering::Relaxed);
        }
    }

    pub fn is_ruled_out(&self) -> bool {
        self.ruled_out.load(Ordering::Relaxed)
    }

    /// Decodes other dictionaries instead of waiting for the thread that is decoding this one.
    pub fn help_while_busy(&self, wanted: &ChunkReader) {
        let mut unclaimed =
            self.flat_readers().filter(|(_, reader)| !reader.dictionary_is_claimed());
        // A remote dictionary may not be needed at all.
        while wanted.dictionary_is_busy()
            && !wanted.file.is_remote()
            && let Some((_, reader)) = unclaimed.next()
        {
            // An error is kept for whoever needs that dictionary.
            let _ = reader.dictionary();
        }
    }
}

#[derive(Default)]
pub struct Fetched {
    /// What the scan needs before it knows which rows pass, and whether that is all.
    pub(super) plan: OnceLock<Result<(Vec<Range<u64>>, bool)>>,
    pub(super) begun: OnceLock<()>,
    pub(super) held: Mutex<Vec<Held>>,
}
