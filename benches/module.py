#!/usr/bin/env python3
"""Times the installed Python module beside DuckDB's, and checks that they give the same answers."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import numpy
import pyarrow
import pyarrow.parquet

import skep

CONNECT = {"skep": "skep.connect(ephemeral=True)", "duckdb": "duckdb.connect()"}
START = """
import time
began = time.perf_counter()
import {module}
rows = {connect}.sql("select 1").fetchall()
print(time.perf_counter() - began, rows)
"""
GROUPS = "select city, count(*), sum(quantity), max(price) from given group by city"
LOOKUP = "select city, price from small where id = ?"
LOOKUPS = 1000

#: The seconds that a run took, and what its answer comes to.
Timed = tuple[float, object]


def orders(rows: int) -> pyarrow.Table:
    random = numpy.random.default_rng(1)
    cities = pyarrow.array(f"city {'of the north ' * (n % 2)}{n}" for n in range(1000))
    return pyarrow.table(
        {
            "id": numpy.arange(rows),
            "quantity": random.integers(1, 100, rows, dtype="int32"),
            "price": random.integers(0, 10**6, rows) / 100,
            "city": cities.take(random.integers(0, len(cities), rows)),
        }
    )


def timed(work: Callable[[], Any], digest: Callable[[Any], object]) -> Timed:
    began = time.perf_counter()
    answer = work()
    return time.perf_counter() - began, digest(answer)


def start(module: str) -> Timed:
    """In a new interpreter, whose own start is not counted."""
    program = START.format(module=module, connect=CONNECT[module])
    seconds, rows = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    return float(seconds), rows


def cases(module: str, folder: Path, frame: object) -> dict[str, Callable[[], Timed]]:
    is_skep = module == "skep"
    db: Any = skep.connect(ephemeral=True) if is_skep else duckdb.connect()
    large, medium = (f"select * from '{folder}/{name}.parquet'" for name in ["large", "medium"])
    # Each keeps the small table in its own way: DuckDB in memory, skep in a file.
    db.sql(f"create table small {'stored as parquet' * is_skep} as {medium} limit {LOOKUPS}")
    cursor = db.cursor()

    def look_up() -> list[object]:
        return [cursor.execute(LOOKUP, [key]).fetchall() for key in range(LOOKUPS)]

    def to_arrow() -> pyarrow.Table:
        return db.sql(large).to_arrow() if is_skep else db.sql(large).to_arrow_table()

    def to_pandas() -> Any:
        return db.sql(large).to_pandas() if is_skep else db.sql(large).df()

    def group() -> list[object]:
        db.register("given", frame)
        return db.sql(GROUPS).fetchall()

    def of_table(table: pyarrow.Table) -> object:
        return table.num_rows, table["quantity"].to_numpy().sum(), table["city"][-1].as_py()

    def of_frame(found: Any) -> object:
        return len(found), found["quantity"].sum(), found["city"].iloc[-1]

    return {
        "import, connect, select 1": lambda: start(module),
        f"{LOOKUPS} parameterised lookups": lambda: timed(look_up, list),
        "out to Arrow": lambda: timed(to_arrow, of_table),
        "out to pandas": lambda: timed(to_pandas, of_frame),
        "a tenth by fetchall": lambda: timed(
            lambda: db.sql(medium).fetchall(), lambda rows: hash(tuple(rows))
        ),
        "register a frame, group by": lambda: timed(group, sorted),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--runs", type=int, default=5, help="the median is given")
    options = parser.parse_args()
    ratios, wrong = [], 0
    with tempfile.TemporaryDirectory() as name:
        folder, table = Path(name), orders(options.rows)
        pyarrow.parquet.write_table(table, folder / "large.parquet")
        pyarrow.parquet.write_table(table[: options.rows // 10], folder / "medium.parquet")
        frame = table.to_pandas()
        ours, theirs = (cases(module, folder, frame) for module in CONNECT)
        print(f"{'':<30}{'skep':>10}{'duckdb':>10}{'ratio':>7}")
        for case in ours:
            runs = [(ours[case](), theirs[case]()) for _ in range(options.runs)]
            is_right = all(own[1] == other[1] for own, other in runs)
            own, other = (statistics.median(run[side][0] for run in runs) for side in range(2))
            ratios.append(own / other)
            wrong += not is_right
            times = f"{own * 1000:>8.1f}ms{other * 1000:>8.1f}ms{own / other:>7.2f}"
            print(f"{case:<30}{times}{'' if is_right else '  WRONG'}", flush=True)
    mean = statistics.geometric_mean(ratios)
    right = f"{len(ratios) - wrong}/{len(ratios)} correct"
    print(f"module: {right}, geomean ratio {mean:.2f}, worst {max(ratios):.2f}")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
