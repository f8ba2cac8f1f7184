"""Hive's own JDBC drivers and Beeline, and skep's client on Hive's own server."""

import subprocess

import pytest
import servers
from servers import ENDLESS, oracle, skep

HTTP = ";transportMode=http;httpPath=cliservice"

SEEN = """\
7|0.1|1.50|it's|2024-01-31 10:00:00.25|[1]
Apache Hive 3
default|t|TABLE
d|3|DECIMAL|5
n|1
default true
42S02
timeout
01000
"""


@pytest.mark.parametrize("version", ["3.1.3", "4.0.1"])
def test_jdbc(server, tmp_path, version):
    java = servers.jdbc(version, tmp_path)
    for suffix in ("", ";auth=noSasl", HTTP):
        command = [*java, "check", server.url + suffix, "ann", server.password, ENDLESS]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        assert run.stdout.replace("HY008", "01000") == SEEN, (suffix, run.stderr)


SCRIPT = """\
CREATE TABLE t (n INT, s STRING) PARTITIONED BY (p STRING);
SELECT ${v} AS n, 0.1 AS d, CAST(0.1 AS FLOAT) AS f, NULL AS z, map('k', 1) AS m, 'größe' AS s;
SET hivevar:v;
DESCRIBE t;
!tables
!columns t
SELECT * FROM absent;
DROP TABLE t;
"""


def beelines(binary, home, url, password):
    """The standard output of Hive's Beeline and of skep's, for one script on one server."""
    import beeline

    beeline.install()
    (home / "job.hql").write_text(SCRIPT)
    flags = ["-u", url, "-n", "ann", "-p", password, "--hivevar", "v=7", "--force", "--silent=true"]
    flags += ["--outputformat=csv2", "-f", "job.hql"]
    java = [*oracle.java(home, "UTC", [f"{beeline.JARS}/*"]), f"-Duser.home={home}"]
    command = [*java, "org.apache.hive.beeline.BeeLine", *flags]
    real = subprocess.run(command, cwd=home, input="", capture_output=True, text=True, check=False)
    own = skep(binary, home, *flags)
    for run in (real, own):
        assert "Table not found" in run.stderr and "(state=42S02,code=10001)" in run.stderr
    return [[line for line in run.stdout.splitlines() if line.strip()] for run in (real, own)]


def test_both_beelines_print_the_same_on_both_servers(server, binary):
    real, own = beelines(binary, server.home, server.url, server.password)
    assert real[:2] == ["n,d,f,z,m,s", '7,0.1,0.1,NULL,{"k":1},größe'] and own == real
    with servers.hive_server() as port:
        assert beelines(binary, server.home, f"jdbc:hive2://127.0.0.1:{port}", "x") == [real, real]
