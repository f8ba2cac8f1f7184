"""These tests run on the installed package."""

import subprocess
import sys
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

import skep

pytest_plugins = ["pytester"]


@pytest.fixture(autouse=True)
def own_machine(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """No test reads the user's configuration, or touches the user's warehouse."""
    for name in ["HIVE_CONF_DIR", "HIVE_HOME", "HADOOP_CONF_DIR", "XDG_DATA_HOME"]:
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def db() -> Iterator[skep.Connection]:
    with skep.connect(ephemeral=True) as connection:
        yield connection


@pytest.fixture
def endless() -> str:
    """A query that gives no row for days."""
    numbers = "(select pos from (select posexplode(split(space(20000), ' '))) x)"
    return (
        f"select max(hash(a.pos, b.pos, c.pos)) from {numbers} a, {numbers} b, {numbers} c"
        " where rand() >= 0"
    )


@pytest.fixture
def python() -> Callable[[str], str]:
    """Runs a program in another interpreter, which must end well, and gives what it printed."""

    def run(program: str) -> str:
        command = [sys.executable, "-W", "ignore", "-c", textwrap.dedent(program)]
        ended = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
        assert (ended.returncode, ended.stderr) == (0, "")
        return ended.stdout

    return run
