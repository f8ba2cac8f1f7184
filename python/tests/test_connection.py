"""Connecting, scripts, errors and warnings."""

import datetime
import pickle
import tomllib
from pathlib import Path

import pytest

import skep

ROOT = Path(__file__).resolve().parents[2]


def test_the_package_has_the_engine_s_version() -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert skep.__version__ == project["version"]


def test_the_readme_s_job(monkeypatch: pytest.MonkeyPatch) -> None:
    with monkeypatch.context() as patch:
        patch.chdir(ROOT)
        rows = skep.connect(ephemeral=True).run_script("testdata/star_join.hql").fetchall()
    assert [(region, n, str(revenue)) for region, n, revenue in rows[:2]] == [
        ("north", 177, "4099.25"),
        ("south", 147, "3542.00"),
    ]


def test_a_warehouse_lasts_and_an_ephemeral_one_does_not(tmp_path: Path) -> None:
    with skep.connect(tmp_path / "w") as db:
        db.sql("create database shop; create table shop.t as select 7 k")
    assert skep.connect("w", database="shop").sql("select k from t").fetchall() == [(7,)]
    with skep.connect(ephemeral=True) as db:
        db.sql("create table t as select 7 k")
        assert list((tmp_path / "tmp").iterdir())
    assert not list((tmp_path / "tmp").iterdir())
    with pytest.raises(skep.ProgrammingError, match="its own warehouse"):
        skep.connect("w", ephemeral=True)


def test_options(tmp_path: Path) -> None:
    (tmp_path / "data").mkdir()
    (tmp_path / "data/part").write_text("5\n")
    db = skep.connect(
        ephemeral=True,
        conf={"hive.groupby.position.alias": True},
        variables={"day": datetime.date(2024, 1, 31)},
        mounts={"/cluster/t": "data"},
        now="2020-02-29 12:00:00",
    )
    db.sql("create external table t (k int) location '/cluster/t'")
    rows = db.sql("select k, '${day}', current_date, count(*) from t group by 1").fetchall()
    assert rows == [(5, "2024-01-31", datetime.date(2020, 2, 29), 1)]
    with pytest.raises(skep.ProgrammingError, match="now='noon' is no time"):
        skep.connect(now="noon")
    with pytest.raises(skep.OperationalError, match="unknown setting skep.thread"):
        skep.connect(conf={"skep.thread": 1})


def test_the_command_s_init_files_run(tmp_path: Path) -> None:
    (tmp_path / ".skeprc").write_text("set hivevar:a=1;")
    (tmp_path / "own.hql").write_text("set hivevar:b=${a}2;")
    assert skep.connect(ephemeral=True, init="own.hql").sql("select ${b}").fetchall() == [(12,)]


def test_a_script_s_variables_end_with_it(tmp_path: Path) -> None:
    (tmp_path / "inner.hql").write_text("create table t as select '${day}' d, '${path}' p;")
    (tmp_path / "job.hql").write_text("select 0; source inner.hql; select * from t; use default;")
    db = skep.connect(ephemeral=True, variables={"day": "old"})
    assert db.run_script("job.hql", day="new", path="x").fetchall() == [("new", "x")]
    assert db.sql("select '${day}'").fetchall() == [("old",)]
    with pytest.raises(skep.ProgrammingError, match="is not set"):
        db.sql("select '${hivevar:path}'")


def test_a_command_s_lines_are_rows(db: skep.Connection) -> None:
    assert db.sql("set x=1").columns == []
    assert db.sql("set x").fetchall() == [("x=1",)]


def test_an_error_has_hive_s_code_and_the_place(db: skep.Connection, tmp_path: Path) -> None:
    (tmp_path / "job.hql").write_text(
        "select 1;\nselect *\n  from nowhere;\ncreate table t (k int)"
    )
    with pytest.raises(skep.ProgrammingError) as raised:
        db.run_script("job.hql")
    for error in [raised.value, pickle.loads(pickle.dumps(raised.value))]:
        assert (error.code, error.sqlstate) == (10001, "42S02")
        assert (error.script, error.line, error.column) == ("job.hql", 3, 8)
        assert error.message == "Table not found 'nowhere' in default"
        assert "^^^^^^^" in str(error)
    assert db.sql("show tables").fetchall() == []


@pytest.mark.parametrize(
    ("statement", "kind"),
    [
        ("selec 1", skep.ProgrammingError),
        ("select assert_true(false)", skep.OperationalError),
        ("select st_area(1)", skep.NotSupportedError),
        ("select cast('2020-01-01' as date) + interval 9000 years", skep.DataError),
    ],
)
def test_kinds_of_error(db: skep.Connection, statement: str, kind: type[Exception]) -> None:
    with pytest.raises(kind):
        db.sql(statement).fetchall()
    assert db.sql("select 1").fetchall() == [(1,)]


def test_a_result_that_failed_does_not_look_complete(db: skep.Connection) -> None:
    db.sql("set skep.threads=1")
    numbers = "(select posexplode(split(space(99999), ' '))) x"
    result = db.sql(f"select assert_true(pos < 90000) from {numbers}")
    with pytest.raises(skep.OperationalError):
        result.fetchall()
    with pytest.raises(skep.ProgrammingError, match="has failed"):
        result.fetchall()


def test_warnings_point_at_the_caller(db: skep.Connection) -> None:
    with pytest.warns(skep.Warning, match="stays as typed") as caught:
        db.sql("select '${unset}'").fetchall()
    assert caught[0].filename == __file__
    with pytest.warns(skep.Warning, match="nowhere"):
        result = db.sql("set hive.cli.errors.ignore=true; select * from nowhere; select 2")
    assert result.fetchall() == [(2,)]


def test_a_closed_connection_refuses(db: skep.Connection) -> None:
    result = db.sql("select 1")
    db.close()
    db.close()
    for call in [lambda: db.sql("select 1"), db.cursor, db.commit, result.fetchall]:
        with pytest.raises(skep.InterfaceError, match="closed"):
            call()


@pytest.mark.parametrize("properties", ["", "tblproperties ('transactional' = 'true')"])
def test_partitions_that_differ_in_case_stay_apart(db: skep.Connection, properties: str) -> None:
    """It tells only on a disk that ignores case, as the Macs that build a release have."""
    db.sql(f"""
        set hive.exec.dynamic.partition.mode=nonstrict;
        create table t (n int) partitioned by (k string, j string) stored as orc {properties};
        insert into t partition (k, j) values (1, 'a', 'x'), (2, 'A', 'x'), (3, 'A', 'X');
        insert into t partition (k = 'b', j = 'x') values (4);
        alter table t add partition (k = 'B', j = 'x');
        insert overwrite table t partition (k = 'B', j = 'x') values (5);
        insert overwrite table t partition (k = 'a', j = 'X') values (6);
        alter table t partition (k = 'B', j = 'x') rename to partition (k = 'b', j = 'X');
        alter table t drop partition (k = 'A', j = 'x');
        msck repair table t;
    """)
    rows = db.sql("select concat(n, k, j) from t order by 1").fetchall()
    assert [text for (text,) in rows] == ["1ax", "3AX", "4bx", "5bX", "6aX"]


def test_a_program_s_lines_and_status(db: skep.Connection) -> None:
    assert db.sql("!seq 1000").fetchall() == [(str(n),) for n in range(1, 1001)]
    with pytest.raises(skep.OperationalError, match="false failed with exit status: 1"):
        db.sql("!false")
