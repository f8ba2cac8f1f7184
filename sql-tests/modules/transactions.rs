//! Transactional tables between processes: pinned readers, waiting and racing writers, aborts, and
//! the catalog's format.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Stdio};

use skep::QueryContext;
use skep_catalog::{Catalog, TableName};

use super::Test;
use crate::harness::{ROOT, Sandbox};

pub const TESTS: &[Test] = tests![
    a_reader_keeps_its_snapshot_through_deletes_and_compactions,
    waiting_writers_are_shown_and_can_be_aborted_or_killed,
    an_insert_that_an_overwrite_overtakes_runs_again,
    a_streamed_file_is_read_up_to_its_last_commit,
    a_released_catalog_gets_the_new_version_with_its_first_transactional_table,
];

const FULL: &str = "STORED AS ORC TBLPROPERTIES ('transactional'='true')";

fn folders(sandbox: &Sandbox) -> Vec<String> {
    let entries = fs::read_dir(sandbox.warehouse().join("t")).unwrap();
    let mut names = Vec::from_iter(entries.map(|e| e.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

/// Starts a statement, and gives it once it has said that it waits.
fn waiting(sandbox: &Sandbox, script: &str) -> Child {
    let mut child = sandbox.skep(&["-S", "-e", script]).stderr(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert!(line.contains("waiting for default.t"), "{line}");
    child
}

/// These columns of a SHOW statement's rows, without its headings.
fn shown(sandbox: &mut Sandbox, statement: &str, columns: &[usize]) -> Vec<String> {
    let pick = |line: &String| {
        let cells = Vec::from_iter(line.split('\t'));
        Vec::from_iter(columns.iter().map(|&at| cells[at])).join(" ")
    };
    sandbox.lines(statement)[1..].iter().map(pick).collect()
}

fn a_reader_keeps_its_snapshot_through_deletes_and_compactions() {
    let mut sandbox = Sandbox::new();
    sandbox.lines(&format!("CREATE TABLE t (k INT) {FULL}"));
    (1..=8).for_each(|k| _ = sandbox.lines(&format!("INSERT INTO t VALUES ({k})")));
    sandbox.lines("DELETE FROM t WHERE k = 7");
    // Its rows are so long that it stalls after the first few files.
    let query = "SET skep.threads=1; SELECT space(3000000 + k), k FROM t";
    let mut reader = sandbox.skep(&["-S", "-e", query]).stdout(Stdio::piped()).spawn().unwrap();
    reader.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    sandbox.lines("DELETE FROM t WHERE k = 8; ALTER TABLE t COMPACT 'minor'");
    sandbox.lines("UPDATE t SET k = -k; ALTER TABLE t COMPACT 'major'");
    assert_eq!(folders(&sandbox), ["base_0000011"]);
    let compactions = shown(&mut sandbox, "SHOW COMPACTIONS", &[0, 2, 4, 5]);
    assert_eq!(compactions, ["1 t MINOR succeeded", "2 t MAJOR succeeded"]);
    let printed = String::from_utf8(reader.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(String::from_iter(printed.split_whitespace()), "1234568");
    assert_eq!(sandbox.lines("SELECT sum(k) FROM t"), ["-21"]);
    assert_eq!(fs::read_dir(sandbox.warehouse().join(".skep/work")).unwrap().count(), 0);
}

fn waiting_writers_are_shown_and_can_be_aborted_or_killed() {
    let mut sandbox = Sandbox::new();
    sandbox.lines(&format!("CREATE TABLE t (k INT) {FULL}; INSERT INTO t VALUES (1)"));
    let (catalog, context) = (Catalog::new(&sandbox.warehouse()), QueryContext::default());
    let held = catalog.reserve(&[TableName::new("default", "t")], &context).unwrap();
    let [aborted, mut killed, mut first, mut second] = [
        "DELETE FROM t",
        "INSERT INTO t VALUES (5)",
        "UPDATE t SET k = k + 10",
        "UPDATE t SET k = k + 100",
    ]
    .map(|script| waiting(&sandbox, script));
    assert_eq!(
        shown(&mut sandbox, "SHOW LOCKS t", &[2, 4, 6, 7])[..2],
        ["t WAITING SHARED_WRITE 2", "t ACQUIRED SHARED_READ 3"]
    );
    sandbox.lines("ABORT TRANSACTIONS 2");
    let error = String::from_utf8(aborted.wait_with_output().unwrap().stderr).unwrap();
    assert!(error.contains("transaction 2 was aborted, and has changed nothing"), "{error}");
    killed.kill().unwrap();
    killed.wait().unwrap();
    assert_eq!(shown(&mut sandbox, "SHOW TRANSACTIONS", &[0, 1]), ["4 OPEN", "5 OPEN"]);
    drop(held);
    assert!(first.wait().unwrap().success() && second.wait().unwrap().success());
    assert_eq!(sandbox.lines("SELECT k FROM t"), ["111"]);
    assert!(shown(&mut sandbox, "SHOW LOCKS", &[0]).is_empty());
}

fn an_insert_that_an_overwrite_overtakes_runs_again() {
    let mut sandbox = Sandbox::new();
    sandbox.lines(&format!("CREATE TABLE t (k INT) {FULL}; INSERT INTO t VALUES (1)"));
    let (catalog, context) = (Catalog::new(&sandbox.warehouse()), QueryContext::default());
    let held = catalog.reserve(&[TableName::new("default", "t")], &context).unwrap();
    // The overwrite is first in the queue, but the insert has drawn the lower id.
    let writers = ["INSERT OVERWRITE TABLE t SELECT k + 1 FROM t", "INSERT INTO t VALUES (7)"];
    let writers = writers.map(|script| waiting(&sandbox, script));
    drop(held);
    assert!(writers.into_iter().all(|mut writer| writer.wait().unwrap().success()));
    let rows = sandbox.lines("SELECT k FROM t ORDER BY k");
    // One that is slow to take its turn is passed over.
    assert!(rows == ["2", "7"] || rows == ["2", "8"], "{rows:?}");
}

fn a_streamed_file_is_read_up_to_its_last_commit() {
    let mut sandbox = Sandbox::new();
    sandbox.lines(&format!("CREATE TABLE t (k INT) {FULL}; INSERT INTO t VALUES (1), (2)"));
    let table = sandbox.warehouse().join("t");
    let open = table.join("delta_0000001_0000010");
    fs::rename(table.join("delta_0000001_0000001_0000"), &open).unwrap();
    let whole = fs::read(open.join("bucket_00000")).unwrap();
    fs::write(open.join("bucket_00000"), [&whole[..], b"half of a stripe"].concat()).unwrap();
    let lengths = [0, whole.len() as i64].map(i64::to_be_bytes).concat();
    // Its writer has begun to note a further length.
    fs::write(open.join("bucket_00000_flush_length"), [&lengths[..], &[0, 0]].concat()).unwrap();
    fs::write(open.join("bucket_00001"), b"ORC and no commit yet").unwrap();
    fs::write(open.join("bucket_00001_flush_length"), 0_i64.to_be_bytes()).unwrap();
    assert_eq!(sandbox.lines("DELETE FROM t WHERE k = 1; SELECT k FROM t"), ["2"]);
    assert_eq!(folders(&sandbox)[0], "delete_delta_0000011_0000011_0000");
}

fn a_released_catalog_gets_the_new_version_with_its_first_transactional_table() {
    let mut sandbox = Sandbox::new();
    let mut unpack = sandbox.command("tar");
    unpack.arg("-xzf").arg(format!("{ROOT}/testdata/released/warehouse.tar.gz"));
    assert!(unpack.current_dir(sandbox.warehouse().parent().unwrap()).status().unwrap().success());
    // SQLite keeps `user_version` in bytes 60 to 63. A released skep refuses any but 1.
    let version =
        |sandbox: &Sandbox| fs::read(sandbox.warehouse().join(".skep/catalog.db")).unwrap()[63];
    let old = "SHOW TABLES IN shop; SELECT name FROM shop.customers ORDER BY name";
    let before = sandbox.lines(old);
    sandbox.lines("CREATE TABLE plain STORED AS ORC AS SELECT name FROM shop.customers");
    assert_eq!(version(&sandbox), 1);
    sandbox.lines("ALTER TABLE plain SET TBLPROPERTIES ('transactional'='true')");
    assert_eq!(version(&sandbox), 2);
    assert_eq!(
        sandbox.lines("DELETE FROM plain WHERE name <> 'Ada'; SELECT * FROM plain"),
        ["Ada"]
    );
    assert_eq!(sandbox.lines(old), before);
}
