//! Hive's partitioned table functions: the four that pass their rows on, and `matchpath`.

use std::collections::HashMap;

use skep_dag::{Expr, MatchPath, Named, SortKey};
use skep_parser::{ast, parse_query};
use skep_types::{Error, Field, HiveType, Result, Value, codes};

use super::binder::Binder;
use super::errors::{inside, mistake, nearest, parse_stored};
use super::join::Hints;
use super::scope::{Entry, Relation};
use super::state::{Clause, OutputColumn, Purpose, Selection};
use crate::plan::Plan;

const NAMES: [&str; 5] =
    ["matchpath", "noop", "noopstreaming", "noopwithmap", "noopwithmapstreaming"];

impl Binder<'_> {
    pub(super) fn partitioned_function(
        &mut self,
        function: &ast::TableFunction,
        hints: &Hints,
    ) -> Result<Selection> {
        let name = function.name.lower();
        if !NAMES.contains(&name.as_str()) {
            let message =
                format!("unknown partitioned table function '{name}'{}", nearest(&name, NAMES));
            return Err(mistake(codes::INVALID_FUNCTION, message).at(function.name.span.clone()));
        }
        let input =
            self.with_parent(None, |b| b.table_ref(&function.input, hints, Purpose::Subquery));
        let Relation { plan, scope } = input?;
        let entries: Vec<Entry> = scope.star(None).cloned().collect();
        let (mut outputs, mut copies) = (Vec::new(), Vec::new());
        for entry in &entries {
            let column = self.fresh(&entry.name, &entry.value.ty);
            copies.push(Named { id: column.id, expr: entry.value.clone() });
            outputs.push(OutputColumn::new(&entry.name, column));
        }
        let copied =
            |(entry, copy): (Entry, &Named)| Entry { value: copy.column().expr(), ..entry };
        let scope = entries.into_iter().zip(&copies).map(copied).collect();
        let input = Selection { plan: plan.project(copies), outputs, ordered: false };
        self.with_parent(None, |binder| {
            binder.in_block(scope, |binder| {
                let (partition_by, order_by) =
                    binder.layout(&function.partition_by, &function.order_by)?;
                if name == "matchpath" {
                    return binder.match_path(input, partition_by, order_by, &function.args);
                }
                let ascending = |expr| SortKey { expr, descending: false, nulls_first: true };
                let keys: Vec<_> =
                    partition_by.into_iter().map(ascending).chain(order_by).collect();
                let plan = if keys.is_empty() {
                    input.plan
                } else {
                    Plan::Sort(Box::new(input.plan), keys)
                };
                Ok(Selection { plan, ..input })
            })
        })
    }

    /// The arguments are a pattern, each symbol's name and condition, and a select list as text.
    fn match_path(
        &mut self,
        input: Selection,
        partition_by: Vec<Expr>,
        order_by: Vec<SortKey>,
        args: &[ast::Expr],
    ) -> Result<Selection> {
        let (pattern, symbols, results) = match args {
            [pattern, symbols @ .., results] if !symbols.is_empty() && symbols.len() % 2 == 0 => {
                (self.constant_text(pattern)?, symbols, self.constant_text(results)?)
            }
            _ => {
                let wanted = "a pattern, a name and a condition for each symbol, and a select list";
                return Err(mistake(
                    codes::INVALID_ARGUMENT_LENGTH,
                    format!("matchpath takes {wanted}"),
                ));
            }
        };
        let mut conditions = HashMap::new();
        for symbol in symbols.chunks(2) {
            let name = self.constant_text(&symbol[0])?.to_lowercase();
            conditions.insert(name, self.condition(&symbol[1], "a symbol of matchpath")?);
        }
        let step = |step: &str| {
            let (symbol, least, most) = match (step.strip_suffix('*'), step.strip_suffix('+')) {
                (Some(symbol), _) => (symbol, 0, None),
                (_, Some(symbol)) => (symbol, 1, None),
                _ => (step, 1, Some(1)),
            };
            let unknown =
                || Error::semantic(format!("the pattern's symbol '{symbol}' is not defined"));
            Ok((conditions.get(&symbol.to_lowercase()).ok_or_else(unknown)?.clone(), least, most))
        };
        let pattern = pattern.split('.').map(step).collect::<Result<_>>()?;
        let row: Vec<Field> = input.fields();
        let path = self.fresh("tpath", &HiveType::array(HiveType::Struct(row.into())));
        self.block().scope.extend([Entry::new(None, "tpath", path.expr())]);
        let members = input.outputs.iter().map(|output| output.column.id).collect();
        let matcher = MatchPath { partition_by, order_by, pattern, members, path };
        let plan = Plan::MatchPath(Box::new(input.plan), Box::new(matcher));
        self.match_results(plan, &results).map_err(|error| inside("results of matchpath", error))
    }

    fn match_results(&mut self, plan: Plan, list: &str) -> Result<Selection> {
        let list = list.trim();
        let has_keyword = list.get(..7).is_some_and(|start| start.eq_ignore_ascii_case("select "));
        let query = parse_stored(parse_query(&if has_keyword {
            list.into()
        } else {
            format!("select {list}")
        }))?;
        let select = match &query.body {
            ast::QueryBody::Select(select) if select.from.is_none() && select.filter.is_none() => {
                select
            }
            _ => return Err(Error::semantic("this is not a select list")),
        };
        let items = self.items(select)?;
        self.in_clause(Clause::LONE, |binder| binder.select_items(items))?;
        let order = self.order(&query, Purpose::Subquery)?;
        self.project(plan, select.distinct, order)
    }

    fn constant_text(&mut self, expr: &ast::Expr) -> Result<String> {
        let text = self.expr(expr)?.as_literal().and_then(Value::as_str).map(str::to_owned);
        text.ok_or_else(|| {
            mistake(codes::INVALID_ARGUMENT_TYPE, "this must be a constant string")
                .at(expr.span.clone())
        })
    }
}
