//! Every way of running a join agrees with nested loops, on random tables.

use fastrand::Rng;

use super::Test;
use crate::harness::Sandbox;

pub const TESTS: &[Test] = tests![
    a_shuffle_names_the_setting_behind_it,
    all_strategies_match_nested_loops,
    skewed_keys_beyond_memory,
    tables_are_reused_until_their_files_change
];

const KINDS: [&str; 6] = ["INNER", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI"];

/// The settings of each strategy, and the operator that its plan must have where it is allowed.
const STRATEGIES: [(&str, &str); 5] = [
    ("", "Map Join Operator"),
    ("SET skep.memory.limit=2KB;", "Join Operator"),
    ("SET hive.auto.convert.join=false;", "Shuffle Join Operator"),
    ("SET hive.auto.convert.join=false; SET mapreduce.job.reduces=3;", "Shuffle Join Operator"),
    ("SET hive.auto.convert.join=false; SET skep.memory.limit=2KB;", "Shuffle Join Operator"),
];

/// Pairs of key types that compare equal on the whole numbers that the tests use.
const KEY_TYPES: [(&str, &str); 8] = [
    ("INT", "INT"),
    ("INT", "BIGINT"),
    ("BIGINT", "DOUBLE"),
    ("DECIMAL(12,2)", "INT"),
    ("DECIMAL(30,4)", "DECIMAL(15,0)"),
    ("STRING", "INT"),
    ("STRING", "VARCHAR(20)"),
    ("CHAR(12)", "CHAR(15)"),
];

struct Row {
    id: usize,
    key: Option<i64>,
    other: Option<i64>,
}

type Condition = (&'static str, fn(&Row, &Row) -> bool);

const CONDITIONS: [Condition; 5] = [
    ("l.k = r.k", |l, r| l.key.is_some() && l.key == r.key),
    ("l.k <=> r.k", |l, r| l.key == r.key),
    ("l.k = r.k AND l.o = r.o", |l, r| {
        l.key.zip(l.other).is_some_and(|l| Some(l) == r.key.zip(r.other))
    }),
    ("l.k = r.k AND l.o < r.o", |l, r| l.key.is_some() && l.key == r.key && less(l, r)),
    ("l.o < r.o", less),
];

fn less(left: &Row, right: &Row) -> bool {
    left.other.zip(right.other).is_some_and(|(left, right)| left < right)
}

fn random_rows(random: &mut Rng, spread: i64) -> Vec<Row> {
    let count = [0, 1, 12, 70][random.usize(..4)];
    let unique = random.bool();
    let mut row = |id: usize| {
        let key = if unique { id as i64 } else { random.i64(0..15) };
        let key = (random.u8(..8) > 0).then_some((key - 3) * spread);
        Row { id, key, other: (random.u8(..8) > 0).then(|| random.i64(0..4)) }
    };
    (0..count).map(&mut row).collect()
}

/// Each table has three files, so that its rows come in several batches.
fn create(sandbox: &mut Sandbox, name: &str, key_type: &str, rows: &[Row]) {
    let text = |value: Option<i64>| value.map_or("\\N".into(), |value| value.to_string());
    for (index, rows) in rows.chunks(rows.len().div_ceil(3).max(1)).enumerate() {
        let lines =
            rows.iter().map(|row| format!("{},{},{}\n", row.id, text(row.key), text(row.other)));
        sandbox.write(&format!("{name}/{index}"), lines.collect::<String>());
    }
    sandbox.lines(&format!(
        "CREATE EXTERNAL TABLE {name} (id INT, k {key_type}, o INT)
         ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION '${{hivevar:TMP}}/{name}'"
    ));
}

fn nested_loops(
    kind: &str,
    left: &[Row],
    right: &[Row],
    matches: fn(&Row, &Row) -> bool,
) -> Vec<String> {
    let mut lines = Vec::new();
    for l in left {
        let partners: Vec<_> = right.iter().filter(|r| matches(l, r)).collect();
        match kind {
            "LEFT SEMI" | "LEFT ANTI" => {
                lines.extend(
                    (partners.is_empty() == (kind == "LEFT ANTI")).then(|| l.id.to_string()),
                );
            }
            "LEFT" | "FULL" if partners.is_empty() => lines.push(format!("{}\tNULL", l.id)),
            _ => lines.extend(partners.iter().map(|r| format!("{}\t{}", l.id, r.id))),
        }
    }
    if matches!(kind, "RIGHT" | "FULL") {
        let alone = right.iter().filter(|r| !left.iter().any(|l| matches(l, r)));
        lines.extend(alone.map(|r| format!("NULL\t{}", r.id)));
    }
    lines.sort();
    lines
}

fn check(
    sandbox: &mut Sandbox,
    left: &[Row],
    right: &[Row],
    (condition, matches): Condition,
    label: &str,
) {
    for kind in KINDS {
        let columns = if kind.starts_with("LEFT ") { "l.id" } else { "l.id, r.id" };
        let query = format!("SELECT {columns} FROM l {kind} JOIN r ON {condition}");
        let expected = nested_loops(kind, left, right, matches);
        for (settings, operator) in STRATEGIES {
            let mut lines = sandbox.lines(&format!("RESET; {settings} {query}"));
            lines.sort();
            assert_eq!(lines, expected, "{label}: {settings} {query}");
            if !left.is_empty() && !right.is_empty() {
                let is_outer = matches!(kind, "RIGHT" | "FULL");
                let operator = if is_outer { "Shuffle Join Operator" } else { operator };
                let plan = sandbox.lines(&format!("EXPLAIN {query}")).join("\n");
                assert!(plan.contains(operator), "{label}: {settings} {query}\n{plan}");
            }
        }
    }
}

fn all_strategies_match_nested_loops() {
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed as u64);
        // Keys close together take the bitmap, and keys far apart the hash table.
        let spread = [1, 20_000_003][random.usize(..2)];
        let (left, right) = (random_rows(&mut random, spread), random_rows(&mut random, spread));
        let (left_type, right_type) = KEY_TYPES[seed % KEY_TYPES.len()];
        let mut sandbox = Sandbox::new();
        create(&mut sandbox, "l", left_type, &left);
        create(&mut sandbox, "r", right_type, &right);
        check(
            &mut sandbox,
            &left,
            &right,
            CONDITIONS[seed % CONDITIONS.len()],
            &format!("seed {seed}"),
        );
    }
}

fn skewed_keys_beyond_memory() {
    let rows = |count: usize, hot: usize| -> Vec<Row> {
        let key = |id: usize| Some(if id < hot { 7 } else { id as i64 });
        (0..count).map(|id| Row { id, key: key(id), other: Some(id as i64 % 3) }).collect()
    };
    let (left, right) = (rows(900, 3), rows(6000, 5500));
    let mut sandbox = Sandbox::new();
    create(&mut sandbox, "l", "INT", &left);
    create(&mut sandbox, "r", "INT", &right);
    check(&mut sandbox, &left, &right, CONDITIONS[3], "skew");
}

fn tables_are_reused_until_their_files_change() {
    let mut sandbox = Sandbox::new();
    // Both versions have one inode, size and time of modification.
    let write = |sandbox: &Sandbox, rows: &str| {
        sandbox.write("small/0", rows);
        let path = sandbox.tmp().join("small/0");
        std::fs::File::open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        let file = skep_store::Store::default().find(&path.into()).unwrap();
        while !file.is_at_rest() {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
    };
    write(&sandbox, "1,a\n2,b\n");
    sandbox.lines(
        "CREATE EXTERNAL TABLE small (k INT, name STRING)
         ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION '${hivevar:TMP}/small';
         CREATE TABLE big AS SELECT explode(array(1, 2, 2)) AS k",
    );
    let query = |function: &str, condition: &str| {
        format!(
            "SELECT /*+ MAPJOIN(s) */ {function}(name) FROM big JOIN small s USING (k) WHERE {condition}"
        )
    };
    let is_reused = |sandbox: &mut Sandbox, query: &str| {
        sandbox.lines(&format!("EXPLAIN ANALYZE {query}")).join("\n").contains("table was reused")
    };
    assert!(!is_reused(&mut sandbox, &query("collect_list", "name < 'x'")));
    assert!(is_reused(&mut sandbox, &query("collect_set", "name < 'x'")));
    assert_eq!(sandbox.lines(&query("collect_list", "name < 'x'")), [r#"["a","b","b"]"#]);
    assert_eq!(sandbox.lines(&query("collect_list", "name < 'b'")), [r#"["a"]"#]);
    write(&sandbox, "1,c\n2,d\n");
    assert_eq!(sandbox.lines(&query("collect_list", "name < 'x'")), [r#"["c","d","d"]"#]);
}

/// Also where the side that is hashed is one that could not be a MapJoin's small side.
fn a_shuffle_names_the_setting_behind_it() {
    let mut sandbox = Sandbox::new();
    sandbox.lines(
        "CREATE TABLE few STORED AS PARQUET AS SELECT 1 AS k;
         CREATE TABLE many STORED AS PARQUET AS SELECT posexplode(split(space(9999), ' ')) AS (k, s)",
    );
    for setting in [
        "hive.auto.convert.join=false",
        "hive.mapjoin.smalltable.filesize=10",
        "skep.shortcuts.off=all",
    ] {
        let query = "SELECT count(s) FROM few LEFT JOIN many ON few.k = many.k";
        let plan = sandbox.lines(&format!("RESET; SET {setting}; EXPLAIN {query}"));
        let reason = plan.iter().find(|line| line.contains("reason: ")).unwrap();
        assert!(reason.contains(setting.split('=').next().unwrap()), "{reason}");
    }
}
