#!/usr/bin/env python3
"""One script of TCLIService calls. Run alone, it records HiveServer2 3.1.3's replies in calls.json."""

import json
from pathlib import Path
from typing import Any

import servers
from pyhive import hive
from TCLIService import ttypes

RECORDING = Path(__file__).with_name("calls.json")

STATEMENTS = [
    "CREATE DATABASE shop COMMENT 'goods'",
    """CREATE TABLE shop.typed (flag BOOLEAN COMMENT 'a flag', tiny TINYINT, small SMALLINT, n INT,
      big BIGINT, f FLOAT, d DOUBLE, money DECIMAL(9,3), s STRING, c CHAR(4), v VARCHAR(7), b BINARY,
      dt DATE, ts TIMESTAMP, a ARRAY<INT>, m MAP<STRING,DOUBLE>, r STRUCT<x:INT,y:STRING>,
      u UNIONTYPE<INT,STRING>) COMMENT 'every type' PARTITIONED BY (p STRING COMMENT 'a key')""",
    "CREATE TABLE shop.maker (id INT, site INT, CONSTRAINT maker_key PRIMARY KEY (site, id) DISABLE)",
    """CREATE TABLE shop.part_list (n INT NOT NULL DISABLE, id INT, site INT,
      CONSTRAINT made_by FOREIGN KEY (site, id) REFERENCES shop.maker (site, id) DISABLE)""",
    "CREATE VIEW shop.few AS SELECT n, s FROM shop.typed",
    "CREATE EXTERNAL TABLE outside (n INT)",
    "SELECT * FROM shop.typed",
    """SELECT true, -3Y, 300S, 7, 1234567890123L, CAST(0.1 AS FLOAT), 1e300, 1.125,
      'größe', CAST('ab' AS CHAR(4)), CAST('ab' AS VARCHAR(7)), unhex('00ff80'), DATE '2024-02-29',
      TIMESTAMP '2024-02-29 01:02:03.45', array(1, NULL), map('k"', 0.5D), named_struct('x', 1, 'y', 'z'),
      create_union(1, 2, 'b'), NULL, INTERVAL '1-2' YEAR TO MONTH, INTERVAL '1 2:03:04.5' DAY TO SECOND,
      CAST('2024-01-01 00:00:00 UTC' AS TIMESTAMP WITH LOCAL TIME ZONE)""",
    """SELECT n, n > 2, CAST(n AS TINYINT) AS y, CAST(n AS SMALLINT), CAST(n AS BIGINT), CAST(n AS FLOAT), n / 2,
      CAST(n AS DECIMAL(3,1)), CAST(n AS STRING), CAST(CAST(n AS STRING) AS BINARY)
      FROM (SELECT explode(array(1, NULL, 3, 4, 5, 6, 7, NULL, 9)) AS n) t""",
    "SELECT array(CAST(1.5 AS DECIMAL(4,2))), array(DATE '2024-01-01'), array(CAST('a' AS CHAR(3)))",
    "SET x.y=1",
    "SET x.y",
    "SET no.such.key",
    "USE shop",
    "SELECT current_database()",
    "SHOW DATABASES",
    "SHOW TABLES",
    "SHOW VIEWS",
    "SHOW PARTITIONS typed",
    "SHOW COLUMNS IN maker",
    "SHOW TBLPROPERTIES typed('comment')",
    "DESCRIBE typed",
    "DESCRIBE few",
    "SELECT * FROM absent",
    "DESCRIBE absent",
    "SELECT absent FROM typed",
    "SELECT absent(1)",
    "SELEC 1",
    "USE absent",
]

CATALOG_CALLS: list[tuple[str, dict[str, Any]]] = [
    ("GetTypeInfo", {}),
    ("GetCatalogs", {}),
    ("GetTableTypes", {}),
    ("GetSchemas", {}),
    ("GetSchemas", {"schemaName": "S_o%"}),
    ("GetTables", {}),
    ("GetTables", {"schemaName": "shop", "tableName": "%\\_%"}),
    ("GetTables", {"schemaName": "%", "tableName": "%", "tableTypes": ["VIEW"]}),
    ("GetTables", {"tableTypes": ["TABLE"]}),
    ("GetTables", {"schemaName": "", "tableName": ""}),
    ("GetColumns", {}),
    ("GetColumns", {"schemaName": "shop", "tableName": "typed", "columnName": "_"}),
    ("GetFunctions", {"functionName": "explod_"}),
    ("GetFunctions", {"functionName": "upper"}),
    ("GetFunctions", {"functionName": "stddev_pop"}),
    ("GetPrimaryKeys", {"schemaName": "shop", "tableName": "maker"}),
    ("GetPrimaryKeys", {"schemaName": "shop", "tableName": "typed"}),
    ("GetCrossReference", {"parentSchemaName": "shop", "parentTableName": "maker"}),
    ("GetCrossReference", {"foreignSchemaName": "shop", "foreignTableName": "part_list"}),
]

INFO_TYPES = ["SERVER_NAME", "DBMS_NAME", "DBMS_VER"]


def plain(value: Any) -> Any:
    """A Thrift value as JSON, without the fields that are not set."""
    if hasattr(value, "thrift_spec"):
        return {name: plain(item) for name, item in vars(value).items() if item is not None}
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return value.hex() if isinstance(value, bytes) else value


def outcome(client: Any, reply: Any) -> dict[str, Any]:
    """All that an operation gives. Of an error, its numbers and its words up to the exception."""
    if reply.status.statusCode != ttypes.TStatusCode.SUCCESS_STATUS:
        status = reply.status
        words = status.errorMessage.split()[:6]
        return {"error": [status.statusCode, status.sqlState, status.errorCode, *words]}
    handle = reply.operationHandle
    status = client.GetOperationStatus(ttypes.TGetOperationStatusReq(handle))
    result = {"type": handle.operationType, "state": status.operationState}
    result["hasResultSet"] = [handle.hasResultSet, status.hasResultSet]
    if handle.hasResultSet:
        schema = client.GetResultSetMetadata(ttypes.TGetResultSetMetadataReq(handle)).schema
        result["columns"] = [[c.position, c.columnName, plain(c.typeDesc)] for c in schema.columns]
        fetch = ttypes.TFetchResultsReq(handle, ttypes.TFetchOrientation.FETCH_NEXT, 100)
        for part in ("rows", "end"):
            fetched = client.FetchResults(fetch)
            result[part] = plain(fetched.results.columns)
            result[f"more after {part}"] = fetched.hasMoreRows
    result["closed"] = plain(client.CloseOperation(ttypes.TCloseOperationReq(handle)))
    return result


def replies(connection: hive.Connection) -> dict[str, Any]:
    client, session, found = connection.client, connection.sessionHandle, {}
    for statement in STATEMENTS:
        reply = client.ExecuteStatement(ttypes.TExecuteStatementReq(session, statement))
        found[" ".join(statement.split())[:60]] = outcome(client, reply)
    for method, arguments in CATALOG_CALLS:
        reply = getattr(client, method)(getattr(ttypes, f"T{method}Req")(session, **arguments))
        found[" ".join([method, *map(str, arguments.values())])] = outcome(client, reply)
    for name in INFO_TYPES:
        request = ttypes.TGetInfoReq(session, getattr(ttypes.TGetInfoType, f"CLI_{name}"))
        found[f"GetInfo {name}"] = plain(client.GetInfo(request))
    return found


if __name__ == "__main__":
    with servers.hive_server() as port, hive.connect("127.0.0.1", port) as opened:
        lines = [f"{json.dumps(call)}: {json.dumps(r)}" for call, r in replies(opened).items()]
    RECORDING.write_text("{\n" + ",\n".join(lines) + "\n}\n")
