"""dbt and Airflow."""

import json
import subprocess
from collections.abc import Callable

import servers
from servers import rows

PROJECT = {
    "dbt_project.yml": "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}\n",
    "seeds/orders.csv": "id,customer,amount,dt\n1,ann,2.5,a\n2,o'neil,4,a\n3,ann,1,b\n",
    "models/paid.sql": "select * from {{ ref('orders') }} where amount > 0",
    "models/totals.sql": """{{ config(materialized='table', file_format='parquet') }}
        select customer, sum(amount) as total from {{ ref('paid') }} group by customer""",
    "models/daily.sql": """{{ config(materialized='incremental', partition_by=['dt'],
        incremental_strategy='insert_overwrite',
        pre_hook='set hive.exec.dynamic.partition.mode=nonstrict') }}
        select count(*) * {{ var('times', 1) }} as n, dt from {{ ref('paid') }}
        {% if is_incremental() %} where dt = 'b' {% endif %} group by dt""",
    "models/schema.yml": """models:
  - name: totals
    columns:
      - {name: customer, data_tests: [unique, not_null]}
""",
}


def dbt_project(server, files: dict[str, str]) -> Callable[..., None]:
    """Writes a project, and gives what runs dbt on it."""
    # The adapter also asks for `kerberos`, which needs Kerberos's headers and is not used here.
    needs = "dbt-core~=1.11.0 impyla==0.22 sqlparams python-decouple"
    programs = servers.python_with("dbt", needs, "--no-deps dbt-hive==1.11.2")
    target = {
        "type": "hive",
        "host": "127.0.0.1",
        "port": server.port,
        "schema": "shop",
        "threads": 2,
    }
    target |= {"auth_type": "ldap", "user": "ann", "password": server.password}
    target |= {"use_http_transport": False, "use_ssl": False}
    profiles = json.dumps({"shop": {"target": "test", "outputs": {"test": target}}})
    for name, text in {**files, "profiles.yml": profiles}.items():
        (server.home / name).parent.mkdir(exist_ok=True)
        (server.home / name).write_text(text)
    variables = servers.environment(server.home) | {"DO_NOT_TRACK": "1"}

    def dbt(*words: str) -> None:
        command = [programs / "dbt", *words, "--no-version-check"]
        run = subprocess.run(
            command, cwd=server.home, env=variables, capture_output=True, text=True, check=False
        )
        assert run.returncode == 0, run.stdout + run.stderr

    return dbt


def test_dbt(server):
    dbt = dbt_project(server, PROJECT)
    dbt("build")
    dbt("build", "--vars", "{times: 10}")
    dbt("docs", "generate")
    connection = server.connect(database="shop")
    assert rows(connection, "SELECT * FROM totals ORDER BY customer") == [
        ("ann", 3.5),
        ("o'neil", 4),
    ]
    assert rows(connection, "SELECT * FROM daily ORDER BY dt") == [(2, "a"), (10, "b")]
    nodes = json.loads((server.home / "target/catalog.json").read_text())["nodes"]
    assert list(nodes["model.shop.totals"]["columns"]) == ["customer", "total"]
    assert nodes["model.shop.paid"]["metadata"]["type"] == "view"


CHANGING_PROJECT = {
    "dbt_project.yml": PROJECT["dbt_project.yml"],
    "models/latest.sql": """{{ config(materialized='incremental', incremental_strategy='merge',
        unique_key='id', file_format='orc', tbl_properties={'transactional': 'true'}) }}
        select id, city from shop.customers""",
    # The adapter's own materialization demands Delta Lake, whatever the server. So dbt's is used,
    # with the adapter's staging view and its MERGE.
    "macros/snapshot.sql": """{% materialization snapshot, adapter='hive' %}
        {{ return(dbt.materialization_snapshot_default()) }}{% endmaterialization %}
        {% macro hive__get_or_create_relation(database, schema, identifier, type) %}
        {{ return(dbt.default__get_or_create_relation(none, schema, identifier, type)) }}
        {% endmacro %}
        {% macro build_snapshot_staging_table(strategy, sql, target_relation) %}
        {{ return(hive_build_snapshot_staging_table(strategy, sql, target_relation)) }}
        {% endmacro %}""",
    "snapshots/history.sql": """{% snapshot history %}
        {{ config(unique_key='id', strategy='timestamp', updated_at='seen', file_format='orc',
            tbl_properties={'transactional': 'true'}) }}
        select * from shop.customers {% endsnapshot %}""",
    "snapshots/checked.sql": """{% snapshot checked %}
        {{ config(unique_key='id', strategy='check', check_cols=['city'], hard_deletes='invalidate',
            pre_hook='set hive.resultset.use.unique.column.names=false',
            file_format='orc', tbl_properties={'transactional': 'true'}) }}
        select id, city from shop.customers {% endsnapshot %}""",
}


def test_dbt_merges_and_takes_snapshots(server):
    dbt, connection = dbt_project(server, CHANGING_PROJECT), server.connect()
    cursor = connection.cursor()
    cursor.execute("CREATE DATABASE shop")
    cursor.execute("CREATE TABLE shop.customers (id INT, city STRING, seen TIMESTAMP)")
    for customers in (
        "(1, 'Oslo', '2024-01-01'), (2, 'Rome', '2024-01-01'), (3, 'Bern', '2024-01-01')",
        "(1, 'Oslo', '2024-01-01'), (2, 'Pisa', '2024-02-01'), (4, 'Graz', '2024-02-01')",
    ):
        cursor.execute(f"INSERT OVERWRITE TABLE shop.customers VALUES {customers}")
        dbt("build")
    latest = rows(connection, "SELECT * FROM shop.latest ORDER BY id")
    assert latest == [(1, "Oslo"), (2, "Pisa"), (3, "Bern"), (4, "Graz")]
    history = "SELECT id, city, month(dbt_valid_from), month(dbt_valid_to) FROM shop.history"
    assert rows(connection, f"{history} ORDER BY 1, 3") == [
        (1, "Oslo", 1, None),
        (2, "Rome", 1, 2),
        (2, "Pisa", 2, None),
        (3, "Bern", 1, None),
        (4, "Graz", 2, None),
    ]
    ended = "SELECT city FROM shop.checked WHERE dbt_valid_to IS NOT NULL ORDER BY city"
    assert rows(connection, ended) == [("Bern",), ("Rome",)]


HOOK = """
from airflow.providers.apache.hive.hooks.hive import HiveServer2Hook
hook = HiveServer2Hook()
hook.run(["CREATE TABLE t (n INT, s STRING)", "INSERT INTO t VALUES (1, 'a'), (2, NULL)"])
assert hook.get_records("SELECT * FROM t ORDER BY n") == [(1, "a"), (2, None)]
assert hook.get_df("SELECT n FROM t ORDER BY n")["n"].tolist() == [1, 2]
hook.to_csv("SELECT n, '${hiveconf:day}' AS d FROM t ORDER BY n", "out.csv", hive_conf={"day": "x"})
"""


def test_airflow(server):
    programs = servers.python_with("airflow", "apache-airflow-providers-apache-hive==9.7.1")
    connection = {
        "conn_type": "hiveserver2",
        "host": "127.0.0.1",
        "port": server.port,
        "schema": "default",
    }
    connection |= {
        "login": "ann",
        "password": server.password,
        "extra": {"auth_mechanism": "CUSTOM"},
    }
    variables = servers.environment(server.home) | {
        "AIRFLOW_CONN_HIVESERVER2_DEFAULT": json.dumps(connection)
    }
    subprocess.run([programs / "python", "-c", HOOK], cwd=server.home, env=variables, check=True)
    assert (server.home / "out.csv").read_text() == "n,d\n1,x\n2,x\n"
