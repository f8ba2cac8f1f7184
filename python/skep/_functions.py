"""Calls a user's function with pyarrow arrays, and checks what it gives."""

from collections.abc import Callable
from typing import Any

import pyarrow
from pyarrow import types


def on_batches(function: Callable[..., Any], vectorized: bool) -> Callable[[object], object]:
    def call(stream: object) -> pyarrow.Table:
        *arguments, nulls = pyarrow.RecordBatchReader.from_stream(stream).read_next_batch().columns
        if vectorized:
            # Without arguments, nothing else would tell it how many rows there are.
            values = function(*(arguments or [len(nulls)]))
        elif arguments:
            values = list(map(function, *map(_python_values, arguments)))
        else:
            values = [function() for _ in nulls]
        return pyarrow.table({"values": _typed(values, nulls.type)})

    return call


def _python_values(array: pyarrow.Array) -> list[Any]:
    return array.to_pylist(maps_as_pydicts="lossy")


def _typed(values: Any, wanted: pyarrow.DataType) -> pyarrow.Array | pyarrow.ChunkedArray:
    """Fails if a value would change, as 1.5 would in an INT."""
    if values is None or isinstance(values, (str, bytes, dict)):
        raise TypeError(f"it gave a {type(values).__name__}, not a value for each row")
    if hasattr(values, "to_arrow"):
        values = values.to_arrow()
    if not isinstance(values, (pyarrow.Array, pyarrow.ChunkedArray)):
        # Asked for an integer or a date, pyarrow would cut off a fraction in silence.
        is_inferred = types.is_integer(wanted) or types.is_temporal(wanted)
        values = pyarrow.array(values, None if is_inferred or hasattr(values, "dtype") else wanted)
    if types.is_timestamp(wanted) and types.is_timestamp(values.type):
        return values
    return values.cast(wanted)
