"""Real Hive 3.1.3 and 4.0.1 share transactional tables with skep. Only .ci/full runs these."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import cycle

import pytest
import transactional
from clients import Hive, lines

FULL = "STORED AS ORC TBLPROPERTIES ('transactional' = 'true')"
INSERT_ONLY = "TBLPROPERTIES ('transactional' = 'true', 'transactional_properties' = 'insert_only')"


@pytest.fixture(scope="module", params=[3, 4], ids=["hive3", "hive4"])
def installation(request):
    with transactional.installation(request.param) as started:
        yield started


@pytest.fixture
def skep(local_skep, installation, name):
    client = local_skep.using(installation.settings)
    client.rows(f"CREATE DATABASE {name}")
    return replace(client, program=[*client.program, "--database", name])


@pytest.fixture
def hive(installation, skep, name):
    return Hive(installation.hive, name)


def agreed(hive, skep, query):
    """The rows, which both must give."""
    rows = sorted(skep.rows(query))
    assert sorted(hive.rows(query)) == rows
    return rows


def folders(skep, table, partition=""):
    described = skep.rows(f"DESCRIBE FORMATTED {table}")
    location = next(line for line in described if line.startswith("Location:")).split()[1]
    names = os.listdir(f"{location.removeprefix('file:')}/{partition}")
    return sorted(name.split("_v")[0] for name in names if name[0] not in "._")


@pytest.mark.parametrize("first", ["hive", "skep"])
@pytest.mark.parametrize(
    "layout", ["", "PARTITIONED BY (p STRING) CLUSTERED BY (k) INTO 2 BUCKETS"], ids=["flat", "deep"]
)
def test_they_take_turns_at_one_table(hive, skep, installation, first, layout):
    engines = cycle([hive, skep] if first == "hive" else [skep, hive])
    next(engines).rows(f"CREATE TABLE t (k INT, v STRING{'' if layout else ', p STRING'}) {layout} {FULL}")
    skep.rows("""CREATE EXTERNAL TABLE s (k INT, v STRING, p STRING);
        INSERT INTO s VALUES (1, 'm', 'a'), (3, 'gone', 'b'), (9, 'new', 'a')""")
    merge = """MERGE INTO t USING s ON t.k = s.k
        WHEN MATCHED AND s.v = 'gone' THEN DELETE
        WHEN MATCHED THEN UPDATE SET v = concat(t.v, s.v)
        WHEN NOT MATCHED THEN INSERT VALUES (s.k, s.v, s.p)"""
    steps = [
        ("INSERT INTO t VALUES (1, 'x', 'a'), (2, 'y', 'a'), (3, 'z', 'b')", "1xa 2ya 3zb"),
        ("INSERT INTO t VALUES (4, 'w', 'a'), (5, 'v', 'b')", "1xa 2ya 3zb 4wa 5vb"),
        ("UPDATE t SET v = upper(v) WHERE k IN (2, 4)", "1xa 2Ya 3zb 4Wa 5vb"),
        (merge, "1xma 2Ya 4Wa 5vb 9newa"),
        ("minor", "1xma 2Ya 4Wa 5vb 9newa"),
        ("DELETE FROM t WHERE k IN (2, 5)", "1xma 4Wa 9newa"),
        ("major", "1xma 4Wa 9newa"),
        ("UPDATE t SET v = 'u' WHERE k = 4", "1xma 4ua 9newa"),
    ]
    target, partition = ("t PARTITION (p = 'a')", "p=a") if layout else ("t", "")
    for (step, expected), engine in zip(steps, engines):
        if step in ("minor", "major"):
            if engine is hive:
                installation.compact(step, hive.database, "t", partition)
            else:
                skep.rows(f"ALTER TABLE {target} COMPACT '{step}'")
            made = {"minor": ["delete_delta_0000001_0000004", "delta_0000001_0000004"]}
            assert set(made.get(step, ["base_0000005"])) <= set(folders(skep, "t", partition))
        else:
            engine.rows(step)
        rows = agreed(hive, skep, "SELECT concat(k, v, p), ROW__ID FROM t")
        assert [row.split()[0] for row in rows] == expected.split(), step
        assert hive.rows("SELECT count(*) FROM t") == [str(len(rows))], step
    hive.rows("SET hive.vectorized.execution.enabled=true")
    assert agreed(hive, skep, "SELECT sum(k), max(v) FROM t") == lines((14, "xm"))
    hive.rows("SET hive.vectorized.execution.enabled=false")


def test_no_update_is_lost_while_both_write(hive, skep, name):
    skep.rows(f"CREATE TABLE t (k INT, n INT) {FULL}; INSERT INTO t VALUES (1, 0)")
    add = "UPDATE t SET n = n + 1"

    def as_hive():
        # Hive does not run a statement again that has lost its race.
        return sum(hive.process.run(f"USE {name};\n{add}").status == 0 for _ in range(8))

    with ThreadPoolExecutor() as pool:
        hives = pool.submit(as_hive)

        def as_skep():
            count = 0
            while not hives.done():
                skep.rows(f"{add}; !sleep 1")
                count += 1
            return count

        skeps = [pool.submit(as_skep) for _ in range(2)]
    total = hives.result() + sum(own.result() for own in skeps)
    assert agreed(hive, skep, "SELECT k, n FROM t") == lines((1, total))


def test_several_skeps_lose_no_update(skep, tmp_path):
    skep.rows(f"CREATE TABLE t (n INT NOT NULL) {FULL}; INSERT INTO t VALUES (0)")
    homes = [{"hive.metastore.warehouse.dir": f"{tmp_path}/{number}"} for number in range(4)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda own: skep.using(own).rows("UPDATE t SET n = n + 1;" * 3), homes))
    assert skep.rows("SELECT n FROM t") == ["12"]
    assert "NOT NULL" in skep.error("UPDATE t SET n = NULL")


def test_plain_files_have_the_same_row_ids(hive, skep, installation, tmp_path):
    skep.rows(f"""CREATE EXTERNAL TABLE files (k INT) STORED AS ORC LOCATION '{tmp_path}/files';
        INSERT INTO files VALUES (1), (2); INSERT INTO files VALUES (3), (4)""")
    load = f"LOAD DATA LOCAL INPATH '{tmp_path}/files' INTO TABLE t"
    skep.rows(f"CREATE TABLE t (k INT) {FULL}; {load}")
    hive.rows(f"{load}; DELETE FROM t WHERE k = 2")
    skep.rows("DELETE FROM t WHERE k = 3")
    before = agreed(hive, skep, "SELECT k, ROW__ID FROM t")
    assert [row[0] for row in before] == ["1", "1", "4", "4"]
    skep.rows("ALTER TABLE t COMPACT 'major'")
    assert agreed(hive, skep, "SELECT k, ROW__ID FROM t") == before


@pytest.mark.parametrize("installation", [3], ids=["hive3"], indirect=True)
def test_a_converted_table_keeps_its_rows(hive, skep):
    skep.rows("""CREATE TABLE t (k INT) STORED AS ORC;
        INSERT INTO t VALUES (1), (2); INSERT INTO t VALUES (3), (4); INSERT INTO t VALUES (5);
        ALTER TABLE t SET TBLPROPERTIES ('transactional' = 'true'); DELETE FROM t WHERE k = 4""")
    hive.rows("UPDATE t SET k = 50 WHERE k = 5")
    before = agreed(hive, skep, "SELECT k, ROW__ID FROM t")
    assert [row.split()[0] for row in before] == ["1", "2", "3", "50"]
    skep.rows("ALTER TABLE t COMPACT 'major'")
    assert agreed(hive, skep, "SELECT k, ROW__ID FROM t") == before


@pytest.mark.parametrize("kind", [FULL, INSERT_ONLY], ids=["full", "insert_only"])
def test_overwrites_and_failed_writes(hive, skep, name, kind):
    skep.rows(f"CREATE TABLE t {kind} AS SELECT 1 AS k")
    hive.rows("INSERT INTO t VALUES (2)")
    assert agreed(hive, skep, "SELECT k FROM t") == ["1", "2"]
    hive.rows("INSERT OVERWRITE TABLE t SELECT k + 10 FROM t")
    failing = "INSERT INTO t SELECT k FROM t WHERE assert_true(k < 12) IS NULL"
    assert hive.process.run(f"USE {name};\n{failing}").status != 0
    skep.error(failing)
    skep.rows("INSERT INTO t VALUES (3)")
    assert agreed(hive, skep, "SELECT k FROM t") == ["11", "12", "3"]
    skep.rows("ALTER TABLE t COMPACT 'major'")
    assert folders(skep, "t") == ["base_0000006"]
    assert agreed(hive, skep, "SELECT k FROM t") == ["11", "12", "3"]
    skep.rows("INSERT OVERWRITE TABLE t SELECT k FROM t WHERE k > 11")
    assert agreed(hive, skep, "SELECT k FROM t") == ["12"]
    skep.rows("INSERT OVERWRITE TABLE t SELECT k FROM t WHERE k < 0")
    assert agreed(hive, skep, "SELECT count(*) FROM t") == ["0"]
    hive.rows("INSERT INTO t VALUES (4)")
    skep.rows("ANALYZE TABLE t COMPUTE STATISTICS; ALTER TABLE t RENAME TO u; INSERT INTO u VALUES (5)")
    assert agreed(hive, skep, "SELECT count(*) FROM u") == ["2"]
    skep.rows("TRUNCATE TABLE u")
    assert agreed(hive, skep, "SELECT count(*) FROM u") == ["0"]
    skep.rows("DROP TABLE u")
