//! What SHOW TRASH lists, and warehouses that have moved or that a released skep wrote.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use super::Test;
use crate::harness::{Finished, ROOT, SKEP, Sandbox};

pub const TESTS: &[Test] = tests![
    the_trash_lists_what_each_statement_took,
    an_overwritten_directory_says_where_foreign_files_went,
    a_table_comes_back_in_a_warehouse_that_has_moved,
    a_table_on_another_file_system_comes_back,
    a_check_follows_what_it_has_dropped,
    a_released_warehouse_opens_whole,
];

fn the_trash_lists_what_each_statement_took() {
    let mut sandbox = Sandbox::new();
    sandbox.write("loose", "four");
    sandbox.lines(
        "CREATE TABLE t (s STRING) PARTITIONED BY (p INT); INSERT INTO t PARTITION (p=1) VALUES ('a');
         INSERT OVERWRITE TABLE t PARTITION (p=1) VALUES ('bb');
         INSERT OVERWRITE TABLE t PARTITION (p=1) VALUES ('ccc');
         CREATE VIEW v AS SELECT 1; DROP VIEW v; dfs -rm ${hivevar:TMP}/loose",
    );
    let listed = sandbox.lines("SHOW TRASH");
    let rows = Vec::from_iter(listed.iter().map(|row| Vec::from_iter(row.split('\t'))));
    let expected = [
        "files|||4",
        "dropped view|default.v||0",
        "overwritten|default.t|p=1|3",
        "overwritten|default.t|p=1|2",
    ];
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row[3..7].join("|"))), expected);
    assert!(rows[0][1].starts_with("20") && rows[0][7].starts_with("$WAREHOUSE/.skep/trash/"));
    assert_eq!(sandbox.lines("SHOW TRASH LIKE 'v'"), listed[1..2]);
    assert_eq!(sandbox.lines("SHOW TRASH LIKE 'default.t'"), listed[2..]);
    let oldest = format!("RESTORE TABLE t FROM '{}'; SELECT s FROM t", rows[3][0]);
    assert_eq!(sandbox.lines(&oldest), ["a"]);
}

fn an_overwritten_directory_says_where_foreign_files_went() {
    let mut sandbox = Sandbox::new();
    let script = "INSERT OVERWRITE LOCAL DIRECTORY '${hivevar:TMP}/out' SELECT 1;";
    assert!(sandbox.run(&script.repeat(2)).warnings.is_empty());
    sandbox.write("out/notes.txt", "mine");
    let warning = sandbox.run(script).warnings.concat();
    let (start, place) = warning.split_once("$WAREHOUSE/").expect(&warning);
    assert_eq!(start, "$TMP/out held notes.txt, which skep did not write; it was moved to ");
    let place = place.replace("$TMP", sandbox.tmp().to_str().unwrap());
    assert_eq!(fs::read(sandbox.warehouse().join(place).join("notes.txt")).unwrap(), b"mine");
}

fn run_in(top: &TempDir, sandbox: &Sandbox, script: &str) -> String {
    let warehouse = format!("hive.metastore.warehouse.dir={}/warehouse", top.path().display());
    let mut command = sandbox.command(SKEP);
    command.args(["--hiveconf", &warehouse, "--hiveconf", "skep.trash.retention.hours=999999"]);
    let run = Finished::of(command.args(["-S", "-e", script]));
    format!("{}{}", run.stdout, run.stderr)
}

fn a_table_comes_back_in_a_warehouse_that_has_moved() {
    let (sandbox, [first, second]) = (Sandbox::new(), [(); 2].map(|()| TempDir::new().unwrap()));
    run_in(&first, &sandbox, "CREATE TABLE t AS SELECT 'kept' AS s; DROP TABLE t");
    fs::rename(first.path().join("warehouse"), second.path().join("warehouse")).unwrap();
    assert_eq!(run_in(&second, &sandbox, "UNDROP TABLE t; SELECT s FROM t"), "kept\n");
    assert!(second.path().join("warehouse/t/000000_0").exists());
}

/// There the trash is a hidden folder among the table's own files.
fn a_table_on_another_file_system_comes_back() {
    let places = ["/dev/shm", "/tmp"].into_iter().filter_map(|place| TempDir::new_in(place).ok());
    for place in places {
        let (mut sandbox, at) = (Sandbox::new(), place.path().display());
        let create = format!("CREATE TABLE t (s STRING) PARTITIONED BY (p INT) LOCATION '{at}/t';");
        let rows = sandbox.lines(&format!(
            "{create} INSERT INTO t PARTITION (p=1) VALUES ('old');
             INSERT OVERWRITE TABLE t PARTITION (p=1) VALUES ('new'); DROP TABLE t;
             UNDROP TABLE t; SELECT s FROM t; RESTORE TABLE t; SELECT s FROM t"
        ));
        assert_eq!(rows, ["new", "old"]);
        // Its trash may go with the table, and the partition must not then come back empty.
        let printed = sandbox.run(&format!(
            "ALTER TABLE t DROP PARTITION (p=1); DROP TABLE t PURGE; {create}
             UNDROP TABLE t PARTITION (p=1); SELECT s FROM t"
        ));
        match printed.failure {
            Some(failure) => assert!(failure.error.message.ends_with("has gone"), "{failure}"),
            None => assert_eq!(printed.lines, ["old"]),
        }
    }
}

fn a_check_follows_what_it_has_dropped() {
    let mut sandbox = Sandbox::new();
    sandbox.lines("CREATE TABLE gone AS SELECT 1 AS n; DROP TABLE gone");
    let script = "UNDROP TABLE gone; CREATE TABLE t AS SELECT n FROM gone; DROP TABLE t;
        UNDROP TABLE t; TRUNCATE TABLE t; RESTORE TABLE t; SELECT n FROM t";
    let run = Finished::of(&mut sandbox.skep(&["--check", "-e", script]));
    assert_eq!(run.status, 0, "{}", run.stderr);
    assert_eq!(sandbox.lines("UNDROP TABLE gone; SELECT n FROM gone"), ["1"]);
}

/// `testdata/released/make.sh` made it.
fn a_released_warehouse_opens_whole() {
    const MADE_IN: &[u8] = b"/tmp/skep-released-XXXXXX";
    let (sandbox, top) =
        (Sandbox::new(), TempDir::with_prefix_in("skep-released-", "/tmp").unwrap());
    let mut unpack = Command::new("tar");
    unpack.arg("-xzf").arg(format!("{ROOT}/testdata/released/warehouse.tar.gz"));
    assert!(unpack.current_dir(&top).status().unwrap().success());
    let catalog = top.path().join("warehouse/.skep/catalog.db");
    let mut bytes = fs::read(&catalog).unwrap();
    while let Some(at) = bytes.windows(MADE_IN.len()).position(|found| found == MADE_IN) {
        bytes[at..][..MADE_IN.len()].copy_from_slice(top.path().as_os_str().as_encoded_bytes());
    }
    fs::write(catalog, bytes).unwrap();

    let formats = "SELECT a.s, b.s, c.s FROM in_avro a, in_sequence b, in_rc c";
    let dropped = "CREATE TABLE back (s STRING); LOAD DATA LOCAL INPATH \
        '${hiveconf:hive.metastore.warehouse.dir}/.skep/trash/*/files/dropped' INTO TABLE back;
        SELECT s FROM back";
    for (script, expected) in [
        ("SELECT s FROM interrupted", "new\n"),
        (
            "SELECT shop.shout(name), amount FROM shop.spent ORDER BY amount",
            "ADA\t9.50\nBO\t12.00\n",
        ),
        ("SELECT place FROM shop.orders WHERE day = 'a/b' AND hour = 1", "{\"zipCode\":\"N1\"}\n"),
        (
            "SELECT * FROM logs ORDER BY n; SHOW PARTITIONS logs",
            "usual\t1\napart\t2\nn=1\nn=2\nn=3\n",
        ),
        (formats, "avro\tsequence\trc\n"),
        (dropped, "dropped\n"),
    ] {
        assert_eq!(run_in(&top, &sandbox, script), expected, "{script}");
    }
    for (script, parts) in [
        ("DESCRIBE DATABASE EXTENDED shop", &["the shop", "{team=sales}"][..]),
        (
            "SHOW CREATE TABLE shop.customers",
            &["customer_key", "NOT NULL", "CHECK", "INTO 2 BUCKETS"],
        ),
        ("SHOW CREATE TABLE shop.orders; SHOW CREATE TABLE logs", &["buyer", "SKEWED BY"]),
        ("DESCRIBE FORMATTED shop.customers age", &["36", "41"]),
        ("SHOW TRASH", &["\tfiles\t\t\t8\t", "\tfiles\t\t\t4\t"]),
        (
            "INSERT INTO shop.customers (id, name, age) VALUES (3, 'Cy', 5); SELECT * FROM shop.customers",
            &["Ada", "3\tCy\tc "],
        ),
    ] {
        let printed = run_in(&top, &sandbox, script);
        assert!(parts.iter().all(|part| printed.contains(part)), "{script}: {printed}");
    }
}
