//! Tables shared by processes, writes that are killed, the trash, and SHOW CREATE TABLE.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant, UNIX_EPOCH};

use skep_store::Store;
use skep_tables::listing::data_files;

use super::Test;
use crate::harness::{Finished, Sandbox};

pub const TESTS: &[Test] = tests![
    writers_beside_readers_lose_nothing,
    overwrites_of_their_own_input_take_turns,
    a_killed_write_leaves_the_old_or_the_new,
    dropped_and_overwritten_files_go_to_the_trash,
    home_and_working_directory_are_never_emptied,
    temporary_tables_end_with_their_session,
    show_create_table_round_trips,
    describe_is_laid_out_as_hives,
    statistics_show_only_while_they_are_current,
    every_bucket_has_a_file,
    a_file_in_the_place_of_its_like_is_read_anew,
];

const NONSTRICT: &str = "SET hive.exec.dynamic.partition.mode=nonstrict;";

/// Runs the scripts at once, each in a process of its own, and gives what each printed.
fn at_once(sandbox: &Sandbox, scripts: &[String]) -> Vec<String> {
    let commands = scripts.iter().map(|script| sandbox.skep(&["-S", "-e", script]));
    let running: Vec<_> =
        commands.map(|mut command| thread::spawn(move || Finished::of(&mut command))).collect();
    let finished = running.into_iter().map(|thread| thread.join().unwrap());
    finished
        .inspect(|run| assert_eq!(run.status, 0, "{}", run.stderr))
        .map(|run| run.stdout)
        .collect()
}

fn writers_beside_readers_lose_nothing() {
    let mut sandbox = Sandbox::new();
    let create = "CREATE TABLE IF NOT EXISTS t (n INT) PARTITIONED BY (p INT) STORED AS PARQUET;";
    let writer = "INSERT INTO t PARTITION (p) VALUES (1, 1), (-1, 2);".repeat(4);
    let reader = "SELECT coalesce(sum(n), 0) FROM t;".repeat(4);
    let scripts = [vec![writer; 8], vec![reader; 25]].concat();
    let scripts: Vec<_> = scripts.iter().map(|body| format!("{NONSTRICT}{create}{body}")).collect();
    assert_eq!(at_once(&sandbox, &scripts).concat(), "0\n".repeat(100));
    assert_eq!(sandbox.lines("SELECT count(*) FROM t"), ["64"]);
}

fn overwrites_of_their_own_input_take_turns() {
    let mut sandbox = Sandbox::new();
    sandbox.lines("CREATE TABLE t STORED AS PARQUET AS SELECT 0L AS n");
    let scripts =
        ["INSERT OVERWRITE TABLE t SELECT sum(n) + 1 FROM t;", "INSERT INTO t VALUES (1);"];
    at_once(&sandbox, &Vec::from_iter((0..8).map(|index| scripts[index % 2].repeat(4))));
    assert_eq!(sandbox.lines("SELECT sum(n) FROM t"), ["32"]);
}

fn a_killed_write_leaves_the_old_or_the_new() {
    let mut sandbox = Sandbox::new();
    sandbox.lines("CREATE TABLE t (n INT) PARTITIONED BY (p INT) STORED AS PARQUET");
    let write = |round: u32| {
        let keys = "SELECT posexplode(split(space(39), ' ')) AS (p, blank)";
        format!(
            "{NONSTRICT} INSERT OVERWRITE TABLE t PARTITION (p) SELECT {round}, p FROM ({keys}) k"
        )
    };
    let start = Instant::now();
    at_once(&sandbox, &[write(0)]);
    let length = start.elapsed();
    for round in 1..=16 {
        let mut command = sandbox.skep(&["-S", "-e", &write(round)]);
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        thread::sleep(length * round / 12);
        child.kill().unwrap();
        child.wait().unwrap();
        let check = "SELECT count(*), count(DISTINCT n) FROM t".to_owned();
        assert_eq!(at_once(&sandbox, &[check]), ["40\t1\n"]);
        assert!(entries(&sandbox.warehouse().join(".skep/work")).is_empty());
    }
}

fn entries(directory: &Path) -> Vec<String> {
    let entries = Store::default().entries(&directory.into()).unwrap();
    entries.iter().map(|entry| entry.path.file_name().unwrap().display().to_string()).collect()
}

fn texts(directory: &Path) -> Vec<String> {
    let files = data_files(&Store::default(), &directory.into()).unwrap();
    files.iter().map(|file| fs::read_to_string(file.path.to_string()).unwrap()).collect()
}

fn dropped_and_overwritten_files_go_to_the_trash() {
    let mut sandbox = Sandbox::new();
    sandbox.lines(
        "CREATE TABLE t AS SELECT 'first' AS s; INSERT OVERWRITE TABLE t VALUES ('second');
         DROP TABLE t; CREATE TABLE t AS SELECT 'purged' AS s; DROP TABLE t PURGE",
    );
    assert_eq!(texts(&sandbox.warehouse().join(".skep/trash")), ["first\n", "second\n"]);
    assert!(texts(&sandbox.warehouse()).is_empty());
}

fn home_and_working_directory_are_never_emptied() {
    let sandbox = Sandbox::new();
    sandbox.write("home/notes", "mine");
    sandbox.write("project/job/notes", "mine");
    symlink(sandbox.tmp().join("home"), sandbox.tmp().join("link")).unwrap();
    for (path, reason) in [
        (".", "is the working directory"),
        ("..", "holds the working directory"),
        ("../../link", "is the home directory"),
    ] {
        let script = format!("INSERT OVERWRITE LOCAL DIRECTORY '{path}' SELECT 1");
        let mut command = sandbox.skep(&["-e", &script]);
        command
            .env("HOME", sandbox.tmp().join("home"))
            .current_dir(sandbox.tmp().join("project/job"));
        assert!(Finished::of(&mut command).stderr.contains(reason), "{path}");
    }
    assert_eq!(texts(&sandbox.tmp()), ["mine"; 3]);
}

fn temporary_tables_end_with_their_session() {
    let mut sandbox = Sandbox::new();
    let script = "CREATE TEMPORARY TABLE t AS SELECT 1 AS n; SELECT * FROM t".to_owned();
    assert_eq!(at_once(&sandbox, &[script.clone(), script]), ["1\n"; 2]);
    assert!(sandbox.lines("SHOW TABLES").is_empty());
    assert!(entries(&sandbox.warehouse().join(".skep/work")).is_empty());
}

fn show_create_table_round_trips() {
    let statements = [
        r"CREATE TABLE t (`a b` INT NOT NULL DEFAULT 1 COMMENT 'it\'s; \\ \n', `from` STRUCT<`order`:INT, x:ARRAY<DATE>>,
            c CHAR(3) DEFAULT cast('x' AS CHAR(3)), d INT CHECK (d > 0) DISABLE,
            CONSTRAINT main PRIMARY KEY (c, d) DISABLE NOVALIDATE RELY)
          COMMENT 'é \u0024{hivevar:TMP}' PARTITIONED BY (p DECIMAL(4,1) COMMENT 'key')
          CLUSTERED BY (`a b`) SORTED BY (c DESC) INTO 3 BUCKETS SKEWED BY (c, d) ON (('x', 1), ('y', 2))
          ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t' ESCAPED BY '\\' MAP KEYS TERMINATED BY '\005'
          NULL DEFINED AS '' TBLPROPERTIES ('k\''='v')",
        "CREATE EXTERNAL TABLE t (a MAP<STRING,INT>) STORED AS PARQUET LOCATION '${hivevar:TMP}/a b'",
        "CREATE VIEW t (a COMMENT 'x', b) COMMENT 'y' PARTITIONED ON (b) TBLPROPERTIES ('k'='v')
         AS SELECT 1, 'two'",
    ];
    let mut sandbox = Sandbox::new();
    let (show, drop) = ("SHOW CREATE TABLE t", "DROP TABLE IF EXISTS t; DROP VIEW IF EXISTS t");
    for statement in statements {
        sandbox.lines(statement);
        let shown = sandbox.lines(show).join("\n");
        let described = sandbox.lines("DESCRIBE FORMATTED t");
        sandbox.lines(drop);
        let (tmp, warehouse) = (sandbox.tmp(), sandbox.warehouse());
        let unmasked = shown.replace("$TMP", tmp.to_str().unwrap());
        sandbox.lines(&unmasked.replace("$WAREHOUSE", warehouse.to_str().unwrap()));
        assert_eq!(sandbox.lines(show).join("\n"), shown);
        let known = |lines: &[String]| {
            Vec::from_iter(lines.iter().filter(|l| !l.contains("Constraint Name")).cloned())
        };
        assert_eq!(known(&sandbox.lines("DESCRIBE FORMATTED t")), known(&described));
        sandbox.lines(drop);
    }
}

fn describe_is_laid_out_as_hives() {
    let mut sandbox = Sandbox::new();
    sandbox.lines(r"CREATE TABLE t (m MAP<INT,DATE> COMMENT 'two\nlines') PARTITIONED BY (k INT)");
    let described = [
        "m                   \tmap<int,date>       \ttwo                 ",
        "                    \t                    \tlines               ",
        "k                   \tint                 \t                    ",
        "\t \t ",
        "# Partition Information\t \t ",
        "# col_name            \tdata_type           \tcomment             ",
        "k                   \tint                 \t                    ",
    ];
    assert_eq!(sandbox.lines("DESCRIBE t"), described);
    assert_eq!(words(&mut sandbox, "DESCRIBE t m.$value$"), "$value$ date from deserializer");
    assert_eq!(words(&mut sandbox, "SHOW COLUMNS IN t"), "k m");
}

/// What a script prints, without its padding.
fn words(sandbox: &mut Sandbox, script: &str) -> String {
    Vec::from_iter(sandbox.lines(script).join(" ").split_whitespace()).join(" ")
}

fn statistics_show_only_while_they_are_current() {
    let mut sandbox = Sandbox::new();
    sandbox.lines(
        "CREATE TABLE t (n INT, s STRING); INSERT INTO t VALUES (1, 'a'), (5, 'abc');
         INSERT INTO t VALUES (NULL, 'ab')",
    );
    let rows = "SHOW TBLPROPERTIES t ('numRows')";
    assert_eq!(words(&mut sandbox, rows), "3");
    sandbox.lines("ANALYZE TABLE t COMPUTE STATISTICS FOR COLUMNS");
    for (column, figures) in
        [("n", "min 1 max 5 num_nulls 1 distinct_count 2"), ("s", "avg_col_len 2.0 max_col_len 3")]
    {
        let described = words(&mut sandbox, &format!("DESCRIBE FORMATTED t {column}"));
        assert!(described.contains(figures), "{described}");
    }
    fs::write(sandbox.warehouse().join("t/from_outside"), "7\n").unwrap();
    assert_eq!(words(&mut sandbox, rows), "Table default.t does not have property: numRows");
}

fn every_bucket_has_a_file() {
    let mut sandbox = Sandbox::new();
    sandbox.lines(
        "CREATE TABLE t (n INT) CLUSTERED BY (n) INTO 3 BUCKETS TBLPROPERTIES ('bucketing_version'='1');
         INSERT INTO t VALUES (1); INSERT INTO t VALUES (4)",
    );
    let directory = sandbox.warehouse().join("t");
    let names = ["000000_0", "000001_0", "000001_0_copy_1", "000002_0"];
    assert_eq!(entries(&directory), names);
    assert_eq!(texts(&directory), ["", "1\n", "4\n", ""]);
}

fn a_file_in_the_place_of_its_like_is_read_anew() {
    let mut sandbox = Sandbox::new();
    sandbox.lines(
        "CREATE TABLE t (n INT) PARTITIONED BY (p INT) STORED AS PARQUET;
         INSERT INTO t VALUES (1, 1), (2, 2);
         CREATE TABLE big AS SELECT explode(array(1, 2, 2)) AS n",
    );
    let listed = || data_files(&Store::default(), &sandbox.warehouse().join("t").into()).unwrap();
    for file in listed() {
        fs::File::open(file.path.to_string()).unwrap().set_modified(UNIX_EPOCH).unwrap();
    }
    assert_eq!(listed()[0].bytes, listed()[1].bytes);
    while !listed().iter().all(|file| file.is_at_rest()) {
        thread::sleep(Duration::from_millis(10));
    }
    let queries = "SELECT count(*) FROM t WHERE p = 1 AND n = 2;
                   SELECT /*+ MAPJOIN(t) */ sum(n) FROM big JOIN t USING (n) WHERE p = 1";
    assert_eq!(sandbox.lines(queries), ["0", "1"]);
    sandbox.lines(
        "ALTER TABLE t DROP PARTITION (p=1);
         ALTER TABLE t PARTITION (p=2) RENAME TO PARTITION (p=1)",
    );
    assert_eq!(sandbox.lines(queries), ["1", "4"]);
}
