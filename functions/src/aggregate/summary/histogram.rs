//! Histograms that stay small by joining their closest bins (Ben-Haim and Tom-Tov, "A Streaming
//! Parallel Decision Tree Algorithm", 2010).

use std::hint::select_unpredictable;

use skep_types::function::{BoundAggregate, Call};
use skep_types::{Field, HiveType, Result, Value};

use super::groups::{Rows, Summary, bound, constant_count, from_ordinal, ordinal};
use super::percentile::{all_fractions, at_each, fraction_type};
use crate::arguments::Arguments;

const DEFAULT_BINS: usize = 10_000;
/// A histogram of up to this many bins shrinks after each value, as Hive's does. A larger one
/// first grows to three times its size, so that the cost of shrinking is shared.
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

impl Bin {
    #[inline(always)]
    fn joined(self, next: Self) -> Self {
        let height = self.height + next.height;
        let centre = self.centre * (self.height / height) + next.centre / height * next.height;
        Self { centre, height }
    }
}

#[derive(Clone)]
struct Histogram {
    /// In order only after [`Self::shrink`].
    bins: Vec<Bin>,
    /// The ordinals of the values that have no bin yet.
    fresh: Vec<i64>,
    size: usize,
    /// The percentiles to give in place of the bins.
    fractions: Option<Value>,
}

impl Histogram {
    fn new(call: &Call, size: usize, fractions: Option<Value>) -> Result<Self> {
        call.require(0, "a number", |ty| ty.is_numeric() || *ty == HiveType::Timestamp)?;
        Ok(Self { bins: Vec::new(), fresh: Vec::new(), size, fractions })
    }

    #[inline(always)]
    fn shrink_if_full(&mut self) {
        // Joining the last few bins too many would take several passes.
        let (full, enough) = match self.size <= EAGER_BINS {
            true => (self.size, self.size),
            false => (self.size.saturating_mul(3), self.size + self.size / 2),
        };
        if self.bins.len() + self.fresh.len() > full {
            self.shrink(enough);
        }
    }

    fn bin_fresh_values(&mut self) {
        self.fresh.sort_unstable();
        let bin = |same: &[i64]| Bin { centre: from_ordinal(same[0]), height: same.len() as f64 };
        self.bins.extend(self.fresh.chunk_by(|a, b| a == b).map(bin));
        self.fresh.clear();
    }

    fn shrink(&mut self, most: usize) {
        self.bin_fresh_values();
        self.bins.sort_by_key(|bin| ordinal(bin.centre));
        self.bins.dedup_by(|next, bin| {
            let is_same = ordinal(next.centre) == ordinal(bin.centre);
            bin.height += if is_same { next.height } else { 0.0 };
            is_same
        });
        while self.bins.len() > most {
            self.join_closest(self.bins.len() - self.size);
        }
    }

    /// Joins at least one and at most `most` pairs, out of the `most` closest.
    fn join_closest(&mut self, mut most: usize) {
        let gaps = self.bins.array_windows().map(|[a, b]| ordinal(b.centre - a.centre));
        if most == 1 {
            let closest = gaps.enumerate().min_by_key(|gap| gap.1).map_or(0, |gap| gap.0);
            self.bins[closest] = self.bins[closest].joined(self.bins.remove(closest + 1));
            return;
        }
        let gaps = Vec::from_iter(gaps);
        let widest = *gaps.clone().select_nth_unstable(most - 1).1;
        let (bins, mut at, mut kept) = (&mut self.bins[..], 0, 0);
        while at < gaps.len() && most > 0 {
            let joins = gaps[at] <= widest;
            bins[kept] = select_unpredictable(joins, bins[at].joined(bins[at + 1]), bins[at]);
            (at, kept, most) = (at + 1 + usize::from(joins), kept + 1, most - usize::from(joins));
        }
        self.bins.drain(kept..at);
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
        match self.size <= EAGER_BINS {
            true => self.bins.push(Bin { centre: rows.numbers[row], height: 1.0 }),
            false => self.fresh.push(ordinal(rows.numbers[row])),
        }
        self.shrink_if_full();
        Ok(())
    }

    fn save(mut self) -> Result<Vec<u8>> {
        self.bin_fresh_values();
        let numbers = self.bins.iter().flat_map(|bin| [bin.centre, bin.height]);
        Ok(numbers.flat_map(f64::to_le_bytes).collect())
    }

    fn merge(&mut self, saved: &[u8]) -> Result<()> {
        let bin = |bin: &[[u8; 8]; 2]| bin.map(f64::from_le_bytes);
        let bins = saved.as_chunks().0.as_chunks().0.iter().map(bin);
        self.bins.extend(bins.map(|[centre, height]| Bin { centre, height }));
        self.shrink_if_full();
        Ok(())
    }

    fn result(mut self) -> Value {
        self.shrink(self.size);
        let bin =
            |bin: &Bin| Value::Struct(vec![Value::double(bin.centre), Value::double(bin.height)]);
        match &self.fractions {
            Some(fractions) => at_each(fractions, &mut |fraction| self.percentile(fraction)),
            None => Value::Array(self.bins.iter().map(bin).collect()),
        }
    }

    fn memory(&self) -> usize {
        size_of::<Bin>() * self.bins.capacity() + size_of::<i64>() * self.fresh.capacity()
    }
}
