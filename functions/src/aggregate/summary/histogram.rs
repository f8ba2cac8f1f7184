//! Histograms that stay small by joining their closest bins (Ben-Haim and Tom-Tov, "A Streaming
//! Parallel Decision Tree Algorithm", 2010).

use skep_types::function::{BoundAggregate, Call};
use skep_types::{Field, HiveType, Result, Value};

use super::groups::{Rows, Summary, bound, constant_count, ordinal};
use super::percentile::{all_fractions, at_each, fraction_type};
use crate::arguments::Arguments;

const DEFAULT_BINS: usize = 10_000;
/// A histogram of up to this many bins shrinks after each value, as Hive's does. A larger one
/// first doubles, so that the cost of shrinking is shared.
const EAGER_BINS: usize = 128;

pub fn histogram_numeric(call: &Call) -> Result<BoundAggregate> {
    call.count(2..=2)?;
    let histogram = Histogram::new(call, constant_count(call, 1, 2)?, None)?;
    let bin = HiveType::Struct(["x", "y"].map(|name| Field::new(name, HiveType::Double)).into());
    Ok(bound(vec![HiveType::Double, HiveType::BigInt], HiveType::array(bin), histogram))
}

pub fn percentile_approx(call: &Call) -> Result<BoundAggregate> {
    call.count(2..=3)?;
    let ty = fraction_type(call)?;
    let fractions = call.constant(1, &ty)?;
    if !all_fractions(&fractions, |fraction| fraction > 0.0 && fraction < 1.0) {
        return Err(call.invalid("a percentile must be above 0 and below 1"));
    }
    let size = if call.args.len() == 3 { constant_count(call, 2, 1)? } else { DEFAULT_BINS };
    let parameters = [HiveType::Double, ty.clone(), HiveType::BigInt][..call.args.len()].to_vec();
    Ok(bound(parameters, ty, Histogram::new(call, size, Some(fractions))?))
}

#[derive(Clone, Copy)]
struct Bin {
    centre: f64,
    height: f64,
}

#[derive(Clone)]
struct Histogram {
    /// In order only after [`Self::shrink`].
    bins: Vec<Bin>,
    size: usize,
    /// The percentiles to give in place of the bins.
    fractions: Option<Value>,
}

impl Histogram {
    fn new(call: &Call, size: usize, fractions: Option<Value>) -> Result<Self> {
        call.require(0, "a number", |ty| ty.is_numeric() || *ty == HiveType::Timestamp)?;
        Ok(Self { bins: Vec::new(), size, fractions })
    }

    fn shrink_if_full(&mut self) {
        let spare = if self.size <= EAGER_BINS { 0 } else { self.size };
        if self.bins.len() > self.size + spare {
            self.shrink();
        }
    }

    fn shrink(&mut self) {
        self.bins.sort_by_key(|bin| ordinal(bin.centre));
        self.bins.dedup_by(|next, bin| {
            let is_same = ordinal(next.centre) == ordinal(bin.centre);
            bin.height += if is_same { next.height } else { 0.0 };
            is_same
        });
        while self.bins.len() > self.size {
            self.join_closest(self.bins.len() - self.size);
        }
    }

    /// Joins at least one and at most `most` pairs, out of the `most` closest.
    fn join_closest(&mut self, mut most: usize) {
        let gap = |left: &Bin, right: &Bin| ordinal(right.centre - left.centre);
        let mut gaps: Vec<_> = self.bins.array_windows().map(|[a, b]| gap(a, b)).collect();
        let widest = *gaps.select_nth_unstable(most - 1).1;
        let mut was_joined = false;
        self.bins.dedup_by(|next, bin| {
            was_joined = !was_joined && most > 0 && gap(bin, next) <= widest;
            if was_joined {
                let height = bin.height + next.height;
                let centre =
                    bin.centre * (bin.height / height) + next.centre / height * next.height;
                (*bin, most) = (Bin { centre, height }, most - 1);
            }
            was_joined
        });
    }

    /// Hive spreads each bin's values evenly between the centre before it and its own.
    fn percentile(&self, fraction: f64) -> f64 {
        let total: f64 = self.bins.iter().map(|bin| bin.height).sum();
        let (mut below, mut start) = (0.0, self.bins[0].centre);
        for bin in &self.bins {
            if (below + bin.height) / total >= fraction {
                return start + (fraction * total - below) * (bin.centre - start) / bin.height;
            }
            (below, start) = (below + bin.height, bin.centre);
        }
        start
    }
}

impl Summary for Histogram {
    #[inline(always)]
    fn add(&mut self, rows: &Rows, row: usize) -> Result<()> {
        self.bins.push(Bin { centre: rows.numbers[row], height: 1.0 });
        self.shrink_if_full();
        Ok(())
    }

    fn save(self) -> Result<Vec<u8>> {
        let numbers = self.bins.iter().flat_map(|bin| [bin.centre, bin.height]);
        Ok(numbers.flat_map(f64::to_le_bytes).collect())
    }

    fn merge(&mut self, saved: &[u8]) -> Result<()> {
        let mut numbers = saved.as_chunks().0.iter().copied().map(f64::from_le_bytes);
        while let (Some(centre), Some(height)) = (numbers.next(), numbers.next()) {
            self.bins.push(Bin { centre, height });
        }
        self.shrink_if_full();
        Ok(())
    }

    fn result(mut self) -> Value {
        self.shrink();
        let bin =
            |bin: &Bin| Value::Struct(vec![Value::double(bin.centre), Value::double(bin.height)]);
        match &self.fractions {
            Some(fractions) => at_each(fractions, &mut |fraction| self.percentile(fraction)),
            None => Value::Array(self.bins.iter().map(bin).collect()),
        }
    }

    fn memory(&self) -> usize {
        size_of::<Bin>() * self.bins.capacity()
    }
}
