//! Statistics rule out row groups for conditions on functions of a column, and never a wanted row.

use super::Test;
use crate::harness::Sandbox;

pub const TESTS: &[Test] = tests![functions_that_keep_the_order_prune, others_do_not];

/// A row a minute for a fortnight, with a row group for each few hours. On 7 November, the clocks
/// there went back from 00:01 to 23:01 of the day before.
fn log(format: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.lines(&format!(
        "SET hive.local.time.zone=America/St_Johns; SET parquet.block.size=2000;
         CREATE TABLE log STORED AS {format} TBLPROPERTIES ('orc.row.index.stride' = '1000') AS
         SELECT s, s * 1000 AS ms, cast(from_unixtime(s) AS TIMESTAMP) AS t, from_unixtime(s) AS text
         FROM (SELECT 1288500000L + 60 * n AS s
           FROM (SELECT posexplode(split(space(19999), ' ')) AS (n, blank)) minutes) seconds"
    ));
    sandbox
}

/// Checks the answer too.
fn prunes(sandbox: &mut Sandbox, condition: &str) -> bool {
    let query = format!("SELECT count(*), sum(s) FROM log WHERE {condition}");
    let plain = sandbox.lines(&format!("SET skep.shortcuts.off=all; {query}"));
    assert_eq!(sandbox.lines(&format!("SET skep.shortcuts.off=column-cache; {query}")), plain);
    assert!(!plain[0].starts_with('0'), "{condition}");
    sandbox.lines(&format!("EXPLAIN ANALYZE {query}")).concat().contains("pruned")
}

fn functions_that_keep_the_order_prune() {
    for mut sandbox in ["PARQUET", "ORC"].map(log) {
        for condition in [
            "text LIKE '2010-11-06 23%'",
            "substr(text, 1, 10) IN ('2010-11-02', '2010-11-07')",
            "from_unixtime(s, 'yyyyMMdd') = '20101107'",
            "from_unixtime(cast(ms / 1000 AS BIGINT)) LIKE '2010-11-07 00:00%'",
            "month(to_date(from_unixtime(s))) = 10",
            "day(to_date(from_unixtime(s))) IN (1, 31)",
            "to_date(from_unixtime(ms div 1000)) = '2010-11-06'",
            "year(from_unixtime(s)) = 2011 OR datediff('2010-11-13', from_unixtime(s)) < 2 AND s > 1289500000",
        ] {
            assert!(prunes(&mut sandbox, condition), "{condition}");
        }
        for condition in [
            "to_date(t) = '2010-11-07'",
            "date_format(t, 'yyyy-MM-dd HH') = '2010-11-06 23'",
            "datediff('2010-11-13', t) < 2",
            "trunc(date_add(t, 20), 'MM') = '2010-12-01'",
        ] {
            // Whether a timestamp has bounds depends on the format and the zone.
            prunes(&mut sandbox, condition);
        }
    }
}

fn others_do_not() {
    let mut sandbox = log("PARQUET");
    for condition in [
        "substr(text, 12, 2) = '05'",
        "from_unixtime(s, 'ddMMyyyy') = '01112010'",
        "from_unixtime(s, 'yyyyMMdd hh') = '20101102 01'",
        "text NOT LIKE '2010-11-06%'",
        "text LIKE '_010-11-06%'",
        "cast(s AS SMALLINT) > 30000",
    ] {
        assert!(!prunes(&mut sandbox, condition), "{condition}");
    }
}
