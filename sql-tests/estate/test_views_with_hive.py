"""Real Hive 3.1.3 and 4.0.1 share materialized views with skep. Only .ci/full runs these."""

from test_transactions_with_hive import FULL, agreed, hive, installation, skep

__all__ = ["hive", "installation", "skep"]

TOTALS = "SELECT k, sum(n) AS total FROM t GROUP BY k"
ROWS = "SELECT i % 2, i FROM (SELECT posexplode(split(space(99), ' ')) AS (i, blank)) numbers"


def reads_view(skep):
    return any("materialized view in place of" in line for line in skep.rows(f"EXPLAIN {TOTALS}"))


def test_each_rebuilds_a_view_that_skep_made(hive, skep, name, request):
    # Hive 4's command line does not rewrite queries, even with its own views.
    hive_rewrites = request.node.callspec.params["installation"] == 3
    skep.rows(f"CREATE TABLE t (k INT, n INT) {FULL}; INSERT INTO t {ROWS}")
    # The first query of a Hive 3 session fails if any materialized view exists.
    assert hive.rows("SELECT n FROM t WHERE n = 7;") == ["7"]
    skep.rows(f"CREATE MATERIALIZED VIEW v AS {TOTALS}")
    assert reads_view(skep)
    assert agreed(hive, skep, "SELECT * FROM v") == ["0\t2450", "1\t2500"]
    assert not hive_rewrites or f"alias: {name}.v" in "".join(hive.rows(f"EXPLAIN {TOTALS};"))

    hive.rows("INSERT INTO t VALUES (1, 1);")
    assert not reads_view(skep)
    assert agreed(hive, skep, TOTALS) == ["0\t2450", "1\t2501"]
    assert "(added rows)" in "".join(skep.rows("EXPLAIN ALTER MATERIALIZED VIEW v REBUILD"))
    skep.rows("ALTER MATERIALIZED VIEW v REBUILD")
    assert reads_view(skep)
    assert not hive_rewrites or f"alias: {name}.v" in "".join(hive.rows(f"EXPLAIN {TOTALS};"))

    skep.rows("INSERT INTO t VALUES (0, 2)")
    assert agreed(hive, skep, TOTALS) == ["0\t2452", "1\t2501"]
    hive.rows("ALTER MATERIALIZED VIEW v REBUILD;")
    assert not reads_view(skep)
    # It must not add the row that Hive has added already.
    skep.rows("ALTER MATERIALIZED VIEW v REBUILD")
    assert agreed(hive, skep, "SELECT * FROM v") == ["0\t2452", "1\t2501"]

    hive.rows("TRUNCATE TABLE t;")
    assert skep.rows(TOTALS) == []
    assert "is read by the materialized view" in skep.error("DROP TABLE t")
    hive.rows("DROP MATERIALIZED VIEW v; DROP TABLE t;")


def test_skep_takes_over_a_view_that_hive_made(hive, skep, name):
    skep.rows(f"CREATE TABLE t (k INT, n INT) {FULL}; INSERT INTO t {ROWS}")
    hive.rows(f"CREATE MATERIALIZED VIEW v AS {TOTALS};")
    assert skep.rows("SHOW MATERIALIZED VIEWS") == ["v"]
    assert not reads_view(skep)
    skep.rows("DELETE FROM t WHERE n > 9; ALTER MATERIALIZED VIEW v REBUILD")
    assert agreed(hive, skep, "SELECT * FROM v") == ["0\t20", "1\t25"]
    skep.rows(f"INSERT INTO t {ROWS}; ALTER MATERIALIZED VIEW v REBUILD")
    assert reads_view(skep)
    skep.rows("ALTER MATERIALIZED VIEW v DISABLE REWRITE")
    assert "rewriteEnabled:false" in "".join(hive.rows("DESCRIBE EXTENDED v;"))

    skep.rows(f"CREATE MATERIALIZED VIEW w {FULL} AS {TOTALS}")
    skep.rows("CREATE MATERIALIZED VIEW z AS SELECT max(total) AS most FROM w")
    skep.rows("INSERT INTO t VALUES (2, 9000); ALTER MATERIALIZED VIEW w REBUILD")
    assert reads_view(skep)
    assert agreed(hive, skep, "SELECT * FROM w") == ["0\t2470", "1\t2525", "2\t9000"]
    skep.rows(f"DROP DATABASE {name} CASCADE")
