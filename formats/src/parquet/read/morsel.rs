//! Reads some rows of a row group: filters a window of them, then makes values of what passed.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use skep_types::encoded::{Encoded, EncodedBatch};
use skep_types::{BATCH_ROWS, Batch, Result};

use super::column::{Column, Place};
use super::dictionary::Verdicts;
use super::group::GroupScan;
use super::open_page::Scratch;
use crate::by_id::Deleted;
use crate::filter::Columns;
use crate::selection::Selection;
use crate::{Morsel, kernels};

/// A selective scan filters up to this many rows at a time. The codes of a few columns of them
/// stay in the cache.
const WINDOW_ROWS: usize = 32 << 10;

pub struct ParquetMorsel {
    nominal: Option<Range<usize>>,
    /// The rows that are still to be filtered, last first.
    ranges: Vec<Range<usize>>,
    rows_that_fit: usize,
    most_window_rows: usize,
    window: Window,
    /// The rows of the window that passed and have not been returned.
    passed: Selection,
}

/// The columns of the rows that are being filtered.
struct Window {
    group: Arc<GroupScan>,
    /// The first row, in the group.
    start: usize,
    /// One for each slot.
    columns: Vec<Column>,
    are_loaded: Vec<bool>,
    scratch: Scratch,
}

impl ParquetMorsel {
    pub fn new(group: Arc<GroupScan>, rows: Range<usize>) -> Self {
        let columns =
            Vec::from_iter(group.file.sources.iter().map(|source| Column::new(&source.shape)));
        let are_loaded = vec![false; columns.len()];
        let rows_that_fit = group.rows_that_fit().clamp(1, 1 << 20);
        let most_window_rows = group.rows_in_cache().clamp(2 * BATCH_ROWS, WINDOW_ROWS);
        let window = Window { group, start: 0, columns, are_loaded, scratch: Scratch::default() };
        Self {
            nominal: Some(rows),
            ranges: Vec::new(),
            rows_that_fit,
            most_window_rows,
            window,
            passed: Selection::all(0),
        }
    }

    /// Filters the next window. False if there is none.
    fn advance(&mut self, group: &GroupScan) -> Result<bool> {
        if let Some(nominal) = self.nominal.take() {
            self.ranges =
                group.rows_to_read(nominal).map_err(|error| group.file.file.blame(error))?;
            self.ranges.reverse();
        }
        let Some(range) = self.ranges.pop().filter(|_| !group.is_ruled_out()) else {
            return Ok(false);
        };
        let scan = group.scan();
        scan.format.context.check_cancelled()?;
        // Rows without columns, as `count(*)` reads, take no memory.
        let aim = match scan.columns.is_empty() && !scan.request.offsets {
            true => usize::MAX,
            false => {
                self.most_window_rows.min((BATCH_ROWS as f32 / scan.filter.pass_rate()) as usize)
                    & !63
            }
        };
        let rows = aim.min(self.rows_that_fit).min(range.len());
        self.ranges.extend((rows < range.len()).then_some(range.start + rows..range.end));
        self.window.start = range.start;
        self.window.are_loaded.fill(false);
        let live =
            Deleted::live(group.file.deleted.as_deref(), group.first_row + range.start, rows);
        self.passed = scan.filter.narrow(live, &mut self.window)?;
        if group.file.file.is_remote() && self.passed.count() > 0 {
            let fetched = group.fetch_passed(self.passed.indices().map(|row| range.start + row));
            fetched.map_err(|error| group.file.file.blame(error))?;
        }
        Ok(true)
    }

    /// Makes a batch of the first rows that passed.
    fn materialize(&mut self, group: &GroupScan) -> Result<EncodedBatch> {
        let request = &group.scan().request;
        request.output.iter().try_for_each(|&column| self.window.load(column, &self.passed))?;
        let selection = match self.passed.count() {
            rows if rows <= 2 * BATCH_ROWS || request.output.is_empty() => {
                std::mem::replace(&mut self.passed, Selection::all(0))
            }
            _ => self.passed.split_off_first(BATCH_ROWS),
        };
        let is_sparse = selection.count() < selection.rows() / 16;
        let mut columns = Vec::with_capacity(request.output.len() + 1);
        for &column in &request.output {
            let values = self.window.take_encoded(column, &selection)?;
            columns.push(if is_sparse { without_pages(values) } else { values });
        }
        if request.offsets {
            let first = group.first_row + self.window.start;
            let rows = selection.indices().map(|row| (first + row) as i64);
            columns.push(Encoded::Plain(Arc::new(Int64Array::from_iter_values(rows))));
        }
        Ok(EncodedBatch::new(columns, selection.count()))
    }
}

impl Morsel for ParquetMorsel {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        self.next_encoded()?.map(|batch| batch.to_plain()).transpose()
    }

    fn next_encoded(&mut self) -> Result<Option<EncodedBatch>> {
        let group = self.window.group.clone();
        let (mut parts, mut rows) = (Vec::new(), 0);
        let enough = self.rows_that_fit.min(BATCH_ROWS / 4);
        while rows < enough && (self.passed.count() > 0 || self.advance(&group)?) {
            if self.passed.count() > 0 {
                rows += parts.push_mut(self.materialize(&group)?).rows;
            }
        }
        EncodedBatch::concat(parts)
    }
}

/// Copies a few strings out of the large pages that they would otherwise keep alive.
fn without_pages(values: Encoded) -> Encoded {
    const LARGE: usize = 64 << 10;
    if let Encoded::Plain(array) = &values
        && let Some(strings) = array.as_binary_view_opt()
        && strings.data_buffers().iter().any(|page| page.len() > LARGE)
    {
        return Encoded::Plain(Arc::new(strings.gc()));
    }
    values
}

impl Columns for Window {
    fn load(&mut self, column: usize, selection: &Selection) -> Result<()> {
        let (group, slot) = (&*self.group, self.group.scan().slot(column));
        if std::mem::replace(&mut self.are_loaded[slot], true) {
            return Ok(());
        }
        let (shape, place) = (&group.file.sources[slot].shape, Place { group, slot });
        let loaded =
            self.columns[slot].load(shape, place, self.start, selection, &mut self.scratch);
        loaded.map_err(|error| group.file.file.blame(error))
    }

    fn take(&mut self, column: usize, selection: &Selection) -> Result<ArrayRef> {
        self.take_encoded(column, selection)?.to_array()
    }

    fn take_encoded(&mut self, column: usize, selection: &Selection) -> Result<Encoded> {
        let (group, slot) = (&*self.group, self.group.scan().slot(column));
        let (shape, place) = (&group.file.sources[slot].shape, Place { group, slot });
        let taken = self.columns[slot].take(shape, place, selection, &mut self.scratch);
        taken.map_err(|error| group.file.file.blame(error))
    }

    fn test(&mut self, index: usize, selection: &Selection) -> Option<Selection> {
        let group = &*self.group;
        let predicate = &*group.scan().request.predicates[index];
        let &[column] = predicate.columns() else { return None };
        let slot = group.scan().slot(column);
        let Column::Flat(flat) = &self.columns[slot] else { return None };
        let flat = Some(flat).filter(|flat| flat.is_coded())?;
        let reader = group.reader(slot, 0);
        // Testing a dictionary pays only if it has fewer values than there are rows left to test.
        let rows_left =
            (group.rows() - self.start) as f32 * selection.count() as f32 / selection.rows() as f32;
        let length = reader.dictionary().ok()?.length;
        if group.verdicts[index].get().is_none() && length as f32 > 0.6 * rows_left.max(256.0) {
            return None;
        }
        let judge = || {
            Verdicts::new(predicate, reader.dictionary_values().ok()?, reader.leaf.definition > 0)
        };
        let verdicts = group.verdicts[index].get_or_init(judge).as_ref()?;
        if verdicts.none_pass && reader.chunk.only_codes {
            group.rule_out();
        }
        let passed = kernels::look_up(&verdicts.bitmap, flat.codes(selection, &mut self.scratch));
        Some(Selection::from_bitmap(passed, selection.count()))
    }
}
