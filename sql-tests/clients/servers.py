"""Starts skep's server, or Hive's, on a free port of the loopback address."""

import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyhive import hive as pyhive

sys.path.append(str(Path(__file__).resolve().parent.parent / "oracle"))

import hive as oracle

START_SECONDS = 300

# A thousand rows; a billion; and a count that would take hours.
THOUSAND = "(SELECT pos AS n FROM (SELECT posexplode(split(space(999), ' '))) t)"
BILLION = f"SELECT a.n + b.n + c.n AS n FROM {THOUSAND} a, {THOUSAND} b, {THOUSAND} c"
ENDLESS = f"SELECT sum(hash(x.n, y.n)) FROM ({BILLION}) x, {THOUSAND} y"


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    home: Path
    port: int
    password: str

    @property
    def log(self) -> str:
        return (self.home / "server.log").read_text()

    @property
    def url(self) -> str:
        return f"jdbc:hive2://127.0.0.1:{self.port}/default"

    def connect(self, user: str = "ann", password: str = "", **options: Any) -> pyhive.Connection:
        options = {
            "username": user,
            "password": password or self.password,
            "auth": "CUSTOM",
        } | options
        return pyhive.connect("127.0.0.1", self.port, **options)


def rows(connection: Any, *statements: str) -> list[tuple[Any, ...]]:
    """Those of the last statement."""
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
        return list(cursor.fetchall()) if cursor.description else []


def eventually(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline, "it did not happen in a minute"
        time.sleep(0.02)


def skep(
    binary: Path, home: Path, *flags: str, given: str = ""
) -> subprocess.CompletedProcess[str]:
    command, variables = [str(binary), *flags], environment(home)
    return subprocess.run(
        command, cwd=home, env=variables, input=given, capture_output=True, text=True, check=False
    )


def environment(home: Path) -> dict[str, str]:
    """With which skep keeps its warehouse and its password in `home`."""
    return {"HOME": str(home), "PATH": "/usr/bin:/bin", "TZ": "UTC", "USER": "owner"}


@contextmanager
def skep_server(binary: Path, home: Path, settings: Mapping[str, str]) -> Iterator[Server]:
    ports = {"hive.server2.thrift.port": "0", "hive.server2.thrift.http.port": "0"}
    flags = [f"--hiveconf={key}={value}" for key, value in {**ports, **settings}.items()]
    with (home / "server.log").open("wb") as log:
        command = [str(binary), "--service", "hiveserver2", *flags]
        process = subprocess.Popen(command, cwd=home, env=environment(home), stderr=log)
    server = Server(process, home, 0, "")
    try:
        while not (found := re.search(r"jdbc:hive2://[^:]+:(\d+)", server.log)):
            if process.poll() is not None:
                raise RuntimeError(server.log)
            time.sleep(0.01)
        server.port = int(found[1])
        if (password := home / ".local/share/skep/server/password").exists():
            server.password = password.read_text().strip()
        yield server
    finally:
        process.kill()
        process.wait()


@contextmanager
def hive_server(settings: Mapping[str, str] | None = None) -> Iterator[int]:
    """HiveServer2 3.1.3, with an empty warehouse and no authentication. Gives its port."""
    oracle.install()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="skep-oracle-") as folder:
        home = Path(folder)
        serving = {
            "hive.server2.thrift.bind.host": "127.0.0.1",
            "hive.server2.thrift.port": str(port),
            "hive.server2.enable.doAs": "false",
            "hive.server2.logging.operation.enabled": "false",
        }
        site = {**oracle.SETTINGS, **oracle.places(home), **serving, **(settings or {})}
        oracle.write_site(home, site)
        java = [part for part in oracle.java(home, "UTC", []) if "TieredStop" not in part]
        compile_java("Server", oracle.JARS, home)
        with (home / "log").open("wb") as log:
            process = subprocess.Popen([*java, "Server"], cwd=home, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _is_listening(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError((home / "log").read_text())
                time.sleep(0.5)
            yield port
        finally:
            process.kill()
            process.wait()


def compile_java(name: str, classes: str, folder: Path) -> None:
    javac = [f"{oracle.CACHE}/java/bin/javac", "-proc:none", "-cp", classes, "-d", str(folder)]
    subprocess.run([*javac, Path(__file__).with_name(f"{name}.java")], check=True)


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def jdbc(version: str, folder: Path) -> list[str]:
    """The command for `Jdbc.java` with that version of Hive's driver."""
    oracle.install()
    jars = oracle.CACHE / f"jdbc-{version}"
    if not jars.exists():
        artifact = f"-Dartifact=org.apache.hive:hive-jdbc:{version}:jar:standalone"
        copy = ["mvn", "-q", "-B", "dependency:copy", artifact, f"-DoutputDirectory={jars}"]
        subprocess.run(copy, cwd=folder, check=True)
    compile_java("Jdbc", ".", folder)
    # The drivers lack a few of Hadoop's classes.
    classes = f"{folder}:{jars}/*:{oracle.JARS}"
    return [f"{oracle.CACHE}/java/bin/java", "-Duser.timezone=UTC", "-cp", classes, "Jdbc"]


def python_with(name: str, *installs: str) -> Path:
    """The `bin` of a virtual environment, for a client whose versions conflict with the others'."""
    folder = oracle.CACHE / f"python-{name}"
    wanted, installed = "\n".join(installs), folder / "installed"
    if not installed.exists() or installed.read_text() != wanted:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        for words in installs:
            subprocess.run([folder / "bin/pip", "install", "-q", *words.split()], check=True)
        installed.write_text(wanted)
    return folder / "bin"
