//! Queries whose rows are fixed by their tables: whatever has ties breaks them by every column.

use std::cell::{Cell, RefCell};

use super::draw::Draw;
use super::expressions::{Scope, Term};
use super::table::Table;
use super::values::{Family, Type};

/// A join that may give more rows than this is drawn again.
const MOST_ROWS: usize = 40_000;

/// A query, or what can follow FROM.
#[derive(Clone)]
pub struct Relation {
    pub sql: String,
    pub columns: Vec<Term>,
    /// About the most that it has.
    rows: usize,
    /// Whether it is a query that orders its rows.
    pub is_ordered: bool,
}

pub struct Queries<'a> {
    draw: &'a Draw,
    tables: &'a [Table],
    aliases: Cell<usize>,
    /// What the query's WITH clause names `w`.
    view: RefCell<Option<Relation>>,
}

fn listed(terms: &[Term]) -> String {
    Vec::from_iter(terms.iter().map(|term| &*term.sql)).join(", ")
}

/// `SELECT`, the terms as `a0`, `a1` and so on, and the rest.
fn select(terms: &[Term], rest: &str, rows: usize) -> Relation {
    let named = terms.iter().enumerate().map(|(at, term)| format!("{} AS a{at}", term.sql));
    let sql = format!("SELECT {} {rest}", Vec::from_iter(named).join(", "));
    let column = |(at, term): (usize, &Term)| Term { sql: format!("a{at}"), ..term.clone() };
    Relation {
        sql,
        columns: terms.iter().enumerate().map(column).collect(),
        rows,
        is_ordered: false,
    }
}

impl<'a> Queries<'a> {
    pub fn new(draw: &'a Draw, tables: &'a [Table]) -> Self {
        Self { draw, tables, aliases: Cell::new(0), view: RefCell::new(None) }
    }

    pub fn scope<'s>(&'s self, relation: &'s Relation) -> Scope<'s> {
        Scope { draw: self.draw, columns: &relation.columns }
    }

    pub fn statement(&self) -> Relation {
        self.view.take();
        let view = self.draw.one_in(4).then(|| self.query(0));
        let with = view.as_ref().map_or(String::new(), |view| format!("WITH w AS ({}) ", view.sql));
        self.view.replace(view);
        let query = match self.draw.one_in(10) {
            true => self.totals(),
            false => self.query(self.draw.number(..3)),
        };
        Relation { sql: with + &query.sql, ..query }
    }

    fn alias(&self) -> String {
        format!("x{}", self.aliases.replace(self.aliases.get() + 1))
    }

    pub fn table(&self, table: &Table) -> Relation {
        let (alias, mut columns) = (self.alias(), Vec::new());
        for column in &table.columns {
            let name = format!("{alias}.{}", column.name);
            columns.extend(column.scalars.iter().take(2).map(|(path, domain)| Term {
                sql: format!("{name}{path}"),
                family: domain.family(),
                domain: Some(domain.clone()),
            }));
            if matches!(column.ty, Type::Array(_) | Type::Map(..)) {
                columns.push(Term::computed(format!("size({name})"), Family::Integer));
            }
            if column.ty.family() == Family::Opaque {
                columns.push(Term::computed(name, Family::Opaque));
            }
        }
        let sql = format!("{} {alias}", table.name);
        Relation { sql, columns, rows: table.rows, is_ordered: false }
    }

    fn aliased(&self, sql: &str, query: &Relation) -> Relation {
        let alias = self.alias();
        let column = |term: &Term| Term { sql: format!("{alias}.{}", term.sql), ..term.clone() };
        let columns = query.columns.iter().map(column).collect();
        Relation { sql: format!("{sql} {alias}"), columns, rows: query.rows, is_ordered: false }
    }

    fn nested(&self, query: &Relation) -> Relation {
        self.aliased(&format!("({})", query.sql), query)
    }

    fn relation(&self, depth: usize) -> Relation {
        let view = self.view.borrow().clone().filter(|_| self.draw.one_in(2));
        match view {
            Some(view) => self.aliased("w", &view),
            None if depth > 0 && self.draw.one_in(2) => self.nested(&self.query(depth - 1)),
            None => self.table(&self.tables[self.draw.number(..self.tables.len())]),
        }
    }

    /// A condition that pairs the rows of two relations, and about how many pairs it gives.
    fn pairing(&self, left: &Relation, right: &Relation) -> Option<(String, usize)> {
        (0..8).find_map(|_| {
            let key = self.scope(left).any(1);
            let family = if self.draw.one_in(6) { key.family.neighbour() } else { key.family };
            let other = self.scope(right).column_of(family)?;
            let test = self.draw.pick(&["=", "=", "=", "=", "=", "<=>", "<=>", "<"]);
            let share = if test == "=" { key.distinct().min(other.distinct()) } else { 1 };
            let all = left.rows * right.rows;
            if all <= MOST_ROWS && self.draw.one_in(4) {
                return Some((self.searched_pairing((left, &key), (right, &other))?, all));
            }
            let pairs = all / share;
            (pairs <= MOST_ROWS).then(|| (format!("{} {test} {}", key.sql, other.sql), pairs))
        })
    }

    /// A range, a band or an OR, with a term of each relation and another like each.
    fn searched_pairing(
        &self,
        left: (&Relation, &Term),
        right: (&Relation, &Term),
    ) -> Option<String> {
        let (a, b) = (&left.1.sql, &right.1.sql);
        let c = self.scope(left.0).column_of(left.1.family)?.sql;
        let d = self.scope(right.0).column_of(right.1.family)?.sql;
        let mut forms = vec![
            format!("{a} BETWEEN {b} AND {d}"),
            format!("{b} > {a} AND {b} <= {c}"),
            format!("{a} <= {d} AND {b} < {c}"),
            format!("({a} = {b} OR {c} = {d})"),
        ];
        let is_number =
            |family| matches!(family, Family::Integer | Family::Decimal | Family::Floating);
        if is_number(left.1.family) && is_number(right.1.family) {
            forms.extend([format!("abs({a} - {b}) < 3"), format!("{b} - {a} BETWEEN 0 AND {d}")]);
        }
        Some(self.draw.pick(&forms))
    }

    fn join(&self, left: Relation, depth: usize) -> Relation {
        let (draw, right) = (self.draw, self.relation(depth));
        let Some((mut on, mut pairs)) = self.pairing(&left, &right) else { return left };
        let both = [&left.columns[..], &right.columns].concat();
        on += &draw.maybe(5, || {
            self.pairing(&left, &right).map_or(String::new(), |(more, _)| format!(" AND {more}"))
        });
        on += &draw.maybe(3, || format!(" AND {}", Scope { draw, columns: &both }.condition(0)));
        if left.rows * right.rows <= MOST_ROWS && draw.one_in(8) {
            on = format!("({on}) OR {}", Scope { draw, columns: &both }.condition(1));
            pairs = left.rows * right.rows;
        }
        let kind =
            draw.pick(&["", "", "", "", "LEFT", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI"]);
        let sql = format!("{} {kind} JOIN {} ON {on}", left.sql, right.sql);
        match kind {
            "LEFT SEMI" | "LEFT ANTI" => Relation { sql, ..left },
            _ => Relation { sql, columns: both, rows: pairs.max(left.rows + right.rows), ..left },
        }
    }

    fn exploded(&self, mut from: Relation) -> Relation {
        let (alias, scope) = (self.alias(), self.scope(&from));
        let (array, family) = match self.draw.one_in(2) {
            true => (format!("split({}, '-')", scope.of(Family::Text, 0).sql), Family::Text),
            false => (format!("array({}, 1)", scope.of(Family::Integer, 0).sql), Family::Integer),
        };
        let outer = self.draw.pick(&["", "OUTER"]);
        from.sql += &format!(" LATERAL VIEW {outer} explode({array}) {alias} AS item");
        from.columns.push(Term::computed(format!("{alias}.item"), family));
        Relation { rows: from.rows * 2, ..from }
    }

    fn subquery_test(&self, outer: &Relation, depth: usize) -> Option<String> {
        let (draw, inner) = (self.draw, self.relation(depth));
        let correlation = self.pairing(outer, &inner)?.0;
        let (scope, not) = (self.scope(&inner), draw.pick(&["", "NOT"]));
        let mut terms = Vec::from_iter((!draw.one_in(3)).then_some(correlation));
        terms.push(if draw.one_in(2) { scope.condition(0) } else { "true".into() });
        let from = format!("FROM {} WHERE {}", inner.sql, terms.join(" AND "));
        let kind = draw.number(..3);
        let value = if kind == 2 { scope.aggregate(false) } else { scope.column() };
        let tested = self.scope(outer).of(value.family, 0).sql;
        Some(match kind {
            0 => format!("{not} EXISTS (SELECT 1 {from})"),
            1 => format!("{tested} {not} IN (SELECT {} {from})", value.sql),
            _ => format!("{tested} {} (SELECT {} {from})", scope.comparison(), value.sql),
        })
    }

    /// From FROM to the end of WHERE.
    fn rows(&self, depth: usize) -> Relation {
        let (draw, mut from) = (self.draw, self.relation(depth));
        if draw.one_in(12) {
            from = self.exploded(from);
        }
        for _ in 0..draw.pick(&[0, 0, 1, 1, 2, 3]) {
            from = self.join(from, depth);
        }
        let mut terms =
            draw.several(..draw.pick(&[2, 3]), || self.scope(&from).condition(draw.number(..3)));
        if draw.one_in(5) {
            let test = self.subquery_test(&from, depth.saturating_sub(1));
            let other = || format!(" OR {}", self.scope(&from).condition(0));
            terms.extend(test.map(|test| format!("({test}{})", draw.maybe(5, other))));
        }
        let filter =
            if terms.is_empty() { "".into() } else { format!(" WHERE {}", terms.join(" AND ")) };
        Relation { sql: format!("FROM {}{filter}", from.sql), ..from }
    }

    fn query(&self, depth: usize) -> Relation {
        let (draw, from) = (self.draw, self.rows(depth));
        let scope = self.scope(&from);
        let plain = || select(&draw.several(1..5, || scope.any(2)), &from.sql, from.rows);
        let query = match draw.number(..12) {
            0..=3 => self.grouped(&from),
            4 | 5 => self.windowed(&plain()),
            6 => self.combined(plain(), depth),
            7 => {
                let query = plain();
                Relation { sql: query.sql.replacen("SELECT", "SELECT DISTINCT", 1), ..query }
            }
            8 => {
                return select(
                    &draw.several(1..5, || draw.pick(&from.columns)),
                    &from.sql,
                    from.rows,
                );
            }
            _ => plain(),
        };
        if draw.one_in(3) { self.ordered(&query) } else { query }
    }

    fn grouped(&self, from: &Relation) -> Relation {
        let (draw, scope) = (self.draw, self.scope(from));
        let mut keys: Vec<Term> = Vec::new();
        let is_wide_cube = from.rows <= 500 && draw.one_in(6);
        for key in draw.several(if is_wide_cube { 8..10 } else { 0..4 }, || scope.any(1)) {
            if keys.len() < 5 && keys.iter().all(|known| known.sql != key.sql) {
                keys.push(key);
            }
        }
        let mut calls = draw.several(1..4, || scope.aggregate(false));
        if draw.one_in(4) {
            calls.extend(scope.conditional_aggregates());
        }
        let mut rest = from.sql.clone();
        if !keys.is_empty() {
            let chosen = format!("GROUPING SETS (({}), (), ({}))", keys[0].sql, listed(&keys));
            let sets = draw.pick(&["", "", "", "", "", "", "WITH ROLLUP", "WITH CUBE", &chosen]);
            let sets = if is_wide_cube { "WITH CUBE" } else { sets };
            if !sets.is_empty() && draw.one_in(2) {
                calls.push(Term::computed("grouping__id".into(), Family::Integer));
            }
            rest += &format!(" GROUP BY {} {sets}", listed(&keys));
            rest += &draw.maybe(5, || format!(" HAVING count(*) > {}", draw.number(..4)));
        }
        let rows = if keys.is_empty() { 1 } else { from.rows << (4 * usize::from(is_wide_cube)) };
        select(&[keys, calls].concat(), &rest, rows)
    }

    /// Aggregations of one table side by side, some of them twice, which may share their work.
    fn totals(&self) -> Relation {
        let from = self.relation(0);
        let total = || {
            let filter = self.draw.maybe(2, || format!("WHERE {}", self.scope(&from).condition(1)));
            select(&[self.scope(&from).aggregate(false)], &format!("FROM {} {filter}", from.sql), 1)
        };
        let totals = self.draw.several(2..4, total);
        let parts = self.draw.several(2..5, || self.nested(&self.draw.pick(&totals)));
        let columns = Vec::from_iter(parts.iter().flat_map(|part| part.columns.clone()));
        let parts = Vec::from_iter(parts.iter().map(|part| &*part.sql));
        select(&columns, &format!("FROM {}", parts.join(" CROSS JOIN ")), 1)
    }

    fn order(&self, columns: &[Term]) -> String {
        let directions = ["", "", "DESC", "DESC", "NULLS LAST", "DESC NULLS FIRST"];
        let first = self.draw.number(..columns.len());
        let keys = columns[first..].iter().chain(&columns[..first]);
        let keys = keys.map(|key| format!("{} {}", key.sql, self.draw.pick(&directions)));
        format!("ORDER BY {}", Vec::from_iter(keys).join(", "))
    }

    fn ordered(&self, query: &Relation) -> Relation {
        let (draw, from) = (self.draw, self.nested(query));
        let mut query = select(&from.columns, &format!("FROM {}", from.sql), from.rows);
        query.sql += &format!(" {}", self.order(&query.columns));
        if !draw.one_in(4) {
            let (offset, count) =
                (draw.maybe(4, || "3, ".into()), draw.pick(&[0, 1, 5, 100, 5000]));
            query.sql += &format!(" LIMIT {offset}{count}");
            query.rows = query.rows.min(count);
        }
        Relation { is_ordered: true, ..query }
    }

    fn windowed(&self, input: &Relation) -> Relation {
        let (draw, from) = (self.draw, self.nested(input));
        let (scope, column) = (self.scope(&from), self.scope(&from).column());
        let partition = draw.maybe(2, || format!("PARTITION BY {}", scope.column().sql));
        let (total, partial) = (self.order(&from.columns), self.order(&[scope.column()]));
        let rank = |name: &str| Term::computed(format!("{name}()"), Family::Integer);
        let of_column = |name: &str, more: &str| Term {
            sql: format!("{name}({}{more})", column.sql),
            ..column.clone()
        };
        let start = draw.pick(&["UNBOUNDED PRECEDING", "3 PRECEDING", "CURRENT ROW"]);
        let end = draw.pick(&["CURRENT ROW", "2 FOLLOWING"]);
        let frame = format!("{total} ROWS BETWEEN {start} AND {end}");
        let kind = draw.number(..10);
        let (mut call, order) = match kind {
            0 | 1 => (rank("row_number"), total),
            2 => (rank(draw.pick(&["rank", "rank", "dense_rank"])), partial),
            3 => (of_column(draw.pick(&["lag", "lead"]), draw.pick(&["", ", 2"])), total),
            4 => (of_column(draw.pick(&["first_value", "last_value"]), ""), frame),
            5 => (scope.aggregate(true), frame),
            6 => {
                let key = scope.of(Family::Integer, 0).sql;
                let order = format!("ORDER BY {key} % 1000 {}", draw.pick(&["", "DESC"]));
                (scope.aggregate(true), format!("{order} RANGE BETWEEN {start} AND {end}"))
            }
            7 => (Term::computed("ntile(4)".into(), Family::Integer), total),
            _ => (scope.aggregate(true), draw.maybe(2, || partial)),
        };
        call.sql += &format!(" OVER ({partition} {order})");
        let terms = [&from.columns[..], &[call]].concat();
        let query = select(&terms, &format!("FROM {}", from.sql), from.rows);
        if kind > 2 && draw.one_in(3) {
            // A second window over the results of the first, in the same partitions.
            let (rows, last) = (self.nested(&query), terms.len() - 1);
            let mut place = from.columns.iter().map(|c| format!("PARTITION BY {}", c.sql));
            let key = place.position(|own| own == partition).unwrap_or(last);
            let (counted, key) = (&rows.columns[last].sql, &rows.columns[key].sql);
            let order = self.order(&[self.scope(&rows).column()]);
            let call = format!("count({counted}) OVER (PARTITION BY {key} {order})");
            let terms = [&rows.columns[..], &[Term::computed(call, Family::Integer)]].concat();
            return select(&terms, &format!("FROM {}", rows.sql), rows.rows);
        }
        if kind > 2 || draw.one_in(3) {
            return query;
        }
        let ranked = self.nested(&query);
        let (rank, test) = (&ranked.columns[terms.len() - 1].sql, draw.pick(&["=", "<", "<="]));
        let rest = format!("FROM {} WHERE {rank} {test} {}", ranked.sql, draw.number(1..4));
        select(&ranked.columns, &rest, ranked.rows)
    }

    fn combined(&self, first: Relation, depth: usize) -> Relation {
        let from = self.rows(depth.saturating_sub(1));
        let alike = |term: &Term| self.scope(&from).of(term.family, self.draw.number(..2));
        let second = select(&Vec::from_iter(first.columns.iter().map(alike)), &from.sql, from.rows);
        let operators = ["UNION ALL", "UNION ALL", "UNION", "INTERSECT", "EXCEPT", "EXCEPT ALL"];
        let sql = format!("{} {} {}", first.sql, self.draw.pick(&operators), second.sql);
        Relation { sql, rows: first.rows + second.rows, ..first }
    }
}
