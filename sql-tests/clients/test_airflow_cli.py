"""Airflow's HiveCliHook, through a link named `beeline`."""

import json
import subprocess
from pathlib import Path

import servers

HOOK = """
import pandas as pd
from airflow.providers.apache.hive.hooks.hive import HiveCliHook

hook = HiveCliHook()
assert hook.use_beeline
frame = pd.DataFrame({"n": [1, 2], "name": ["ann", "zoë"], "paid": [True, False], "x": [0.5, 2.25]})
hook.load_df(frame, "people", recreate=True)
hook.load_df(frame, "people", overwrite=False)
hook.load_df(frame.head(1), "daily", partition={"dt": "2024-01-31"})
printed = hook.run_cli(
    "-- the day's figures\\n"
    "SELECT '${hiveconf:day}' AS day, sum(n) AS n, max(name) AS name, sum(x) AS x\\n"
    "FROM people WHERE NOT paid;\\n"
    "SHOW PARTITIONS daily",
    hive_conf={"day": "monday"},
)
assert "| monday  | 4  | zoë   | 4.5  |" in printed and "| dt=2024-01-31  |" in printed, printed
assert "hunter22" not in printed, printed
try:
    hook.run_cli("SELECT * FROM nowhere")
except Exception as error:
    assert "(state=42S02,code=10001)" in str(error), error
else:
    raise AssertionError("the failure went unnoticed")
"""


def test_run_cli_and_load_df(binary: Path, tmp_path: Path) -> None:
    programs = servers.python_with("airflow", "apache-airflow-providers-apache-hive==9.7.1")
    (tmp_path / "beeline").symlink_to(binary)
    (tmp_path / ".skeprc").write_text(f"SET skep.mounts=jdbc:hive2://localhost={tmp_path}/tables;")
    connection = {
        "conn_type": "hive_cli",
        "host": "localhost",
        "port": 10000,
        "schema": "default",
        "login": "ann",
        "password": "hunter22",
        "extra": {"use_beeline": True},
    }
    variables = {
        "HOME": str(tmp_path),
        "PATH": f"{tmp_path}:/usr/bin:/bin",
        "AIRFLOW_CONN_HIVE_CLI_DEFAULT": json.dumps(connection),
    }
    subprocess.run([programs / "python", "-c", HOOK], cwd=tmp_path, env=variables, check=True)
    assert len(list((tmp_path / "tables/people").iterdir())) == 2
