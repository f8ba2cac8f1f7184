//! Turns a bound on values of any type into one on integers: `build <= limit`.

use skep_dag::Comparison;

use crate::keys::{Direction, Key, SortKeys, Values, view_bytes};

pub struct Scale {
    comparison: Comparison,
    /// The build side's values in order, if they are too wide to be their own numbers.
    ranked: Option<Key>,
}

impl Scale {
    /// Also gives each build row's number, which for a NULL is arbitrary.
    pub fn new(build: &Key, comparison: Comparison) -> (Self, Vec<i64>) {
        // A probe value beyond 64 bits is clamped, and must then differ from all of these.
        let fits = |value: &i128| value.unsigned_abs() < i64::MAX as u128;
        let needs_ranks = match &build.values {
            Values::Bytes(..) => true,
            Values::Wide(values) => !values.iter().all(fits),
            Values::Narrow(_) | Values::Long(_) => false,
        };
        let mut scale = Self { comparison, ranked: None };
        let mut numbers = vec![0; build.len()];
        if needs_ranks {
            let keys = SortKeys { keys: vec![build.clone()], directions: &[Direction::default()] };
            let mut order = keys.sorted_rows(build.len());
            order.retain(|&row| build.is_valid(row as usize));
            order.iter().zip(0..).for_each(|(&row, rank)| numbers[row as usize] = rank);
            scale.ranked = Some(build.gather(&order));
        } else {
            numbers = integers(build);
        }
        numbers.iter_mut().for_each(|number| *number ^= scale.flip());
        (scale, numbers)
    }

    /// For each probe row, the greatest number of a build row that satisfies the bound, if any can.
    pub fn limits(&self, probe: &Key) -> Vec<Option<i64>> {
        let numbers = match &self.ranked {
            Some(ranked) => self.ranks(ranked, probe),
            None => integers(probe),
        };
        let is_strict = matches!(self.comparison, Comparison::Less | Comparison::Greater);
        let limit = |number: i64| (number ^ self.flip()).checked_sub(is_strict.into());
        let mut limits: Vec<_> = numbers.into_iter().map(limit).collect();
        probe.for_each_null(|row| limits[row] = None);
        limits
    }

    /// All ones for a lower bound, which the complement turns into an upper one.
    fn flip(&self) -> i64 {
        -i64::from(matches!(self.comparison, Comparison::Greater | Comparison::GreaterOrEqual))
    }

    /// The first rank of each value or its last, whichever makes ranks compare as values do.
    fn ranks(&self, ranked: &Key, probe: &Key) -> Vec<i64> {
        let last = matches!(self.comparison, Comparison::LessOrEqual | Comparison::Greater);
        let is_before = |order: std::cmp::Ordering| order.is_lt() || last && order.is_eq();
        let counts: Vec<usize> = match (&ranked.values, &probe.values) {
            (Values::Wide(ranked), Values::Wide(probe)) => {
                let count = |value| ranked.partition_point(|own| is_before(own.cmp(value)));
                probe.iter().map(count).collect()
            }
            (Values::Bytes(ranked, own_data), Values::Bytes(probe, data)) => {
                let count = |view| {
                    let value = view_bytes(view, data);
                    ranked.partition_point(|own| is_before(view_bytes(own, own_data).cmp(value)))
                };
                probe.iter().map(count).collect()
            }
            _ => unreachable!("the sides of a bound are of one type"),
        };
        counts.into_iter().map(|count| count as i64 - i64::from(last)).collect()
    }
}

pub fn integers(key: &Key) -> Vec<i64> {
    let clamped = |value: &i128| (*value).clamp(i64::MIN.into(), i64::MAX.into()) as i64;
    match &key.values {
        Values::Narrow(values) => values.iter().map(|&value| value.into()).collect(),
        Values::Long(values) => values.to_vec(),
        Values::Wide(values) => values.iter().map(clamped).collect(),
        Values::Bytes(..) => unreachable!("bytes are ranked"),
    }
}
