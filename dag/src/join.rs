//! A hash join, in terms of the side that is hashed (build) and the side that streams (probe).

use serde::{Deserialize, Serialize};

use crate::{Column, ColumnId, Comparison, Expr};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Join {
    pub kind: JoinKind,
    /// Without keys, every pair of rows is a candidate.
    pub keys: Vec<JoinKey>,
    /// What else a pair must satisfy to match.
    pub residual: Option<Expr>,
    /// A faster way to the pairs that satisfy `residual`, which the executor may take: together
    /// the searches find them all. Unless the join is a semi, anti or mark join, none comes twice.
    pub searches: Vec<Search>,
    /// The columns to pass on: from either side, and the mark.
    pub output: Vec<Column>,
}

impl Join {
    /// All that it asks of the build side is whether a key is there.
    pub fn only_tests_keys(&self) -> bool {
        matches!(self.kind, JoinKind::ProbeSemi | JoinKind::ProbeAnti | JoinKind::ProbeMark(_))
            && self.residual.is_none()
    }

    /// It looks at every pair of rows.
    pub fn is_product(&self) -> bool {
        let only_marks = matches!(self.kind, JoinKind::BuildSemi | JoinKind::BuildAnti);
        let needs_pairs = self.residual.is_some() || !(only_marks || self.only_tests_keys());
        self.keys.is_empty() && self.searches.is_empty() && needs_pairs
    }
}

/// Two expressions of one type that must be equal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JoinKey {
    pub probe: Expr,
    pub build: Expr,
    /// NULL matches NULL.
    pub null_safe: bool,
}

/// Finds the build rows for a probe row without looking at the others.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Search {
    /// Besides the join's own.
    pub keys: Vec<JoinKey>,
    /// At most two.
    pub bounds: Vec<Bound>,
    /// The bounds say nothing of a pair for which this overflows.
    pub difference: Option<Difference>,
    /// What a pair that it finds must still satisfy.
    pub rest: Option<Expr>,
    /// The terms that its keys and bounds come from, for EXPLAIN.
    pub terms: Vec<Expr>,
}

/// `build comparison probe`, which is `<`, `<=`, `>` or `>=` between two expressions of one type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bound {
    pub build: Expr,
    pub comparison: Comparison,
    pub probe: Expr,
}

impl Bound {
    /// It holds for the build rows with the lesser values.
    pub fn is_upper(&self) -> bool {
        matches!(self.comparison, Comparison::Less | Comparison::LessOrEqual)
    }
}

/// The distance between two integers of one type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub build: Expr,
    pub probe: Expr,
}

/// The `Build` kinds and `FullOuter` track which build rows matched, so they only run as shuffle
/// joins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JoinKind {
    Inner,
    /// Also the probe rows that have no match.
    ProbeOuter,
    /// Each probe row that has a match, once.
    ProbeSemi,
    ProbeAnti,
    /// Each probe row once, with whether it has a match (never NULL) in this column.
    ProbeMark(ColumnId),
    /// `ProbeOuter` that fails if a probe row has two matches: a scalar subquery.
    ProbeSingle,
    BuildOuter,
    BuildSemi,
    BuildAnti,
    FullOuter,
}
