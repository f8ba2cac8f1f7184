//! Build rows, each with two numbers, among which those within two limits are found.
//!
//! The rows of a slot are sorted by their first number, so a binary search finds where the
//! candidates end. The running minimum of the second numbers tells where they begin. Between the
//! two, the minima of blocks of rows skip what cannot match.
//!
//! The intervals `[1, 3] [4, 9] [5, 6] [8, 8]` have their starts as first numbers and their negated
//! ends as second ones. For the point 7 the limits are 7 and -7. The candidates end before `[8, 8]`,
//! begin at `[4, 9]`, where the minimum falls to -9, and `[5, 6]` is passed over.

use std::hint::select_unpredictable;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use skep_types::BATCH_ROWS;

use crate::join::table::Pairs;
use crate::stripes;

/// A block has two to this power rows, or smaller blocks.
const BLOCK_BITS: usize = 4;
/// So many binary searches advance together, so that their reads overlap.
const SEARCHES_AT_ONCE: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub slot: u32,
    pub first: i64,
    pub row: u32,
}

pub struct SortedRows {
    /// Where each slot's rows start, and then the end.
    starts: Vec<u32>,
    rows: Vec<u32>,
    firsts: Vec<i64>,
    /// The second numbers, then the minimum of each block of them, and so on. Empty without any.
    minima: Vec<Vec<i64>>,
    /// The least second number so far in each slot.
    running: Vec<i64>,
    /// For a join that only marks rows: from each place, all before this other one are marked.
    jumps: OnceLock<Vec<AtomicU32>>,
}

/// A probe row, and the places where its matches may be.
#[derive(Clone, Copy)]
pub struct Span {
    row: u32,
    start: u32,
    end: u32,
    limits: [i64; 2],
}

/// Which of the pairs a join needs.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    All,
    /// None for the probe rows that have matched.
    OnePerProbeRow(&'a [bool]),
    /// None for the build rows that have matched.
    OnePerBuildRow(&'a [AtomicBool]),
}

impl SortedRows {
    /// `seconds` has a number for each row of the build side.
    pub fn new(mut entries: Vec<Entry>, seconds: Option<&[i64]>, threads: usize) -> Self {
        sort(&mut entries, threads);
        let mut starts = Vec::new();
        for (entry, place) in entries.iter().zip(0..) {
            starts.resize(entry.slot as usize + 1, place);
        }
        starts.push(entries.len() as u32);
        let (rows, firsts): (Vec<u32>, _) = entries.into_iter().map(|e| (e.row, e.first)).unzip();
        let seconds = seconds.map(|all| crate::kernels::gather_values(all, &rows));
        let mut running = seconds.clone().unwrap_or_default();
        for slot in starts.windows(2).filter(|_| seconds.is_some()) {
            running[slot[0] as usize..slot[1] as usize].iter_mut().fold(i64::MAX, |least, own| {
                *own = least.min(*own);
                *own
            });
        }
        let minima = std::iter::successors(seconds, |below| {
            let blocks = below.chunks(1 << BLOCK_BITS).filter_map(|block| block.iter().min());
            (below.len() > 1).then(|| blocks.copied().collect())
        });
        Self { starts, rows, firsts, minima: minima.collect(), running, jumps: OnceLock::new() }
    }

    /// All of a slot's rows, if it has any.
    pub fn span(&self, row: u32, slot: u32, limits: [i64; 2]) -> Option<Span> {
        let &[start, end] = self.starts.get(slot as usize..)?.first_chunk()?;
        (start < end).then_some(Span { row, start, end, limits })
    }

    pub fn search(&self, mut spans: Vec<Span>) -> Matches<'_> {
        spans.chunks_mut(SEARCHES_AT_ONCE).for_each(|spans| self.find_ends(spans));
        if !self.minima.is_empty() {
            spans.iter_mut().for_each(|span| self.find_start(span));
        }
        Matches { index: self, next: spans.len(), spans, quota: 0 }
    }

    fn find_ends(&self, spans: &mut [Span]) {
        let mut lengths = [0; SEARCHES_AT_ONCE];
        for (span, length) in spans.iter_mut().zip(&mut lengths) {
            (*length, span.end) = (span.end - span.start, span.start);
        }
        let mut longest = lengths.into_iter().max().unwrap_or(0);
        while longest > 1 {
            for (span, length) in spans.iter_mut().zip(&mut lengths) {
                let middle = span.end + *length / 2;
                let is_within = self.firsts[middle as usize] <= span.limits[0];
                span.end = select_unpredictable(is_within, middle, span.end);
                *length -= *length / 2;
            }
            longest -= longest / 2;
        }
        for span in spans {
            span.end += u32::from(self.firsts[span.end as usize] <= span.limits[0]);
        }
    }

    /// It searches back from the end, which is usually near.
    fn find_start(&self, span: &mut Span) {
        let (running, limit) =
            (&self.running[span.start as usize..span.end as usize], span.limits[1]);
        let mut width = 1;
        while width < running.len() && running[running.len() - 1 - width] <= limit {
            width *= 2;
        }
        let near = running.len().saturating_sub(width);
        span.start += (near + running[near..].partition_point(|least| *least > limit)) as u32;
    }

    /// Moves up to `most` matches from `span` to `found`.
    #[inline]
    fn take(&self, span: &mut Span, most: usize, wanted: Wanted, found: &mut Vec<u32>) {
        let (mut place, end, full) = (span.start as usize, span.end as usize, found.len() + most);
        let seconds = self.minima.first();
        while place < end && found.len() < full {
            if seconds.is_some_and(|seconds| seconds[place] > span.limits[1]) {
                place += self.block_above(place, span.limits[1]);
            } else if let Wanted::OnePerBuildRow(marks) = wanted
                && marks[self.rows[place] as usize].load(Relaxed)
            {
                place = self.first_unmarked(place, end, marks);
            } else {
                found.push(self.rows[place]);
                place += 1;
            }
        }
        span.start = place.min(end) as u32;
    }

    /// The size of the largest block that starts at `place` and has no second number within `limit`.
    fn block_above(&self, place: usize, limit: i64) -> usize {
        let levels = self.minima.iter().zip((0..).step_by(BLOCK_BITS));
        let above = levels.take_while(|(minima, bits)| {
            place.trailing_zeros() >= *bits && minima[place >> bits] > limit
        });
        above.last().map_or(1, |(_, bits)| 1 << bits)
    }

    /// Threads may undo each other's jumps, but each that they write is true.
    fn first_unmarked(&self, from: usize, end: usize, marks: &[AtomicBool]) -> usize {
        let jumps = self.jumps.get_or_init(|| self.rows.iter().map(|_| 0.into()).collect());
        let after = |place: usize| (jumps[place].load(Relaxed) as usize).max(place + 1);
        let mut first = from;
        while first < end && marks[self.rows[first] as usize].load(Relaxed) {
            first = after(first);
        }
        let mut place = from;
        while after(place) < first {
            let next = after(place);
            jumps[place].store(first as u32, Relaxed);
            place = next.min(first - 1);
        }
        first
    }
}

/// The entries are split at their medians until each thread has a part.
fn sort(entries: &mut [Entry], threads: usize) {
    if entries.is_sorted() {
        return;
    }
    let mut parts = vec![entries];
    while parts.len() < threads {
        let halves = stripes::map(threads, parts.into_iter(), |part| {
            let (before, _, after) = part.select_nth_unstable(part.len() / 2);
            [before, after]
        });
        parts = halves.into_iter().flatten().collect();
    }
    stripes::map(threads, parts.into_iter(), |part| part.sort_unstable());
}

/// The pairs that a batch of probe rows has left.
pub struct Matches<'a> {
    index: &'a SortedRows,
    spans: Vec<Span>,
    next: usize,
    /// Where one match will do, each round tries this many candidates of every probe row.
    quota: usize,
}

impl Matches<'_> {
    /// About a batch of them, or none. [`Wanted::All`] come in the order of their probe rows.
    pub fn next_pairs(&mut self, wanted: Wanted) -> Pairs {
        let mut pairs = Pairs::default();
        while pairs.build.len() < BATCH_ROWS {
            if self.next == self.spans.len()
                && !(pairs.build.is_empty() && self.begin_round(wanted))
            {
                break;
            }
            let span = &mut self.spans[self.next];
            let by_rounds = matches!(wanted, Wanted::OnePerProbeRow(_));
            let most = if by_rounds { self.quota } else { BATCH_ROWS };
            self.index.take(span, most, wanted, &mut pairs.build);
            pairs.probe.resize(pairs.build.len(), span.row);
            self.next += usize::from(by_rounds || span.start == span.end);
        }
        pairs
    }

    /// Tells whether any probe row is left.
    fn begin_round(&mut self, wanted: Wanted) -> bool {
        let is_settled = |row| matches!(wanted, Wanted::OnePerProbeRow(matched) if matched[row]);
        self.spans.retain(|span| span.start < span.end && !is_settled(span.row as usize));
        (self.next, self.quota) = (0, (4 * self.quota).clamp(1, BATCH_ROWS));
        !self.spans.is_empty()
    }
}
