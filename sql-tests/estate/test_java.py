"""Classes of our own, in udfs/: each kind and type, each way to add a jar, and each failure."""

import os
import signal
import time
from dataclasses import replace
from pathlib import Path

import jars
import pytest
from clients import PATIENCE_SECONDS, finish
from jars import MISCHIEF

SHOUT = "CREATE TEMPORARY FUNCTION shout AS 'udfs.Scalars$Shout';"
NUMBERS = (
    "CREATE TABLE numbers AS SELECT pos AS n FROM (SELECT posexplode(split(space({}), ' '))) p;"
)


@pytest.fixture
def java(local_skep, java_cache, udfs):
    """skep with Hive's classes, and with the jar as an auxiliary one."""
    return jars.with_hive_classes(local_skep, java_cache).using({"hive.aux.jars.path": str(udfs)})


def without_jar(skep):
    return skep.using({"hive.aux.jars.path": ""})


def jvms_of(skep):
    """They are known by the home folder in their environment."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            is_own = f"HOME={skep.home}\0".encode() in (process / "environ").read_bytes()
            found += [process] * (is_own and b"skep.Launcher" in (process / "cmdline").read_bytes())
        except OSError:
            pass
    return found


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    "settings",
    [{}, {"skep.shortcuts.off": "all", "skep.memory.limit": "64KB", "skep.threads": "4"}],
)
def test_every_kind_and_type_gives_what_hive_gave(java, udfs, tmp_path, settings):
    script = jars.script("own", [udfs], tmp_path)
    assert without_jar(java).using(settings).rows(script) == jars.recorded("own")


def test_many_rows_on_many_threads(java):
    rows = java.using({"skep.threads": "4", "skep.file.block.size": "16KB"}).rows(f"""
        {NUMBERS.format(29999)}
        CREATE TEMPORARY FUNCTION joined AS 'udfs.Aggregates$Joined';
        CREATE TEMPORARY FUNCTION below AS 'udfs.Tables$Below';
        CREATE TEMPORARY FUNCTION total AS 'udfs.Tables$Total';
        CREATE TEMPORARY FUNCTION serial AS 'udfs.Scalars$Serial';
        CREATE TEMPORARY FUNCTION calls AS 'udfs.Scalars$Calls';
        CREATE TEMPORARY FUNCTION volatile_calls AS 'udfs.Scalars$VolatileCalls';
        SELECT count(*), sum(if(java = own, 0, 1)) FROM (
          SELECT joined(n, ',') java, concat_ws(',', collect_list(string(n))) own FROM numbers
          GROUP BY if(n < 9000, n % 7, n)) both_ways;
        SELECT count(*), count(b) FROM numbers LATERAL VIEW OUTER below(if(n % 9999 = 1, 40000, 0)) e AS a, b;
        SELECT a FROM (SELECT 1000000000000 n) one LATERAL VIEW below(n) e AS a, b LIMIT 2;
        SELECT total(n) FROM numbers;
        SELECT max(abs(serial() - n - 1)) FROM numbers;
        CREATE TABLE few STORED AS PARQUET AS SELECT concat('word', n % 5) word FROM numbers;
        SET skep.threads=1;
        SELECT max(calls(word)) FROM few;
        SELECT max(volatile_calls(word)) FROM few;""")
    assert rows == ["21007\t0", "189996\t160000", "0", "1", "449985000\ttotal", "0", "5", "30005"]


def test_settings_and_added_files_reach_a_class(java):
    (java.home / "lists").mkdir()
    (java.home / "lists/words.txt").write_text("first\nsecond\n")
    rows = java.rows("""
        CREATE TEMPORARY FUNCTION configured AS 'udfs.Scalars$Configured';
        CREATE TEMPORARY FUNCTION first_line AS 'udfs.Scalars$FirstLine';
        SET shop.greeting=hello;
        SELECT configured('you'), first_line('lists/words.txt');
        SET shop.greeting=bye;
        ADD FILE lists/words.txt;
        SELECT configured('you'), first_line('./words.txt');""")
    assert rows == ["hello you\tfirst", "bye you\tfirst"]


def test_what_goes_wrong_fails_one_statement_and_commits_nothing(java):
    deeds = {
        "throw": "failed on ('throw', 3): java.lang.IllegalStateException: no three, at udfs.",
        "recurse": "failed on ('recurse', 3): java.lang.StackOverflowError",
        "exit": "failed on ('exit', 3): it called System.exit",
        "halt": "the JVM ended (exit status: 7)",
        "hoard": "failed on ('hoard', 3): java.lang.OutOfMemoryError, with skep.java.heap at 64MB",
        "hang": "failed on ('hang', 3): it made no progress in 2000 ms",
    }
    writes = "".join(
        f"SET mapreduce.task.timeout={2000 if deed == 'hang' else 0};"
        f"INSERT OVERWRITE TABLE numbers SELECT mischief('{deed}', n) + 1 FROM numbers;"
        for deed in deeds
    )
    settings = {"hive.cli.errors.ignore": "true", "skep.java.heap": "64MB", "skep.java.log": "log"}
    run = java.using(settings).run(f"""{MISCHIEF} {NUMBERS.format(4)} {writes}
        SET mapreduce.task.timeout=0;
        CREATE TEMPORARY FUNCTION spread AS 'udfs.Aggregates$Spread';
        CREATE TEMPORARY FUNCTION below AS 'udfs.Tables$Below';
        CREATE TEMPORARY FUNCTION same AS 'udfs.Scalars$Same';
        CREATE TEMPORARY FUNCTION odd AS 'java.lang.String';
        CREATE TEMPORARY FUNCTION absent AS 'udfs.Absent';
        SELECT spread(-n) FROM numbers;
        SELECT below(-n) FROM numbers WHERE n > 2;
        SELECT same(1, 2);
        SELECT odd();
        SELECT absent();
        SELECT sum(mischief('print', n)) FROM numbers;
        SELECT count(*) FROM numbers WHERE n * n <> 9 AND mischief('throw', n) > 0;""")
    expected = [
        *deeds.values(),
        "udfs.Aggregates$Spread failed on (-3): java.lang.ArithmeticException: no minus three",
        "udfs.Tables$Below failed on (-3): org.apache.hadoop.hive.ql.metadata.HiveException: no",
        "udfs.Scalars$Same refuses its arguments: it takes one value",
        "java.lang.String is not a UDF",
        "no jar that was added has the class udfs.Absent",
    ]
    failures = [line for line in run.stderr.splitlines() if line.startswith("FAILED: ")]
    assert len(failures) == len(expected), run.stderr
    for failure, words in zip(failures, expected):
        assert words in failure
    assert run.stdout == "10\n3\n" and "to std" not in run.stderr
    assert "to stdout, having read -1\nto stderr" in (java.home / "log").read_text()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_jvm_outlives_skep(java, ending):
    # A shell starts a job in the background with the signal ignored, and skep would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    temporary = java.home / "tmp"
    temporary.mkdir()
    java = replace(java, environment={**java.environment, "TMPDIR": str(temporary)})
    process = java.start(f"{MISCHIEF} SELECT mischief('hang', 3);")
    wait_until(lambda: (java.home / "hanging").exists() or process.poll() is not None)
    [jvm] = jvms_of(java)
    # A stopped JVM cannot end by itself.
    os.kill(int(jvm.name), signal.SIGSTOP)
    process.send_signal(ending)
    assert finish(process).returncode == (130 if ending == signal.SIGINT else -ending)
    wait_until(lambda: not jvms_of(java) and not any(temporary.iterdir()))


def test_no_jvm_starts_for_what_skep_can_do_itself(java, udfs):
    fake = java.home / "jdk/bin/java"
    fake.parent.mkdir(parents=True)
    fake.write_text(f"#!/bin/sh\ntouch {java.home}/started\n")
    fake.chmod(0o755)
    rows = replace(java, environment={"JAVA_HOME": f"{java.home}/jdk"}).rows(f"""
        ADD JAR {udfs}; ADD JAR hdfs://localhost:1/absent.jar; {SHOUT}
        CREATE TEMPORARY MACRO shout(s STRING) upper(s);
        CREATE TEMPORARY FUNCTION big AS 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper';
        SELECT shout('a'), big('b'), reflect('java.lang.Math', 'max', 1, 2);""")
    assert rows == ["A\tB\t2"] and not (java.home / "started").exists()


def test_a_class_describes_itself(java):
    rows = java.rows(f"{SHOUT} DESCRIBE FUNCTION shout; DESCRIBE FUNCTION EXTENDED shout;")
    short, origin = "shout(text) - the text, louder", "shout is the Java class udfs.Scalars$Shout"
    assert rows == [short, short, "Not for NULL.", origin]


def test_the_error_says_what_is_missing(java):
    call = f"{SHOUT} SELECT shout('a');"
    assert "no java is on the PATH" in replace(java, environment={"PATH": ""}).error(call)
    message = java.using({"skep.java.classpath": ""}).error(call)
    assert "Hive's own classes were not found" in message and "mvn -q dependency:copy" in message
    message = without_jar(java).error(f"ADD JAR gone.jar; {call}")
    assert "has the class udfs.Scalars$Shout" in message and "gone.jar: it does not" in message


def test_each_function_has_its_own_jar_as_that_is_now(java, tmp_path):
    for version in (1, 2):
        source = tmp_path / "Version.java"
        source.write_text(f"""public class Version extends org.apache.hadoop.hive.ql.exec.UDF {{
            public int evaluate() {{ return {version}; }} }}""")
        jars.build(tmp_path / f"{version}.jar", source)
    java.rows("CREATE FUNCTION one AS 'Version' USING JAR '1.jar';")
    rows = java.rows("""CREATE TEMPORARY FUNCTION two AS 'Version' USING JAR '2.jar';
        SELECT one(), two();
        !mv 2.jar 1.jar;
        SELECT default.one();""")
    assert rows == ["1\t2", "2"]


@pytest.mark.parametrize("store", ["hdfs", "s3"])
def test_a_function_of_the_metastore_whose_jar_is_remote(skep, root, java_cache, udfs, name):
    java = jars.with_hive_classes(skep, java_cache)
    (java.home / "words.txt").write_text("first\n")
    java.rows(f"""dfs -mkdir -p {root}/lib;
        dfs -put {udfs} {root}/lib/udfs.jar; dfs -put words.txt {root}/lib/far.txt;
        CREATE FUNCTION first_line AS 'udfs.Scalars$FirstLine'
          USING JAR '{root}/lib/udfs.jar', FILE '{root}/lib/far.txt';""")
    rows = java.rows(f"""SELECT {name}.first_line('far.txt');
        ADD JAR {root}/lib/udfs.jar;
        CREATE TABLE lines (line STRING) STORED AS INPUTFORMAT 'udfs.Formats$Uncommented'
          OUTPUTFORMAT 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat'
          TBLPROPERTIES ('comment.start' = '#');
        INSERT INTO lines VALUES ('#a'), ('b');
        SELECT * FROM lines;""")
    assert rows == ["first", "b"]


def test_on_a_cluster(java, cluster, udfs, tmp_path):
    script = jars.script("own", [udfs], tmp_path)
    clustered = without_jar(java).using({"skep.cluster.task.size": "1KB"}).on(cluster)
    assert clustered.rows(script) == jars.recorded("own")
