"""DB-API 2.0's cursor, and its names for types and values."""

from __future__ import annotations

import datetime

from skep._parameters import classed
from skep._result import Result
from skep.errors import InterfaceError, ProgrammingError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Any, Protocol

    from typing_extensions import Self

    from skep import _native

    class Owner(Protocol):
        _session: _native.Connection

    Row = tuple[Any, ...]
    Values = list[tuple[str, object]]
    Column = tuple[str, str, None, None, int | None, int | None, bool]

_ONE_ROW_OF_MARKS = r"(?is)(\s*insert\s+into\s[^?;]*\bvalues\s*)(\([\s?,]+\))\s*;?\s*"


class Cursor:
    def __init__(self, connection: Owner) -> None:
        self.connection = connection
        self.arraysize = 1
        #: How many rows the last call wrote, or -1.
        self.rowcount = -1
        self._result: Result | None = None
        self._is_closed = False

    @property
    def description(self) -> list[Column] | None:
        """The type code is Hive's name for the type, and equals `skep.STRING` or the like."""
        if self._result is None or not self._result.columns:
            return None
        return [_column(*pair) for pair in zip(self._result.columns, self._result.types)]

    def execute(self, operation: str, parameters: Sequence[Any] | None = None) -> Self:
        self._begin()
        self._run(operation, classed(parameters))
        return self

    def executemany(self, operation: str, all_parameters: Iterable[Sequence[Any]]) -> Self:
        """`INSERT INTO ... VALUES (?, ...)` is one write, if each column's values are of one type."""
        import re

        self._begin()
        rows = [classed(parameters) for parameters in all_parameters]
        insert = re.fullmatch(_ONE_ROW_OF_MARKS, operation)
        is_plain = insert and not re.search(r"(?i)--|\bselect\b", operation)
        inserts = _merged(insert[1], insert[2], rows) if insert and is_plain else None
        for statement, values in inserts or [(operation, row) for row in rows]:
            # Each runs to its end.
            if (result := self._run(statement, values)).columns:
                result.fetchall()
        self._result = None
        return self

    def fetchone(self) -> Row | None:
        return self._current().fetchone()

    def fetchmany(self, size: int | None = None) -> list[Row]:
        return self._current().fetchmany(self.arraysize if size is None else size)

    def fetchall(self) -> list[Row]:
        return self._current().fetchall()

    def __iter__(self) -> Iterator[Row]:
        return iter(self.fetchone, None)

    def setinputsizes(self, sizes: object) -> None:
        """Does nothing."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Does nothing."""

    def close(self) -> None:
        self._result, self._is_closed = None, True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _begin(self) -> None:
        self._check_open()
        self._result, self.rowcount = None, -1

    def _run(self, operation: str, values: Values) -> Result:
        rows = self.connection._session.sql(operation, values, {})
        if rows.rows_written is not None:
            self.rowcount = max(self.rowcount, 0) + rows.rows_written
        self._result = Result(self.connection, rows)
        return self._result

    def _current(self) -> Result:
        self._check_open()
        if self._result is None:
            raise ProgrammingError("the cursor has no result")
        return self._result

    def _check_open(self) -> None:
        if self._is_closed:
            raise InterfaceError("the cursor is closed")


def _merged(start: str, marks: str, rows: list[Values]) -> list[tuple[str, Values]]:
    """VALUES gives a column one type, which could change values. So only like rows share one."""
    for number, row in enumerate(rows, 1):
        if len(row) != marks.count("?"):
            message = f"row {number} has {len(row)} parameter(s), not {marks.count('?')}"
            raise ProgrammingError(message)
    kinds = [{kind for kind, _ in column} - {"null"} for column in zip(*rows)]
    mixed = [place for place, own in enumerate(kinds) if len(own) > 1]
    groups: dict[tuple[str, ...], list[Values]] = {}
    for row in rows:
        groups.setdefault(tuple(row[place][0] for place in mixed), []).append(row)
    return [
        (start + ",\n".join([marks] * len(group)), [value for row in group for value in row])
        for group in groups.values()
    ]


def _column(name: str, kind: str) -> Column:
    if kind.startswith("decimal("):
        precision, scale = kind.removeprefix("decimal(").removesuffix(")").split(",")
        return name, kind, None, None, int(precision), int(scale), True
    return name, kind, None, None, None, None, True


class _Types:
    def __init__(self, names: str) -> None:
        self._names = frozenset(names.split())

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str):
            return other.partition("(")[0].partition(" ")[0] in self._names
        return other is self

    def __hash__(self) -> int:
        return hash(self._names)


STRING = _Types("string char varchar")
BINARY = _Types("binary")
NUMBER = _Types("boolean tinyint smallint int bigint float double decimal")
DATETIME = _Types("date timestamp")
ROWID = _Types("")

Binary = bytes
Date = datetime.date
Time = datetime.time
Timestamp = datetime.datetime
DateFromTicks = datetime.date.fromtimestamp
TimestampFromTicks = datetime.datetime.fromtimestamp


def TimeFromTicks(ticks: float) -> datetime.time:
    return TimestampFromTicks(ticks).time()
