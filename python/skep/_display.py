"""Results and progress, as a terminal or a notebook shows them."""

import html
import threading
import time
from collections.abc import Sequence
from typing import Any

from skep import _native, errors

MOST_ROWS = 20
MOST_CHARACTERS = 80
#: A statement that ends sooner shows no bar.
QUIET_SECONDS = 0.5


def cell(value: object) -> str:
    text = "NULL" if value is None else str(value)
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[: MOST_CHARACTERS + 1])
    return text if len(text) <= MOST_CHARACTERS else text[: MOST_CHARACTERS - 1] + "…"


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


class Preview:
    """The first rows of a result that have not been read."""

    def __init__(self, result: _native.Rows) -> None:
        self.heading = list(zip(*result.columns or ()))
        self.rows: list[list[str]] = []
        if result.columns is None:
            written = result.rows_written
            self.note = "OK" if written is None else f"{_count(written)} written"
            return
        try:
            rows, has_given = result.peek(MOST_ROWS + 1)
        except (errors.InterfaceError, errors.ProgrammingError) as closed:
            self.note = str(closed)
            return
        self.rows = [[cell(value) for value in row] for row in rows[:MOST_ROWS]]
        self.note = f"the first {MOST_ROWS} rows" if rows[MOST_ROWS:] else _count(len(rows))
        self.note += " left to read" if has_given else ""

    def text(self) -> str:
        return "\n".join([*aligned([*self.heading, *self.rows]), f"({self.note})"])

    def html(self) -> str:
        head = "".join(_html_row("th", row) for row in self.heading)
        body = "".join(_html_row("td", row) for row in self.rows)
        table = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>" if head else ""
        return f"{table}<small>{html.escape(self.note)}</small>"


def _count(rows: int) -> str:
    return "1 row" if rows == 1 else f"{rows:,} rows"


def _html_row(tag: str, cells: Sequence[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in cells) + "</tr>"


class ProgressBar(threading.local):
    """It needs no widgets: it is an output that is replaced, and at the end emptied."""

    began: float | None = None
    output: Any = None

    def __call__(self, share: float | None) -> None:
        from IPython.display import HTML, display

        if share is None:
            if self.output:
                self.output.update(HTML(""))
            self.began = self.output = None
            return
        self.began = self.began or time.monotonic()
        seconds = time.monotonic() - self.began
        bar = HTML(f'<progress value="{share:.3f}"></progress> {share:.0%}, {seconds:.1f} s')
        if self.output:
            self.output.update(bar)
        elif seconds >= QUIET_SECONDS:
            self.output = display(bar, display_id=True)
