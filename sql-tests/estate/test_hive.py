"""With one Metastore, each of skep and real Hive reads what the other made."""

import pytest
from clients import lines

ODD_VALUES = ["a/b", "12:30", "50%", "x=y", "two words", "é", "a+b", "q?#[1]", "%2F", "UP"]
ODD_ROWS = ", ".join(f'({number}, "{value}")' for number, value in enumerate(ODD_VALUES))
DYNAMIC = "SET hive.exec.dynamic.partition.mode=nonstrict;"
STORES = pytest.mark.parametrize("store", ["hdfs", "s3"])

COLUMNS = """id BIGINT COMMENT 'the key', price DECIMAL(9,2), seen TIMESTAMP, code VARCHAR(4),
    tags ARRAY<STRING>, sizes MAP<STRING,INT>, place STRUCT<city:STRING,zip:INT>"""
VALUES = """1, 9.5, CAST('2024-01-31 09:30:00.25' AS TIMESTAMP), 'ab', array('x', 'y'),
    map('s', 3), named_struct('city', 'Oslo', 'zip', 150)"""
PRINTED = '1\t9.50\t2024-01-31 09:30:00.25\tab\t["x","y"]\t{"s":3}\t{"city":"Oslo","zip":150}'


@pytest.fixture(params=["hive writes", "skep writes"])
def writer_and_reader(request, skep, hive):
    return (hive, skep) if request.param == "hive writes" else (skep, hive)


@STORES
def test_a_partitioned_table_with_odd_values(writer_and_reader, store):
    writer, reader = writer_and_reader
    writer.rows(f"""{DYNAMIC}
        CREATE TABLE t (n INT) PARTITIONED BY (p STRING) STORED AS PARQUET;
        INSERT INTO t PARTITION (p) VALUES {ODD_ROWS}, (99, NULL);""")
    expected = lines(*enumerate(ODD_VALUES), (99, "__HIVE_DEFAULT_PARTITION__"))
    assert sorted(reader.rows("SELECT n, p FROM t;")) == sorted(expected)
    assert reader.rows("SHOW PARTITIONS t;") == writer.rows("SHOW PARTITIONS t;")
    lookups = "".join(f'SELECT n FROM t WHERE p = "{value}";\n' for value in ODD_VALUES)
    assert reader.rows(lookups) == [str(number) for number in range(len(ODD_VALUES))]


@pytest.mark.parametrize("store", ["hdfs"])
def test_every_format_and_type(writer_and_reader, store):
    writer, reader = writer_and_reader
    for format in ["TEXTFILE", "PARQUET", "ORC", "AVRO", "SEQUENCEFILE", "RCFILE"]:
        writer.rows(f"""CREATE TABLE in_{format} ({COLUMNS}) STORED AS {format};
            INSERT INTO in_{format} SELECT {VALUES};""")
        assert reader.rows(f"SELECT * FROM in_{format};") == [PRINTED], format


@pytest.mark.parametrize("store", ["local"])
def test_a_view(writer_and_reader, store, name):
    writer, reader = writer_and_reader
    writer.rows("""CREATE TABLE t (n INT, s STRING); INSERT INTO t VALUES (1, 'a'), (2, 'b');
        CREATE VIEW v (twice, loud) AS SELECT n * 2, upper(s) FROM t WHERE n > 1;
        CREATE VIEW w AS SELECT * FROM v;
        ALTER TABLE t ADD COLUMNS (later INT);""")
    assert reader.rows(f"USE default; SELECT * FROM {name}.w;") == ["4\tB"]
    assert reader.rows("SHOW VIEWS;") == ["v", "w"]


@pytest.mark.parametrize("store", ["local"])
def test_statistics(writer_and_reader, store):
    writer, reader = writer_and_reader
    writer.rows("""CREATE TABLE t (n INT, s STRING);
        INSERT INTO t VALUES (-7, 'a'), (40, 'b'), (NULL, 'b');
        ANALYZE TABLE t COMPUTE STATISTICS FOR COLUMNS;""")
    assert reader.rows("SHOW TBLPROPERTIES t ('numRows');")[0].strip() == "3"
    described = dict(
        line.split()[:2] for line in reader.rows("DESCRIBE FORMATTED t n;") if len(line.split()) > 1
    )
    figures = [described[key] for key in ("min", "max", "num_nulls", "distinct_count")]
    assert figures == ["-7", "40", "1", "2"]


@pytest.mark.parametrize("store", ["hdfs"])
@pytest.mark.parametrize("partitioned", [False, True])
def test_hive_does_not_answer_from_stale_statistics(skep, hive, store, partitioned):
    keys, spec = ("PARTITIONED BY (p INT)", "PARTITION (p=1)") if partitioned else ("", "")
    hive.rows(f"""CREATE TABLE t (n INT) {keys}; INSERT INTO t {spec} VALUES (1), (2);
        ANALYZE TABLE t {spec} COMPUTE STATISTICS FOR COLUMNS;""")
    skep.rows(f"INSERT INTO t {spec} VALUES (30)")
    assert hive.rows("SELECT count(*) FROM t; SELECT max(n) FROM t;") == ["3", "30"]
    skep.rows(f"INSERT OVERWRITE TABLE t {spec} VALUES (4)")
    assert hive.rows("SELECT count(*) FROM t;") == ["1"]
    (skep.home / "more.txt").write_text("5\n6\n")
    skep.rows(f"LOAD DATA LOCAL INPATH 'more.txt' INTO TABLE t {spec}")
    assert hive.rows("SELECT count(*) FROM t;") == ["3"]
    skep.rows("TRUNCATE TABLE t")
    assert hive.rows("SELECT count(*) FROM t;") == ["0"]


# Not on SeaweedFS, where Hadoop 3.1 takes every directory that it once made for an empty one.
@pytest.mark.parametrize("store", ["hdfs"])
def test_hive_overwrites_and_drops_what_skep_made(skep, hive, store, root):
    skep.rows(
        "CREATE TABLE t (n INT) PARTITIONED BY (p INT); INSERT INTO t PARTITION (p=1) VALUES (1)"
    )
    hive.rows("INSERT OVERWRITE TABLE t PARTITION (p=1) VALUES (2);")
    skep.rows("INSERT INTO t PARTITION (p=1) VALUES (3)")
    assert skep.rows("SELECT n FROM t ORDER BY n") == ["2", "3"]
    hive.rows("DROP TABLE t;")
    assert skep.rows("SHOW TABLES") == []
    assert skep.run(f"dfs -test -e {root}/db/t/p=1").returncode == 1


@pytest.mark.parametrize("store", ["local"])
def test_both_spell_a_typed_partition_alike(writer_and_reader, store):
    writer, reader = writer_and_reader
    spec = "PARTITION (c='a', d=1.50, n=07)"
    writer.rows(f"""CREATE TABLE t (a INT) PARTITIONED BY (c CHAR(3), d DECIMAL(5,2), n INT);
        INSERT INTO t {spec} VALUES (1);""")
    reader.rows(f"INSERT OVERWRITE TABLE t {spec} VALUES (2);")
    assert writer.rows("SELECT a FROM t;") == ["2"]


@pytest.mark.parametrize("store", ["local"])
def test_an_alter_keeps_what_hive_recorded(skep, hive, store):
    hive.rows("""CREATE TABLE t (a INT COMMENT 'first', b STRING) COMMENT 'about t'
        PARTITIONED BY (p DATE COMMENT 'day') CLUSTERED BY (a) SORTED BY (b DESC) INTO 4 BUCKETS
        SKEWED BY (b) ON ('x') ROW FORMAT DELIMITED FIELDS TERMINATED BY '|'
        TBLPROPERTIES ('team' = 'ads');""")

    def definition():
        shown = hive.rows("SHOW CREATE TABLE t;")
        changing = ("'last_modified_", "'transient_lastDdlTime'", "'added'")
        return [line for line in shown if not line.strip().startswith(changing)]

    before = definition()
    skep.rows("ALTER TABLE t SET TBLPROPERTIES ('added' = '1')")
    assert definition() == before


@pytest.mark.parametrize("store", ["hdfs"])
def test_both_change_a_transactional_table(skep, hive, store):
    def transactionally(script):
        return hive.rows(f"""SET hive.support.concurrency=true;
            SET hive.txn.manager=org.apache.hadoop.hive.ql.lockmgr.DbTxnManager;
            {script};
            SET hive.support.concurrency=false;
            SET hive.txn.manager=org.apache.hadoop.hive.ql.lockmgr.DummyTxnManager;""")

    skep.rows("""CREATE TABLE acid (n INT) STORED AS ORC TBLPROPERTIES ('transactional' = 'true');
        INSERT INTO acid VALUES (1), (2), (3); UPDATE acid SET n = 20 WHERE n = 2""")
    assert transactionally("DELETE FROM acid WHERE n = 1; SELECT n FROM acid") == ["3", "20"]
    assert skep.rows("SELECT n FROM acid") == ["3", "20"]
