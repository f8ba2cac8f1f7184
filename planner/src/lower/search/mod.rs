//! Finds the terms of a join's condition by which an index can narrow the pairs to be tested.
//!
//! `ip BETWEEN low AND high` gives one search with two bounds. `a.mail = b.mail OR a.phone =
//! b.phone` gives a search for each branch, with one key. The second search then leaves out the
//! pairs whose `mail` is equal, since the first has found them.

mod bands;
mod limit;

use skep_dag::{Expr, ExprKind, JoinKey, JoinKind, Search};
use skep_types::Result;

use crate::plan::ColumnSet;
use crate::plan::logic::is_not_true;
use crate::plan::terms::{conjuncts, split_keys};
use crate::planning::Planning;
use limit::Limit;

/// Each has an index of its own, and tests the branches before it again.
const MOST_BRANCHES: usize = 16;

/// The searches for the pairs that satisfy `terms`, or none. `build` has the hashed side's columns.
pub(super) fn searches(
    terms: &[Expr],
    build: &ColumnSet,
    kind: JoinKind,
    planning: &Planning,
) -> Result<Vec<Search>> {
    if terms.iter().any(Expr::is_volatile) {
        return Ok(Vec::new());
    }
    let finder = Finder { build, planning };
    let whole = finder.search(terms)?;
    let rank = |searches: &[Search]| searches.iter().map(narrowness).min().unwrap_or(0);
    let mut best = Vec::from_iter((narrowness(&whole) > 0).then_some(whole));
    for (place, term) in terms.iter().enumerate() {
        let ExprKind::Or(branches) = &term.kind else { continue };
        let others = [&terms[..place], &terms[place + 1..]].concat();
        let found = finder.branches(branches, &others, kind)?;
        if rank(&found) > rank(&best) {
            best = found;
        }
    }
    Ok(best)
}

/// Zero for a search that finds every pair.
fn narrowness(search: &Search) -> usize {
    if search.keys.is_empty() { search.bounds.len() } else { 3 }
}

struct Finder<'a> {
    build: &'a ColumnSet,
    planning: &'a Planning<'a>,
}

impl Finder<'_> {
    fn branches(&self, branches: &[Expr], others: &[Expr], kind: JoinKind) -> Result<Vec<Search>> {
        use JoinKind::*;
        let may_repeat =
            matches!(kind, ProbeSemi | ProbeAnti | ProbeMark(_) | BuildSemi | BuildAnti);
        let (mut searches, mut relates_sides) = (Vec::new(), false);
        if branches.len() > MOST_BRANCHES {
            return Ok(searches);
        }
        for (place, branch) in branches.iter().enumerate() {
            let mut search = self.search(&[conjuncts(branch), others].concat())?;
            if narrowness(&search) > 0 {
                relates_sides = true;
            } else {
                self.add_flags(conjuncts(branch), &mut search);
            }
            let earlier = branches[..place].iter().filter(|_| !may_repeat);
            let rest = search.rest.take().into_iter().chain(earlier.cloned().map(is_not_true));
            search.rest = all_of(rest.collect());
            searches.push(search);
        }
        searches.retain(|_| relates_sides);
        Ok(searches)
    }

    /// A term of one side, as in `a.k = b.k OR b.k IS NULL`, is a key that must equal TRUE.
    fn add_flags(&self, terms: &[Expr], search: &mut Search) {
        for term in terms {
            let (probe, build) = match self.build.sides(term) {
                (true, false) => (Expr::boolean(true), term.clone()),
                (false, true) => (term.clone(), Expr::boolean(true)),
                _ => continue,
            };
            search.keys.push(JoinKey { probe, build, null_safe: false });
            search.terms.push(term.clone());
        }
    }

    fn search(&self, terms: &[Expr]) -> Result<Search> {
        let (keys, mut rest) = split_keys(terms, self.build);
        let keys = keys.iter().map(|key| JoinKey {
            probe: key.left.clone(),
            build: key.right.clone(),
            null_safe: key.null_safe,
        });
        let mut limits = Vec::from_iter(rest.iter().filter_map(|t| Limit::direct(t, self.build)));
        limits.extend(bands::limits(&rest, self.build, self.planning)?);
        let limits = limit::best_two(limits);
        let difference = limits.iter().find_map(|limit| limit.difference.clone());
        let is_used = |term: &&Expr| !rest.contains(term) || limits.iter().any(|l| l.term == *term);
        let used = terms.iter().filter(is_used).cloned().collect();
        if difference.is_none() {
            rest.retain(|term| !limits.iter().any(|limit| limit.is_exact && limit.term == *term));
        }
        Ok(Search {
            keys: keys.collect(),
            bounds: limits.into_iter().map(|limit| limit.bound).collect(),
            difference,
            rest: all_of(rest.into_iter().cloned().collect()),
            terms: used,
        })
    }
}

fn all_of(terms: Vec<Expr>) -> Option<Expr> {
    (!terms.is_empty()).then(|| Expr::and(terms))
}
