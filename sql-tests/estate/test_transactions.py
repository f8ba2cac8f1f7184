"""Transactional tables in a Metastore, and on S3 and HDFS."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from clients import finish, lines

FULL = "STORED AS ORC TBLPROPERTIES ('transactional' = 'true')"


@pytest.mark.parametrize(
    ("catalog", "store"), [("metastore", "s3"), ("metastore", "hdfs"), ("embedded", "s3")]
)
def test_rows_are_changed_and_compacted(skep, catalog, store):
    skep.rows(f"""CREATE TABLE t (k INT) PARTITIONED BY (p STRING) {FULL};
        INSERT INTO t VALUES (1, 'a'), (2, 'a'), (3, 'b'); UPDATE t SET k = k * 10 WHERE k > 1""")
    for step in ["SELECT 1", "COMPACT 'minor'", "COMPACT 'major'"]:
        skep.rows(step.replace("COMPACT", "ALTER TABLE t PARTITION (p = 'a') COMPACT"))
        assert skep.rows("SELECT * FROM t ORDER BY k") == lines((1, "a"), (20, "a"), (30, "b"))
    skep.rows("INSERT OVERWRITE TABLE t PARTITION (p = 'a') SELECT 1 FROM t WHERE k < 0")
    assert skep.rows("SELECT * FROM t") == lines((30, "b"))


@pytest.mark.parametrize("store", ["local"])
def test_writers_on_several_machines_lose_no_update(skep, store, tmp_path):
    skep.rows(f"CREATE TABLE t (n INT) {FULL}; INSERT INTO t VALUES (0)")

    def machine(number):
        own = skep.using({"hive.metastore.warehouse.dir": f"{tmp_path}/machine-{number}"})
        own.rows("UPDATE t SET n = n + 1;" * 3 + "ALTER TABLE t COMPACT 'minor'")

    with ThreadPoolExecutor() as pool:
        list(pool.map(machine, range(3)))
    assert skep.rows("SELECT n FROM t") == ["9"]


@pytest.mark.parametrize("store", ["local"])
@pytest.mark.parametrize("ending", ["killed", "aborted"])
def test_a_write_that_does_not_commit_never_shows(skep, store, name, tmp_path, ending):
    skep.rows(f"CREATE TABLE t (n INT) {FULL}; INSERT INTO t VALUES (1)")
    begun, gate, script = (tmp_path / file for file in ["begun", "gate", "wait.sh"])
    script.write_text(f"touch {begun}; until [ -e {gate} ]; do sleep 0.1; done; cat")
    writer = skep.start(f"INSERT INTO t SELECT TRANSFORM(2) USING 'sh {script}' AS n")
    while not begun.exists():
        assert writer.poll() is None, finish(writer).stderr
        time.sleep(0.05)
    txn = skep.rows("SHOW LOCKS t")[1].split("\t")[7]
    if ending == "killed":
        writer.send_signal(signal.SIGKILL)
    else:
        skep.rows(f"ABORT TRANSACTIONS {txn}")
    gate.touch()
    failed = finish(writer)
    assert ending == "killed" or f"transaction {txn} was aborted" in failed.stderr

    skep.rows("UPDATE t SET n = n + 10; ALTER TABLE t COMPACT 'major'")
    assert skep.rows("SELECT n FROM t") == ["11"]
    assert f"{txn}\tOPEN" not in "\n".join(skep.rows("SHOW TRANSACTIONS"))
    assert any(f"{name}\tt\t --- \tMAJOR\tsucceeded" in row for row in skep.rows("SHOW COMPACTIONS"))


@pytest.mark.parametrize("store", ["local"])
def test_only_folders_of_committed_writes_are_read(skep, store, root):
    skep.rows(f"CREATE TABLE t (n INT) {FULL}; INSERT INTO t VALUES (1)")
    skep.error("INSERT INTO t SELECT n FROM t WHERE assert_true(n < 0) IS NULL")
    skep.rows("INSERT INTO t VALUES (3)")
    # Write 2 was aborted, and write 9 has not begun.
    for folder in ["delta_0000002_0000002_0000", "base_0000002", "base_0000009"]:
        skep.rows(f"dfs -cp {root}/db/t/delta_0000001_0000001_0000 {root}/db/t/{folder}")
    assert skep.rows("SELECT n FROM t") == ["1", "3"]
    skep.rows(f"""ALTER TABLE t COMPACT 'major'; CREATE TABLE late (n INT) {FULL};
        dfs -cp {root}/db/t/base_0000003 {root}/db/late""")
    assert "has replaced the files of this statement's snapshot" in skep.error("SELECT * FROM late")
    skep.rows("DROP TABLE t")
    assert "not supported: putting back" in skep.error("UNDROP TABLE t")


@pytest.mark.parametrize("store", ["local"])
def test_overwrites_that_read_each_other_do_not_deadlock(skep, store):
    skep.rows("".join(f"CREATE TABLE {table} {FULL} AS SELECT 0 AS n;" for table in "ab"))
    scripts = [f"INSERT OVERWRITE TABLE {x} SELECT n + 1 FROM {y};" * 3 for x, y in ["ab", "ba"]]
    with ThreadPoolExecutor() as pool:
        list(pool.map(skep.rows, scripts))
    assert skep.rows("SELECT abs(a.n - b.n) FROM a, b") == ["1"]
