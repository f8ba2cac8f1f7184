//! Grouping, sorting and windows agree with plain Rust, on tables of many batches, in memory and
//! when they spill.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::Test;
use crate::harness::Sandbox;

pub const TESTS: &[Test] = tests![
    groups_match_a_map,
    sorted_input_merges_by_ranges,
    collected_lists_keep_their_order,
    percentiles_of_many_groups,
    latest_rows_of_ascending_input,
    distinct_estimates_do_not_depend_on_merging,
    sorts_are_stable,
    ranks_and_running_sums,
    one_window_partition_beyond_memory,
    results_keep_file_order,
    partitioned_writes_lose_nothing,
    decisions_are_taken_while_running,
];

const CONFIGURATIONS: [&str; 3] = [
    "SET skep.threads=1;",
    "SET skep.threads=4; SET mapreduce.job.reduces=5;",
    "SET skep.threads=3; SET skep.memory.limit=1MB;",
];

#[derive(Clone)]
struct Row {
    id: i64,
    /// Small at first and then spread widely, so that a table has to change its kind of index.
    number: Option<i64>,
    text: Option<String>,
}

fn shown<T: ToString>(value: &Option<T>) -> String {
    value.as_ref().map_or("NULL".into(), T::to_string)
}

fn table() -> (Sandbox, Vec<Row>) {
    let mut random = Rng::with_seed(1);
    let mut row = |id: i64| {
        let number = if id < 9000 { random.i64(-20..20) } else { random.i64(-3000..3000) << 30 };
        let letters: String = (0..random.usize(..3)).map(|_| random.char('a'..='f')).collect();
        let text = ["", "a prefix that is shared "][random.usize(..2)].to_owned() + &letters;
        Row {
            id,
            number: (random.u8(..20) > 0).then_some(number),
            text: (random.u8(..20) > 0).then_some(text),
        }
    };
    let rows: Vec<Row> = (0..20_000).map(&mut row).collect();
    let mut sandbox = Sandbox::new();
    for (index, rows) in rows.chunks(3000).enumerate() {
        let lines = rows
            .iter()
            .map(|row| format!("{},{},{}\n", row.id, shown(&row.number), shown(&row.text)));
        sandbox.write(&format!("t/{index}"), lines.collect::<String>());
    }
    sandbox.lines(
        "CREATE EXTERNAL TABLE t (id INT, n BIGINT, s STRING)
         ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' NULL DEFINED AS 'NULL'
         LOCATION '${hivevar:TMP}/t'",
    );
    (sandbox, rows)
}

#[track_caller]
fn check(
    sandbox: &mut Sandbox,
    query: &str,
    ordered: bool,
    expected: impl Iterator<Item = String>,
) {
    let mut expected: Vec<String> = expected.collect();
    for settings in CONFIGURATIONS {
        let mut lines = sandbox.lines(&format!("RESET; {settings} {query}"));
        if !ordered {
            lines.sort();
            expected.sort();
        }
        let first_difference =
            lines.iter().zip(&expected).find(|(line, expected)| line != expected);
        assert_eq!(first_difference, None, "{settings} {query}");
        assert_eq!(lines.len(), expected.len(), "{settings} {query}");
    }
}

fn grouped<K: Ord>(rows: &[Row], key: impl Fn(&Row) -> K) -> BTreeMap<K, Vec<&Row>> {
    let mut groups = BTreeMap::<K, Vec<_>>::new();
    rows.iter().for_each(|row| groups.entry(key(row)).or_default().push(row));
    groups
}

fn groups_match_a_map() {
    let (mut sandbox, rows) = table();
    let by_number = grouped(&rows, |row| row.number).into_iter().map(|(number, rows)| {
        let texts = || rows.iter().filter_map(|row| row.text.clone());
        format!("{}\t{}\t{}", shown(&number), texts().count(), shown(&texts().max()))
    });
    check(&mut sandbox, "SELECT n, count(s), max(s) FROM t GROUP BY n", false, by_number);
    let by_both = grouped(&rows, |row| (row.text.clone(), row.number)).into_iter().map(
        |((text, number), rows)| {
            format!(
                "{}\t{}\t{}",
                shown(&text),
                shown(&number),
                rows.iter().map(|row| row.id).sum::<i64>()
            )
        },
    );
    check(&mut sandbox, "SELECT s, n, sum(id) FROM t GROUP BY s, n", false, by_both);
}

fn sorted_input_merges_by_ranges() {
    let (mut sandbox, rows) = table();
    let query = "SELECT id * 5 DIV 7, count(*), max(id) FROM t GROUP BY id * 5 DIV 7";
    let groups = grouped(&rows, |row| row.id * 5 / 7).into_iter();
    let expected =
        groups.map(|(key, rows)| format!("{key}\t{}\t{}", rows.len(), rows[rows.len() - 1].id));
    check(&mut sandbox, query, false, expected);
    let plan =
        sandbox.lines(&format!("RESET; SET skep.threads=1; EXPLAIN ANALYZE {query}")).join("\n");
    assert!(plan.contains("ranges of the first key"), "{plan}");
}

fn collected_lists_keep_their_order() {
    let (mut sandbox, rows) = table();
    let lists = grouped(&rows, |row| row.text.clone()).into_iter().map(|(text, rows)| {
        let ids: Vec<_> = rows.iter().map(|row| row.id.to_string()).collect();
        format!("{}\t[{}]", shown(&text), ids.join(","))
    });
    check(&mut sandbox, "SELECT s, collect_list(id) FROM t GROUP BY s", false, lists);
}

fn percentiles_of_many_groups() {
    let (mut sandbox, rows) = table();
    let query =
        "SELECT id % 4000, percentile(id, 0.5), percentile(id, id % 2) FROM t GROUP BY id % 4000";
    let expected = grouped(&rows, |row| row.id % 4000)
        .into_iter()
        .map(|(key, rows)| format!("{key}\t{}.0\t{}.0", rows[2].id, rows[key as usize % 2 * 4].id));
    check(&mut sandbox, query, false, expected);
}

/// Half the rows are in one group, whose sketch is full. The others are in groups of five.
fn distinct_estimates_do_not_depend_on_merging() {
    let (mut sandbox, _) = table();
    let query = "SELECT max(n) BETWEEN 9700 AND 10300, round(avg(if(k < 0, NULL, n))) FROM (
        SELECT if(id % 2 = 0, -1, id % 4000) AS k, approx_distinct(id) AS n
        FROM t GROUP BY if(id % 2 = 0, -1, id % 4000)) x";
    check(&mut sandbox, query, false, ["true\t5.0".to_owned()].into_iter());
}

/// Each row is the best of its partition when it arrives.
fn latest_rows_of_ascending_input() {
    let (mut sandbox, rows) = table();
    let query = "SELECT s, step FROM (
            SELECT s, step, row_number() OVER (PARTITION BY s ORDER BY concat('at step ', step) DESC) AS r
            FROM (SELECT s, 100000 + id * 3 + part AS step
                  FROM t LATERAL VIEW explode(array(0, 1, 2)) e AS part) x
        ) y WHERE r = 2";
    let expected = grouped(&rows, |row| row.text.clone())
        .into_iter()
        .map(|(text, rows)| format!("{}\t{}", shown(&text), 100_001 + rows[rows.len() - 1].id * 3));
    check(&mut sandbox, query, false, expected);
}

fn sorts_are_stable() {
    let (mut sandbox, mut rows) = table();
    rows.sort_by(|a, b| b.text.cmp(&a.text).then(a.number.cmp(&b.number)));
    let ids = || rows.iter().map(|row| row.id.to_string());
    check(&mut sandbox, "SELECT id FROM t ORDER BY s DESC, n", true, ids());
    check(
        &mut sandbox,
        "SELECT id FROM t ORDER BY s DESC, n LIMIT 5, 700",
        true,
        ids().skip(5).take(700),
    );
}

fn ranks_and_running_sums() {
    let (mut sandbox, rows) = table();
    let mut expected = Vec::new();
    for mut rows in grouped(&rows, |row| row.text.clone()).into_values() {
        rows.sort_by_key(|row| row.number);
        let mut before = (0, 0);
        for peers in rows.chunk_by(|a, b| a.number == b.number) {
            let total = before.1 + peers.iter().map(|row| row.id).sum::<i64>();
            expected.extend(peers.iter().map(|row| (row.id, before.0 + 1, total)));
            before = (before.0 + peers.len(), total);
        }
    }
    let all = expected.iter().map(|(id, rank, total)| format!("{id}\t{rank}\t{total}"));
    let query =
        "SELECT id, rank() OVER w, sum(id) OVER w FROM t WINDOW w AS (PARTITION BY s ORDER BY n)";
    check(&mut sandbox, query, false, all);
    let first =
        expected.iter().filter(|row| row.1 <= 30).map(|(id, rank, _)| format!("{id}\t{rank}"));
    let query = "SELECT id, rank() OVER (PARTITION BY s ORDER BY n) AS r FROM t QUALIFY r <= 30";
    check(&mut sandbox, query, false, first);
}

fn one_window_partition_beyond_memory() {
    let (mut sandbox, mut rows) = table();
    rows.sort_by_key(|row| row.text.clone());
    let ids: Vec<i64> = rows.iter().map(|row| row.id).collect();
    let mut expected = Vec::new();
    for (earlier_keys, peers) in rows.chunk_by(|a, b| a.text == b.text).enumerate() {
        let start = expected.len();
        let running: i64 = ids[..start + peers.len()].iter().sum();
        for row in start..start + peers.len() {
            let near = &ids[row.saturating_sub(700)..(row + 3).min(ids.len())];
            let (ahead, highest) = (shown(&ids.get(row + 5000)), near.iter().max().unwrap());
            let (id, rank, first) = (ids[row], earlier_keys + 1, near[0]);
            expected.push(format!("{id}\t{rank}\t{running}\t{ahead}\t{highest}\t{first}\t20000"));
        }
    }
    let query = "SELECT id, dense_rank() OVER w, sum(id) OVER w, lead(id, 5000) OVER w,
            max(id) OVER near, first_value(id) OVER near, count(*) OVER ()
        FROM t WINDOW w AS (ORDER BY s), near AS (ORDER BY s ROWS BETWEEN 700 PRECEDING AND 2 FOLLOWING)";
    check(&mut sandbox, query, false, expected.into_iter());
    let plan = sandbox.lines(&format!("EXPLAIN ANALYZE {query}")).join("\n");
    assert!(plan.contains("evaluated in pieces"), "{plan}");
}

fn results_keep_file_order() {
    let (mut sandbox, rows) = table();
    let ids = || rows.iter().filter(|row| row.number > Some(0)).map(|row| row.id.to_string());
    check(&mut sandbox, "SELECT id FROM t WHERE n > 0", true, ids());
    check(
        &mut sandbox,
        "SELECT id FROM t WHERE n > 0 LIMIT 3000, 10",
        true,
        ids().skip(3000).take(10),
    );
}

fn partitioned_writes_lose_nothing() {
    let (mut sandbox, rows) = table();
    let script = "DROP TABLE IF EXISTS p; CREATE TABLE p (id INT, s STRING) PARTITIONED BY (part INT) STORED AS PARQUET;
        SET hive.exec.dynamic.partition.mode=nonstrict;
        INSERT INTO p PARTITION (part) SELECT id, s, id % 30 FROM t;
        SELECT id, s, part FROM p";
    let expected =
        rows.iter().map(|row| format!("{}\t{}\t{}", row.id, shown(&row.text), row.id % 30));
    check(&mut sandbox, script, false, expected);
    let partition = sandbox.warehouse().join("p/part=7");
    assert_eq!(std::fs::read_dir(partition).unwrap().count(), 1);
}

fn decisions_are_taken_while_running() {
    let (mut sandbox, _) = table();
    let join = "SELECT count(a.s), count(b.s) FROM t a JOIN t b ON a.id = b.id";
    let hinted = join.replace("SELECT", "SELECT /*+ MAPJOIN(b) */");
    let shuffled = "SET hive.auto.convert.join=false;";
    for (settings, query, decision) in [
        ("SET skep.memory.limit=200KB;", &hinted[..], "became a partitioned join"),
        ("SET hive.auto.convert.join.noconditionaltask=false;", join, "became a MapJoin"),
        (shuffled, join, "the probe side streams"),
        (&format!("{shuffled} SET mapreduce.job.reduces=7;"), join, "7 partitions"),
        (
            "SET hive.exec.reducers.bytes.per.reducer=1000; SET hive.exec.reducers.max=9;",
            "SELECT id FROM t ORDER BY n",
            "9 partitions",
        ),
        ("SET skep.memory.limit=200KB;", "SELECT id FROM t ORDER BY s", "spilled"),
    ] {
        let plan = sandbox.lines(&format!("RESET; {settings} EXPLAIN ANALYZE {query}")).join("\n");
        assert!(plan.contains(decision), "{settings} {query}\n{plan}");
    }
}
