"""What a statement gives."""

from __future__ import annotations

from skep.errors import ProgrammingError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    import pandas
    import polars
    import pyarrow

    from skep import _native

    Row = tuple[Any, ...]


class Result:
    """A statement's rows. They are streamed, so each is read once, by whichever method asks first.

    Printing it shows the first rows, and takes none.
    """

    def __init__(self, connection: object, rows: _native.Rows) -> None:
        # An ephemeral warehouse lasts as long as its connection.
        self._connection = connection
        self._rows = rows

    @property
    def columns(self) -> list[str]:
        """It is empty if the statement has no result."""
        return [name for name, _ in self._rows.columns or ()]

    @property
    def types(self) -> list[str]:
        """Hive's name for each column's type."""
        return [kind for _, kind in self._rows.columns or ()]

    @property
    def rows_written(self) -> int | None:
        return self._rows.rows_written

    def fetchone(self) -> Row | None:
        rows = self._rows.fetch(1)
        return rows[0] if rows else None

    def fetchmany(self, size: int) -> list[Row]:
        if size < 0:
            raise ProgrammingError(f"cannot fetch {size} rows")
        return self._rows.fetch(size)

    def fetchall(self) -> list[Row]:
        return self._rows.fetch(None)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.fetchone, None)

    def to_arrow(self) -> pyarrow.Table:
        import pyarrow

        return pyarrow.RecordBatchReader.from_stream(self._rows.collect("narrow")).read_all()

    def to_pandas(self) -> pandas.DataFrame:
        """Integers and booleans with NULLs get pandas' nullable types, and so lose no digits."""
        from skep._pandas import data_frame

        return data_frame(self._rows.collect("wide"))

    def to_polars(self) -> polars.DataFrame:
        import polars

        return polars.DataFrame(self._rows.collect("views"))

    def to_reader(self, *, nanoseconds: bool = False) -> pyarrow.RecordBatchReader:
        """Gives a batch at a time, with times in microseconds unless told otherwise."""
        import pyarrow

        return pyarrow.RecordBatchReader.from_stream(_Stream(self._rows.stream(nanoseconds, self)))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.stream(False, self)

    def close(self) -> None:
        """Cancels the query. So does dropping the result."""
        self._rows.close()

    def __repr__(self) -> str:
        from skep._display import Preview

        return Preview(self._rows).text()

    def _repr_html_(self) -> str:
        from skep._display import Preview

        return Preview(self._rows).html()


class _Stream:
    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._capsule
