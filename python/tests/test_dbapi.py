"""Cursors, and parameters."""

import math
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import numpy
import pandas
import pytest

import skep


def test_a_cursor(db: skep.Connection) -> None:
    cursor = db.cursor()
    cursor.execute("create table t (k int, price decimal(5,2), s varchar(3))")
    assert (cursor.description, cursor.rowcount) == (None, -1)
    with pytest.raises(skep.ProgrammingError, match="no result"):
        cursor.fetchone()
    cursor.executemany("insert into t values (?, ?, ?)", [(k, k / 2, None) for k in range(6)])
    assert cursor.rowcount == 6
    cursor.execute("select * from t where k > ? order by k", [0])
    assert cursor.description == [
        ("k", skep.NUMBER, None, None, None, None, True),
        ("price", "decimal(5,2)", None, None, 5, 2, True),
        ("s", skep.STRING, None, None, None, None, True),
    ]
    assert cursor.fetchone() == (1, Decimal("0.50"), None)
    assert [len(cursor.fetchmany()), len(cursor.fetchmany(2)), len(list(cursor))] == [1, 2, 1]
    assert (cursor.fetchone(), cursor.fetchall()) == (None, [])
    cursor.close()
    with pytest.raises(skep.InterfaceError):
        cursor.execute("select 1")
    with pytest.raises(skep.NotSupportedError):
        db.rollback()


def test_executemany_writes_all_rows_or_none(db: skep.Connection) -> None:
    cursor = db.cursor().execute("create table t (k int not null enforced)")
    with pytest.raises(skep.OperationalError):
        cursor.executemany("insert into t values (?)", [(1,), (None,)])
    with pytest.raises(skep.ProgrammingError, match="row 2 has 2"):
        cursor.executemany("insert into t values (?)", [(1,), (2, 3), ()])
    assert cursor.executemany("insert into t values (?)", []).rowcount == -1
    assert cursor.executemany("insert into t select ? + 1", [(1,), (2,)]).rowcount == 2
    assert db.sql("select k from t order by k").fetchall() == [(2,), (3,)]


def test_no_row_of_executemany_changes_another(db: skep.Connection) -> None:
    cursor = db.cursor().execute(
        "create table t (k bigint, s string) stored as orc tblproperties ('transactional'='true')"
    )
    cursor.executemany("insert into t values (?, ?)", [(2**62 + 1, 1), (2.0, 1.5), (3, None)])
    cursor.executemany("update t set s = ? where k = ?", [("x", 3)])
    assert sorted(db.sql("select * from t")) == [(2, "1.5"), (3, "x"), (2**62 + 1, "1")]


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        (None, "void"),
        (True, "boolean"),
        (-(2**31), "int"),
        (-(2**63), "bigint"),
        (10**30, "decimal(31,0)"),
        (0.1, "double"),
        (-math.inf, "double"),
        (Decimal("-12.5"), "decimal(3,1)"),
        (Decimal("1E+3"), "decimal(4,0)"),
        ("'; drop table t; -- \\ \0 ${env:HOME} ? é", "string"),
        ("", "string"),
        (b"\x00\xff", "binary"),
        (b"", "binary"),
        (date(1, 1, 1), "date"),
        (datetime(9999, 12, 31, 23, 59, 59, 999999), "timestamp"),
        (
            datetime(2024, 1, 1, tzinfo=timezone(timedelta(hours=5))),
            "timestamp with local time zone",
        ),
        (timedelta(days=-2, microseconds=5), "interval_day_time"),
        ([1, None], "array<int>"),
        ({"a": [1.5]}, "map<string,array<double>>"),
    ],
)
def test_a_parameter_comes_back(db: skep.Connection, value: object, kind: str) -> None:
    result = db.sql("select ?", [value])
    assert (result.types, result.fetchall()) == ([kind], [(value,)])


def test_parameters_of_numpy_and_pandas(db: skep.Connection) -> None:
    values = [numpy.int8(3), numpy.True_, numpy.datetime64("2024-01-31"), pandas.NaT, pandas.NA]
    assert db.sql("select ?, ?, ?, ?, ?", values).fetchone() == (
        (3, True, date(2024, 1, 31), None, None)
    )
    moment = "2024-01-31 00:00:00.000000001"
    assert db.sql("select string(?)", [pandas.Timestamp(moment)]).fetchone() == (moment,)


def test_a_parameter_stands_wherever_a_constant_can(db: skep.Connection) -> None:
    db.sql("create table t (k int comment ?) partitioned by (day string)", ["it's"])
    db.sql("insert into t partition (day = ?) values (?), (1 -?)", ["a'b", 1, -1])
    query = "select k, day, '?', date '2024-01-01' + interval ? day from t /* ? */ order by k limit ?, ?"
    assert db.sql(query, [2, 1, 5]).fetchall() == [(2, "a'b", "?", datetime(2024, 1, 3))]


@pytest.mark.parametrize(
    ("statement", "parameters", "message"),
    [
        ("select ?, ?", [1], "takes 2 parameter"),
        ("select 1", [1], "is given 1"),
        ("select ?", None, "is given 0"),
        ("select ?", "a", "not a str"),
        ("select ?", {"a": 1}, "not a dict"),
        ("select ?", [object()], "cannot be a object"),
        ("select 1 limit ?", [-1], "whole number"),
        ("select ?; select 2", [1], "single SQL statement"),
        ("set a=?", [1], "single SQL statement"),
        ("create view v as select ?", [1], "cannot hold a parameter"),
        ("select 1; select ?", None, "unexpected character"),
    ],
)
def test_wrong_parameters(
    db: skep.Connection, statement: str, parameters: list[object], message: str
) -> None:
    with pytest.raises(skep.ProgrammingError, match=message):
        db.sql(statement, parameters)
