"""Says which of Hive's constants each parameter is. None of them ever becomes SQL text."""

from __future__ import annotations

import datetime
import operator
import sys

from skep.errors import DataError, ProgrammingError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NULL = ("null", None)


def classed(parameters: Any) -> list[tuple[str, object]]:
    if parameters is None:
        return []
    if isinstance(parameters, (str, bytes, set, frozenset)) or hasattr(parameters, "keys"):
        kind = type(parameters).__name__
        raise ProgrammingError(f"parameters are a sequence with a value for each ?, not a {kind}")
    return [_one(value) for value in parameters]


def _one(value: Any) -> tuple[str, object]:
    """A kind of literal and its text, or a function and its arguments."""
    if value is None:
        return _NULL
    if isinstance(value, bool):
        return "boolean", value
    if isinstance(value, int):
        return "integer", str(operator.index(value) + 0)
    if isinstance(value, str):
        return "string", value
    if isinstance(value, float):
        return "double", float.__repr__(value)
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NaT or value is pandas.NA):
        return _NULL
    if isinstance(value, datetime.datetime):
        if value.utcoffset() is None:
            return "timestamp", value.isoformat(" ")
        utc = value.astimezone(datetime.timezone.utc).replace(tzinfo=None)
        return "instant", f"{utc.isoformat(' ')} UTC"
    if isinstance(value, datetime.date):
        return "date", value.isoformat()
    if isinstance(value, datetime.time):
        return "string", value.isoformat()
    if isinstance(value, datetime.timedelta):
        return "interval_day_time", [("string", _interval(value))]
    if isinstance(value, (bytes, bytearray, memoryview)):
        return "unhex", [("string", value.hex())]
    if isinstance(value, (list, tuple)):
        return "array", [_one(member) for member in value]
    if isinstance(value, dict):
        return "map", [_one(part) for entry in value.items() for part in entry]
    return _of_library(value)


def _of_library(value: Any) -> tuple[str, object]:
    decimal, numpy = sys.modules.get("decimal"), sys.modules.get("numpy")
    if decimal and isinstance(value, decimal.Decimal):
        if not value.is_finite() or (value and value.adjusted() >= 38):
            raise DataError(f"no DECIMAL holds the parameter {value}")
        return "decimal", format(value if value.adjusted() > -40 else decimal.Decimal(0), "f")
    if numpy and isinstance(value, (numpy.generic, numpy.ndarray)):
        if value.dtype.kind in "biufUSO":
            return _one(value.tolist())
        if isinstance(value, numpy.datetime64):
            text = str(value).replace("T", " ")
            return _NULL if numpy.isnat(value) else ("timestamp" if " " in text else "date", text)
    raise ProgrammingError(f"a parameter cannot be a {type(value).__name__}")


def _interval(value: datetime.timedelta) -> str:
    size = abs(value)
    minutes, seconds = divmod(size.seconds, 60)
    fraction = f"{size.microseconds:06}{getattr(size, 'nanoseconds', 0):03}"
    sign = "" if size == value else "-"
    return f"{sign}{size.days} {minutes // 60}:{minutes % 60}:{seconds}.{fraction}"
