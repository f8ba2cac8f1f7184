//! Readers that finish on their snapshots, writers that queue, and processes that are stopped.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use skep::QueryContext;
use skep_catalog::{Catalog, TableName};
use skep_store::Store;

use super::Test;
use crate::harness::{Finished, Sandbox};

pub const TESTS: &[Test] = tests![
    a_paused_reader_gets_its_whole_snapshot,
    purged_files_go_when_their_reader_ends_or_dies,
    a_foreign_writer_fails_a_reader_unless_it_only_adds_lines,
    the_tables_of_a_statement_are_of_one_moment,
    writers_take_their_turns_and_say_for_whom_they_wait,
    a_wait_ends_at_the_timeout_or_at_ctrl_c,
    a_stopped_writer_freezes_no_query_of_another_table,
    a_limit_lists_only_the_partitions_that_it_needs,
];

const NONSTRICT: &str = "SET hive.exec.dynamic.partition.mode=nonstrict;";
const NO_WAITING: &str = "SET skep.lock.timeout.seconds=0;";
const PARTITIONS: usize = 12;

/// Its table `t` has the row `old` in each partition.
fn prepared() -> Sandbox {
    let mut sandbox = Sandbox::new();
    let keys = format!("SELECT posexplode(split(space({}), ' ')) AS (p, blank)", PARTITIONS - 1);
    sandbox.lines(&format!(
        "{NONSTRICT} {NO_WAITING} CREATE TABLE t (s STRING) PARTITIONED BY (p INT);
         INSERT INTO t PARTITION (p) SELECT 'old', p + 10 FROM ({keys}) k"
    ));
    sandbox
}

/// A process that has begun to print all of `t`, in rows so long that it stalls after a few.
struct Reader(Child);

impl Reader {
    fn start(sandbox: &Sandbox) -> Self {
        let query = "SET skep.threads=1; SELECT s, space(2000000 + p) FROM t";
        let mut command = sandbox.skep(&["-S", "-e", query]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        Self(child)
    }

    /// Its values, or its error.
    fn finish(self) -> Result<Vec<String>, String> {
        let output = self.0.wait_with_output().unwrap();
        if !output.status.success() {
            return Err(String::from_utf8(output.stderr).unwrap());
        }
        let rows = format!("o{}", String::from_utf8(output.stdout).unwrap());
        Ok(rows.lines().map(|row| row.split_once('\t').unwrap().0.into()).collect())
    }
}

fn signal(child: &Child, name: &str) {
    let sent = Command::new("kill").args([format!("-{name}"), child.id().to_string()]).status();
    assert!(sent.unwrap().success());
    // On a busy machine, its other threads run on until one of them has taken the signal.
    let state = || fs::read_to_string(format!("/proc/{}/stat", child.id()));
    while name == "STOP" && state().is_ok_and(|s| !s.contains(") T ") && !s.contains(") Z ")) {
        thread::sleep(Duration::from_millis(1));
    }
}

/// How many files in the warehouse, its hidden folders included, hold an old row.
fn old_files(sandbox: &Sandbox) -> usize {
    let entries = Store::default().walk(&sandbox.warehouse().into(), &|_| true).unwrap();
    entries.iter().filter(|e| fs::read(e.path.to_string()).is_ok_and(|b| b == b"old\n")).count()
}

fn a_paused_reader_gets_its_whole_snapshot() {
    let overwrite = "INSERT OVERWRITE TABLE t PARTITION (p) SELECT 'new', p FROM t;";
    let no_trash = format!("SET skep.trash.max.size=1; {overwrite} {overwrite} DROP TABLE t");
    for script in [
        &format!("{overwrite} {overwrite} INSERT INTO t PARTITION (p=21) VALUES ('more')"),
        "DROP TABLE t PURGE; CREATE TABLE t AS SELECT 'new' AS s",
        "ALTER TABLE t RENAME TO u; ALTER TABLE u RENAME TO v; DROP TABLE v PURGE",
        "SET skep.trash.retention.hours=0; TRUNCATE TABLE t; CREATE TABLE other (n INT)",
        "ALTER TABLE t PARTITION (p=21) RENAME TO PARTITION (p=1); ALTER TABLE t DROP PARTITION (p<21)",
        "dfs -rm -r -skipTrash ${hiveconf:hive.metastore.warehouse.dir}/t",
        "DROP TABLE t; UNDROP TABLE t; ALTER TABLE t RENAME TO u",
        &no_trash,
    ] {
        let mut sandbox = prepared();
        let reader = Reader::start(&sandbox);
        sandbox.lines(script);
        assert_eq!(reader.finish().unwrap(), ["old"; PARTITIONS], "{script}");
    }
}

fn purged_files_go_when_their_reader_ends_or_dies() {
    let mut sandbox = prepared();
    let reader = Reader::start(&sandbox);
    sandbox.lines("CREATE TABLE other AS SELECT 'old' AS s; DROP TABLE other PURGE");
    sandbox.lines("DROP TABLE t PURGE");
    assert_eq!(old_files(&sandbox), PARTITIONS);
    reader.finish().unwrap();
    assert_eq!(old_files(&sandbox), 0);

    let mut sandbox = prepared();
    let Reader(mut reader) = Reader::start(&sandbox);
    sandbox.lines("DROP TABLE t PURGE");
    reader.kill().unwrap();
    reader.wait().unwrap();
    sandbox.lines("CREATE TABLE other (n INT)");
    assert_eq!(old_files(&sandbox), 0);
    assert_eq!(fs::read_dir(sandbox.warehouse().join(".skep/moves")).unwrap().count(), 0);
}

fn a_foreign_writer_fails_a_reader_unless_it_only_adds_lines() {
    let after = |change: fn(&Path)| {
        let sandbox = prepared();
        let reader = Reader::start(&sandbox);
        change(&sandbox.warehouse().join("t/p=21/000000_0"));
        reader.finish()
    };
    let changes: [fn(&Path); 3] = [
        |file| fs::remove_file(file).unwrap(),
        |file| fs::write(file, "other\n").unwrap(),
        |file| fs::remove_file(file).and_then(|()| fs::write(file, "new\n")).unwrap(),
    ];
    for change in changes {
        let error = after(change).unwrap_err();
        assert!(error.contains("p=21/000000_0: it was replaced or removed after"), "{error}");
    }
    let rows = after(|file| fs::write(file, "old\nmore\n").unwrap()).unwrap();
    assert_eq!(rows[..PARTITIONS], ["old"; PARTITIONS]);
}

fn the_tables_of_a_statement_are_of_one_moment() {
    let mut sandbox = Sandbox::new();
    sandbox.lines("CREATE TABLE a AS SELECT 0 AS n; CREATE TABLE b AS SELECT 0 AS n");
    let write =
        "FROM a INSERT OVERWRITE TABLE a SELECT n + 1 INSERT OVERWRITE TABLE b SELECT n + 1;";
    let read = "SELECT a.n - b.n FROM a, b; SELECT a.n - b.n FROM b, a;";
    let commands = [write, write, read, read].map(|s| sandbox.skep(&["-S", "-e", &s.repeat(10)]));
    let running = commands.map(|mut command| thread::spawn(move || Finished::of(&mut command)));
    let finished = running.map(|thread| thread.join().unwrap());
    assert!(finished.iter().all(|run| run.status == 0), "{finished:?}");
    assert_eq!(String::from_iter(finished.map(|run| run.stdout)), "0\n".repeat(40));
    assert_eq!(sandbox.lines("SELECT n FROM b"), ["20"]);
}

/// Starts a statement, and gives it once it has said what it waits for.
fn waiting(sandbox: &Sandbox, script: &str) -> (Child, String) {
    let mut child = sandbox.skep(&["-S", "-e", script]).stderr(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    (child, line)
}

fn writers_take_their_turns_and_say_for_whom_they_wait() {
    let mut sandbox = Sandbox::new();
    sandbox.lines("CREATE TABLE t AS SELECT '' AS s");
    let (catalog, context) = (Catalog::new(&sandbox.warehouse()), QueryContext::default());
    let held = catalog.reserve(&[TableName::new("default", "t")], &context).unwrap();
    let mut writers = ["a", "b", "c"].map(|letter| {
        let script = format!("INSERT OVERWRITE TABLE t SELECT concat(s, '{letter}') FROM t");
        let (child, said) = waiting(&sandbox, &script);
        let holder =
            format!("waiting for default.t, which is in use by process {}", std::process::id());
        assert!(said.contains(&holder), "{said}");
        child
    });
    // One that is stopped loses its turn.
    signal(&writers[0], "STOP");
    drop(held);
    assert!(writers[1..].iter_mut().all(|writer| writer.wait().unwrap().success()));
    signal(&writers[0], "CONT");
    assert!(writers[0].wait().unwrap().success());
    assert_eq!(sandbox.lines("SELECT s FROM t"), ["bca"]);
}

fn a_wait_ends_at_the_timeout_or_at_ctrl_c() {
    let mut sandbox = prepared();
    sandbox.lines("CREATE TABLE other AS SELECT 1 AS n");
    let (catalog, context) = (Catalog::new(&sandbox.warehouse()), QueryContext::default());
    let _commit = catalog.begin(&[TableName::new("default", "t")], &context).unwrap();
    for (script, what) in [
        ("SELECT * FROM t", "default.t"),
        ("DROP TABLE t", "default.t"),
        ("DROP TABLE other", "the catalog"),
    ] {
        let error = sandbox.run(script).failure.unwrap().error;
        let start = format!("{what} is still in use by another session of this process after 0 s");
        assert!(error.message.starts_with(&start), "{error}");
        assert_eq!(error.kind, skep::ErrorKind::Conflict);
    }
    // A writer that waits for the catalog keeps nobody from its own table.
    let (mut writer, said) = waiting(&sandbox, "DROP TABLE other");
    assert!(said.contains("waiting for the catalog"), "{said}");
    assert_eq!(sandbox.lines("SELECT n FROM other"), ["1"]);
    signal(&writer, "INT");
    assert_eq!(writer.wait().unwrap().code(), Some(130));
}

fn a_stopped_writer_freezes_no_query_of_another_table() {
    let mut sandbox = prepared();
    sandbox.lines("SET skep.lock.timeout.seconds=20; CREATE TABLE other AS SELECT 1 AS n");
    sandbox.write("busy.hql", format!("SELECT 1; {}", "ALTER TABLE t TOUCH;".repeat(20_000)));
    let mut writer =
        sandbox.skep(&["-S", "-f", "busy.hql"]).stdout(Stdio::piped()).spawn().unwrap();
    writer.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let failures = Vec::from_iter((0..20).filter_map(|_| {
        thread::sleep(Duration::from_millis(3));
        signal(&writer, "STOP");
        let printed = sandbox.run("SELECT n FROM other");
        signal(&writer, "CONT");
        (printed.lines != ["1"]).then_some(printed.failure)
    }));
    writer.kill().unwrap();
    writer.wait().unwrap();
    assert!(failures.is_empty(), "{failures:?}");
}

fn a_limit_lists_only_the_partitions_that_it_needs() {
    let mut sandbox = Sandbox::new();
    // The first hundred have a header and no row.
    for p in 1000..1400 {
        sandbox.write(
            &format!("t/p={p}/rows"),
            if p < 1100 { "n\n".into() } else { format!("n\n{p}\n") },
        );
    }
    sandbox.lines(
        "CREATE EXTERNAL TABLE t (n INT) PARTITIONED BY (p INT) LOCATION '${hivevar:TMP}/t'
         TBLPROPERTIES ('skip.header.line.count'='1'); MSCK REPAIR TABLE t",
    );
    // To list the last is to be warned of it.
    fs::remove_dir_all(sandbox.tmp().join("t/p=1399")).unwrap();
    for (query, rows, lists_all) in [
        ("SELECT n FROM t LIMIT 2", "1100 1101", false),
        ("SELECT n FROM t WHERE n % 100 = 7 AND p > 1001 LIMIT 1, 1", "1207", false),
        ("SELECT count(*) FROM (SELECT n FROM t LIMIT 200) x", "200", false),
        ("SELECT count(*) FROM (SELECT n FROM t LIMIT 300) x", "299", true),
        ("SELECT n FROM t WHERE n > 1397 LIMIT 5", "1398", true),
        ("SELECT n FROM t ORDER BY n DESC LIMIT 1", "1398", true),
        ("SET skep.shortcuts.off=limited-listing; SELECT n FROM t LIMIT 2", "1100 1101", true),
    ] {
        let printed = sandbox.run(query);
        assert_eq!(
            (&*printed.lines.join(" "), !printed.warnings.is_empty()),
            (rows, lists_all),
            "{query}"
        );
    }
}
