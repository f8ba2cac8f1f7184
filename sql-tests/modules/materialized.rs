//! Which queries read a materialized view, and that none reads a stale one.

use super::Test;
use crate::harness::{Finished, Sandbox};

pub const TESTS: &[Test] = tests![
    views_answer_what_they_hold_and_no_more,
    no_change_leaves_a_stale_view_in_use,
    a_view_is_only_used_where_its_query_means_the_same,
    a_view_that_does_not_hold_its_querys_rows_is_not_used,
    a_rebuild_reads_only_added_rows,
    descriptions_say_what_a_view_is,
    rebuilds_at_once_add_each_row_once,
    a_view_moves_the_catalog_to_its_second_format,
];

const TOTALS: &str = "SELECT shop, count(*) n, sum(amount) total FROM sales GROUP BY shop";

fn shop() -> Sandbox {
    let mut sandbox = Sandbox::with_settings(&[("hive.exec.dynamic.partition.mode", "nonstrict")]);
    sandbox.lines(
        "CREATE TABLE sales (shop INT, item STRING, amount INT) PARTITIONED BY (day INT)
         STORED AS ORC TBLPROPERTIES ('transactional'='true');
         INSERT INTO sales SELECT n % 5, concat('i', n % 3), n, n % 2
         FROM (SELECT posexplode(split(space(599), ' ')) AS (n, blank)) numbers;
         CREATE TABLE shops (shop INT, city STRING) STORED AS ORC TBLPROPERTIES ('transactional'='true');
         INSERT INTO shops VALUES (0, 'Oslo'), (1, 'Oslo'), (2, 'Rome'), (2, 'Bern'), (9, 'Lima')",
    );
    sandbox
}

/// Whether the query reads a view in place of tables. Either way it must give the tables' rows.
fn reads_view(sandbox: &mut Sandbox, query: &str) -> bool {
    let [mut expected, mut found] = ["false", "true"]
        .map(|on| sandbox.lines(&format!("SET hive.materializedview.rewriting={on}; {query}")));
    expected.sort();
    found.sort();
    assert_eq!(found, expected, "{query}");
    sandbox.lines(&format!("EXPLAIN {query}")).concat().contains("materialized view in place of")
}

fn views_answer_what_they_hold_and_no_more() {
    let grouped = "SELECT shop, item, count(*) n, sum(amount) s, count(amount) c, max(amount) m
                   FROM sales WHERE shop > 0 GROUP BY shop, item";
    let joined =
        "SELECT s.shop, upper(city) big, amount FROM sales s JOIN shops p ON s.shop = p.shop
                  WHERE amount < 50";
    let outer = "SELECT city, item, count(DISTINCT amount) n, sum(amount) s
                 FROM sales s LEFT JOIN shops p ON s.shop = p.shop GROUP BY city, item";
    #[rustfmt::skip]
    let cases: [(&str, &[(&str, bool)]); 4] = [
        (grouped, &[
            (grouped, true),
            ("SELECT item, avg(amount), max(amount) FROM sales WHERE shop IN (1, 3) GROUP BY item", true),
            ("SELECT count(*), sum(amount), count(DISTINCT item), min(shop) FROM sales WHERE shop > 7", true),
            ("SELECT shop % 2, sum(IF(item = 'i1', amount, 0)) FROM sales WHERE shop >= 2 GROUP BY shop % 2", true),
            ("SELECT shop, item, sum(amount) FROM sales WHERE shop > 0 GROUP BY shop, item WITH CUBE", true),
            ("SELECT * FROM (SELECT shop, sum(amount) s FROM sales GROUP BY shop) q WHERE shop = 3 AND s > 0", true),
            ("SELECT city, sum(amount) FROM sales s, shops p WHERE s.shop = p.shop AND p.shop > 1 GROUP BY city", true),
            ("SELECT city FROM shops WHERE shop < (SELECT max(shop) FROM sales WHERE shop > 0)", true),
            ("SELECT shop, count(*) FROM sales WHERE shop >= 0 GROUP BY shop", false),
            ("SELECT shop, count(*) FROM sales WHERE shop > 0 AND amount > 5 GROUP BY shop", false),
            ("SELECT shop, min(amount) FROM sales WHERE shop > 0 GROUP BY shop", false),
            ("SELECT sum(shop) FROM sales WHERE shop > 0", false),
            ("SELECT shop, item FROM sales WHERE shop > 0", false),
        ]),
        (joined, &[
            ("SELECT p.shop, upper(city) FROM shops p, sales s WHERE p.shop = s.shop AND amount < 9", true),
            ("SELECT upper(city), percentile(amount, 0.5) FROM sales JOIN shops USING (shop) WHERE amount < 50 GROUP BY upper(city)", true),
            ("SELECT city FROM sales JOIN shops USING (shop) WHERE amount < 9", false),
            ("SELECT amount FROM sales WHERE amount < 9", false),
            ("SELECT amount FROM sales s JOIN shops p ON s.shop < p.shop WHERE amount < 9", false),
            ("SELECT amount FROM sales LEFT JOIN shops USING (shop) WHERE amount < 9", false),
        ]),
        (outer, &[
            (outer, true),
            ("SELECT city, sum(amount) FROM sales a LEFT JOIN shops b ON a.shop = b.shop GROUP BY city", true),
            ("SELECT city, count(DISTINCT amount) FROM sales a LEFT JOIN shops b ON a.shop = b.shop GROUP BY city", false),
            ("SELECT city, sum(amount) FROM sales a JOIN shops b ON a.shop = b.shop GROUP BY city", false),
        ]),
        // Its rows are many more than those of the one partition that is read.
        ("SELECT s.day, s.amount, a.city FROM sales s, shops a, shops b", &[
            ("SELECT amount FROM sales s, shops a, shops b WHERE day = 7", false),
        ]),
    ];
    let mut sandbox = shop();
    for (view, queries) in cases {
        sandbox.lines(&format!("CREATE MATERIALIZED VIEW v AS {view}"));
        for &(query, is_read) in queries {
            assert_eq!(reads_view(&mut sandbox, query), is_read, "{query}\nof {view}");
        }
        sandbox.lines("DROP MATERIALIZED VIEW v");
    }
}

fn no_change_leaves_a_stale_view_in_use() {
    let mut sandbox = shop();
    sandbox.lines(&format!("CREATE MATERIALIZED VIEW v AS {TOTALS}"));
    let refill = "INSERT INTO sales SELECT n % 2, 'i', n, n % 3 FROM (SELECT posexplode(split(space(99), ' ')) AS (n, b)) q";
    let twin = "CREATE TABLE twin (shop INT, item STRING, amount INT) PARTITIONED BY (day INT)
                STORED AS ORC TBLPROPERTIES ('transactional'='true')";
    for change in [
        "INSERT INTO sales VALUES (1, 'i', 5, 2)",
        "UPDATE sales SET amount = 0 WHERE amount = 7",
        "DELETE FROM sales WHERE amount = 8",
        "MERGE INTO sales USING shops ON amount = shops.shop AND city = 'Lima' WHEN MATCHED THEN DELETE",
        "INSERT OVERWRITE TABLE sales PARTITION (day = 2) VALUES (4, 'i', 6)",
        "ALTER TABLE sales DROP PARTITION (day = 2)",
        "TRUNCATE TABLE sales PARTITION (day = 1)",
        "ALTER TABLE sales CHANGE item item VARCHAR(1) CASCADE",
        &format!("TRUNCATE TABLE sales; {refill}"),
        &format!(
            "{twin}; ALTER TABLE sales RENAME TO old; ALTER TABLE twin RENAME TO sales; {refill}; {refill}"
        ),
        &format!(
            "DROP MATERIALIZED VIEW v; DROP TABLE sales; {twin}; ALTER TABLE twin RENAME TO sales;
             {refill}; {}; UNDROP TABLE v",
            refill.replace("n % 2", "n % 4")
        ),
    ] {
        assert!(reads_view(&mut sandbox, TOTALS), "before {change}");
        sandbox.lines(change);
        assert!(!reads_view(&mut sandbox, TOTALS), "{change}");
        sandbox.lines("ALTER MATERIALIZED VIEW v REBUILD");
    }
    for harmless in [
        "ANALYZE TABLE sales COMPUTE STATISTICS FOR COLUMNS",
        "ANALYZE TABLE v COMPUTE STATISTICS FOR COLUMNS",
        "ALTER TABLE sales SET TBLPROPERTIES ('comment'='till rolls')",
        "ALTER MATERIALIZED VIEW v DISABLE REWRITE; ALTER MATERIALIZED VIEW v ENABLE REWRITE",
        "CREATE DATABASE other; ALTER TABLE v RENAME TO other.v",
    ] {
        sandbox.lines(harmless);
        assert!(reads_view(&mut sandbox, TOTALS), "{harmless}");
    }
    sandbox.lines("ALTER MATERIALIZED VIEW other.v DISABLE REWRITE");
    assert!(!reads_view(&mut sandbox, TOTALS));
}

fn a_view_is_only_used_where_its_query_means_the_same() {
    let mut sandbox = shop();
    let query =
        "SELECT from_unixtime(shop) t, upper(item) u, current_database() d, count(*) n FROM named
                 WHERE shop > 0 GROUP BY from_unixtime(shop), upper(item)"
            .replace("named", "default.named");
    sandbox.lines(&format!(
        "CREATE VIEW named AS SELECT * FROM sales; CREATE MATERIALIZED VIEW v AS {query}"
    ));
    for (change, undo) in [
        ("SET hive.local.time.zone=Asia/Tokyo", "RESET"),
        ("SET hive.int.timestamp.conversion.in.seconds=true", "RESET"),
        ("SET skep.shortcuts.off=materialized-views", "RESET"),
        ("CREATE TEMPORARY MACRO upper(s STRING) concat(s, '!')", "DROP TEMPORARY MACRO upper"),
        (
            "CREATE TEMPORARY TABLE sales (shop INT, item STRING, amount INT, day INT)",
            "DROP TABLE sales",
        ),
        ("CREATE TEMPORARY TABLE v (t STRING, u STRING, d STRING, n BIGINT)", "DROP TABLE v"),
        (
            "ALTER VIEW named AS SELECT * FROM sales WHERE day = 1",
            "ALTER VIEW named AS SELECT * FROM sales",
        ),
        ("CREATE DATABASE other; USE other", "USE default"),
    ] {
        sandbox.lines(change);
        assert!(!reads_view(&mut sandbox, &query), "{change}");
        sandbox.lines(undo);
        assert!(reads_view(&mut sandbox, &query), "{undo}");
    }
    let sampled = query.replace("default.named", "sales TABLESAMPLE (BUCKET 1 OUT OF 2 ON amount)");
    assert!(!reads_view(&mut sandbox, &sampled));
}

fn a_view_that_does_not_hold_its_querys_rows_is_not_used() {
    let mut sandbox = shop();
    let named =
        "SELECT count(*) n, IF(shop = 0, '', item) k FROM sales GROUP BY IF(shop = 0, '', item)";
    let listed = "SELECT shop, array(max(IF(shop = 0, NULL, item))) a FROM sales GROUP BY shop";
    for (clauses, view, query) in [
        (
            "",
            "SELECT shop, count(*) n FROM sales WHERE rand() < 0.5 GROUP BY shop",
            "SELECT count(*) FROM sales",
        ),
        (
            "",
            "SELECT shop, count(*) n FROM sales GROUP BY shop LIMIT 2",
            "SELECT count(*) FROM sales",
        ),
        ("PARTITIONED ON (k)", named, named),
        ("STORED AS TEXTFILE", listed, listed),
    ] {
        sandbox.lines(&format!("CREATE MATERIALIZED VIEW v {clauses} AS {view}"));
        assert!(!reads_view(&mut sandbox, query), "{clauses} {view}");
        sandbox.lines("DROP MATERIALIZED VIEW v");
    }
    sandbox.lines(&format!("CREATE MATERIALIZED VIEW v AS {TOTALS}"));
    std::fs::remove_file(sandbox.warehouse().join("v/000000_0")).unwrap();
    assert!(!reads_view(&mut sandbox, TOTALS));
    sandbox.lines("ALTER MATERIALIZED VIEW v REBUILD");
    assert!(reads_view(&mut sandbox, TOTALS));
}

fn a_rebuild_reads_only_added_rows() {
    let mut sandbox = shop();
    sandbox.lines(&format!("CREATE MATERIALIZED VIEW v AS {TOTALS}"));
    let mut tables_read = |change: &str| {
        let plan = sandbox.lines(&format!("{change}; EXPLAIN ALTER MATERIALIZED VIEW v REBUILD"));
        sandbox.lines("ALTER MATERIALIZED VIEW v REBUILD");
        assert!(reads_view(&mut sandbox, TOTALS), "{change}");
        let tables = plan.iter().filter_map(|line| line.trim().strip_prefix("table: default."));
        let mut tables = Vec::from_iter(tables);
        tables.sort_unstable();
        tables.join(", ")
    };
    let insert = "INSERT INTO sales VALUES (1, 'i', 5, 1), (8, 'i', 5, 3)";
    assert_eq!(tables_read(insert), "sales (added rows), v");
    assert_eq!(tables_read("INSERT INTO shops VALUES (7, 'Kyiv')"), "");
    assert_eq!(tables_read(&format!("{insert}; DELETE FROM sales WHERE amount = 9")), "sales");
    assert_eq!(tables_read(&format!("{insert}; {insert}")), "sales (added rows), v");
    assert_eq!(tables_read("SET hive.materializedview.rebuild.incremental=false"), "sales");
}

fn rebuilds_at_once_add_each_row_once() {
    let mut sandbox = shop();
    let rows = "SELECT shop, city FROM shops WHERE shop > 9";
    let groups = "SELECT city, count(*) n FROM shops GROUP BY city";
    sandbox.lines(&format!(
        "CREATE MATERIALIZED VIEW a AS {rows}; CREATE MATERIALIZED VIEW b AS {groups}"
    ));
    let rebuild = "ALTER MATERIALIZED VIEW a REBUILD; ALTER MATERIALIZED VIEW b REBUILD;";
    let script = |shop| format!("INSERT INTO shops VALUES ({shop}, 'Oslo'); {rebuild}").repeat(2);
    let commands = [10, 11, 12].map(|shop| sandbox.skep(&["-S", "-e", &script(shop)]));
    std::thread::scope(|scope| {
        for mut command in commands {
            scope.spawn(move || {
                let finished = Finished::of(&mut command);
                assert_eq!(finished.status, 0, "{}", finished.stderr);
            });
        }
    });
    assert_eq!(Finished::of(&mut sandbox.skep(&["-e", rebuild])).status, 0);
    assert_eq!(sandbox.lines("SELECT count(*), sum(shop) FROM a"), ["6\t66"]);
    assert_eq!(sandbox.lines("SELECT n FROM b WHERE city = 'Oslo'"), ["8"]);
}

/// An older skep would take it for a table, and let it be written.
fn a_view_moves_the_catalog_to_its_second_format() {
    const USER_VERSION: std::ops::Range<usize> = 60..64;
    let mut sandbox = Sandbox::new();
    for (statement, format) in [
        ("CREATE TABLE t (a INT)", 1u32),
        ("CREATE MATERIALIZED VIEW v DISABLE REWRITE AS SELECT a FROM t", 2),
    ] {
        sandbox.lines(statement);
        let file = std::fs::read(sandbox.warehouse().join(".skep/catalog.db")).unwrap();
        assert_eq!(file[USER_VERSION], format.to_be_bytes(), "{statement}");
    }
}

fn descriptions_say_what_a_view_is() {
    let mut sandbox = shop();
    sandbox.lines(&format!("CREATE MATERIALIZED VIEW v COMMENT 'sums' PARTITIONED ON (n) CLUSTERED ON (shop) AS {TOTALS}"));
    let mut ending = |change: &str| {
        let lines = sandbox.lines(&format!("{change}; DESCRIBE FORMATTED v"));
        let line = |line: &String| {
            Vec::from_iter(line.split('\t').map(str::trim)).join(" ").trim().to_owned()
        };
        let lines = Vec::from_iter(lines.iter().map(line));
        assert!(lines.contains(&"Table Type: MATERIALIZED_VIEW".to_owned()));
        lines[lines.len() - 5..].to_vec()
    };
    let expanded = format!(
        "View Expanded Text: SELECT `shop` AS `shop`, `total` AS `total`, `n` AS `n` FROM ({}) `v`",
        TOTALS.replace("sales", "`default`.`sales`")
    );
    let (original, enabled) =
        (format!("View Original Text: {TOTALS}"), "View Rewrite Enabled: Yes");
    assert_eq!(
        ending("USE default"),
        ["# View Information", &original, &expanded, enabled, "Outdated for Rewriting: No"]
    );
    assert_eq!(ending("DELETE FROM sales WHERE shop = 1")[4], "Outdated for Rewriting: Yes");

    let statement = sandbox.lines("SHOW CREATE TABLE v").join("\n");
    let again = statement.replace("$WAREHOUSE", &sandbox.warehouse().display().to_string());
    sandbox.lines(&format!("DROP MATERIALIZED VIEW v; {again}"));
    assert_eq!(sandbox.lines("SHOW CREATE TABLE v").join("\n"), statement);
    assert!(reads_view(&mut sandbox, TOTALS));
}
