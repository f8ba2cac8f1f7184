"""The workloads: a directory of `.hql` files each, and the data they run on."""

from __future__ import annotations

import re
from pathlib import Path

import sqlglot
from sqlglot import exp

from . import data
from .model import Query, Table, Workload

ROOT = Path(__file__).resolve().parent.parent
NAMES = ("startup", "mapjoin", "adlog", "events", "rides", "tpch", "tpcds")
TPC = ("tpch", "tpcds")


def load(name: str, cache: Path, scale: float, tpc_queries: Path | None) -> Workload:
    """Reads the workload's queries, and generates its data if the cache lacks it."""
    folder = (tpc_queries if tpc_queries and name in TPC else ROOT) / name
    suite = "tpcds" if name == "mapjoin" else name
    if suite == "startup":
        return Workload(name, _queries(folder, [], {}), None, {}, whole_process=True)
    own = {"adlog": data.adlog, "events": data.events, "rides": data.rides}
    tables = own[suite](cache, scale) if suite in own else data.tpc(cache, suite, scale)
    hivevars = {"data": str(tables[0].path.parent)}
    if suite == "tpch":
        hivevars["q11_fraction"] = f"{0.0001 / scale:.10f}".rstrip("0")
    return Workload(name, _queries(folder, tables, hivevars), ROOT / suite / "setup", hivevars)


def _queries(folder: Path, tables: list[Table], hivevars: dict[str, str]) -> tuple[Query, ...]:
    return tuple(_query(path, tables, hivevars) for path in sorted(folder.glob("*.hql")))


def _query(path: Path, tables: list[Table], hivevars: dict[str, str]) -> Query:
    text = re.sub(r"\$\{hivevar:(\w+)\}", lambda match: hivevars[match[1]], path.read_text())
    # sqlglot takes the `days` of Hive's `date + 14 days` for an alias.
    text = re.sub(r"([+-])\s*(\d+) days", r"\1 interval '\2' day", text)
    hiveql = re.sub(r"^--.*$", "", text, flags=re.MULTILINE)
    statement = [parsed for parsed in sqlglot.parse(hiveql, read="hive") if parsed][-1]
    writes = isinstance(statement, exp.Insert)
    select = statement.expression if writes else statement
    named = {table.name.lower() for table in select.find_all(exp.Table)}
    return Query(
        name=path.stem,
        path=path,
        select=select,
        tables=tuple(table for table in tables if table.name in named),
        ordered=select.args.get("order") is not None,
        writes=writes,
        peer_sql=dict(re.findall(r"^-- (duckdb|datafusion|clickhouse): (.*)$", text, re.MULTILINE)),
    )
