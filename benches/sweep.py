#!/usr/bin/env python3
"""Times each built-in function and cast beside its nearest equivalent in DuckDB and ClickHouse.

The cases are in sweep.txt. A time is the processor time of one query on one thread, over an
uncompressed Parquet file, in a session that is already open.
"""

import argparse
import ctypes
import itertools
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, STDOUT

import duckdb
from chdb.session import Session

GOAL_MEAN, GOAL_WORST = 0.5, 1.5

# Each column's Hive type, and its value in DuckDB's terms. `a`, `b` and `c` are random numbers.
COLUMNS = {
    "id": ("bigint", "n"),
    "i": ("int", "(a % 2000000)::int - 1000000"),
    "big": ("bigint", "(b % 1000000000000)::bigint"),
    "k": ("int", "(c % 20)::int + 1"),
    "owner": ("int", "(a % ($rows // 10 + 1))::int"),
    "x": ("double", "a % 100000000 / 1000"),
    "u": ("double", "(b % 1000000 + 1) / 1000001"),
    "fl": ("float", "(c % 1000000 / 8)::float"),
    "m": ("decimal(12,2)", "(c % 10000000 / 100)::decimal(12,2)"),
    "huge": ("decimal(30,6)", "(b % 100000000000000 / 1000)::decimal(30,6)"),
    "flag": ("boolean", "if(a % 10 = 0, null, b % 2 = 0)"),
    "gaps": ("int", "if(b % 3 = 0, null, (c % 100000)::int)"),
    "d": ("date", "date '1990-01-01' + (a % 12000)::int"),
    "t": ("timestamp", "make_timestamp(epoch * 1000000)"),
    "secs": ("bigint", "epoch"),
    "short": ("string", "substr(md5(a::text), 1, (b % 7 + 6)::int)"),
    "long": ("string", "' Order ' || md5(a::text) || ' left the Depot, at gate ' || b % 9999999"),
    "few": ("string", "'Bay ' || c % 20 || ' of the northern Depot, row a' || c % 20 * 37"),
    "wide": ("string", "['Çanakkale', 'Москва', '東京都'][(c % 3 + 1)::int] || ' 1a ' || a % 9999999"),
    "part": ("string", "substr(md5(c::text), 1, 2)"),
    "pattern": ("string", "['a[0-9]+', 'b.c', '^[0-4]', 'e$'][(c % 4 + 1)::int]"),
    "digits": ("string", "(a % 100000000)::text"),
    "fraction": ("string", "(c % 10000000 / 100)::decimal(12,2)::text"),
    "day_text": ("string", "(date '1990-01-01' + (a % 12000)::int)::text"),
    "time_text": ("string", "make_timestamp(epoch * 1000000)::text"),
    "log_time": ("string", "strftime(make_timestamp(epoch * 1000000), '%d/%b/%Y:%H:%M:%S +0200')"),
    "hexed": ("string", "md5(a::text)"),
    "based": ("string", "base64(md5(a::text)::blob)"),
    "csv": ("string", "concat_ws(',', a % 100, b % 100000, 'x' || c % 1000, a % 7, md5(b::text))"),
    "pairs": ("string", "'os:' || a % 9 || ',id:' || b % 100000 || ',net:n' || c % 100"),
    "url": ("string", "'http://h' || a % 999 || '.test/p/' || b % 99999 || '?a=1&to=' || c % 99999"),
    "doc": ("string", """json_object('id', n, 'who', {'name': md5(a::text), 'age': b % 90},
            'tags', [a % 9, b % 99], 'score', c % 9999 / 100, 'ok', a % 2 = 0)::text"""),
    "ints": ("array<int>", "list_transform(range((a % 9)::int), lambda j: (hash(n * 9 + j) % 50)::int)"),
    "words": ("array<string>", "list_transform(range((b % 7)::int), lambda j: 'w' || hash(n * 9 + j) % 999)"),
    "lines": ("array<struct<p:int,q:string>>",
              "list_transform(range((c % 5)::int), lambda j: {'p': (hash(n * 9 + j) % 999)::int, 'q': 'q' || j})"),
    "props": ("map<string,string>", "map {'os': 'o' || a % 9, 'id': 'i' || b % 99999, 'net': 'n'}"),
    "place": ("struct<p:int,q:string>", "{'p': (a % 99999)::int, 'q': 'q' || b % 999}"),
}  # fmt: skip

# What a case's `$name` stands for. Each value gives a case of its own.
VARIANTS = {
    "$text": ["short", "long", "few", "wide"],
    "$s": ["short", "long"],
    "$n": ["big", "x", "m"],
    "$list": ["ints", "words"],
    "$key": ["k", "owner"],
    "$4000": [", ".join(str(n * 491 - 1000000) for n in range(4000))],
}

QUERIES = {
    "scalar": "SELECT max({}) FROM sweep",
    "aggregate": "SELECT max(v) FROM (SELECT {} AS v FROM sweep GROUP BY $key) s",
    "window": "SELECT max(v) FROM (SELECT {} AS v FROM sweep) s",
    "query": "SELECT {}",
}


@dataclass(frozen=True)
class Case:
    label: str
    # For skep, DuckDB and ClickHouse. None where a peer has no equivalent.
    queries: tuple[str | None, ...]


def read_cases() -> tuple[list[Case], str]:
    """The cases, and a text that names every function that is timed or has no equivalent."""
    cases: list[Case] = []
    named, section = [], ""
    for line in Path(__file__).with_name("sweep.txt").read_text().splitlines():
        if heading := re.fullmatch(r"\[(.*)\]", line):
            section = heading[1]
        elif line and not line.startswith("#"):
            line, _, tags = line.partition(" @ ")
            named += [line.split(" ;; ")[0], tags]
            if section != "no equivalent":
                cases += expand(line.split(" ;; "), QUERIES[section])
    return cases, " ".join(named)


def expand(forms: list[str], query: str) -> Iterator[Case]:
    forms += ["="] * (3 - len(forms))
    forms = [forms[0] if form == "=" else form for form in forms]
    choices = re.compile(r"\{\{(.*?)\}\}")
    count = len(found[1].split()) if (found := choices.search(forms[0])) else 1
    used = [name for name in VARIANTS if name in query.format(forms[0])]
    for choice, *values in itertools.product(range(count), *(VARIANTS[name] for name in used)):
        chosen = [choices.sub(lambda m, at=choice: m[1].split()[at], form) for form in forms]  # type: ignore[misc]
        texts = [chosen[0] + " by $key" * ("$key" in query), *map(query.format, chosen)]
        for name, value in zip(used, values, strict=True):
            texts = [text.replace(name, str(value)) for text in texts]
        queries = (
            None if form == "-" else text for form, text in zip(forms, texts[1:], strict=True)
        )
        yield Case(texts[0][:90], tuple(queries))


def generate(path: Path, rows: int) -> None:
    values = ", ".join(f'{value} AS "{name}"' for name, (_, value) in COLUMNS.items())
    draws = "n, hash(n) a, hash(a) b, hash(b) c, (hash(c) % 900000000 + 8e8)::bigint AS epoch"
    select = f"SELECT {values} FROM (SELECT {draws} FROM range($rows) r(n))".replace(
        "$rows", str(rows)
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    duckdb.connect().query(select).write_parquet(str(path), compression="uncompressed")


class Skep:
    """One session, so that skep is as warm as the peers are. It keeps no decoded columns."""

    END = "-- end --"

    def __init__(self, program: Path, data: Path, scratch: str) -> None:
        settings = [
            "skep.threads=1",
            "skep.shortcuts.off=column-cache",
            "hive.cli.errors.ignore=true",
        ]
        settings += [f"hive.metastore.warehouse.dir={scratch}"]
        command = [str(program), "-S", *(word for s in settings for word in ("--hiveconf", s))]
        self._process = subprocess.Popen(
            command, stdin=PIPE, stdout=PIPE, stderr=STDOUT, text=True, errors="replace"
        )
        self._clock = ctypes.c_int()
        ctypes.CDLL(None).clock_getcpuclockid(self._process.pid, ctypes.byref(self._clock))
        columns = ", ".join(f"`{name}` {ty}" for name, (ty, _) in COLUMNS.items())
        location = str(data.parent).replace("\\", "\\\\").replace("'", "\\'")
        self.run(f"CREATE EXTERNAL TABLE sweep ({columns}) STORED AS PARQUET LOCATION '{location}'")

    def clock(self) -> float:
        return time.clock_gettime(self._clock.value)

    def run(self, statement: str) -> str:
        assert self._process.stdin and self._process.stdout
        print(f"{statement};\nSELECT '{self.END}';", file=self._process.stdin, flush=True)
        lines = itertools.takewhile(lambda line: line != f"{self.END}\n", self._process.stdout)
        output = "".join(lines)
        if "FAILED" in output or self._process.poll() is not None:
            raise RuntimeError(output)
        return output

    def close(self) -> None:
        self._process.communicate()

    def missing_from(self, named: str) -> list[str]:
        """The functions of which no name is in the text."""
        words = set(re.findall(r"\w+|[-+*/%&|^~!<=>]+", named.lower()))
        others = [name for name in self.run("SHOW FUNCTIONS").split() if name not in words]
        pages = (self.run(f"DESCRIBE FUNCTION EXTENDED `{name}`") for name in others)
        synonyms = ("".join(re.findall("Synonyms: (.*)", page)).split(", ") for page in pages)
        return [name for name, same in zip(others, synonyms, strict=True) if words.isdisjoint(same)]


def open_peers(data: Path) -> list[Callable[[str], object]]:
    quoted = "'" + str(data).replace("'", "''") + "'"
    duck, house = duckdb.connect(config={"threads": 1}), Session()
    duck.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    duck.execute(f"CREATE VIEW sweep AS FROM read_parquet({quoted})")
    house.query("SET max_threads = 1, session_timezone = 'UTC', use_query_condition_cache = 0")
    house.query("SET schema_inference_make_columns_nullable = 0")
    house.query(f"CREATE VIEW sweep AS SELECT * FROM file({quoted}, Parquet)")
    return [lambda sql: duck.execute(sql).fetchall(), house.query]


def seconds(run: Callable[[str], object], clock: Callable[[], float], sql: str, runs: int) -> float:
    def once() -> float:
        started = clock()
        run(sql)
        return clock() - started

    return min(once() for _ in range(runs))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", type=Path, required=True, help="the skep program")
    parser.add_argument("--data", type=Path, default=Path.home() / ".cache" / "skep-bench")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=1, help="the fastest counts")
    parser.add_argument("only", nargs="?", default="", help="a regular expression for some cases")
    options = parser.parse_args()
    data = options.data.resolve() / f"sweep-{options.rows}" / "rows.parquet"
    if not data.exists():
        generate(data, options.rows)

    cases, named = read_cases()
    ratios, failures = {}, []
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Skep(options.engine.resolve(), data, scratch)) as skep,
    ):
        failures += [f"{name} is not in sweep.txt" for name in skep.missing_from(named)]
        engines = [(skep.run, skep.clock), *((run, time.process_time) for run in open_peers(data))]
        print(f"{'ratio':>6}{'skep':>8}{'duckdb':>8}{'clickh.':>8}  nanoseconds for a row")
        for case in (case for case in cases if re.search(options.only, case.label)):
            try:
                times = [
                    seconds(run, clock, sql, options.runs) if sql else float("inf")
                    for (run, clock), sql in zip(engines, case.queries, strict=True)
                ]
            except (RuntimeError, duckdb.Error) as error:
                failures.append(f"{case.label}: {str(error).strip()[:200]}")
                continue
            ratios[case.label] = times[0] / min(times[1:])
            cells = "".join(f"{taken / options.rows * 1e9:8.1f}" for taken in times)
            print(
                f"{ratios[case.label]:6.2f}{cells}  {case.label}".replace("inf", "  -"), flush=True
            )

    if ratios:
        worst = sorted(ratios, key=ratios.__getitem__, reverse=True)
        print("\nThe worst:", *(f"{ratios[label]:6.2f}  {label}" for label in worst[:10]), sep="\n")
        print(
            f"\nsweep: {len(ratios)} cases, geomean ratio to fastest peer"
            f" {statistics.geometric_mean(ratios.values()):.2f} (goal {GOAL_MEAN}),"
            f" {sum(ratio > GOAL_WORST for ratio in ratios.values())} over {GOAL_WORST}"
        )
    for failure in failures:
        print("FAILED:", failure)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
