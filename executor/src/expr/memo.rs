//! Runs an expression once for each entry of a dictionary that some row has.
//!
//! For the codes `[7, 2, 7]`, `upper` is given the entries 7 and 2. Its results become a dictionary
//! of their own, into which the rows have the codes `[0, 1, 0]`. If the next batch has `[2, 5]`,
//! only entry 5 is computed and added. So an entry that no row has can neither fail nor warn.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::{Array, ArrayRef};
use skep_types::encoded::{Coded, Dictionary, Encoded, EncodedBatch};
use skep_types::{Batch, Result};

use crate::code_map::CodeMap;
use crate::kernels::{batch_bytes, compact};

/// The most that one memo holds.
const MOST_BYTES: usize = 16 << 20;
/// Arrays and structs are copied whenever some are added.
const NESTED_WEIGHT: usize = 16;
/// What an addition is charged, however small. It adds to a list of buffers that is copied.
const ADDITION_BYTES: usize = 8 << 10;

pub type Compute<'a> = &'a dyn Fn(EncodedBatch) -> Result<Encoded>;

/// What all the memos of a statement may hold.
pub struct Allowance {
    held: AtomicUsize,
    most: usize,
}

impl Allowance {
    pub fn new(memory_limit: usize) -> Self {
        Self { held: 0.into(), most: memory_limit / 16 }
    }
}

/// Results, numbered in the order in which they were added.
pub struct Results {
    dictionary: Option<Dictionary>,
    additions: usize,
    bytes: usize,
    /// With those of the index that finds them.
    charged: usize,
    allowance: Arc<Allowance>,
}

impl Results {
    pub fn new(allowance: &Arc<Allowance>) -> Self {
        Self { dictionary: None, additions: 0, bytes: 0, charged: 0, allowance: allowance.clone() }
    }

    pub fn len(&self) -> usize {
        self.dictionary.as_ref().map_or(0, |dictionary| dictionary.values().len())
    }

    pub fn add(&mut self, values: ArrayRef) -> Result<()> {
        let rows = values.len();
        let mut kept = compact(Batch::new(vec![values], rows))?;
        let weight = if kept.columns[0].data_type().is_nested() { NESTED_WEIGHT } else { 1 };
        self.bytes += weight * batch_bytes(&kept);
        self.additions += 1;
        let values = kept.columns.remove(0);
        self.dictionary = Some(match self.dictionary.take() {
            Some(dictionary) => dictionary.extended(&values)?,
            // A constant's own array must not become the origin of other values.
            None => Dictionary::new(values.slice(0, rows)),
        });
        Ok(())
    }

    /// The rows that have the results with these numbers.
    pub fn at(&self, numbers: Vec<u32>) -> Encoded {
        let dictionary = self.dictionary.clone().expect("each number is that of a result");
        Encoded::Coded(Coded { dictionary, codes: numbers.into(), nullable: false })
    }

    /// Whether they must be forgotten. Those of a single batch never are, lest one large result be
    /// made again for each row.
    pub fn are_too_large(&mut self, index_bytes: usize) -> bool {
        self.charge(self.bytes + index_bytes);
        let Allowance { held, most } = &*self.allowance;
        let is_over = self.charged + ADDITION_BYTES * self.additions > MOST_BYTES;
        self.additions > 1 && (is_over || held.load(Relaxed) > *most)
    }

    fn charge(&mut self, bytes: usize) {
        if bytes != self.charged {
            self.allowance.held.fetch_add(bytes.wrapping_sub(self.charged), Relaxed);
            self.charged = bytes;
        }
    }

    pub fn clear(&mut self) {
        (self.dictionary, self.additions, self.bytes) = (None, 0, 0);
        self.charge(0);
    }
}

impl Drop for Results {
    fn drop(&mut self) {
        self.charge(0);
    }
}

pub struct Memo {
    numbers: CodeMap,
    results: Results,
}

impl Memo {
    pub fn new(allowance: &Arc<Allowance>) -> Self {
        Self { numbers: CodeMap::default(), results: Results::new(allowance) }
    }

    /// There are some rows, and `columns` suit a [`CodeMap`].
    pub fn evaluate(
        &mut self,
        columns: &[Encoded],
        rows: usize,
        compute: Compute,
    ) -> Result<Encoded> {
        let Self { numbers, results } = self;
        if !numbers.follow(columns) {
            results.clear();
        }
        let are_constant = columns.iter().all(|column| matches!(column, Encoded::Constant(..)));
        let places = numbers.map(columns, if are_constant { 1 } else { rows }, |entries| {
            let known = results.len() as u32;
            results.add(compute(entries)?.to_array()?)?;
            Ok((known..results.len() as u32).collect())
        })?;
        let values = match results.at(places) {
            Encoded::Coded(coded) if are_constant => {
                Encoded::Constant(coded.dictionary.values().clone(), rows)
            }
            coded => coded,
        };
        if results.are_too_large(numbers.memory()) {
            numbers.clear();
            results.clear();
        }
        Ok(values)
    }
}
