"""DB-API's exceptions. Those of a failed statement carry Hive's code and the place."""

from __future__ import annotations

import os
import sys
import warnings


class Warning(UserWarning):
    """What the command would print after `Warning:`."""


class Error(Exception):
    """The attributes are None unless a statement failed."""

    #: Without the place and the code.
    message: str | None = None
    #: Hive's number for it, such as 10001 for a table that is not found.
    code: int | None = None
    sqlstate: str | None = None
    #: A file's path, or `<query>`.
    script: str | None = None
    #: Lines and columns count from 1.
    line: int | None = None
    column: int | None = None


class InterfaceError(Error):
    """The connection is closed, or belongs to another process."""


class DatabaseError(Error):
    pass


class DataError(DatabaseError):
    """Python or Arrow cannot hold a value."""


class OperationalError(DatabaseError):
    """The statement failed while it ran: a file, the disk, a value, a constraint, a function."""


class Cancelled(OperationalError):
    """`Connection.interrupt` or `Connection.close` stopped it."""


class Conflict(OperationalError):
    """Another statement got in its way. It changed nothing, and may be run again."""


class IntegrityError(DatabaseError):
    """Never raised: as in Hive, a broken constraint is a failure to run."""


class InternalError(DatabaseError):
    """A fault in skep."""


class ProgrammingError(DatabaseError):
    """A mistake in the statement or the call."""


class NotSupportedError(DatabaseError):
    """Hive would run it, and skep cannot."""


# The rest is called by the native module.

_KINDS: dict[str, type[Error]] = {
    "Parse": ProgrammingError,
    "Semantic": ProgrammingError,
    "Unsupported": NotSupportedError,
    "Execution": OperationalError,
    "Conflict": Conflict,
    "Cancelled": Cancelled,
    "Internal": InternalError,
}


def _of_kind(kind: str, text: str) -> Error:
    return _KINDS[kind](text)


def _of_failure(
    kind: str, text: str, details: tuple[str, int, str], place: tuple[str, int, int, str]
) -> Error:
    error = _of_kind(kind, f"{text.removeprefix('FAILED: ')}\n{place[3]}")
    error.message, error.code, error.sqlstate = details
    error.script, error.line, error.column, _ = place
    return error


def _warn(message: str) -> None:
    """Blames the first caller outside the package."""
    level, frame, package = 1, sys._getframe(), os.path.dirname(__file__)
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == package:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, Warning, stacklevel=level)
