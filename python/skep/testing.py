"""A pytest plugin, whose fixture `skep_db` tests a script: given these rows, run it, expect those."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest

from skep._comparison import difference
from skep._connection import Connection
from skep._parameters import classed
from skep._result import Result
from skep.errors import ProgrammingError

Rows = Sequence[Sequence[Any] | Mapping[str, Any]]

_TABLE_NAME = re.compile(r"(\w+\.)?\w+", re.ASCII)
_TABLE_NOT_FOUND = 10001
_ANY_PARTITION = {"hive.exec.dynamic.partition.mode": "nonstrict"}
_GIVEN_FRAME = "skep_given_frame"


class Sandbox(Connection):
    """An ephemeral connection, which changes no file that exists."""

    def __init__(self, folder: Path | None = None, **options: Any) -> None:
        super().__init__(ephemeral=True, **options)
        self._folder = folder

    def run_script(self, path: str | os.PathLike[str], /, **variables: object) -> Result:
        """A relative path is looked for beside the test first."""
        beside = self._folder and self._folder / path
        return super().run_script(beside if beside and beside.exists() else path, **variables)

    def given(self, table: str, rows: object, columns: str | None = None) -> None:
        """Adds tuples, dicts or a data frame to a table, whose partition keys come last.

        A table that does not exist is made, with `columns` (`"k INT, s STRING"`) or the rows' own.
        """
        if not _TABLE_NAME.fullmatch(table):
            raise ProgrammingError(f"'{table}' is not a table's name")
        if "." in table:
            self.sql(f"CREATE DATABASE IF NOT EXISTS `{table.partition('.')[0]}`")
        if columns:
            self.sql(f"CREATE TABLE IF NOT EXISTS `{table}` ({columns}) STORED AS PARQUET")
        if isinstance(rows, Sequence):
            self._add_values(table, rows)
            return
        self.register(_GIVEN_FRAME, rows)
        try:
            self._add(table, list(self._types(_GIVEN_FRAME)), _GIVEN_FRAME, [])
        finally:
            self.unregister(_GIVEN_FRAME)

    def expect(self, found: str | Result, rows: Rows, *, ordered: bool = False) -> None:
        """Fails unless a table, a query or a result has just these rows.

        Dicts name the columns to compare. Floats need only be close, and text or a number may stand
        for a date, a timestamp or a decimal.
        """
        __tracebackhide__ = True
        if isinstance(found, str):
            found = self.sql(f"SELECT * FROM `{found}`" if _TABLE_NAME.fullmatch(found) else found)
        names, expected = _tuples(rows, found.columns)
        places = [found.columns.index(name) for name in names]
        actual = found.fetchall()
        if names != found.columns:
            actual = [tuple(row[place] for place in places) for row in actual]
        if report := difference(names, expected, actual, ordered):
            raise AssertionError(report)

    def _types(self, table: str) -> dict[str, str]:
        """It is empty if there is no such table."""
        try:
            result = self.sql(f"DESCRIBE SELECT * FROM `{table}`")
        except ProgrammingError as error:
            if error.code != _TABLE_NOT_FOUND:
                raise
            return {}
        return {name.strip(): kind.strip() for name, kind, _ in result}

    def _add_values(self, table: str, rows: Rows) -> None:
        types = self._types(table)
        if not types and not (rows and isinstance(rows[0], Mapping)):
            raise ProgrammingError(f"{table} does not exist, so give its columns, or rows as dicts")
        if not rows:
            return
        names, tuples = _tuples(rows, list(types))
        marks, values = [], []
        for row in tuples:
            cells = [_cell(value, types.get(name, "")) for name, value in zip(names, row)]
            marks.append(f"({', '.join(mark for mark, _ in cells)})")
            values += [value for _, own in cells for value in own]
        self._add(table, names, f"(VALUES {', '.join(marks)}) v ({_listed(names)})", values)

    def _add(self, table: str, names: list[str], source: str, values: list[Any]) -> None:
        if self._types(table):
            start = f"INSERT INTO `{table}` ({_listed(names)})"
        else:
            start = f"CREATE TABLE `{table}` STORED AS PARQUET AS"
        self._session.sql(f"{start} SELECT * FROM {source}", classed(values), _ANY_PARTITION)


def _listed(names: list[str]) -> str:
    return ", ".join("`" + name.replace("`", "``") + "`" for name in names)


def _cell(value: object, kind: str) -> tuple[str, list[Any]]:
    """An expression for a value of a column of this type, if that is known, and its parameters."""
    if "<" in kind:
        return "from_json(?, ?)", [None if value is None else json.dumps(value, default=str), kind]
    return f"CAST(? AS {kind})" if kind else "?", [value]


def _tuples(rows: Rows, known: list[str]) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The columns that the rows have, and their values. What a dict lacks is NULL."""
    dicts = [{k.lower(): v for k, v in row.items()} for row in rows if isinstance(row, Mapping)]
    if dicts and len(dicts) == len(rows):
        names = list(dict.fromkeys(name for row in dicts for name in row))
        if unknown := [name for name in names if known and name not in known]:
            raise ProgrammingError(f"there is no column {unknown[0]}, only {', '.join(known)}")
        return names, [tuple(map(row.get, names)) for row in dicts]
    for row in rows:
        if not isinstance(row, (tuple, list)) or len(row) != len(known):
            raise ProgrammingError(f"{row!r} is not a tuple of ({', '.join(known)})")
    return known, [tuple(row) for row in rows]


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "skep(**options): arguments of skep.connect, for skep_db")


@pytest.fixture
def skep_db(request: pytest.FixtureRequest) -> Iterator[Sandbox]:
    """An empty warehouse of the test's own, with `given` and `expect`."""
    options: dict[str, Any] = {}
    for marker in reversed(list(request.node.iter_markers("skep"))):
        options |= marker.kwargs
    with Sandbox(request.path.parent, **options) as sandbox:
        yield sandbox
