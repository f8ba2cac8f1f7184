"""Python functions in statements."""

import itertools
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import skep


def test_on_batches_in_every_place(db: skep.Connection) -> None:
    db.register("t", pa.table({"n": range(100_000)}))
    db.create_function("Last_Bits", lambda n, mask: pc.bit_wise_and(n, mask), ["bigint"] * 2, "int")
    query = (
        "select last_bits(n, 1), count(*) from t where last_bits(n, 3) > 0 group by last_bits(n, 1)"
    )
    assert sorted(db.sql(query)) == [(0, 25_000), (1, 50_000)]
    db.sql("create table u as select last_bits(7, 2) k, last_bits(null, 2) j")
    assert db.sql("select * from u").fetchall() == [(2, None)]
    assert ("last_bits",) in db.sql("show functions").fetchall()
    with pytest.raises(skep.ProgrammingError, match="unknown function"):
        skep.connect(ephemeral=True).sql("select last_bits(1, 1)")


def test_in_place_of_a_java_class(db: skep.Connection) -> None:
    db.sql("create temporary function mask_it as 'com.shop.udf.Mask'")
    db.sql("create function hide as 'com.shop.udf.Mask'")
    with pytest.raises(skep.NotSupportedError):
        db.sql("select mask_it('abc')")
    db.create_function(
        "com.shop.udf.Mask", lambda s: s[0] + "*", ["string"], "string", vectorized=False
    )
    assert db.sql("select mask_it('abc'), default.hide(12)").fetchall() == [("a*", "1*")]


@pytest.mark.parametrize(
    ("kind", "value"),
    [("decimal(5,2)", Decimal("1.25")), ("date", date(2024, 1, 31)), ("map<string,int>", {"a": 1})],
)
def test_types_go_both_ways(db: skep.Connection, kind: str, value: object) -> None:
    db.create_function("same", lambda array: array, None, kind)
    db.create_function("each", lambda one: one, [kind], kind, vectorized=False)
    assert db.sql("select same(?), each(?), each(null)", [value] * 2).fetchone() == (
        value,
        value,
        None,
    )


def test_a_volatile_one_is_called_for_each_row(db: skep.Connection) -> None:
    counter = itertools.count()
    db.create_function(
        "tick", lambda rows: [next(counter) for _ in range(rows)], [], "int", volatile=True
    )
    assert sorted(db.sql("select tick() from (select explode(array(1, 1, 1))) t")) == [
        (0,),
        (1,),
        (2,),
    ]


def test_no_result_is_kept_for_a_later_statement(db: skep.Connection) -> None:
    stores = str(Path(__file__).resolve().parents[2] / "testdata/stores/stores.tsv.gz")
    step = [0]
    db.create_function("moved", lambda k: pc.add(k, step[0]), ["bigint"], "bigint")
    query = "select /*+ mapjoin(b) */ count(*) from ? a join ? b on a.store_id = moved(b.store_id)"
    assert db.sql(query, [stores] * 2).fetchall() != [(0,)]
    step[0] = 10**6
    assert db.sql(query, [stores] * 2).fetchall() == [(0,)]


def test_no_materialized_view_answers_for_it(db: skep.Connection) -> None:
    db.sql("create table t stored as orc tblproperties ('transactional'='true') as select 1 k")
    db.create_function("f", lambda k: k, ["int"], "int")
    db.sql("create materialized view v as select f(k) j, count(*) n from t group by f(k)")
    db.create_function("f", pc.negate, ["int"], "int")
    assert db.sql("select f(k), count(*) from t group by f(k)").fetchall() == [(-1, 1)]


@pytest.mark.parametrize("start", ["", "select 1; "])
def test_an_exception_is_the_failure_s_cause(db: skep.Connection, start: str) -> None:
    db.sql("create table t as select 1 k")
    db.create_function("broken", lambda k: 1 // 0, ["int"], "int")
    with pytest.raises(skep.OperationalError, match="broken failed: ZeroDivisionError") as raised:
        db.sql(start + "insert overwrite table t select broken(k) from t")
    assert isinstance(raised.value.__cause__, ZeroDivisionError)
    assert db.sql("select k from t").fetchall() == [(1,)]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda k: [1, 2], "2 values for 1 rows"),
        (lambda k: [1.5], "truncated"),
        (lambda k: [2**40], "not in range"),
        (lambda k: None, "gave a NoneType"),
        (lambda k: skep.connect(), "cannot use skep"),
    ],
)
def test_a_wrong_result(db: skep.Connection, function: Callable[[Any], Any], message: str) -> None:
    db.create_function("f", function, ["int"], "int")
    with pytest.raises(skep.OperationalError, match=message):
        db.sql("select f(1)")


def test_a_wrong_definition_or_call(db: skep.Connection) -> None:
    with pytest.raises(skep.ProgrammingError, match="built in"):
        db.create_function("SUM", abs, ["int"], "int")
    with pytest.raises(skep.ProgrammingError, match="'number' is not a type"):
        db.create_function("f", abs, ["number"], "int")
    db.create_function("f", abs, ["int"], "int")
    with pytest.raises(skep.ProgrammingError, match=r"f takes \(int\), not \(string\)"):
        db.sql("select f('a')")
