"""PyHive, SQLAlchemy, pandas and impyla."""

from datetime import date, datetime
from decimal import Decimal

import impala.dbapi
import pandas as pd
import pytest
import sqlalchemy as sa
from impala.error import HiveServer2Error
from servers import rows

SETUP = [
    """CREATE TABLE sales (id BIGINT, price DECIMAL(9,2), note STRING, at_time TIMESTAMP, paid BOOLEAN)
    PARTITIONED BY (dt DATE) STORED AS PARQUET""",
    """INSERT INTO sales PARTITION (dt='2024-01-31')
    VALUES (1, 2.5, 'größe', '2024-01-31 10:00:00.25', true), (2, NULL, NULL, NULL, NULL)""",
]
NOON = datetime.fromisoformat("2024-01-31 10:00:00.25")


def test_sqlalchemy_reflects_and_pandas_reads_and_writes(server):
    rows(server.connect(), *SETUP)
    engine = sa.create_engine(
        f"hive://ann:{server.password}@127.0.0.1:{server.port}/default?auth=CUSTOM"
    )
    inspector = sa.inspect(engine)
    assert (inspector.get_schema_names(), inspector.get_table_names()) == (["default"], ["sales"])
    assert inspector.has_table("sales") and not inspector.has_table("absent")
    assert not inspector.has_table("absent", "default")
    assert inspector.get_indexes("sales")[0]["column_names"] == ["dt"]
    sales = sa.Table("sales", sa.MetaData(), autoload_with=engine)
    with engine.connect() as connection:
        found = connection.execute(sa.select(sales).where(sales.c.id < 2)).all()
    assert found == [(1, Decimal("2.50"), "größe", NOON, True, date(2024, 1, 31))]

    frame = pd.DataFrame({"n": [1, 2], "word": ["it's", "a\\b"], "x": [0.5, None]})
    frame.to_sql("frame", engine, index=False, method="multi")
    pd.testing.assert_frame_equal(
        pd.read_sql("SELECT n, word, x FROM frame ORDER BY n", engine), frame
    )


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({}, {"auth_mechanism": "PLAIN"}),
        ({}, {"auth_mechanism": "PLAIN", "use_http_transport": True, "http_path": "cliservice"}),
        ({"hive.server2.authentication": "NOSASL"}, {}),
    ],
    ids=["sasl", "http", "bare"],
)
def test_impyla(start, settings, options):
    server = start(settings)
    login = {"user": "ann", "password": server.password} if options else {}
    cursor = impala.dbapi.connect("127.0.0.1", server.port, **login, **options).cursor()
    for statement in SETUP:
        cursor.execute(statement)
    cursor.execute("SELECT * FROM sales ORDER BY id")
    day = date(2024, 1, 31)
    assert cursor.fetchall() == [
        (1, Decimal("2.50"), "größe", NOON, True, day),
        (2, *[None] * 4, day),
    ]
    assert cursor.description[1] == ("sales.price", "DECIMAL", None, None, 9, 2, None)
    assert cursor.database_exists("default") and cursor.table_exists("sales")
    assert cursor.get_table_schema("sales")[:2] == [("id", "BIGINT"), ("price", "DECIMAL")]
    cursor.execute("DESCRIBE sales")
    assert cursor.fetchone() == ("id", "bigint", "")
    with pytest.raises(HiveServer2Error, match="Table not found"):
        cursor.execute("SELECT * FROM absent")
    cursor.close()
