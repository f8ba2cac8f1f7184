//! Expressions and conditions over the columns in scope. None of them can fail.

use super::draw::Draw;
use super::values::{Domain, Family, Range, Type};

/// A column, or an expression that may become one.
#[derive(Clone)]
pub struct Term {
    pub sql: String,
    pub family: Family,
    /// Where its values come from, if they are a table's own.
    pub domain: Option<Domain>,
}

impl Term {
    pub fn computed(sql: String, family: Family) -> Self {
        Self { sql, family, domain: None }
    }

    /// About how many values it has, at least.
    pub fn distinct(&self) -> usize {
        let most = |domain: &Domain| match domain.ty {
            _ if domain.changed_to.is_some() => 1,
            Type::Boolean | Type::Varchar(..=5) | Type::Char(_) => 1,
            Type::Integer(..=32) if domain.range.nulls => 1.max(domain.count.min(256) / 8),
            _ if domain.range.nulls => 1.max(domain.count.min(30)),
            _ => domain.count.max(1),
        };
        self.domain.as_ref().map_or(1, most)
    }
}

/// For each family, forms that give it. `#x` is an operand: see [`Scope::operand`].
const FORMS: &[(Family, &[&str])] = &[
    (
        Family::Integer,
        &[
            "(#i + #i)",
            "(#i - 1)",
            "(#i * #i)",
            "(#i % 7)",
            "(#i DIV 3)",
            "(- #i)",
            "abs(#i)",
            "(#i & 12)",
            "length(#s)",
            "instr(#s, '1')",
            "year(#d)",
            "day(#d)",
            "hour(#t)",
            "datediff(#d, #d)",
            "CAST(#i AS TINYINT)",
            "CAST(#i AS BIGINT)",
            "CAST(#m AS INT)",
            "CAST(#s AS INT)",
            "CAST(#f AS BIGINT)",
            "CAST(#b AS INT)",
            "size(split(#s, '0'))",
            "levenshtein(#s, #s)",
            "unix_timestamp(CAST(#t AS STRING))",
            "array_max(array(#i, #i))",
            "hash(#i, #s)",
            "length(#y)",
        ],
    ),
    (
        Family::Decimal,
        &[
            "(#m + #m)",
            "(#m - #i)",
            "(#m * #m)",
            "(#m * 1.5)",
            "(#m / 3)",
            "(#m % 2)",
            "round(#m, 1)",
            "floor(#m)",
            "CAST(#i AS DECIMAL(12,2))",
            "CAST(#m AS DECIMAL(4,1))",
        ],
    ),
    (
        Family::Floating,
        &[
            "(#f + #f)",
            "(#f * 2)",
            "(#i / 4)",
            "CAST(#m AS DOUBLE)",
            "CAST(#f AS FLOAT)",
            "CAST(#s AS DOUBLE)",
        ],
    ),
    (
        Family::Text,
        &[
            "concat(#s, #s)",
            "concat_ws('-', #s, #s)",
            "substr(#s, 2, 3)",
            "substr(#s, 1, 2)",
            "substr(#s, -2)",
            "upper(#s)",
            "lower(#s)",
            "trim(#s)",
            "reverse(#s)",
            "lpad(#s, 6, '0')",
            "hex(#y)",
            "regexp_replace(#s, '[0-4]+', '_')",
            "regexp_extract(#s, '([0-9])$', 1)",
            "md5(#s)",
            "split(#s, '-')[0]",
            "str_to_map(#s, '1', '-')['key']",
            "mask_show_last_n(#s, 2)",
            "url_encode(#s)",
            "sort_array(array(#s, #s, #s))[1]",
            "translate(#s, 'k0', 'K')",
            "get_json_object(concat('{\"a\":{\"b\":\"', #s, '\"}}'), '$.a.b')",
            "CAST(#i AS STRING)",
            "CAST(#m AS STRING)",
            "CAST(#d AS STRING)",
            "CAST(#t AS STRING)",
            "CAST(#s AS CHAR(4))",
            "CAST(#s AS VARCHAR(6))",
            "date_format(#t, 'yyyy-MM')",
        ],
    ),
    (
        Family::Date,
        &["date_add(#d, 3)", "to_date(#t)", "CAST(#t AS DATE)", "CAST(last_day(#d) AS DATE)"],
    ),
    (Family::Timestamp, &["CAST(#d AS TIMESTAMP)", "(#t + INTERVAL '1' DAY)"]),
    (Family::Binary, &["CAST(CAST(#s AS STRING) AS BINARY)"]),
    (Family::Boolean, &["#c"]),
];

/// Comparisons across families, and other tests.
const TESTS: &[&str] = &[
    "#i < #m",
    "#i = #m",
    "#m >= #f",
    "#i > #f",
    "#d < #t",
    "#d = #t",
    "#i < 2.5",
    "#i = 3.0",
    "#i < 3000000000",
    "#f = 0",
    "#f > 0.1",
    "#m = '0.25'",
    "#d >= '2020-03-02'",
    "#b",
    "#t < '2020-03-08'",
    "#s LIKE '%1'",
    "#s LIKE 'key-0%'",
    "#s LIKE '%a_b%'",
    "#s RLIKE '0[1-3]'",
    "array_contains(array(1, 3, NULL), #i)",
    "#b IS NOT TRUE",
];

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub draw: &'a Draw,
    pub columns: &'a [Term],
}

impl Scope<'_> {
    pub fn column_of(self, family: Family) -> Option<Term> {
        let fitting = Vec::from_iter(self.columns.iter().filter(|term| term.family == family));
        (!fitting.is_empty()).then(|| self.draw.pick(&fitting).clone())
    }

    /// A column that can be compared, or else a constant.
    pub fn column(self) -> Term {
        let fitting = Vec::from_iter(self.columns.iter().filter(|t| t.family != Family::Opaque));
        match fitting.is_empty() {
            true => self.of(Family::Integer, 0),
            false => self.draw.pick(&fitting).clone(),
        }
    }

    /// Mostly a column.
    pub fn any(self, depth: usize) -> Term {
        let column = self.column();
        if self.draw.one_in(3) { self.of(column.family, depth) } else { column }
    }

    pub fn literal_like(self, term: &Term) -> String {
        let usual = || {
            let ty = match term.family {
                Family::Boolean => Type::Boolean,
                Family::Integer | Family::Opaque => return Domain::counter(6),
                Family::Decimal => Type::Decimal(5, 2),
                Family::Floating => Type::Double,
                Family::Text => Type::String,
                Family::Binary => Type::Binary,
                Family::Date => Type::Date,
                Family::Timestamp => Type::Timestamp,
            };
            Domain::new(self.draw, ty, 12, Range::ALL)
        };
        term.domain.clone().unwrap_or_else(usual).literal(self.draw)
    }

    pub fn of(self, family: Family, depth: usize) -> Term {
        let draw = self.draw;
        if depth == 0 {
            return self.column_of(family).filter(|_| !draw.one_in(12)).unwrap_or_else(|| {
                let literal = self.literal_like(&Term::computed(String::new(), family));
                let typed = |ty: &str| format!("CAST({literal} AS {ty})");
                let sql = if family == Family::Decimal { typed("DECIMAL(5,2)") } else { literal };
                Term::computed(sql, family)
            });
        }
        let same = || self.of(family, draw.number(..depth)).sql;
        let sql = match draw.number(..10) {
            0 => format!("coalesce({}, {})", same(), same()),
            1 => format!("if({}, {}, {})", self.condition(depth - 1), same(), same()),
            2 => format!("CASE WHEN {} THEN {} END", self.condition(depth - 1), same()),
            _ => {
                let forms = FORMS.iter().find(|(given, _)| *given == family).unwrap().1;
                self.fill(draw.pick(forms), depth)
            }
        };
        Term::computed(sql, family)
    }

    fn fill(self, form: &str, depth: usize) -> String {
        let mut parts = form.split('#');
        let start = parts.next().unwrap_or_default().to_owned();
        parts.fold(start, |sql, part| sql + &self.operand(&part[..1], depth) + &part[1..])
    }

    fn operand(self, letter: &str, depth: usize) -> String {
        let depth = self.draw.number(..depth.max(1));
        let family = match letter {
            "c" => return self.condition(depth),
            "b" => Family::Boolean,
            "i" => Family::Integer,
            "m" => Family::Decimal,
            "f" => Family::Floating,
            "s" => Family::Text,
            "y" => Family::Binary,
            "d" => Family::Date,
            _ => Family::Timestamp,
        };
        self.of(family, depth).sql
    }

    pub fn comparison(self) -> &'static str {
        self.draw.pick(&["=", "=", "=", "<", "<=", ">", ">=", "<>", "<=>"])
    }

    pub fn condition(self, depth: usize) -> String {
        let draw = self.draw;
        let term = if depth == 0 { self.column() } else { self.any(depth) };
        let (sql, not, test) = (&term.sql, draw.pick(&["", "", "NOT"]), self.comparison());
        let literal = || self.literal_like(&term);
        let condition = match draw.number(..if depth == 0 { 11 } else { 17 }) {
            0..=3 => format!("{sql} {test} {}", literal()),
            4 => format!("{} {test} {sql}", literal()),
            5 if !self.columns.is_empty() => {
                format!("{} IS {not} NULL", draw.pick(self.columns).sql)
            }
            5..=7 => {
                let list = draw.several(1..draw.pick(&[3, 5, 14]), literal).join(", ");
                format!("{sql} {not} IN ({list}{})", draw.maybe(8, || ", NULL".into()))
            }
            8 => format!("{sql} {not} BETWEEN {} AND {}", literal(), literal()),
            9 => format!("{sql} {test} {}", self.of(term.family, depth).sql),
            10 | 11 => self.fill(draw.pick(TESTS), depth),
            _ => {
                let terms = draw.several(2..4, || self.condition(depth - 1));
                format!("{not} ({})", terms.join(draw.pick(&[" AND ", " OR "])))
            }
        };
        format!("({condition})")
    }

    /// An aggregate whose answer does not depend on the order of its rows.
    pub fn aggregate(self, over_window: bool) -> Term {
        let (draw, term) = (self.draw, self.any(1));
        let distinct = draw.maybe(if over_window { 1000 } else { 5 }, || "DISTINCT".into());
        let integer = || self.of(Family::Integer, draw.number(..2)).sql;
        let decimal = || format!("CAST({} AS DECIMAL(20,2))", self.of(Family::Decimal, 0).sql);
        let (sql, family) = match draw.number(..if over_window { 10 } else { 15 }) {
            0 | 1 => ("count(*)".into(), Family::Integer),
            2 => (format!("count({distinct} {})", term.sql), Family::Integer),
            3 | 4 => (format!("sum({distinct} {})", integer()), Family::Integer),
            5 => (
                format!("{}({distinct} {})", draw.pick(&["sum", "avg"]), decimal()),
                Family::Decimal,
            ),
            6 => (format!("avg({} % 1000)", integer()), Family::Floating),
            7..=9 => {
                let sql = format!("{}({})", draw.pick(&["min", "max"]), term.sql);
                return Term { sql, ..term };
            }
            10 => (format!("size(collect_set({}))", integer()), Family::Integer),
            11 => (format!("size(collect_list({}))", term.sql), Family::Integer),
            12 => {
                let collect = draw.pick(&["collect_list", "collect_set"]);
                (format!("sort_array({collect}({}))[1]", integer()), Family::Integer)
            }
            13 => {
                let best = draw.pick(&["min", "max"]);
                (format!("{best}(struct({}, {})).col1", integer(), term.sql), Family::Integer)
            }
            _ => (format!("sum(if({}, 1, 0))", self.condition(0)), Family::Integer),
        };
        Term::computed(sql, family)
    }

    /// Calls that take the same few values under different conditions.
    pub fn conditional_aggregates(&self) -> Vec<Term> {
        let draw = self.draw;
        let values = draw.several(1..3, || self.of(Family::Integer, 0).sql);
        draw.several(2..7, || {
            let call =
                draw.pick(&["sum(", "sum(", "count(", "max(", "count(DISTINCT", "sum(DISTINCT"]);
            let (when, otherwise) = (self.condition(0), draw.pick(&["NULL", "NULL", "0"]));
            let then = if draw.one_in(5) { "1".into() } else { draw.pick(&values) };
            let filter = draw.maybe(6, || format!("FILTER (WHERE {})", self.condition(0)));
            Term::computed(
                format!("{call} if({when}, {then}, {otherwise})) {filter}"),
                Family::Integer,
            )
        })
    }
}
