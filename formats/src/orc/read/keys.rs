//! The keys of the rows in a transactional table's file, as far as they are known without decoding.
//!
//! Keys are sorted and unique. So if a stripe of 500 rows has, by its statistics, only write 7 and
//! one bucket, and row numbers from 1000 to 1499, then its row `i` has the number `1000 + i`. That is
//! so for every stripe that an INSERT wrote.

use std::ops::RangeInclusive;
use std::sync::Arc;

use skep_dag::events::Reads;
use skep_types::shortcuts::Shortcut;
use skep_types::{Error, HiveType, Location, Result, Wanted};

use super::past::Past;
use super::source::Source;
use crate::orc::proto::Statistics;
use crate::orc::stream::corrupt;
use crate::orc::table::Orc;
use crate::orc::tail::{DELETES, EVENT_COLUMNS, INSERTS, OrcFile};

/// The three parts of a key, and then the write that made the event.
pub const PARTS: usize = 4;
pub const BUCKET: usize = 1;
pub const NUMBER: usize = 2;
pub const MAKER: usize = 3;

/// The least and the greatest value of each part.
pub type Spans = [RangeInclusive<i64>; PARTS];

pub const UNKNOWN: Spans = [const { i64::MIN..=i64::MAX }; PARTS];

pub struct FileKeys {
    pub past: Arc<Past>,
    /// One for each part. A plain file has none.
    pub sources: Vec<Source>,
    /// By index.
    pub stripes: Vec<StripeKeys>,
}

pub struct StripeKeys {
    pub spans: Spans,
    pub parts: [Values; PARTS],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Values {
    Same(i64),
    /// From this one on.
    Running(i64),
    Stored,
}

impl FileKeys {
    /// `None` if all of the file's rows count, and their keys are not `wanted`.
    pub fn new(
        (format, past): (&Orc, &Arc<Past>),
        (file, path): (&OrcFile, &Location),
        wanted: bool,
    ) -> Result<Option<Self>> {
        let history = &past.history;
        let is_needed = wanted || !history.deletions.is_empty();
        if file.footer.rows == 0 || !(is_needed || file.has_events()) {
            return Ok(None);
        } else if !file.has_events() {
            let ([write, bucket, mut next], mut stripes) = (past.first_key(format, path)?, vec![]);
            for rows in file.footer.stripes.iter().map(|stripe| stripe.rows) {
                let numbers = next..=next + (rows as i64 - 1).max(0);
                // Its folder has been chosen for a write that is seen, and every snapshot sees 0.
                stripes
                    .push(StripeKeys::new([write..=write, bucket..=bucket, numbers, 0..=0], rows));
                next += rows as i64;
            }
            return Ok(Some(Self { past: past.clone(), sources: Vec::new(), stripes }));
        }
        let sources = (1..=PARTS).map(|at| source(file, at)).collect::<Result<Vec<_>>>()?;
        let whole = |id: usize| file.footer.statistics.get(id);
        check_operations(span(whole(file.columns[0].id), file.footer.rows), history.reads, path)?;
        let mut keys = Self { past: past.clone(), sources, stripes: Vec::new() };
        let makers = keys.spans(file.footer.rows, |id| Ok(whole(id)))?[MAKER].clone();
        if !is_needed && history.visible.has_all(makers) {
            return Ok(None);
        }
        let count = file.footer.stripes.len();
        let metadata = (count > 1).then(|| file.metadata()).transpose()?.unwrap_or_default();
        for (index, stripe) in file.footer.stripes.iter().enumerate() {
            let own = |id: usize| match count {
                1 => whole(id),
                _ if metadata.stripes.len() == count => metadata.stripes[index].columns.get(id),
                _ => None,
            };
            let spans = keys.spans(stripe.rows, |id| Ok(own(id)))?;
            keys.stripes.push(StripeKeys::new(spans, stripe.rows));
        }
        Ok(Some(keys))
    }

    /// Those of so many rows, given their statistics by the id of a column.
    pub fn spans<'a>(
        &self,
        rows: u64,
        statistics: impl Fn(usize) -> Result<Option<&'a Statistics>>,
    ) -> Result<Spans> {
        let mut spans = UNKNOWN;
        let ids = self.sources.iter().filter_map(|source| source.id);
        for (own, id) in spans.iter_mut().zip(ids).filter(|_| Shortcut::KeyStatistics.is_on()) {
            *own = span(statistics(id)?, rows).unwrap_or(own.clone());
        }
        Ok(spans)
    }
}

impl StripeKeys {
    fn new(spans: Spans, rows: u64) -> Self {
        let same = |span: &RangeInclusive<i64>| match span.start() == span.end() {
            true => Values::Same(*span.start()),
            false => Values::Stored,
        };
        let (mut parts, numbers) = (spans.each_ref().map(same), &spans[NUMBER]);
        let is_dense = numbers.end().abs_diff(*numbers.start()) == rows.wrapping_sub(1);
        parts[NUMBER] = match is_dense && !parts[..NUMBER].contains(&Values::Stored) {
            true => Values::Running(*numbers.start()),
            false => Values::Stored,
        };
        Self { spans, parts }
    }

    /// Where a file may delete one row twice, the numbers' bounds say nothing of their order.
    pub fn values(&self, part: usize, reads: Reads) -> Values {
        if part == NUMBER && reads == Reads::Deletions { Values::Stored } else { self.parts[part] }
    }
}

fn source(file: &OrcFile, at: usize) -> Result<Source> {
    let ty = if at == 1 + BUCKET { HiveType::Int } else { HiveType::BigInt };
    if file.columns[at].ty != ty {
        return Err(corrupt("the columns of its events have other types than Hive's"));
    }
    Source::matching(Some(&file.columns[at]), &ty, EVENT_COLUMNS[at], &Wanted::All)
}

fn span(statistics: Option<&Statistics>, rows: u64) -> Option<RangeInclusive<i64>> {
    let known = statistics.filter(|known| known.values == Some(rows))?.integers.as_ref()?;
    Some(known.min?..=known.max?).filter(|span| !span.is_empty())
}

/// Before version 3, Hive put updates and deletions among the insertions. Only a base of that time,
/// which has the last event of each row, is read as those of today are.
fn check_operations(
    span: Option<RangeInclusive<i64>>,
    reads: Reads,
    path: &Location,
) -> Result<()> {
    let (inserts, deletes) = (i64::from(INSERTS), i64::from(DELETES));
    let folder = path.parent().unwrap_or_default();
    let is_base = folder.file_name().is_some_and(|n| n.as_encoded_bytes().starts_with(b"base_"));
    let is_usual = span.is_none_or(|span| match reads {
        Reads::Deletions => span == (deletes..=deletes),
        Reads::Rows => *span.end() == inserts || (is_base && *span.end() < deletes),
    });
    let feature = "the updates and deletions of Hive 2; have Hive 2 do a major compaction first";
    if is_usual { Ok(()) } else { Err(Error::unsupported(feature)) }
}
