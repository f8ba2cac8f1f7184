"""Rows on their way out."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

import duckdb
import polars
import pyarrow as pa
import pytest

import skep

NUMBERS = "(select posexplode(split(space(9999), ' '))) x"

VALUES = [
    ("1Y", pa.int8(), 1),
    ("cast(1.5 as float)", pa.float32(), 1.5),
    ("cast(-1.5 as decimal(9,2))", pa.decimal128(9, 2), Decimal("-1.50")),
    ("cast(1.5 as decimal(38,2))", pa.decimal128(38, 2), Decimal("1.50")),
    ("'longer than twelve bytes é'", pa.string(), "longer than twelve bytes é"),
    ("string(unhex('61ff'))", pa.string(), "a\ufffd"),
    ("cast('é' as char(3))", pa.string(), "é  "),
    ("unhex('00ff')", pa.binary(), b"\0\xff"),
    ("date '1969-12-31'", pa.date32(), date(1969, 12, 31)),
    (
        "timestamp '9999-12-31 01:02:03.5'",
        pa.timestamp("us"),
        datetime(9999, 12, 31, 1, 2, 3, 500000),
    ),
    (
        "timestamplocaltz '1900-01-01 02:00:00 +02:00'",
        pa.timestamp("us", "UTC"),
        datetime(1900, 1, 1, tzinfo=UTC),
    ),
    ("-interval '1.5' second", pa.duration("us"), timedelta(seconds=-1.5)),
    ("interval '1-6' year to month", pa.string(), "1-6"),
    ("array('a', null)", pa.list_(pa.string()), ["a", None]),
    ("map('a', array(1))", pa.map_(pa.string(), pa.list_(pa.int32())), {"a": [1]}),
    (
        "named_struct('d', date '2024-01-31')",
        pa.struct({"d": pa.date32()}),
        {"d": date(2024, 1, 31)},
    ),
]


@pytest.mark.parametrize(("sql", "arrow_type", "value"), VALUES)
def test_each_type(db: skep.Connection, sql: str, arrow_type: Any, value: object) -> None:
    query = f"select if(pos = 1, null, {sql}) v from {NUMBERS} limit 3"
    assert db.sql(query).fetchall() == [(value,), (None,), (value,)]
    table = db.sql(query).to_arrow()
    table.validate(full=True)
    assert table["v"].type == arrow_type
    for read in [table, pa.table(db.sql(query))]:
        assert [row["v"] for row in read.to_pylist(maps_as_pydicts="strict")] == [
            value,
            None,
            value,
        ]
    assert list(db.sql(query).to_pandas()["v"].isna()) == [False, True, False]
    assert db.sql(query).to_polars()["v"].is_null().to_list() == [False, True, False]


def test_odd_values(db: skep.Connection) -> None:
    assert db.sql("select create_union(1, 1, 'a'), null").fetchall() == [({1: "a"}, None)]
    assert db.sql("select null n, map() m").to_arrow().to_pylist() == [{"n": None, "m": []}]
    assert db.sql("select 1 k, 2 k, 3 k_1").to_polars().row(0) == (1, 2, 3)
    assert db.sql("select 'a' s limit 0").to_arrow().schema == pa.schema({"s": pa.string()})


def test_no_nanosecond_is_lost(db: skep.Connection) -> None:
    def query(first: str) -> str:
        last = "timestamp '1970-01-01 00:00:00.000000001'"
        return f"select if(pos < 9999, timestamp '{first} 00:00:00', {last}) t from {NUMBERS}"

    counts = db.sql(query("1970-01-02")).to_arrow()["t"].cast(pa.int64())
    assert (counts[0].as_py(), counts[-1].as_py()) == (86400 * 10**9, 1)
    assert db.sql(query("1970-01-02")).to_reader(nanoseconds=True).read_all().num_rows == 10000
    with pytest.raises(pa.ArrowInvalid, match="column t, a time has nanoseconds"):
        pa.table(db.sql(query("1970-01-02")))
    with pytest.raises(skep.DataError, match="column t, a time is beyond"):
        db.sql(query("9999-01-02")).to_arrow()


def test_pandas_keeps_every_digit_beside_a_null(db: skep.Connection) -> None:
    big = 2**62 + 1
    query = (
        "select * from (values (?, 1, true, array(?, null)), (null, 2, null, null)) v (a, b, c, d)"
    )
    frame = db.sql(query, [big, big]).to_pandas()
    assert [str(kind) for kind in frame.dtypes] == ["Int64", "int32", "boolean", "object"]
    assert (int(frame["a"][0]), list(frame["d"][0])) == (big, [big, None])


def test_rows_are_read_once_in_any_mix(db: skep.Connection) -> None:
    result = db.sql(f"select pos from {NUMBERS}")
    assert result.fetchone() == (0,)
    assert result.fetchmany(5000)[-1] == (5000,)
    assert result.to_arrow()["pos"].to_pylist() == list(range(5001, 10000))
    assert result.fetchall() == []
    for again in [result.to_pandas, result.__arrow_c_stream__]:
        with pytest.raises(skep.ProgrammingError, match="has been read"):
            again()


@pytest.mark.filterwarnings("ignore::skep.Warning")
def test_a_result_streams_and_outlives_its_variables() -> None:
    query = f"select x.pos from {NUMBERS}, {NUMBERS}2, {NUMBERS}3"
    reader = skep.connect(ephemeral=True).sql(query).to_reader()
    assert sum(reader.read_next_batch().num_rows for _ in range(500)) >= 500


def test_other_libraries_read_the_stream(db: skep.Connection) -> None:
    query = f"select pos, string(pos) s from {NUMBERS}"
    assert polars.DataFrame(db.sql(query))["pos"].sum() == 49995000
    other = duckdb.connect()
    other.register("result", db.sql(query))
    assert other.sql("select sum(pos), max(s) from result").fetchall() == [(49995000, "9999")]


def test_showing_a_result_takes_no_rows(db: skep.Connection) -> None:
    result = db.sql("select '<b>\\n' as `<i>`, null n")
    assert repr(result) == "<i>     n\nstring  void\n<b>\\n   NULL\n(1 row)"
    assert "<th>&lt;i&gt;</th>" in result._repr_html_()
    assert "<td>&lt;b&gt;\\n</td>" in result._repr_html_()
    assert result.fetchall() == [("<b>\n", None)]
    assert repr(result).endswith("(0 rows left to read)")
    assert repr(db.sql(f"select pos from {NUMBERS}")).endswith("19\n(the first 20 rows)")
    assert repr(db.sql("create table t as select 1")) == "(1 row written)"
