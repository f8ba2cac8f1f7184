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
        let begun = *ids.start()..=self.highest.min(*ids.end());
        !begun.is_empty() && self.exceptions_among(&begun) <= begun.end().abs_diff(*begun.start())
    }

    /// The highest id up to which every write has ended, one way or the other.
    pub fn settled(&self) -> i64 {
        self.open.first().map_or(self.highest, |first| self.highest.min(first - 1))
    }

    /// How many writes are seen.
    pub fn count(&self) -> i64 {
        self.highest - self.exceptions_among(&(0..=self.highest)) as i64
    }

    fn exceptions_among(&self, ids: &RangeInclusive<i64>) -> u64 {
        let among = |all: &[i64]| {
            let rest = &all[all.partition_point(|id| id < ids.start())..];
            rest.partition_point(|id| id <= ids.end()) as u64
        };
        among(&self.open) + among(&self.aborted)
    }
}
