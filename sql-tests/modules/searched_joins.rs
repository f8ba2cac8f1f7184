//! Joins on ranges, bands and ORs give what testing every pair gives, at the edges of each type and
//! when their build side spills.

use fastrand::Rng;

use super::Test;
use crate::harness::Sandbox;

pub const TESTS: &[Test] = tests![
    ranges_of_every_type,
    bands_of_every_number,
    large_sides_meet_piece_by_piece,
    costly_rows_are_shared_out,
];

const INTS: &str = "-2147483648 -2147483647 -3 -1 0 1 2 3 5 2147483646 2147483647";
const BIGINTS: &str = "-9223372036854775808 -9223372036854775807 -1 0 2 3 9007199254740993 \
    9007199254740992 9007199254740996 9223372036854775806 9223372036854775807";
const DOUBLES: &str = "-Infinity -1e38 -2.5 -0.0 0.0 0.1 0.3 2.1 2.3 1e17 3e38 Infinity NaN";
const WIDE_DECIMALS: &str = "-99999999999999999999999999999999999.999 -2 -0.001 0 1.999 2 \
    9223372036854775.807 9223372036854775.808 99999999999999999999999999999999999.999";
const DATES: &str = "0001-01-01 1969-12-30 1970-01-01 2024-02-28 2024-02-29 2024-03-02 9999-12-31";
const NUMBERS: [(&str, &str); 7] = [
    ("TINYINT", "-128 -127 -2 0 1 3 126 127"),
    ("INT", INTS),
    ("BIGINT", BIGINTS),
    ("FLOAT", DOUBLES),
    ("DOUBLE", DOUBLES),
    ("DECIMAL(9,2)", "-2.01 -2 0 0.01 1.99 2 2.01 4 9999999.99"),
    ("DECIMAL(38,3)", WIDE_DECIMALS),
];

/// Each joins `a` with `b` on `?`.
const KINDS: [&str; 9] = [
    "SELECT a.id, b.id FROM a JOIN b ON ?",
    "SELECT a.id, b.id FROM b, a WHERE ?",
    "SELECT a.id, b.id FROM a LEFT JOIN b ON ?",
    "SELECT a.id, b.id FROM a RIGHT JOIN b ON ?",
    "SELECT a.id, b.id FROM a FULL JOIN b ON ?",
    "SELECT a.id FROM a WHERE EXISTS (SELECT 1 FROM b WHERE ?)",
    "SELECT b.id FROM b WHERE NOT EXISTS (SELECT 1 FROM a WHERE ?)",
    "SELECT b.id FROM b LEFT SEMI JOIN a ON ?",
    "SELECT a.id FROM a WHERE a.id = 0 OR EXISTS (SELECT 1 FROM b WHERE ?)",
];

/// Two tables of one type, each in several files. `b` is the smaller.
fn tables(ty: &str, values: &str, random: &mut Rng) -> Sandbox {
    let mut sandbox = Sandbox::new();
    let values = Vec::from_iter(values.split(' ').chain(["\\N"]));
    for (name, rows) in [("a", 30), ("b", 20)] {
        for file in 0..3 {
            let lines = (file * rows..(file + 1) * rows).map(|id| {
                let [x, y] = [(); 2].map(|()| values[random.usize(..values.len())]);
                format!("{id},{},{x},{y}\n", ["1", "1", "1", "2", "\\N"][id % 5])
            });
            sandbox.write(&format!("{name}/{file}"), lines.collect::<String>().replace('_', " "));
        }
        sandbox.lines(&format!(
            "CREATE EXTERNAL TABLE {name} (id INT, k INT, x {ty}, y {ty})
             ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION '${{hivevar:TMP}}/{name}'"
        ));
    }
    sandbox
}

#[track_caller]
fn check(sandbox: &mut Sandbox, condition: &str, random: &mut Rng) {
    let query = KINDS[random.usize(..KINDS.len())].replace('?', condition);
    let plan = sandbox.lines(&format!("RESET; EXPLAIN {query}")).join("\n");
    assert!(plan.contains(" search: "), "{query}\n{plan}");
    let settings = [
        "SET skep.shortcuts.off=searched-joins",
        "SET hive.auto.convert.join=true",
        "SET hive.auto.convert.join=false; SET skep.memory.limit=8KB; SET skep.threads=3",
    ];
    let [expected, whole, spilled] = settings.map(|settings| {
        let mut rows = sandbox.lines(&format!("RESET; {settings}; {query}"));
        rows.sort_unstable();
        rows
    });
    assert_eq!(whole, expected, "{query}");
    assert_eq!(spilled, expected, "spilled: {query}");
}

fn ranges_of_every_type() {
    let others = [
        ("BOOLEAN", "true false"),
        ("DATE", DATES),
        ("TIMESTAMP", "1970-01-01_00:00:00 2024-01-01_00:00:00 2024-01-01_00:00:00.000000001"),
        ("TIMESTAMP", "0001-01-01_00:00:00 2024-01-01_00:00:00 9999-12-31_23:59:59"),
        ("STRING", " a ab b a_long_text_that_ends_in_a a_long_text_that_ends_in_b é"),
    ];
    let conditions = [
        "a.x BETWEEN b.x AND b.y",
        "b.x > a.x AND b.x < a.y",
        "a.x <= b.y AND b.x < a.y AND a.id + b.id <> 50",
        "a.x > b.x",
        "a.x >= b.x AND a.y > b.y",
        "a.k = b.k AND a.x >= b.x AND a.x < b.y",
        "(a.x = b.x OR a.y <=> b.y OR b.x IS NULL)",
        "a.k = b.k AND (a.x = b.y OR a.y < b.x AND a.id > b.id)",
    ];
    let mut random = Rng::with_seed(1);
    for (ty, values) in NUMBERS.into_iter().chain(others) {
        let mut sandbox = tables(ty, values, &mut random);
        conditions.iter().for_each(|condition| check(&mut sandbox, condition, &mut random));
    }
}

fn bands_of_every_number() {
    let conditions = [
        "abs(a.x - b.x) < 2",
        "2 >= abs(b.x - a.x) AND a.k = b.k",
        "abs(a.x - b.x) <= b.y",
        "a.x - b.x BETWEEN -1 AND 2",
        "b.x - a.x <= a.y",
        "b.x > a.x AND b.x - a.x < 2.5",
        "a.x BETWEEN b.x - 2 AND b.x + 2",
    ];
    let mut random = Rng::with_seed(2);
    for (ty, values) in NUMBERS {
        let mut sandbox = tables(ty, values, &mut random);
        conditions.iter().for_each(|condition| check(&mut sandbox, condition, &mut random));
    }
    let mut sandbox = tables("DATE", DATES, &mut random);
    check(&mut sandbox, "datediff(a.x, b.x) BETWEEN 0 AND 2", &mut random);
    check(&mut sandbox, "abs(datediff(a.x, b.y)) < b.k", &mut random);
}

/// `t` has the numbers below `count`, out of order.
fn numbers(count: usize) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.lines(&format!(
        "CREATE TABLE t STORED AS PARQUET AS SELECT pos * 7919 % {count} AS n
         FROM (SELECT posexplode(split(space({count} - 1), ' '))) x"
    ));
    sandbox
}

fn large_sides_meet_piece_by_piece() {
    let mut sandbox = numbers(30_000);
    // The intervals cover 10,000 to 10,001, 10,004 to 10,005 and so on, up to 129,997.
    let query = "SELECT count(*), count(a.n), count(low), sum(a.n - low)
        FROM t a FULL JOIN (SELECT n * 4 + 10000 AS low FROM t) b ON a.n BETWEEN low AND low + 1";
    let later = "SELECT count(*) FROM t a WHERE a.n < 20000
        AND EXISTS (SELECT 1 FROM t b WHERE b.n > a.n + 15000)";
    for memory in ["0", "512KB"] {
        let settings = format!("SET skep.threads=3; SET skep.memory.limit={memory};");
        assert_eq!(sandbox.lines(&format!("{settings} {query}")), ["55000\t30000\t35000\t5000"]);
        assert_eq!(sandbox.lines(later), ["14999"]);
    }
}

fn costly_rows_are_shared_out() {
    let mut sandbox = numbers(6000);
    let query = "SELECT count(*) FROM t a FULL JOIN t b ON a.n < b.n";
    assert_eq!(sandbox.lines(query), [(6000 * 5999 / 2 + 2).to_string()]);
    let plan = sandbox.lines("EXPLAIN ANALYZE SELECT count(*) FROM t a, t b").join("\n");
    assert!(plan.contains("pairs were shared out among the threads"), "{plan}");
}
