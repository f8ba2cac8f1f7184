//! Treats the members of two arrays as sets.

use std::ops::Range;

use super::comparer::Comparer;

/// So few members are quicker compared in pairs than sorted.
const FEW: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SetOperation {
    Union,
    Intersect,
    Except,
}

impl SetOperation {
    /// Whether a value's first place is kept.
    #[inline(always)]
    fn keeps(self, is_in_first: bool, is_in_second: impl FnOnce() -> bool) -> bool {
        self == Self::Union || is_in_first && is_in_second() == (self == Self::Intersect)
    }
}

/// Appends, in their order, the first place of each value that `operation` leaves of two ranges of
/// places. The second range is empty, or comes after the first.
#[inline]
pub fn combine(
    operation: SetOperation,
    [first, second]: [Range<usize>; 2],
    comparer: &Comparer,
    sorted: &mut Vec<usize>,
    kept: &mut Vec<usize>,
) {
    let (start, all) = (kept.len(), first.clone().chain(second.clone()));
    if first.len() + second.len() <= FEW {
        for at in all {
            let is_same = |is_same: bool, other: usize| is_same | comparer.equal(at, other);
            if operation.keeps(first.contains(&at), || second.clone().fold(false, is_same))
                && !kept[start..].iter().copied().fold(false, is_same)
            {
                kept.push(at);
            }
        }
        return;
    }
    sorted.clear();
    sorted.extend(all);
    sorted.sort_by(|&a, &b| comparer.compare(a, b));
    for same in sorted.chunk_by(|&a, &b| comparer.equal(a, b)) {
        if operation.keeps(first.contains(&same[0]), || second.contains(&same[same.len() - 1])) {
            kept.push(same[0]);
        }
    }
    kept[start..].sort_unstable();
}
