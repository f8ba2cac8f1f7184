//! A hash join, in terms of the side that is hashed (build) and the side that streams (probe).

use serde::{Deserialize, Serialize};

use crate::{Column, ColumnId, Expr};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Join {
    pub kind: JoinKind,
    /// Without keys, every pair of rows is a candidate.
    pub keys: Vec<JoinKey>,
    /// What else a pair must satisfy to match.
    pub residual: Option<Expr>,
    /// The columns to pass on: from either side, and the mark.
    pub output: Vec<Column>,
}

impl Join {
    /// All that it asks of the build side is whether a key is there.
    pub fn only_tests_keys(&self) -> bool {
        matches!(self.kind, JoinKind::ProbeSemi | JoinKind::ProbeAnti | JoinKind::ProbeMark(_))
            && self.residual.is_none()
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
