//! Decoded columns are kept between statements, and never outlive their files.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use super::Test;
use crate::harness::Sandbox;

pub const TESTS: &[Test] = tests![
    columns_are_kept_until_their_file_changes,
    a_kept_column_is_not_read_as_another_type,
    a_warning_comes_with_every_statement,
    columns_make_way_for_a_statement,
];

const FORMATS: [&str; 2] = ["PARQUET", "ORC"];

/// Makes a table of `columns` for each `n` below `rows`, and gives its only file.
fn make(sandbox: &mut Sandbox, name: &str, format: &str, columns: &str, rows: usize) -> PathBuf {
    let numbers = format!("SELECT posexplode(split(space({rows} - 1), ' ')) AS (n, x)");
    sandbox.lines(&format!(
        "SET parquet.compression=UNCOMPRESSED; SET orc.compress=NONE;
         CREATE TABLE {name} STORED AS {format} AS SELECT {columns} FROM ({numbers}) t"
    ));
    let mut files =
        fs::read_dir(sandbox.warehouse().join(name)).unwrap().map(|e| e.unwrap().path());
    let file = files.find(|path| path.is_file()).unwrap();
    settle(&file);
    file
}

/// Gives the file a fixed time of modification, and waits until it may be kept.
fn settle(path: &Path) {
    File::open(path).unwrap().set_modified(UNIX_EPOCH).unwrap();
    let file = skep_store::Store::default().find(&path.to_path_buf().into()).unwrap();
    while !file.is_at_rest() {
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn is_warm(sandbox: &mut Sandbox, query: &str) -> bool {
    sandbox.lines(&format!("EXPLAIN ANALYZE {query}")).join("\n").contains("found in memory")
}

/// Both versions of the file have one inode and time of modification.
fn columns_are_kept_until_their_file_changes() {
    for format in FORMATS {
        let mut sandbox = Sandbox::new();
        let columns = |first| {
            format!(
                "{first} + n % 9 AS a, if(n % 4 = 0, NULL, concat('k', {first} + n % 2)) AS b, \
                 concat('a long text ', {first}, n) AS c, if(n = 7, NULL, n * 99999L) AS d, n / 2 AS e"
            )
        };
        let file = make(&mut sandbox, "t", format, &columns(1), 300);
        let other = make(&mut sandbox, "u", format, &columns(2), 300);
        let query =
            "SELECT sum(a), count(b), max(b), max(c), sum(d), sum(e) FROM t WHERE a % 9 > 0";
        let twice = format!("{query} UNION ALL {query}");
        assert!(!is_warm(&mut sandbox, &twice) && !is_warm(&mut sandbox, query));
        assert!(is_warm(&mut sandbox, query));
        assert_eq!(sandbox.lines(query), ["1194\t201\tk2\ta long text 199\t3982660173\t19917.0"]);

        fs::write(&file, fs::read(other).unwrap()).unwrap();
        settle(&file);
        let expected = sandbox.lines(&query.replace("FROM t", "FROM u"));
        assert!(expected[0].contains("\tk3\t"));
        (0..3).for_each(|_| assert_eq!(sandbox.lines(query), expected));
    }
}

fn a_kept_column_is_not_read_as_another_type() {
    for format in FORMATS {
        let mut sandbox = Sandbox::new();
        make(&mut sandbox, "t", format, "n AS a, -n AS b", 20);
        (0..3).for_each(|_| assert_eq!(sandbox.lines("SELECT max(a), min(b) FROM t"), ["19\t-19"]));
        let location = sandbox.warehouse().join("t").display().to_string();
        sandbox.lines(&format!(
            "CREATE EXTERNAL TABLE other (b INT, a STRING) STORED AS {format} LOCATION '{location}'"
        ));
        (0..3).for_each(|_| {
            assert_eq!(sandbox.lines("SELECT max(a), min(b) FROM other"), ["9\t-19"])
        });
    }
}

fn a_warning_comes_with_every_statement() {
    for format in FORMATS {
        let mut sandbox = Sandbox::new();
        make(&mut sandbox, "t", format, "n * 100 AS a", 20);
        let location = sandbox.warehouse().join("t").display().to_string();
        sandbox.lines(&format!(
            "CREATE EXTERNAL TABLE narrow (a TINYINT) STORED AS {format} LOCATION '{location}'"
        ));
        for _ in 0..4 {
            assert_eq!(sandbox.run("SELECT sum(a) FROM narrow").warnings.len(), 1);
        }
    }
}

fn columns_make_way_for_a_statement() {
    let mut sandbox =
        Sandbox::with_settings(&[("skep.memory.limit", "4MB"), ("skep.threads", "1")]);
    make(&mut sandbox, "t", "PARQUET", "n / 2 AS a, n / 4 AS b, n / 8 AS c, n / 16 AS d", 20_000);
    let query = "SELECT sum(a + b + c + d) FROM t";
    let found = |sandbox: &mut Sandbox| -> usize {
        let profile = sandbox.lines(&format!("EXPLAIN ANALYZE {query}")).join("\n");
        let before = profile.split_once(" column chunks found").map(|(before, _)| before);
        before.map_or(0, |text| text.rsplit(' ').next().unwrap().parse().unwrap())
    };
    let [.., warm] = [(); 3].map(|()| found(&mut sandbox));
    assert!(warm > 0);
    sandbox.lines(
        "SELECT max(r), max(s) FROM (SELECT rank() OVER (ORDER BY x) AS r, s FROM (
           SELECT x, concat(x, space(1000)) AS s FROM (SELECT posexplode(split(space(3999), ' ')) AS (x, y)) a) b) c",
    );
    assert!(found(&mut sandbox) < warm);
    assert_eq!(sandbox.lines(query), ["1.87490625E8"]);
}
