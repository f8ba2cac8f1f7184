"""A session of the process's engine."""

from __future__ import annotations

import atexit
import os
import sys
import weakref

from skep import _native, errors
from skep._cursor import Cursor
from skep._parameters import classed
from skep._result import Result

# Importing `typing` would take longer than connecting does.
TYPE_CHECKING = False
if TYPE_CHECKING:
    import datetime
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from typing import Any

    from typing_extensions import Self

    Path = str | os.PathLike[str]

_CONNECTIONS: weakref.WeakValueDictionary[int, Connection] = weakref.WeakValueDictionary()


class Connection:
    """Settings, variables and temporary objects. Threads may share it, and take turns to plan."""

    def __init__(
        self,
        warehouse: Path | None = None,
        *,
        ephemeral: bool = False,
        conf: Mapping[str, object] | None = None,
        variables: Mapping[str, object] | None = None,
        mounts: Mapping[str, Path] | None = None,
        now: str | datetime.date | None = None,
        database: str | None = None,
        init: Path | Iterable[Path] = (),
        progress: bool | Callable[[float | None], object] = True,
    ) -> None:
        """The arguments are the command's flags: `conf` is `--hiveconf`, and `init` is `-i`.

        `progress` shows a bar in a notebook. A function in its place is called with the share that
        is done while a statement is waited for, and then with None.
        """
        settings = _pairs(conf)
        if warehouse is not None:
            if ephemeral:
                raise errors.ProgrammingError("an ephemeral connection makes its own warehouse")
            settings.append(("hive.metastore.warehouse.dir", os.fspath(warehouse)))
        if getattr(now, "tzinfo", None):
            raise errors.ProgrammingError("now is a time in the session's zone, and has no tzinfo")
        setup: dict[str, object] = {
            "settings": settings,
            "variables": _pairs(variables),
            "mounts": [_mount(prefix, folder) for prefix, folder in (mounts or {}).items()],
            "init": [init] if isinstance(init, (str, os.PathLike)) else list(init),
            "database": database,
            "ephemeral": ephemeral,
            "now": None if now is None else str(now),
        }
        self._session = _native.Connection(setup, _bar(progress))
        _CONNECTIONS[id(self)] = self

    def sql(self, query: str, parameters: Sequence[Any] | None = None) -> Result:
        """Runs a statement, with a value for each `?`. Of several, it gives the last result.

        A query returns at its first rows, and goes on as they are read.
        """
        return Result(self, self._session.sql(query, classed(parameters), {}))

    def run_script(self, path: Path, /, **variables: object) -> Result:
        """Runs a file with these variables, and gives its last result."""
        return Result(self, self._session.run_script(path, _pairs(variables)))

    def register(self, name: str, frame: object) -> None:
        """Makes a temporary view of anything that has an Arrow stream, without copying it."""
        pandas = sys.modules.get("pandas")
        if pandas and isinstance(frame, pandas.DataFrame) and not any(frame.index.names):
            frame = frame.reset_index(drop=True)
        if not hasattr(frame, "__arrow_c_stream__"):
            kind = type(frame).__name__
            raise errors.ProgrammingError(f"a {kind} has no Arrow stream (__arrow_c_stream__)")
        self._session.register(name, frame)

    def unregister(self, name: str) -> None:
        self._session.unregister(name)

    def create_function(
        self,
        name: str,
        function: Callable[..., Any],
        parameters: Sequence[str] | None,
        returns: str,
        *,
        vectorized: bool = True,
        volatile: bool = False,
    ) -> None:
        """Defines a scalar function under a name, or in place of the Java class of that name.

        Types are Hive's, and `parameters=None` takes any arguments. The function gets a pyarrow
        array for each, and gives as many values. If it is not `vectorized`, it gets and gives one
        row's. Unless it is `volatile`, equal arguments may share a call.
        """
        from skep._functions import on_batches

        if isinstance(parameters, str):
            raise errors.ProgrammingError(f"parameters are a list of types, as in [{parameters!r}]")
        types = (None if parameters is None else list(parameters), returns)
        self._session.create_function(name, on_batches(function, vectorized), types, volatile)

    def cursor(self) -> Cursor:
        self._session.check_open()
        return Cursor(self)

    def commit(self) -> None:
        """Does nothing: as in Hive, each statement commits itself."""
        self._session.check_open()

    def rollback(self) -> None:
        raise errors.NotSupportedError("not supported: rollback; each statement commits itself")

    def interrupt(self) -> None:
        """Cancels the connection's statements that have not ended. Any thread may call it."""
        self._session.interrupt()

    def close(self) -> None:
        """Cancels what still runs, and removes what is temporary."""
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


connect = Connection


def _pairs(values: Mapping[str, object] | None) -> list[tuple[str, str]]:
    pairs = []
    for name, value in (values or {}).items():
        if value is None:
            raise errors.ProgrammingError(f"{name} cannot be None")
        pairs.append((name, str(value).lower() if isinstance(value, bool) else str(value)))
    return pairs


def _mount(prefix: str, folder: Path) -> str:
    mount = f"{prefix}={os.path.abspath(folder)}"
    if "," in mount:
        raise errors.ProgrammingError(f"a mount cannot hold a comma: {mount}")
    return mount


def _bar(
    progress: bool | Callable[[float | None], object],
) -> Callable[[float | None], object] | None:
    if callable(progress):
        return progress
    ipython = sys.modules.get("IPython")
    if not (progress and ipython and hasattr(ipython.get_ipython(), "kernel")):
        return None
    from skep._display import ProgressBar

    return ProgressBar()


@atexit.register
def _close_all() -> None:
    for reference in _CONNECTIONS.valuerefs():
        if (connection := reference()) is not None:
            connection.close()
    _native.settle()
