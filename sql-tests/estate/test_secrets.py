"""Credentials never show in what skep prints or keeps."""

import os
import pty
import subprocess
from contextlib import suppress
from dataclasses import replace

import pytest
from clients import PATIENCE_SECONDS
from servers import BUCKET, SECRET_KEY

HUSH = "hush-7b20e5"
SECRET_SETTINGS = [
    "fs.s3a.secret.key",
    "fs.s3a.session.token",
    f"fs.s3a.bucket.{BUCKET}.secret.key",
    "fs.s3a.server-side-encryption.key",
    "fs.s3.awsSecretAccessKey",
]


def printed(run):
    return run.stdout + run.stderr


def kept(skep):
    return b"".join(path.read_bytes() for path in skep.home.rglob("*") if path.is_file())


def test_set_hides_them(local_skep):
    variables = {"AWS_SECRET_ACCESS_KEY": HUSH, "AWS_SESSION_TOKEN": HUSH}
    skep = replace(local_skep, environment=variables)
    script = "".join(f"SET {key}={HUSH}; SET {key};\n" for key in SECRET_SETTINGS)
    run = skep.run(script + "SET; SET -v; SET env:AWS_SECRET_ACCESS_KEY", "-v")
    assert "fs.s3a.endpoint=" in run.stdout
    assert HUSH not in printed(run)


def test_a_quoted_line_hides_them(local_skep):
    run = local_skep.run(f"SET fs.s3a.secret.key={HUSH}; SELECT nothing")
    assert "FAILED" in run.stderr and HUSH not in printed(run)


@pytest.mark.parametrize("catalog", ["embedded", "metastore"])
def test_plans_and_the_catalog_lack_them(skep):
    run = skep.run("""CREATE TABLE t AS SELECT 1 AS n;
        EXPLAIN SELECT * FROM t; EXPLAIN EXTENDED INSERT INTO t SELECT * FROM t;
        EXPLAIN ANALYZE SELECT * FROM t; DESCRIBE FORMATTED t; SHOW CREATE TABLE t""")
    assert run.returncode == 0, run.stderr
    assert SECRET_KEY not in printed(run) and SECRET_KEY.encode() not in kept(skep)


@pytest.mark.parametrize("catalog", ["embedded"])
def test_errors_lack_them(skep, name):
    skep.rows("CREATE TABLE t AS SELECT 1 AS n")
    for key in SECRET_SETTINGS[:3]:
        run = skep.using({"fs.s3a.secret.key": HUSH, key: HUSH}).run("SELECT * FROM t")
        assert f"{name}/db/t" in run.stderr and HUSH not in printed(run)
    run = skep.run(f"CREATE EXTERNAL TABLE u (n INT) LOCATION 's3a://someone:{HUSH}@{BUCKET}/u'")
    assert "FAILED" in run.stderr and HUSH not in printed(run)


def test_the_history_lacks_them(local_skep):
    keyboard, terminal = pty.openpty()
    variables = local_skep.variables() | {"TERM": "xterm", "NO_COLOR": "1"}
    ends = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    typed = [f"SET fs.s3a.secret.key={HUSH};", "SELECT 6 * 7;", "quit;"]
    with subprocess.Popen(local_skep.command(), env=variables, **ends) as prompt:
        os.close(terminal)
        with suppress(OSError):
            for line in typed:
                screen = b""
                # The prompt turns on bracketed paste when it is ready for keys.
                while b"\x1b[?2004h" not in screen:
                    screen += os.read(keyboard, 4096)
                os.write(keyboard, f"{line}\r".encode())
            while os.read(keyboard, 4096):
                pass
        prompt.wait(PATIENCE_SECONDS)
    os.close(keyboard)
    assert b"SELECT 6 * 7" in kept(local_skep) and HUSH.encode() not in kept(local_skep)
