"""Compares the rows that a test expects with those that it found, and lays out the difference."""

import datetime
import math
from collections import defaultdict
from decimal import Decimal, InvalidOperation
from typing import Any

from skep._display import aligned

Row = tuple[Any, ...]

MOST_LINES = 40


def difference(names: list[str], expected: list[Row], found: list[Row], ordered: bool) -> str:
    """It is empty if they are the same."""
    missing, extra = _unmatched(expected, found)
    if missing or extra:
        same = len(expected) - len(missing)
        summary = f"{len(missing)} missing (-), {len(extra)} unexpected (+), {same} as expected"
        lines = [("-", row) for row in missing] + [("+", row) for row in extra]
        # A row that differs in a late column comes next to the one that was meant.
        lines.sort(key=lambda line: [str(value) for value in line[1]])
    else:
        pairs = enumerate(zip(expected, found) if ordered else ())
        place = next((place for place, pair in pairs if not _matches(*pair)), None)
        if place is None:
            return ""
        summary = f"they are in another order, first at row {place + 1}: expected (-), found (+)"
        lines = [("-", expected[place]), ("+", found[place])]
    cells = [[sign, *map(_shown, row)] for sign, row in lines[:MOST_LINES]]
    more = [f"and {len(lines) - MOST_LINES} more"] if lines[MOST_LINES:] else []
    return "\n".join([f"the rows differ: {summary}", *aligned([[" ", *names], *cells]), *more])


def _unmatched(expected: list[Row], found: list[Row]) -> tuple[list[Row], list[Row]]:
    # Rows that are spelled alike pair off at once. Only the rest are each tried with each.
    alike = defaultdict(list)
    for row in found:
        alike[repr(row)].append(row)
    rest = []
    for row in expected:
        if alike[repr(row)]:
            alike[repr(row)].pop()
        else:
            rest.append(row)
    missing, extra = [], [row for rows in alike.values() for row in rows]
    for row in rest:
        place = next((place for place, other in enumerate(extra) if _matches(row, other)), None)
        if place is None:
            missing.append(row)
        else:
            del extra[place]
    return missing, extra


def _matches(expected: Any, found: Any) -> bool:
    if isinstance(found, (tuple, list)) and isinstance(expected, (tuple, list)):
        return len(found) == len(expected) and all(map(_matches, expected, found))
    if isinstance(found, dict) and isinstance(expected, dict):
        keys = found.keys()
        return keys == expected.keys() and all(_matches(expected[k], found[k]) for k in keys)
    if isinstance(found, float) and isinstance(expected, (int, float)):
        return math.isclose(expected, found) or (math.isnan(expected) and math.isnan(found))
    try:
        if isinstance(found, Decimal) and isinstance(expected, (float, str)):
            return found == Decimal(str(expected))
        if isinstance(found, datetime.date) and isinstance(expected, str):
            return found == type(found).fromisoformat(expected)
    except (InvalidOperation, ValueError):
        return False
    return bool(expected == found)


def _shown(value: object) -> str:
    if value is None:
        return "NULL"
    return str(value) if isinstance(value, (Decimal, datetime.date)) else repr(value)
