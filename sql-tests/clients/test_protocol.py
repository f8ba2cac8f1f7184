"""TCLIService's calls, and a server's life."""

import json
import signal
import urllib.request

import calls
import pytest
from pyhive.exc import OperationalError
from servers import BILLION, ENDLESS, THOUSAND, eventually, rows, skep
from TCLIService import ttypes
from TCLIService.ttypes import TOperationState as State


def metric(server, name):
    text = urllib.request.urlopen(f"http://127.0.0.1:{server.port}/metrics").read().decode()
    return float(dict(line.split() for line in text.splitlines() if line[0] != "#")[name])


def table(reply, part="rows"):
    """The rows of a recorded reply, with None for NULL."""
    columns = []
    for column in reply[part]:
        ((_, cells),) = column.items()
        nulls = int.from_bytes(bytes.fromhex(cells["nulls"]), "little")
        columns.append([None if nulls >> n & 1 else cell for n, cell in enumerate(cells["values"])])
    return list(zip(*columns, strict=True))


# The differences that docs/server.md lists, each as what it leaves of a reply's rows.
DIFFERENCES = {
    "GetTables": lambda found: sorted(found, key=str),
    "GetColumns": lambda found: sorted(found, key=str),
    "GetTypeInfo": lambda found: [row for row in found if row[0] != "USER_DEFINED"],
    "GetTableTypes": lambda found: {row[0] for row in found},
    "GetFunctions": lambda found: [row[:-1] for row in found],
}


def test_replies_are_hiveserver2s(server):
    recorded = json.loads(calls.RECORDING.read_text())
    own = json.loads(json.dumps(calls.replies(server.connect())))
    for replies in (recorded, own):
        for call, reply in replies.items():
            if kept := DIFFERENCES.get(call.split()[0]):
                reply["rows"] = kept(table(reply))
            # Hive calls some casts of a column `col`, and not by their place.
            for column in reply.get("columns", []):
                column[1] = f"_c{column[0] - 1}" if column[1] == "col" else column[1]
    assert {call: reply for call, reply in own.items() if reply != recorded[call]} == {}
    assert own.keys() == recorded.keys()


def test_sessions_keep_their_own_state(server):
    first = server.connect(configuration={"set:hivevar:v": "1", "a.b": "x"})
    rows(first, "CREATE DATABASE d", "USE d", "CREATE TEMPORARY TABLE t AS SELECT 1 n")
    rows(first, "CREATE TEMPORARY MACRO twice(n INT) n * 2")
    own = "SELECT twice(n), ${v}, '${hiveconf:a.b}', current_user(), current_database() FROM t"
    assert rows(first, own) == [(2, 1, "x", "ann", "d")]
    second = server.connect("bob", database="d")
    assert rows(second, "SHOW TABLES") == []
    assert rows(second, "SET a.b") == [("a.b is undefined",)]
    with pytest.raises(OperationalError, match="twice"):
        rows(second, "SELECT twice(1)")


def test_a_float_travels_as_the_double_that_java_prints(server):
    floats = "SELECT CAST('1.4E-45' AS FLOAT), CAST(0.1 AS FLOAT), CAST('-Infinity' AS FLOAT)"
    assert rows(server.connect(), floats) == [(1.4e-45, 0.1, float("-inf"))]


def test_an_overlay_holds_for_one_statement(server):
    connection = server.connect()
    request = ttypes.TExecuteStatementReq(
        connection.sessionHandle, "SELECT ${hiveconf:n}", {"n": "7"}
    )
    assert table(calls.outcome(connection.client, connection.client.ExecuteStatement(request))) == [
        (7,)
    ]
    assert rows(connection, "SET n") == [("n is undefined",)]


def test_rows_stream_in_order_and_the_log_takes_none(server):
    cursor = server.connect().cursor(arraysize=777)
    cursor.execute(
        f"SELECT a.n * 1000 + b.n n FROM {THOUSAND} a, {THOUSAND} b WHERE a.n < 30 ORDER BY n"
    )
    first = cursor.fetchmany(5000)
    assert any("Executing command" in line for line in cursor.fetch_logs())
    assert first + cursor.fetchall() == [(n,) for n in range(30_000)]
    assert "succeeded seconds=" in server.log and "rows=30000" in server.log


def test_a_late_failure_fails_a_fetch(server):
    cursor = server.connect().cursor()
    with pytest.raises(OperationalError, match="TFetchResultsResp.*assert_true"):
        cursor.execute(f"SELECT n, assert_true(n < 1200) FROM ({BILLION}) t WHERE n % 100 = 0")
        cursor.fetchall()


def test_cancel_kill_and_time_limit(server):
    connection = server.connect()
    cursor = connection.cursor()
    cursor.execute(ENDLESS, async_=True)
    status = cursor.poll()
    assert status.operationState == State.RUNNING_STATE
    assert len(status.progressUpdateResponse.rows[0]) == len(
        status.progressUpdateResponse.headerNames
    )
    cursor.cancel()
    assert cursor.poll().operationState == State.CANCELED_STATE

    cursor.execute(f"CREATE TABLE never AS {ENDLESS}", async_=True)
    other = server.connect("bob")
    ((query, user, address, state, _, text),) = rows(other, "SHOW PROCESSLIST")
    assert (user, address, state, text[:18]) == (
        "ann",
        "127.0.0.1",
        "RUNNING",
        "CREATE TABLE never",
    )
    rows(other, f"KILL QUERY '{query}'")
    eventually(lambda: cursor.poll().errorMessage == "The statement was killed by bob")
    assert rows(connection, "SHOW TABLES") == []

    request = ttypes.TExecuteStatementReq(connection.sessionHandle, ENDLESS, None, True, 1)
    poll = ttypes.TGetOperationStatusReq(
        connection.client.ExecuteStatement(request).operationHandle
    )
    eventually(
        lambda: connection.client.GetOperationStatus(poll).operationState == State.TIMEDOUT_STATE
    )
    assert metric(server, 'skep_statements_total{outcome="cancelled"}') == 2


def test_a_stalled_client_blocks_nobody(server, binary):
    stalled = server.connect()
    rows(stalled, f"CREATE TABLE t AS SELECT a.n * 1000 + b.n n FROM {THOUSAND} a, {THOUSAND} b")
    cursor = stalled.cursor(arraysize=10_000)
    cursor.execute("SELECT n, repeat('x', 20) FROM t")
    first = cursor.fetchone()
    eventually(lambda: metric(server, "skep_stalled_statements") == 1)
    assert skep(binary, server.home, "-e", "INSERT OVERWRITE TABLE t VALUES (-1)").returncode == 0
    assert rows(server.connect(), "SELECT n FROM t") == [(-1,)]
    assert first[0] + sum(row[0] for row in cursor.fetchall()) == sum(range(1_000_000))


@pytest.mark.parametrize("is_waiting", [False, True])
def test_a_vanished_client_loses_its_statement(server, is_waiting):
    connection = server.connect()
    rows(connection, "CREATE TEMPORARY TABLE t AS SELECT 1 n")
    request = ttypes.TExecuteStatementReq(connection.sessionHandle, ENDLESS, None, not is_waiting)
    connection.client.send_ExecuteStatement(request)
    eventually(lambda: metric(server, "skep_running_statements") == 1)
    connection._transport.close()
    eventually(
        lambda: metric(server, "skep_running_statements") + metric(server, "skep_sessions") == 0
    )
    eventually(lambda: not list(server.home.rglob("000000_0*")) and " cancelled " in server.log)


def test_what_is_idle_is_closed(start):
    idle = {
        "hive.server2.idle.operation.timeout": "200ms",
        "hive.server2.idle.session.timeout": "2s",
    }
    server = start(idle)
    cursor = server.connect().cursor()
    cursor.execute(BILLION)
    eventually(lambda: metric(server, "skep_open_statements") == 0)
    eventually(lambda: metric(server, "skep_sessions") == 0)


def test_operations_that_are_never_closed_do_not_pile_up(server):
    connection = server.connect()
    cursors = [connection.cursor() for _ in range(120)]
    for number, cursor in enumerate(cursors):
        cursor.execute(f"SELECT {number}")
    assert cursors[-1].fetchall() == [(119,)]
    with pytest.raises(OperationalError, match="Invalid OperationHandle"):
        cursors[0].fetchall()


def test_sigterm_drains_and_a_second_cancels(server):
    connection = server.connect()
    fetching, endless = connection.cursor(), connection.cursor()
    fetching.execute(f"{BILLION} LIMIT 50000")
    endless.execute(ENDLESS, async_=True)
    health = f"http://127.0.0.1:{server.port}/health"
    assert urllib.request.urlopen(health).read() == b"ok\n"
    server.process.send_signal(signal.SIGTERM)
    eventually(lambda: "stopping" in server.log)
    with pytest.raises(urllib.error.HTTPError, match="503"):
        urllib.request.urlopen(health)
    with pytest.raises(OperationalError, match="The server is stopping"):
        rows(connection, "SELECT 1")
    assert len(fetching.fetchall()) == 50_000 and server.process.poll() is None
    server.process.send_signal(signal.SIGTERM)
    assert server.process.wait(60) == 0 and " cancelled " in server.log


def test_the_log_has_one_line_a_statement_and_no_secret(server):
    rows(server.connect(), "SET db.password=hunter22", "SELECT 'a\nb'")
    lines = [line for line in server.log.splitlines() if "user=" in line]
    assert len(lines) == 3 and r"SELECT 'a\nb'" in lines[-1] and "hunter22" not in server.log
