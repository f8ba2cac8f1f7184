//! Files without DDL that are too large to examine whole, that are piped in, or that COPY wrote.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use super::Test;
use crate::harness::Sandbox;

pub const TESTS: &[Test] = tests![
    a_late_misfit_fails_and_its_advice_works,
    a_late_row_settles_an_ambiguous_column,
    drawn_strings_survive_copy_under_any_block_size,
    copy_keeps_the_order_on_many_threads,
    a_failed_copy_leaves_the_old_file,
    standard_input_is_a_table,
];

fn a_late_misfit_fails_and_its_advice_works() {
    let mut sandbox = Sandbox::new();
    let cases = [
        ("it's.csv", "n,x\r\n", "1,a\r\n", "3.9,b\r\n", "line 302 has '3.9' for n", "3.9"),
        ("word.csv", "n,x\n", "1,a\n", "oops,b\n", "line 302 has 'oops' for n", "oops"),
        ("zeros.csv", "n,x\n", "-1,a\n", "007,b\n", "line 302 has '007' for n", "007"),
        ("day.csv", "n\n", "2024-01-31\n", "2024-02-01 10:00\n", "line 302", "2024-02-01 10:00:00"),
        ("type.json", "", "{\"n\":1}\n", "{\"n\":[2]}\n", "line 301 has '[2]' for n", "[2]"),
        ("key.json", "", "{\"n\":1}\n", "{\"n\":2,\"m\":3}\n", "line 301 has the key 'm'", "2"),
    ];
    for (name, header, row, last, cause, most) in cases {
        sandbox.write(name, [header, &row.repeat(300), last].concat());
        let query = |options: &str| {
            format!("SELECT max(n) FROM \"${{hivevar:TMP}}/{name}\" (sample=10{options})")
        };
        let message = sandbox.run(&query("")).failure.unwrap().error.message;
        assert!(message.contains(cause), "{message}");
        let advice = message.split(" (").skip(1).map(|option| option.split_once(')').unwrap().0);
        assert_ne!(advice.clone().count(), 0, "{message}");
        for option in advice {
            assert_eq!(sandbox.lines(&query(&format!(", {option}"))), [most], "{option}");
        }
    }
}

fn a_late_row_settles_an_ambiguous_column() {
    let mut sandbox = Sandbox::with_settings(&[("skep.file.block.size", "256")]);
    sandbox.write("days/1.csv", ["day;n\n", &"03/04/2023;1.200\n".repeat(100)].concat());
    sandbox.write("days/2.csv", "n;day\n2,50;13/04/2023\n");
    let query = "SELECT min(day), max(n) FROM '${hivevar:TMP}/days' (sample=10)";
    assert_eq!(sandbox.lines(query), ["2023-04-03\t1200.0"]);
}

fn drawn_strings_survive_copy_under_any_block_size() {
    const PIECES: [&str; 16] = [
        "a", ",", "\"", "\n", "\r", "\t", " ", "\\", "\\N", "NULL", "}\n{", "[", "é", "=",
        "_x0041_", ";",
    ];
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let block_bytes = random.usize(128..600).to_string();
        let off = if seed == 0 { "all" } else { "" };
        let mut sandbox = Sandbox::with_settings(&[
            ("skep.file.block.size", &block_bytes),
            ("skep.shortcuts.off", off),
        ]);
        let mut value = || match random.usize(..6) {
            0 => "NULL".to_owned(),
            length => {
                let text =
                    String::from_iter((1..length).map(|_| PIECES[random.usize(..PIECES.len())]));
                let hex = String::from_iter(text.bytes().map(|byte| format!("{byte:02x}")));
                format!("string(unhex('{hex}'))")
            }
        };
        let rows =
            Vec::from_iter((0..80).map(|n| format!("({}, {n}, {})", value(), value()))).join(",");
        sandbox.lines(&format!("CREATE TABLE t (a STRING, n BIGINT, b STRING) STORED AS ORC; INSERT INTO t VALUES {rows}"));
        let expected = sandbox.values("SELECT * FROM t").unwrap();
        for extension in ["csv", "tsv.gz", "jsonl", "xlsx"] {
            let path = format!("'${{hivevar:TMP}}/t.{extension}'");
            let read =
                sandbox.values(&format!("COPY (SELECT * FROM t) TO {path}; SELECT * FROM {path}"));
            assert_eq!(read.unwrap(), expected, "{extension}, seed {seed}");
        }
    }
}

fn copy_keeps_the_order_on_many_threads() {
    let mut sandbox =
        Sandbox::with_settings(&[("skep.threads", "4"), ("skep.memory.limit", "32MB")]);
    let rows = "SELECT n, repeat('x', 500) AS s FROM (SELECT posexplode(split(space(11999), ' ')) AS (n, x)) t ORDER BY n DESC";
    let expected = Vec::from_iter((0..12_000).rev().map(|n| n.to_string()));
    for extension in ["csv.zst", "parquet", "orc"] {
        let path = format!("'${{hivevar:TMP}}/out/t.{extension}'");
        assert!(
            sandbox.lines(&format!("COPY ({rows}) TO {path}; SELECT n FROM {path}")) == expected
        );
    }
    assert_eq!(fs::read_dir(sandbox.tmp().join("out")).unwrap().count(), 3);
}

fn a_failed_copy_leaves_the_old_file() {
    let mut sandbox = Sandbox::new();
    sandbox.write("out/a.csv", "old\n");
    let content = |sandbox: &Sandbox| fs::read_to_string(sandbox.tmp().join("out/a.csv")).unwrap();
    let copy = |query: &str| format!("COPY ({query}) TO '${{hivevar:TMP}}/out/a.csv'");
    assert!(
        sandbox
            .run(&copy("SELECT assert_true(n < 2) FROM (SELECT explode(array(1, 2)) AS n) t"))
            .failure
            .is_some()
    );
    assert_eq!(content(&sandbox), "old\n");
    sandbox.lines(&copy("SELECT t.n FROM (SELECT 1 AS n) t"));
    assert_eq!(content(&sandbox), "n\n1\n");
    assert_eq!(fs::read_dir(sandbox.tmp().join("out")).unwrap().count(), 1);
    let trash = format!("{}/**/a.csv", sandbox.warehouse().display());
    let kept = glob::glob(&trash).unwrap().map(|path| fs::read_to_string(path.unwrap()).unwrap());
    assert_eq!(Vec::from_iter(kept), ["old\n"]);
}

fn standard_input_is_a_table() {
    let sandbox = Sandbox::new();
    let cases = [
        ("a;b\n1;x\n2;y\n", "SELECT sum(a) FROM '-'; SELECT max(b) FROM '/dev/stdin'", "3\ny\n"),
        ("{\"a\":[1,2]}\n", "SELECT a[1] FROM '-'", "2\n"),
        ("one, two\nthree\n", "SELECT max(line) FROM '-'", "three\n"),
    ];
    for (piped, script, printed) in cases {
        let mut command = sandbox.skep(&["-S", "-e", script]);
        let temporary = sandbox.tmp().join("temporary");
        fs::create_dir_all(&temporary).unwrap();
        let mut child = command
            .env("TMPDIR", &temporary)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(piped.as_bytes()).unwrap();
        assert_eq!(String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap(), printed);
        assert_eq!(fs::read_dir(temporary).unwrap().count(), 0);
    }
}
