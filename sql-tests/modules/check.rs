//! `--check` of a repository's scripts.

use serde_json::{Value, json};

use super::Test;
use crate::harness::{Finished, Sandbox};

pub const TESTS: &[Test] = tests![
    each_script_is_checked_on_its_own,
    findings_come_as_json,
    no_name_or_message_can_end_an_annotation,
    a_pattern_must_match,
];

fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("ddl/orders.hql", "CREATE TABLE orders (cents INT);");
    sandbox.write("jobs/a.hql", "CREATE TABLE t (a INT);\nSET hivevar:v=1;\nsource common.inc;");
    sandbox.write("jobs/deep/b.sql", "CREATE TABLE t (b INT);\nSELECT '${v}';\nsource common.inc;");
    sandbox.write("common.inc", "SELECT cents FROM orders;\nSELECT cent FROM orders;");
    sandbox.write("jobs/README.md", "no script");
    sandbox.write("jobs/.old/c.hql", "no script");
    sandbox
}

fn check(sandbox: &Sandbox, arguments: &[&str]) -> Finished {
    Finished::of(sandbox.skep(&["--check", "-i", "ddl/*.hql"]).args(arguments))
}

fn each_script_is_checked_on_its_own() {
    let sandbox = repository();
    for scripts in [
        &["jobs"][..],
        &["jobs/**/*.?ql"],
        &["-f", "jobs/**/*.?ql"],
        &["-f", "jobs/a.hql", "jobs/deep/b.sql", "jobs/a.hql"],
    ] {
        let run = check(&sandbox, scripts);
        assert_eq!((run.status, run.stderr.matches("FAILED: ").count()), (20, 1), "{run:?}");
        assert!(run.stderr.contains("Warning: jobs/deep/b.sql:2: the variable ${v} "), "{run:?}");
        assert!(run.stderr.ends_with("\n1 error found in 2 scripts\n"), "{run:?}");
    }
    let together = check(&sandbox, &["-f", "jobs/a.hql", "-f", "jobs/deep/b.sql"]);
    assert!(together.stderr.contains("already exists"), "{together:?}");
}

fn findings_come_as_json() {
    let run = check(&repository(), &["--check-format=json", "jobs"]);
    let mut report: Value = serde_json::from_str(&run.stdout).unwrap();
    let messages = [0, 1].map(|index| report["findings"][index]["message"].take().to_string());
    assert!(messages[0].contains("'cent'") && messages[1].contains("${v}"), "{messages:?}");
    let expected = json!({"scripts": 2, "errors": 1, "warnings": 1, "findings": [
        {"file": "common.inc", "line": 2, "column": 8, "severity": "error", "kind": "semantic",
         "code": 10004, "message": null},
        {"file": "jobs/deep/b.sql", "line": 2, "column": null, "severity": "warning", "kind": null,
         "code": null, "message": null},
    ]});
    assert_eq!((report, run.status, &*run.stderr), (expected, 20, ""));
}

fn no_name_or_message_can_end_an_annotation() {
    let sandbox = repository();
    sandbox.write("odd/a,b::5%\n.hql", "SET skep.threads=5%\r::stop-commands::x;");
    let run = check(&sandbox, &["--check-format", "github", "./odd"]);
    let start = "::error file=odd/a%2Cb%3A%3A5%25%0A.hql,line=1,col=1::skep.threads must be ";
    assert!(run.stdout.starts_with(start), "{run:?}");
    assert!(run.stdout.ends_with(" not '5%25%0D::stop-commands::x'\n"), "{run:?}");
    assert_eq!((run.stdout.lines().count(), &*run.stderr), (1, "1 error found\n"));
}

fn a_pattern_must_match() {
    let sandbox = repository();
    let run = check(&sandbox, &["jobs", "job/*.hql"]);
    assert!(run.status == 3 && run.stderr.contains("job/*.hql"), "{run:?}");
    assert_eq!(Finished::of(&mut sandbox.skep(&["ddl/orders.hql"])).status, 1);
}
