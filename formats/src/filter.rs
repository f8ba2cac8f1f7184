//! Applies a scan's predicates, in the order that has proved cheapest so far.

use std::sync::Arc;
use std::time::Instant;

use arrow::array::ArrayRef;
use parking_lot::Mutex;
use skep_types::Result;
use skep_types::encoded::Encoded;
use skep_types::shortcuts::Shortcut;

use crate::Predicate;
use crate::selection::Selection;

/// What dropping a row in the scan saves the operators after it, in nanoseconds.
const WORTH_OF_A_ROW: f32 = 8.0;
/// How many rows an optional predicate is given to prove itself.
const TRIAL_ROWS: f32 = 16384.0;
/// For how many rows one that failed its trial rests, at first. Later rows may be unlike these.
const REST_ROWS: usize = 1 << 17;
/// Measures fade after about this many rows.
const MEMORY_ROWS: f32 = 524_288.0;

/// The columns of a stretch of rows, decoded when first asked for. A column is a position in the
/// request's schema. Within a stretch, a selection is a subset of those before it.
pub trait Columns {
    /// Does the work on `column` that costs the same however few rows are selected. It is left
    /// out of a predicate's measured cost.
    fn load(&mut self, _column: usize, _selection: &Selection) -> Result<()> {
        Ok(())
    }

    /// The selected rows of a loaded column.
    fn take(&mut self, column: usize, selection: &Selection) -> Result<ArrayRef>;

    /// The same, with the dictionaries that the file has.
    fn take_encoded(&mut self, column: usize, selection: &Selection) -> Result<Encoded> {
        self.take(column, selection).map(Encoded::Plain)
    }

    /// Which of the selected rows pass the request's predicate at `index`, if there is a faster
    /// way to tell than to take its columns.
    fn test(&mut self, _index: usize, _selection: &Selection) -> Option<Selection> {
        None
    }
}

/// Columns that are decoded already.
impl<F: FnMut(usize) -> Result<ArrayRef>> Columns for F {
    fn take(&mut self, column: usize, selection: &Selection) -> Result<ArrayRef> {
        selection.filter(&self(column)?)
    }
}

/// One for a whole scan, shared by its threads.
pub struct Filter {
    predicates: Vec<Arc<dyn Predicate>>,
    measures: Mutex<Vec<Measure>>,
}

impl Filter {
    pub fn new(predicates: &[Arc<dyn Predicate>]) -> Self {
        let measures = Mutex::new(vec![Measure::default(); predicates.len()]);
        Self { predicates: predicates.to_vec(), measures }
    }

    /// Which of the `rows` rows of `columns` pass.
    pub fn apply(&self, rows: usize, columns: &mut dyn Columns) -> Result<Selection> {
        self.narrow(Selection::all(rows), columns)
    }

    /// Which of the selected rows of `columns` pass.
    pub fn narrow(&self, mut selection: Selection, columns: &mut dyn Columns) -> Result<Selection> {
        for index in self.order(selection.rows()) {
            let (predicate, tested) = (&self.predicates[index], selection.count());
            if tested == 0 {
                break;
            }
            predicate.columns().iter().try_for_each(|&column| columns.load(column, &selection))?;
            let start = Instant::now();
            let by_dictionary =
                Shortcut::DictionaryFilters.is_on().then(|| columns.test(index, &selection));
            let passed = match by_dictionary.flatten() {
                Some(passed) => passed,
                None => {
                    let taken =
                        predicate.columns().iter().map(|&c| columns.take_encoded(c, &selection));
                    Selection::from_bits(
                        &predicate.evaluate_encoded(taken.collect::<Result<_>>()?)?,
                    )
                }
            };
            selection.retain(passed);
            let nanos = start.elapsed().as_nanos() as f32;
            let measure = &mut self.measures.lock()[index];
            measure.add(tested, selection.count(), nanos);
            if predicate.is_optional() {
                measure.rest_if_useless();
            }
        }
        Ok(selection)
    }

    /// The share of rows that can be expected to pass.
    pub fn pass_rate(&self) -> f32 {
        self.measures.lock().iter().map(Measure::pass_rate).product()
    }

    /// [`Self::pass_rate`], once any rows have been tested.
    pub fn known_pass_rate(&self) -> Option<f32> {
        let is_known = self.measures.lock().iter().any(|measure| measure.tested > 0.0);
        is_known.then(|| self.pass_rate())
    }

    /// A phrase for EXPLAIN ANALYZE, if any runtime filter was set aside.
    pub fn report(&self) -> Option<String> {
        let rested = self.measures.lock().iter().filter(|measure| measure.rests > 0).count();
        (rested > 0).then(|| format!("{rested} unselective runtime filters set aside"))
    }

    /// The predicates to apply to the next `rows` rows.
    fn order(&self, rows: usize) -> Vec<usize> {
        let mut ranked = Vec::new();
        for (index, measure) in self.measures.lock().iter_mut().enumerate() {
            match measure.resting_rows {
                0 => ranked.push((measure.rank(), index)),
                resting => measure.resting_rows = resting.saturating_sub(rows),
            }
        }
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        ranked.into_iter().map(|(_, index)| index).collect()
    }
}

#[derive(Clone, Default)]
struct Measure {
    tested: f32,
    passed: f32,
    nanos: f32,
    resting_rows: usize,
    rests: u32,
}

impl Measure {
    fn add(&mut self, tested: usize, passed: usize, nanos: f32) {
        let weight = if self.tested > MEMORY_ROWS { 0.5 } else { 1.0 };
        self.tested = self.tested * weight + tested as f32;
        self.passed = self.passed * weight + passed as f32;
        self.nanos = self.nanos * weight + nanos;
    }

    fn pass_rate(&self) -> f32 {
        (self.passed + 1.0) / (self.tested + 1.0)
    }

    /// Lowest first. The logarithm favours predicates that leave whole pages without a row.
    fn rank(&self) -> f32 {
        self.nanos / (self.tested + 1.0) / (1e-3 - self.pass_rate().ln())
    }

    fn rest_if_useless(&mut self) {
        let saved = (self.tested - self.passed) * WORTH_OF_A_ROW;
        if self.tested >= TRIAL_ROWS && self.pass_rate() > 0.5 && saved <= self.nanos {
            let resting_rows = REST_ROWS << self.rests.min(4);
            *self = Self { resting_rows, rests: self.rests + 1, ..Self::default() };
        }
    }
}
