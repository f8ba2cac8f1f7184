//! Drawn materialized views, queries that resemble them, and changes to their tables. Each query
//! must give the plain engine's rows, and a view that is rebuilt the rows of its own query.

use skep_types::Value;

use super::draw::Draw;
use super::engine::{self, PLAIN};
use super::round::Checked;
use crate::harness::Sandbox;

const VIEWS: usize = 3;
const QUERIES_PER_VIEW: usize = 8;

const JOINS: [&str; 5] = [
    "f",
    "f JOIN d ON f.k = d.k",
    "d JOIN f ON d.k = f.k",
    "f LEFT JOIN d ON f.k = d.k",
    "f JOIN f d ON f.k = d.k AND d.n < 2",
];
const KEYS: [&str; 8] = ["f.k", "f.s", "f.x", "f.p", "f.n % 3", "upper(f.s)", "d.k", "d.s"];
const CALLS: [&str; 16] = [
    "count(*)",
    "count(f.n)",
    "sum(f.n)",
    "avg(f.n)",
    "min(f.n)",
    "max(f.s)",
    "sum(f.m)",
    "count(f.m)",
    "avg(f.m)",
    "count(DISTINCT f.k)",
    "sum(f.k)",
    "max(CAST(f.x AS STRING))",
    "sum(IF(f.k > 2, f.n, 0))",
    "count(*) + 1",
    "sum(d.n)",
    "max(d.s)",
];

/// The clauses of a SELECT. Without calls it is not grouped, and its keys are its columns.
#[derive(Clone)]
struct Select {
    from: &'static str,
    keys: Vec<&'static str>,
    calls: Vec<&'static str>,
    conditions: Vec<String>,
}

impl Select {
    fn draw(draw: &Draw) -> Self {
        let is_grouped = !draw.one_in(4);
        Self {
            from: draw.pick(&JOINS),
            keys: draw.several(if is_grouped { 0..6 } else { 3..9 }, || draw.pick(&KEYS)),
            calls: draw.several(if is_grouped { 2..12 } else { 0..1 }, || draw.pick(&CALLS)),
            conditions: draw.several(0..3, || condition(draw, draw.pick(&KEYS))),
        }
    }

    /// Mostly one that this can answer, and else one that it nearly can.
    fn varied(&self, draw: &Draw) -> Self {
        let mut other = self.clone();
        if draw.one_in(2) {
            other.keys.retain(|_| draw.one_in(2));
        }
        other.calls.retain(|_| draw.one_in(2));
        other.keys.extend(draw.one_in(8).then(|| draw.pick(&KEYS)));
        other.calls.extend(draw.one_in(3).then(|| draw.pick(&CALLS)));
        other.conditions.retain(|_| !draw.one_in(6));
        let tested = if self.keys.is_empty() || draw.one_in(8) { &KEYS[..] } else { &self.keys };
        other.conditions.extend(draw.several(0..3, || condition(draw, draw.pick(tested))));
        if draw.one_in(if self.from == "f" { 2 } else { 6 }) {
            other.from = draw.pick(&JOINS);
        }
        other
    }

    fn sql(&self, sets: &str) -> String {
        let is_readable = |text: &&str| self.from != "f" || !text.contains("d.");
        let mut keys: Vec<_> = self.keys.iter().copied().filter(is_readable).collect();
        keys.sort_unstable();
        keys.dedup();
        let calls: Vec<_> = self.calls.iter().copied().filter(is_readable).collect();
        let mut items = [&keys[..], &calls].concat();
        items.extend(items.is_empty().then_some("1"));
        let items = items.iter().enumerate().map(|(at, item)| format!("{item} AS c{at}"));
        let conditions = self.conditions.iter().map(String::as_str).filter(is_readable);
        let conditions = Vec::from_iter(conditions.chain(["true"])).join(" AND ");
        let groups = match keys.is_empty() || calls.is_empty() {
            true => String::new(),
            false => format!("GROUP BY {} {sets}", keys.join(", ")),
        };
        let items = Vec::from_iter(items).join(", ");
        format!("SELECT {items} FROM {} WHERE {conditions} {groups}", self.from)
    }
}

fn condition(draw: &Draw, tested: &str) -> String {
    let value = || match tested.contains(".s") {
        true => draw.pick(&["'a'", "'B'", "'b'", "''"]).to_owned(),
        false => draw.number(..4).to_string(),
    };
    match draw.number(..8) {
        0 => format!("({tested}) IS NOT NULL"),
        1 => format!("{tested} IN ({})", draw.several(1..4, value).join(", ")),
        2 => format!("({} OR {})", condition(draw, tested), condition(draw, tested)),
        3 => format!("{tested} BETWEEN {} AND {}", value(), value()),
        _ => {
            format!("{tested} {} {}", draw.pick(&["<", "<=", ">", ">=", ">=", "<>", "="]), value())
        }
    }
}

fn insert(draw: &Draw, table: &str, most: usize) -> String {
    let number =
        |below| if draw.one_in(8) { "NULL".into() } else { draw.number(..below).to_string() };
    let row = || {
        let text = draw.pick(&["'a'", "'b'", "'B'", "''", "NULL"]);
        let double = draw.pick(&["0.0D", "-0.0D", "1.0D", "2.5D", "double('NaN')", "NULL"]);
        let (key, count, cents, partition) =
            (number(6), number(9), draw.number(..100), draw.number(..3));
        format!("({key}, {text}, {count}, {double}, 1.{cents}, {partition})")
    };
    format!("INSERT INTO {table} VALUES {}", draw.several(most / 2..most, row).join(", "))
}

fn change(draw: &Draw) -> String {
    let table = draw.pick(&["f", "f", "d"]);
    match draw.number(..12) {
        0 => format!("DELETE FROM {table} WHERE n = {}", draw.number(..9)),
        1 => format!("UPDATE {table} SET k = k + 1 WHERE n = {}", draw.number(..9)),
        2 => format!("TRUNCATE TABLE {table}; {}", insert(draw, table, 30)),
        3 => "ALTER TABLE f DROP IF EXISTS PARTITION (p = 1)".into(),
        4 => "INSERT OVERWRITE TABLE d SELECT * FROM d WHERE n > 1".into(),
        5 => format!("{}; ALTER TABLE d COMPACT 'major'", insert(draw, "d", 4)),
        6..9 => format!("{}; {}", insert(draw, "f", 10), insert(draw, "d", 4)),
        _ => insert(draw, table, 10),
    }
}

struct Trial<'d> {
    draw: &'d Draw,
    sandbox: Sandbox,
    /// All that has changed anything, to show with a fault.
    script: String,
    rewritten: usize,
}

/// Gives the number of queries that read a view.
pub fn run(seed: u64) -> Checked<usize> {
    let draw = &Draw::new(seed);
    let sandbox = Sandbox::with_settings(&[("hive.exec.dynamic.partition.mode", "nonstrict")]);
    let mut trial = Trial { draw, sandbox, script: String::new(), rewritten: 0 };
    match trial.check_all() {
        Ok(()) => Ok(trial.rewritten),
        Err(fault) => Err(format!("{}\n{fault}\nin {:?}", trial.script, trial.sandbox.keep())),
    }
}

impl Trial<'_> {
    fn check_all(&mut self) -> Checked {
        let (draw, columns) = (self.draw, "k INT, s STRING, n INT, x DOUBLE, m DECIMAL(6,2)");
        let storage = "STORED AS ORC TBLPROPERTIES ('transactional'='true')";
        self.change(&format!("CREATE TABLE f ({columns}) PARTITIONED BY (p INT) {storage}"))?;
        self.change(&format!("CREATE TABLE d ({columns}, p INT) {storage}"))?;
        self.change(&format!("{}; {}", insert(draw, "f", 200), insert(draw, "d", 12)))?;
        for _ in 0..VIEWS {
            let view = Select::draw(draw);
            let clauses = draw.pick(&["", "", "STORED AS PARQUET", "CLUSTERED ON (c0)", storage]);
            self.change(&format!("CREATE MATERIALIZED VIEW v {clauses} AS {}", view.sql("")))?;
            for _ in 0..QUERIES_PER_VIEW {
                let query = view.varied(draw).sql(draw.pick(&["", "", "", "WITH ROLLUP"]));
                self.compare(&query, &query)?;
            }
            self.change(&change(draw))?;
            self.compare(&view.sql(""), &view.sql(""))?;
            self.change("ALTER MATERIALIZED VIEW v REBUILD")?;
            self.compare("SELECT * FROM v", &view.sql(""))?;
            self.compare(&view.sql(""), &view.sql(""))?;
            self.change("DROP MATERIALIZED VIEW v")?;
        }
        if self.rewritten == 0 { Err("no query has read a view".into()) } else { Ok(()) }
    }

    fn change(&mut self, statements: &str) -> Checked {
        self.script += &format!("{statements};\n");
        self.rows(&format!("RESET; {statements}")).map(drop)
    }

    fn rows(&mut self, script: &str) -> Checked<Vec<Vec<Value>>> {
        let mut rows = self.sandbox.values(script).map_err(|error| format!("{script}\n{error}"))?;
        rows.sort_unstable();
        Ok(rows)
    }

    fn compare(&mut self, query: &str, reference: &str) -> Checked {
        let (settings, expected) =
            (engine::fast(self.draw), self.rows(&format!("RESET; {PLAIN} {reference}"))?);
        let found = self.rows(&format!("RESET; {settings} {query}"))?;
        let plan = self.sandbox.run(&format!("EXPLAIN {query}")).lines.join("\n");
        self.rewritten += usize::from(plan.contains("materialized view in place of"));
        match found == expected {
            true => Ok(()),
            false => Err(format!("{settings}\n{query}\n{plan}\ngives {found:?}\nfor {expected:?}")),
        }
    }
}
