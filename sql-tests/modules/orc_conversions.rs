//! ORC columns whose type has changed read as they do in Hive 3.1.3, which printed these rows.

use super::Test;
use crate::harness::{Finished, Sandbox};

pub const TESTS: &[Test] = tests![times_shift_by_the_machines_zone];

fn times_shift_by_the_machines_zone() {
    let mut sandbox = Sandbox::new();
    sandbox.lines(
        "CREATE TABLE z (i INT, a TIMESTAMP, b TIMESTAMP, c DATE, d DATE, e STRING, f STRING, g DOUBLE, h STRING)
         STORED AS ORC;
         INSERT INTO z SELECT i, t, t, to_date(t), to_date(t), t, substr(t, 1, 10), g, h FROM (VALUES
           (1, '2020-01-02 03:00:00', 0.5D, '0'), (2, '2020-03-08 02:30:00', 1.5D, '7'),
           (3, '2020-11-01 01:30:00', 1e30D, 'true'), (4, '1850-06-01 01:00:00.5', -1.0D, ' 1'),
           (5, '1200-02-10 01:00:00', 0.0D, '1.5'), (6, '1582-10-10 12:00:00', 2.0D, ''),
           (7, '2500-07-01 06:59:59', 2.0D, '-1')) q (i, t, g, h);
         SET hive.metastore.disallow.incompatible.col.type.changes=false;
         ALTER TABLE z REPLACE COLUMNS
           (i INT, a STRING, b DATE, c STRING, d TIMESTAMP, e TIMESTAMP, f DATE, g BOOLEAN, h BOOLEAN)",
    );
    let run =
        |zone: &str, query: &str| Finished::of(sandbox.skep(&["-S", "-e", query]).env("TZ", zone));
    let all = run("America/Los_Angeles", "SELECT * FROM z ORDER BY i");
    let expected = [
        "1|2020-01-01 19:00:00.0|2020-01-01|2020-01-02|2020-01-02 08:00:00|2020-01-02 11:00:00|2020-01-02|false|false",
        "2|2020-03-07 18:30:00.0|2020-03-07|2020-03-08|2020-03-08 08:00:00|2020-03-08 10:30:00|2020-03-08|true|true",
        "3|2020-10-31 18:30:00.0|2020-10-31|2020-11-01|2020-11-01 07:00:00|2020-11-01 09:30:00|2020-11-01|NULL|NULL",
        "4|1850-05-31 17:00:00.5|1850-05-31|1850-06-01|1850-06-01 08:00:00|1850-06-01 09:00:00.5|1850-06-01|true|NULL",
        "5|1200-02-02 17:00:00.0|1200-02-09|1200-02-03|1200-02-10 08:00:00|1200-02-17 09:00:00|1200-02-17|false|NULL",
        "6|1582-09-30 04:00:00.0|1582-10-10|1582-09-30|1582-10-10 08:00:00|1582-10-20 20:00:00|1582-10-20|true|NULL",
        "7|2500-06-30 23:59:59.0|2500-06-30|2500-07-01|2500-07-01 07:00:00|2500-07-01 13:59:59|2500-07-01|true|true",
    ];
    assert_eq!(Vec::from_iter(all.stdout.lines().map(|line| line.replace('\t', "|"))), expected);
    assert!(
        all.stderr
            .contains("of a that were written as timestamp and are read as string are shifted")
    );

    // The file's statistics are of the times before their shift.
    let latest = run("America/Los_Angeles", "SELECT i FROM z WHERE d > '2500-07-01 01:00:00'");
    assert_eq!(latest.stdout, "7\n");
    let unshifted = run("UTC", "SELECT b, d FROM z WHERE i = 1");
    assert_eq!((&*unshifted.stdout, &*unshifted.stderr), ("2020-01-02\t2020-01-02 00:00:00\n", ""));
}
