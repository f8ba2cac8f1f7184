#!/usr/bin/env python3
"""Runs a script on Apache Hive 3.1.3, which is first installed into a cache folder.

Needs micromamba (for Java 8) and Maven. Tables last as long as the process.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "skep-oracle"
JARS = f"{CACHE / 'lib'}/*"
END = "\x04"

SETTINGS = {
    "mapreduce.framework.name": "local",
    "mapreduce.client.completion.pollinterval": "10",
    "mapreduce.task.io.sort.mb": "8",
    "hive.exec.counters.pull.interval": "10",
    "hive.exec.submitviachild": "false",
    "hive.exec.submit.local.task.via.child": "false",
    "hive.auto.convert.join": "false",
    "hive.metastore.schema.verification": "false",
    "datanucleus.schema.autoCreateAll": "true",
    "hive.compute.query.using.stats": "false",
    "hive.stats.column.autogather": "false",
    "hive.query.results.cache.enabled": "false",
    "hive.vectorized.execution.enabled": "false",
    "hive.server2.materializedviews.registry.impl": "DUMMY",
}


class Outcome(NamedTuple):
    status: int
    text: str


def install() -> None:
    """Installs whatever is missing or out of date."""
    if not (CACHE / "java/bin/javac").exists():
        create = ["micromamba", "create", "-qy", "-p", f"{CACHE}/java", "-c", "conda-forge"]
        subprocess.run([*create, "openjdk=8"], check=True)
    driver = CACHE / "Oracle.class"
    if not driver.exists():
        copy = ["dependency:copy-dependencies", f"-DoutputDirectory={CACHE / 'lib'}"]
        subprocess.run(["mvn", "-q", "-B", "-f", HERE / "pom.xml", *copy], check=True)
    if not driver.exists() or driver.stat().st_mtime < (HERE / "Oracle.java").stat().st_mtime:
        javac = [f"{CACHE}/java/bin/javac", "-proc:none", "-cp", JARS, "-d", str(CACHE)]
        subprocess.run([*javac, HERE / "Oracle.java"], check=True)


def write_site(folder: Path, settings: Mapping[str, str]) -> None:
    properties = "".join(
        f"<property><name>{name}</name><value>{escape(value)}</value></property>\n"
        for name, value in settings.items()
    )
    (folder / "hive-site.xml").write_text(f"<configuration>\n{properties}</configuration>\n")


def places(home: Path) -> dict[str, str]:
    """The settings that keep all that Hive writes in `home`."""
    return {
        "hive.metastore.warehouse.dir": f"{home}/warehouse",
        "hive.exec.scratchdir": f"{home}/scratch",
        "hadoop.tmp.dir": f"{home}/hadoop",
        "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
    }


def java(home: Path, time_zone: str, more_classes: list[str]) -> list[str]:
    """The command for a small JVM with Hive's jars, whose configuration is in `home`."""
    command = [f"{CACHE}/java/bin/java", "-Xmx2g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
    command += [f"-Duser.timezone={time_zone}", f"-Djava.io.tmpdir={home}", "-XX:-UsePerfData"]
    command += ["-Dorg.apache.logging.log4j.level=OFF", "-Dfile.encoding=UTF-8"]
    return [*command, "-cp", ":".join([str(home), str(CACHE), JARS, *more_classes])]


class Hive:
    """One Hive process, with an empty warehouse unless the settings name another."""

    def __init__(
        self,
        time_zone: str,
        settings: Mapping[str, str] | None = None,
        more_classes: list[str] | None = None,
        program: tuple[str, str] | None = None,
    ) -> None:
        """`program` is the class path and the main class of another Hive."""
        install()
        self.home = tempfile.TemporaryDirectory(prefix="skep-oracle-")
        home = Path(self.home.name)
        write_site(home, {**SETTINGS, **places(home), **(settings or {})})
        command = [*java(home, time_zone, more_classes or []), "Oracle"]
        if program:
            command[-2:] = [f"{home}:{program[0]}", program[1]]
        self.process = subprocess.Popen(
            ["nice", *command],
            cwd=home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def run(self, script: str) -> Outcome:
        """Runs statements up to the first that fails."""
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(f"{script}\n{END}\n".encode())
        self.process.stdin.flush()
        lines: list[str] = []
        for line in self.process.stdout:
            text = line.decode(errors="replace")
            if text.startswith(END) and text[1:].strip().lstrip("-").isdigit():
                return Outcome(int(text[1:]), "".join(lines))
            lines.append(text)
        raise RuntimeError("Hive stopped:\n" + "".join(lines))

    def close(self) -> None:
        self.process.communicate()
        self.home.cleanup()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("script", type=argparse.FileType(), help="a file, or - for stdin")
    parser.add_argument("--time-zone", default="UTC")
    options = parser.parse_args()
    hive = Hive(options.time_zone)
    outcome = hive.run(options.script.read())
    hive.close()
    print(outcome.text, end="")
    return outcome.status % 256


if __name__ == "__main__":
    sys.exit(main())
