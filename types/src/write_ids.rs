//! Which of a transactional table's numbered writes a statement sees.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// All up to `highest`, but for those that are open or were aborted. Both lists are sorted.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WriteIds {
    pub highest: i64,
    pub open: Vec<i64>,
    pub aborted: Vec<i64>,
}

impl WriteIds {
    pub const ALL: Self = Self { highest: i64::MAX, open: Vec::new(), aborted: Vec::new() };

    pub fn has(&self, id: i64) -> bool {
        self.has_all(id..=id)
    }

    pub fn has_all(&self, ids: RangeInclusive<i64>) -> bool {
        *ids.end() <= self.highest && self.exceptions_among(&ids) == 0
    }

    pub fn has_any(&self, ids: RangeInclusive<i64>) -> bool {
        self.count(*ids.start(), *ids.end()) > 0
    }

    /// The highest id up to which every write has ended, one way or the other.
    pub fn settled(&self) -> i64 {
        self.open.first().map_or(self.highest, |first| self.highest.min(first - 1))
    }

    /// How many of the writes from `first` to `last` are seen.
    pub fn count(&self, first: i64, last: i64) -> u64 {
        let begun = first..=self.highest.min(last);
        let all = if begun.is_empty() { 0 } else { begun.end().abs_diff(first).saturating_add(1) };
        all.saturating_sub(self.exceptions_among(&begun))
    }

    fn exceptions_among(&self, ids: &RangeInclusive<i64>) -> u64 {
        let among = |all: &[i64]| {
            let rest = &all[all.partition_point(|id| id < ids.start())..];
            rest.partition_point(|id| id <= ids.end()) as u64
        };
        among(&self.open) + among(&self.aborted)
    }
}
