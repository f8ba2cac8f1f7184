//! The end of a query: its projection, DISTINCT, ORDER BY and its kin, and LIMIT.

use std::collections::HashMap;

use skep_dag::{Aggregate, Column, Expr, Limit, Named, SortKey};
use skep_parser::ast::{self, Span};
use skep_types::{Result, codes};

use super::binder::Binder;
use super::errors::mistake;
use super::scope::{Entry, Scope};
use super::select_list::Item;
use super::settings;
use super::state::{Clause, OutputColumn, Purpose, Selection};
use crate::plan::{ColumnSet, Plan};

pub(super) struct Order {
    keys: Vec<(SortKey, Span)>,
    limit: Option<Limit>,
    purpose: Purpose,
}

impl Binder<'_> {
    pub(super) fn sort_key(&self, expr: Expr, written: &ast::OrderItem) -> SortKey {
        let null_is_largest = self.is_set(&settings::NULLS_LAST);
        let nulls_first = written.nulls_first.unwrap_or(written.descending == null_is_largest);
        SortKey { expr, descending: written.descending, nulls_first }
    }

    /// All rows go to one reducer, as they do in Hive when they are few. So SORT BY gives a total
    /// order, and DISTRIBUTE BY matters only to a script, which gets equal keys one after another.
    pub(super) fn order(&mut self, query: &ast::Query, purpose: Purpose) -> Result<Order> {
        let ascending = |keys: &[ast::Expr]| -> Vec<_> {
            let item = |expr| ast::OrderItem { expr, descending: false, nulls_first: None };
            keys.iter().cloned().map(item).collect()
        };
        let distributed = self.sort_keys(&ascending(&query.distribute_by), false)?;
        let mut keys = self.sort_keys(&query.order_by, true)?;
        if let (Some((_, span)), None) = (keys.first(), query.limit) {
            if purpose != Purpose::Result && self.is_set(&settings::REMOVE_SUBQUERY_ORDER) {
                keys.clear();
            } else {
                self.check_order_without_limit().map_err(|error| error.at(span.clone()))?;
            }
        }
        keys.extend(self.sort_keys(&query.sort_by, false)?);
        keys.extend(self.sort_keys(&ascending(&query.cluster_by), false)?);
        if keys.is_empty() && purpose == Purpose::Script {
            keys = distributed;
        }
        keys.retain(|(key, _)| key.expr.as_literal().is_none());
        let limit = query.limit.map(|l| Limit { offset: l.offset, count: Some(l.count) });
        Ok(Order { keys, limit, purpose })
    }

    fn sort_keys(
        &mut self,
        written: &[ast::OrderItem],
        by_position: bool,
    ) -> Result<Vec<(SortKey, Span)>> {
        let count = self.block().select_list.columns.len();
        let bind = |binder: &mut Self, item: &ast::OrderItem| {
            let position = by_position
                .then(|| binder.position(&item.expr, &settings::ORDER_BY_POSITION, count));
            let expr = match position.transpose()?.flatten() {
                Some(position) => binder.selected(position)?,
                None => binder.expr(&item.expr)?,
            };
            Ok((binder.sort_key(expr, item), item.expr.span.clone()))
        };
        self.in_clause(Clause::ORDER_BY, |b| written.iter().map(|item| bind(b, item)).collect())
    }

    /// Applies DISTINCT and the order and limit of `query` to rows that are already computed.
    pub(super) fn arrange(
        &mut self,
        input: Selection,
        distinct: bool,
        query: &ast::Query,
        purpose: Purpose,
    ) -> Result<Selection> {
        let sorts = !query.order_by.is_empty() || !query.sort_by.is_empty();
        let spreads = !query.cluster_by.is_empty() || !query.distribute_by.is_empty();
        if !distinct && !sorts && !spreads && query.limit.is_none() {
            return Ok(input);
        }
        let entries = input.outputs.iter();
        let entries = entries.map(|o| Entry::new(o.table.as_deref(), &o.name, o.column.expr()));
        let scope: Scope = entries.collect();
        let items = scope.entries().iter().cloned().map(Item::from).collect();
        self.in_block(scope, |binder| {
            binder.select_items(items)?;
            let order = binder.order(query, purpose)?;
            let block = binder.block();
            if !block.aggregates.calls.is_empty() || block.windows.calls > 0 {
                let message = "this ORDER BY can read only the columns that are selected";
                return Err(mistake(codes::UDAF_INVALID_LOCATION, message).at(query.span.clone()));
            }
            let selection = binder.project(input.plan, distinct, order)?;
            Ok(Selection { ordered: selection.ordered || input.ordered, ..selection })
        })
    }

    /// Computes the select list, and beside it the sort keys that it lacks.
    pub(super) fn project(
        &mut self,
        plan: Plan,
        distinct: bool,
        order: Order,
    ) -> Result<Selection> {
        // A chain of subqueries holds these for every link, so they get no spare room.
        let count = self.block().select_list.columns.len();
        let (mut outputs, mut computed) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let mut by_expr = HashMap::new();
        for selected in std::mem::take(&mut self.block().select_list.columns) {
            let column = self.fresh(&selected.name, &selected.expr.ty);
            by_expr.entry(selected.expr.clone()).or_insert_with(|| column.clone());
            let name = selected.name;
            let block = self.block();
            let is_unnamed =
                order.purpose == Purpose::Result && !distinct && !block.select_list.has(&name);
            let name = is_unnamed
                .then(|| block.windows.take_name(&selected.expr))
                .flatten()
                .unwrap_or(name);
            computed.push(Named { id: column.id, expr: selected.expr });
            outputs.push(OutputColumn { name, table: selected.table, column });
        }
        let selected: ColumnSet = computed.iter().map(|named| named.id).collect();
        let mut keys = Vec::new();
        for (mut key, span) in order.keys {
            if distinct || by_expr.contains_key(&key.expr) {
                read_from(&by_expr, &mut key.expr);
                if !selected.covers(&key.expr) {
                    let message =
                        "after SELECT DISTINCT, a sort key can read only what is selected";
                    return Err(mistake(codes::INVALID_TABLE_OR_COLUMN, message).at(span));
                }
            } else {
                let column = self.fresh("key", &key.expr.ty);
                let expr = std::mem::replace(&mut key.expr, column.expr());
                computed.push(Named { id: column.id, expr });
            }
            keys.push(key);
        }
        let plan = self.supply(plan, computed.iter_mut().map(|named| &mut named.expr))?;
        let mut plan = plan.project(computed);
        if distinct {
            plan = without_repeats(plan, outputs.iter().map(|output| &output.column));
        }
        let ordered = !keys.is_empty();
        if ordered {
            plan = Plan::Sort(Box::new(plan), keys);
        }
        if let Some(limit) = order.limit {
            plan = Plan::Limit(Box::new(plan), limit);
        }
        Ok(Selection { plan, outputs, ordered })
    }
}

pub(super) fn without_repeats<'c>(plan: Plan, keys: impl IntoIterator<Item = &'c Column>) -> Plan {
    let keys = keys.into_iter().map(Named::from).collect();
    Plan::Aggregate(Box::new(plan), Aggregate { keys, calls: Vec::new() })
}

/// Makes `expr` read the columns that already hold parts of it.
fn read_from(computed: &HashMap<Expr, Column>, expr: &mut Expr) {
    match computed.get(expr).filter(|_| expr.as_literal().is_none()) {
        Some(column) => *expr = column.expr(),
        None => expr.children_mut().into_iter().for_each(|child| read_from(computed, child)),
    }
}
