//! The output formats.

use super::Test;
use super::command_line::ENDLESS;
use crate::harness::{Finished, Sandbox};

pub const TESTS: &[Test] = tests![
    separated_values,
    aligned_formats,
    json,
    the_box_fits_the_terminal,
    threads_keep_the_order,
    rows_before_a_failure_are_printed
];

const ROWS: &str = r#"SELECT 1 AS n, 'a,"b"' AS s UNION ALL SELECT 20, NULL ORDER BY n"#;

fn print(flags: &str, query: &str) -> String {
    let sandbox = Sandbox::new();
    let mut command = sandbox.skep(&["--hiveconf", "hive.resultset.use.unique.column.names=false"]);
    let run = Finished::of(command.args(flags.split(' ')).args(["-e", query]));
    assert_eq!(run.status, 0, "{run:?}");
    run.stdout
}

fn separated_values() {
    for (flags, text) in [
        ("--showHeader=true", "n\ts\n1\ta,\"b\"\n20\tNULL\n"),
        ("--outputformat=csv2", "n,s\n1,\"a,\"\"b\"\"\"\n20,NULL\n"),
        ("--outputformat=tsv2 --showHeader=false", "1\t\"a,\"\"b\"\"\"\n20\tNULL\n"),
        ("--outputformat=dsv --delimiterForDSV=;", "n;s\n1;\"a,\"\"b\"\"\"\n20;NULL\n"),
        ("--outputformat=csv", "'n','s'\n'1','a,\"b\"'\n'20','NULL'\n"),
    ] {
        assert_eq!(print(flags, ROWS), text, "{flags}");
    }
}

fn aligned_formats() {
    let table = "\
+-----+--------+
|  n  |   s    |
+-----+--------+
| 1   | a,\"b\"  |
| 20  | NULL   |
+-----+--------+
";
    assert_eq!(print("--outputformat=table", ROWS), table);
    assert_eq!(print("--outputformat=vertical", ROWS), "n  1\ns  a,\"b\"\n\nn  20\ns  NULL\n\n");
}

fn json() {
    let rows = [r#"{"n":1,"s":"a,\"b\""}"#, r#"{"n":20,"s":null}"#];
    assert_eq!(
        print("--outputformat=json", ROWS),
        format!("{{\"resultset\":[{}]}}\n", rows.join(","))
    );
    assert_eq!(print("--outputformat=jsonfile", ROWS), rows.join("\n") + "\n");
    let nested =
        print("--outputformat=jsonfile", "SELECT map(1, array(named_struct('a', 1.5))) AS m");
    assert_eq!(nested, "{\"m\":{\"1\":[{\"a\":1.5}]}}\n");
    let odd = print("--outputformat=jsonfile", "SELECT double('NaN') AS d, true AS b, '1' AS s");
    assert_eq!(odd, "{\"d\":\"NaN\",\"b\":true,\"s\":\"1\"}\n");
}

fn the_box_fits_the_terminal() {
    let query = r"SELECT stack(4, 1, '日本', 2, 'b', 3, 'c', 400, 'x\ty\033') AS (n, s)";
    let text = "\
┌─────┬──────────┐
│   n │ s        │
│ int │ string   │
├─────┼──────────┤
│   1 │ 日本     │
│   ⋮ │ ⋮        │
│ 400 │ x\\ty\\x1b │
└─────┴──────────┘
2 of 4 rows shown; SET skep.output.max.rows=0 shows all
";
    assert_eq!(print("--outputformat=box --hiveconf skep.output.max.rows=2", query), text);

    let columns: Vec<_> = (0..200).map(|column| format!("repeat('x', {column})")).collect();
    let wide = print("--outputformat=box", &format!("SELECT {}", columns.join(", ")));
    assert!(
        wide.contains("│ _c0 ")
            && wide.contains("│ _c199 ")
            && wide.contains(" of 200 columns shown"),
        "{wide}"
    );
}

fn threads_keep_the_order() {
    let query = r#"SELECT posexplode(split(repeat('a"b ', 29999), ' '))"#;
    let lines: String = (0..29999).map(|row| format!("{row}\ta\"b\n")).collect();
    assert!(print("--hiveconf skep.threads=3", query) == lines + "29999\t\n");
    for format in ["csv2", "vertical", "xmlattr", "jsonfile", "json"] {
        let with = |setting| print(&format!("--outputformat={format} --hiveconf {setting}"), query);
        assert!(with("skep.threads=3") == with("skep.shortcuts.off=all"), "{format}");
    }
}

fn rows_before_a_failure_are_printed() {
    // The first row is all that this query ever gives.
    let query = format!("SELECT x + 7 FROM ({ENDLESS}) e WHERE hash(x) = 0");
    let sandbox = Sandbox::new();
    for (format, text) in [("hive", "7\n"), ("table", "+------+\n| 7    |\n")] {
        let mut command = sandbox.skep(&["--outputformat", format, "--showHeader=false"]);
        command.args(["--hiveconf", "hive.query.timeout.seconds=1s", "-e", &query]);
        let run = Finished::of(&mut command);
        assert!(run.status != 0 && run.stdout == text, "{run:?}");
    }
}
