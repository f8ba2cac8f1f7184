//! GROUP BY and its grouping sets, and the rule that all else must be aggregated.

use std::collections::{BTreeMap, HashSet};

use skep_dag::{Aggregate, Column, Expand, Expr, ExprKind, Named};
use skep_parser::ast;
use skep_types::{Error, HiveType, Result, Value, codes};

use super::binder::Binder;
use super::errors::mistake;
use super::literal::integer;
use super::select_list::Item;
use super::settings;
use super::state::{Block, Clause, Sets};
use crate::plan::Plan;

/// GROUPING__ID has one bit for each.
const MAX_KEYS: usize = 64;
/// A CUBE of this many keys has 65,536 sets.
const MAX_CUBE_KEYS: usize = 16;

impl Block {
    /// Once the plan is grouped, makes `expr` read the keys.
    pub fn regroup(&self, expr: &mut Expr) -> Result<()> {
        let Some(lost) = &self.grouping.lost else { return Ok(()) };
        if expr.as_literal().is_some() {
            return Ok(());
        }
        if let Some(&position) = self.grouping.positions.get(expr) {
            *expr = self.grouping.keys[position].column().expr();
        } else if let Some((id, name)) = expr.as_column().and_then(|id| lost.get_key_value(&id)) {
            let message = format!("'{name}' must be in GROUP BY or inside an aggregate");
            return Err(Error {
                span: self.references.get(id).cloned(),
                ..mistake(codes::NON_KEY_EXPR_IN_GROUPBY, message)
            });
        }
        expr.children_mut().into_iter().try_for_each(|child| self.regroup(child))
    }
}

impl Binder<'_> {
    pub(super) fn group_by(&mut self, group_by: &ast::GroupBy, items: &mut [Item]) -> Result<()> {
        let keys = self.group_keys(&group_by.keys, items)?;
        let named_keys = self.block().grouping.keys.len();
        let sets: Vec<Vec<usize>> = match &group_by.grouping {
            ast::Grouping::Plain => return Ok(()),
            ast::Grouping::Rollup if keys.len() <= MAX_KEYS => {
                (0..=keys.len()).rev().map(|count| keys[..count].to_vec()).collect()
            }
            ast::Grouping::Cube if keys.len() <= MAX_CUBE_KEYS => {
                let subset = |bits: usize| (0..keys.len()).filter(move |i| bits >> i & 1 == 0);
                (0..1 << keys.len()).map(|bits| subset(bits).map(|i| keys[i]).collect()).collect()
            }
            ast::Grouping::Rollup | ast::Grouping::Cube => return Err(too_many_keys()),
            ast::Grouping::Sets(sets) => {
                sets.iter().map(|set| self.group_keys(set, items)).collect::<Result<_>>()?
            }
        };
        let column = self.fresh("grouping__id", &HiveType::BigInt);
        let grouping = &mut self.block().grouping;
        if grouping.keys.len() > MAX_KEYS {
            return Err(too_many_keys());
        }
        if named_keys > 0 && grouping.keys.len() > named_keys {
            return Err(mistake(
                codes::HIVE_GROUPING_SETS_EXPR_NOT_IN_GROUPBY,
                "a grouping set has a key that GROUP BY does not list",
            ));
        }
        if sets.iter().all(Vec::is_empty) {
            return Err(mistake(codes::HIVE_GROUPING_SETS_EMPTY, "every grouping set is empty"));
        }
        let all = u64::MAX >> (MAX_KEYS - grouping.keys.len());
        let id = |set: &Vec<usize>| set.iter().fold(all, |id, &key| id & !grouping.bit(key));
        // Hive computes a set that is listed twice only once.
        let mut seen = HashSet::new();
        let ids = sets.iter().map(id).filter(|id| seen.insert(*id)).collect();
        grouping.sets = Some(Sets { ids, column });
        Ok(())
    }

    /// Adds the keys that are new, and gives the position of each.
    fn group_keys(&mut self, keys: &[ast::Expr], items: &mut [Item]) -> Result<Vec<usize>> {
        let mut positions = Vec::new();
        for key in keys {
            let expr = match self.position(key, &settings::GROUP_BY_POSITION, items.len())? {
                Some(position) => {
                    self.in_clause(Clause::GROUP_BY, |b| b.item(&mut items[position]))
                }
                None => self.expr_in(Clause::GROUP_BY, key),
            }?;
            if !self.block().grouping.positions.contains_key(&expr) {
                let name = expr.as_column().map_or("key", |id| self.query.names.name(id));
                let name = name.to_owned();
                let id = self.fresh(&name, &expr.ty).id;
                let grouping = &mut self.block().grouping;
                grouping.read.extend(expr.columns());
                grouping.positions.insert(expr.clone(), grouping.keys.len());
                grouping.keys.push(Named { id, expr: expr.clone() });
            }
            positions.push(self.block().grouping.positions[&expr]);
        }
        Ok(positions)
    }

    pub(super) fn grouping_id(&mut self) -> Result<Expr> {
        let block = self.block();
        let sets = block.grouping.sets.as_ref().filter(|_| block.clause.aggregates);
        sets.map(|sets| sets.column.expr()).ok_or_else(|| {
            mistake(
                codes::NON_KEY_EXPR_IN_GROUPBY,
                "GROUPING__ID exists only after GROUPING SETS, ROLLUP or CUBE",
            )
        })
    }

    /// `grouping(a, b)`: the bits of GROUPING__ID that belong to those keys.
    pub(super) fn grouping_function(&mut self, args: &[ast::Expr]) -> Result<Expr> {
        let clause = self.block().clause;
        if !clause.aggregates {
            return Err(mistake(
                codes::UDAF_INVALID_LOCATION,
                format!("grouping cannot stand in {}", clause.name),
            ));
        }
        let mut positions = Vec::new();
        for arg in args {
            let key = self.expr_in(Clause::AGGREGATE, arg)?;
            positions.push(*self.block().grouping.positions.get(&key).ok_or_else(|| {
                mistake(
                    codes::HIVE_GROUPING_FUNCTION_EXPR_NOT_IN_GROUPBY,
                    "grouping takes only keys of GROUP BY",
                )
                .at(arg.span.clone())
            })?);
        }
        let grouping = &self.block().grouping;
        let zero = integer(0, HiveType::BigInt);
        let Some(sets) = &grouping.sets else { return Ok(zero) };
        let mut ids_by_result = BTreeMap::<u64, Vec<Value>>::new();
        for id in &sets.ids {
            let bits = positions.iter().map(|&key| u64::from(id & grouping.bit(key) != 0));
            let result = bits.fold(0, |result, bit| result << 1 | bit);
            ids_by_result.entry(result).or_default().push(Value::Int(*id as i64));
        }
        let branches = ids_by_result.into_iter().map(|(result, ids)| {
            let is_among = Expr::predicate(ExprKind::InList(Box::new(sets.column.expr()), ids));
            (is_among, integer(result as i64, HiveType::BigInt))
        });
        Ok(Expr { kind: ExprKind::Case(branches.collect(), Box::new(zero)), ty: HiveType::BigInt })
    }

    /// Groups `plan`. From here on, the block's expressions can read only keys and aggregates.
    pub(super) fn group(&mut self, plan: Plan) -> Result<Plan> {
        let block = self.block();
        let calls = std::mem::take(&mut block.aggregates.calls);
        let mut aggregate = Aggregate { keys: block.grouping.keys.clone(), calls };
        let keys = aggregate.keys.iter_mut().map(|key| &mut key.expr);
        let args = aggregate.calls.iter_mut().flat_map(|c| c.args.iter_mut().chain(&mut c.filter));
        let plan = self.supply(plan, keys.chain(args))?;
        let lost = plan.columns().into_iter().map(|c| (c.id, self.query.names.name(c.id).into()));
        let lost = lost.collect();
        let block = self.block();
        block.grouping.lost = Some(lost);
        block.deferrals.supplied.clear();
        match block.grouping.sets.take() {
            Some(sets) => self.group_by_sets(plan, aggregate, &sets),
            None => Ok(Plan::Aggregate(Box::new(plan), aggregate)),
        }
    }

    fn group_by_sets(&mut self, plan: Plan, mut aggregate: Aggregate, sets: &Sets) -> Result<Plan> {
        // Keys are computed once, before each row is repeated for each set.
        let mut computed = Vec::new();
        for key in aggregate.keys.iter_mut().filter(|key| key.expr.as_column().is_none()) {
            let column = self.fresh("key", &key.expr.ty);
            let expr = std::mem::replace(&mut key.expr, column.expr());
            computed.push(Named { id: column.id, expr });
        }
        let args = aggregate.calls.iter().flat_map(|call| call.args.iter().chain(&call.filter));
        let read: HashSet<_> = args.flat_map(Expr::columns).collect();
        let passed: Vec<_> = plan.columns().into_iter().filter(|c| read.contains(&c.id)).collect();
        let grouping = &self.block().grouping;
        let keys_of = |id: u64| -> Vec<Expr> {
            let keys = aggregate.keys.iter().enumerate().map(|(position, key)| {
                let is_present = id & grouping.bit(position) == 0;
                if is_present { key.expr.clone() } else { Expr::null(key.expr.ty.clone()) }
            });
            keys.chain([integer(id as i64, HiveType::BigInt)]).collect()
        };
        let with_passed = |keys: Vec<Expr>| keys.into_iter().chain(passed.iter().map(Column::expr));
        let projections = sets.ids.iter().map(|&id| with_passed(keys_of(id)).collect()).collect();
        let total = sets.ids.iter().find(|id| id.count_ones() as usize == aggregate.keys.len());
        let total = total.map(|&id| keys_of(id));

        let keys = aggregate.keys.iter().map(Named::column).chain([sets.column.clone()]);
        let keys: Vec<Column> = keys.collect();
        aggregate.keys = keys.iter().map(Named::from).collect();
        let expand = Expand { columns: [keys, passed].concat(), projections };
        let expanded = Plan::Expand(Box::new(super::deferred::extended(plan, computed)), expand);
        let mut decorrelator = self.decorrelator();
        match total {
            Some(keys) => decorrelator.with_grand_total(expanded, aggregate, keys),
            None => Ok(Plan::Aggregate(Box::new(expanded), aggregate)),
        }
    }
}

fn too_many_keys() -> Error {
    let limits = format!("{MAX_KEYS} keys, and a CUBE at most {MAX_CUBE_KEYS}");
    mistake(
        codes::HIVE_GROUPING_SETS_SIZE_LIMIT,
        format!("grouping sets may have at most {limits}"),
    )
}
