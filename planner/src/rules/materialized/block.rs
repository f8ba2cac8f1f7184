//! A stretch of a plan in the form in which two of them can be compared.

use skep_dag::{AggregateCall, Column, Expand, Expr, Named};

use crate::Environment;
use crate::plan::logic::split_condition;
use crate::plan::terms::{Definitions, definitions, equal_means_same, size, substituted};
use crate::plan::{ColumnSet, JoinKind, Plan};
use crate::rules::push_filters::unchanged_by;
use crate::rules::simplify::simplify;

const MAX_LEAVES: usize = 64;
/// Projections that read each other can spell an expression of any size.
const MAX_EXPR_SIZE: usize = 2000;

/// The product of some leaves, filtered, perhaps grouped, and projected.
pub(super) struct Block<'p> {
    /// Scans, and whatever else is not flattened.
    pub leaves: Vec<&'p Plan>,
    /// Of the leaves' columns.
    pub terms: Vec<Expr>,
    pub grouping: Option<Grouping>,
    /// Of the grouping's columns, or without one of the leaves'.
    pub columns: Vec<Named>,
}

pub(super) struct Grouping {
    /// Of the columns of `sets`, or without them of the leaves'.
    pub keys: Vec<Named>,
    pub sets: Option<Expand>,
    /// Of the leaves' columns.
    pub calls: Vec<AggregateCall>,
    pub having: Vec<Expr>,
}

/// Whether the node becomes a part of a block, and not a leaf.
pub(super) fn is_flattened(plan: &Plan) -> bool {
    let is_plain = match plan {
        Plan::Join(join) => join.kind == JoinKind::Inner,
        _ => matches!(plan, Plan::Filter(..) | Plan::Project(..)),
    };
    is_plain && !plan.is_volatile()
}

pub(super) fn ends_in_aggregate(plan: &Plan) -> bool {
    match plan {
        Plan::Filter(input, _) | Plan::Project(input, _) => ends_in_aggregate(input),
        _ => matches!(plan, Plan::Aggregate(..)),
    }
}

/// The product of `leaves`, of which there is at least one, filtered by `terms`.
pub(super) fn joined(leaves: impl IntoIterator<Item = Plan>, terms: Vec<Expr>) -> Plan {
    let join = |left, right| Plan::join(JoinKind::Inner, left, right, Vec::new());
    leaves.into_iter().reduce(join).unwrap_or_else(Plan::one_row).filter(terms)
}

pub(super) fn operands(call: &mut AggregateCall) -> impl Iterator<Item = &mut Expr> {
    call.args.iter_mut().chain(&mut call.filter)
}

impl<'p> Block<'p> {
    /// `plan` with any aggregation as a leaf. `None` if it is too large.
    pub fn flat(plan: &'p Plan, columns: &[Column], environment: Environment) -> Option<Self> {
        let flat = Flattened::of(plan, environment)?;
        let column = |c: &Column| Some(Named { id: c.id, expr: flat.resolved(&c.expr())? });
        let columns = columns.iter().map(column).collect::<Option<_>>()?;
        Some(Self { leaves: flat.leaves, terms: flat.terms, grouping: None, columns })
    }

    /// The same rows, if its only leaf is an aggregation, with that flattened too.
    pub fn grouped(&self, environment: Environment) -> Option<Self> {
        let [leaf @ Plan::Aggregate(input, aggregate)] = self.leaves[..] else { return None };
        if leaf.is_volatile() {
            return None;
        }
        let (input, expand) = match &**input {
            Plan::Expand(below, expand) if !input.is_volatile() => (&**below, Some(expand)),
            input => (input, None),
        };
        let mut flat = Flattened::of(input, environment)?;
        let read = ColumnSet::read_by(self.columns.iter().map(|c| &c.expr).chain(&self.terms));
        let (mut keys, mut calls) = (aggregate.keys.clone(), aggregate.calls.clone());
        calls.retain(|call| read.contains(call.column.id));
        let (mut having, mut sets) = (self.terms.clone(), None);
        if let Some(expand) = expand {
            let unchanged = unchanged_by(expand);
            let passed: ColumnSet = unchanged.keys().copied().collect();
            for expr in calls.iter_mut().flat_map(operands) {
                *expr = passed.covers(expr).then(|| substituted(expr, &unchanged))?;
            }
            sets = Some(flat.sets(expand, &ColumnSet::read_by(keys.iter().map(|k| &k.expr)))?);
        } else if !keys.is_empty() {
            for key in &mut keys {
                key.expr = flat.resolved(&key.expr)?;
            }
            // A condition on keys may as well be one on rows.
            let exact = keys.iter().filter(|key| equal_means_same(&key.expr.ty));
            let (exact, keys): (ColumnSet, _) = (exact.map(|k| k.id).collect(), definitions(&keys));
            for term in having.extract_if(.., |term| exact.covers(term)) {
                flat.require(&substituted(&term, &keys))?;
            }
        }
        for expr in calls.iter_mut().flat_map(operands) {
            *expr = flat.resolved(expr)?;
        }
        let grouping = Some(Grouping { keys, sets, calls, having });
        Some(Self {
            leaves: flat.leaves,
            terms: flat.terms,
            grouping,
            columns: self.columns.clone(),
        })
    }
}

struct Flattened<'p, 'e> {
    environment: Environment<'e>,
    leaves: Vec<&'p Plan>,
    terms: Vec<Expr>,
    /// What the projections computed.
    definitions: Definitions,
}

impl<'p, 'e> Flattened<'p, 'e> {
    fn of(plan: &'p Plan, environment: Environment<'e>) -> Option<Self> {
        let (leaves, terms, definitions) = Default::default();
        let mut flat = Self { environment, leaves, terms, definitions };
        flat.add(plan).map(|()| flat)
    }

    fn add(&mut self, plan: &'p Plan) -> Option<()> {
        if !is_flattened(plan) {
            self.leaves.push(plan);
            return (self.leaves.len() <= MAX_LEAVES).then_some(());
        }
        plan.inputs().into_iter().try_for_each(|input| self.add(input))?;
        let Plan::Project(_, columns) = plan else {
            return plan.exprs().into_iter().try_for_each(|term| self.require(term));
        };
        let defined = columns.iter().map(|c| Some((c.id, self.resolved(&c.expr)?)));
        let defined: Vec<_> = defined.collect::<Option<_>>()?;
        self.definitions.extend(defined);
        Some(())
    }

    fn require(&mut self, condition: &Expr) -> Option<()> {
        let condition = self.resolved(condition)?;
        self.terms.extend(split_condition(condition));
        Some(())
    }

    /// `expr` in terms of the leaves' columns.
    fn resolved(&self, expr: &Expr) -> Option<Expr> {
        let mut expr = Some(substituted(expr, &self.definitions))
            .filter(|resolved| size(resolved) <= MAX_EXPR_SIZE)?;
        simplify(&mut expr, self.environment);
        Some(expr)
    }

    /// The `kept` columns of `expand`, in terms of the leaves' columns.
    fn sets(&self, expand: &Expand, kept: &ColumnSet) -> Option<Expand> {
        let row = |row: &Vec<Expr>| {
            let values = expand.columns.iter().zip(row).filter(|(c, _)| kept.contains(c.id));
            values.map(|(_, value)| self.resolved(value)).collect()
        };
        Some(Expand {
            columns: expand.columns.iter().filter(|c| kept.contains(c.id)).cloned().collect(),
            projections: expand.projections.iter().map(row).collect::<Option<_>>()?,
        })
    }
}
