//! One stripe of a scan, shared by the morsels that it is cut into.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::array::ArrayRef;
use skep_store::Held;
use skep_types::{Error, QueryContext, Result, time};

use super::scan::{FileScan, Scan};
use crate::orc::clock::Clock;
use crate::orc::proto::{Encoding, RowGroup, RowIndex, StreamKind, Stripe, StripeFooter};
use crate::orc::stream::{Stream, corrupt};
use crate::orc::tail::OrcFile;
use crate::warm::WarmChunk;

/// Where a stripe's streams are, and how they are encoded.
pub struct Layout {
    /// By id.
    pub columns: Vec<StoredColumn>,
    time_zone: String,
}

#[derive(Default)]
pub struct StoredColumn {
    /// By kind.
    pub streams: [Range<u64>; StreamKind::RowIndex as usize + 1],
    pub encoding: Encoding,
    index: OnceLock<Result<RowIndex>>,
    /// In the table's type.
    pub dictionary: OnceLock<Result<ArrayRef>>,
}

impl StoredColumn {
    /// Empty if the stream was left out.
    pub fn stream(&self, kind: StreamKind) -> Range<u64> {
        self.streams[kind as usize].clone()
    }
}

impl Layout {
    pub fn read(file: &OrcFile, stripe: &Stripe) -> Result<Self> {
        let end = stripe.offset + stripe.index_length + stripe.data_length;
        let footer: StripeFooter =
            file.stream(end..end + stripe.footer_length).message("the footer of a stripe")?;
        let malformed = || corrupt("the footer of a stripe does not agree with the file's");
        let encodings = footer.encodings.get(..file.footer.types.len()).ok_or_else(malformed)?;
        let column = |&encoding| StoredColumn { encoding, ..StoredColumn::default() };
        let mut columns: Vec<_> = encodings.iter().map(column).collect();
        let mut start = stripe.offset;
        for stream in &footer.streams {
            let next = start.checked_add(stream.length).filter(|&next| next <= end);
            let next = next.ok_or_else(malformed)?;
            let column = columns.get_mut(stream.column as usize).ok_or_else(malformed)?;
            if let Some(range) = column.streams.get_mut(stream.kind as usize) {
                *range = start..next;
            }
            start = next;
        }
        Ok(Self { columns, time_zone: footer.time_zone })
    }

    /// Old files do not name their zone, and Hive takes it to be its own.
    pub fn clock(&self, context: &QueryContext) -> Result<Clock> {
        let name = &self.time_zone;
        let zone = if name.is_empty() { Some(context.time_zone.clone()) } else { time::zone(name) };
        let unknown = || Error::execution(format!("its writer's time zone, {name}, is unknown"));
        zone.map(Clock::new).ok_or_else(unknown)
    }
}

pub struct StripeScan {
    pub file: Arc<FileScan>,
    pub index: usize,
    /// The number of its first row in the file.
    pub first_row: u64,
    layout: OnceLock<Result<Layout>>,
    /// For each predicate that has been applied to the dictionary of its column, a bit for each
    /// value and then one for NULL.
    pub verdicts: Vec<OnceLock<Option<Vec<u64>>>>,
    pub fetched: Fetched,
    /// One for each slot.
    pub warm: Vec<WarmChunk>,
}

impl StripeScan {
    pub fn new(file: Arc<FileScan>, index: usize, first_row: u64) -> Self {
        let verdicts = file.scan.request.predicates.iter().map(|_| OnceLock::new()).collect();
        Self {
            warm: file.sources.iter().map(|_| WarmChunk::default()).collect(),
            file,
            index,
            first_row,
            layout: OnceLock::new(),
            verdicts,
            fetched: Fetched::default(),
        }
    }

    pub fn scan(&self) -> &Scan {
        &self.file.scan
    }

    pub fn context(&self) -> &QueryContext {
        &self.scan().format.context
    }

    fn stripe(&self) -> &Stripe {
        &self.file.file.footer.stripes[self.index]
    }

    pub fn rows(&self) -> usize {
        self.stripe().rows as usize
    }

    pub fn stored_row_bytes(&self) -> usize {
        (self.stripe().data_length / self.stripe().rows) as usize
    }

    /// The rows of a row group, if there is an index.
    pub fn stride(&self) -> Option<usize> {
        let stride = self.file.file.footer.stride as usize;
        (stride > 0 && self.stripe().index_length > 0).then_some(stride)
    }

    pub fn layout(&self) -> Result<&Layout> {
        let layout = self.layout.get_or_init(|| Layout::read(&self.file.file, self.stripe()));
        layout.as_ref().map_err(Clone::clone)
    }

    pub fn stream(&self, column: &StoredColumn, kind: StreamKind) -> Stream {
        self.file.file.stream(column.stream(kind))
    }

    /// What the index of the column `id` says of a row group, if it has one.
    pub fn group(&self, id: usize, group: usize) -> Result<Option<&RowGroup>> {
        let column = &self.layout()?.columns[id];
        let read = || self.stream(column, StreamKind::RowIndex).message("a row index");
        let groups = &column.index.get_or_init(read).as_ref().map_err(Clone::clone)?.groups;
        let expected = self.stride().map(|stride| self.rows().div_ceil(stride));
        Ok(groups.get(group).filter(|_| Some(groups.len()) == expected))
    }

    /// Those of some whole row groups that statistics do not rule out.
    pub fn rows_to_read(&self, rows: Range<usize>) -> Result<Vec<Range<usize>>> {
        if self.file.file.input().is_remote() {
            self.fetch()?;
        }
        self.passing_rows(rows, |passes| self.scan().groups.note(passes))
    }

    /// `note` hears whether each row group passes, and hands that back.
    pub fn passing_rows(
        &self,
        rows: Range<usize>,
        note: impl Fn(bool) -> bool,
    ) -> Result<Vec<Range<usize>>> {
        let is_filtered = !self.scan().request.predicates.is_empty();
        let Some(stride) = self.stride().filter(|&stride| is_filtered && stride < self.rows())
        else {
            return Ok(vec![rows]);
        };
        // An index that agrees with the number of rows shows that it is not absurd.
        let mut ids = self.file.sources.iter().filter_map(|source| source.id);
        if ids.next().map(|id| self.group(id, 0)).transpose()?.flatten().is_none() {
            return Ok(vec![rows]);
        }
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for start in rows.clone().step_by(stride) {
            let statistics = |id| {
                Ok(self.group(id, start / stride)?.and_then(|group| group.statistics.as_ref()))
            };
            if note(self.file.may_pass(stride.min(self.rows() - start) as u64, &statistics)?) {
                let first =
                    ranges.pop_if(|last| last.end == start).map_or(start, |last| last.start);
                ranges.push(first..rows.end.min(start + stride));
            }
        }
        Ok(ranges)
    }
}

#[derive(Default)]
pub struct Fetched {
    pub(super) plan: OnceLock<Result<(Held, Vec<Range<u64>>)>>,
    pub(super) streams: OnceLock<Held>,
}
