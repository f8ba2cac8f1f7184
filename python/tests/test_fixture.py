"""The pytest plugin."""

from pathlib import Path

import pandas
import pytest

import skep
from skep.testing import Sandbox


def test_the_manual_s_example(pytester: pytest.Pytester) -> None:
    page = (Path(__file__).resolve().parents[2] / "docs/python.md").read_text()

    def block(start: str) -> str:
        return start + page.split("\n" + start)[1].split("```")[0]

    jobs = pytester.mkdir("jobs")
    (jobs / "daily.hql").write_text(block("-- daily.hql"))
    test = block("# test_daily.py")
    (jobs / "test_daily.py").write_text(test)
    (jobs / "test_wrong.py").write_text(test.replace('("home", 7)', '("home", 8)'))
    ran = pytester.runpytest_subprocess()
    ran.assert_outcomes(passed=1, failed=1)
    ran.stdout.fnmatch_lines(["E*page    total", "E*+  'home'  7", "E*-  'home'  8"])


@pytest.mark.skep(now="2024-01-31", variables={"a": 1})
def test_a_marker_gives_options(skep_db: Sandbox) -> None:
    skep_db.expect("select current_date, ${a}", [("2024-01-31", 1)])


def test_given_rows_take_the_table_s_types(skep_db: Sandbox) -> None:
    skep_db.sql(
        "create table t (price decimal(5,2), s struct<a:int,b:array<string>>) partitioned by (day date)"
    )
    skep_db.given("t", [(1.1, {"a": 1, "b": ["x"]}, "2024-01-31"), ("2", None, "2024-02-01")])
    skep_db.given("t", [{"Day": "2024-02-02"}])
    skep_db.given("t", pandas.DataFrame({"day": ["2024-02-03"], "price": [3]}))
    skep_db.expect(
        "t",
        [
            (3, None, "2024-02-03"),
            (None, None, "2024-02-02"),
            ("2.0", None, "2024-02-01"),
            (1.1, {"a": 1, "b": ["x"]}, "2024-01-31"),
        ],
    )


def test_given_makes_what_is_missing(skep_db: Sandbox) -> None:
    skep_db.given("raw.a", [{"k": 1, "x": 0.1}, {"k": 2}])
    skep_db.given("b", [], columns="k int")
    skep_db.given("c", pandas.DataFrame({"k": [1]}))
    skep_db.expect("select x + 0.2 y, k from raw.a", [{"y": 0.3}, {"y": None}])
    skep_db.expect("b", [])
    skep_db.expect(skep_db.sql("select * from c"), [(1,)])
    with pytest.raises(skep.ProgrammingError, match="give its columns"):
        skep_db.given("d", [(1,)])
    with pytest.raises(skep.ProgrammingError, match="no column j"):
        skep_db.given("b", [{"j": 1}])


def test_repeats_and_order_count(skep_db: Sandbox) -> None:
    query = "select explode(array(1, 1, 2))"
    skep_db.expect(query, [(2,), (1,), (1,)])
    with pytest.raises(AssertionError, match=r"1 missing \(-\), 1 unexpected \(\+\), 2 as"):
        skep_db.expect(query, [(2,), (2,), (1,)])
    with pytest.raises(AssertionError, match="another order, first at row 2"):
        skep_db.expect(query, [(1,), (2,), (1,)], ordered=True)
    with pytest.raises(AssertionError, match="3 unexpected"):
        skep_db.expect(query, [])
