//! Finds out whether a plain column has few values, and then runs a costly operation once for each.
//!
//! A text file has no dictionaries, and `substr(time, 1, 10)` has few values where `time` has many.
//! So an operation is timed now and then. If it is costly, its argument goes through a hash table
//! for as long as the time that this saves, or will save once the table is full, is more than it
//! takes. Otherwise the search rests, and longer each time.

use std::sync::Arc;
use std::time::Instant;

use arrow::array::{Array, ArrayRef};
use skep_types::Result;
use skep_types::encoded::{Encoded, EncodedBatch};

use super::memo::{Allowance, Compute, Results};
use crate::code_map::CodeMap;
use crate::groups::GroupTable;
use crate::kernels::gather;
use crate::keys::Key;

/// In nanoseconds for a row. No hash table is faster.
const LEAST_COST: f32 = 8.0;
/// What making the results plain again is taken to cost.
const GATHER_COST: f32 = 1.5;
/// Fewer rows than this are not timed.
const LEAST_ROWS: usize = 16;
/// How many rows a judgement is based on.
const JUDGED_ROWS: usize = 2048;
/// A larger table would miss the cache.
const MOST_VALUES: usize = 1 << 16;
const REST_ROWS: usize = 1 << 17;

pub struct Search {
    /// While it is searching.
    table: Option<GroupTable>,
    results: Results,
    /// Tells when the other arguments change.
    constants: CodeMap,
    /// The operation's nanoseconds for one value.
    cost: f32,
    resting_rows: usize,
    rests: u32,
    tally: Tally,
    /// Whether the last judgement went against it. One may be due to a pause of the thread.
    is_warned: bool,
}

#[derive(Default)]
struct Tally {
    rows: usize,
    fresh: usize,
    /// Apart from the operation itself.
    nanos: f32,
}

impl Search {
    pub fn new(allowance: &Arc<Allowance>) -> Self {
        Self {
            table: None,
            results: Results::new(allowance),
            constants: CodeMap::default(),
            cost: 0.0,
            resting_rows: 0,
            rests: 0,
            tally: Tally::default(),
            is_warned: false,
        }
    }

    /// The only argument that is not constant, if its equal keys are equal values. Those of
    /// floating-point numbers are not: `0.0` and `-0.0` print differently.
    pub fn subject(args: &[Encoded]) -> Option<(usize, ArrayRef)> {
        let mut varying =
            args.iter().enumerate().filter(|(_, a)| !matches!(a, Encoded::Constant(..)));
        let (Some((place, Encoded::Plain(values))), None) = (varying.next(), varying.next()) else {
            return None;
        };
        let ty = values.data_type();
        (values.len() >= LEAST_ROWS && !ty.is_nested() && !ty.is_floating())
            .then(|| (place, values.clone()))
    }

    pub fn evaluate(
        &mut self,
        args: EncodedBatch,
        subject: (usize, ArrayRef),
        compute: Compute,
    ) -> Result<Encoded> {
        let rows = args.rows;
        if self.table.is_some() {
            return self.look_up(&args, subject, compute).inspect_err(|_| self.rest());
        }
        if self.resting_rows > 0 {
            self.resting_rows = self.resting_rows.saturating_sub(rows);
            return compute(args);
        }
        let start = Instant::now();
        let values = compute(args)?;
        self.cost = start.elapsed().as_nanos() as f32 / rows as f32;
        if self.cost > LEAST_COST {
            self.begin()
        } else {
            self.rest()
        }
        Ok(values)
    }

    fn begin(&mut self) {
        self.table = Some(GroupTable::new(4 * MOST_VALUES));
        self.results.clear();
    }

    fn rest(&mut self) {
        (self.table, self.tally, self.is_warned) = (None, Tally::default(), false);
        self.results.clear();
        self.resting_rows = REST_ROWS << self.rests.min(6);
        self.rests += 1;
    }

    fn look_up(
        &mut self,
        args: &EncodedBatch,
        (place, subject): (usize, ArrayRef),
        compute: Compute,
    ) -> Result<Encoded> {
        let start = Instant::now();
        let mut constants = args.columns.clone();
        constants.remove(place);
        if !self.constants.follow(&constants) {
            self.begin();
        }
        let (table, known) = (self.table.as_mut().expect("it is searching"), self.results.len());
        let numbers = table.assign(&[Key::new(&subject)?], args.rows);
        let (mut fresh, table_bytes) = (vec![0; table.len() - known], table.memory());
        let mut computing = 0.0;
        if !fresh.is_empty() {
            for (&number, row) in numbers.iter().zip(0..).filter(|(n, _)| **n as usize >= known) {
                fresh[number as usize - known] = row;
            }
            let mut entries = args.slice(0, fresh.len());
            entries.columns[place] = Encoded::Plain(gather(&subject, &fresh)?);
            let start = Instant::now();
            let values = compute(entries)?.to_array()?;
            computing = start.elapsed().as_nanos() as f32;
            if fresh.len() >= JUDGED_ROWS / 8 {
                self.cost = self.cost.min(computing / fresh.len() as f32);
            }
            self.results.add(values)?;
        }
        let values = self.results.at(numbers);
        self.tally.rows += args.rows;
        self.tally.fresh += fresh.len();
        self.tally.nanos += start.elapsed().as_nanos() as f32 - computing;
        let is_full = self.results.are_too_large(table_bytes) || self.results.len() > MOST_VALUES;
        if is_full || self.tally.rows >= JUDGED_ROWS {
            self.judge(is_full);
        }
        Ok(values)
    }

    fn judge(&mut self, is_full: bool) {
        let Tally { rows, fresh, nanos } = std::mem::take(&mut self.tally);
        let mut hit_rate = 1.0 - fresh as f32 / rows as f32;
        if !is_full {
            // Hits grow with the table.
            let size = self.results.len() - fresh.min(self.results.len()) / 2;
            hit_rate = (hit_rate * MOST_VALUES as f32 / size as f32).min(1.0);
        }
        let saved = hit_rate * self.cost;
        let pays = saved > nanos / rows as f32 + GATHER_COST;
        let was_warned = std::mem::replace(&mut self.is_warned, !pays);
        if !pays && (was_warned || is_full || saved < LEAST_COST) {
            self.rest();
        } else if is_full {
            self.begin();
        }
    }
}
