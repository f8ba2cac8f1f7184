"""The Metastore as skep's catalog."""

import pytest
from clients import finish, lines

DYNAMIC = "SET hive.exec.dynamic.partition.mode=nonstrict;"
pytestmark = pytest.mark.parametrize("store", ["hdfs"])


def test_ddl_shows_in_hive(skep, hive, name, root):
    skep.rows(f"""{DYNAMIC}
        CREATE TABLE a (n INT) PARTITIONED BY (p STRING);
        INSERT INTO a PARTITION (p) VALUES (1, 'x'), (2, 'y'), (3, 'z');
        ALTER TABLE a ADD COLUMNS (s STRING) CASCADE;
        ALTER TABLE a CHANGE n m BIGINT CASCADE;
        ALTER TABLE a PARTITION (p='x') RENAME TO PARTITION (p='w');
        ALTER TABLE a DROP PARTITION (p='y');
        ALTER TABLE a ADD PARTITION (p='far') LOCATION '{root}/far';
        INSERT INTO a PARTITION (p='far') VALUES (4, 'four');
        ALTER TABLE a RENAME TO b;
        CREATE TABLE c AS SELECT m FROM b WHERE m > 3;
        CREATE TABLE d LIKE b;
        ALTER TABLE d EXCHANGE PARTITION (p='z') WITH TABLE b;
        CREATE TABLE gone (n INT); DROP TABLE gone;
        CREATE TEMPORARY TABLE passing AS SELECT 1 AS n;
        ALTER DATABASE {name} SET DBPROPERTIES ('team' = 'ads')""")
    for engine in (skep, hive):
        assert engine.rows("SHOW TABLES;") == ["b", "c", "d"]
        assert sorted(engine.rows("SELECT * FROM b;")) == lines((1, None, "w"), (4, "four", "far"))
        assert engine.rows("SELECT * FROM c; SELECT * FROM d;") == lines((4,), (3, None, "z"))
        assert "team=ads" in engine.rows(f"DESCRIBE DATABASE EXTENDED {name};")[0]
    assert skep.rows(f"dfs -cat {root}/db/b/p=w/*") == ["1"]

    assert "not empty" in skep.error(f"DROP DATABASE {name}")
    skep.rows(f"DROP DATABASE {name} CASCADE")
    assert hive.process.run(f"SHOW DATABASES LIKE '{name}';").text == ""
    assert skep.run(f"dfs -test -e {root}/db/b").returncode != 0


def test_dropping_an_external_table_keeps_its_files(skep, hive, root):
    create = f"CREATE EXTERNAL TABLE t (n INT) PARTITIONED BY (p INT) LOCATION '{root}/kept';"
    skep.rows(f"{create} INSERT INTO t PARTITION (p=1) VALUES (7); DROP TABLE t")
    skep.rows(f"{create} MSCK REPAIR TABLE t")
    hive.rows("DROP TABLE t;")
    assert skep.rows(f"{create} MSCK REPAIR TABLE t; SELECT * FROM t")[-1] == "7\t1"


def test_partitions_are_fetched_by_filter(skep, metastore_proxy):
    skep.rows(f"""{DYNAMIC} SET hive.exec.max.dynamic.partitions.pernode=1000;
        CREATE TABLE t (n INT) PARTITIONED BY (day STRING, hour INT);
        INSERT INTO t PARTITION (day, hour)
        SELECT i, date_add('2024-01-01', i DIV 12), i % 12
        FROM (SELECT posexplode(split(space(359), ' ')) AS (i, blank)) numbers""")

    def fetched(condition, numbers):
        metastore_proxy.reset()
        query = f"SELECT count(*), sum(n) FROM t WHERE {condition}"
        answer = skep.using(metastore_proxy.settings).rows(query)
        assert answer == lines((len(numbers), sum(numbers)))
        assert len(metastore_proxy.requests) < 30
        return sum(request.reply_bytes for request in metastore_proxy.requests)

    everything = fetched("n >= 0", range(360))
    for condition, numbers in {
        "day = '2024-01-03'": range(24, 36),
        "day = '2024-01-03' AND hour = 10": [34],
        "day > '2024-01-29'": range(348, 360),
        "hour > 10": range(11, 360, 12),
        "day IN ('2024-01-01', '2024-01-02') AND hour < 2": [0, 1, 12, 13],
        "dayofmonth(day) = 2": range(12, 24),
    }.items():
        assert fetched(condition, numbers) < everything / 4, condition


@pytest.mark.parametrize(
    "type, values",
    [
        ("INT", ["-3", "9", "10"]),
        ("DATE", ["DATE '1999-12-31'", "DATE '2024-02-09'", "DATE '2024-02-10'"]),
        ("DECIMAL(4,1)", ["1.5", "9.0", "10.5"]),
        ("STRING", ["'B'", "'a\"b'", "'it\\'s \"so\"'"]),
    ],
)
def test_filters_compare_as_the_key_type_does(skep, type, values):
    rows = ", ".join(f"({n}, {value})" for n, value in enumerate([*values, "NULL"]))
    skep.rows(f"""{DYNAMIC} CREATE TABLE t (n INT) PARTITIONED BY (p {type});
        INSERT INTO t PARTITION (p) VALUES {rows}""")
    for condition, expected in {
        f"p = {values[1]}": "1",
        f"p = {values[2]}": "2",
        f"p < {values[1]}": "0",
        f"p BETWEEN {values[1]} AND {values[2]}": "12",
        # As in Hive, a STRING key is never NULL.
        "p IS NULL": "" if type == "STRING" else "3",
    }.items():
        found = skep.rows(
            f"SELECT n FROM t WHERE ({condition}) AND (n < 3 OR p IS NULL) ORDER BY n"
        )
        assert "".join(found) == expected, condition


def test_concurrent_inserts_all_count(skep, hive):
    skep.rows("CREATE TABLE t (n INT) PARTITIONED BY (p INT)")
    writers = [skep.start(f"INSERT INTO t PARTITION (p=1) VALUES ({n})") for n in range(4)]
    for writer in writers:
        assert (run := finish(writer)).returncode == 0, run.stderr
    assert skep.rows("SELECT n FROM t ORDER BY n") == ["0", "1", "2", "3"]
    assert hive.rows("SELECT count(*) FROM t;") == ["4"]


def test_a_check_changes_nothing(skep):
    skep.rows("CREATE TABLE t (n INT); INSERT INTO t VALUES (1)")
    skep.rows("CREATE TABLE u AS SELECT n FROM t; TRUNCATE TABLE t; DROP TABLE t", "--check")
    assert skep.rows("SHOW TABLES; SELECT n FROM t") == ["t", "1"]
